package core_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/core/coretest"
	"github.com/muster/muster/runtime/policy"
)

// BenchmarkRun takes whole runs through the core, with DesiredEffects called after each
// command as the engine does. The time per task should not grow with their number.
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

// runDriver plays every part in a run, without a fault.
type runDriver struct {
	b       *testing.B
	run     *core.Run
	batch   int             // A coordinator creates this many tasks in a turn.
	backlog []core.TaskSpec // The coordinator has not created these tasks yet.
	started map[string]bool
	queue   []core.Effect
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
		start.Settings, d.backlog = coretest.Settings("coordinator"), specs
	} else {
		start.Plan = &core.Plan{Tasks: specs}
	}
	code := start.Settings.Profiles["code"]
	code.Serial = shape == "serial"
	start.Settings.Profiles["code"], start.Settings.Checks, start.Settings.Permissions.Allow = code, []string{
		"test",
	}, []string{
		"verify *",
	}
	d.do("", start)
	return d
}

func point(name string) core.Point {
	return core.Point{Commit: core.Commit(name), Tree: core.Tree(name)}
}

func (d *runDriver) do(agent core.AgentID, c core.Command) {
	if _, _, err := d.run.Decide(core.Input{Time: time.Unix(1, 0), Agent: agent, Command: c}); err != nil {
		d.b.Fatal(err)
	}
	for _, desired := range d.run.DesiredEffects() {
		if !d.started[desired.Key] {
			d.started[desired.Key], d.queue = true, append(d.queue, desired.Effect())
		}
	}
}

func (d *runDriver) finish() {
	for ; len(d.queue) > 0; d.queue = d.queue[1:] {
		if e := d.queue[0]; e.Job != nil {
			d.do("", success(e.Job))
		} else if e.Prompt != nil {
			d.turn(e.Process, e.Prompt.Turn)
		}
	}
	if d.run.State != core.Done || len(d.backlog) > 0 {
		d.b.Fatalf("the run is %s", d.run.State)
	}
}

// success returns the result of a job that succeeds.
func success(job *core.Job) core.JobEnded {
	end := core.JobEnded{Job: job.ID, Point: point(string(job.ID))}
	switch {
	case job.Advance != nil:
		end.Point.Commit = job.Advance.To
	case job.Check != nil:
		for _, command := range job.Check.Commands {
			end.Checks = append(end.Checks, core.CheckResult{Command: command, Passed: true})
		}
	}
	return end
}

// work returns the end of a turn that changed a file.
func work(agent core.AgentID, turn int) core.TurnEnded {
	return core.TurnEnded{
		Turn:     turn,
		Outcome:  core.Finished,
		Snapshot: &core.Snapshot{Point: point(string(agent)), Changes: []core.Change{{Path: "x"}}},
	}
}

func (d *runDriver) turn(s *core.Process, n int) {
	switch {
	case s.Role == core.Planner && len(d.backlog) > 0:
		for _, spec := range d.backlog[:d.batch] {
			d.do(s.Agent, core.CreateTask(spec))
			d.do(s.Agent, core.Delegate{Task: spec.ID, Mode: core.AfterAll})
		}
		d.backlog = d.backlog[d.batch:]
	case s.Role == core.Planner || s.Role.Writes():
		d.do(s.Agent, core.AskPermission{Request: policy.Request{Action: policy.Execute, Command: "test", Root: "/w"}})
		d.do(s.Agent, core.Report{Summary: "Done", Success: true})
	default:
		d.do(s.Agent, core.Review{Verdict: core.Approved, Summary: "Fine"})
	}
	d.do(s.Agent, work(s.Agent, n))
}
