package cluster

import (
	"context"
	"errors"
	"os"
	"slices"
	"sync"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/machine"
	"github.com/muster/muster/runtime/tools"
	"github.com/muster/muster/runtime/worker"
	"github.com/muster/muster/runtime/workspace"
)

// Dispatcher is the engine's worker on the coordinator. If a run has a pool, it sends the run's turns, checks and
// snapshots there, with the exceptions that [Dispatcher.mustRunLocally] lists. It passes all other effects to the local
// worker.
type Dispatcher struct {
	local   *worker.Worker
	limiter *machine.Limiter // limiter performs effects on the local worker.
	tools   *tools.Server
	tempDir string

	whyLocalMu sync.Mutex              // whyLocalMu guards whyLocal.
	whyLocal   map[core.TraceID]string // whyLocal holds why each run cannot use its pool, or "" if it can.

	connsMu sync.Mutex // connsMu guards conns.
	conns   map[core.Cluster]*conn
	leases  sync.WaitGroup // leases counts the leases that are running.

	mu         sync.Mutex
	placements map[string]*placement // The key is the workspace's owner.
}

// placement records where in the pool a workspace is. All effects in that workspace go through its one lease.
type placement struct {
	trace     core.TraceID
	owner     string
	leaseLock chan struct{} // leaseLock is a mutex for which a wait can be cancelled. Hold it to replace lease.

	// Guarded by the dispatcher's mu.
	lease     *lease
	users     int                 // users counts the effects in progress in the workspace.
	holdsTask bool                // The workspace holds a task's work, so the lease stays when it is unused.
	sessions  map[string]*session // The key is that of the process.
}

// session is an agent's process on a worker. It starts with its first turn. It stops when no effect in progress has the
// process's key.
type session struct {
	users int    // users counts the effects in progress that have the process's key.
	lease *lease // The process started under this lease.
}

// NewDispatcher returns a dispatcher that connects to nothing until a run needs it. Large transfers pass through the
// folder tempDir.
func NewDispatcher(local *worker.Worker, limiter *machine.Limiter, tools *tools.Server, tempDir string) *Dispatcher {
	return &Dispatcher{
		local:      local,
		limiter:    limiter,
		tools:      tools,
		tempDir:    tempDir,
		whyLocal:   map[core.TraceID]string{},
		conns:      map[core.Cluster]*conn{},
		placements: map[string]*placement{},
	}
}

// Perform does an effect and returns its result, as [core.Effect] describes.
func (d *Dispatcher) Perform(ctx context.Context, env []string, e core.Effect) (ended core.Command) {
	defer worker.RecoverEffect(ctx, e, &ended)
	if e.Environment.Cluster.NATS == "" {
		// The run has no pool, or the core has cleared Cluster to keep the effect on this machine. It does that for a
		// steering message, and for the agent of a conversation.
		return d.limiter.Perform(ctx, env, e)
	}
	if d.mustRunLocally(ctx, e) {
		if e.Prompt != nil {
			d.endRemoteLease(e.Process.Workspace.Owner)
		}
		return d.limiter.Perform(ctx, env, e)
	}
	p := d.usePlacement(e)
	defer d.releasePlacement(p)
	if e.Job != nil {
		return d.performJob(ctx, env, p, e)
	}
	s := d.useSession(p, e.Process.Key)
	defer d.releaseSession(p, e.Process.Key)
	if e.Prompt == nil {
		<-ctx.Done() // A process is not started early in the pool, because it would use up a slot.
		return nil
	}
	if d.hasLocalWorkspace(e) {
		d.limiter.Perform(ctx, env, discardEffect(e)) // The local workspace would be stale if the task came back to it.
	}
	return d.performTurn(ctx, p, s, e)
}

// hasLocalWorkspace reports whether the effect works in a task's workspace that is on this machine.
func (d *Dispatcher) hasLocalWorkspace(e core.Effect) bool {
	spec := workspaceOf(e)
	return spec.BelongsToTask &&
		slices.ContainsFunc(d.local.Pool.List(), func(s workspace.SlotInfo) bool { return s.Owner == spec.Owner })
}

// endRemoteLease ends the lease on a workspace whose task continues on this machine.
func (d *Dispatcher) endRemoteLease(owner string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if p := d.placements[owner]; p != nil && p.lease != nil {
		p.lease.end(errClosed)
	}
}

// ReleaseIdle stops a run's services and ends its leases, which otherwise last from one effect to the next.
func (d *Dispatcher) ReleaseIdle(trace core.TraceID) {
	d.local.StopServices(trace)
	d.forgetLocality(trace)
	d.endLeases(func(p *placement) bool { return p.trace == trace })
}

// Close ends every lease and connection. Call it only when no effect is in progress.
func (d *Dispatcher) Close() {
	d.endLeases(func(*placement) bool { return true })
	d.leases.Wait()
	for _, c := range d.conns {
		c.Close()
	}
}

func (d *Dispatcher) endLeases(match func(*placement) bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for owner, p := range d.placements {
		if match(p) {
			d.removePlacement(owner)
		}
	}
}

// removePlacement ends a placement's lease and forgets the placement. The caller holds mu.
func (d *Dispatcher) removePlacement(owner string) {
	if l := d.placements[owner].lease; l != nil {
		l.end(errClosed)
	}
	delete(d.placements, owner)
}

// usePlacement returns the placement of the effect's workspace, and creates it if there is none. The caller must call
// releasePlacement afterwards.
func (d *Dispatcher) usePlacement(e core.Effect) *placement {
	d.mu.Lock()
	defer d.mu.Unlock()
	spec := workspaceOf(e)
	p := d.placements[spec.Owner]
	if p == nil {
		p = &placement{
			trace:     e.Trace,
			owner:     spec.Owner,
			leaseLock: make(chan struct{}, 1),
			sessions:  map[string]*session{},
		}
		d.placements[spec.Owner] = p
	}
	p.users++
	if spec.BelongsToTask && e.Prompt != nil {
		p.holdsTask = true
	}
	return p
}

func (d *Dispatcher) releasePlacement(p *placement) {
	d.mu.Lock()
	defer d.mu.Unlock()
	p.users--
	if p.users == 0 && !p.holdsTask {
		d.removePlacement(p.owner)
	}
}

// useSession returns the session of the process with this key, and creates it if there is none. The caller must call
// releaseSession afterwards.
func (d *Dispatcher) useSession(p *placement, key string) *session {
	d.mu.Lock()
	defer d.mu.Unlock()
	if p.sessions[key] == nil {
		p.sessions[key] = &session{}
	}
	p.sessions[key].users++
	return p.sessions[key]
}

// releaseSession ends one use of a session. The last use stops the process, and waits until it has stopped or its
// lease is lost.
func (d *Dispatcher) releaseSession(p *placement, key string) {
	d.mu.Lock()
	s := p.sessions[key]
	s.users--
	wasLastUse := s.users == 0
	if wasLastUse {
		delete(p.sessions, key)
	}
	d.mu.Unlock()
	if wasLastUse && s.lease != nil {
		_, _ = stopProcessCall.call(context.Background(), s.lease.channel, key)
	}
}

// connect returns the shared connection to a server. It fails while the connection is lost, and for a short time after
// the connection has been restored.
func (d *Dispatcher) connect(to core.Cluster) (c *conn, err error) {
	d.connsMu.Lock()
	defer d.connsMu.Unlock()
	c = d.conns[to]
	if c == nil {
		c, err = connect(to, d.tempDir)
		if err != nil {
			return nil, err
		}
		d.conns[to] = c
	}
	if !c.stable() {
		return nil, errors.New("the connection to the NATS server at " + to.NATS + " was lost: see that it is running")
	}
	return c, nil
}

// repoID tells this repository from others that use the same workers.
func (d *Dispatcher) repoID() string {
	host, _ := os.Hostname() // If there is no host name, the path alone is used.
	return hashName(host, d.local.Repo.CommonDir(), d.local.Repo.ObjectFormat())
}
