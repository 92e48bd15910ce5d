package core

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/policy"
	"github.com/muster/muster/runtime/text"
)

// This file decides agents' requests for permission, and carries out a person's answers to them. sandbox.go has the
// requests to reach a host, and scope.go has those for a wider scope.

// AskPermission is an agent's request to do something. The reply grants it, refuses it, or names the inbox item that
// the turn must wait for.
type AskPermission struct {
	Request policy.Request `json:"request"`
	// Detail is anything else that the person should see, such as the diff of an edit.
	Detail string `json:"detail,omitempty"`
}

func (c AskPermission) decide(d *rules) error {
	a, err := d.requireAgent()
	if err != nil {
		return err
	}
	if a.Turn == nil || a.Turn.Cancelled {
		return errors.New("the turn is over")
	}
	if c.Request.Action == policy.Connect {
		return d.permissions.decideHost(a, c.Request)
	}
	what, decided := c.Request.String(), d.permissions.evaluate(a, c.Request)
	isAllowedOnce := decided.Verdict == policy.Ask && slices.Contains(a.AllowedOnce, what)
	if isAllowedOnce {
		decided = policy.Decision{Verdict: policy.Allow, Reason: "a person allowed it"}
	}
	d.reply.Granted = decided.Verdict == policy.Allow
	isRoutine := c.Request.Action == policy.Own || c.Request.Action == policy.Read
	switch {
	case d.reply.Granted && isRoutine && !isAllowedOnce:
		// The transcript shows reads and calls of muster's own tools, so the log does not record them. A read that a
		// person has allowed once is recorded, because the event uses that permission up.
	case decided.Verdict != policy.Ask:
		d.actor = Muster // The agent only asked. It was muster that decided.
		d.emitForAgent(a, PermissionDecided{Request: what, Verdict: decided.Verdict, Reason: decided.Reason})
	default:
		if err := d.inbox.requireRoomFor(a); err != nil {
			return err
		}
		d.reply.Item = d.permissions.askPerson(a, c)
	}
	return nil
}

// PermissionDecided records whether a request was allowed, and why.
type PermissionDecided struct {
	Request string         `json:"request"`
	Verdict policy.Verdict `json:"verdict"`
	Reason  string         `json:"reason,omitempty"`
}

func (f PermissionDecided) apply(r *Run, e Event) {
	a := r.Agent(e.Agent) // Only a denial can be without an agent.
	if f.Verdict != policy.Deny {
		a.AllowedOnce = except(a.AllowedOnce, []string{f.Request}) // A permission for one time is now used up.
		return
	}
	r.Denied = union(r.Denied, []string{f.Request})
	if a != nil && a.Turn != nil {
		a.Turn.Denials = append(a.Turn.Denials, f.denial())
	}
}

// denial returns the text that tells an agent about a denied request.
func (f PermissionDecided) denial() string {
	return strings.TrimSpace(fmt.Sprintf("This was denied: %s\n%s", f.Request, f.Reason))
}

// PermissionGranted records what a person has allowed.
type PermissionGranted struct {
	// Patterns are allowed for the rest of the run, and with Saved, for later runs too.
	Patterns []string `json:"patterns,omitempty"`
	Saved    bool     `json:"saved,omitempty"`
	// Once is a request that the event's agent may make one more time. If the event has no agent, Once is a check that
	// the event's task may now run.
	Once string `json:"once,omitempty"`
}

func (f PermissionGranted) apply(r *Run, e Event) {
	r.Allowed = union(r.Allowed, f.Patterns)
	if a := r.Agent(e.Agent); a != nil {
		a.AllowedOnce = append(a.AllowedOnce, f.Once)
	} else if t := r.Task(e.Task); t != nil {
		t.Unvetted = except(t.Unvetted, []string{f.Once})
	}
}

// Grants reports whether an answer to a permission item lets the request go ahead.
func (c Answer) Grants() bool { return c.Option == Allow || c.Option == Always }

// permissionRules decide what agents may do. Package policy judges each request, and a person is asked about the rest.
type permissionRules struct {
	*decision
	inbox *inboxRules
	mail  *mailRules
	tasks *taskRules
}

// policyFor returns the permission rules for an agent. If a is nil, it returns those for a task's checks.
func (p *permissionRules) policyFor(a *Agent) policy.Rules {
	run, configured := p.run, p.run.Settings.Permissions
	rules := policy.Rules{
		Default:  configured.Default,
		Allow:    slices.Concat(configured.Allow, run.Allowed),
		Deny:     configured.Deny,
		Checks:   union(run.Checks, nonEmpty(run.Install, run.Setup)),
		Commands: run.Commands,
		Writes:   true,
		Runs:     true,
	}
	if a == nil {
		return rules
	}
	profile := run.Settings.Profiles[a.Name]
	rules.Programs, rules.Forbidden = profile.Tools, profile.Deny
	// A reviewer does not get Writes. In a full sandbox, package policy lets it write because it has Runs.
	rules.Writes, rules.Runs = a.Role.Writes() || a.Role.writesTests(), a.Role.Runs()
	if t := run.Task(a.Task); t != nil {
		rules.Checks = slices.Concat(rules.Checks, t.Verification, t.trialCommands())
	}
	return rules
}

// evaluate applies the permission rules to an agent's request. If a is nil, the request is for a task's check.
//
// An agent may also run the checks of other tasks. There can be thousands of those, so only the ones that appear in the
// command are added to the rules, and only if the command is not allowed without them.
func (p *permissionRules) evaluate(a *Agent, request policy.Request) policy.Decision {
	rules := p.policyFor(a)
	decided := policy.Decide(rules, request)
	if decided.Verdict == policy.Allow || request.Action != policy.Execute {
		return decided
	}
	for _, t := range p.run.Tasks {
		for _, check := range t.Verification {
			if strings.Contains(request.Command, check) && !slices.Contains(t.Unvetted, check) {
				rules.Checks = union(rules.Checks, []string{check})
			}
		}
	}
	return policy.Decide(rules, request)
}

// askPerson opens an item for a request. It replaces an item for the same request from one of the agent's earlier
// turns.
func (p *permissionRules) askPerson(a *Agent, c AskPermission) ItemID {
	replaced := filter(a.items, func(old *Item) bool {
		isSameRequest := old.Request != nil && old.Request.String() == c.Request.String()
		return isSameRequest && !a.turnWaitsOn(old)
	})
	p.inbox.withdraw(replaced)
	item := permissionItem(p.policyFor(a), c.Request, c.Detail)
	item.Task, item.Agent, item.Turn = a.Task, a.ID, a.Turn.N
	id := p.inbox.open(item)
	// The agent's messages are acknowledged now, so that their timers cannot cancel the turn while it waits.
	p.mail.acknowledge(a)
	return id
}

func permissionItem(rules policy.Rules, request policy.Request, detail string) Item {
	return Item{
		Kind:     PermissionItem,
		Title:    text.Line(text.ShowInvisible(request.String()), maxItemTitle),
		Detail:   strings.TrimSpace(request.String() + "\n\n" + detail),
		Options:  []Option{Allow, Always, Deny},
		Request:  &request,
		Patterns: policy.Suggest(rules, request),
	}
}

func (p *permissionRules) answer(item *Item, ans Answer) (func(), error) {
	if item.isAboutHost() && ans.Option == Allow {
		ans = Answer{Item: ans.Item, Option: Always} // A host is allowed for the rest of the run.
	}
	if ans.Option != Always {
		return func() { p.carryOut(item, ans) }, nil
	}
	patterns := item.Patterns
	if ans.Text != "" { // The person has given patterns of their own, one on each line.
		patterns = filter(strings.Split(ans.Text, "\n"), func(line string) bool { return strings.TrimSpace(line) != "" })
	}
	for _, pattern := range patterns {
		if err := policy.ValidPattern(pattern); err != nil {
			return nil, Invalidf("%v", err)
		}
	}
	return func() {
		p.emitForRun(PermissionGranted{Patterns: patterns, Saved: ans.Save})
		p.carryOut(item, ans)
		p.allowMatchingItems()
	}, nil
}

// allowMatchingItems answers the open permission items that the rules allow by now.
func (p *permissionRules) allowMatchingItems() {
	for _, item := range p.run.Inbox.ofKind(PermissionItem) {
		request := valueOr(item.Request, scopeRequest(item.Paths)) // An item with no request asks for a wider scope.
		decided := p.evaluate(p.run.Agent(item.Agent), request)
		if decided.Verdict == policy.Allow {
			allowed := Answer{Item: item.ID, Option: Allow}
			p.emit(item.Task, item.Agent, ItemAnswered(allowed))
			p.carryOut(item, allowed)
		}
	}
}

// carryOut acts on a person's answer to a permission item.
func (p *permissionRules) carryOut(item *Item, ans Answer) {
	a, t := p.run.Agent(item.Agent), p.run.Task(item.Task)
	if item.Request == nil {
		p.scopeAnswered(a, t, item.Paths, ans)
		return
	}
	what := item.Request.String()
	denied := PermissionDecided{Request: what, Verdict: policy.Deny, Reason: "The person said no. " + ans.Text}
	switch {
	case item.Trial:
		p.emitForAgent(a, TrialCommandAnswered{Command: item.Request.Command, Allowed: ans.Grants()})
	case a == nil && ans.Grants(): // An item with no agent is about a task's check.
		p.emitForTask(t, PermissionGranted{Once: what})
	case a == nil:
		p.emitForTask(t, denied)
		p.tasks.abandon(t, TaskCancelled, denied.denial())
	case ans.Grants() && a.getsAnswerInTurn(item):
		// The turn is waiting, and gets the answer from the log.
	case ans.Grants():
		p.emitForAgent(a, PermissionGranted{Once: what})
		p.mail.post(a, Mail{Reason: ForAnswer, Text: "The person allowed this, and it has not been done yet: " + what})
	default:
		p.emitForAgent(a, denied)
		p.amend(item.Task, "Denied "+what, ans.Text)
		// ACP's answer to a request has no place for a reason, so the reason follows as mail.
		if !a.getsAnswerInTurn(item) || ans.Text != "" {
			p.mail.post(a, Mail{Reason: ForAnswer, Text: denied.denial(), Steers: true})
		}
	}
}

// vetChecks applies the permission rules to checks that come outside a plan. It returns those that a person must allow,
// or an error if one is denied. A person's own checks need no permission.
func (p *permissionRules) vetChecks(commands []string) (unvetted []string, err error) {
	if p.caller == nil {
		return nil, nil
	}
	// Each command is judged alone, as it will be run. If they were joined, a quote in one could hide the next.
	for _, command := range distinct(commands) {
		decided := p.evaluate(nil, p.checkRequest(command))
		switch decided.Verdict {
		case policy.Deny:
			p.actor = Muster
			// The event is not about the caller, because its next prompt would then repeat what this error says.
			p.emitForRun(PermissionDecided{Request: command, Verdict: policy.Deny, Reason: decided.Reason})
			return nil, Invalidf("verification_commands are not allowed: %s", decided.Reason)
		case policy.Ask:
			unvetted = append(unvetted, command)
		}
	}
	return unvetted, nil
}

// isNewCommand reports whether a check runs something that no pattern and no approved plan has allowed. Even a
// read-only command is new, and so is one that permissions.default would allow.
func (p *permissionRules) isNewCommand(command string) bool {
	rules := p.policyFor(nil)
	rules.Default, rules.ListedOnly = policy.Ask, true
	rules.Checks = union(rules.Checks, p.run.FinalChecks())
	return policy.Decide(rules, p.checkRequest(command)).Verdict != policy.Allow
}

// checkRequest describes a check as a permission request. The workspace that it will run in does not exist yet, so the
// request's root is a placeholder.
func (p *permissionRules) checkRequest(command string) policy.Request {
	return policy.Request{Action: policy.Execute, Command: command, Root: "/workspace", Sandboxed: isFullySandboxed(p.run)}
}

// askAboutChecks asks a person about each unvetted check of a pending task. It first withdraws all of the task's
// inbox items.
func (p *permissionRules) askAboutChecks(t *Task) {
	p.inbox.withdraw(t.items)
	for _, command := range t.Unvetted {
		detail := fmt.Sprintf("The planner wants this as a check of task %s: %s", t.ID, t.Title)
		item := permissionItem(p.policyFor(nil), p.checkRequest(command), detail)
		item.Task = t.ID
		p.inbox.open(item)
	}
}
