package tui

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/core/coretest"
	"github.com/muster/muster/runtime/policy"
	"github.com/muster/muster/runtime/transcript"
)

// start returns the command that starts the tests' run. If the plan is nil, the run starts with its planner.
func start(goal string, plan *core.Plan) core.Start {
	settings := coretest.Settings("team")
	settings.Limits.Parallel, settings.Limits.BudgetUSD = 200, 20
	base := core.Base{Point: core.Point{Commit: "ba5e", Tree: "ba5e"}, Ref: "main"}
	return core.Start{
		RunStarted: core.RunStarted{Goal: goal, Branch: trace.Branch(), Base: base, Settings: settings},
		Plan:       plan,
	}
}

// busy returns a daemon with a run whose executors, code-1 to code-n, are all in their first turn.
func busy(tb testing.TB, n int) *fakeDaemon {
	var plan core.Plan
	for i := range n {
		task := core.TaskSpec{ID: core.TaskID(fmt.Sprint("t", i+1)), Title: fmt.Sprint("Write part ", i+1)}
		plan.Tasks = append(plan.Tasks, task)
	}
	d := newFakeDaemon(tb)
	d.do("", start("Write the parts", &plan))
	for i := range n {
		d.do(core.AgentID(fmt.Sprint("code-", i+1)), core.AgentStarted{Session: "s", Dir: "/ws"})
	}
	return d
}

// try gives the run a command from an agent, and returns the refusal, if any. The agent may be empty.
func (d *fakeDaemon) try(agent core.AgentID, c core.Command) (err error) {
	d.change(func() { err = d.decide(core.Input{Agent: agent, Command: c}) })
	return err
}

// do is like try, but fails the test if the command is refused.
func (d *fakeDaemon) do(agent core.AgentID, c core.Command) {
	d.tb.Helper()
	if err := d.try(agent, c); err != nil {
		d.tb.Fatalf("%T from %q: %v", c, agent, err)
	}
}

// say adds speech to an agent's transcript.
func (d *fakeDaemon) say(agent, text string) {
	d.write(agent, transcript.Entry{Kind: transcript.Say, Text: text})
}

// ending returns the command that ends an agent's current turn, if it is in one. Whatever the outcome, its
// message is that of a provider that is logged out.
func (d *fakeDaemon) ending(id core.AgentID, outcome core.Outcome) core.TurnEnded {
	return locked(d, func() core.TurnEnded {
		end := core.TurnEnded{Outcome: outcome, Worked: 40 * time.Second, Message: "Please log in."}
		a := d.run.Agent(id)
		if a.Turn != nil {
			end.Turn = a.Turn.N
		}
		if a.Role.Writes() {
			end.Snapshot = d.snapshot()
		}
		return end
	})
}

// finish makes an agent's closing call, and ends its turn.
func (d *fakeDaemon) finish(agent core.AgentID, closing core.Command) {
	d.tb.Helper()
	d.do(agent, closing)
	d.do(agent, d.ending(agent, core.Finished))
}

// report has an executor hand in its work.
func (d *fakeDaemon) report(agent core.AgentID) {
	d.tb.Helper()
	d.finish(agent, core.Report{Summary: "Added a `Bucket` with a monotonic clock.", Success: true})
}

// checked returns a result for the oldest check that is running, if there is one.
func (d *fakeDaemon) checked(passed bool) core.JobEnded {
	return locked(d, func() (end core.JobEnded) {
		i := slices.IndexFunc(d.run.Jobs, func(j *core.Job) bool { return j.Check != nil })
		if i < 0 {
			return end
		}
		job := d.run.Jobs[i]
		end.Job, end.Round = job.ID, job.Round.N
		for _, command := range job.Check.Commands {
			end.Checks = append(end.Checks, core.CheckResult{Command: command, Passed: passed, Took: 1400 * time.Millisecond})
		}
		return end
	})
}

func (d *fakeDaemon) askToRun(agent core.AgentID, command string) {
	d.tb.Helper()
	d.do(agent, running(command))
}

// running returns an agent's request for permission to run a shell command.
func running(command string) core.AskPermission {
	return core.AskPermission{Request: policy.Request{Action: policy.Execute, Command: command, Root: "/ws"}}
}

func rejection(problem string) core.Review {
	return core.Review{
		Verdict:  core.Rejected,
		Summary:  problem,
		Criteria: []core.Criterion{{Evidence: "go vet fails on it"}},
		Findings: []core.Finding{{Problem: "`Limit` is not defined", Path: "README.md", Line: 31}},
	}
}

var approval = core.Review{
	Verdict:  core.Approved,
	Summary:  "It holds.",
	Criteria: []core.Criterion{{Met: true, Evidence: "routes.go:12"}},
}

// halted returns a daemon with a run whose first task has been rejected twice, which is the limit in the tests'
// settings. The id "reviewer-1+1" is that of the agent that replaces "reviewer-1".
func halted(tb testing.TB) *fakeDaemon {
	d := busy(tb, 2)
	for _, reviewer := range []core.AgentID{"reviewer-1", "reviewer-1+1"} {
		d.report("code-1")
		d.finish(reviewer, rejection("Not yet, says "+string(reviewer)))
	}
	return d
}

// done returns a daemon with a run of one task that has succeeded.
func done(tb testing.TB) *fakeDaemon {
	d := busy(tb, 1)
	d.say("code-1", "first words\n")
	d.report("code-1")
	d.say("code-1", "last words\n")
	d.finish("reviewer-1", approval)
	d.diff = bucketDiff
	return d
}

const bucketDiff = `diff --git a/limit/bucket.go b/limit/bucket.go
index 1..2 100644
--- a/limit/bucket.go
+++ b/limit/bucket.go
@@ -8,3 +8,4 @@ type Bucket struct {
 func (b *Bucket) Take() bool {
-	return true
+	b.refill(time.Now()) // 令牌桶
+	return b.tokens >= 1
 }
`

// shopPlan returns a plan that adds rate limiting to the tests' project, a web shop.
func shopPlan() core.Plan {
	task := func(id core.TaskID, title, group string, after ...core.TaskID) core.TaskSpec {
		return core.TaskSpec{
			ID:        id,
			Title:     title,
			Objective: title + ", as **RFC 6585** has it.",
			Group:     group,
			DependsOn: after,
			Criteria:  []string{"A burst of 11 gets one 429"},
		}
	}
	plan := core.Plan{
		Risks:    []string{"Clients that retry at once will see more 429s."},
		Commands: []string{"go mod *"},
		Tasks: []core.TaskSpec{
			task("survey", "Map the routes", ""),
			task("limiter", "Token bucket", "api", "survey"),
			task("metrics", "Count refusals", "api", "survey"),
			task("docs", "Explain 429s 限流 🚦", "api", "survey"),
			task("wire", "Put it in front", "", "limiter", "metrics"),
		},
	}
	plan.Tasks[2].Verification = []string{"go test ./metrics/"}
	return plan
}

// proposed returns a daemon with a run whose plan is waiting for approval.
func proposed(tb testing.TB) *fakeDaemon {
	d := newFakeDaemon(tb)
	d.do("", start("Add rate limiting", nil))
	d.say("planner", "I have read the router.\n")
	d.finish("planner", core.SubmitPlan{Plan: shopPlan()})
	return d
}

// shop returns a daemon with a busy run. One task is merged, one asks for something, one is being checked and one is
// halted. The executors code-1 to code-4 work on the tasks survey, limiter, metrics and docs.
func shop(tb testing.TB) *fakeDaemon {
	d := proposed(tb)
	d.diff = bucketDiff
	// An item's id is the run's short id and the item's number. The first item is the plan.
	d.do("", core.Answer{Item: "5eed0001-1", Option: core.Approve})
	d.report("code-1")
	d.finish("reviewer-1", approval)
	d.do("code-2", core.AgentStarted{Session: "s", Dir: "/ws", Host: "rack-2"})
	d.do("code-2", core.AgentSpent{Usage: core.Usage{USD: 1.84, Priced: true}, Context: core.Window{Used: 41, Size: 100}})
	d.write(
		"code-2",
		transcript.Entry{
			Kind: transcript.Prompt,
			Text: "Do it.\nmuster: role=executor task=limiter attempt=1 reason=assignment",
		},
		transcript.Entry{Kind: transcript.Thought, Text: "A wall clock can jump."},
		transcript.Entry{
			Kind: transcript.Plan,
			Plan: []transcript.PlanStep{
				{Text: "Write the bucket", Status: "completed"},
				{Text: "Test it", Status: "in_progress"},
			},
		},
		transcript.Entry{Kind: transcript.Say, Text: "The bucket needs a **monotonic** clock:\n- refill on `Take`\n"},
		transcript.Entry{
			Kind: transcript.Tool,
			Tool: &transcript.ToolCall{ID: "1", Kind: "edit", Status: "completed", Paths: []string{"/ws/limit/bucket.go"},
				Diffs: []transcript.Diff{{Path: "/ws/limit/bucket.go", Old: "return true\n", New: "return b.tokens >= 1\n"}}},
		},
	)
	d.do("code-3", core.SendMessage{To: "limiter", Type: "hint", Payload: []byte(`{"counter":"refused"}`)})
	d.report("code-3")
	runningCheck := d.checked(true).Job // Only the id is used, so the check goes on running.
	d.write(
		string(runningCheck),
		transcript.Entry{Kind: transcript.Terminal, Text: "running…\rok  \tshop/metrics\t0.412s\r\n"},
	)
	for _, reviewer := range []core.AgentID{"reviewer-4", "reviewer-4+1"} {
		d.say("code-4", "Wrote the section.\n")
		d.report("code-4")
		d.finish(reviewer, rejection("The example does not compile."))
	}
	d.askToRun("code-2", "go get golang.org/x/time")
	return d
}
