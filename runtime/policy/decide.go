package policy

import (
	"fmt"
	"slices"
	"strings"
)

// Decide rules on a request, in this order: muster's own tools are allowed;
// then come the denying patterns; the role; what needs no permission and what
// the approved plan names; the allowing patterns; and the default.
func Decide(rules Rules, req Request) Decision {
	if req.Action == Own {
		return Decision{Allow, "it is one of muster's own tools"}
	}
	j, parts := newJudge(rules, req), req.parts()
	if reason := j.refusal(parts); reason != "" {
		return Decision{Deny, reason}
	}
	if j.isCheck(parts) {
		return Decision{Allow, reasonCheck}
	}
	reasons, open := j.sift(parts)
	if len(open) > 0 {
		return j.byDefault(open)
	}
	if len(reasons) == 0 {
		return Decision{Allow, reasonReadOnly}
	}
	slices.Sort(reasons)
	return Decision{Allow, strings.Join(slices.Compact(reasons), "; ")}
}

const (
	reasonCheck    = "it is one of the approved plan's checks"
	reasonReadOnly = "it only reads, inside the workspace"
)

// judge is Rules parsed for one request.
type judge struct {
	rules       Rules
	req         Request
	deny, allow []pattern
	checks      []part
}

func newJudge(rules Rules, req Request) *judge {
	j := &judge{
		rules: rules,
		req:   req,
		deny:  req.patterns(rules.Deny, rules.Forbidden),
		allow: req.patterns(rules.Commands, rules.Allow),
	}
	if req.Action != Execute {
		return j
	}
	for _, p := range req.patterns(rules.Programs) {
		p.words = append(p.words, word{text: "*", glob: true})
		j.allow = append(j.allow, p)
	}
	for _, check := range rules.Checks {
		j.checks = slices.AppendSeq(j.checks, everyPart(req.parse(check)))
	}
	return j
}

// refusal says why the denying patterns or the role rule a request out, if they do.
func (j *judge) refusal(parts []part) string {
	for p := range everyPart(parts) {
		if pattern, denied := j.req.denies(j.deny, p, certainly); denied {
			return fmt.Sprintf("%q is denied by the rule %q; do the work without it", p, pattern)
		}
	}
	if !j.rules.Runs && (j.req.Action == Execute || j.req.Action == Fetch || j.req.Action == Connect) {
		return "this role neither runs commands nor fetches; read the workspace's files instead"
	}
	for p := range everyPart(parts) {
		switch {
		case p.action != Edit:
		case !j.mayWrite():
			return "this role writes no files, not even by redirection; report what should change instead"
		case j.req.outside(p.at, p.words[1]) && !j.sandboxDecides():
			return fmt.Sprintf("%q is outside the workspace; write only there or in $TMPDIR", p.words[1].text)
		}
	}
	return ""
}

// isCheck reports whether the request is a whole check, bare or as some
// providers send it: inside sh -c.
func (j *judge) isCheck(parts []part) bool {
	command := j.req.Command
	if len(parts) == 1 && parts[0].harmless && !parts[0].hidden && parts[0].script != "" {
		command = parts[0].script
	}
	command = strings.TrimSpace(command)
	return j.req.Action == Execute && command != "" && j.req.holds(j.req.start()) &&
		slices.ContainsFunc(j.rules.Checks, func(check string) bool { return strings.TrimSpace(check) == command })
}

// byDefault decides on the parts that no rule allows.
func (j *judge) byDefault(undecided []part) Decision {
	if j.rules.Default == Deny {
		const reason = "no rule allows %q, and the default is to deny; do the work without it, or say that it is needed"
		return Decision{Verdict: Deny, Reason: fmt.Sprintf(reason, undecided[0])}
	}
	if j.rules.Default != Allow && !j.sandboxDecides() {
		return Decision{Verdict: Ask, Reason: fmt.Sprintf("no rule allows %q", undecided[0])}
	}
	for p := range everyPart(undecided) {
		pattern, denied := j.req.denies(j.deny, p, possibly)
		if denied {
			const reason = "%q could turn out to match the denying rule %q; " +
				"spell it out in plain words, without variables or substitutions"
			return Decision{Verdict: Deny, Reason: fmt.Sprintf(reason, p, pattern)}
		}
	}
	if j.sandboxDecides() {
		return Decision{Verdict: Allow, Reason: "it stays inside the sandbox"}
	}
	return Decision{Verdict: Allow, Reason: "no rule decides it, and the default is to allow"}
}
