package engine_test

import (
	"cmp"
	"slices"
	"time"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/policy"
)

// simAgents plays the agents of a run.
type simAgents struct{ *sim }

// failures are the outcomes of a turn that goes wrong. An agent that finishes too early is one of them.
var failures = []core.Outcome{core.Finished, core.Finished, core.TimedOut, core.Stalled, core.Crashed, core.Crashed,
	core.Throttled, core.Unavailable, core.WorkerLost, core.MachineFailed, core.UsageLimited, core.OverAllowance}

// takeTurn has an agent do one thing: start, call some tool, fail, or do its work and end the turn.
func (s *simAgents) takeTurn(c *call) {
	a := s.run.Agent(c.Process.Agent)
	switch {
	case c.cancelled() && !(c.begun && s.chance(s.faultRate)): // As a fault, a begun turn goes on although cancelled.
		s.endTurn(c, pick(s.seedState, core.Interrupted, core.Interrupted, core.Finished))
	case s.misbehaves(crashing, 0.5):
		s.endTurn(c, pick(s.seedState, failures...))
	case s.misbehaves(refusing, 0):
		s.endTurn(c, pick(s.seedState, core.Throttled, core.UsageLimited))
	case c.begun && s.misbehaves(silence, 0):
		s.endTurn(c, core.Finished)
	case !c.begun:
		c.begun = true
		_ = s.commandAs(a, core.AgentStarted{
			Launch:  c.Process.Launch,
			Session: cmp.Or(c.Process.Load, c.Process.Key),
			Dir:     c.Process.Workspace.Owner,
			Steers:  c.Process.Backend.Provider == "one",
		})
		if c.Prompt.ReportActivity && !s.misbehaves(ignoringMail, 1) {
			_ = s.commandAs(a, core.AgentActive{})
		}
	case a.Role == core.Planner && s.misbehaves(misplanning, 0):
		_ = s.commandAs(a, core.SubmitPlan{Malformed: "no tasks"})
	case s.misbehaves(callingTools, 2) || s.misbehaves(ignoringMail, 0):
		_ = s.commandAs(a, s.anyCall(a))
	default:
		if c.Prompt.ReportActivity && s.faultRate == 0 {
			_ = s.commandAs(a, core.AgentActive{})
		}
		s.doWork(c, a)
		if !s.chance(s.faultRate) {
			s.endTurn(c, core.Finished)
		}
	}
}

// commandAs gives the run a command in an agent's name.
func (s *simAgents) commandAs(a *core.Agent, c core.Command) error {
	return s.do(core.Input{Agent: a.ID, Command: c})
}

// endTurn gives a turn its result. A turn whose prompt was never sent cannot finish or time out.
func (s *simAgents) endTurn(c *call, outcome core.Outcome) {
	if !c.begun && (outcome == core.Finished || outcome == core.TimedOut) {
		outcome = core.Interrupted
	}
	end := core.TurnEnded{Turn: c.Prompt.Turn, Outcome: outcome, Unsent: !c.begun, Worked: time.Second}
	s.addLimitDetails(&end)
	if s.chance(s.faultRate / 2) {
		end.Context = core.Window{Used: 8, Size: 10} // This is full enough to call for a summary.
	}
	if spec := c.Process.Workspace; c.Process.Role.Writes() && c.begun && !s.chance(s.faultRate/4) {
		end.Snapshot = s.git.snapshot(spec, s.openWorkspace(spec))
	}
	if c.Process.Role.HasTrial() && c.begun && !s.chance(s.faultRate/4) {
		end.Snapshot = s.trialSnapshot(c)
	}
	s.finish(c, end)
}

// addLimitDetails completes the result of a turn that has met a limit. A provider that refuses a turn may say when it
// will serve again. A turn that went over its allowance gets an estimate of its tokens.
func (s *simAgents) addLimitDetails(end *core.TurnEnded) {
	refused := end.Outcome == core.Throttled || end.Outcome == core.UsageLimited
	if refused && s.chance(0.7) {
		end.RetryAt = time.Now().UTC().Add(pick(s.seedState, -time.Minute, 5*time.Second, 5*time.Hour))
	}
	if end.Outcome == core.OverAllowance {
		end.Estimate = core.Usage{Output: 100}
	}
}

// doWork does what the agent's role is for.
func (s *simAgents) doWork(c *call, a *core.Agent) {
	report := core.Report{Summary: "done", Success: !s.chance(s.faultRate / 3)}
	switch brief := c.Prompt.Brief; {
	case brief.MadeClosingCall && !s.chance(s.faultRate):
		// The agent has handed its work in, and has nothing to add.
	case brief.QuestionItem != nil && !s.chance(s.faultRate):
		// The agent only answers a question about an inbox item.
	case brief.Talking && !s.chance(s.faultRate):
		s.edit(c.Process.Workspace, s.run.Task(a.Task))
	case a.Role.Writes():
		s.edit(c.Process.Workspace, s.run.Task(a.Task))
		if brief.Tests != nil && s.chance(s.faultRate) {
			report.WrongTests = "they ask too much"
		}
		_ = s.commandAs(a, report)
	case a.Role == core.Tester:
		report.Verification = []string{s.testCommand()}
		_ = s.commandAs(a, report)
	case a.Role == core.Summarizer:
		_ = s.commandAs(a, report)
	case a.Role != core.Planner: // This is a reviewer or the guardian.
		s.review(c, a)
	case !brief.Delegates || (brief.Reason == core.Assignment && s.chance(0.3)):
		_ = s.commandAs(a, core.SubmitPlan{Plan: s.plan(s.run)})
	default:
		s.coordinate(a, brief.Reason, report)
	}
}

// edit changes a workspace. Unless a fault is injected, it stays within the task's scope and undoes earlier faults.
func (s *simAgents) edit(spec core.WorkspaceSpec, t *core.Task) {
	w, base := s.openWorkspace(spec), s.git.commits[spec.Head].files
	for i, path := range paths {
		isProtected := i == len(paths)-1
		allowed := policy.InScope(t.Scope, path) && !isProtected
		switch {
		case s.chance(s.faultRate / 8):
			w.files[i] = pick(s.seedState, secret, s.uniqueName("v"))
		case s.chance(s.faultRate):
			// The file stays as it is, even if an earlier fault is in it.
		case allowed && s.chance(0.3):
			w.files[i] = s.uniqueName("v")
		case !allowed || w.files[i] == secret || w.files[i] == conflictMarker:
			w.files[i] = base[i]
		}
	}
}

func (s *simAgents) review(c *call, a *core.Agent) {
	review := core.Review{Verdict: core.Approved, Summary: "seen"}
	findsFault := s.misbehaves(rejecting, 1)
	if !findsFault && a.Role == core.Guardian {
		// The second call makes this recurring fault more likely than the others.
		findsFault = s.misbehaves(guarding, 2) || s.misbehaves(guarding, 0)
	}
	if findsFault {
		review.Verdict = pick(s.seedState, core.Rejected, core.Rejected, core.Escalated)
		if s.chance(0.5) {
			review.Findings = []core.Finding{{Problem: "a fault", Reproduce: s.testCommand()}}
		}
	}
	if t := c.Prompt.Brief.Task; t != nil {
		review.Criteria = slices.Repeat([]core.Criterion{{Met: true, Evidence: "a:1"}}, len(t.Criteria))
	}
	err := s.commandAs(a, review)
	if err == nil && review.Verdict == core.Approved {
		tree := s.git.point(c.Process.Workspace.Head).Tree
		s.approved[approval{task: a.Task, tree: tree, agent: a.Name}] = true
	}
}

// coordinate has a coordinator create tasks, delegate those that can start, cancel those that cannot, and report.
func (s *simAgents) coordinate(a *core.Agent, reason core.Reason, report core.Report) {
	if reason == core.Assignment {
		for range 1 + s.rng.IntN(3) {
			check := pick(s.seedState, "test", s.uniqueName("risky")) // A "risky" command needs a person's permission.
			_ = s.commandAs(a, core.CreateTask(s.spec(s.run.Tasks, check)))
		}
	}
	abandoned := func(id core.TaskID) bool {
		stage := s.run.Task(id).Stage
		return stage.Ended() && stage != core.TaskDone
	}
	for _, t := range s.run.Tasks {
		if t.Stage == core.TaskPending && slices.ContainsFunc(t.DependsOn, abandoned) {
			_ = s.commandAs(a, core.CancelTask{ID: t.ID})
		} else if t.Held && t.Stage == core.TaskPending {
			_ = s.commandAs(a, core.Delegate{Task: t.ID, Mode: pick(s.seedState, core.Immediate, core.AfterAll)})
		}
	}
	_ = s.commandAs(a, report) // The core refuses the report while tasks are open.
}

// steer has an agent take, or refuse, a message in the middle of its turn.
func (s *simAgents) steer(c *call) {
	begun := slices.ContainsFunc(s.worker.pending(), func(turn *call) bool {
		return turn.Prompt != nil && turn.Process.Key == c.Process.Key && turn.begun
	})
	taken := begun && !c.cancelled() && s.chance(0.7)
	if taken {
		s.reached["steered"]++
	}
	s.finish(c, core.SteeringEnded{Turn: c.Steering.Turn, Mail: c.Steering.Mail.Seq, Taken: taken})
}

// testPath is the file in which simulated testers and reviewers write their tests.
const testPath = "d"

// testCommand returns a command that a tester or a reviewer hands in. It is either "test", or a new command that names
// testPath and may need a person's permission.
func (s *simAgents) testCommand() string {
	return pick(s.seedState, "test", s.uniqueName("risky")+" "+testPath)
}

// trialSnapshot commits the workspace of a tester or a reviewer, which may have written a test.
func (s *simAgents) trialSnapshot(c *call) *core.Snapshot {
	spec := c.Process.Workspace
	if c.Process.Role == core.Tester {
		s.require(s.git.commits[spec.Head].task != c.Prompt.Brief.TaskID && s.git.onBranch(spec.Head),
			"tester", "%s works on %s, which is not its task's base", c.Process.Agent, spec.Head)
	}
	written := &checkout{files: s.git.commits[spec.Files].files}
	if s.chance(0.7) {
		written.files[slices.Index(paths[:], testPath)] = s.uniqueName("test")
	}
	snapshot := s.git.snapshot(spec, written)
	snapshot.Created = s.git.changed(snapshot.Commit)
	return snapshot
}

// anyCall returns a tool call that an agent might make at any time, whether or not it makes sense.
func (s *simAgents) anyCall(a *core.Agent) core.Command {
	calls := []core.Command{
		core.AgentActive{},
		s.quotaReport(a),
		core.Report{Summary: "done", Success: true},
		core.AskHuman{Question: "which?", Options: []string{"this"}, Holds: s.chance(0.3)},
		core.AskPermission{
			Request: policy.Request{
				Action:  policy.Execute,
				Command: pick(s.seedState, "make", "deploy now", "test"),
				Root:    "/w",
			},
		},
		core.RequestScope{Paths: []string{pick(s.seedState, paths[:]...)}},
		core.SendMessage{To: s.anyone(), Type: "hello", Payload: []byte("{}"), RequiresAck: s.chance(0.6)},
		core.SendMessage{To: s.anyone(), Type: "hello", Payload: []byte("{}"), RequiresAck: true},
		core.WriteNote{Name: "n", Text: s.uniqueName("text")},
		core.Remember{Key: "k", Value: s.uniqueName("value")},
		core.AgentSpent{Usage: core.Usage{USD: 1, Priced: true, Input: 100, Counted: true}},
	}
	if a.Role == core.Planner || a.Role == core.Guardian {
		calls = append(
			calls,
			core.Unsubscribe{ID: pick[core.SubscriptionID](s.seedState, "s1", "s2")},
			core.Subscribe{
				Types:   []core.EventType{pick(s.seedState, core.Topics...)},
				Tasks:   pick(s.seedState, nil, []core.TaskID{s.anyTask()}),
				Group:   pick(s.seedState, "", "", "g"),
				OneShot: s.chance(0.3),
				Mode:    pick(s.seedState, core.Immediate, core.AfterAll),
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
			core.CreateTask(s.spec(s.run.Tasks, s.uniqueName("risky"))),
			core.CancelTask{ID: s.anyTask()},
			core.Delegate{Task: s.anyTask()},
			core.UpdateTask{
				ID:           s.anyTask(),
				Verification: pick(s.seedState, nil, &[]string{s.uniqueName("risky")}),
				DependsOn:    pick(s.seedState, nil, &[]core.TaskID{s.anyTask()}),
			},
		)
	}
	return pick(s.seedState, calls...)
}

// quotaReport says that an agent's provider has much or little of its quota left.
func (s *simAgents) quotaReport(a *core.Agent) core.QuotaReported {
	window := core.QuotaWindow{
		UsedPercent: pick(s.seedState, 10.0, 97.0),
		ResetsAt:    time.Now().UTC().Add(pick(s.seedState, time.Minute, time.Hour)),
		General:     true,
	}
	return core.QuotaReported{Provider: a.Backend.Provider, Windows: []core.QuotaWindow{window}}
}
