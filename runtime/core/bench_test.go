package core_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/core/coretest"
	"github.com/muster/muster/runtime/policy"
)

// BenchmarkRun takes whole runs through the core. Like the engine, it calls DesiredEffects after each command. The time
// per task should not grow with the number of tasks. A run has one of these shapes:
//
//   - wide: No task depends on another.
//   - chain: Each task depends on the one before it.
//   - funnel: Each task of the second half depends on the first and the last task of the first half.
//   - serial: No task depends on another, but the executor's profile is serial.
//   - one-by-one: A coordinator creates one task in each turn.
//   - all-at-once: A coordinator creates a chain of all the tasks in one turn.
func BenchmarkRun(b *testing.B) {
	for _, shape := range []string{"wide", "chain", "funnel", "serial", "one-by-one", "all-at-once"} {
		for _, n := range []int{500, core.MaxTasks} {
			b.Run(fmt.Sprint(shape, "/", n), func(b *testing.B) {
				for b.Loop() {
					newRunDriver(b, shape, n).finish()
				}
				b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*n), "µs/task")
			})
		}
	}
}

// runDriver gives the core the commands of every agent and the result of every job. Nothing ever fails.
type runDriver struct {
	b       *testing.B
	run     *core.Run
	batch   int             // A coordinator creates this many tasks in a turn. It is 0 if there is none.
	backlog []core.TaskSpec // The coordinator has not created these tasks yet.
	started map[string]bool // These are the keys of the effects that have been queued.
	queue   []core.Effect   // These effects have not been performed yet.
}

func newRunDriver(b *testing.B, shape string, n int) *runDriver {
	specs := make([]core.TaskSpec, n)
	for i := range specs {
		specs[i] = core.TaskSpec{
			ID:           core.TaskID(fmt.Sprint("t", i)),
			Title:        "Task",
			Verification: []string{fmt.Sprint("verify ", i)},
		}
		switch {
		case (shape == "chain" || shape == "all-at-once") && i > 0:
			specs[i].DependsOn = []core.TaskID{specs[i-1].ID}
		case shape == "funnel" && i >= n/2:
			specs[i].DependsOn = []core.TaskID{"t0", specs[n/2-1].ID}
		}
	}
	start := core.Start{
		RunStarted: core.RunStarted{Goal: "Goal", Base: core.Base{Point: point("base")}, Settings: coretest.Settings("team")},
	}
	d := &runDriver{
		b:       b,
		run:     core.New("r"),
		started: map[string]bool{},
		batch:   map[string]int{"one-by-one": 1, "all-at-once": n}[shape],
	}
	if d.batch > 0 {
		start.Settings = coretest.Settings("coordinator")
		d.backlog = specs
	} else {
		start.Plan = &core.Plan{Tasks: specs}
	}
	executor := start.Settings.Profiles["code"]
	executor.Serial = shape == "serial"
	start.Settings.Profiles["code"] = executor
	start.Settings.Checks = []string{"test"}
	start.Settings.Permissions.Allow = []string{"verify *"}
	d.do("", start)
	return d
}

func point(name string) core.Point {
	return core.Point{Commit: core.Commit(name), Tree: core.Tree(name)}
}

// do gives the core a command, and queues the new effects. The agent is "" if the command is not an agent's.
func (d *runDriver) do(agent core.AgentID, c core.Command) {
	if _, _, err := d.run.Decide(core.Input{Time: time.Unix(1, 0), Agent: agent, Command: c}); err != nil {
		d.b.Fatal(err)
	}
	for _, desired := range d.run.DesiredEffects() {
		if !d.started[desired.Key] {
			d.started[desired.Key] = true
			d.queue = append(d.queue, desired.Effect())
		}
	}
}

// finish performs effects until none is left. The run must then be done.
func (d *runDriver) finish() {
	for ; len(d.queue) > 0; d.queue = d.queue[1:] {
		if e := d.queue[0]; e.Job != nil {
			d.do("", successfulJobEnd(e.Job))
		} else if e.Prompt != nil {
			d.turn(e.Process, e.Prompt.Turn)
		}
	}
	if d.run.State != core.Done || len(d.backlog) > 0 {
		d.b.Fatalf("the run is %s with %d tasks not created, want done with none; its inbox is %+v",
			d.run.State, len(d.backlog), d.run.InboxEntries())
	}
}

// successfulJobEnd returns the result of a job that succeeds.
func successfulJobEnd(job *core.Job) core.JobEnded {
	end := core.JobEnded{Job: job.ID, Point: point(string(job.ID))}
	switch {
	case job.Advance != nil:
		end.Point.Commit = job.Advance.To
	case job.NetDiff != nil:
		end.NetDiff = &core.NetDiff{Span: job.NetDiff.Span}
	case job.Check != nil:
		for _, command := range job.Check.Commands {
			end.Checks = append(end.Checks, core.CheckResult{Command: command, Passed: true})
		}
	}
	return end
}

// turnEndWithChange returns the end of a turn that changed a file.
func turnEndWithChange(agent core.AgentID, turn int) core.TurnEnded {
	return core.TurnEnded{
		Turn:     turn,
		Outcome:  core.Finished,
		Snapshot: &core.Snapshot{Point: point(string(agent)), Changes: []core.Change{{Path: "x"}}},
	}
}

// turn gives the commands of an agent's turn, and then ends the turn.
func (d *runDriver) turn(process *core.Process, turn int) {
	switch {
	case process.Role == core.Planner && len(d.backlog) > 0:
		for _, spec := range d.backlog[:d.batch] {
			d.do(process.Agent, core.CreateTask(spec))
			d.do(process.Agent, core.Delegate{Task: spec.ID, Mode: core.AfterAll})
		}
		d.backlog = d.backlog[d.batch:]
	case process.Role == core.Planner || process.Role.Writes():
		d.do(process.Agent, core.AskPermission{Request: policy.Request{Action: policy.Execute, Command: "test", Root: "/w"}})
		d.do(process.Agent, core.Report{Summary: "Done", Success: true})
	default:
		d.do(process.Agent, core.Review{Verdict: core.Approved, Summary: "Fine"})
	}
	d.do(process.Agent, turnEndWithChange(process.Agent, turn))
}
