package engine

import (
	"time"

	"github.com/muster/muster/runtime/core"
)

// chatPrestart keeps a conversation's next process running while the person types. It is not in the log, since nothing
// is lost if the daemon forgets it.
type chatPrestart struct {
	// key is the key of the effect that runs the process. Once the process has had its turn, the next has another key.
	key string
	// until is when the process is stopped if no message has come.
	until time.Time
}

// PrestartChat starts the process that will take a conversation's next message. The process ends if no message has come
// within the given time. env becomes the run's environment, as it would with the message itself. PrestartChat does
// nothing unless it is the person's turn.
func (e *Engine) PrestartChat(trace core.TraceID, env []string, lifetime time.Duration) error {
	d, err := e.acquire(trace)
	if err != nil {
		return err
	}
	defer e.release(d)
	return d.view(func(r *core.Run) error {
		effect, ok := core.PrestartChat(r)
		if !ok {
			return nil
		}
		d.env = env
		d.prestart = chatPrestart{key: effect.Key, until: time.Now().Add(lifetime)}
		d.reconcile()
		time.AfterFunc(lifetime, d.endExpiredPrestart)
		return nil
	})
}

// endExpiredPrestart stops the prestarted process, unless a later call of PrestartChat has extended its lifetime.
func (d *driver) endExpiredPrestart() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if _, running := d.running[d.prestart.key]; !running {
		return
	}
	if err := d.load(); err == nil {
		d.reconcile() // The method desiredEffects leaves an expired process out, so this cancels it.
	}
}

// desiredEffects lists the effects that the run's state calls for, and the process for a message that is being typed.
func (d *driver) desiredEffects() []core.DesiredEffect {
	effects := d.run.DesiredEffects()
	next, ok := core.PrestartChat(d.run)
	if ok && next.Key == d.prestart.key && time.Now().Before(d.prestart.until) {
		next.Background = true
		effects = append(effects, next)
	}
	return effects
}
