package core

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/muster/muster/runtime/text"
)

// RoundCause is why the planner is at work.
type RoundCause string

// The causes of a round of planning.
const (
	ForGoal     RoundCause = "goal"
	ForRevision RoundCause = "revision" // the person wants more of an ended run
	ForChanges  RoundCause = "changes"  // the person sent the plan back
	ForReplan   RoundCause = "replan"   // a task was given up
	ForBaseline RoundCause = "baseline" // a check that already fails is now part of the goal
	ForFinal    RoundCause = "final"    // the final checks or the guardian found a fault
)

// Round is one spell of planning.
type Round struct {
	Cause RoundCause `json:"cause"`
	Text  string     `json:"text,omitempty"`
}

// PlanningOpened records the start of a [Round], in place of any under way.
type PlanningOpened Round

func (f PlanningOpened) apply(r *Run, _ Event) {
	r.Round, r.Proposal, r.Final = (*Round)(&f), nil, nil
	r.DeferredChecksPlanned = r.DeferredChecksPlanned || f.Cause == ForBaseline
}

// PlanningClosed records that a coordinator has no more tasks to add.
type PlanningClosed struct{}

func (PlanningClosed) apply(r *Run, _ Event) { r.Round = nil }

// plan gets tasks for a round: from the planner, or in a workflow without one,
// by making the text a task.
func (d *decision) plan(round Round) {
	if d.Round != nil && d.Round.Text != "" {
		round.Text = d.Round.Text + "\n\n" + round.Text
	}
	d.onRun(PlanningOpened(round))
	if d.Settings.Workflow.Planner == "" {
		d.adopt(Plan{Tasks: []TaskSpec{d.taskFor("main", cmp.Or(round.Text, d.Goal))}})
		return
	}
	a := d.planner()
	if a == nil {
		a = d.startAgent(d.Settings.Workflow.Planner, nil, "")
	}
	d.withdraw(filter(a.items, isKind(PlanItem)))
	d.onAgent(a, AgentDue{Assignment})
}

// taskFor makes a task of a text, under an id that is still free.
func (r *Run) taskFor(stem, objective string) TaskSpec {
	id := TaskID(stem)
	for n := 2; r.Task(id) != nil; n++ {
		id = TaskID(stem + "-" + strconv.Itoa(n))
	}
	first, _, _ := strings.Cut(strings.TrimSpace(objective), "\n")
	return TaskSpec{ID: id, Title: text.Line(first, 72), Objective: objective}
}

func (r *Run) planner() *Agent {
	return find(r.live, func(a *Agent) bool { return a.Role == Planner && a.Live() })
}

// closePlanner acts on a planner that has made its closing call.
func (d *decision) closePlanner(a *Agent) {
	switch {
	case !d.coordinates(a):
		if !d.subscribed(a) {
			d.endAgent(a)
		}
	case a.Report.fails():
		d.haltAgent(a, HaltGaveUp, "The coordinator gave up", a.Report.Describe())
	case d.unfinished > 0: // since its report
		d.remind(a)
	default:
		d.onRun(PlanningClosed{})
		d.endAgent(a)
	}
}
