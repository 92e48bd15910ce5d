package policy

import (
	"fmt"
	"slices"
)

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
		if j.doubtful(p) || (p.action == Edit && !j.req.inside(p.at, p.words[1])) {
			return true
		}
	}
	return false
}

// same reports whether two parts are the same command. One that holds a
// script's own variable is not: the rest of the request may have set it to anything.
func (p part) same(q part) bool {
	variable := func(w word) bool { return w.dynamic && settable().MatchString(w.text) }
	return p.action == Execute && q.action == Execute && !p.hidden && !p.obscure &&
		slices.Equal(p.words, q.words) && !slices.ContainsFunc(p.words, variable) &&
		(slices.Equal(p.env, q.env) || (len(q.env) == 0 && harmlessEnv(p.env)))
}

var settable = lazy(`\$\{?[a-z0-9_@*]`)
