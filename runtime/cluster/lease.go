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
	"github.com/muster/muster/runtime/worker"
	"github.com/muster/muster/runtime/workspace"
)

// lease is the coordinator's side of a worker's lease on one workspace or check. It allows the worker only what the
// effects that were sent to it need.
type lease struct {
	*channel
	dispatcher   *Dispatcher
	trace        core.TraceID
	requirements requirements
	worker       claim // worker is how the worker described itself.

	watched map[string]bool // watched is what the worker was last told about each transcript. Only append uses it.

	mu         sync.Mutex
	effects    map[string]core.Effect // effects holds the latest effect for each transcript.
	commits    []core.Commit          // commits are the commits that those effects read.
	accesses   map[accessID]*tools.Access
	lastAccess accessID
}

func (d *Dispatcher) newLease(c *conn, o offer, r requirements, claimant claim) *lease {
	claimant.Name = text.Line(claimant.Name, maxWorkerName)
	l := &lease{
		channel:      newChannel(c, toCoordinatorPrefix+o.ID, toWorkerPrefix+o.ID),
		dispatcher:   d,
		trace:        o.Trace,
		requirements: r,
		worker:       claimant,
		effects:      map[string]core.Effect{},
		watched:      map[string]bool{},
		accesses:     map[accessID]*tools.Access{},
	}
	doCall.serve(l.channel, ownAgentsOnly(l, d.local.Host.Do))
	askCall.serve(l.channel, ownAgentsOnly(l, d.local.Host.Ask))
	bundleCall.serve(l.channel, l.bundle)
	privateRulesCall.serve(l.channel, l.privateRules)
	conversationCall.serve(l.channel, l.conversation)
	registerCall.serve(l.channel, l.registerAgent)
	toolCall.serve(l.channel, l.tool)
	revokeNotification.serve(l.channel, l.revoke)
	appendNotification.serve(l.channel, l.append)
	return l
}

// run serves the worker until the lease ends, and then revokes its agents' access to the tools.
func (l *lease) run() {
	l.channel.run(func() {}) // Only the worker has anything to do at each heartbeat.
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, access := range l.accesses {
		access.Revoke()
	}
}

// perform has the worker perform an effect. When it returns, the commit and the logs in the result are on this
// machine.
func (l *lease) perform(ctx context.Context, e core.Effect) (result, error) {
	l.mu.Lock()
	_, hadEarlierEffect := l.effects[worker.StreamOf(e)]
	l.effects[worker.StreamOf(e)] = e
	l.commits = append(l.commits, commitsOf(e)...)
	l.mu.Unlock()
	sent, withheld := withoutSecrets(e, l.worker)
	if !hadEarlierEffect && len(withheld) > 0 {
		names := strings.Join(withheld, ", ")
		l.dispatcher.local.Notice(
			e,
			"These settings of MCP servers do not go to a worker, since they are not of the form ${NAME}: "+names+".",
		)
	}
	done, err := performCall.call(ctx, l.channel, sent)
	if err != nil {
		return result{}, err
	}
	if done.Job != nil {
		err = l.importLogs(done.Job.Checks)
	}
	if snapshot := done.snapshot(); err == nil && snapshot != nil {
		if err := l.importSnapshot(e, snapshot, done.Bundle); err != nil {
			slog.Error("taking in a worker's snapshot", "worker", l.worker.Name, "err", err)
			done = done.withoutSnapshot(err)
		}
	}
	// If the lease has ended meanwhile, the result is dropped, and the error says why the lease ended.
	err = cmp.Or(l.err(), err)
	if err != nil {
		return result{}, err
	}
	return done, nil
}

// importSnapshot adds the bundle's objects to the repository, and pins the snapshot's commit.
func (l *lease) importSnapshot(e core.Effect, s *core.Snapshot, bundle blob) error {
	repo := l.dispatcher.local.Repo
	return l.conn.readBlob(l.ctx, bundle, func(r io.Reader) error {
		tips, err := repo.Bundles().Read(l.ctx, r)
		if err != nil {
			return err
		}
		if !slices.Equal(tips, []core.Commit{s.Commit}) {
			return errors.New("the bundle holds another commit")
		}
		// This is not cancelled, because git leaves the ref locked if it is killed half-way.
		return repo.Pins().Set(context.WithoutCancel(l.ctx), l.trace, pinNameOf(e), s.Commit)
	})
}

// importLogs stores as artifacts the logs that checks left in the object store. It puts the artifacts' ids into checks.
func (l *lease) importLogs(checks []core.CheckResult) error {
	for _, check := range checks {
		log := check.Log
		if log == nil {
			continue
		}
		uploaded := blob{Object: string(log.ID), Size: log.Size}
		err := l.conn.readBlob(l.ctx, uploaded, func(r io.Reader) (err error) {
			log.ID, log.Size, err = l.dispatcher.local.Host.PutArtifact(r)
			return err
		})
		if err != nil {
			return fmt.Errorf("fetching a check's log: %w", err)
		}
	}
	return nil
}

// effect returns the latest effect that writes the transcript named stream. An agent's transcript is named by the
// agent's id. It fails if the lease was sent no such effect.
func (l *lease) effect(stream string) (core.Effect, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if e, ok := l.effects[stream]; ok {
		return e, nil
	}
	return core.Effect{}, fmt.Errorf("%q is not part of this lease", stream)
}

// ownAgentsOnly lets a worker send only the commands that report on its own agents, or that ask something for them. It
// refuses all others, such as inbox answers and the results of effects. It drops the input's actor and time, so that a
// worker cannot act in a person's name.
func ownAgentsOnly[Reply any](
	l *lease,
	do func(context.Context, core.TraceID, core.Input) (Reply, error),
) func(context.Context, core.Input) (Reply, error) {
	return func(ctx context.Context, in core.Input) (reply Reply, err error) {
		switch in.Command.(type) {
		case core.AgentStarted, core.AgentSpent, core.AgentActive, core.QuotaReported, core.CommandsOffered,
			core.AskPermission, core.AskHuman:
			_, err = l.effect(string(in.Agent)) // An agent's transcript is named after its id.
		default:
			err = fmt.Errorf("%T is not a worker's command", in.Command)
		}
		if err != nil {
			return reply, err
		}
		return do(ctx, l.trace, core.Input{Agent: in.Agent, Command: in.Command})
	}
}

// bundle makes a git bundle for the worker. It refuses commits that the lease's effects do not read.
func (l *lease) bundle(ctx context.Context, req bundleRequest) (blob, error) {
	l.mu.Lock()
	isForeign := func(c core.Commit) bool { return !slices.Contains(l.commits, c) }
	wantsForeignCommit := slices.ContainsFunc(req.Tips, isForeign)
	l.mu.Unlock()
	// The values in req.Have are passed to git, so they must be plain commit ids.
	isNotHex := func(c core.Commit) bool { return strings.Trim(string(c), "0123456789abcdef") != "" }
	if wantsForeignCommit || slices.ContainsFunc(req.Have, isNotHex) {
		return blob{}, errors.New("those commits are not part of this lease")
	}
	return l.conn.writeBlob(ctx, func(w io.Writer) error {
		return l.dispatcher.local.Repo.Bundles().Write(ctx, w, req.Tips, req.Have)
	})
}

func (l *lease) privateRules(ctx context.Context, _ none) (workspace.PrivateRules, error) {
	return l.dispatcher.local.Repo.PrivateRules(ctx), nil
}

// conversation returns an agent's conversation, if a summarizer of this lease was asked to summarize it.
func (l *lease) conversation(ctx context.Context, subject core.AgentID) (blob, error) {
	l.mu.Lock()
	granted := false
	for _, e := range l.effects {
		// Only a summarizer's brief has a subject, so an empty id would match the brief of any other agent.
		if subject != "" && e.Prompt != nil && e.Prompt.Brief.Subject == subject {
			granted = true
		}
	}
	l.mu.Unlock()
	if !granted {
		return blob{}, fmt.Errorf("the conversation of %q is not part of this lease", subject)
	}
	return l.conn.writeBlob(ctx, func(w io.Writer) error {
		return l.dispatcher.local.Host.Conversation(w, l.trace, subject)
	})
}

// append stores output, and tells the worker when someone starts or stops looking at it.
func (l *lease) append(out output) {
	host := l.dispatcher.local.Host
	_, err := l.effect(out.Stream)
	if err == nil {
		err = host.Append(l.trace, out.Stream, out.Data)
	}
	if err != nil {
		slog.Error("output is being lost", "run", l.trace, "worker", l.worker.Name, "err", err)
		return
	}
	if watched := host.Watched(l.trace, out.Stream); watched != l.watched[out.Stream] {
		l.watched[out.Stream] = watched
		watchedNotification.send(l.channel, watchChange{Stream: out.Stream, Watched: watched})
	}
}
