package policy

import (
	"net/url"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Suggest gives the patterns that answering "always" would add: one for each
// part that is not yet allowed, wide enough to spare the next question of the
// same sort and no wider. A part that no pattern could allow gets none.
func Suggest(rules Rules, req Request) []string {
	j, parts := newJudge(rules, req), req.parts()
	if req.Action == Own || j.refusal(parts) != "" || j.isCheck(parts) {
		return nil
	}
	return j.suggest(parts)
}

// maxSuggestions is more than a person would read before answering.
const maxSuggestions = 100

func (j *judge) suggest(parts []part) (patterns []string) {
	for _, p := range parts {
		if reason, _ := j.grant(p); reason == "" && !j.passesThrough(p) && len(patterns) < maxSuggestions {
			patterns = append(patterns, j.adopt(p)...)
		}
		if _, whole := j.grant(p); !whole {
			patterns = append(patterns, j.suggest(p.inner)...)
		}
	}
	return patterns
}

// adopt adds to the judge's patterns the first candidate that allows a part.
func (j *judge) adopt(p part) []string {
	if j.doubtful(p) || p.action == Edit {
		return nil
	}
	for _, source := range candidates(p) {
		if pat, err := j.req.pattern(source); err == nil && j.matches(pat, p) {
			j.allow = append(j.allow, pat)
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
		for _, file := range p.at.resolve(p.words[1]) {
			// A folder near the top, such as a home, holds too much else.
			if dir := path.Dir(file); strings.Count(dir, "/") > 3 {
				all = append(all, "read "+quote(dir+"/")+"*")
			}
			all = append(all, "read "+spell(word{text: file, glob: p.words[1].glob}))
		}
	case Execute:
		if n := stem(p); n > 0 {
			all = append(all, spellCommand(p.env, p.words[:n])+" *")
		}
	}
	all = append(all, spellCommand(p.env, p.words))
	// A command too long to spell keeps as much of its start as will fit.
	for n := min(len(p.words), 8); n > 0; n-- {
		all = append(all, spellCommand(p.env, p.words[:n])+" *")
	}
	return all
}

// stem counts the words that say what sort of command a part is, or gives 0 if
// only the very command should be allowed.
func stem(p part) int {
	if len(p.words) < 2 {
		return 0
	}
	name, first := looseName(p.words[0].text), p.words[1]
	_, looks := readerNamed(name)
	switch {
	case p.names > 0:
		if p.script == "" && len(p.inner) == 1 && !among("find xargs", name) && stem(p.inner[0]) > 0 {
			return len(p.words) - len(p.inner[0].words) + stem(p.inner[0])
		}
		return 0
	case looks || among(`rm rmdir mv cp ln dd tee chmod chown truncate shred install rsync tar kill pkill killall curl wget
		ssh scp nc sed awk find cd export source . echo printf test [`, name):
		return 0
	case among("mkdir touch", name):
		return 1
	case name == "git":
		return throughWord(p.words, gitSubcommand(p.words))
	case among("run exec x dlx tool mod compose pip -m", first.text), name == "gh":
		return throughWord(p.words, 2)
	case among("sh bash zsh node deno bun ruby perl php go npm npx pnpm yarn cargo docker kubectl make uv uvx pip pip3", name),
		strings.HasPrefix(name, "python"),
		strings.Trim(first.text, "abcdefghijklmnopqrstuvwxyz-") == "" && !first.option():
		return throughWord(p.words, 1)
	}
	return 1
}

// throughWord is the stem that ends with words[i], if that is a plain operand.
func throughWord(words []word, i int) int {
	if i >= len(words) || words[i].option() || words[i].text == "-" || !allFixed(words[:i+1]) {
		return 0
	}
	return i + 1
}

func spellCommand(env, words []word) string {
	var out []string
	for _, w := range env {
		if name, _ := w.assigns(); !harmlessVariable(name) {
			w.text = strings.TrimPrefix(w.text, name+"=")
			out = append(out, name+"="+spell(w))
		}
	}
	for _, w := range words {
		out = append(out, spell(w))
	}
	return strings.Join(slices.CompactFunc(out, func(a, b string) bool { return a == "*" && b == "*" }), " ")
}

// spell writes the narrowest pattern word that matches w.
func spell(w word) string {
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

// quote gives * for text that one line of a pattern cannot hold.
func quote(text string) string {
	quoted, err := syntax.Quote(text, syntax.LangPOSIX)
	if err != nil || strings.Contains(text, "\n") {
		return "*"
	}
	return quoted
}
