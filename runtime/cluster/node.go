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
	"sync/atomic"
	"syscall"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/muster/muster/runtime/agentinstall"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/internal/executable"
	"github.com/muster/muster/runtime/internal/wait"
	"github.com/muster/muster/runtime/proc"
)

// maxWorkerName is how many characters of a worker's name the coordinator shows.
const maxWorkerName = 64

// WorkerConfig holds the settings of a worker.
type WorkerConfig struct {
	Name    string
	Slots   int // Slots is how many turns and checks the worker runs at once.
	Cluster core.Cluster
	Dir     string   // Dir is the worker's own state folder.
	Env     []string // Env is the environment of its agents and checks.
	// Providers are the worker's own definitions. It offers those whose program is installed.
	Providers  map[string]core.Provider
	Protected  []string     // These paths are hidden from agents and checks.
	Unconfined bool         // Unconfined turns the sandbox off on this worker, whatever a run says.
	Sandbox    core.Sandbox // Sandbox is what agents and checks may use here, besides what the run allows.
}

// workerNode is a running worker process.
type workerNode struct {
	WorkerConfig
	id       string // id is unique to this process.
	conn     *conn
	relay    *relay
	registry jetstream.KeyValue
	slots    chan struct{}   // slots holds one value for each slot that is in use.
	changed  chan struct{}   // changed signals that the node's entry in the registry is out of date.
	ctx      context.Context // ctx ends when the worker must shut down.
	running  sync.WaitGroup
	diskFull atomic.Bool

	mu      sync.Mutex
	pulling map[string]bool // The key is a queue's name.

	cachesMu sync.Mutex            // cachesMu guards caches.
	caches   map[string]*repoCache // The key identifies a repository.
}

// Serve works for the pool until ctx ends, and then hands its work back to the coordinators. It calls ready once it
// has joined the pool.
func Serve(ctx context.Context, config WorkerConfig, ready func(Member)) error {
	if !config.hasProgram("git") {
		return errors.New("a worker needs git on its PATH: install it")
	}
	lock, err := lockFolder(config.Dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	// The worker must be able to start muster's program again, even if an upgrade has deleted its file.
	releaseProgram, err := executable.Retain(config.Dir)
	if err != nil {
		return err
	}
	defer releaseProgram()
	config.Providers = maps.Clone(config.Providers)
	maps.DeleteFunc(config.Providers, func(_ string, p core.Provider) bool {
		return !config.hasProgram(programOf(config.Env, p))
	})
	w := &workerNode{
		WorkerConfig: config,
		id:           rand.Text(),
		slots:        make(chan struct{}, config.Slots),
		changed:      make(chan struct{}, 1),
		ctx:          ctx,
		pulling:      map[string]bool{},
		caches:       map[string]*repoCache{},
	}
	w.conn, err = connect(config.Cluster, config.Dir)
	if err != nil {
		return err
	}
	defer w.conn.Close()
	w.relay, err = newRelay(ctx)
	if err != nil {
		return err
	}
	defer w.relay.server.Close()
	subscription, err := respond(w.conn, requirementsSubject, func(r requirements) (_ none, shouldReply bool) {
		return none{}, w.subscribe(r)
	})
	if err != nil {
		return err
	}
	if err := w.register(); err != nil {
		return err
	}
	ready(w.member())
	w.running.Go(func() {
		for wait.For(ctx, serviceRetention) == nil {
			w.cleanUp(serviceRetention, workspaceRetention)
		}
	})
	w.stayRegistered() // This returns when ctx ends.

	_ = subscription.Unsubscribe() // This fails only without a connection.
	// Leases start only under this lock and before ctx ends, so none starts after this point.
	w.mu.Lock()
	clear(w.pulling)
	w.mu.Unlock()
	w.running.Wait()
	w.cleanUp(0, 0) // The worker is leaving, so nothing is retained.
	return nil
}

// lockFolder creates a worker's folder and locks it. The lock lasts until the file that is returned is closed.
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

// programOf returns the program that starts a provider, or "" for a remote one.
func programOf(env []string, provider core.Provider) string {
	if command := agentinstall.Command(env, provider); len(command) > 0 {
		return command[0]
	}
	return ""
}

// hasProgram reports whether muster has installed the program, or it is on the worker's PATH.
func (config WorkerConfig) hasProgram(program string) bool {
	for _, installed := range agentinstall.List(config.Env) {
		if filepath.Base(installed.Command[0]) == program {
			return true
		}
	}
	_, err := proc.LookPath(program, config.Env)
	return program != "" && err == nil
}

func (w *workerNode) providers() []string { return slices.Sorted(maps.Keys(w.Providers)) }

// canTake reports whether this worker can take work with these requirements now.
func (w *workerNode) canTake(r requirements) bool {
	isForAnotherWorker := r.Worker != "" && r.Worker != w.id
	if w.diskFull.Load() || r.Protocol != protocol || isForAnotherWorker {
		return false
	}
	_, definesProvider := w.Providers[r.Provider]
	return r.Provider == "" || definesProvider || w.hasProgram(r.Program)
}

// subscribe reports whether this worker meets the requirements. If it does, it starts to pull from their queue.
func (w *workerNode) subscribe(r requirements) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.ctx.Err() != nil || !w.canTake(r) {
		return false
	}
	if queue := r.queue(); !w.pulling[queue] {
		w.pulling[queue] = true
		go w.pull(queue)
	}
	return true
}

// pull takes offers from a queue whenever a slot is free. Offers on the worker's own queue are taken without a free
// slot, because they are for workspaces that only this worker has.
func (w *workerNode) pull(queue string) {
	isOwnQueue := queue == w.id
	var consumer jetstream.Consumer
	for w.ctx.Err() == nil {
		if w.diskFull.Load() {
			_ = wait.For(w.ctx, heartbeat())
			continue
		}
		var err error
		var msg jetstream.Msg
		if consumer == nil {
			consumer, err = w.conn.js.Consumer(w.ctx, workStream, queue)
		}
		if err == nil && (isOwnQueue || w.awaitSlot()) {
			msg, err = consumer.Next(jetstream.FetchMaxWait(heartbeat()))
		}
		switch {
		case msg != nil:
			w.accept(msg, isOwnQueue)
		case errors.Is(err, jetstream.ErrConsumerNotFound), errors.Is(err, jetstream.ErrStreamNotFound):
			_ = wait.For(w.ctx, heartbeat()) // A coordinator creates the queue when it publishes an offer.
		case !errors.Is(err, nats.ErrTimeout): // A timeout only means that no offer came.
			consumer = nil
			_ = wait.For(w.ctx, retryPause)
		}
	}
}

// awaitSlot waits until a slot is free, behind the agents that are waiting already. It does not keep the slot. It
// returns false if the worker shuts down first.
func (w *workerNode) awaitSlot() bool {
	select {
	case w.slots <- struct{}{}:
		<-w.slots
		return true
	case <-w.ctx.Done():
		return false
	}
}

// accept claims an offer, and runs its lease in the background. It hands the offer back to the queue if the worker is
// shutting down, its disk is full, or it has no free slot. The last slot may have been taken while the worker waited
// for the offer. An offer from the worker's own queue needs no free slot.
func (w *workerNode) accept(msg jetstream.Msg, isOwnQueue bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	s := &slot{node: w}
	canAccept := w.ctx.Err() == nil && !w.diskFull.Load()
	if canAccept && !isOwnQueue {
		canAccept = s.reserve()
	}
	if !canAccept {
		_ = msg.Nak() // If this is lost, the server delivers the offer again later.
		return
	}
	w.running.Go(func() {
		defer s.free()
		if err := w.runLease(msg, s); err != nil {
			if !errors.Is(err, nats.ErrNoResponders) {
				slog.Warn("an offer could not be claimed", "err", err)
			}
			_ = msg.NakWithDelay(heartbeat())
			return
		}
		_ = msg.Ack() // If this is lost, the coordinator refuses the next claim.
	})
}

// These are the times for which a worker keeps what no lease is using: the services that a run's setup commands
// started, and a task's workspace.
const (
	serviceRetention   = time.Minute
	workspaceRetention = 7 * 24 * time.Hour
)

// cleanUp calls [repoCache.cleanUp] for each repository.
func (w *workerNode) cleanUp(runIdle, workspaceIdle time.Duration) {
	w.cachesMu.Lock()
	caches := slices.Collect(maps.Values(w.caches))
	w.cachesMu.Unlock()
	for _, c := range caches {
		c.cleanUp(runIdle, workspaceIdle)
	}
}
