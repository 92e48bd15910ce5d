package policy

import (
	"net/url"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Suggest returns the patterns that the answer "always" would add. There is one for each part that is not yet allowed,
// unless no pattern could allow it. Each is just wide enough to cover the next request of the same kind.
func Suggest(rules Rules, req Request) []string {
	e, parts := newEvaluator(rules, req), req.parts()
	if req.Action == Own || e.denialReason(parts) != "" || e.isCheck(parts) {
		return nil
	}
	return e.suggest(parts)
}

// maxSuggestions is more than a person would read before answering.
const maxSuggestions = 100

func (e *evaluator) suggest(parts []part) (patterns []string) {
	for _, p := range parts {
		if reason, _ := e.allowReason(p); reason == "" && !e.onlyWraps(p) && len(patterns) < maxSuggestions {
			patterns = append(patterns, e.addPatternFor(p)...)
		}
		if _, whole := e.allowReason(p); !whole {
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
		if pat, err := e.req.pattern(source); err == nil && e.matches(pat, p) {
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
		if u, err := url.Parse(p.words[1].text); err == nil && u.Host != "" {
			all = append(all, "fetch "+quote(u.Scheme+"://"+hostOf(u)+"/")+"*")
		}
	case Read:
		for _, file := range p.folders.resolve(p.words[1]) {
			// A folder near the top, such as a home, holds too much else.
			if dir := path.Dir(file); strings.Count(dir, "/") > 3 {
				all = append(all, "read "+quote(dir+"/")+"*")
			}
			all = append(all, "read "+patternWord(word{text: file, glob: p.words[1].glob}))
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

// commandPrefixLength counts the words that say what kind of command a part is. It returns 0 if only that exact
// command should be allowed.
func commandPrefixLength(p part) int {
	if len(p.words) < 2 {
		return 0
	}
	name, first := looseName(p.words[0].text), p.words[1]
	_, onlyReads := readOnlyProgramNamed(name)
	switch {
	case p.wordsToName > 0: // For a wrapper, the prefix reaches into the command that it wraps.
		if p.script == "" && len(p.inner) == 1 && !inList("find xargs", name) && commandPrefixLength(p.inner[0]) > 0 {
			return len(p.words) - len(p.inner[0].words) + commandPrefixLength(p.inner[0])
		}
		return 0
	case onlyReads || inList(`rm rmdir mv cp ln dd tee chmod chown truncate shred install rsync tar kill pkill
		killall curl wget ssh scp nc sed awk find cd export source . echo printf test [`, name):
		return 0
	case inList("mkdir touch", name):
		return 1
	case name == "git":
		return prefixThrough(p.words, gitSubcommand(p.words))
	case inList("run exec x dlx tool mod compose pip -m", first.text), name == "gh":
		return prefixThrough(p.words, 2)
	case inList("sh bash zsh node deno bun ruby perl php", name),
		inList("go npm npx pnpm yarn cargo docker kubectl make uv uvx pip pip3", name),
		strings.HasPrefix(name, "python"),
		strings.Trim(first.text, "abcdefghijklmnopqrstuvwxyz-") == "" && !first.option():
		// The first argument is a script or a subcommand.
		return prefixThrough(p.words, 1)
	}
	return 1
}

// prefixThrough returns the length of the prefix that ends with words[i], or 0 if that word is not a plain operand.
func prefixThrough(words []word, i int) int {
	if i >= len(words) || words[i].option() || words[i].text == "-" || !allFixed(words[:i+1]) {
		return 0
	}
	return i + 1
}

func patternFor(env, words []word) string {
	var out []string
	for _, w := range env {
		if name, _ := w.assigns(); !harmlessVariable(name) {
			w.text = strings.TrimPrefix(w.text, name+"=")
			out = append(out, name+"="+patternWord(w))
		}
	}
	for _, w := range words {
		out = append(out, patternWord(w))
	}
	return strings.Join(slices.CompactFunc(out, func(a, b string) bool { return a == "*" && b == "*" }), " ")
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
