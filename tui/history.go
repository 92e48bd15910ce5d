package tui

import (
	"time"

	"github.com/muster/muster/runtime/core"
)

// history is a run's events, indexed for what its state has forgotten. In
// replay it runs past the moment in view, so readers cut it at the run's Seq.
type history struct {
	events   []core.Event
	checks   map[string]*check
	checksOf map[core.TaskID][]*check
	notable  map[core.TaskID][]core.Seq
	lanes    map[core.TaskID]*lane
	dirs     map[string]string        // by agent
	logs     map[core.ArtifactID]bool // the artifacts that checks printed
	stored   map[core.TaskID][]core.ArtifactID
	talk
}

// check is a job that runs commands, and so has a transcript.
type check struct {
	job     core.Job
	started core.Seq
	result  *core.JobEnded // nil if it was dropped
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
		checks:   map[string]*check{},
		checksOf: map[core.TaskID][]*check{},
		notable:  map[core.TaskID][]core.Seq{},
		lanes:    map[core.TaskID]*lane{},
		dirs:     map[string]string{},
		logs:     map[core.ArtifactID]bool{},
		stored:   map[core.TaskID][]core.ArtifactID{},
		talk:     newTalk(),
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
	case core.ArtifactStored:
		h.stored[e.Task] = append(h.stored[e.Task], f.ID)
	case core.JobStarted:
		if f.Check != nil {
			c := &check{job: core.Job(f), started: e.Seq}
			h.checks[string(f.ID)], h.checksOf[f.Task] = c, append(h.checksOf[f.Task], c)
		}
	case core.JobEnded:
		if c := h.checks[string(f.Job)]; c != nil {
			c.result = &f
		}
		for _, c := range f.Checks {
			if c.Log != nil {
				h.logs[c.Log.ID] = true
			}
		}
	}
	h.hear(e)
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
