package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"sync"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/text"
	"github.com/muster/muster/runtime/tools"
)

// lease is the coordinator's end of a worker's hold on one workspace or check.
// It grants the worker what the effects that it was given call for, and no more.
type lease struct {
	*line
	d      *Dispatcher
	trace  core.TraceID
	need   need
	worker claim

	watched map[string]bool // as the worker was last told

	mu       sync.Mutex
	effects  map[string]core.Effect // the latest for each transcript
	commits  []core.Commit          // that those read
	passes   map[passID]*tools.Access
	admitted passID
}

func (d *Dispatcher) newLease(c *conn, o offer, n need, by claim) *lease {
	by.Name = text.Line(by.Name, maxName)
	l := &lease{line: newLine(c, toCoordinator+o.ID, toWorker+o.ID), d: d, trace: o.Trace, need: n, worker: by,
		effects: map[string]core.Effect{}, watched: map[string]bool{}, passes: map[passID]*tools.Access{}}
	doCall.serve(l.line, guarded(l, d.local.Host.Do))
	askCall.serve(l.line, guarded(l, d.local.Host.Ask))
	bundleCall.serve(l.line, l.bundle)
	conversationCall.serve(l.line, l.conversation)
	admitCall.serve(l.line, l.admit)
	toolCall.serve(l.line, l.tool)
	revokeNote.serve(l.line, l.revoke)
	appendNote.serve(l.line, l.append)
	return l
}

func (l *lease) run() {
	l.line.run(func() {})
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, pass := range l.passes {
		pass.Revoke()
	}
}

// perform has the worker do an effect. What the result refers to is on this machine when it returns.
func (l *lease) perform(ctx context.Context, e core.Effect) (result, error) {
	l.mu.Lock()
	_, known := l.effects[streamOf(e)]
	l.effects[streamOf(e)], l.commits = e, append(l.commits, commitsOf(e)...)
	l.mu.Unlock()
	sent, withheld := outbound(e, l.worker)
	if !known && len(withheld) > 0 {
		l.d.notice(
			e,
			"These settings of MCP servers do not go to a worker, since they are not of the form ${NAME}: "+strings.Join(
				withheld,
				", ",
			)+".",
		)
	}
	done, err := performCall.call(ctx, l.line, sent)
	if err != nil {
		return result{}, err
	}
	if done.Job != nil {
		err = l.takeLogs(done.Job.Checks)
	}
	if snapshot := done.snapshot(); err == nil && snapshot != nil {
		if err := l.takeSnapshot(e, snapshot, done.Bundle); err != nil {
			slog.Error("taking in a worker's snapshot", "worker", l.worker.Name, "err", err)
			done = done.withoutSnapshot(err)
		}
	}
	err = cmp.Or(l.lost(), err)
	if err != nil {
		return result{}, err
	}
	return done, nil
}

func (l *lease) takeSnapshot(e core.Effect, s *core.Snapshot, bundle parcel) error {
	repo := l.d.local.Repo
	return l.conn.unpack(l.ctx, bundle, func(r io.Reader) error {
		tips, err := repo.ReadBundle(l.ctx, r)
		if err != nil || !slices.Equal(tips, []core.Commit{s.Commit}) {
			return cmp.Or(err, errors.New("the bundle holds another commit"))
		}
		// A git that is killed half-way leaves the ref locked.
		return repo.Pin(context.WithoutCancel(l.ctx), l.trace, pinOf(e), s.Commit)
	})
}

// takeLogs makes artifacts of the logs that a check left in the object store.
func (l *lease) takeLogs(checks []core.CheckResult) error {
	for _, check := range checks {
		log := check.Log
		if log == nil {
			continue
		}
		err := l.conn.unpack(l.ctx, parcel{Object: string(log.ID), Size: log.Size}, func(r io.Reader) (err error) {
			log.ID, log.Size, err = l.d.local.Host.PutArtifact(r)
			return err
		})
		if err != nil {
			return fmt.Errorf("fetching a check's log: %w", err)
		}
	}
	return nil
}

func (l *lease) effect(stream string) (core.Effect, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if e, ok := l.effects[stream]; ok {
		return e, nil
	}
	return core.Effect{}, fmt.Errorf("%q is no part of this lease", stream)
}

// guarded lets through only what a worker has to say of its own agents: never an answer, or a result.
func guarded[Reply any](
	l *lease,
	do func(context.Context, core.TraceID, core.Input) (Reply, error),
) func(context.Context, core.Input) (Reply, error) {
	return func(ctx context.Context, in core.Input) (reply Reply, err error) {
		switch in.Command.(type) {
		case core.AgentStarted, core.AgentSpent, core.AgentActive, core.AskPermission, core.AskHuman:
			_, err = l.effect(string(in.Agent))
		default:
			err = fmt.Errorf("%T is not a worker's command", in.Command)
		}
		if err != nil {
			return reply, err
		}
		return do(ctx, l.trace, core.Input{Agent: in.Agent, Command: in.Command})
	}
}

func (l *lease) bundle(ctx context.Context, w wanted) (parcel, error) {
	l.mu.Lock()
	foreign := slices.ContainsFunc(w.Tips, func(c core.Commit) bool { return !slices.Contains(l.commits, c) })
	l.mu.Unlock()
	if foreign ||
		slices.ContainsFunc(w.Have, func(c core.Commit) bool { return strings.Trim(string(c), "0123456789abcdef") != "" }) {
		return parcel{}, errors.New("those commits are no part of this lease")
	}
	return l.conn.pack(ctx, func(to io.Writer) error { return l.d.local.Repo.WriteBundle(ctx, to, w.Tips, w.Have) })
}

// conversation is the one that a summarizer of this lease is to condense.
func (l *lease) conversation(ctx context.Context, subject core.AgentID) (parcel, error) {
	l.mu.Lock()
	granted := false
	for _, e := range l.effects {
		granted = granted || (e.Prompt != nil && e.Prompt.Brief.Subject == subject)
	}
	l.mu.Unlock()
	if !granted {
		return parcel{}, fmt.Errorf("the conversation of %q is no part of this lease", subject)
	}
	return l.conn.pack(ctx, func(w io.Writer) error { return l.d.local.Host.Conversation(w, l.trace, subject) })
}

// append stores output, and tells the worker when someone starts or stops looking at it.
func (l *lease) append(out output) {
	host := l.d.local.Host
	_, err := l.effect(out.Stream)
	if err == nil {
		err = host.Append(l.trace, out.Stream, out.Data)
	}
	if err != nil {
		slog.Error("output is being lost", "run", l.trace, "worker", l.worker.Name, "err", err)
	} else if watched := host.Watched(l.trace, out.Stream); watched != l.watched[out.Stream] {
		l.watched[out.Stream] = watched
		watchedNote.send(l.line, watching{out.Stream, watched})
	}
}
