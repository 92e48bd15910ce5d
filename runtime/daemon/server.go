package daemon

import (
	"context"
	"errors"
	"net"
	"net/http"
	"os"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/proc"
)

// handler returns the HTTP handler of the API. It refuses the peers that checkPeer has marked, and counts the requests.
// While the daemon is stopping, it answers only Hello.
func (d *daemon) handler() http.Handler {
	mux := http.NewServeMux()
	for _, group := range d.handlerGroups() {
		group.register(mux)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err, refused := r.Context().Value(refusalKey{}).(error); refused {
			api.Refuse(w, err)
			return
		}
		if d.stopping.Load() && r.URL.Path != "/"+string(api.Hello) {
			panic(http.ErrAbortHandler) // The connection is closed without a reply, so the client gets api.ErrGone.
		}
		d.served.Add(1)
		d.requests.Add(1)
		defer d.requests.Add(-1)
		mux.ServeHTTP(w, r)
	})
}

// refusalKey is the context key for the error with which every request on a connection is refused.
type refusalKey struct{}

// checkPeer puts a refusal in the context of a connection that comes from another user, or from an agent or a check. An
// agent could otherwise answer its own inbox item.
func checkPeer(ctx context.Context, conn net.Conn) context.Context {
	pid, uid, err := proc.PeerPID(conn.(*net.UnixConn))
	switch {
	case err != nil: // A peer that cannot be identified is refused too.
	case uid != os.Getuid():
		err = errors.New("this daemon belongs to another user")
	case proc.IsSupervised(pid): // The peer descends from a process that muster started.
		err = errors.New(
			"muster takes no commands from the agents and checks that it runs; an agent uses the tools of its MCP server",
		)
	default:
		return ctx
	}
	return context.WithValue(ctx, refusalKey{}, err)
}

// lifecycleHandlers describe and stop the daemon.
type lifecycleHandlers struct{ *daemon }

func (h lifecycleHandlers) register(mux *http.ServeMux) {
	api.Hello.Serve(mux, h.hello)
	api.Stop.Serve(mux, h.stop)
}

// hello describes the daemon. It makes the daemon exit if the checkout was renamed, or if the daemon is idle and the
// client is of another build. Otherwise it calls resumeWaitingRuns with the client's environment. A request without a
// build only asks for the status, and resumes nothing.
func (h lifecycleHandlers) hello(_ context.Context, caller api.Caller, req api.HelloRequest) (api.Daemon, error) {
	live := h.liveRuns()
	onlyStatus := req.Build == ""
	otherBuild := !onlyStatus && req.Build != h.build
	idle := live == 0 && h.requests.Load() == 1 // The count includes this request.
	renamed := req.Repo != "" && !sameFolder(req.Repo, h.paths.Repo)
	if (otherBuild && idle) || renamed {
		h.stopping.Store(true)
		h.beginStop()
	}
	if !onlyStatus && !h.stopping.Load() {
		h.resumeWaitingRuns(caller)
	}
	mechanism := ""
	if onlyStatus { // Only `muster daemon status` shows the mechanism, so a client that connects does not wait for it.
		mechanism, _ = sandboxMechanism(core.Settings{}) // If the mechanism is unusable, starting a run says why.
	}
	return api.Daemon{
		Running: true, PID: os.Getpid(), Runs: live, Confinement: mechanism, Exiting: h.stopping.Load(), Strict: true,
	}, nil
}

// sameFolder reports whether two paths are equal, or lead to the same folder.
func sameFolder(a, b string) bool {
	if a == b {
		return true
	}
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

func (h lifecycleHandlers) stop(context.Context, api.Caller, api.None) (api.None, error) {
	h.stopping.Store(true)
	h.beginStop()
	return api.None{}, nil
}
