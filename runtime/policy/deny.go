package policy

import (
	"path"
	"slices"
	"strings"
)

// Denied gives the first of the patterns that some part of a command matches,
// however it is wrapped or quoted.
func Denied(deny []string, command string) (pattern string, denied bool) {
	r := Request{Action: Execute, Command: command, Root: "/workspace"}
	patterns := r.patterns(deny)
	for p := range everyPart(r.parse(command)) {
		pattern, denied = r.denies(patterns, p, certainly)
		if denied {
			break
		}
	}
	return pattern, denied
}

// strictness is how words whose value is not known count against a denial.
type strictness bool

const (
	certainly strictness = false // they match nothing but their own text
	possibly  strictness = true  // they match whatever they could become
)

func (r Request) denies(patterns []pattern, p part, how strictness) (source string, denied bool) {
	if len(patterns) == 0 {
		return "", false
	}
	spellings := r.spellings(p)
	files, _ := readsOf(p)
	for _, file := range files {
		spellings = append(spellings, r.spellings(access(Read, file, p.at))...)
	}
	for _, pat := range patterns {
		matches := func(words []word) bool { return pat.denies(p.env, words, how) }
		if (how == possibly && p.hidden) || slices.ContainsFunc(spellings, matches) || pat.deniesScope(p) {
			return pat.source, true
		}
	}
	return "", false
}

func (p pattern) denies(env, words []word, how strictness) bool {
	for _, want := range p.env {
		if !slices.ContainsFunc(env, func(got word) bool { return want.meets(got, how) }) {
			return false
		}
	}
	switch {
	case len(p.words) == 0:
		return true
	case len(words) == 0:
		return false
	case p.words[0].star():
		return deniesArguments(p.words, words, words, how)
	case !p.words[0].namesProgram(words[0].text):
		return false
	case looseName(words[0].text) == "git":
		return deniesArguments(p.words[gitSubcommand(p.words):], words[1:], gitOperands(words), how) &&
			hasOptions(p.words[1:], words[1:], how)
	}
	return deniesArguments(p.words[1:], words[1:], words[1:], how)
}

// deniesScope reports whether a part asks for scope that has any file in common with what the pattern names.
func (p pattern) deniesScope(asked part) bool {
	return asked.action == Scope && len(p.words) > 1 && p.words[0].text == string(Scope) &&
		overlap(p.words[1].text, asked.words[1].text)
}

// gitOperands drops git's own options, unless one of them could be anything.
func gitOperands(words []word) []word {
	start := gitSubcommand(words)
	if slices.ContainsFunc(words[1:start], func(w word) bool { return w.dynamic }) {
		return words[1:]
	}
	return words[start:]
}

func (w word) namesProgram(text string) bool {
	if w.glob && strings.Contains(w.text, "/") {
		return wildcard(path.Clean(w.text), path.Clean(text))
	}
	return word{text: looseName(w.text), glob: w.glob}.spells(looseName(text))
}

func deniesArguments(want, all, operands []word, how strictness) bool {
	return hasOptions(want, all, how) && startsWith(slices.DeleteFunc(slices.Clone(want), word.option), operands, how)
}

// hasOptions finds each of a pattern's options anywhere among the arguments,
// and "-rf" in "-fr" or "-r -f" too.
func hasOptions(want, args []word, how strictness) bool {
	var letters strings.Builder
	for _, arg := range args {
		if arg.option() && arg.text[1] != '-' {
			letters.WriteString(arg.text[1:])
		}
	}
	for _, w := range want {
		if !w.option() || (w.text[1] != '-' && strings.Trim(w.text[1:], letters.String()) == "") {
			continue
		}
		if !slices.ContainsFunc(
			args,
			func(arg word) bool { return w.meets(arg, how) || strings.HasPrefix(arg.text, w.text+"=") },
		) {
			return false
		}
	}
	return true
}

// startsWith finds a pattern's operands at the start of the arguments, passing
// over options and over a word that may be an option's value.
func startsWith(want, args []word, how strictness) bool {
	p := pattern{words: want}
	reach := make([]bool, len(want)+1)
	reach[0] = true
	p.passStars(reach)
	for n, arg := range args {
		if reach[len(want)] {
			break
		}
		if how == possibly && arg.dynamic && slices.Contains(reach, true) {
			return true
		}
		passed := arg.option() || strings.HasPrefix(arg.text, "+") ||
			(n > 0 && args[n-1].option() && !strings.Contains(args[n-1].text, "="))
		for i := len(want); i >= 0; i-- {
			stays := reach[i] && (passed || want[i].star())
			reach[i] = stays || (i > 0 && reach[i-1] && want[i-1].meets(arg, how))
		}
		p.passStars(reach)
	}
	return reach[len(want)]
}

// meets reports whether a denying pattern's word matches an argument.
func (w word) meets(arg word, how strictness) bool {
	if w.spells(arg.text) || (!w.glob && w.text != "" && arg.text != "" && path.Clean(w.text) == path.Clean(arg.text)) {
		return true
	}
	if how == certainly || arg.fixed() {
		return false
	}
	expands, err := path.Match(arg.text, w.text)
	return arg.dynamic || expands || err != nil || strings.Contains(arg.text, "[!")
}
