// Package daemon is the one process that owns a repository's store. It wires
// the engine to a worker and to the tools, and serves the API on a unix socket.
package daemon

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/muster/muster/acp"
	"github.com/muster/muster/runtime/agenthome"
	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/cluster"
	"github.com/muster/muster/runtime/config"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/engine"
	"github.com/muster/muster/runtime/internal/executable"
	"github.com/muster/muster/runtime/machine"
	"github.com/muster/muster/runtime/tools"
	"github.com/muster/muster/runtime/worker"
	"github.com/muster/muster/runtime/workspace"
	"github.com/muster/muster/storage"
)

const (
	storeName    = "muster.db"            // This file in the state folder is the store.
	poolName     = "workspaces"           // This folder in the state folder holds the workspaces.
	idleLimit    = 5 * time.Minute        // The daemon exits when it has been idle for this long.
	drainTimeout = 200 * time.Millisecond // Clients that follow a run get this long to hear of the stop.
	allRuns      = 0                      // As the limit of Store.Runs, this lists every run.
)

// stopTimeout is how long agents get to stop and have their work committed. It is a variable so that a test can
// shorten it.
var stopTimeout = 15 * time.Second

// daemon holds the parts that the handlers share. The handlers themselves are listed in routes.go.
type daemon struct {
	paths   api.Paths
	version string
	build   string // build identifies this binary, so that a client of another build is noticed.
	repo    *workspace.Repo
	store   *storage.Store
	worker  *worker.Worker
	results *worker.Results // results holds the workspaces in which the user tries a run's result.
	engine  *engine.Engine
	tools   *tools.Server
	mcp     net.Listener // mcp accepts the agents' tool calls.

	publisher  *publisher          // publisher writes this repository's runs to the catalog.
	limiter    *machine.Limiter    // limiter lets the local worker start agents and checks as the machine's limits allow.
	dispatcher *cluster.Dispatcher // dispatcher passes each effect to the local worker or to a remote one.

	beginStop context.CancelFunc // beginStop makes Serve shut the daemon down.
	stopping  atomic.Bool        // stopping says that every request but Hello is turned away.
	requests  atomic.Int32       // requests counts the requests in progress.
	served    atomic.Int64       // served counts the requests since the start.

	maintenance sync.Mutex     // maintenance is held during an apply, a gc, and a commit of the user's edits.
	background  sync.WaitGroup // background tracks notify commands, and other work that must end before the store closes.
}

// Serve runs the daemon until ctx ends, a client stops it, or it has been idle for five minutes. It also returns when
// the checkout has moved, or when the state folder has been deleted. It calls ready once: with nil when it is serving
// or has found another daemon, and otherwise with the reason why it cannot serve.
func Serve(ctx context.Context, paths api.Paths, version string, ready func(error)) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	d := &daemon{paths: paths, version: version, build: api.BuildID(), beginStop: cancel}
	var err error
	d.store, err = storage.Open(filepath.Join(paths.State, storeName))
	if errors.Is(err, storage.ErrLocked) { // Another daemon has the store.
		ready(nil)
		return nil
	}
	if err != nil {
		ready(err)
		return err
	}
	defer d.store.Close()
	cleanUp := prepareStateFolder(paths)
	defer cleanUp()
	socket, err := d.open(ctx)
	ready(err)
	if err != nil {
		return err
	}

	apiServer := &http.Server{Handler: d.handler(), ConnContext: checkPeer}
	toolServer := &http.Server{Handler: d.tools, ReadHeaderTimeout: time.Minute}
	go apiServer.Serve(socket) //nolint:errcheck // it ends when the server is closed
	go toolServer.Serve(d.mcp) //nolint:errcheck // it ends when the server is closed
	d.background.Go(d.publisher.catchUp)
	d.awaitIdle(ctx)
	return d.shutDown(apiServer, toolServer)
}

// prepareStateFolder records which checkout the state folder belongs to, and empties the temporary folder. It also
// keeps this program's file open, so that the daemon can still start it after an upgrade has deleted it. Call cleanUp
// at the end. A failure is only logged, so that runs can still be read on a full disk.
func prepareStateFolder(paths api.Paths) (cleanUp func()) {
	releaseProgram, err := executable.Retain(paths.State)
	err = errors.Join(err, paths.Register(), resetTempDir(paths))
	if err != nil {
		slog.Error("preparing the state folder", "err", err)
	}
	return releaseProgram
}

// open connects the parts of the daemon and recovers the runs that an earlier daemon left. It returns the socket on
// which to serve the API.
func (d *daemon) open(ctx context.Context) (_ *net.UnixListener, err error) {
	d.repo, err = workspace.Open(ctx, d.paths.Repo)
	if err != nil {
		return nil, err
	}
	pool, err := workspace.OpenPool(d.repo, filepath.Join(d.paths.State, poolName))
	if err != nil {
		return nil, err
	}
	pool.AgentFiles = acp.RepositoryFiles()
	d.mcp, err = new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("listening on loopback for agents' tool calls: %w", err)
	}
	d.tools = tools.NewServer(host{d}, d.version)
	protected := []string{d.paths.Home, config.Dir(os.Environ())}
	d.worker = worker.New(worker.Config{
		Repo:         d.repo,
		Pool:         pool,
		Host:         workerHost{host{d}},
		Homes:        agenthome.NewStore(filepath.Join(d.paths.State, "agents")),
		OpenArtifact: host{d}.OpenArtifact,
		PortLock:     filepath.Join(d.paths.Home, "ports.lock"),
		Protected:    protected,
	})
	d.results = worker.NewResults(d.worker)
	d.limiter = machine.NewLimiter(d.worker, filepath.Join(d.paths.Home, "machine"))
	d.dispatcher = cluster.NewDispatcher(d.worker, d.limiter, d.tools, d.paths.State)
	d.publisher = newPublisher(d)
	// An effect passes through the pull router, the move guard and the dispatcher, in that order.
	guard := moveGuard{Worker: d.dispatcher, daemon: d}
	router := pullRouter{Worker: guard, pulls: pullHandlers{d}.pulls()}
	d.engine = engine.New(d.store, router, d.observe)
	sweepErr := d.worker.Sweep(d.mustKeepWorkspace) // This must come before the engine starts any effect.
	recoverErr := d.engine.Recover(os.Environ())
	if err := errors.Join(sweepErr, recoverErr); err != nil {
		slog.Error("recovering earlier runs", "err", err)
	}
	return d.paths.Listen()
}

// mustKeepWorkspace reports whether a workspace may hold the only copy of some work. A workspace whose run cannot be
// read is kept too. The name of a workspace's owner starts with the run's id and a space.
func (d *daemon) mustKeepWorkspace(owner string) bool {
	trace, _, _ := strings.Cut(owner, " ")
	if trace == "" {
		return false
	}
	holdsWork := false
	err := d.engine.View(core.TraceID(trace), func(r *core.Run) error {
		holdsUserEdits := owner == worker.ResultOwner(r.Trace)
		holdsWork = holdsUserEdits || slices.Contains(r.KeptWorkspaces(), owner)
		return nil
	})
	return err != nil || holdsWork
}

// liveRuns counts the runs that need this daemon. A run that is blocked on an inbox item counts, because its
// environment is only in the daemon's memory. A conversation that only waits for the person's next message does not.
func (d *daemon) liveRuns() (n int) {
	d.engine.Each(func(r *core.Run, busy bool) {
		if busy || !r.Idle() {
			n++
		}
	})
	return n
}

// followsPull reports whether some run is following a pull request. Such a run keeps the daemon from exiting when it
// is idle. Unlike a live run, it does not keep a newer build from replacing the daemon.
func followsPull(e *engine.Engine) (follows bool) {
	e.Each(func(r *core.Run, _ bool) { follows = follows || r.PR.Active() })
	return follows
}

// awaitIdle returns when ctx ends, when the state folder is gone, or when the daemon has been idle for idleLimit. The
// daemon is idle while it has no request, no live run and no pull request to follow.
func (d *daemon) awaitIdle(ctx context.Context) {
	const polls = 10
	tick := time.NewTicker(idleLimit / polls)
	defer tick.Stop()
	idlePolls := 0
	var lastServed int64
	for idlePolls < polls {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
		if _, err := os.Stat(d.paths.State); errors.Is(err, os.ErrNotExist) {
			return // The socket went with the state folder, so no client can reach this daemon.
		}
		served := d.served.Load()
		hadRequests := served != lastServed || d.requests.Load() > 0
		if hadRequests || d.liveRuns() > 0 || followsPull(d.engine) {
			idlePolls, lastServed = 0, served
		} else {
			idlePolls++
		}
	}
}

// shutDown pauses every run, waits until the agents' work is committed, and closes the parts of the daemon.
func (d *daemon) shutDown(apiServer, toolServer *http.Server) error {
	d.stopping.Store(true)
	stopCtx, cancel := context.WithTimeout(context.Background(), stopTimeout)
	defer cancel()
	// At the timeout, closing the worker cuts a slow teardown command short. The next daemon runs that command again.
	context.AfterFunc(stopCtx, d.worker.Close)
	d.publisher.close() // This reads the runs, which it cannot do once the engine is closed.
	err := d.engine.Close(stopCtx)
	d.dispatcher.Close()
	d.limiter.Close()
	d.background.Wait()
	drainCtx, cancel := context.WithTimeout(context.Background(), drainTimeout)
	defer cancel()
	_ = apiServer.Shutdown(drainCtx) // Requests that follow a run never finish, so Close cuts them off.
	err = errors.Join(err, apiServer.Close(), toolServer.Close())
	// An apply or a gc must finish, so that the user's checkout and the store are not left half changed.
	d.maintenance.Lock()
	defer d.maintenance.Unlock()
	d.worker.Close()
	return err
}
