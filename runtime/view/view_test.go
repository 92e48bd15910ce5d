package view

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/core/coretest"
)

// fixture is a run in the real core, with its log.
type fixture struct {
	tb  testing.TB
	run *core.Run
	log []core.Event
}

// newFixture starts a run of this many tasks, in ten chains.
func newFixture(tb testing.TB, tasks int) *fixture {
	const chains = 10
	var plan core.Plan
	for i := range tasks {
		plan.Tasks = append(plan.Tasks, core.TaskSpec{ID: core.TaskID(fmt.Sprint("t", i+1)), Title: "Write a part"})
		if i >= chains {
			plan.Tasks[i].DependsOn = []core.TaskID{plan.Tasks[i-chains].ID}
		}
	}
	f := &fixture{tb: tb, run: core.New("5eed0001000000000000000000000000")}
	base := core.Base{Point: core.Point{Commit: "ba5e", Tree: "ba5e"}}
	started := core.RunStarted{Goal: "Goal", Branch: "muster/5eed0001", Base: base, Settings: coretest.Settings("team")}
	f.do("", core.Start{RunStarted: started, Plan: &plan})
	return f
}

func (f *fixture) try(agent core.AgentID, command core.Command) error {
	now := time.Date(2027, 3, 4, 10, 0, len(f.log), 0, time.UTC)
	events, _, err := f.run.Decide(core.Input{Time: now, Agent: agent, Command: command})
	f.log = append(f.log, events...)
	return err
}

func (f *fixture) do(agent core.AgentID, command core.Command) {
	f.tb.Helper()
	if err := f.try(agent, command); err != nil {
		f.tb.Fatal(err)
	}
}

func encode(tb testing.TB, value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		tb.Fatal(err)
	}
	return string(data)
}

func TestUpdatesKeepAClientEqualAndTheCoreTakesWhatIsAllowed(t *testing.T) {
	f, random := newFixture(t, 30), rand.New(rand.NewPCG(1, 1))
	sent, client := &Run{}, &Run{}
	for range 200 {
		current := Of(f.run)
		var update Update
		if err := json.Unmarshal([]byte(encode(t, current.Since(sent))), &update); err != nil {
			t.Fatal(err)
		}
		if err := client.Apply(update); err != nil || encode(t, client) != encode(t, current) {
			t.Fatalf("%v: the client has\n%s\nand the daemon\n%s", err, encode(t, client), encode(t, current))
		}
		sent = current
		before, task := encode(t, sent), client.Tasks[random.IntN(len(client.Tasks))]
		switch choice := random.IntN(10); {
		case choice < 1 && task.Allowed.Skip && task.Number > 1: // The first task stays, so that the run never ends.
			f.do("", core.SkipTask{Task: task.ID})
		case choice < 5 && task.Allowed.Retry:
			f.do("", core.RetryTask{Task: task.ID})
		case task.Allowed.Message:
			f.do("", task.Feedback("More"))
		default:
			if refusal := f.try("", core.Steer{To: string(task.ID), Text: "More"}); refusal == nil {
				t.Fatalf("the core took a message for %s, which the view does not allow", task.ID)
			}
		}
		if encode(t, sent) != before {
			t.Fatal("a command changed a view that was built before it")
		}
	}
}

func TestAnUpdateLeavesOutWhatHasNotChanged(t *testing.T) {
	f := newFixture(t, 500)
	before := Of(f.run)
	// The agent code-1 is the first task's executor. The answer that it suggests is spelled like core.Allow.
	f.do("code-1", core.AskHuman{Question: "Which?", Options: []string{"allow"}})
	update := Of(f.run).Since(before)
	// The task that asks gives up its place, so one more task starts.
	if len(update.Tasks) != 2 || len(update.Agents) != 2 || update.Details != nil {
		t.Errorf("the update has %d tasks, %d agents and the details %v; want 2, 2 and nil",
			len(update.Tasks), len(update.Agents), update.Details)
	}
	if item := (*update.Inbox)[0]; item.Allows(core.Allow) || !item.Allows(core.Respond) {
		t.Errorf("a suggested answer passes for an option: %+v", item)
	}
	update.Version++
	if err := before.Apply(update); err == nil || !strings.Contains(err.Error(), "muster daemon stop") {
		t.Errorf("an update of another version gave %v, want an error that says to stop the daemon", err)
	}
}

func TestAReplayShowsWhatTheDaemonShowed(t *testing.T) {
	f, random := newFixture(t, 3), rand.New(rand.NewPCG(1, 1))
	shown := map[int]string{}
	for i := range 3 * minSpacing {
		f.do("code-1", core.WriteNote{Name: fmt.Sprint(i % 7), Text: fmt.Sprint(i)})
		shown[len(f.log)] = encode(t, Of(f.run))
	}
	var replay Replay
	for range 40 {
		seq := len(f.log) - random.IntN(3*minSpacing)
		got, err := replay.After(f.log[:seq])
		if err != nil || encode(t, got) != shown[seq] {
			t.Fatalf("at %d: %v\ngot  %s\nwant %s", seq, err, encode(t, got), shown[seq])
		}
	}
	if len(replay.checkpoints) < 2 {
		t.Errorf("there are %d checkpoints, want at least 2", len(replay.checkpoints))
	}
}

func TestAnItemsVersionChangesWhenOneWaitingAgentReplacesAnother(t *testing.T) {
	f := newFixture(t, 3)
	failTurn := func(id core.AgentID) {
		f.do(id, core.TurnEnded{Turn: f.run.Agent(id).Turn.N, Outcome: core.Unavailable})
	}
	failTurn("code-1")
	before := Of(f.run).Inbox[0]
	failTurn("code-2")
	f.do("", core.SkipTask{Task: "t1"})
	after := Of(f.run).Inbox[0]
	if after.ID != before.ID || !slices.Equal(after.WaitingAgents, []core.AgentID{"code-2"}) {
		t.Fatalf("%v wait on item %s, want code-2 on %s", after.WaitingAgents, after.ID, before.ID)
	}
	if after.ContentVersion == before.ContentVersion {
		t.Errorf("the version is still %d", after.ContentVersion)
	}
}

func TestTheRunStaysBlockedAfterPlanningWhileAnotherItemIsOpen(t *testing.T) {
	for _, planningEnded := range []core.Fact{core.PlanApproved{}, core.PlanningClosed{}} {
		var log activityLog
		for _, fact := range []core.Fact{core.PlanningOpened{}, core.ItemOpened{}, planningEnded, core.ItemAnswered{}} {
			log.add(core.Event{Data: fact})
		}
		var got []Activity
		for _, period := range log.periods {
			got = append(got, period.Activity)
		}
		if want := []Activity{Executing, Blocked, Blocked, Idle}; !slices.Equal(got, want) {
			t.Errorf("with %T, the activities are %v, want %v", planningEnded, got, want)
		}
	}
}

func TestTheCriticalPathIsTheLongestChainOfUnfinishedTasks(t *testing.T) {
	// In a fixture, the tasks t1, t11, t21 and so on are the first chain, and t2, t12, t22 and so on the second.
	for name, tasks := range map[string]int{"short chains": 30, "long chains": 700} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, tasks)
			f.do("", core.SkipTask{Task: core.TaskID(fmt.Sprint("t", tasks-9))}) // That is the first chain's last task.
			if path := f.run.CriticalPath(); path[0].ID != "t2" || len(path) != tasks/10 {
				t.Errorf("the path has %d tasks from %s, want %d from t2", len(path), path[0].ID, tasks/10)
			}
		})
	}
}

// BenchmarkUpdate measures what the daemon spends on one update for one client.
func BenchmarkUpdate(b *testing.B) {
	for _, tasks := range []int{50, 5000} {
		b.Run(fmt.Sprint(tasks, "-tasks"), func(b *testing.B) {
			f := newFixture(b, tasks)
			sent := Of(f.run)
			for b.Loop() {
				Of(f.run).Since(sent)
			}
		})
	}
}
