package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/muster/muster/acp"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/internal/wait"
	"github.com/muster/muster/runtime/proc"
)

const maxName = 64

// Machine is what a worker lends.
type Machine struct {
	Name    string
	Slots   int // turns and checks at once
	Cluster core.Cluster
	Dir     string   // its own state folder
	Env     []string // of its agents and checks
	// Providers are its own definitions. It offers those whose program is installed.
	Providers  map[string]core.Provider
	Protected  []string // that no agent or check may write
	Unconfined bool
}

// lender is a machine in the pool.
type lender struct {
	Machine
	id      string // of this process
	conn    *conn
	relay   *relay
	roster  jetstream.KeyValue
	slots   chan struct{}   // holds one for each that is in use
	changed chan struct{}   // its entry in the roster has
	ctx     context.Context // ends when it is to leave
	running sync.WaitGroup

	mu      sync.Mutex
	pulling map[string]bool // by queue

	opening sync.Mutex
	caches  map[string]*cache // by repository
}

// Lend has a machine work for the pool until ctx ends, and then hands back the
// work that it has. It calls ready once it has joined.
func Lend(ctx context.Context, m Machine, ready func(Member)) error {
	if !m.installed("git") {
		return errors.New("a worker needs git on its PATH: install it")
	}
	lock, err := lockFolder(m.Dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	m.Providers = maps.Clone(m.Providers)
	maps.DeleteFunc(
		m.Providers,
		func(_ string, p core.Provider) bool { return !m.installed(acp.Program(p.Preset, p.Command)) },
	)
	w := &lender{
		Machine: m,
		id:      rand.Text(),
		slots:   make(chan struct{}, m.Slots),
		changed: make(chan struct{}, 1),
		ctx:     ctx,
		pulling: map[string]bool{},
		caches:  map[string]*cache{},
	}
	w.conn, err = connect(m.Cluster, m.Dir)
	if err != nil {
		return err
	}
	defer w.conn.Close()
	w.relay, err = newRelay(ctx)
	if err != nil {
		return err
	}
	defer w.relay.server.Close()
	needs, err := answer(w.conn, needSubject, func(n need) (none, bool) { return none{}, w.serve(n) })
	if err != nil {
		return err
	}
	if err := w.enrol(); err != nil {
		return err
	}
	ready(w.member())
	w.running.Go(func() {
		for wait.For(ctx, keepSetups) == nil {
			w.tidy(keepSetups, keepWorkspaces)
		}
	})
	w.attend()

	_ = needs.Unsubscribe() // it fails only without a connection
	w.mu.Lock()
	clear(w.pulling) // and nothing starts once the lock has been had
	w.mu.Unlock()
	w.running.Wait()
	w.tidy(0, 0)
	return nil
}

func lockFolder(dir string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock, err := os.Create(filepath.Join(dir, "lock"))
	if err != nil {
		return nil, err
	}
	if syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil {
		return nil, errors.Join(fmt.Errorf("another worker is using %s: give this one its own --name", dir), lock.Close())
	}
	return lock, nil
}

func (m Machine) installed(program string) bool {
	_, err := proc.LookPath(program, m.Env)
	return program != "" && err == nil
}

func (w *lender) providers() []string { return slices.Sorted(maps.Keys(w.Providers)) }

func (w *lender) meets(n need) bool {
	_, own := w.Providers[n.Provider]
	return n.Protocol == protocol && (n.Worker == "" || n.Worker == w.id) &&
		(n.Provider == "" || own || w.installed(n.Program))
}

// serve reports whether this worker meets a need, and if so sees that it pulls from that queue.
func (w *lender) serve(n need) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.ctx.Err() != nil || !w.meets(n) {
		return false
	}
	if queue := n.queue(); !w.pulling[queue] {
		w.pulling[queue] = true
		go w.pull(queue)
	}
	return true
}

// pull takes offers from a queue, whenever a slot is free. Those on the worker's
// own queue are for workspaces that it has, and can go to no other.
func (w *lender) pull(queue string) {
	own := queue == w.id
	var consumer jetstream.Consumer
	for w.ctx.Err() == nil {
		var err error
		var msg jetstream.Msg
		if consumer == nil {
			consumer, err = w.conn.js.Consumer(w.ctx, workStream, queue)
		}
		if err == nil && (own || w.awaitSlot()) {
			msg, err = consumer.Next(jetstream.FetchMaxWait(beat()))
		}
		switch {
		case msg != nil:
			w.accept(msg, own)
		case errors.Is(err, jetstream.ErrConsumerNotFound), errors.Is(err, jetstream.ErrStreamNotFound):
			_ = wait.For(w.ctx, beat())
		case !errors.Is(err, nats.ErrTimeout):
			consumer = nil
			_ = wait.For(w.ctx, retryPause)
		}
	}
}

// awaitSlot waits its turn behind the agents that are here already, and takes nothing.
func (w *lender) awaitSlot() bool {
	select {
	case w.slots <- struct{}{}:
		<-w.slots
		return true
	case <-w.ctx.Done():
		return false
	}
}

// accept takes up an offer, unless the last slot has gone while it was awaited.
func (w *lender) accept(msg jetstream.Msg, own bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	s := &slot{lender: w}
	if w.ctx.Err() != nil || (!own && !s.reserve()) {
		_ = msg.Nak() // if this is lost, the offer comes round again later
		return
	}
	w.running.Go(func() {
		defer s.free()
		if err := w.hold(msg, s); err != nil {
			if !errors.Is(err, nats.ErrNoResponders) {
				slog.Warn("an offer could not be claimed", "err", err)
			}
			_ = msg.NakWithDelay(beat())
			return
		}
		_ = msg.Ack() // if this is lost, the next claim is refused
	})
}

// How long a worker keeps what no lease is using.
const (
	keepSetups     = time.Minute
	keepWorkspaces = 7 * 24 * time.Hour
)

// tidy ends the setups and frees the workspaces that have been unused for so long.
func (w *lender) tidy(setups, workspaces time.Duration) {
	w.opening.Lock()
	caches := slices.Collect(maps.Values(w.caches))
	w.opening.Unlock()
	for _, c := range caches {
		c.tidy(setups, workspaces)
	}
}
