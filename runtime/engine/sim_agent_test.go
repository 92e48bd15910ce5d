package engine_test

import (
	"cmp"
	"slices"
	"time"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/policy"
)

var failures = []core.Outcome{core.Finished, core.Finished, core.TimedOut, core.Stalled, core.Crashed, core.Crashed,
	core.Throttled, core.Unavailable, core.WorkerLost, core.MachineFailed, core.UsageLimited, core.OverAllowance}

// takeTurn has an agent do one thing: start, call some tool, fail, or do its work and end the turn.
func (s *sim) takeTurn(c *call) {
	a := s.run.Agent(c.Process.Agent)
	switch {
	case c.cancelled() && !(c.begun && s.chance(s.trouble)):
		s.endTurn(c, pick(s.world, core.Interrupted, core.Interrupted, core.Finished))
	case s.misbehaves(crashing, 0.5):
		s.endTurn(c, pick(s.world, failures...))
	case s.misbehaves(refusing, 0):
		s.endTurn(c, pick(s.world, core.Throttled, core.UsageLimited))
	case c.begun && s.misbehaves(silence, 0):
		s.endTurn(c, core.Finished)
	case !c.begun:
		c.begun = true
		_ = s.as(a, core.AgentStarted{
			Launch:  c.Process.Launch,
			Session: cmp.Or(c.Process.Load, c.Process.Key),
			Dir:     c.Process.Workspace.Owner,
			Steers:  c.Process.Backend.Provider == "one",
		})
		if c.Prompt.ReportActivity && !s.misbehaves(ignoringMail, 1) {
			_ = s.as(a, core.AgentActive{})
		}
	case a.Role == core.Planner && s.misbehaves(misplanning, 0):
		_ = s.as(a, core.SubmitPlan{Malformed: "no tasks"})
	case s.misbehaves(callingTools, 2) || s.misbehaves(ignoringMail, 0):
		_ = s.as(a, s.anyCall(a))
	default:
		if c.Prompt.ReportActivity && s.trouble == 0 {
			_ = s.as(a, core.AgentActive{})
		}
		s.doWork(c, a)
		if !s.chance(s.trouble) {
			s.endTurn(c, core.Finished)
		}
	}
}

func (s *sim) as(a *core.Agent, c core.Command) error {
	return s.do(core.Input{Agent: a.ID, Command: c})
}

func (s *sim) endTurn(c *call, outcome core.Outcome) {
	if !c.begun && (outcome == core.Finished || outcome == core.TimedOut) {
		outcome = core.Interrupted
	}
	end := core.TurnEnded{Turn: c.Prompt.Turn, Outcome: outcome, Unsent: !c.begun, Worked: time.Second}
	s.giveResetTime(&end)
	if s.chance(s.trouble / 2) {
		end.Context = core.Window{Used: 8, Size: 10}
	}
	if place := c.Process.Workspace; c.Process.Role.Writes() && c.begun && !s.chance(s.trouble/4) {
		end.Snapshot = s.git.snapshot(place, s.open(place))
	}
	if c.Process.Role.HasTrial() && c.begun && !s.chance(s.trouble/4) {
		end.Snapshot = s.trialSnapshot(c)
	}
	s.finish(c, end)
}

// doWork does what the agent's role is for.
func (s *sim) doWork(c *call, a *core.Agent) {
	report := core.Report{Summary: "done", Success: !s.chance(s.trouble / 3)}
	switch brief := c.Prompt.Brief; {
	case brief.Closed && !s.chance(s.trouble), brief.About != nil && !s.chance(s.trouble):
	case brief.Talking && !s.chance(s.trouble):
		s.edit(c.Process.Workspace, s.run.Task(a.Task))
	case a.Role.Writes():
		s.edit(c.Process.Workspace, s.run.Task(a.Task))
		if brief.Tests != nil && s.chance(s.trouble) {
			report.WrongTests = "they ask too much"
		}
		_ = s.as(a, report)
	case a.Role == core.Tester:
		report.Verification = []string{s.testCommand()}
		_ = s.as(a, report)
	case a.Role == core.Summarizer:
		_ = s.as(a, report)
	case a.Role != core.Planner:
		s.review(c, a)
	case !brief.Delegates || (brief.Reason == core.Assignment && s.chance(0.3)):
		_ = s.as(a, core.SubmitPlan{Plan: s.plan(s.run)})
	default:
		s.coordinate(a, brief.Reason, report)
	}
}

// edit changes a workspace: within the task's scope and undoing earlier faults, unless there is trouble.
func (s *sim) edit(place core.WorkspaceSpec, t *core.Task) {
	w, base := s.open(place), s.git.commits[place.Head].files
	for i, path := range paths {
		allowed := policy.InScope(t.Scope, path) && i < len(paths)-1
		switch {
		case s.chance(s.trouble / 8):
			w.files[i] = pick(s.world, secret, s.fresh("v"))
		case s.chance(s.trouble):
		case allowed && s.chance(0.3):
			w.files[i] = s.fresh("v")
		case !allowed || w.files[i] == secret || w.files[i] == marked:
			w.files[i] = base[i]
		}
	}
}

func (s *sim) review(c *call, a *core.Agent) {
	review := core.Review{Verdict: core.Approved, Summary: "seen"}
	if s.misbehaves(rejecting, 1) ||
		(a.Role == core.Guardian && (s.misbehaves(guarding, 2) || s.misbehaves(guarding, 0))) {
		review.Verdict = pick(s.world, core.Rejected, core.Rejected, core.Escalated)
		if s.chance(0.5) {
			review.Findings = []core.Finding{{Problem: "a fault", Reproduce: s.testCommand()}}
		}
	}
	if t := c.Prompt.Brief.Task; t != nil {
		review.Criteria = slices.Repeat([]core.Criterion{{Met: true, Evidence: "a:1"}}, len(t.Criteria))
	}
	if s.as(a, review) == nil && review.Verdict == core.Approved {
		s.approved[approval{a.Task, s.git.point(c.Process.Workspace.Head).Tree, a.Name}] = true
	}
}

func (s *sim) coordinate(a *core.Agent, reason core.Reason, report core.Report) {
	if reason == core.Assignment {
		for range 1 + s.rng.IntN(3) {
			_ = s.as(a, core.CreateTask(s.spec(s.run.Tasks, pick(s.world, "test", s.fresh("risky")))))
		}
	}
	for _, t := range s.run.Tasks {
		abandoned := func(id core.TaskID) bool { dep := s.run.Task(id).Stage; return dep.Ended() && dep != core.TaskDone }
		if t.Stage == core.TaskPending && slices.ContainsFunc(t.DependsOn, abandoned) {
			_ = s.as(a, core.CancelTask{ID: t.ID})
		} else if t.Held && t.Stage == core.TaskPending {
			_ = s.as(a, core.Delegate{Task: t.ID, Mode: pick(s.world, core.Immediate, core.AfterAll)})
		}
	}
	_ = s.as(a, report) // refused while tasks are open
}

// plan is a valid plan for a run, which may replace tasks that were not merged.
func (w *world) plan(r *core.Run) core.Plan {
	p := core.Plan{Checks: pick(w, nil, nil, []string{"test"}), Setup: pick(w, "", "", "", "install")}
	known := slices.Clone(r.Tasks)
	for range 1 + w.rng.IntN(4) {
		spec := w.spec(known, pick(w, "own1", "own2"))
		p.Tasks, known = append(p.Tasks, spec), append(known, &core.Task{TaskSpec: spec, Stage: core.TaskPending})
	}
	if len(r.Tasks) > 0 {
		if old := pick(w, r.Tasks...); old.Stage == core.TaskPending || old.Stage == core.TaskFailed {
			p.Tasks = append(p.Tasks, core.TaskSpec{ID: old.ID, Title: "again"})
		}
	}
	return p
}

func (w *world) spec(known []*core.Task, check string) core.TaskSpec {
	spec := core.TaskSpec{
		ID:       core.TaskID(w.fresh("t")),
		Title:    "a task",
		Kind:     pick(w, "", "", "", core.KindRefactor),
		Criteria: pick(w, nil, []string{"it works"}),
		Scope: pick(
			w,
			nil,
			paths[:2],
			paths[1:4],
		),
		Verification: pick(w, nil, []string{check}),
		Agent:        pick(w, "", "", "doc"),
		Group:        pick(w, "", "g"),
	}
	for _, t := range known {
		if (!t.Stage.Ended() || t.Stage == core.TaskDone) && w.chance(0.2) {
			spec.DependsOn = append(spec.DependsOn, t.ID)
		}
	}
	return spec
}

// anyCall is a call that an agent might make at any time, sensible or not.
func (s *sim) anyCall(a *core.Agent) core.Command {
	calls := []core.Command{
		core.AgentActive{},
		s.quotaReport(a),
		core.Report{Summary: "done", Success: true},
		core.AskHuman{Question: "which?", Options: []string{"this"}, Holds: s.chance(0.3)},
		core.AskPermission{
			Request: policy.Request{Action: policy.Execute, Command: pick(s.world, "make", "deploy now", "test"), Root: "/w"},
		},
		core.RequestScope{Paths: []string{pick(s.world, paths[:]...)}},
		core.SendMessage{To: s.anyone(), Type: "hello", Payload: []byte("{}"), RequiresAck: s.chance(0.6)},
		core.SendMessage{To: s.anyone(), Type: "hello", Payload: []byte("{}"), RequiresAck: true},
		core.WriteNote{Name: "n", Text: s.fresh("text")},
		core.Remember{Key: "k", Value: s.fresh("value")},
		core.AgentSpent{Usage: core.Usage{USD: 1, Priced: true, Input: 100, Counted: true}},
	}
	if a.Role == core.Planner || a.Role == core.Guardian {
		calls = append(
			calls,
			core.Unsubscribe{ID: pick[core.SubscriptionID](s.world, "s1", "s2")},
			core.Subscribe{
				Types:   []core.EventType{pick(s.world, core.Topics...)},
				Tasks:   pick(s.world, nil, []core.TaskID{s.anyTask()}),
				Group:   pick(s.world, "", "", "g"),
				OneShot: s.chance(0.3),
				Mode:    pick(s.world, core.Immediate, core.AfterAll),
			},
		)
	}
	if a.Role == core.Planner {
		asking := s.plan(s.run)
		asking.Questions = []string{"why?", "how?"}
		calls = append(
			calls,
			core.SubmitPlan{Plan: asking},
			core.SubmitPlan{Malformed: "no tasks"},
			core.SubmitPlan{Plan: s.plan(s.run)},
			core.CreateTask(
				s.spec(s.run.Tasks, s.fresh("risky")),
			),
			core.CancelTask{ID: s.anyTask()},
			core.Delegate{Task: s.anyTask()},
			core.UpdateTask{
				ID:           s.anyTask(),
				Verification: pick(s.world, nil, &[]string{s.fresh("risky")}),
				DependsOn:    pick(s.world, nil, &[]core.TaskID{s.anyTask()}),
			},
		)
	}
	return pick(s.world, calls...)
}

func (s *sim) anyTask() core.TaskID {
	if len(s.run.Tasks) == 0 {
		return "none"
	}
	return pick(s.world, s.run.Tasks...).ID
}

func (s *sim) anyone() string {
	if live := s.run.LiveAgents(); len(live) > 0 && s.chance(0.7) {
		return string(pick(s.world, live...).ID)
	}
	return pick(s.world, "planner", string(s.anyTask()))
}
