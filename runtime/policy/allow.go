package policy

import (
	"fmt"
	"slices"

	"github.com/muster/muster/runtime/lazy"
)

// splitAllowed returns the reasons for the parts that are allowed, and the parts that no rule allows.
func (e *evaluator) splitAllowed(parts []part) (reasons []string, undecided []part) {
	for _, p := range parts {
		reason, whole := e.allowReason(p)
		if reason == "" && !e.onlyWraps(p) {
			undecided = append(undecided, p)
			continue
		}
		if reason != "" {
			reasons = append(reasons, reason)
		}
		if !whole {
			innerReasons, innerUndecided := e.splitAllowed(p.inner)
			reasons, undecided = append(reasons, innerReasons...), append(undecided, innerUndecided...)
		}
	}
	return reasons, undecided
}

// onlyWraps reports whether a part needs no permission of its own, because it only runs the commands inside it.
func (e *evaluator) onlyWraps(p part) bool { return p.transparent && !e.cannotMatchPattern(p) }

// cannotMatchPattern reports whether a part is too unclear for any pattern to allow it.
func (e *evaluator) cannotMatchPattern(p part) bool {
	_, mayBeDenied := e.req.denies(e.deny, p, possibly)
	return p.unsupported || p.unknown || mayBeDenied
}

// allowReason says why a part is allowed, or is empty if it is not. whole says that the commands inside the part are
// allowed with it.
func (e *evaluator) allowReason(p part) (reason string, whole bool) {
	switch {
	case slices.ContainsFunc(e.checks, p.same):
		return reasonCheck, false
	case e.cannotMatchPattern(p):
		return "", false
	case p.action == Edit && e.req.inside(p.folders, p.words[1]):
		return "it writes inside the workspace", true
	case p.action == Edit:
		return "", false // The file may be outside the workspace, and no pattern can allow that.
	case e.req.onlyReads(p) && !e.rules.ListedOnly:
		return reasonReadOnly, false
	}
	for _, pat := range e.allow {
		if !e.matches(pat, p) {
			continue
		}
		reason = fmt.Sprintf("it matches %q", pat.source)
		if pat.literalWords() >= p.wordsToName && !e.anyCannotMatchPattern(p.inner) {
			return reason, true
		}
	}
	return reason, false
}

func (e *evaluator) matches(pat pattern, p part) bool {
	if p.action == Read && len(p.folders.resolve(p.words[1])) > 1 {
		return false
	}
	return slices.ContainsFunc(e.req.spellings(p), func(words []word) bool { return pat.allows(p.env, words) })
}

func (e *evaluator) anyCannotMatchPattern(parts []part) bool {
	for p := range everyPart(parts) {
		if e.cannotMatchPattern(p) || (p.action == Edit && !e.req.inside(p.folders, p.words[1])) {
			return true
		}
	}
	return false
}

// same reports whether two parts are the same command. A command that uses a script variable is never the same,
// because the rest of the request may have set that variable to anything.
func (p part) same(q part) bool {
	variable := func(w word) bool { return w.dynamic && settable().MatchString(w.text) }
	return p.action == Execute && q.action == Execute && !p.unknown && !p.unsupported &&
		slices.Equal(p.words, q.words) && !slices.ContainsFunc(p.words, variable) &&
		(slices.Equal(p.env, q.env) || (len(q.env) == 0 && harmlessEnv(p.env)))
}

// settable matches a variable that the request itself can set: a lower-case name or a positional parameter.
var settable = lazy.Regexp(`\$\{?[a-z0-9_@*]`)
