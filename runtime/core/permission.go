package core

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/policy"
	"github.com/muster/muster/runtime/text"
)

// AskPermission is an agent's request to do something. The reply grants it,
// refuses it, or names the item that the turn must wait on.
type AskPermission struct {
	Request policy.Request `json:"request"`
	// Detail is what else the person should see, such as the diff of an edit.
	Detail string `json:"detail,omitempty"`
}

// PermissionDecided records what became of a request, and why.
type PermissionDecided struct {
	Request string         `json:"request"`
	Verdict policy.Verdict `json:"verdict"`
	Reason  string         `json:"reason,omitempty"`
}

func (f PermissionDecided) apply(r *Run, e Event) {
	a := r.Agent(e.Agent)
	if f.Verdict != policy.Deny {
		a.Passes = filter(a.Passes, func(pass string) bool { return pass != f.Request })
		return
	}
	r.Denied = union(r.Denied, []string{f.Request})
	if a != nil && a.Turn != nil {
		a.Turn.Denials = append(a.Turn.Denials, f.denial())
	}
}

func (f PermissionDecided) denial() string {
	return strings.TrimSpace(fmt.Sprintf("This was denied: %s\n%s", f.Request, f.Reason))
}

// PermissionGranted records patterns allowed for the rest of the run, or one
// request allowed: for when its agent asks again, or with no agent as its task's check.
type PermissionGranted struct {
	Patterns []string `json:"patterns,omitempty"`
	Saved    bool     `json:"saved,omitempty"` // for later runs too
	Once     string   `json:"once,omitempty"`
}

func (f PermissionGranted) apply(r *Run, e Event) {
	r.Allowed = union(r.Allowed, f.Patterns)
	if a := r.Agent(e.Agent); a != nil {
		a.Passes = append(a.Passes, f.Once)
	} else if t := r.Task(e.Task); t != nil {
		t.Unvetted = except(t.Unvetted, []string{f.Once})
	}
}

// rules are the permission rules for an agent, or with none for a task's own checks.
func (r *Run) rules(a *Agent) policy.Rules {
	p := r.Settings.Permissions
	rules := policy.Rules{Default: p.Default, Allow: slices.Concat(p.Allow, r.Allowed), Deny: p.Deny,
		Checks: r.Checks, Commands: r.Commands, Writes: true, Runs: true}
	if r.Setup != "" {
		rules.Checks = append(slices.Clip(r.Checks), r.Setup)
	}
	if a == nil {
		return rules
	}
	profile := r.Settings.Profiles[a.Name]
	rules.Programs, rules.Forbidden, rules.Writes, rules.Runs = profile.Tools, profile.Deny, a.Role.Writes(), a.Role.Runs()
	if t := r.Task(a.Task); t != nil {
		rules.Checks = slices.Concat(rules.Checks, t.Verification)
	}
	return rules
}

// rule decides a request. Other tasks' checks are allowed too, but there can be
// thousands, so only those that the command spells out are put before the rules.
func (r *Run) rule(a *Agent, request policy.Request) policy.Decision {
	rules := r.rules(a)
	ruling := policy.Decide(rules, request)
	if ruling.Verdict == policy.Allow || request.Action != policy.Execute {
		return ruling
	}
	for _, t := range r.Tasks {
		for _, check := range t.Verification {
			if strings.Contains(request.Command, check) && !slices.Contains(t.Unvetted, check) {
				rules.Checks = union(rules.Checks, []string{check})
			}
		}
	}
	return policy.Decide(rules, request)
}

func (c AskPermission) decide(d *decision) error {
	a, err := d.agent()
	if err != nil {
		return err
	}
	if a.Turn == nil || a.Turn.Cancelled {
		return errors.New("the turn is over")
	}
	what, ruling := c.Request.String(), d.rule(a, c.Request)
	if ruling.Verdict == policy.Ask && slices.Contains(a.Passes, what) {
		ruling = policy.Decision{Verdict: policy.Allow, Reason: "a person allowed it"}
	}
	d.reply.Granted = ruling.Verdict == policy.Allow
	switch {
	case d.reply.Granted && (c.Request.Action == policy.Own || c.Request.Action == policy.Read):
		// The transcript shows these; they are no decision.
	case ruling.Verdict != policy.Ask:
		d.actor = Muster // the agent only asked
		d.onAgent(a, PermissionDecided{what, ruling.Verdict, ruling.Reason})
	default:
		d.withdraw(
			filter(a.items, func(old *Item) bool { return old.Request != nil && !a.hears(old) && old.Request.String() == what }),
		)
		item := permissionItem(d.rules(a), c.Request, c.Detail)
		item.Task, item.Agent, item.Turn = a.Task, a.ID, a.Turn.N
		d.reply.Item = d.raise(item)
		d.acknowledge(a) // or a message's timer would cut short the wait for the person
	}
	return nil
}

func permissionItem(rules policy.Rules, request policy.Request, detail string) Item {
	return Item{Kind: PermissionItem, Title: text.Line(text.Reveal(request.String()), 160),
		Detail: strings.TrimSpace(request.String() + "\n\n" + detail), Request: &request,
		Patterns: policy.Suggest(rules, request), Options: []Option{Allow, Always, Deny}}
}

// request is what a permission item asks for.
func (item *Item) request() policy.Request { return amended(scopeRequest(item.Paths), item.Request) }

// Grants reports whether an answer to a permission item lets the request go ahead.
func (c Answer) Grants() bool { return c.Option == Allow || c.Option == Always }

func (d *decision) answerPermission(item *Item, ans Answer) (func(), error) {
	if ans.Option != Always {
		return func() { d.settlePermission(item, ans) }, nil
	}
	patterns := item.Patterns
	if ans.Text != "" {
		patterns = filter(strings.Split(ans.Text, "\n"), func(line string) bool { return strings.TrimSpace(line) != "" })
	}
	for _, pattern := range patterns {
		if err := policy.ValidPattern(pattern); err != nil {
			return nil, Invalidf("%v", err)
		}
	}
	return func() {
		d.onRun(PermissionGranted{Patterns: patterns, Saved: ans.Save})
		d.settlePermission(item, ans)
		for _, other := range slices.Clone(d.Inbox) {
			if other.Kind == PermissionItem && d.rule(d.Agent(other.Agent), other.request()).Verdict == policy.Allow {
				cleared := Answer{Item: other.ID, Option: Allow}
				d.emit(other.Task, other.Agent, ItemAnswered(cleared))
				d.settlePermission(other, cleared)
			}
		}
	}, nil
}

func (d *decision) settlePermission(item *Item, ans Answer) {
	a, t := d.Agent(item.Agent), d.Task(item.Task)
	if item.Request == nil {
		d.settleScope(a, t, item.Paths, ans)
		return
	}
	what := item.Request.String()
	denied := PermissionDecided{what, policy.Deny, "The person said no. " + ans.Text}
	switch heard := a != nil && a.hears(item) && !a.Turn.Cancelled; {
	case ans.Grants() && heard:
	case ans.Grants() && a == nil:
		d.onTask(t, PermissionGranted{Once: what})
	case ans.Grants():
		d.onAgent(a, PermissionGranted{Once: what})
		d.post(a, Mail{Reason: ForAnswer, Text: "The person allowed this, and it has not been done yet: " + what})
	case a == nil:
		d.onTask(t, denied)
		d.skip(t, TaskCancelled, denied.denial())
	default:
		d.onAgent(a, denied)
		d.note(item.Task, "Denied "+what, ans.Text)
		if !heard {
			d.post(a, Mail{Reason: ForAnswer, Text: denied.denial()})
		}
	}
}
