package tui

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/transcript"
	"github.com/muster/muster/runtime/view"
)

// fakeDaemon serves one run, decided by the real core, over the real API. The test plays its agents.
type fakeDaemon struct {
	tb        testing.TB
	client    *api.Client
	workspace string

	mu      sync.Mutex
	changed chan struct{} // changed is closed and replaced at every change.
	now     time.Time
	run     *core.Run
	log     []core.Event
	streams map[string][]api.Part  // streams holds the transcripts, with a part for each entry.
	times   map[string][]time.Time // times holds when each of those parts was written.
	commits int                    // commits counts the snapshots, so that each gets a new id.

	ready          api.Readiness
	diff           string
	applyConflict  api.ApplyConflictError
	artifacts      map[core.ArtifactID]string
	older          []core.Status  // These runs appear only in the list of runs.
	asked          []any          // asked records requests, for received to list.
	following      map[string]int // following counts the followers of each stream.
	stopped        bool           // The daemon stays stopped until a client tries to start one.
	crashed        bool           // The run is recovered when a client next connects.
	disconnections int            // disconnections counts the times that all connections were cut.
}

var epoch = time.Date(2027, 3, 4, 10, 0, 0, 0, time.UTC)

const trace = core.TraceID("5eed0001000000000000000000000000")

func newFakeDaemon(tb testing.TB) *fakeDaemon {
	paths := api.Paths{Repo: tb.TempDir(), State: tb.TempDir()}
	d := &fakeDaemon{
		tb:        tb,
		client:    api.NewClient(paths, ""),
		workspace: paths.Repo,
		changed:   make(chan struct{}),
		now:       epoch,
		run:       core.New(trace),
		streams:   map[string][]api.Part{},
		times:     map[string][]time.Time{},
		following: map[string]int{},
		artifacts: map[core.ArtifactID]string{},
		ready:     api.Readiness{Project: "shop"},
	}
	d.client.Caller.Actor = core.Person("ada")
	listener, err := paths.Listen()
	if err != nil {
		tb.Fatal(err)
	}
	mux := http.NewServeMux()
	d.serveReads(mux)
	d.serveStreams(mux)
	d.serveWrites(mux)
	server := &http.Server{Handler: mux}
	go func() { _ = server.Serve(listener) }()
	tb.Cleanup(func() { server.Close() })
	return d
}

// change runs f under the lock, and wakes whatever waits.
func (d *fakeDaemon) change(f func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	f()
	close(d.changed)
	d.changed = make(chan struct{})
}

// locked returns the result of f, which runs under the daemon's lock.
func locked[T any](d *fakeDaemon, f func() T) T {
	d.mu.Lock()
	defer d.mu.Unlock()
	return f()
}

// serve handles an endpoint with f, which runs under the daemon's lock.
func serve[Req, Reply any](
	d *fakeDaemon,
	mux *http.ServeMux,
	endpoint api.Call[Req, Reply],
	f func(Req) (Reply, error),
) {
	endpoint.Serve(mux, func(_ context.Context, _ api.Caller, req Req) (reply Reply, err error) {
		d.change(func() { reply, err = f(req) })
		return reply, err
	})
}

func (d *fakeDaemon) serveReads(mux *http.ServeMux) {
	serve(d, mux, api.Hello, func(hello api.HelloRequest) (api.Daemon, error) {
		if d.crashed {
			d.crashed = false
			return api.Daemon{Strict: true, Running: true}, d.decide(core.Input{Command: core.Recover{}})
		}
		if hello.Build != "" { // Only a client that would start a daemon names its build.
			d.stopped = false
		}
		return api.Daemon{Strict: true, Running: true, Exiting: d.stopped}, nil
	})
	serve(d, mux, api.CheckReadiness, func(api.None) (api.Readiness, error) { return d.ready, nil })
	serve(d, mux, api.Status, func(api.RunRequest) (core.Status, error) { return d.run.Status(), nil })
	serve(d, mux, api.Inbox, func(api.None) ([]core.InboxEntry, error) { return d.run.InboxEntries(), nil })
	serve(d, mux, api.Runs, func(api.RunsRequest) ([]core.Status, error) {
		runs := []core.Status{}
		if d.run.Seq > 0 { // The run has started.
			runs = append(runs, d.run.Status())
		}
		return append(runs, d.older...), nil
	})
	serve(d, mux, api.Changes, func(api.DiffRequest) ([]core.Change, error) {
		return []core.Change{{Path: "limit/bucket.go", Added: 2, Removed: 1}, {Path: "limit/bucket_test.go", Added: 9}}, nil
	})
	serve(d, mux, api.TrackedFiles, func(api.None) ([]string, error) {
		return []string{"README.md", "limit/bucket.go", "limit/bucket_test.go"}, nil
	})
	serve(d, mux, api.CheckedOutBranch, func(api.None) (string, error) { return "trunk", nil })
	serve(d, mux, api.GoalChoices, func(api.None) (api.GoalOptions, error) {
		return api.GoalOptions{
			Provider:  "one",
			Workflow:  "team",
			Workflows: []string{"team", "solo"},
			Branches:  []string{"next"},
		}, nil
	})
	serve(d, mux, api.ProviderChoices, func(req api.ChoicesRequest) (api.Choices, error) {
		return api.Choices{
			Models:   []api.Choice{{Value: req.Provider + "-large"}},
			Efforts:  []api.Choice{{Value: "high"}},
			Commands: []core.SlashCommand{{Name: "review"}},
		}, nil
	})
	serve(d, mux, api.Output, d.output)
	api.Artifact.Serve(mux, func(_ context.Context, _ api.Caller, id core.ArtifactID, w *bufio.Writer) error {
		_, err := w.WriteString(locked(d, func() string { return d.artifacts[id] }))
		return err
	})
	api.Diff.Serve(mux, func(_ context.Context, _ api.Caller, _ api.DiffRequest, w *bufio.Writer) error {
		_, err := w.WriteString(locked(d, func() string { return d.diff }))
		return err
	})
}

// output returns the last parts of a transcript that lie within the request's limits. It returns at least one of them,
// even if that is larger than req.Max.
func (d *fakeDaemon) output(req api.OutputRequest) (tail api.Part, _ error) {
	if req.Run != string(trace) {
		return tail, core.Invalidf("there is no run %q", req.Run)
	}
	parts, times := d.streams[req.Stream], d.times[req.Stream]
	isTooLate := func(i int) bool {
		afterOffset := req.Before != nil && parts[i].End > *req.Before
		afterTime := !req.At.IsZero() && times[i].After(req.At)
		return afterOffset || afterTime
	}
	n := len(parts)
	for n > 0 && isTooLate(n-1) {
		n--
	}
	first := max(n-1, 0)
	for first > 0 && parts[n-1].End-parts[first-1].Start <= int64(req.Max) {
		first--
	}
	for _, part := range parts[first:n] {
		tail = api.Part{Data: append(tail.Data, part.Data...), Start: parts[first].Start, End: part.End}
	}
	return tail, nil
}

// stream calls next under the daemon's lock, and sends the items. If follow is true, it does so again after every
// change, until the caller disconnects or the test cuts the connections.
func stream[Item any](
	ctx context.Context,
	d *fakeDaemon,
	follow bool,
	next func() []Item,
	send func(Item) error,
) error {
	disconnectionsAtStart := locked(d, func() int { return d.disconnections })
	for {
		d.mu.Lock()
		items := next()
		changed := d.changed
		cut := d.disconnections != disconnectionsAtStart
		d.mu.Unlock()
		for _, item := range items {
			if err := send(item); err != nil {
				return err
			}
		}
		if cut {
			panic(http.ErrAbortHandler) // The server drops the connection.
		}
		if !follow {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil
		}
	}
}

func (d *fakeDaemon) serveStreams(mux *http.ServeMux) {
	const alwaysFollow = true
	events := api.Stream[api.LogRequest, core.Event](api.Log)
	events.Serve(mux, func(ctx context.Context, _ api.Caller, req api.LogRequest, send func(core.Event) error) error {
		return stream(ctx, d, req.Follow, func() (news []core.Event) {
			news, req.After = d.log[req.After:], d.run.Seq
			return news
		}, send)
	})
	api.View.Serve(mux, func(ctx context.Context, _ api.Caller, req api.ViewRequest, send func(view.Update) error) error {
		sent := &view.Run{}
		return stream(ctx, d, req.Follow, func() []view.Update {
			if sent.Seq == d.run.Seq {
				return nil
			}
			previous := sent
			sent = view.Of(d.run)
			return []view.Update{sent.Since(previous)}
		}, send)
	})
	api.RunChanges.Serve(mux, func(ctx context.Context, _ api.Caller, _ api.None, send func(api.RunChange) error) error {
		var sentSeq core.Seq
		return stream(ctx, d, alwaysFollow, func() (news []api.RunChange) {
			if sentSeq != d.run.Seq {
				sentSeq = d.run.Seq
				news = []api.RunChange{{Trace: trace, State: d.run.State, Unread: d.run.Status().Unread}}
			}
			return news
		}, send)
	})
	follow := func(ctx context.Context, _ api.Caller, req api.FollowRequest, send func(api.Part) error) error {
		d.change(func() { d.following[req.Stream]++ })
		defer d.change(func() { d.following[req.Stream]-- })
		return stream(ctx, d, alwaysFollow, func() (news []api.Part) {
			parts := d.streams[req.Stream]
			if i := slices.IndexFunc(parts, func(p api.Part) bool { return p.Start >= req.From }); i >= 0 {
				news, req.From = parts[i:], parts[len(parts)-1].End
			}
			return news
		}, send)
	}
	api.Follow.Serve(mux, follow)
}

func (d *fakeDaemon) serveWrites(mux *http.ServeMux) {
	// asPerson records a request, and gives the run a command from the person. The command may be nil.
	asPerson := func(req any, c core.Command) (core.Status, error) {
		d.asked = append(d.asked, req)
		if c == nil {
			return d.run.Status(), nil
		}
		err := d.decide(core.Input{Actor: core.Person("ada"), Command: c})
		return d.run.Status(), err
	}
	serve(d, mux, api.Command, func(req api.CommandRequest) (core.Status, error) {
		command := req.Input.Command
		// The real daemon parses the edited text into an amendment. An empty one is enough for the core here.
		if answer, ok := command.(core.Answer); ok && answer.Option == core.Edit {
			answer.Edit = &core.Amendment{}
			command = answer
		}
		if req.Plan != nil {
			d.asked = append(d.asked, *req.Plan)
		}
		return asPerson(req.Input.Command, command)
	})
	serve(d, mux, api.Start, func(req api.StartRequest) (core.Status, error) {
		begin := start(req.Goal, nil)
		begin.Chat = req.Chat
		return asPerson(req, begin)
	})
	serve(d, mux, api.Say, func(req api.SayRequest) (core.Status, error) {
		return asPerson(req, core.Steer{To: req.To, Text: req.Text, Now: req.Now})
	})
	serve(d, mux, api.PreviewPull, func(api.OpenPullParams) (api.PullPreview, error) {
		return api.PullPreview{Commit: "seen", Title: "Limit requests", Action: "This pushes to origin."}, nil
	})
	serve(d, mux, api.OpenResult, func(api.RunRequest) (api.OpenedWorkspace, error) {
		return api.OpenedWorkspace{Dir: d.workspace}, nil
	})
	serve(d, mux, api.ResultEdits, func(api.RunRequest) ([]core.Change, error) { return d.snapshot().Changes, nil })
	serve(d, mux, api.HandIn, func(req api.HandInRequest) (api.HandedIn, error) {
		_, err := asPerson(req, nil)
		return api.HandedIn{Commit: "abcdef", Branch: d.run.Branch}, err
	})
	serve(d, mux, api.OpenPull, func(req api.OpenPullParams) (core.Status, error) { return asPerson(req, nil) })
	serve(d, mux, api.InstallProvider, func(req api.InstallRequest) (api.Provider, error) {
		d.ready.Providers = []api.Provider{{Name: req.Name, Installed: true}}
		return d.ready.Providers[0], nil
	})
	serve(d, mux, api.Fork, func(req api.ForkRequest) (core.Status, error) { return asPerson(req, nil) })
	serve(d, mux, api.Revise, func(req api.ReviseRequest) (core.Status, error) {
		return asPerson(req, core.Revise{Text: req.Text, Head: d.run.Tip})
	})
	serve(d, mux, api.TakeOver, func(req api.TaskRequest) (api.OpenedWorkspace, error) {
		_, err := asPerson(req, core.TakeOver{Task: req.Task})
		return api.OpenedWorkspace{Dir: d.workspace, Env: []string{"MUSTER_SLOT=7"}}, err
	})
	serve(d, mux, api.Apply, func(req api.ApplyRequest) (api.Applied, error) {
		if d.applyConflict != "" {
			return api.Applied{}, d.applyConflict
		}
		s, err := asPerson(req, core.RunApplied{Tip: d.run.Tip.Commit, Head: "abcdef"})
		return api.Applied{Head: "abcdef", Merged: s.Merged(), Tasks: len(s.Tasks)}, err
	})
	serve(d, mux, api.Trust, func(req api.UntrustedConfig) (api.None, error) {
		if req.Digest != d.ready.Untrusted.Digest {
			return api.None{}, core.Invalidf("it has changed")
		}
		d.ready.Untrusted = nil
		d.asked = append(d.asked, req)
		return api.None{}, nil
	})
}

// decide carries out a command. It then does what a worker would do at once: it ends every cancelled turn. Unless the
// run is paused, it also ends every job except a check or a timer. Each command moves the clock on by ten seconds. The
// caller holds d.mu.
func (d *fakeDaemon) decide(in core.Input) error {
	d.now = d.now.Add(10 * time.Second)
	in.Time = d.now
	events, _, err := d.run.Decide(in)
	d.log = append(d.log, events...)
	for _, a := range d.run.LiveAgents() {
		if a.Turn != nil && a.Turn.Cancelled {
			ended := core.TurnEnded{Turn: a.Turn.N, Outcome: core.Interrupted}
			return errors.Join(err, d.decide(core.Input{Agent: a.ID, Command: ended}))
		}
	}
	for _, job := range d.run.Jobs {
		if job.Check == nil && job.Timer == nil && d.run.Paused == "" {
			return errors.Join(err, d.decide(core.Input{Command: d.result(job)}))
		}
	}
	return err
}

// result returns the command with which a job succeeds.
func (d *fakeDaemon) result(job *core.Job) core.JobEnded {
	end := core.JobEnded{Job: job.ID}
	switch {
	case job.Merge != nil:
		end.Point = d.snapshot().Point
		end.Point.Tree = d.run.Task(job.Task).Attempt().Work.Tree
	case job.Advance != nil:
		end.Point.Commit = job.Advance.To
	case job.Snapshot != nil && !job.Snapshot.Discard:
		end.Snapshot = d.snapshot()
	}
	return end
}

// snapshot makes up a new commit that changes one file.
func (d *fakeDaemon) snapshot() *core.Snapshot {
	d.commits++
	id := fmt.Sprintf("c%039d", d.commits)
	return &core.Snapshot{
		Point:   core.Point{Commit: core.Commit(id), Tree: core.Tree(id)},
		Changes: []core.Change{{Path: "limit/bucket.go", Added: 2, Removed: 1}},
	}
}

// write adds to a transcript.
func (d *fakeDaemon) write(stream string, entries ...transcript.Entry) {
	d.change(func() {
		for _, e := range entries {
			var part api.Part
			if parts := d.streams[stream]; len(parts) > 0 {
				part.Start = parts[len(parts)-1].End
			}
			e.Time = d.now
			part.Data = transcript.Append(nil, e)
			part.End = part.Start + int64(len(part.Data))
			d.streams[stream] = append(d.streams[stream], part)
			d.times[stream] = append(d.times[stream], d.now)
		}
	})
}

// received lists the requests of one type.
func received[T any](d *fakeDaemon) (all []T) {
	for _, req := range locked(d, func() []any { return slices.Clone(d.asked) }) {
		if req, ok := req.(T); ok {
			all = append(all, req)
		}
	}
	return all
}
