package core

import (
	"cmp"
	"fmt"
	"slices"
)

// This file starts and ends the rounds in which the planner is at work.

// RoundCause is why the planner is at work.
type RoundCause string

// The causes of a round of planning.
const (
	ForGoal     RoundCause = "goal"     // The run has just started.
	ForRevision RoundCause = "revision" // The person wants more from a run that had ended.
	ForChanges  RoundCause = "changes"  // The person sent the plan back.
	ForReplan   RoundCause = "replan"   // A task was given up.
	ForBaseline RoundCause = "baseline" // A check that already fails is now part of the goal.
	ForChat     RoundCause = "chat"     // The person has handed over a conversation.
	ForFinal    RoundCause = "final"    // The final checks or the guardian found a fault.
)

// PlanningRound is one period of planning. It ends when a plan is approved. A coordinator's round goes on after that,
// until the coordinator reports.
type PlanningRound struct {
	Cause RoundCause `json:"cause"`
	Text  string     `json:"text,omitempty"`
}

// PlanningOpened records the start of a [PlanningRound]. It replaces any round that is in progress.
type PlanningOpened PlanningRound

func (f PlanningOpened) apply(r *Run, _ Event) {
	r.Round, r.Proposal, r.Final = (*PlanningRound)(&f), nil, nil
	if f.Cause == ForBaseline {
		r.DeferredChecksPlanned = true
	}
}

// PlanningClosed records that a coordinator has no more tasks to add.
type PlanningClosed struct{}

func (PlanningClosed) apply(r *Run, _ Event) { r.Round = nil }

// planningRules get tasks from the planner. proposal.go has how a plan is submitted and approved.
type planningRules struct {
	*decision
	inbox         *inboxRules
	mail          *mailRules
	subscriptions *subscriptionRules
	agents        *agentRules
	tasks         *taskRules
	lifecycle     *lifecycleRules
	baseline      *baselineRules
	questions     *questionRules
	permissions   *permissionRules
}

// start starts a round of planning. In a workflow without a planner, the round's text or the goal becomes one task.
func (p *planningRules) start(round PlanningRound) { p.startAfter(nil, round) }

// startAfter is like start, but a new planner continues the session of predecessor if it can.
func (p *planningRules) startAfter(predecessor *Agent, round PlanningRound) {
	// The new round replaces any that is in progress, so it must also say what that one asked for.
	if current := p.run.Round; current != nil && current.Text != "" {
		round.Text = current.Text + "\n\n" + round.Text
	}
	p.emitForRun(PlanningOpened(round))
	name := p.run.Settings.Workflow.Planner
	if name == "" {
		task := p.taskFromText("main", cmp.Or(round.Text, p.run.Goal))
		p.approve(Plan{Tasks: []TaskSpec{task}})
		return
	}
	a := p.run.planner()
	if a == nil {
		a = p.agents.create(AgentCreated{Name: name, Backend: p.run.backendOf(name)}, nil, predecessor)
	}
	p.inbox.withdraw(a.items.ofKind(PlanItem))
	p.agents.requestPrompt(a, Assignment)
}

// replan gives a task up, and asks the planner for another way to reach the goal.
func (p *planningRules) replan(t *Task, why string) {
	p.tasks.end(t, TaskFailed, "it went back to the planner")
	message := fmt.Sprintf("Task %s (%s) was given up, and none of its work is merged.\n%s", t.ID, t.Title, why)
	p.start(PlanningRound{Cause: ForReplan, Text: message})
}

// taskFromText makes a task whose objective is a text. Its id is prefix, with a number added if that id is taken.
func (p *planningRules) taskFromText(prefix TaskID, objective string) TaskSpec {
	return TaskSpec{ID: p.run.unusedID(prefix), Title: titleFromText(objective), Objective: objective}
}

// checkExecutors refuses an executor that an agent has chosen and that has no step in the workflow. Only the workflow's
// agents had their providers and prices checked when the run started. A person may name any executor.
func (p *planningRules) checkExecutors(specs ...TaskSpec) error {
	if p.caller == nil {
		return nil
	}
	workflow := p.run.Settings.Workflow
	allowed := workflow.Agents()
	for _, spec := range specs {
		old := p.run.Task(spec.ID)
		unchanged := old != nil && old.Agent == spec.Agent
		if spec.Agent != "" && !unchanged && !slices.Contains(allowed, spec.Agent) {
			return Invalidf("task %q: %q has no step in the workflow; choose from %s",
				spec.ID, spec.Agent, commaList(workflow.Steps[firstStep].Agents))
		}
	}
	return nil
}

// plannerClosed acts on a planner that has made its closing call and is between turns.
func (p *planningRules) plannerClosed(a *Agent) {
	switch {
	case !p.run.coordinates(a):
		// An ordinary planner is finished, unless it has asked to be told about events.
		if !p.run.Subscriptions.has(a) {
			p.agents.end(a)
		}
	case a.Report.gaveUp():
		p.agents.halt(a, HaltGaveUp, "The coordinator gave up", a.Report.Describe())
	case p.run.unfinished > 0:
		// A task was added or retried after the coordinator reported.
		p.agents.remind(a)
	default:
		p.emitForRun(PlanningClosed{})
		p.agents.end(a)
	}
}
