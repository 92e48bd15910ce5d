package view

import (
	"slices"
	"time"

	"github.com/muster/muster/runtime/core"
)

// Activity is what a task, or the run itself, is doing. If one column of a timeline covers several activities, it shows
// the one with the greatest value.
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
	// unblocked is the current activity while nothing blocks the task.
	unblocked Activity
	// blockers counts the open inbox items and take-overs that block the task.
	blockers int
}

// Periods returns a task's activities, up to and including the event until. The empty task id stands for the run.
func (h *History) Periods(task core.TaskID, until core.Seq) []Period {
	periods := entry(h.tasks, task).activity.periods
	firstLater := slices.IndexFunc(periods, func(p Period) bool { return p.Seq > until })
	if firstLater >= 0 {
		return periods[:firstLater]
	}
	return periods
}

// add starts a new period, if the event is one that can change the activity.
func (l *activityLog) add(e core.Event) {
	switch e.Data.(type) {
	case core.PlanningOpened, core.AttemptStarted:
		l.unblocked = Executing
	case core.AttemptSubmitted, core.FinalStarted:
		l.unblocked = Checking
	case core.TaskStepped, core.FinalStepped:
		l.unblocked = Reviewing
	case core.MergeQueued:
		l.unblocked = Merging
	case core.PlanApproved, core.PlanningClosed:
		l.unblocked = Idle // blockers is kept, because another item, such as one about the baseline, may be open.
	case core.TaskEnded, core.RunEnded:
		l.unblocked, l.blockers = Idle, 0
	case core.ItemOpened, core.TaskTakenOver:
		l.blockers++
	case core.ItemAnswered, core.ItemWithdrawn, core.TaskHandedBack:
		l.blockers = max(l.blockers-1, 0)
	default:
		return
	}
	period := Period{Seq: e.Seq, Start: e.Time, Activity: l.unblocked}
	if l.blockers > 0 {
		period.Activity = Blocked
	}
	l.periods = append(l.periods, period)
}
