package tui

import (
	"sort"
	"strings"
	"time"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/tui/feed"
)

// history is a run's events, indexed for what its state has forgotten. In
// replay it runs past the moment in view, so readers cut it at the run's Seq.
type history struct {
	events   []core.Event
	checks   map[string]*check
	checksOf map[core.TaskID][]*check
	notable  map[core.TaskID][]core.Seq
	lanes    map[core.TaskID]*lane
	asides   map[string][]feed.Aside // by agent
	dirs     map[string]string       // by agent
}

// check is a job that runs commands, and so has a transcript.
type check struct {
	job            core.Job
	started, ended core.Seq
	result         *core.JobEnded // nil if it was dropped
}

// activity is what a task is doing, in rising order of what a timeline must not hide.
type activity int

const (
	idle activity = iota
	working
	merging
	reviewing
	checking
	waiting
)

type lane struct {
	marks []mark
	doing activity
	holds int // inbox items and take-overs
}

type mark struct {
	seq core.Seq
	at  time.Time
	activity
}

func newHistory() *history {
	return &history{
		checks: map[string]*check{}, checksOf: map[core.TaskID][]*check{}, notable: map[core.TaskID][]core.Seq{},
		lanes: map[core.TaskID]*lane{}, asides: map[string][]feed.Aside{}, dirs: map[string]string{},
	}
}

func (h *history) add(e core.Event) {
	h.events = append(h.events, e)
	if e.Task != "" && e.Notable() {
		h.notable[e.Task] = append(h.notable[e.Task], e.Seq)
	}
	if h.lanes[e.Task] == nil {
		h.lanes[e.Task] = &lane{}
	}
	h.lanes[e.Task].add(e)
	switch f := e.Data.(type) {
	case core.AgentStarted:
		h.dirs[string(e.Agent)] = f.Dir
	case core.JobStarted:
		if f.Check != nil {
			c := &check{job: core.Job(f), started: e.Seq}
			h.checks[string(f.ID)], h.checksOf[f.Task] = c, append(h.checksOf[f.Task], c)
		}
	case core.JobEnded:
		h.endCheck(f.Job, e.Seq, &f)
	case core.JobDropped:
		h.endCheck(f.Job, e.Seq, nil)
	case core.MessageSent:
		said := f.Type + " " + string(f.Payload)
		h.aside(f.From, e, "→ "+f.To, said)
		h.aside(string(e.Agent), e, "← "+f.From, said)
	case core.MailPosted:
		if said, ok := strings.CutPrefix(f.Text, "The person says:\n"); ok {
			h.aside(string(e.Agent), e, "← "+string(e.Actor), said)
		} else {
			h.aside(string(e.Agent), e, "← muster", f.Text)
		}
	}
}

func (h *history) endCheck(id core.JobID, at core.Seq, result *core.JobEnded) {
	if c := h.checks[string(id)]; c != nil {
		c.ended, c.result = at, result
	}
}

func (h *history) aside(agent string, e core.Event, who, text string) {
	h.asides[agent] = append(h.asides[agent], feed.Aside{At: e.Time, Who: who, Text: text})
}

func (h *history) asidesUntil(agent string, t time.Time) []feed.Aside {
	all := h.asides[agent]
	return all[:sort.Search(len(all), func(i int) bool { return all[i].At.After(t) })]
}

// until is the events up to and with seq.
func (h *history) until(seq core.Seq) []core.Event { return h.events[:min(int(seq), len(h.events))] }

func (l *lane) add(e core.Event) {
	switch e.Data.(type) {
	case core.PlanningOpened, core.AttemptStarted:
		l.doing = working
	case core.AttemptSubmitted, core.FinalStarted:
		l.doing = checking
	case core.TaskStepped, core.FinalStepped:
		l.doing = reviewing
	case core.MergeQueued:
		l.doing = merging
	case core.PlanApproved, core.PlanningClosed, core.TaskEnded, core.RunEnded:
		l.doing, l.holds = idle, 0
	case core.ItemOpened, core.TaskTakenOver:
		l.holds++
	case core.ItemAnswered, core.ItemWithdrawn, core.TaskHandedBack:
		l.holds = max(l.holds-1, 0)
	default:
		return
	}
	now := l.doing
	if l.holds > 0 {
		now = waiting
	}
	l.marks = append(l.marks, mark{e.Seq, e.Time, now})
}
