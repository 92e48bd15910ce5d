package engine_test

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/muster/muster/runtime/core"
)

// worker holds each job and turn until the simulation gives it a result.
type worker struct {
	gone   chan struct{} // closed when the machine goes down
	audits bool          // it notes each effect as it arrived

	mu        sync.Mutex
	calls     []*call
	sessions  int
	needsRest bool // it has worked since it last rested
}

type call struct {
	core.Effect
	key     string
	ctx     context.Context
	arrived string
	result  chan core.Command
	begun   bool // the agent has its prompt
}

func newWorker(audits bool) *worker { return &worker{gone: make(chan struct{}), audits: audits} }

func (w *worker) Perform(ctx context.Context, _ []string, e core.Effect) core.Command {
	c := &call{Effect: e, ctx: ctx, result: make(chan core.Command, 1)}
	switch {
	case e.Job != nil:
		c.key = string(e.Job.ID)
	case e.Steering != nil:
		c.key = fmt.Sprint(e.Process.Agent, " steer ", e.Steering.Turn, e.Steering.Mail.Seq)
	case e.Prompt != nil:
		c.key = fmt.Sprint(e.Process.Agent, " ", e.Prompt.Turn)
	default:
		w.with(func() { w.sessions, w.needsRest = w.sessions+1, true })
		<-ctx.Done()
		w.with(func() { w.sessions-- })
		return nil
	}
	if w.audits {
		c.arrived = marshal(e)
	}
	w.with(func() { w.calls, w.needsRest = append(w.calls, c), true })
	defer w.with(func() { w.calls = slices.DeleteFunc(w.calls, func(other *call) bool { return other == c }) })
	select {
	case result := <-c.result:
		return result
	case <-w.gone:
		return nil
	}
}

func (w *worker) Rest(core.TraceID) { w.with(func() { w.needsRest = false }) }

func (w *worker) with(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	f()
}

// pending lists the calls in an order that does not depend on the scheduler.
func (w *worker) pending() (calls []*call) {
	w.with(func() { calls = slices.Clone(w.calls) })
	slices.SortFunc(calls, func(a, b *call) int { return cmp.Compare(a.key, b.key) })
	return calls
}

func (c *call) cancelled() bool { return c.ctx.Err() != nil }

// runnable lists the calls that can go on without a person.
func (s *sim) runnable() []*call {
	return slices.DeleteFunc(s.worker.pending(), func(c *call) bool {
		held := func(item *core.Item) bool { return item.Agent == c.Process.Agent && item.Turn == c.Prompt.Turn }
		return c.Prompt != nil && !c.cancelled() && slices.ContainsFunc(s.run.Inbox, held)
	})
}

// work takes one effect a step further, and reports whether any could be.
func (s *sim) work() bool {
	able := s.runnable()
	if len(able) == 0 {
		return false
	}
	// Once all is calm, a timer runs out only when nothing else can happen.
	if others := slices.DeleteFunc(
		slices.Clone(able),
		func(c *call) bool { return c.Job != nil && c.Job.Timer != nil },
	); s.trouble == 0 &&
		len(others) > 0 {
		able = others
	}
	if c := pick(s.world, able...); c.Job != nil {
		s.doJob(c)
	} else if c.Steering != nil {
		s.steer(c)
	} else {
		s.takeTurn(c)
	}
	return true
}

func (s *sim) finish(c *call, result core.Command) {
	s.require(
		!s.worker.audits || marshal(c.Effect) == c.arrived,
		"sharing",
		"the effect %s changed under its worker",
		c.key,
	)
	if in := (core.Input{Command: result}); result != nil && (c.Job == nil || result.(core.JobEnded).Error == "") {
		if c.Process != nil {
			in.Agent = c.Process.Agent
		}
		s.results = append(s.results, in)
	}
	c.result <- result
	s.settle()
}

// repeat delivers a result again, which must change nothing.
func (s *sim) repeat(in core.Input) {
	before := s.run.Seq
	_ = s.do(in)
	s.require(s.run.Seq == before, "once", "a repeated result was acted on")
}

func (s *sim) doJob(c *call) {
	job, end := c.Job, core.JobEnded{Job: c.Job.ID, Round: c.Job.Round.N}
	switch {
	case c.cancelled() && (job.Snapshot != nil || s.chance(0.6)):
		s.finish(c, nil)
		return
	case s.misbehaves(breaking, 0.25) && job.Timer == nil && (job.Snapshot == nil || !job.Snapshot.Release) && (job.Advance == nil || !s.git.onBranch(job.Advance.To)):
		end.Error = "git failed"
	case job.Check != nil:
		end.Checks = s.runChecks(job)
	case job.Proof != nil:
		end.Proof = s.experiment(job.Proof)
	case job.Overlay != nil:
		end.Snapshot = s.overlay(job.Overlay)
	case job.NetDiff != nil:
		end.NetDiff = &core.NetDiff{Span: job.NetDiff.Span}
	case job.Merge != nil:
		end.Point, end.Conflicts = s.git.merge(job.Task, job.Merge)
	case job.Advance != nil:
		end.Point = s.git.advance(job.Advance)
		if s.chance(s.trouble / 2) {
			s.crash()
			return
		}
	case job.Snapshot != nil:
		end.Snapshot = s.collect(job.Snapshot)
	}
	s.finish(c, end)
}

func (s *sim) runChecks(job *core.Job) (results []core.CheckResult) {
	if job.Setup != "" && (s.chance(s.trouble/3) || (job.Round.Reason == core.SetupFailed && s.chance(0.8))) {
		return []core.CheckResult{{Command: job.Setup, Setup: true, Exit: 1}}
	}
	for _, command := range job.Check.Commands {
		s.checkAllowed(command)
		passed := !s.misbehaves(failing, 1)
		if job.Check.Purpose == core.OnTrial {
			passed = !passed // These commands are meant to fail.
		}
		if job.Round.Reason == core.ChecksFailed {
			passed = s.chance(s.trouble)
		}
		results = append(results, core.CheckResult{Command: command, Passed: passed})
		if passed {
			s.passed[pass{s.git.point(job.Check.At.Commit).Tree, command}] = true
		}
	}
	return results
}

func (s *sim) collect(job *core.SnapshotJob) (snapshot *core.Snapshot) {
	for _, other := range s.worker.pending() {
		s.require(
			other.Prompt == nil || other.Process.Workspace.Owner != job.Workspace.Owner,
			"work",
			"%s is collected during a turn",
			job.Workspace.Owner,
		)
	}
	w := s.open(job.Workspace)
	if !job.Discard {
		snapshot = s.git.snapshot(job.Workspace, w)
	}
	if job.Release {
		s.checkKept(w)
		delete(s.git.workspaces, job.Workspace.Owner)
	}
	return snapshot
}

// open is a task's workspace, filled anew if the place says so.
func (s *sim) open(place core.WorkspaceSpec) *checkout {
	w := s.git.workspaces[place.Owner]
	if w == nil || w.epoch < place.Epoch {
		s.checkKept(w)
		w = &checkout{place.Epoch, s.git.commits[place.Files].files}
		s.git.workspaces[place.Owner] = w
	}
	return w
}
