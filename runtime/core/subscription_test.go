package core_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/core/coretest"
)

// TestSubscriptionsFireExactlyWhenTheyShould compares the mail that a coordinator gets with a model, for random orders
// of reports, messages and restarts.
func TestSubscriptionsFireExactlyWhenTheyShould(t *testing.T) {
	const seeds, stepsPerSeed = 120, 120
	fired := 0
	for seed := range uint64(seeds) {
		m := newModel(t, seed)
		for range stepsPerSeed {
			m.step()
		}
		for _, sub := range m.subscriptions {
			fired += sub.fired
		}
	}
	const minFired = 1000 // With fewer, the random steps have tried too little for a pass to mean anything.
	if fired < minFired {
		t.Errorf("subscriptions fired %d times, want at least %d", fired, minFired)
	}
}

// subscriptionModel says what a subscription should do. Its priority is its place in the list, so that the test can
// tell which subscription a piece of mail came from.
type subscriptionModel struct {
	core.Subscribe
	id       core.SubscriptionID
	finished bool
	seen     []core.TaskID // These tasks have been seen since the subscription last fired.
	fired    int
}

// model drives a real run with random commands, and works out from the events which subscriptions should fire.
type model struct {
	t    *testing.T
	seed uint64
	rng  *rand.Rand
	run  *core.Run
	log  []core.Event

	tasks         []core.TaskID
	group         map[core.TaskID]string
	ended, merged map[core.TaskID]bool
	subscriptions []*subscriptionModel // The first stands for all delegations.
	delivered     []core.Mail          // This mail was delivered in turns that ended well.
}

func newModel(t *testing.T, seed uint64) *model {
	m := &model{
		t:      t,
		seed:   seed,
		rng:    rand.New(rand.NewPCG(seed, 0)),
		run:    core.New("r"),
		group:  map[core.TaskID]string{},
		ended:  map[core.TaskID]bool{},
		merged: map[core.TaskID]bool{},
	}
	// The subscription for delegations counts as finished until a task is delegated.
	m.subscriptions = []*subscriptionModel{
		{finished: true, Subscribe: core.Subscribe{Types: []core.EventType{"task.ended"}, Mode: m.randomMode()}},
	}
	settings := coretest.Settings("coordinator")
	// The workflow has no review step, and no agent can run out of turns.
	settings.Workflow.Steps = settings.Workflow.Steps[:1]
	settings.Limits.Turns = 1000
	m.do(
		"",
		core.Start{RunStarted: core.RunStarted{Goal: "Goal", Base: core.Base{Point: point("base")}, Settings: settings}},
	)
	for i := range 6 {
		id := core.TaskID(fmt.Sprint("t", i))
		m.tasks = append(m.tasks, id)
		m.group[id] = []string{"even", "odd"}[i%2]
		m.do("planner", core.CreateTask{ID: id, Title: "Task", Group: m.group[id]})
	}
	// This subscription makes sure that the planner always waits for something.
	m.subscribe(core.Subscribe{Types: []core.EventType{"artifact.stored"}})
	return m
}

func (m *model) randomMode() core.WaitMode {
	return pick(m.rng, []core.WaitMode{core.Immediate, core.AfterAll})
}

func (m *model) randomTask() core.TaskID { return pick(m.rng, m.tasks) }

// pick returns one of the choices at random.
func pick[T any](rng *rand.Rand, choices []T) T { return choices[rng.IntN(len(choices))] }

// step does one random thing, such as ending a job, ending a turn or restarting the daemon.
func (m *model) step() {
	live := m.run.LiveAgents()
	a := pick(m.rng, live)
	roll := m.rng.IntN(20)
	switch {
	case m.run.Paused != "":
		m.do("", core.Resume{})
	case len(m.run.Inbox) > 0:
		m.do("", core.Answer{Item: m.run.Inbox[0].ID, Option: core.Retry})
	case roll == 0 && m.rng.IntN(3) == 0:
		var err error
		m.run, err = replayLog(m.log)
		if err != nil {
			m.t.Fatal(err)
		}
		m.do("", core.Recover{})
	case roll < 7 && len(m.run.Jobs) > 0:
		m.do("", successfulJobEnd(pick(m.rng, m.run.Jobs)))
	case a.Turn == nil:
		m.do("", core.SendMessage{To: "planner", Type: "hello"})
	case roll == 7:
		m.do(a.ID, core.TurnEnded{Turn: a.Turn.N, Outcome: core.Crashed})
	case roll < 10:
		m.do(a.ID, core.WriteNote{Name: "note", Text: "text"})
	case a.Role == core.Planner:
		m.coordinate(a)
	default:
		m.do(a.ID, core.Report{Summary: "Done", Success: true})
		m.do(a.ID, turnEndWithChange(a.ID, a.Turn.N))
	}
}

// coordinate does one random thing in the coordinator's turn.
func (m *model) coordinate(a *core.Agent) {
	switch roll := m.rng.IntN(20); {
	case roll < 6:
		m.delivered = append(m.delivered, a.Mail.InTurn...)
		m.do(a.ID, core.TurnEnded{Turn: a.Turn.N, Outcome: core.Finished})
	case roll < 11:
		id := m.randomTask()
		sub := m.subscriptions[0]
		if m.run.Task(id).Held && !m.ended[id] {
			sub.Tasks = append(sub.Tasks, id)
			sub.finished = false
			m.do(a.ID, core.Delegate{Task: id, Mode: sub.Mode})
		}
	case roll == 11:
		m.do(a.ID, core.CancelTask{ID: m.randomTask()})
	case roll == 12 && len(m.subscriptions) > 2:
		// The first two subscriptions are those that newModel made, and they must stay.
		sub := pick(m.rng, m.subscriptions[2:])
		sub.finished = true
		m.do(a.ID, core.Unsubscribe{ID: sub.id})
	default:
		typeLists := [][]core.EventType{
			{"task.ended"}, {"task.merged"}, {"task.started", "task.ended"}, {"note.written"},
		}
		m.subscribe(core.Subscribe{
			Types:   pick(m.rng, typeLists),
			Tasks:   []core.TaskID{m.randomTask(), m.randomTask()}[:m.rng.IntN(3)],
			Group:   pick(m.rng, []string{"", "", "odd"}),
			OneShot: m.rng.IntN(3) == 0,
			Mode:    m.randomMode(),
		})
	}
}

func (m *model) subscribe(s core.Subscribe) {
	s.Priority = len(m.subscriptions)
	sub := &subscriptionModel{Subscribe: s}
	m.subscriptions = append(m.subscriptions, sub)
	for _, id := range m.tasks {
		// A subscription that names tasks or a group also hears of those that ended before it was made.
		wantsEnd := slices.Contains(s.Types, "task.ended")
		wantsMerge := m.merged[id] && slices.Contains(s.Types, "task.merged")
		namesTasks := len(s.Tasks) > 0 || s.Group != ""
		if m.ended[id] && namesTasks && (wantsEnd || wantsMerge) {
			m.offer(sub, id)
		}
	}
	sub.id = core.SubscriptionID(m.do("planner", s).ID)
}

// covers reports whether a subscription applies to a task. id is empty for an event that has no task.
func (m *model) covers(sub *subscriptionModel, id core.TaskID) bool {
	coversAll := len(sub.Tasks) == 0 && sub.Group == ""
	inGroup := id != "" && sub.Group == m.group[id]
	return coversAll || inGroup || slices.Contains(sub.Tasks, id)
}

// offer tells a subscription of an event of one of its types, about the given task.
func (m *model) offer(sub *subscriptionModel, id core.TaskID) {
	switch {
	case sub.finished || !m.covers(sub, id):
	case sub.Mode == core.AfterAll:
		sub.seen = append(sub.seen, id)
	default:
		sub.fired++
		sub.finished = sub.OneShot
	}
}

func (m *model) do(agent core.AgentID, c core.Command) core.Reply {
	// The error is ignored, because a refused command has no events and so fires nothing.
	events, reply, _ := m.run.Decide(core.Input{Time: time.Unix(1, 0), Agent: agent, Command: c})
	m.log = append(m.log, events...)
	for _, e := range events {
		m.ended[e.Task] = m.ended[e.Task] || e.Type == "task.ended"
		m.merged[e.Task] = m.merged[e.Task] || e.Type == "task.merged"
		for _, sub := range m.subscriptions {
			if slices.Contains(sub.Types, e.Type) && e.Agent != "planner" {
				m.offer(sub, e.Task)
			}
		}
	}
	m.compare()
	return reply
}

// compare fails the test if the coordinator's mail differs from what the subscriptions should have sent.
func (m *model) compare() {
	planner := m.run.Agent("planner")
	all := slices.Concat(m.delivered, planner.Mail.Waiting)
	if planner.Turn != nil {
		all = append(all, planner.Mail.InTurn...)
	}
	for _, sub := range m.subscriptions {
		got := slices.DeleteFunc(
			slices.Clone(all),
			func(mail core.Mail) bool { return mail.Reason != core.ForEvent || mail.Priority != sub.Priority },
		)
		awaited := func(id core.TaskID) bool {
			return m.covers(sub, id) && !m.ended[id] && !slices.Contains(sub.seen, id)
		}
		// An AfterAll subscription is due once no task is awaited. It may be held while its subscriber is in a turn.
		due := sub.Mode == core.AfterAll && !sub.finished && !slices.ContainsFunc(m.tasks, awaited)
		held := planner.Turn != nil && len(got) <= sub.fired
		if due && !held {
			for _, id := range sub.seen {
				if !slices.ContainsFunc(got, func(mail core.Mail) bool { return strings.Contains(mail.Text, string(id)) }) {
					m.t.Fatalf("seed %d: %+v says nothing of %s", m.seed, *sub, id)
				}
			}
			sub.fired++
			sub.finished = true
			sub.seen = nil
		}
		if len(got) != sub.fired {
			m.t.Fatalf("seed %d, event %d: %+v fired %d times, want %d", m.seed, m.run.Seq, *sub, len(got), sub.fired)
		}
	}
}
