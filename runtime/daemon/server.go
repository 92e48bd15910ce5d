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
			panic(http.ErrAbortHandler) // The server closes the connection without a reply.
		}
		d.served.Add(1)
		d.requests.Add(1)
		defer d.requests.Add(-1)
		mux.ServeHTTP(w, r)
	})
}

// refusalKey is the context key for the error with which every request on a connection is refused.
type refusalKey struct{}

// checkPeer marks a connection from another user, or from an agent or a check,
// which could otherwise answer its own inbox item.
func checkPeer(ctx context.Context, conn net.Conn) context.Context {
	pid, uid, err := proc.PeerPID(conn.(*net.UnixConn))
	switch {
	case err != nil: // A peer that cannot be identified is refused too.
	case uid != os.Getuid():
		err = errors.New("this daemon belongs to another user")
	case proc.Descends(pid):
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
// client is of another build. A request without a build only asks for the status.
func (h lifecycleHandlers) hello(_ context.Context, caller api.Caller, req api.HelloRequest) (api.Daemon, error) {
	live := h.liveRuns()
	upgraded := req.Build != "" && req.Build != h.build && live == 0 && h.requests.Load() == 1 // This request is the one.
	renamed := req.Repo != "" && !sameFolder(req.Repo, h.paths.Repo)
	if upgraded || renamed {
		h.stopping.Store(true)
		h.beginStop()
	}
	if req.Build != "" && !h.stopping.Load() {
		h.resumeWaitingRuns(caller)
	}
	mechanism := ""
	if req.Build == "" {
		mechanism, _ = confinement(core.Settings{}) // If the mechanism is unusable, starting a run says why.
	}
	return api.Daemon{
		Running: true, PID: os.Getpid(), Runs: live, Confinement: mechanism, Leaving: h.stopping.Load(), Strict: true,
	}, nil
}

func sameFolder(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return a == b || (firstErr == nil && secondErr == nil && os.SameFile(first, second))
}

func (h lifecycleHandlers) stop(context.Context, api.Caller, api.None) (api.None, error) {
	h.stopping.Store(true)
	h.beginStop()
	return api.None{}, nil
}
