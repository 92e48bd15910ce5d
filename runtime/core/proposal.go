package core

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

const maxRefusals = 3

// SubmitPlan hands in a plan.
type SubmitPlan struct {
	Plan Plan `json:"plan"`
	// Malformed is how the call broke the JSON Schema, if it did.
	Malformed string `json:"malformed,omitempty"`
}

// PlanSubmitted records a valid plan. It counts once the planner's turn has ended.
type PlanSubmitted struct {
	Plan Plan `json:"plan"`
}

func (f PlanSubmitted) apply(r *Run, e Event) {
	r.Proposal = &f.Plan
	if a := r.Agent(e.Agent); a != nil {
		a.Closed, a.Refusals = !r.Settings.Workflow.Delegates, 0
	}
}

// PlanRefused records a plan that was not valid.
type PlanRefused struct {
	Reason string `json:"reason"`
}

func (PlanRefused) apply(r *Run, e Event) { r.Agent(e.Agent).Refusals++ }

func (c SubmitPlan) decide(d *decision) error {
	if err := d.open(); err != nil {
		return err
	}
	a := d.planner()
	switch {
	case d.Round == nil || a == nil:
		return errors.New("the plan is already approved; add work with create_task")
	case a.Parked && d.caller != nil:
		return errors.New("planning is halted and a person has been asked: end your turn")
	case a.Due == Assignment && a.Turn != nil && d.caller != nil:
		return errors.New("there is more to plan for: end your turn, and your next prompt says what")
	}
	if d.caller != nil {
		c.Plan = d.effective(c.Plan)
	}
	err := cmp.Or(d.checkPlan(c.Plan), d.checkPools(c.Plan.Tasks...))
	if c.Malformed != "" {
		err = InvalidError(c.Malformed)
	}
	if err != nil {
		d.refusePlan(err)
		return err
	}
	d.onAgent(a, PlanSubmitted{c.Plan})
	d.withdraw(filter(a.items, isKind(PlanItem)))
	return nil
}

// refusePlan counts a planner's invalid plan, but not a person's.
func (d *decision) refusePlan(why error) {
	if a := d.caller; a != nil {
		d.onAgent(a, PlanRefused{why.Error()})
		if a.Refusals >= maxRefusals {
			d.haltAgent(a, HaltBadPlans, "The planner's plan was refused three times", why.Error())
		}
	}
}

// effective drops a plan's checks and setup where the run already has its own. It is for a planner's plan, and not a person's.
func (r *Run) effective(p Plan) Plan {
	if len(r.Checks) > 0 {
		p.Checks = nil
	}
	if r.Setup != "" {
		p.Setup = ""
	}
	return p
}

// PlanReturned records that a proposal goes back to the planner, with answers or news to come.
type PlanReturned struct{}

func (PlanReturned) apply(r *Run, e Event) { r.Proposal, r.Agent(e.Agent).Closed = nil, false }

// propose takes the plan of a planner whose turn has ended to the person.
func (d *decision) propose(a *Agent) {
	p := *d.Proposal
	switch err := d.checkPlan(p); {
	case err != nil:
		d.onAgent(a, PlanReturned{})
		d.post(
			a,
			Mail{Reason: ForEvent, Text: "The run has changed since you submitted your plan. Submit it again: " + err.Error()},
		)
	case len(p.Questions) > 0:
		d.onAgent(a, PlanReturned{})
		for _, question := range p.Questions {
			d.ask(a, AskHuman{Question: question})
		}
	case d.Options.Yes:
		d.adopt(p)
	default:
		title := fmt.Sprintf("Approve a plan of %s", plural(len(p.Tasks), "task"))
		if len(p.Tasks) > 0 && !d.checksAny(p) {
			title += ", unchecked: no command will show that it works"
		}
		d.raise(
			Item{Kind: PlanItem, Agent: a.ID, Title: title, Detail: cmp.Or(p.Describe(), "The planner finds nothing to add."),
				Options: []Option{Approve, Rework, Abort}},
		)
	}
}

// checksAny reports whether the run would have a check, with a plan added.
func (r *Run) checksAny(p Plan) bool {
	verified := func(t TaskSpec) bool { return len(r.counted(t.Verification)) > 0 }
	return r.checked() || len(r.counted(p.Checks)) > 0 || slices.ContainsFunc(p.Tasks, verified)
}

func (d *decision) answerPlan(_ *Item, ans Answer) (func(), error) {
	switch ans.Option {
	case Rework:
		return func() {
			d.note("", "Sent the plan back", ans.Text)
			d.plan(Round{Cause: ForChanges, Text: ans.Text})
		}, checkText("the text of a revision", ans.Text)
	case Abort:
		return func() { d.end(Cancelled, "The plan was not approved.") }, nil
	}
	p := *cmp.Or(ans.Plan, d.Proposal)
	err := d.checkPlan(p)
	if err != nil && ans.Plan == nil {
		err = fmt.Errorf("the run has changed since this plan was made, so answer `revise`: %s", err.Error())
	}
	return func() {
		d.note("", "Approved the plan", ans.Text)
		d.adopt(p)
	}, err
}

// PlanApproved records the tasks and commands that a plan adds to the run.
type PlanApproved struct {
	Plan Plan `json:"plan"`
}

// apply does all of an approval at once, since a fork may start from any event.
func (f PlanApproved) apply(r *Run, e Event) {
	p := f.Plan
	r.Proposal, r.Risks, r.Commands = nil, union(r.Risks, p.Risks), union(r.Commands, p.Commands)
	for _, spec := range p.Tasks {
		r.putTask(spec).Approved = true
	}
	r.relink()
	if p.furnishes() {
		ChecksSet{union(r.Checks, p.Checks), cmp.Or(r.Setup, p.Setup)}.apply(r, e)
	}
	if a := r.planner(); !r.coordinates(a) {
		r.Round = nil
		if a != nil {
			a.Closed, a.Due = true, ""
		}
	}
}

func (p Plan) furnishes() bool { return len(p.Checks) > 0 || p.Setup != "" }

// adopt makes a plan the run's.
func (d *decision) adopt(p Plan) {
	p.Checks = except(p.Checks, d.Checks)
	if p.Setup == d.Setup {
		p.Setup = ""
	}
	d.onRun(PlanApproved{p})
	if p.furnishes() {
		d.restartBaseline()
	}
	a := d.planner()
	for _, spec := range p.Tasks {
		t := d.Task(spec.ID)
		d.withdraw(t.items)
		if d.coordinates(a) {
			d.delegate(a, t, AfterAll)
		}
	}
	if d.Round == nil {
		d.skipStranded()
	}
}

// skipStranded ends the tasks that wait for abandoned ones, once no plan can bring those back.
func (d *decision) skipStranded() {
	for _, t := range d.Tasks {
		if t.Stage.abandoned() {
			d.skipDependents(t)
		}
	}
}
