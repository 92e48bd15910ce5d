package a2a

import (
	"context"
	"errors"
	"slices"
	"strings"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
)

// traceDigits is the number of hex digits in a run's id.
const traceDigits = 32

// command gives a run a command in the name of the task's caller. It does not retry, because a lost command may have
// taken effect.
func (h *handler) command(ctx context.Context, r *record, c core.Command) error {
	_, err := h.as(r.context).Command(ctx, string(r.run.Trace), c)
	return err
}

// as returns a client of the daemon that acts in the name of the caller who has this context.
func (h *handler) as(contextID string) *api.Client {
	c := *h.Client
	c.Caller.Actor = core.Actor(actorPrefix + contextID)
	return &c
}

// isHex reports whether s has only lower-case hex digits, and one of the given lengths.
func isHex(s string, lengths ...int) bool {
	return slices.Contains(lengths, len(s)) && strings.Trim(s, "0123456789abcdef") == ""
}

// read builds the record of a caller's run from its log. It needs the whole id, because a prefix or an empty id could
// match someone else's run.
func (h *handler) read(ctx context.Context, id sdk.TaskID) (*record, error) {
	r := &record{run: core.New(core.TraceID(id))}
	err := sdk.ErrTaskNotFound
	if isHex(string(id), traceDigits) {
		err = h.catchUp(ctx, r)
	}
	if _, unknown := errors.AsType[core.InvalidError](err); unknown || errors.Is(err, sdk.ErrTaskNotFound) {
		return nil, refusal(sdk.ErrTaskNotFound, "there is no task %.64q", id)
	}
	return r, err
}

// open is like read, but also resumes the run if a crash paused it.
func (h *handler) open(ctx context.Context, id sdk.TaskID) (*record, error) {
	if id == "" {
		return nil, refusal(sdk.ErrInvalidParams, "the task's id is missing")
	}
	r, err := h.read(ctx, id)
	if err != nil || r.run.Paused != core.ByCrash {
		return r, err
	}
	if err := h.as(r.context).Reattach(ctx, r.run.Trace); err != nil {
		return nil, err
	}
	return r, h.catchUp(ctx, r)
}

// catchUp applies the events that have been stored since r was last read. It does not wait for new ones.
func (h *handler) catchUp(ctx context.Context, r *record) error {
	return api.Persist(func() error { return h.Client.Connect(ctx) }, func() error {
		return h.applyEvents(ctx, r, false, func() bool { return true })
	})
}

// applyEvents applies the events that r lacks, and calls changed for each new status. It stops when the task ends or
// changed returns false. With follow, it waits for new events, and returns [api.ErrGone] if the daemon stops sending.
func (h *handler) applyEvents(ctx context.Context, r *record, follow bool, changed func() bool) error {
	if r.ended() {
		return nil
	}
	for e, err := range h.Client.Events(ctx, api.LogRequest{Run: string(r.run.Trace), After: r.run.Seq, Follow: follow}) {
		if err != nil {
			return err
		}
		statusChanged, err := r.apply(e)
		if err != nil {
			return err
		}
		if !statusChanged {
			continue
		}
		if !changed() || r.ended() {
			return nil
		}
	}
	if follow {
		return api.ErrGone
	}
	return nil
}

// watch applies new events as they come, until the task ends or changed returns false. It restarts a daemon that
// crashed, but not one that was told to stop.
func (h *handler) watch(ctx context.Context, r *record, changed func() bool) error {
	return api.Persist(func() error { return h.as(r.context).Reattach(ctx, r.run.Trace) }, func() error {
		err := h.applyEvents(ctx, r, true, changed)
		if errors.Is(err, api.ErrGone) && r.run.Paused == core.ByStop {
			return nil
		}
		return err
	})
}

// all returns the runs of all callers, newest first. The records are shared, and must not be changed.
func (h *handler) all(ctx context.Context) (records []*record, err error) {
	h.listing.Lock()
	defer h.listing.Unlock()
	runs, err := api.Runs.Query(ctx, h.Client, api.RunsRequest{})
	if err != nil {
		return nil, err
	}
	known := make(map[core.TraceID]*record, len(runs))
	for _, run := range runs {
		r, seen := h.known[run.Trace]
		if !seen || (r != nil && !r.ended() && r.run.Seq != run.Seq) {
			r, err = h.read(ctx, sdk.TaskID(run.Trace))
			if err != nil && !errors.Is(err, sdk.ErrTaskNotFound) {
				return nil, err
			}
		}
		known[run.Trace] = r
		if r != nil {
			records = append(records, r)
		}
	}
	h.known = known
	return records, nil
}
