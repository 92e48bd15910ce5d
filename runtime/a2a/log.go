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

// This file reads runs' logs from the daemon into records, and gives runs commands.

// traceDigits is the number of hex digits in a run's id.
const traceDigits = 32

// command gives a run a command in the name of the task's caller. It does not retry, because a lost command may have
// taken effect.
func (h *handler) command(ctx context.Context, r *record, c core.Command) error {
	_, err := h.clientFor(r.contextID).Command(ctx, string(r.run.Trace), c)
	return err
}

// clientFor returns a client of the daemon that acts in the name of the caller who has this context.
func (h *handler) clientFor(contextID string) *api.Client {
	c := *h.Client
	c.Caller.Actor = core.Actor(actorPrefix + contextID)
	return &c
}

// isHex reports whether s has only lower-case hex digits, and one of the given lengths.
func isHex(s string, lengths ...int) bool {
	return slices.Contains(lengths, len(s)) && strings.Trim(s, "0123456789abcdef") == ""
}

// readRecord builds the record of a caller's run from its log. It needs the whole id, because a prefix or an empty id
// could match someone else's run.
func (h *handler) readRecord(ctx context.Context, id sdk.TaskID) (*record, error) {
	r := &record{run: core.New(core.TraceID(id))}
	err := sdk.ErrTaskNotFound
	if isHex(string(id), traceDigits) {
		err = h.catchUp(ctx, r)
	}
	_, daemonLacksRun := errors.AsType[core.InvalidError](err)
	if daemonLacksRun || errors.Is(err, sdk.ErrTaskNotFound) {
		return nil, refusal(sdk.ErrTaskNotFound, "there is no task %.64q", id)
	}
	return r, err
}

// readAndResume is like readRecord, but also resumes the run if a crash paused it.
func (h *handler) readAndResume(ctx context.Context, id sdk.TaskID) (*record, error) {
	if id == "" {
		return nil, refusal(sdk.ErrInvalidParams, "the task's id is missing")
	}
	r, err := h.readRecord(ctx, id)
	if err != nil || r.run.Paused != core.ByCrash {
		return r, err
	}
	if err := h.clientFor(r.contextID).Reattach(ctx, r.run.Trace); err != nil {
		return nil, err
	}
	return r, h.catchUp(ctx, r)
}

// catchUp applies the events that have been stored since r was last read. It does not wait for new ones.
func (h *handler) catchUp(ctx context.Context, r *record) error {
	reconnect := func() error { return h.Client.Connect(ctx) }
	return api.RetryWhileGone(reconnect, func() error {
		const follow = false
		alwaysContinue := func() bool { return true }
		return h.applyEvents(ctx, r, follow, alwaysContinue)
	})
}

// applyEvents applies the events that r lacks, and calls onChange for each new status. It stops when the task ends or
// onChange returns false. With follow, it waits for new events, and returns [api.ErrGone] if the daemon stops sending.
func (h *handler) applyEvents(ctx context.Context, r *record, follow bool, onChange func() bool) error {
	if r.ended() {
		return nil
	}
	request := api.LogRequest{Run: string(r.run.Trace), After: r.run.Seq, Follow: follow}
	for e, err := range h.Client.Events(ctx, request) {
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
		if wantsMore := onChange(); !wantsMore || r.ended() {
			return nil
		}
	}
	if follow {
		return api.ErrGone
	}
	return nil
}

// watch applies new events as they come, until the task ends or onChange returns false. It restarts a daemon that
// crashed, but not one that was told to stop.
func (h *handler) watch(ctx context.Context, r *record, onChange func() bool) error {
	reconnect := func() error { return h.clientFor(r.contextID).Reattach(ctx, r.run.Trace) }
	return api.RetryWhileGone(reconnect, func() error {
		const follow = true
		err := h.applyEvents(ctx, r, follow, onChange)
		if errors.Is(err, api.ErrGone) && r.run.Paused == core.ByStop {
			return nil
		}
		return err
	})
}

// allRecords returns the runs of all callers, newest first. The records are shared, and must not be changed.
func (h *handler) allRecords(ctx context.Context) (records []*record, err error) {
	h.recordsMu.Lock()
	defer h.recordsMu.Unlock()
	runs, err := api.Runs.Query(ctx, h.Client, api.RunsRequest{})
	if err != nil {
		return nil, err
	}
	current := make(map[core.TraceID]*record, len(runs))
	for _, run := range runs {
		r, seen := h.records[run.Trace]
		isOutdated := r != nil && !r.ended() && r.run.Seq != run.Seq
		if !seen || isOutdated {
			r, err = h.readRecord(ctx, sdk.TaskID(run.Trace))
			if err != nil && !errors.Is(err, sdk.ErrTaskNotFound) {
				return nil, err
			}
		}
		current[run.Trace] = r
		if r != nil {
			records = append(records, r)
		}
	}
	h.records = current
	return records, nil
}
