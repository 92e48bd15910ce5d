package watch

import (
	"context"
	"slices"
	"time"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/view"
	"github.com/muster/muster/tui/ui"
)

// Run is one run, either live or in a replay.
type Run struct {
	*view.Run
	// History holds what has happened in the run, such as its finished checks. It can be a little behind or ahead of the
	// view, so a screen that must agree with the view leaves out what comes after the view's Seq.
	History *view.History
	// Version changes whenever the view or the history does.
	Version int
	Repo    *Repository // Repo is nil for a bundle.
	Archive Archive
	Player  *Player // Player is nil for a live run.
	// Context ends when the run is closed.
	Context context.Context

	host    *ui.Host
	close   context.CancelFunc
	sharers int // Close must be called this many more times before it closes the run.
}

// Load reads the view of the run whose id starts with a prefix. With an empty prefix, it reads the newest run. It
// blocks until the daemon answers.
func Load(ctx context.Context, client *api.Client, prefix string) (*view.Run, error) {
	// The endpoint is a stream. Without Follow it sends one update, so it can be used as a plain call.
	update, err := api.Call[api.ViewRequest, view.Update](api.View).Do(ctx, client, api.ViewRequest{Run: prefix})
	if err != nil {
		return nil, err
	}
	loaded := new(view.Run)
	err = loaded.Apply(update)
	return loaded, err
}

// Open loads a run in the background, follows it, and calls done. The caller closes the run. If the run cannot be
// loaded, the error is shown and done is not called.
func (r *Repository) Open(trace core.TraceID, done func(*Run)) {
	load := func() (*view.Run, error) { return Load(r.lifetime, r.Client, string(trace)) }
	ui.Request(r.host, load, func(loaded *view.Run) { done(r.Follow(loaded)) }, func() {})
}

// Follow keeps a loaded view up to date. If that run is followed already, it returns a share of the existing one. The
// caller closes the run.
func (r *Repository) Follow(loaded *view.Run) *Run {
	for _, run := range r.followed {
		if run.Trace == loaded.Trace {
			return run.Share()
		}
	}
	run := &Run{
		Run:     loaded,
		History: view.NewHistory(),
		Repo:    r,
		Archive: DaemonArchive(r.Client, loaded.Trace),
		host:    r.host,
	}
	run.Context, run.close = context.WithCancel(r.lifetime)
	r.followed = append(r.followed, run)
	if r.Link == Connected {
		run.follow()
	}
	return run
}

// Share returns the run for one more owner, who must also close it.
func (r *Run) Share() *Run {
	r.sharers++
	return r
}

// Close stops following the run, and ends all that was loading for it, once every owner has called it.
func (r *Run) Close() {
	if r.sharers > 0 {
		r.sharers--
		return
	}
	r.close()
	if r.Repo != nil {
		r.Repo.followed = slices.DeleteFunc(r.Repo.followed, func(other *Run) bool { return other == r })
	}
}

// follow reads the view's updates and the log until the link or the run is closed.
func (r *Run) follow() {
	ctx, stop := context.WithCancel(r.Context)
	unregister := context.AfterFunc(r.Repo.linkCtx, stop)
	client, host := r.Repo.Client, r.host
	updates := api.ViewRequest{Run: string(r.Trace), Follow: true, Have: r.Seq}
	events := api.LogRequest{Run: string(r.Trace), Follow: true, After: r.History.Last()}
	host.Go(func() {
		for update, err := range api.View.Each(ctx, client, updates) {
			host.Post(ctx, func() { r.apply(update, err) })
		}
	})
	host.Go(func() {
		defer unregister()
		for event, err := range client.Events(ctx, events) {
			if err != nil {
				break
			}
			host.Post(ctx, func() { r.record(event) })
		}
		// The log has ended. If ctx has not, the reason is that the daemon has gone.
		host.Post(ctx, func() {
			stop()
			if r.Repo.Link == Connected {
				r.Repo.connectionLost()
			}
		})
	})
}

// apply brings the view up to date, or shows the error that came in place of the update.
func (r *Run) apply(update view.Update, err error) {
	if err == nil {
		err = r.Apply(update)
	}
	r.host.Fail(err)
	r.Version++
}

// record adds an event to the history, if it is the next one.
func (r *Run) record(event core.Event) {
	if event.Seq == r.History.Last()+1 {
		r.History.Add(event)
		r.Version++
	}
}

// Live reports whether the run takes commands, which a replay does not.
func (r *Run) Live() bool { return r.Player == nil }

// Reachable reports whether the run's archive can be read now.
func (r *Run) Reachable() bool { return r.Repo == nil || r.Repo.Link == Connected }

// Now returns the moment in view.
func (r *Run) Now() time.Time {
	if r.Player != nil {
		return r.Player.Now
	}
	return r.host.Now()
}

// Command sends a person's command, and shows a notice once it has taken effect.
func (r *Run) Command(command core.Command, notice string) {
	r.Do(command, func() { r.host.ShowNotice(notice) })
}

// Do sends a person's command, and calls done once it has taken effect.
func (r *Run) Do(command core.Command, done func()) {
	req := api.CommandRequest{Run: string(r.Trace), Input: core.Input{Command: command}}
	ui.Call(r.host, r.Repo.Client, api.Command, req, func(core.Status) { done() })
}
