package policy

import (
	"fmt"
	"slices"
	"strings"
)

// Decide applies the rules to a request. muster's own tools are always allowed. For anything else, the first of these
// that applies decides: the deny patterns, the role, the list of things that need no permission, the approved plan, the
// allow patterns, and the default. A request is split into parts, such as the commands of a pipe, and each part must be
// allowed.
func Decide(rules Rules, req Request) Decision {
	if req.Action == Own {
		return Decision{Verdict: Allow, Reason: "it is one of muster's own tools"}
	}
	e := newEvaluator(rules, req)
	parts := req.parts()
	denial := e.denialReason(parts)
	if denial != "" {
		return Decision{Verdict: Deny, Reason: denial}
	}
	if e.isCheck(parts) {
		return Decision{Verdict: Allow, Reason: reasonCheck}
	}
	e.parseAllowRules()
	reasons, undecided := e.splitAllowed(parts)
	if len(undecided) > 0 {
		return e.byDefault(undecided)
	}
	if len(reasons) == 0 { // The command runs nothing, as when it is only a comment.
		return Decision{Verdict: Allow, Reason: reasonReadOnly}
	}
	slices.Sort(reasons)
	return Decision{Verdict: Allow, Reason: strings.Join(slices.Compact(reasons), "; ")}
}

const (
	reasonCheck    = "muster itself runs it, as a check or for install or setup"
	reasonReadOnly = "it only reads, inside the workspace"
)

// An evaluator holds the rules, parsed for one request.
type evaluator struct {
	rules       Rules
	req         Request
	deny, allow []pattern
	checks      []part // checks holds every part of the commands in rules.Checks.
}

// newEvaluator returns an evaluator that has only the deny patterns. parseAllowRules adds the rest.
func newEvaluator(rules Rules, req Request) *evaluator {
	return &evaluator{rules: rules, req: req, deny: req.parsePatterns(rules.Deny, rules.Forbidden)}
}

// parseAllowRules parses the allow patterns and the checks. That takes most of a decision's time, and is not needed for
// a request that is denied or is a whole check.
func (e *evaluator) parseAllowRules() {
	e.allow = e.req.parsePatterns(e.rules.Commands, e.rules.Allow)
	if e.req.Action != Execute {
		return
	}
	for _, p := range e.req.parsePatterns(e.rules.Programs) {
		p.words = append(p.words, word{text: "*", glob: true}) // The program may have any arguments.
		e.allow = append(e.allow, p)
	}
	for _, check := range e.rules.Checks {
		e.checks = slices.AppendSeq(e.checks, everyPart(e.req.parse(check)))
	}
}

// denialReason says why the deny patterns or the role forbid a request. It is empty if they do not.
func (e *evaluator) denialReason(parts []part) string {
	for p := range everyPart(parts) {
		if pattern, denied := e.req.denies(e.deny, p, certainly); denied {
			return fmt.Sprintf("%q is denied by the rule %q; do the work without it", p, pattern)
		}
	}
	if !e.rules.Runs && e.req.Action == Execute && e.req.ReadsByShell {
		if e.allPartsOnlyRead(parts) {
			return ""
		}
		return "this role runs only plain commands that read the workspace, such as cat, ls, rg and git log"
	}
	runsOrFetches := e.req.Action == Execute || e.req.Action == Fetch || e.req.Action == Connect
	if !e.rules.Runs && runsOrFetches {
		return "this role neither runs commands nor fetches; read the workspace's files instead"
	}
	for p := range everyPart(parts) {
		switch {
		case p.action != Edit:
			continue
		case !e.mayWrite():
			return "this role writes no files, not even by redirection; report what should change instead"
		case e.req.isCertainlyOutside(p.folders, p.object()) && !e.sandboxDecides():
			return fmt.Sprintf("%q is outside the workspace; write only there or in $TMPDIR", p.object().text)
		}
	}
	return ""
}

// allPartsOnlyRead reports whether a command does nothing but read inside the workspace.
func (e *evaluator) allPartsOnlyRead(parts []part) bool {
	for p := range everyPart(parts) {
		isRead := e.req.onlyReads(p) && !e.cannotMatchPattern(p)
		if !isRead && !e.onlyWraps(p) {
			return false
		}
	}
	return true
}

// isCheck reports whether the request is exactly one of the checks. Some providers wrap the command in `sh -c`.
func (e *evaluator) isCheck(parts []part) bool {
	command := e.req.Command
	if len(parts) == 1 {
		only := parts[0]
		if wrapsScript := only.transparent && !only.unknown && only.script != ""; wrapsScript {
			command = only.script
		}
	}
	command = strings.TrimSpace(command)
	if e.req.Action != Execute || command == "" || !e.req.isOwnPath(e.req.startFolder()) {
		return false
	}
	return slices.ContainsFunc(e.rules.Checks, func(check string) bool { return strings.TrimSpace(check) == command })
}

// byDefault decides on the parts that no rule allows.
func (e *evaluator) byDefault(undecided []part) Decision {
	if e.rules.Default == Deny {
		const reason = "no rule allows %q, and the default is to deny; do the work without it, or say that it is needed"
		return Decision{Verdict: Deny, Reason: fmt.Sprintf(reason, undecided[0])}
	}
	if e.rules.Default != Allow && !e.sandboxDecides() {
		return Decision{Verdict: Ask, Reason: fmt.Sprintf("no rule allows %q", undecided[0])}
	}
	// The default allows the request, so no person will see it. A part that might match a deny pattern is denied.
	for p := range everyPart(undecided) {
		pattern, denied := e.req.denies(e.deny, p, possibly)
		if denied {
			const reason = "%q could turn out to match the denying rule %q; " +
				"spell it out in plain words, without variables or substitutions"
			return Decision{Verdict: Deny, Reason: fmt.Sprintf(reason, p, pattern)}
		}
	}
	if e.sandboxDecides() {
		return Decision{Verdict: Allow, Reason: "it stays inside the sandbox"}
	}
	return Decision{Verdict: Allow, Reason: "no rule decides it, and the default is to allow"}
}
