package daemon

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/storage"
)

// queryHandlers describe runs and the inbox.
type queryHandlers struct{ *daemon }

func (h queryHandlers) register(mux *http.ServeMux) {
	// The handlers runs and state write their JSON themselves, so those two endpoints are served as downloads.
	api.Download[api.RunsRequest](api.Runs).Serve(mux, h.runs)
	api.Status.Serve(mux, h.status)
	api.Stats.Serve(mux, h.stats)
	api.Download[api.RunRequest](api.State).Serve(mux, h.state)
	api.Inbox.Serve(mux, h.inbox)
}

// resolve finds the run whose id starts with prefix, or the newest run if prefix is empty. It also accepts the name of
// the run's branch.
func (d *daemon) resolve(prefix string) (core.TraceID, error) {
	if prefix == "" {
		newest, err := d.store.Newest()
		if errors.Is(err, storage.ErrNoRun) {
			err = core.Invalidf("this repository has no run yet; `muster run GOAL` starts one")
		}
		return core.TraceID(newest.Trace), err
	}
	trace, err := d.store.Resolve(strings.ToLower(strings.TrimPrefix(prefix, "muster/")))
	switch {
	case errors.Is(err, storage.ErrNoRun):
		if trace := (branchHandlers{d}).runOn(prefix); trace != "" {
			return trace, nil
		}
		err = core.Invalidf("there is no run %q; `muster runs` lists them", prefix)
	case errors.Is(err, storage.ErrAmbiguous):
		err = core.Invalidf("more than one run starts with %q: give more of its id", prefix)
	}
	return core.TraceID(trace), err
}

// resolveTask finds a run, and makes sure that it has the task if one is named.
func (d *daemon) resolveTask(prefix string, task core.TaskID) (core.TraceID, error) {
	trace, err := d.resolve(prefix)
	if err != nil || task == "" {
		return trace, err
	}
	return trace, d.engine.View(trace, func(r *core.Run) error {
		if _, err := r.NamedTask(task); err != nil {
			return fmt.Errorf("%w; `muster status` lists them", err)
		}
		return nil
	})
}

// read finds a run as resolve does, and returns what take gets from it under the run's lock. The value must not share
// memory that the run may change later.
func read[T any](d *daemon, prefix string, take func(*core.Run) T) (v T, err error) {
	trace, err := d.resolve(prefix)
	if err != nil {
		return v, err
	}
	err = d.engine.View(trace, func(r *core.Run) error {
		v = take(r)
		return nil
	})
	return v, err
}

func (h queryHandlers) status(ctx context.Context, _ api.Caller, req api.RunRequest) (core.Status, error) {
	return branchHandlers(h).syncBranch(ctx, req.Run, noCheckedCommit)
}

func (d *daemon) statusOf(prefix string) (core.Status, error) {
	status, err := read(d, prefix, (*core.Run).Status)
	if err == nil {
		status.Fault = d.engine.Fault(status.Trace)
	}
	return status, err
}

func (h queryHandlers) stats(_ context.Context, _ api.Caller, req api.RunRequest) (core.Stats, error) {
	return read(h.daemon, req.Run, (*core.Run).Stats)
}

// state writes a run's whole state as JSON.
func (h queryHandlers) state(_ context.Context, _ api.Caller, req api.RunRequest, w *bufio.Writer) error {
	var marshalErr error
	data, err := read(h.daemon, req.Run, func(r *core.Run) (data []byte) {
		data, marshalErr = json.Marshal(r)
		return data
	})
	if err := errors.Join(err, marshalErr); err != nil {
		return err
	}
	_, err = w.Write(data)
	return err
}

func (h queryHandlers) inbox(context.Context, api.Caller, api.None) ([]core.InboxEntry, error) {
	items := []core.InboxEntry{}
	h.engine.Each(func(r *core.Run, _ bool) { items = append(items, r.InboxEntries()...) })
	core.SortInbox(items)
	return items, nil
}
