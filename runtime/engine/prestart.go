package engine

import (
	"time"

	"github.com/muster/muster/runtime/core"
)

// chatPrestart keeps a conversation's next process running while the person types. It is not in the log, since nothing
// is lost if the daemon forgets it.
type chatPrestart struct {
	// key is that of the process. Once the process has had its turn, the next one has another key.
	key   string
	until time.Time
}

// PrestartChat starts the process that will take a conversation's next message. The process ends if no message has come
// within the given time. PrestartChat does nothing unless it is the person's turn.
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
		d.env, d.prestart = env, chatPrestart{key: effect.Key, until: time.Now().Add(lifetime)}
		d.reconcile()
		time.AfterFunc(lifetime, d.endExpiredPrestart)
		return nil
	})
}

func (d *driver) endExpiredPrestart() {
	d.mu.Lock()
	defer d.mu.Unlock()
	_, running := d.running[d.prestart.key]
	if running && d.load() == nil {
		d.reconcile()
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
