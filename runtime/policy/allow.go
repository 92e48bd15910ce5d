package policy

import (
	"fmt"
	"slices"

	"github.com/muster/muster/runtime/lazy"
)

// This file decides which parts of a request the rules allow.

// splitAllowed returns the reasons for the parts that are allowed, and the parts that no rule allows.
func (e *evaluator) splitAllowed(parts []part) (reasons []string, undecided []part) {
	for _, p := range parts {
		reason, coversInner := e.allowReason(p)
		if reason == "" && !e.onlyWraps(p) {
			undecided = append(undecided, p)
			continue
		}
		if reason != "" {
			reasons = append(reasons, reason)
		}
		if !coversInner {
			innerReasons, innerUndecided := e.splitAllowed(p.inner)
			reasons = append(reasons, innerReasons...)
			undecided = append(undecided, innerUndecided...)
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

// allowReason says why a part is allowed. The reason is empty if it is not. coversInner says that the commands inside
// the part are allowed with it. Otherwise each of them needs a reason of its own.
func (e *evaluator) allowReason(p part) (reason string, coversInner bool) {
	switch {
	case slices.ContainsFunc(e.checks, p.isSameCommandAs):
		return reasonCheck, false
	case e.cannotMatchPattern(p):
		return "", false
	case p.action == Edit && e.req.isCertainlyInside(p.folders, p.object()):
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
		// This pattern allows the part itself. The search goes on unless it allows the inner commands too.
		reason = fmt.Sprintf("it matches %q", pat.source)
		if pat.literalWords() >= p.minLiteralWords && !e.anyCannotMatchPattern(p.inner) {
			return reason, true
		}
	}
	return reason, false
}

// matches reports whether an allow pattern matches a part.
func (e *evaluator) matches(pat pattern, p part) bool {
	if p.action == Read && len(p.folders.resolve(p.object())) > 1 {
		return false // The path may name one of several files, and the pattern might allow only some of them.
	}
	return slices.ContainsFunc(e.req.spellings(p), func(words []word) bool { return pat.allows(p.env, words) })
}

// anyCannotMatchPattern reports whether there is something in the parts, at any depth, that no pattern can allow.
func (e *evaluator) anyCannotMatchPattern(parts []part) bool {
	for p := range everyPart(parts) {
		mayWriteOutside := p.action == Edit && !e.req.isCertainlyInside(p.folders, p.object())
		if mayWriteOutside || e.cannotMatchPattern(p) {
			return true
		}
	}
	return false
}

// isSameCommandAs reports whether a part of a request is the same command as a part of a check. If the check sets no
// variables, the request may set harmless ones.
func (p part) isSameCommandAs(check part) bool {
	if p.action != Execute || check.action != Execute || p.unknown || p.unsupported {
		return false
	}
	// A command that uses a script's variable is never the same, because the request may have set that to anything.
	usesScriptVariable := func(w word) bool { return w.dynamic && scriptVariable().MatchString(w.text) }
	if !slices.Equal(p.words, check.words) || slices.ContainsFunc(p.words, usesScriptVariable) {
		return false
	}
	addsHarmlessEnv := len(check.env) == 0 && isHarmlessEnv(p.env)
	return slices.Equal(p.env, check.env) || addsHarmlessEnv
}

// scriptVariable matches a variable that the request itself can set: a lower-case name or a positional parameter.
var scriptVariable = lazy.Regexp(`\$\{?[a-z0-9_@*]`)
