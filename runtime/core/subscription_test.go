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
	fired := 0
	for seed := range uint64(120) {
		m := newModel(t, seed)
		for range 120 {
			m.step()
		}
		for _, w := range m.waits {
			fired += w.fired
		}
	}
	if fired < 1000 {
		t.Errorf("only %d fired, which shows too little", fired)
	}
}

// subscriptionModel says what a subscription should do. Its priority is its place in the list, so that the test can
// tell which subscription a piece of mail came from.
type subscriptionModel struct {
	core.Subscribe
	id    core.SubscriptionID
	over  bool
	seen  []core.TaskID // These tasks have been seen since the subscription last fired.
	fired int
}

type model struct {
	t    *testing.T
	seed uint64
	rng  *rand.Rand
	run  *core.Run
	log  []core.Event

	tasks         []core.TaskID
	group         map[core.TaskID]string
	ended, merged map[core.TaskID]bool
	waits         []*subscriptionModel // The first stands for all delegations.
	delivered     []core.Mail          // This mail was delivered in turns that ended well.
}

func newModel(t *testing.T, seed uint64) *model {
	m := &model{t: t, seed: seed, rng: rand.New(rand.NewPCG(seed, 0)), run: core.New("r"),
		group: map[core.TaskID]string{}, ended: map[core.TaskID]bool{}, merged: map[core.TaskID]bool{}}
	m.waits = []*subscriptionModel{
		{over: true, Subscribe: core.Subscribe{Types: []core.EventType{"task.ended"}, Mode: m.mode()}},
	}
	settings := coretest.Settings("coordinator")
	settings.Workflow.Steps, settings.Limits.Turns = settings.Workflow.Steps[:1], 1000
	m.do(
		"",
		core.Start{RunStarted: core.RunStarted{Goal: "Goal", Base: core.Base{Point: point("base")}, Settings: settings}},
	)
	for i := range 6 {
		id := core.TaskID(fmt.Sprint("t", i))
		m.tasks, m.group[id] = append(m.tasks, id), []string{"even", "odd"}[i%2]
		m.do("planner", core.CreateTask{ID: id, Title: "Task", Group: m.group[id]})
	}
	// This subscription makes sure that the planner always waits for something.
	m.subscribe(core.Subscribe{Types: []core.EventType{"artifact.stored"}})
	return m
}

func (m *model) mode() core.WaitMode {
	return []core.WaitMode{core.Immediate, core.AfterAll}[m.rng.IntN(2)]
}
func (m *model) task() core.TaskID { return m.tasks[m.rng.IntN(len(m.tasks))] }

func (m *model) step() {
	live := m.run.LiveAgents()
	a, roll := live[m.rng.IntN(len(live))], m.rng.IntN(20)
	switch {
	case m.run.Paused != "":
		m.do("", core.Resume{})
	case len(m.run.Inbox) > 0:
		m.do("", core.Answer{Item: m.run.Inbox[0].ID, Option: core.Retry})
	case roll == 0 && m.rng.IntN(3) == 0:
		var err error
		m.run, err = refold(m.log)
		if err != nil {
			m.t.Fatal(err)
		}
		m.do("", core.Recover{})
	case roll < 7 && len(m.run.Jobs) > 0:
		m.do("", success(m.run.Jobs[m.rng.IntN(len(m.run.Jobs))]))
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
		m.do(a.ID, work(a.ID, a.Turn.N))
	}
}

func (m *model) coordinate(a *core.Agent) {
	switch roll := m.rng.IntN(20); {
	case roll < 6:
		m.delivered = append(m.delivered, a.Mail.InTurn...)
		m.do(a.ID, core.TurnEnded{Turn: a.Turn.N, Outcome: core.Finished})
	case roll < 11:
		if id, w := m.task(), m.waits[0]; m.run.Task(id).Held && !m.ended[id] {
			w.Tasks, w.over = append(w.Tasks, id), false
			m.do(a.ID, core.Delegate{Task: id, Mode: w.Mode})
		}
	case roll == 11:
		m.do(a.ID, core.CancelTask{ID: m.task()})
	case roll == 12 && len(m.waits) > 2:
		w := m.waits[2+m.rng.IntN(len(m.waits)-2)]
		w.over = true
		m.do(a.ID, core.Unsubscribe{ID: w.id})
	default:
		m.subscribe(core.Subscribe{
			Types:   [][]core.EventType{{"task.ended"}, {"task.merged"}, {"task.started", "task.ended"}, {"note.written"}}[m.rng.IntN(4)],
			Tasks:   []core.TaskID{m.task(), m.task()}[:m.rng.IntN(3)],
			Group:   []string{"", "", "odd"}[m.rng.IntN(3)],
			OneShot: m.rng.IntN(3) == 0,
			Mode:    m.mode(),
		})
	}
}

func (m *model) subscribe(s core.Subscribe) {
	s.Priority = len(m.waits)
	w := &subscriptionModel{Subscribe: s}
	m.waits = append(m.waits, w)
	for _, id := range m.tasks {
		missed := slices.Contains(s.Types, "task.ended") || (m.merged[id] && slices.Contains(s.Types, "task.merged"))
		if m.ended[id] && missed && (len(s.Tasks) > 0 || s.Group != "") {
			m.offer(w, id)
		}
	}
	w.id = core.SubscriptionID(m.do("planner", s).ID)
}

func (m *model) covers(w *subscriptionModel, id core.TaskID) bool {
	return (len(w.Tasks) == 0 && w.Group == "") || slices.Contains(w.Tasks, id) || (id != "" && w.Group == m.group[id])
}

func (m *model) offer(w *subscriptionModel, id core.TaskID) {
	switch {
	case w.over || !m.covers(w, id):
	case w.Mode == core.AfterAll:
		w.seen = append(w.seen, id)
	default:
		w.fired, w.over = w.fired+1, w.OneShot
	}
}

func (m *model) do(agent core.AgentID, c core.Command) core.Reply {
	events, reply, _ := m.run.Decide(
		core.Input{Time: time.Unix(1, 0), Agent: agent, Command: c},
	) // A refused command fires nothing.
	m.log = append(m.log, events...)
	for _, e := range events {
		m.ended[e.Task] = m.ended[e.Task] || e.Type == "task.ended"
		m.merged[e.Task] = m.merged[e.Task] || e.Type == "task.merged"
		for _, w := range m.waits {
			if slices.Contains(w.Types, e.Type) && e.Agent != "planner" {
				m.offer(w, e.Task)
			}
		}
	}
	m.compare()
	return reply
}

func (m *model) compare() {
	planner := m.run.Agent("planner")
	all := slices.Concat(m.delivered, planner.Mail.Waiting)
	if planner.Turn != nil {
		all = append(all, planner.Mail.InTurn...)
	}
	for _, w := range m.waits {
		got := slices.DeleteFunc(
			slices.Clone(all),
			func(mail core.Mail) bool { return mail.Reason != core.ForEvent || mail.Priority != w.Priority },
		)
		awaited := func(id core.TaskID) bool { return m.covers(w, id) && !m.ended[id] && !slices.Contains(w.seen, id) }
		// It is due once nothing is awaited, but is held while its subscriber is in a turn.
		if w.Mode == core.AfterAll && !w.over && !slices.ContainsFunc(m.tasks, awaited) &&
			(planner.Turn == nil || len(got) > w.fired) {
			for _, id := range w.seen {
				if !slices.ContainsFunc(got, func(mail core.Mail) bool { return strings.Contains(mail.Text, string(id)) }) {
					m.t.Fatalf("seed %d: %+v says nothing of %s", m.seed, *w, id)
				}
			}
			w.fired, w.over, w.seen = w.fired+1, true, nil
		}
		if len(got) != w.fired {
			m.t.Fatalf("seed %d, event %d: %+v fired %d times", m.seed, m.run.Seq, *w, len(got))
		}
	}
}
