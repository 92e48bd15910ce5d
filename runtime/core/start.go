package core

import "errors"

// Start is a run's first command.
type Start struct {
	RunStarted
	// Plan is a plan from a file. It needs no planner and no approval.
	Plan *Plan
	// PR asks for a pull request, which is opened unattended when the run is done.
	PR *PullOptions
	// Chat starts a conversation. The goal, if there is one, is its first message.
	Chat bool
}

func (c Start) decide(d *rules) error {
	if d.run.Seq > 0 {
		return errors.New("the run has already started")
	}
	if err := c.Validate(); err != nil {
		return err
	}
	attachments := c.Attachments
	if c.Chat || c.forksChat() {
		c.Settings.Workflow = chatWorkflow(c.Settings.Workflow)
	}
	if c.Chat {
		c.Attachments = nil // They go with the first message.
	}
	d.emitForRun(c.RunStarted)
	if c.PR != nil {
		d.emitForRun(PullRequested{PullOptions: *c.PR})
		d.emitForRun(PullStepped{Step: StepAwaitRun})
	}
	switch {
	case c.Chat:
		var noPreviousTask *Task
		a := d.chat.open(noPreviousTask)
		if c.Goal != "" {
			d.chat.say(a, c.Goal, attachments)
		}
	case c.Plan != nil:
		d.planning.approve(*c.Plan)
	case c.Fork != nil:
		c.Fork.start(d)
	default:
		d.planning.start(PlanningRound{Cause: ForGoal})
	}
	return nil
}

// forksChat reports whether the run is a fork that has copied a conversation.
func (c Start) forksChat() bool { return c.Fork != nil && c.Fork.Chat != nil }

// Validate says why the run could not start, if it could not. A caller can ask this before it creates the run's branch.
func (c Start) Validate() error {
	// A conversation may start without a message, unless there are attachments that need one to go with.
	goalIsOptional := (c.Chat && len(c.Attachments) == 0) || c.forksChat()
	if c.Goal != "" || !goalIsOptional {
		if err := checkText("the goal", c.Goal); err != nil {
			return err
		}
	}
	if c.Chat && c.Plan != nil {
		return Invalidf("a conversation has no plan")
	}
	v := validator{
		settings: &c.Settings,
		graph:    &TaskGraph{},
		install:  c.Settings.Workspace.Install,
		setup:    c.Settings.Workspace.Setup,
	}
	commands := c.Settings.Checks
	if c.Fork != nil {
		commands = union(commands, c.Fork.allChecks())
	}
	if err := v.commands(commands); err != nil {
		return err
	}
	if c.Plan != nil {
		return v.plan(*c.Plan)
	}
	return nil
}

// RunStarted is a run's first event.
type RunStarted struct {
	Goal     string   `json:"goal"`
	Branch   string   `json:"branch"`
	Base     Base     `json:"base"`
	Checkout Checkout `json:"checkout,omitzero"`
	Options  Options  `json:"options"`
	Settings Settings `json:"settings"`
	// Attachments are the files that the person has sent with the goal.
	Attachments []Attachment `json:"attachments,omitempty"`
	// Confinement names the sandbox mechanism that is in use, or is "none".
	Confinement string     `json:"confinement,omitempty"`
	Fork        *ForkState `json:"fork,omitempty"`
}

func (f RunStarted) apply(r *Run, e Event) {
	r.Trace, r.Started, r.State = e.Trace, e.Time, Planning
	r.Goal, r.Branch, r.Base, r.Tip = f.Goal, f.Branch, f.Base, f.Base.Point
	r.Options, r.Settings, r.Confinement = f.Options, f.Settings, f.Confinement
	r.Checks, r.Install, r.Setup = f.Settings.Checks, f.Settings.Workspace.Install, f.Settings.Workspace.Setup
	r.Checkout = f.Checkout
	if f.Fork != nil {
		f.Fork.copyTo(r)
	}
	r.Attachments = f.Attachments
	r.storeAttachments(f.Attachments)
}
