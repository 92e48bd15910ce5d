package cluster

import (
	"context"
	"errors"
	"os"
	"slices"
	"sync"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/tools"
	"github.com/muster/muster/runtime/worker"
	"github.com/muster/muster/runtime/workspace"
)

// Dispatcher is the coordinator's worker. It gives a run's agents and checks to
// the run's pool, if it has one, and all else to the local worker.
type Dispatcher struct {
	local *worker.Worker
	tools *tools.Server
	spool string

	dialing sync.Mutex
	conns   map[core.Cluster]*conn
	leases  sync.WaitGroup

	mu    sync.Mutex
	posts map[string]*post // by owner
}

// post is a workspace's place in the pool. All of its owner's effects go through one lease.
type post struct {
	trace core.TraceID
	owner string
	gate  chan struct{} // held to replace the lease

	// Guarded by the dispatcher's mu.
	lease    *lease
	users    int
	kept     bool // it holds a task's work, so its lease outlasts its users
	sessions map[string]*session
}

// session is an agent's process. It runs from its first turn for as long as any effect has its key.
type session struct {
	users int
	lease *lease // that it was started under
}

// NewDispatcher returns a dispatcher that connects to nothing until a run needs
// it. Large transfers pass through the folder spool.
func NewDispatcher(local *worker.Worker, tools *tools.Server, spool string) *Dispatcher {
	return &Dispatcher{
		local: local,
		tools: tools,
		spool: spool,
		conns: map[core.Cluster]*conn{},
		posts: map[string]*post{},
	}
}

// Perform does an effect and returns its result, as [core.Effect] describes.
func (d *Dispatcher) Perform(ctx context.Context, env []string, e core.Effect) core.Command {
	if e.Environment.Cluster.NATS == "" {
		return d.local.Perform(ctx, env, e)
	}
	if d.staysHere(ctx, e) {
		if e.Prompt != nil {
			d.recall(e.Process.Workspace.Owner)
		}
		return d.local.Perform(ctx, env, e)
	}
	p := d.join(e)
	defer d.leave(p)
	if e.Job != nil {
		return d.job(ctx, env, p, e)
	}
	s := d.joinSession(p, e.Process.Key)
	defer d.leaveSession(p, e.Process.Key)
	if e.Prompt == nil {
		<-ctx.Done() // no process starts early in the pool, where it would take another's place
		return nil
	}
	if d.isHere(e) {
		d.local.Perform(ctx, env, discarding(e)) // it would be stale if the task came back
	}
	return d.turn(ctx, p, s, e)
}

func (d *Dispatcher) staysHere(ctx context.Context, e core.Effect) bool {
	switch {
	case e.Process != nil:
		return e.Process.Provider.A2A != "" // it works elsewhere already, and its token is here
	case e.Job.Check != nil:
		// It may need files that never travel.
		return len(e.Environment.Copy) > 0 || !d.local.Repo.SelfContained(ctx, e.Job.Check.At.Commit)
	}
	return e.Job.Snapshot == nil || d.isHere(e)
}

// isHere reports whether this machine has the effect's workspace.
func (d *Dispatcher) isHere(e core.Effect) bool {
	place := placeOf(e)
	return place.Kept &&
		slices.ContainsFunc(d.local.Pool.List(), func(s workspace.SlotInfo) bool { return s.Owner == place.Owner })
}

// recall ends the lease on a workspace whose work goes on here, and so leaves the worker's copy behind.
func (d *Dispatcher) recall(owner string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if p := d.posts[owner]; p != nil && p.lease != nil {
		p.lease.end(errClosed)
	}
}

// Rest frees what is kept between a run's effects.
func (d *Dispatcher) Rest(trace core.TraceID) {
	d.local.StopServices(trace)
	d.endLeases(func(p *post) bool { return p.trace == trace })
}

// Close ends every lease and connection. No effect is in progress.
func (d *Dispatcher) Close() {
	d.endLeases(func(*post) bool { return true })
	d.leases.Wait()
	for _, c := range d.conns {
		c.Close()
	}
}

func (d *Dispatcher) endLeases(match func(*post) bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for owner, p := range d.posts {
		if match(p) {
			d.vacate(owner)
		}
	}
}

func (d *Dispatcher) vacate(owner string) {
	if l := d.posts[owner].lease; l != nil {
		l.end(errClosed)
	}
	delete(d.posts, owner)
}

func (d *Dispatcher) join(e core.Effect) *post {
	d.mu.Lock()
	defer d.mu.Unlock()
	place := placeOf(e)
	p := d.posts[place.Owner]
	if p == nil {
		p = &post{trace: e.Trace, owner: place.Owner, gate: make(chan struct{}, 1), sessions: map[string]*session{}}
		d.posts[place.Owner] = p
	}
	p.users++
	p.kept = p.kept || (place.Kept && e.Prompt != nil)
	return p
}

func (d *Dispatcher) leave(p *post) {
	d.mu.Lock()
	defer d.mu.Unlock()
	p.users--
	if p.users == 0 && !p.kept {
		d.vacate(p.owner)
	}
}

func (d *Dispatcher) joinSession(p *post, key string) *session {
	d.mu.Lock()
	defer d.mu.Unlock()
	if p.sessions[key] == nil {
		p.sessions[key] = &session{}
	}
	p.sessions[key].users++
	return p.sessions[key]
}

// leaveSession returns, for the last user, once the process has stopped or its lease is lost.
func (d *Dispatcher) leaveSession(p *post, key string) {
	d.mu.Lock()
	s := p.sessions[key]
	s.users--
	last := s.users == 0
	if last {
		delete(p.sessions, key)
	}
	d.mu.Unlock()
	if last && s.lease != nil {
		_, _ = dismissCall.call(context.Background(), s.lease.line, key)
	}
}

func (d *Dispatcher) connect(to core.Cluster) (c *conn, err error) {
	d.dialing.Lock()
	defer d.dialing.Unlock()
	c = d.conns[to]
	if c == nil {
		c, err = connect(to, d.spool)
		if err != nil {
			return nil, err
		}
		d.conns[to] = c
	}
	if !c.settled() {
		return nil, errors.New("the connection to the NATS server at " + to.NATS + " was lost: see that it is running")
	}
	return c, nil
}

// repoID tells this repository from others that use the same workers.
func (d *Dispatcher) repoID() string {
	host, _ := os.Hostname() // without one, the path must do
	return token(host, d.local.Repo.CommonDir(), d.local.Repo.ObjectFormat())
}

// notice writes a line in an effect's pane.
func (d *Dispatcher) notice(e core.Effect, words string) {
	_ = d.local.Host.Append(e.Trace, streamOf(e), noticeOf(words)) // a store that fails says so when it next commits
}
