package view

import (
	"slices"
	"time"

	"github.com/muster/muster/runtime/core"
)

// Activity is what a task is doing. If one column of a timeline covers several activities, it shows the one with the
// greatest value.
type Activity int

// The activities.
const (
	Idle Activity = iota
	Executing
	Merging
	Reviewing
	Checking
	Blocked
)

// Period is the start of an activity, which lasts until the next period.
type Period struct {
	Seq      core.Seq
	Start    time.Time
	Activity Activity
}

// activityLog records what a task, or the run itself, was doing over time.
type activityLog struct {
	periods []Period
	// doing is the current activity, apart from being blocked.
	doing Activity
	// blocks counts the open inbox items and take-overs that hold the task up.
	blocks int
}

// Periods returns a task's activities up to a moment.
func (h *History) Periods(task core.TaskID, until core.Seq) []Period {
	periods := entry(h.tasks, task).activity.periods
	later := slices.IndexFunc(periods, func(p Period) bool { return p.Seq > until })
	if later >= 0 {
		return periods[:later]
	}
	return periods
}

// add starts a new period, if the event is one that can change the activity.
func (l *activityLog) add(e core.Event) {
	switch e.Data.(type) {
	case core.PlanningOpened, core.AttemptStarted:
		l.doing = Executing
	case core.AttemptSubmitted, core.FinalStarted:
		l.doing = Checking
	case core.TaskStepped, core.FinalStepped:
		l.doing = Reviewing
	case core.MergeQueued:
		l.doing = Merging
	case core.PlanApproved, core.PlanningClosed, core.TaskEnded, core.RunEnded:
		l.doing, l.blocks = Idle, 0
	case core.ItemOpened, core.TaskTakenOver:
		l.blocks++
	case core.ItemAnswered, core.ItemWithdrawn, core.TaskHandedBack:
		l.blocks = max(l.blocks-1, 0)
	default:
		return
	}
	period := Period{Seq: e.Seq, Start: e.Time, Activity: l.doing}
	if l.blocks > 0 {
		period.Activity = Blocked
	}
	l.periods = append(l.periods, period)
}
