package policy

import (
	"net/url"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Suggest returns the patterns that the answer "always" would add. There is one for each part that is not yet allowed,
// unless an earlier pattern covers it or no pattern could allow it. Each is just wide enough to cover the next request
// of the same kind. There are none for a request that a deny pattern or the role forbids.
func Suggest(rules Rules, req Request) []string {
	e := newEvaluator(rules, req)
	parts := req.parts()
	if req.Action == Own || e.denialReason(parts) != "" || e.isCheck(parts) {
		return nil
	}
	e.parseAllowRules()
	return e.suggest(parts)
}

// maxSuggestions is more than a person would read before answering.
const maxSuggestions = 100

// suggest returns patterns for the parts that are not allowed. It also adds them to the evaluator's allow patterns, so
// that no pattern is suggested for a part that an earlier suggestion covers.
func (e *evaluator) suggest(parts []part) (patterns []string) {
	for _, p := range parts {
		reason, _ := e.allowReason(p)
		needsPattern := reason == "" && !e.onlyWraps(p)
		if needsPattern && len(patterns) < maxSuggestions {
			patterns = append(patterns, e.addPatternFor(p)...)
		}
		// The part is judged again, because the new pattern may cover its inner commands.
		if _, coversInner := e.allowReason(p); !coversInner {
			patterns = append(patterns, e.suggest(p.inner)...)
		}
	}
	return patterns
}

// addPatternFor finds the first candidate that allows a part, and adds it to the allow patterns. It returns a list of
// that one pattern, or nil if there is none.
func (e *evaluator) addPatternFor(p part) []string {
	if e.cannotMatchPattern(p) || p.action == Edit {
		return nil
	}
	for _, source := range candidates(p) {
		if pat, err := e.req.parsePattern(source); err == nil && e.matches(pat, p) {
			e.allow = append(e.allow, pat)
			return []string{source}
		}
	}
	return nil
}

// candidates lists patterns for a part, the best first.
func candidates(p part) []string {
	var all []string
	switch p.action {
	case Fetch:
		if u, err := url.Parse(p.object().text); err == nil && u.Host != "" {
			all = append(all, "fetch "+quote(u.Scheme+"://"+hostOf(u)+"/")+"*")
		}
	case Read:
		for _, file := range p.folders.resolve(p.object()) {
			// A folder near the top, such as /home/me/.ssh, is not suggested whole, because it holds too much else.
			const minFolderDepth = 4
			if dir := path.Dir(file); strings.Count(dir, "/") >= minFolderDepth {
				all = append(all, "read "+quote(dir+"/")+"*")
			}
			all = append(all, "read "+patternWord(word{text: file, glob: p.object().glob}))
		}
	case Execute:
		if n := commandPrefixLength(p); n > 0 {
			all = append(all, patternFor(p.env, p.words[:n])+" *")
		}
	}
	all = append(all, patternFor(p.env, p.words))
	// If the command is too long for a pattern, the pattern keeps as much of its start as fits.
	const maxKeptWords = 8
	for n := min(len(p.words), maxKeptWords); n > 0; n-- {
		all = append(all, patternFor(p.env, p.words[:n])+" *")
	}
	return all
}

// commandPrefixLength counts the words that say what kind of command a part is. For `go test ./...` it returns 2, and
// the suggestion is "go test *". It returns 0 if only that exact command should be allowed.
func commandPrefixLength(p part) int {
	if len(p.words) < 2 {
		return 0
	}
	name := looseName(p.words[0].text)
	firstArg := p.words[1]
	_, isReadOnlyProgram := readOnlyProgramNamed(name)
	looksLikeSubcommand := strings.Trim(firstArg.text, "abcdefghijklmnopqrstuvwxyz-") == "" && !firstArg.isOption()
	switch {
	case p.minLiteralWords > 0: // The part is a wrapper, and the prefix must reach into the command that it wraps.
		endsWithInnerCommand := p.script == "" && len(p.inner) == 1 && !inList("find xargs", name)
		if !endsWithInnerCommand {
			return 0
		}
		inner := p.inner[0]
		innerPrefix := commandPrefixLength(inner)
		if innerPrefix == 0 {
			return 0
		}
		wrapperLength := len(p.words) - len(inner.words)
		return wrapperLength + innerPrefix
	case isReadOnlyProgram || inList(`rm rmdir mv cp ln dd tee chmod chown truncate shred install rsync tar kill pkill
		killall curl wget ssh scp nc sed awk find cd export source . echo printf test [`, name):
		// With these programs, the arguments decide whether the command is safe.
		return 0
	case inList("mkdir touch", name):
		return 1
	case name == "git":
		return prefixThrough(p.words, gitSubcommandIndex(p.words))
	case inList("run exec x dlx tool mod compose pip -m", firstArg.text), name == "gh":
		// It takes two arguments to say what is run, as in `npm run build` and `gh pr view`.
		return prefixThrough(p.words, 2)
	case inList("sh bash zsh node deno bun ruby perl php", name),
		inList("go npm npx pnpm yarn cargo docker kubectl make uv uvx pip pip3", name),
		strings.HasPrefix(name, "python"),
		looksLikeSubcommand:
		// The first argument is a script or a subcommand.
		return prefixThrough(p.words, 1)
	}
	return 1
}

// prefixThrough returns the length of the prefix that ends with words[i]. It returns 0 if that word is not a plain
// operand, or if any word of the prefix is not fixed.
func prefixThrough(words []word, i int) int {
	if i >= len(words) || words[i].isOption() || words[i].text == "-" || !allFixed(words[:i+1]) {
		return 0
	}
	return i + 1
}

// patternFor returns the narrowest pattern that matches a command. It leaves out harmless assignments.
func patternFor(env, words []word) string {
	var out []string
	for _, w := range env {
		if name, _ := w.assignedName(); !isHarmlessVariable(name) {
			w.text = strings.TrimPrefix(w.text, name+"=")
			out = append(out, name+"="+patternWord(w))
		}
	}
	for _, w := range words {
		out = append(out, patternWord(w))
	}
	out = slices.CompactFunc(out, func(a, b string) bool { return a == "*" && b == "*" }) // "* *" says no more than "*".
	return strings.Join(out, " ")
}

// patternWord returns the narrowest word of a pattern that matches w.
func patternWord(w word) string {
	if w.dynamic {
		return "*"
	}
	if !w.glob {
		return quote(w.text)
	}
	pieces := strings.Split(w.text, "*")
	for i, piece := range pieces {
		if piece != "" {
			pieces[i] = quote(piece)
		}
	}
	return strings.Join(pieces, "*")
}

// quote quotes a text for a pattern. It returns * for a text that cannot be written on one line.
func quote(text string) string {
	quoted, err := syntax.Quote(text, syntax.LangPOSIX)
	if err != nil || strings.Contains(text, "\n") {
		return "*"
	}
	return quoted
}
