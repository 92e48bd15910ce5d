package core

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/muster/muster/runtime/text"
)

// This file takes a plan from its submission to its approval. A plan that waits for approval is called a proposal.

// maxRefusedPlans is how many invalid plans in a row halt the planner.
const maxRefusedPlans = 3

// SubmitPlan hands in a plan.
type SubmitPlan struct {
	Plan Plan `json:"plan"`
	// Malformed says how the tool call broke the JSON Schema, if it did.
	Malformed string `json:"malformed,omitempty"`
}

func (c SubmitPlan) decide(d *rules) error {
	if err := d.requireLive(); err != nil {
		return err
	}
	a, fromAgent := d.run.planner(), d.caller != nil
	switch {
	case d.run.Round == nil || a == nil:
		return errors.New("the plan is already approved; add work with create_task")
	case fromAgent && a.Halted():
		return errors.New("planning is halted and a person has been asked: end your turn")
	case fromAgent && a.Due == Assignment && a.Turn != nil:
		return errors.New("there is more to plan for: end your turn, and your next prompt says what")
	}
	if fromAgent {
		c.Plan = withoutCommandsAlreadySet(c.Plan, d.run)
	}
	err := firstError(d.run.validator().plan(c.Plan), d.planning.checkExecutors(c.Plan.Tasks...))
	if c.Malformed != "" {
		err = InvalidError(c.Malformed)
	}
	if err != nil {
		if fromAgent {
			d.planning.refuse(d.caller, err)
		}
		return err
	}
	d.emitForAgent(a, PlanSubmitted{Plan: c.Plan})
	d.inbox.withdraw(a.items.ofKind(PlanItem))
	return nil
}

// withoutCommandsAlreadySet drops the checks, the install and the setup command from a planner's plan, as far as the
// run has its own. It is not applied to a person's plan, which can therefore add to the run's checks.
func withoutCommandsAlreadySet(plan Plan, r *Run) Plan {
	if len(r.Checks) > 0 {
		plan.Checks = nil
	}
	// A configured setup may be what installs the dependencies, and the planner's install would do that twice.
	if r.Install != "" || r.Settings.Workspace.Setup != "" {
		plan.Install = ""
	}
	if r.Setup != "" {
		plan.Setup = ""
	}
	return plan
}

// PlanSubmitted records a valid plan. It takes effect when the planner's turn ends.
type PlanSubmitted struct {
	Plan Plan `json:"plan"`
}

func (f PlanSubmitted) apply(r *Run, e Event) {
	r.Proposal = &f.Plan
	if a := r.Agent(e.Agent); a != nil {
		a.MadeClosingCall = !r.Settings.Workflow.Delegates // A coordinator closes with a report, and not with a plan.
		a.RefusedPlans = 0
	}
}

// PlanRefused records a plan that was not valid.
type PlanRefused struct {
	Reason string `json:"reason"`
}

func (PlanRefused) apply(r *Run, e Event) { r.Agent(e.Agent).RefusedPlans++ }

// PlanReturned records that a submitted plan goes back to the planner, which must submit it again.
type PlanReturned struct{}

func (PlanReturned) apply(r *Run, e Event) { r.Proposal, r.Agent(e.Agent).MadeClosingCall = nil, false }

// PlanApproved records the tasks and the commands that a plan adds to the run.
type PlanApproved struct {
	Plan Plan `json:"plan"`
	// These are set only for a plan of one task. They become that task's Continues and Revises.
	Continues AgentID `json:"continues,omitempty"`
	Revises   TaskID  `json:"revises,omitempty"`
	// Unread says that no person has read the plan, so nothing that it says excuses a task from the rules in package
	// policy.
	Unread bool `json:"unread,omitempty"`
}

// apply does everything that an approval means. It is all one event, because a fork can start after any event.
func (f PlanApproved) apply(r *Run, e Event) {
	p := f.Plan
	r.Proposal, r.Risks, r.Commands = nil, union(r.Risks, p.Risks), union(r.Commands, p.Commands)
	r.PlanTitle = cmp.Or(r.PlanTitle, p.Title)
	retireChecks(r, p.RetiredChecks)
	for _, spec := range p.Tasks {
		t := r.putTask(spec)
		t.Approved, t.Continues, t.Revises = !f.Unread, f.Continues, f.Revises
	}
	r.linkAll()
	if p.changesChecks() {
		checksSet := ChecksSet{
			Checks:  union(r.Checks, p.Checks),
			Install: cmp.Or(r.Install, p.Install),
			Setup:   cmp.Or(r.Setup, p.Setup),
		}
		checksSet.apply(r, e)
	}
	// The approval ends the round, unless the planner is a coordinator, which goes on to add tasks.
	if a := r.planner(); !r.coordinates(a) {
		r.Round = nil
		if a != nil {
			a.MadeClosingCall, a.Due = true, ""
		}
	}
}

// refuse counts a planner's invalid plan, and halts the planner after too many.
func (p *planningRules) refuse(a *Agent, why error) {
	p.emitForAgent(a, PlanRefused{Reason: why.Error()})
	if a.RefusedPlans >= maxRefusedPlans {
		p.agents.halt(a, HaltBadPlans, "The planner's plan was refused three times", why.Error())
	}
}

// propose acts on the plan of a planner whose turn has ended. Usually that means asking a person to approve it.
func (p *planningRules) propose(a *Agent) {
	plan := *p.run.Proposal
	err := p.run.validator().plan(plan)
	switch {
	case err != nil:
		p.emitForAgent(a, PlanReturned{})
		notice := "The run has changed since you submitted your plan. Submit it again: " + err.Error()
		p.mail.post(a, Mail{Reason: ForEvent, Text: notice})
	case len(plan.Questions) > 0:
		p.emitForAgent(a, PlanReturned{})
		for _, question := range plan.Questions {
			p.questions.ask(a, AskHuman{Question: question})
		}
	case p.run.Options.Yes:
		p.approve(plan)
	case p.isSmallRevision(plan):
		p.add(PlanApproved{Plan: plan, Unread: true})
	default:
		p.askForApproval(a, plan)
	}
}

func (p *planningRules) askForApproval(a *Agent, plan Plan) {
	title := "Approve a plan of " + text.Count(len(plan.Tasks), "task")
	if len(plan.Tasks) > 0 && !p.wouldBeChecked(plan) {
		title += ", unchecked: no command will show that it works"
	}
	p.inbox.open(Item{
		Kind:    PlanItem,
		Agent:   a.ID,
		Title:   title,
		Detail:  cmp.Or(plan.Describe(), "The planner finds nothing to add."),
		Options: []Option{Approve, Rework, Abort},
	})
}

// wouldBeChecked reports whether the run would have any check once a plan was added to it.
func (p *planningRules) wouldBeChecked(plan Plan) bool {
	verified := func(t TaskSpec) bool { return len(p.run.unwaived(t.Verification)) > 0 }
	return p.run.hasChecks() || len(ChecksWithPlan(p.run, plan)) > 0 || slices.ContainsFunc(plan.Tasks, verified)
}

func (p *planningRules) answer(_ *Item, ans Answer) (func(), error) {
	switch ans.Option {
	case Rework:
		if err := checkText("the text of a revision", ans.Text); err != nil {
			return nil, err
		}
		return func() {
			p.amendRun("Sent the plan back", ans.Text)
			p.start(PlanningRound{Cause: ForChanges, Text: ans.Text})
		}, nil
	case Abort:
		return func() { p.lifecycle.end(Cancelled, "The plan was not approved.") }, nil
	}
	// The only option left is Approve. If the person has edited the plan, their version counts.
	plan := *cmp.Or(ans.Plan, p.run.Proposal)
	if err := p.run.validator().plan(plan); err != nil {
		if ans.Plan != nil {
			return nil, err
		}
		// The person's input is not at fault, so the error must not match InvalidError.
		return nil, fmt.Errorf("the run has changed since this plan was made, so answer `revise`: %s", err.Error())
	}
	return func() {
		p.amendRun("Approved the plan", ans.Text)
		p.approve(plan)
	}, nil
}

// approve adds a valid plan to the run.
func (p *planningRules) approve(plan Plan) { p.add(PlanApproved{Plan: plan}) }

// add records an approved plan, without the checks, install and setup that the run has already.
func (p *planningRules) add(approved PlanApproved) {
	plan, a := &approved.Plan, p.run.planner()
	plan.Checks = except(plan.Checks, p.run.Checks)
	if plan.Install == p.run.Install {
		plan.Install = ""
	}
	if plan.Setup == p.run.Setup {
		plan.Setup = ""
	}
	// The planner has just read the code that a single task needs, so its executor continues in the same session.
	if len(plan.Tasks) == 1 && a != nil && !p.run.coordinates(a) {
		approved.Continues = a.ID
	}
	p.emitForRun(approved)
	// The planner must have ended before the task starts, or its session would still be in use.
	if approved.Continues != "" && p.run.hasNothingToDo(a) {
		p.plannerClosed(a)
	}
	if plan.changesChecks() {
		p.baseline.discard()
	}
	for _, spec := range plan.Tasks {
		t := p.run.Task(spec.ID)
		p.inbox.withdraw(t.items) // The task may replace an earlier one with the same id, whose items no longer apply.
		if p.run.coordinates(a) {
			p.subscriptions.awaitTask(a, t, AfterAll)
		}
	}
	if p.run.Round == nil {
		p.tasks.skipUnreachable()
	}
}
