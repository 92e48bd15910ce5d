package daemon

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/worker"
	"github.com/muster/muster/storage"
)

func (d *daemon) output(_ context.Context, _ api.Caller, req api.OutputRequest) (api.Part, error) {
	trace, err := d.resolve(req.Run)
	var part storage.Part
	switch {
	case err != nil:
	case req.Before != nil:
		part, err = d.store.Tail(string(trace), req.Stream, *req.Before, req.Max)
	case !req.At.IsZero():
		part, err = d.store.TailAt(string(trace), req.Stream, req.At, req.Max)
	default:
		part, err = d.store.Tail(string(trace), req.Stream, storage.End, req.Max)
	}
	return api.Part(part), err
}

func (d *daemon) follow(ctx context.Context, _ api.Caller, req api.FollowRequest, send func(api.Part) error) error {
	trace, err := d.resolve(req.Run)
	if err != nil {
		return err
	}
	defer d.store.Watch(string(trace), req.Stream)()
	for part := (storage.Part{End: req.From}); err == nil; {
		if err = d.store.Wait(ctx, string(trace), req.Stream, part.End); err == nil {
			part, err = d.store.Read(string(trace), req.Stream, part.End, readSize)
		}
		if err == nil {
			err = send(api.Part(part))
		}
	}
	return err
}

// eventsOf yields a run's events of some types, and now and then another, without decoding the rest.
func (d *daemon) eventsOf(trace core.TraceID, types ...core.EventType) iter.Seq2[core.Event, error] {
	return func(yield func(core.Event, error) bool) {
		for stored, err := range d.store.Events(string(trace), 0) {
			var e core.Event
			if err == nil {
				if !slices.ContainsFunc(types, func(t core.EventType) bool { return bytes.Contains(stored.Data, []byte(t)) }) {
					continue
				}
				err = e.UnmarshalJSON(stored.Data)
			}
			if !yield(e, err) {
				return
			}
		}
	}
}

// author is whose transcript a stream is.
type author struct {
	task  core.TaskID
	label string
}

// authors reads from a run's log who wrote each of its streams.
func (d *daemon) authors(trace core.TraceID) (map[string]author, error) {
	authors := map[string]author{}
	for e, err := range d.eventsOf(trace, "agent.hired", "job.started") {
		if err != nil {
			return nil, err
		}
		switch f := e.Data.(type) {
		case core.AgentHired:
			authors[string(e.Agent)] = author{e.Task, string(e.Agent) + ": " + e.Describe()}
		case core.JobStarted:
			authors[string(f.ID)] = author{e.Task, e.Describe()}
		}
	}
	return authors, nil
}

func (d *daemon) transcript(_ context.Context, _ api.Caller, req api.TaskRequest, w *bufio.Writer) error {
	trace, err := d.resolveTask(req.Run, req.Task)
	if err != nil {
		return err
	}
	streams, err := d.store.Streams(string(trace))
	if err != nil {
		return err
	}
	authors, err := d.authors(trace)
	if err != nil {
		return err
	}
	for _, stream := range streams {
		who, known := authors[stream.Name]
		if req.Task != "" && who.task != req.Task {
			continue
		} else if !known {
			who.label = stream.Name
		}
		fmt.Fprintf(w, "=== %s\n", strings.TrimPrefix(string(who.task)+" · "+who.label, " · "))
		if err := d.print(w, trace, stream.Name); err != nil {
			return err
		}
		fmt.Fprintln(w)
	}
	return nil
}

// resolveTask finds a run, and makes sure that it has the task if one is named.
func (d *daemon) resolveTask(prefix string, task core.TaskID) (core.TraceID, error) {
	trace, err := d.resolve(prefix)
	if err != nil || task == "" {
		return trace, err
	}
	return trace, d.engine.View(trace, func(r *core.Run) error {
		if r.Task(task) == nil {
			return core.Invalidf("run %s has no task %q; `muster status` lists them", trace.Short(), task)
		}
		return nil
	})
}

// span is the change that a request names. That of a task which has not started is empty.
func (d *daemon) span(req api.DiffRequest) (core.Span, error) {
	if req.Span != nil {
		return *req.Span, nil
	}
	trace, err := d.resolveTask(req.Run, req.Task)
	if err != nil {
		return core.Span{}, err
	}
	return read(d, string(trace), func(r *core.Run) core.Span {
		if req.Task == "" {
			return core.Span{From: r.Base.Commit, To: r.Tip.Commit}
		} else if span := r.Task(req.Task).Diff(); span != nil {
			return *span
		}
		return core.Span{From: r.Tip.Commit, To: r.Tip.Commit}
	})
}

func (d *daemon) changes(ctx context.Context, _ api.Caller, req api.DiffRequest) ([]core.Change, error) {
	span, err := d.span(req)
	if err != nil {
		return nil, err
	}
	changes, err := d.repo.Changes(ctx, span.From, span.To)
	return worker.Changes(changes), err
}

func (d *daemon) diff(ctx context.Context, _ api.Caller, req api.DiffRequest, w *bufio.Writer) error {
	span, err := d.span(req)
	if err != nil {
		return err
	}
	if req.Binary {
		return d.repo.Patch(ctx, w, span.From, span.To, req.Paths...)
	}
	return host{d}.Diff(ctx, w, span, req.Paths)
}

func (d *daemon) artifact(_ context.Context, _ api.Caller, id core.ArtifactID, w *bufio.Writer) error {
	f, err := host{d}.OpenArtifact(id)
	if err != nil {
		return core.InvalidError(err.Error())
	}
	defer f.Close()
	_, err = io.Copy(w, f)
	return err
}
