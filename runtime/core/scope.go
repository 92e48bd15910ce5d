package core

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/muster/muster/runtime/policy"
	"github.com/muster/muster/runtime/text"
)

// RequestScope asks to widen a task's scope. Models read the jsonschema tags.
type RequestScope struct {
	Paths  []string `json:"paths" jsonschema:"Files, folders or globs, from the repository's root."`
	Reason string   `json:"reason"`
}

func (c RequestScope) decide(d *rules) error {
	a, err := d.requireAgent()
	if err != nil {
		return err
	}
	if !a.Role.Writes() || len(c.Paths) == 0 {
		return Invalidf("an executor gives the paths that its task needs")
	}
	for _, path := range c.Paths {
		if err := policy.ValidScope(path); err != nil {
			return Invalidf("paths: %v", err)
		}
	}
	t := d.run.Task(a.Task)
	paths := filter(c.Paths, func(path string) bool { return !policy.InScope(t.Scope, path) })
	if len(paths) == 0 {
		d.reply.Granted = true
		return nil
	}
	request := scopeRequest(paths)
	decided := d.permissions.evaluate(a, request)
	switch decided.Verdict {
	case policy.Allow:
		d.reply.Granted = true
		d.actor = Muster // The agent only asked. It was muster that decided.
		d.permissions.widenScope(t, paths)
		d.amend(t.ID, "Widened the scope to "+commaList(paths), "By rule: "+decided.Reason+".")
	case policy.Deny:
		d.actor = Muster
		d.emitForTask(t, PermissionDecided{Request: request.String(), Verdict: policy.Deny, Reason: decided.Reason})
		return fmt.Errorf("the scope stays as it is: %s", decided.Reason)
	default:
		if err := d.inbox.requireRoomFor(a); err != nil {
			return err
		}
		d.reply.Item = d.inbox.open(Item{
			Kind:     PermissionItem,
			Task:     t.ID,
			Agent:    a.ID,
			Title:    text.Line("Widen the scope to "+commaList(paths), maxItemTitle),
			Detail:   fmt.Sprintf("Wanted: %s\nScope now: %s\n\n%s", commaList(paths), commaList(t.Scope), c.Reason),
			Options:  []Option{Allow, Always, Deny},
			Patterns: policy.Suggest(d.permissions.policyFor(a), request),
			Paths:    paths,
		})
	}
	return nil
}

func scopeRequest(paths []string) policy.Request {
	return policy.Request{Action: policy.Scope, Paths: paths}
}

func (p *permissionRules) widenScope(t *Task, paths []string) {
	spec := t.TaskSpec
	spec.Scope = union(spec.Scope, paths)
	p.emitForTask(t, TaskUpdated{Spec: spec})
}

// scopeAnswered acts on a person's answer to a request for more scope.
func (p *permissionRules) scopeAnswered(a *Agent, t *Task, paths []string, ans Answer) {
	about := "Refused to widen the scope to " + commaList(paths)
	if ans.Grants() {
		about = "Widened the scope to " + commaList(paths)
		p.widenScope(t, paths)
	}
	p.amend(t.ID, about, cmp.Or(ans.Text, "No reason given."))
	p.mail.post(a, Mail{Reason: ForAnswer, Text: strings.TrimSpace("The person answered. " + about + ".\n" + ans.Text)})
}
