package core

import (
	"errors"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/policy"
)

// Start is a run's first command.
type Start struct {
	RunStarted
	// Plan is a plan from a file. It needs no planner and no approval.
	Plan *Plan
}

// RunStarted is a run's first event.
type RunStarted struct {
	Goal        string     `json:"goal"`
	Branch      string     `json:"branch"`
	Base        Base       `json:"base"`
	Options     Options    `json:"options"`
	Settings    Settings   `json:"settings"`
	Confinement string     `json:"confinement,omitempty"` // the mechanism in force, or "none"
	Fork        *ForkState `json:"fork,omitempty"`
}

func (f RunStarted) apply(r *Run, e Event) {
	r.Trace, r.Started, r.State = e.Trace, e.Time, Planning
	r.Goal, r.Branch, r.Base, r.Tip = f.Goal, f.Branch, f.Base, f.Base.Point
	r.Options, r.Settings, r.Confinement = f.Options, f.Settings, f.Confinement
	r.Checks, r.Setup = f.Settings.Checks, f.Settings.Workspace.Setup
	if f.Fork != nil {
		f.Fork.bestow(r)
	}
}

func (c Start) decide(d *decision) error {
	if d.Seq > 0 {
		return errors.New("the run has already started")
	}
	if err := c.Validate(); err != nil {
		return err
	}
	d.onRun(c.RunStarted)
	switch {
	case c.Plan != nil:
		d.adopt(*c.Plan)
	case c.Fork != nil:
		d.continueFork(c.Fork)
	default:
		d.plan(Round{Cause: ForGoal})
	}
	return nil
}

// Validate says whether the run could start, so that nothing need be made for one that cannot.
func (c Start) Validate() error {
	if err := checkText("the goal", c.Goal); err != nil {
		return err
	}
	r := New("")
	r.Settings, r.Setup = c.Settings, c.Settings.Workspace.Setup
	commands := c.Settings.Checks
	if c.Fork != nil {
		commands = union(commands, c.Fork.commands())
	}
	if err := r.checkCommands(commands); err != nil || c.Plan == nil {
		return err
	}
	return r.checkPlan(*c.Plan)
}

func checkText(what, text string) error {
	switch {
	case strings.TrimSpace(text) == "":
		return Invalidf("%s is empty", what)
	case len(text) > MaxText:
		return Invalidf("%s is over the limit of 1 MiB", what)
	}
	return nil
}

// checkCommands refuses checks that are blank or that a deny rule forbids.
func (r *Run) checkCommands(commands []string) error {
	if slices.ContainsFunc(commands, func(c string) bool { return strings.TrimSpace(c) == "" }) {
		return Invalidf("a check is empty: give a command or leave it out")
	}
	for _, command := range commands {
		if pattern, denied := policy.Denied(r.Settings.Permissions.Deny, command); denied {
			return Invalidf("the command %q is forbidden by the rule %q in permissions.deny: use another", command, pattern)
		}
	}
	return nil
}
