package core

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/muster/muster/runtime/policy"
	"github.com/muster/muster/runtime/text"
)

// RequestScope asks to widen a task's scope.
type RequestScope struct {
	Paths  []string `json:"paths" jsonschema:"Files, folders or globs, from the repository's root."`
	Reason string   `json:"reason"`
}

func (c RequestScope) decide(d *decision) error {
	a, err := d.agent()
	if err != nil {
		return err
	}
	if !a.Role.Writes() || len(c.Paths) == 0 {
		return Invalidf("an executor gives the paths that its task needs")
	}
	t := d.Task(a.Task)
	for _, path := range c.Paths {
		if err := policy.ValidScope(path); err != nil {
			return Invalidf("paths: %v", err)
		}
	}
	paths := filter(c.Paths, func(path string) bool { return !policy.InScope(t.Scope, path) })
	request := scopeRequest(paths)
	switch ruling := d.rule(a, request); {
	case len(paths) == 0:
		d.reply.Granted = true
	case ruling.Verdict == policy.Allow:
		d.reply.Granted, d.actor = true, Muster // the agent only asked
		d.widen(t, paths)
		d.note(t.ID, "Widened the scope to "+join(paths), "By rule: "+ruling.Reason+".")
	case ruling.Verdict == policy.Deny:
		d.actor = Muster
		d.onTask(t, PermissionDecided{request.String(), policy.Deny, ruling.Reason})
		return fmt.Errorf("the scope stays as it is: %s", ruling.Reason)
	default:
		d.reply.Item = d.raise(Item{Kind: PermissionItem, Task: t.ID, Agent: a.ID, Paths: paths,
			Patterns: policy.Suggest(d.rules(a), request), Options: []Option{Allow, Always, Deny},
			Title:  text.Line("Widen the scope to "+join(paths), 160),
			Detail: fmt.Sprintf("Wanted: %s\nScope now: %s\n\n%s", join(paths), join(t.Scope), c.Reason)})
	}
	return nil
}

func scopeRequest(paths []string) policy.Request {
	return policy.Request{Action: policy.Scope, Paths: paths}
}

func (d *decision) widen(t *Task, paths []string) {
	spec := t.TaskSpec
	spec.Scope = union(spec.Scope, paths)
	d.onTask(t, TaskUpdated{Spec: spec})
}

func (d *decision) settleScope(a *Agent, t *Task, paths []string, ans Answer) {
	about := "Refused to widen the scope to " + join(paths)
	if ans.Grants() {
		about = "Widened the scope to " + join(paths)
		d.widen(t, paths)
	}
	d.note(t.ID, about, cmp.Or(ans.Text, "No reason given."))
	d.post(a, Mail{Reason: ForAnswer, Text: strings.TrimSpace("The person answered. " + about + ".\n" + ans.Text)})
}
