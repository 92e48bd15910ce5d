package daemon

import (
	"context"
	"errors"
	"net"
	"net/http"
	"os"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/proc"
)

func (d *daemon) handler() http.Handler {
	mux := http.NewServeMux()
	api.Hello.Serve(mux, d.hello)
	api.Stop.Serve(mux, d.stop)
	api.Prepare.Serve(mux, d.prepare)
	api.Trust.Serve(mux, d.trust)
	api.Doctor.Serve(mux, d.doctor)
	api.Start.Serve(mux, d.start)
	api.Revise.Serve(mux, d.revise)
	api.Fork.Serve(mux, d.fork)
	api.Do.Serve(mux, d.do)
	api.TakeOver.Serve(mux, d.takeOver)
	api.Tool.Serve(mux, d.tool)
	api.Apply.Serve(mux, d.apply)
	api.GC.Serve(mux, d.gc)
	api.Runs.Serve(mux, d.runs)
	api.Status.Serve(mux, d.status)
	api.Stats.Serve(mux, d.stats)
	api.Download[api.RunRequest](api.State).Serve(mux, d.state)
	api.Inbox.Serve(mux, d.inbox)
	api.Wait.Serve(mux, d.wait)
	api.RunChanges.Serve(mux, d.pulses)
	api.Log.Serve(mux, d.log)
	api.Output.Serve(mux, d.output)
	api.Follow.Serve(mux, d.follow)
	api.Transcript.Serve(mux, d.transcript)
	api.Changes.Serve(mux, d.changes)
	api.Diff.Serve(mux, d.diff)
	api.Artifact.Serve(mux, d.artifact)
	api.Export.Serve(mux, d.export)

	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err, refused := r.Context().Value(refusal{}).(error); refused {
			api.Refuse(w, err)
			return
		}
		if d.leaving.Load() && r.URL.Path != "/"+string(api.Hello) {
			panic(http.ErrAbortHandler)
		}
		d.served.Add(1)
		d.requests.Add(1)
		defer d.requests.Add(-1)
		mux.ServeHTTP(w, r)
	})
}

type refusal struct{}

// vetPeer marks a connection from another user, or from an agent or a check,
// which could otherwise answer its own inbox item.
func vetPeer(ctx context.Context, conn net.Conn) context.Context {
	pid, uid, err := proc.PeerPID(conn.(*net.UnixConn))
	switch {
	case err != nil:
	case uid != os.Getuid():
		err = errors.New("this daemon belongs to another user")
	case proc.Descends(pid):
		err = errors.New(
			"muster takes no commands from the agents and checks that it runs; an agent uses the tools of its MCP server",
		)
	default:
		return ctx
	}
	return context.WithValue(ctx, refusal{}, err)
}

func (d *daemon) hello(_ context.Context, _ api.Caller, g api.HelloRequest) (api.Daemon, error) {
	live := d.liveRuns()
	if g.Build != "" && g.Build != d.build && live == 0 && d.requests.Load() == 1 {
		d.leaving.Store(true)
		d.leave()
	}
	mechanism := ""
	if g.Build == "" {
		mechanism, _ = proc.Mechanism() // starting a run says why, if it is unusable
	}
	return api.Daemon{Running: true, PID: os.Getpid(), Runs: live, Confinement: mechanism, Leaving: d.leaving.Load()}, nil
}

func (d *daemon) stop(context.Context, api.Caller, api.None) (api.None, error) {
	d.leaving.Store(true)
	d.leave()
	return api.None{}, nil
}
