package policy

import (
	"fmt"
	"slices"
	"strings"
)

// Decide rules on a request, in this order: muster's own tools are allowed;
// then come the denying patterns; the role; what needs no permission and what
// the approved plan names; the allowing patterns; and the default.
func Decide(rules Rules, req Request) Ruling {
	if req.Action == Own {
		return Ruling{Allow, "it is one of muster's own tools"}
	}
	j, parts := newJudge(rules, req), req.parts()
	if reason := j.refusal(parts); reason != "" {
		return Ruling{Deny, reason}
	}
	if req.Action == Execute && j.isCheck() {
		return Ruling{Allow, reasonCheck}
	}
	reasons, open := j.sift(parts)
	if len(open) > 0 {
		return j.byDefault(open)
	}
	if len(reasons) == 0 {
		return Ruling{Allow, reasonReadOnly}
	}
	slices.Sort(reasons)
	return Ruling{Allow, strings.Join(slices.Compact(reasons), "; ")}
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
	j := &judge{rules: rules, req: req, deny: req.patterns(rules.Deny, rules.Forbidden), allow: req.patterns(rules.Commands, rules.Allow)}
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
	if !j.rules.Runs && (j.req.Action == Execute || j.req.Action == Fetch) {
		return "this role neither runs commands nor fetches; read the workspace's files instead"
	}
	for p := range everyPart(parts) {
		switch {
		case p.action != Edit:
		case !j.rules.Writes:
			return "this role writes no files, not even by redirection; report what should change instead"
		case j.req.outside(p.at, p.words[1]):
			return fmt.Sprintf("%q is outside the workspace; write only there or in $TMPDIR", p.words[1].text)
		}
	}
	return ""
}

func (j *judge) isCheck() bool {
	command := strings.TrimSpace(j.req.Command)
	return command != "" && j.req.holds(j.req.start()) &&
		slices.ContainsFunc(j.rules.Checks, func(check string) bool { return strings.TrimSpace(check) == command })
}

// sift gives the reasons for the parts that are allowed, and the parts that are not.
func (j *judge) sift(parts []part) (reasons []string, open []part) {
	for _, p := range parts {
		reason, whole := j.grant(p)
		if reason == "" && !j.passesThrough(p) {
			open = append(open, p)
			continue
		}
		if reason != "" {
			reasons = append(reasons, reason)
		}
		if !whole {
			innerReasons, innerOpen := j.sift(p.inner)
			reasons, open = append(reasons, innerReasons...), append(open, innerOpen...)
		}
	}
	return reasons, open
}

func (j *judge) passesThrough(p part) bool { return p.harmless && !j.doubtful(p) }

// doubtful reports whether no pattern can vouch for a part.
func (j *judge) doubtful(p part) bool {
	_, mayBeDenied := j.req.denies(j.deny, p, possibly)
	return p.obscure || p.hidden || mayBeDenied
}

// grant says why a part is allowed, if it is, and whether that covers all that it wraps.
func (j *judge) grant(p part) (reason string, whole bool) {
	switch {
	case slices.ContainsFunc(j.checks, p.same):
		return reasonCheck, false
	case j.doubtful(p):
		return "", false
	case p.action == Edit && j.req.inside(p.at, p.words[1]):
		return "it writes inside the workspace", true
	case p.action == Edit:
		return "", false // it may be outside, which no pattern can allow
	case j.req.onlyReads(p):
		return reasonReadOnly, false
	}
	for _, pat := range j.allow {
		if !j.matches(pat, p) {
			continue
		}
		reason = fmt.Sprintf("it matches %q", pat.source)
		if pat.spelledOut() >= p.names && !j.anyDoubtful(p.inner) {
			return reason, true
		}
	}
	return reason, false
}

func (j *judge) matches(pat pattern, p part) bool {
	if p.action == Read && len(p.at.resolve(p.words[1])) > 1 {
		return false
	}
	return slices.ContainsFunc(j.req.spellings(p), func(words []word) bool { return pat.allows(p.env, words) })
}

func (j *judge) anyDoubtful(parts []part) bool {
	for p := range everyPart(parts) {
		if j.doubtful(p) || p.action == Edit && !j.req.inside(p.at, p.words[1]) {
			return true
		}
	}
	return false
}

// same reports whether two parts are the same command. One that holds a
// variable is not: the rest of the request may have set it to anything.
func (p part) same(q part) bool {
	variable := func(w word) bool { return w.dynamic && !strings.HasPrefix(w.text, "$(") && w.text != "…" }
	return p.action == Execute && q.action == Execute && !p.hidden && !p.obscure &&
		slices.Equal(p.words, q.words) && !slices.ContainsFunc(p.words, variable) &&
		(slices.Equal(p.env, q.env) || len(q.env) == 0 && harmlessEnv(p.env))
}

func (j *judge) byDefault(open []part) Ruling {
	switch j.rules.Default {
	case Allow:
		for p := range everyPart(open) {
			if pattern, denied := j.req.denies(j.deny, p, possibly); denied {
				return Ruling{Deny, fmt.Sprintf("%q could turn out to match the denying rule %q; spell it out in plain words, without variables or substitutions", p, pattern)}
			}
		}
		return Ruling{Allow, "no rule decides it, and the default is to allow"}
	case Deny:
		return Ruling{Deny, fmt.Sprintf("no rule allows %q, and the default is to deny; do the work without it, or say that it is needed", open[0])}
	default:
		return Ruling{Ask, fmt.Sprintf("no rule allows %q", open[0])}
	}
}
