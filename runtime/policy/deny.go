package policy

import (
	"path"
	"slices"
	"strings"
)

// Denied returns the first pattern that matches any part of a command, however that part is wrapped or quoted.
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

// certainty says how a word whose value is not known is compared with a deny pattern.
type certainty bool

const (
	certainly certainty = false // Such a word matches only its own text.
	possibly  certainty = true  // Such a word matches whatever it could become.
)

// denies returns the text of the first pattern that matches a part, or that matches a file which the part reads.
func (r Request) denies(patterns []pattern, p part, how certainty) (source string, denied bool) {
	if len(patterns) == 0 {
		return "", false
	}
	spellings := r.spellings(p)
	files, _ := readsOf(p)
	for _, file := range files {
		spellings = append(spellings, r.spellings(accessPart(Read, file, p.folders))...)
	}
	for _, pat := range patterns {
		matches := func(words []word) bool { return pat.denies(p.env, words, how) }
		if (how == possibly && p.unknown) || slices.ContainsFunc(spellings, matches) || pat.deniesScope(p) {
			return pat.source, true
		}
	}
	return "", false
}

// denies reports whether a deny pattern matches the start of a command, with its options in any place.
func (p pattern) denies(env, words []word, how certainty) bool {
	for _, want := range p.env {
		if !slices.ContainsFunc(env, func(got word) bool { return want.matchesForDenial(got, how) }) {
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

// deniesScope reports whether a request for scope could cover any file that the pattern names.
func (p pattern) deniesScope(asked part) bool {
	return asked.action == Scope && len(p.words) > 1 && p.words[0].text == string(Scope) &&
		overlap(p.words[1].text, asked.words[1].text)
}

// gitOperands leaves out git's own options. It keeps them if one of them has a value that is not known.
func gitOperands(words []word) []word {
	start := gitSubcommand(words)
	if slices.ContainsFunc(words[1:start], func(w word) bool { return w.dynamic }) {
		return words[1:]
	}
	return words[start:]
}

// namesProgram reports whether the first word of a deny pattern matches a program. Unless the word is a glob for a
// path, the folder and the letter case do not count.
func (w word) namesProgram(text string) bool {
	if w.glob && strings.Contains(w.text, "/") {
		return wildcard(path.Clean(w.text), path.Clean(text))
	}
	return word{text: looseName(w.text), glob: w.glob}.matchesText(looseName(text))
}

// deniesArguments reports whether the options in want are anywhere in all, and its other words start the operands.
func deniesArguments(want, all, operands []word, how certainty) bool {
	return hasOptions(want, all, how) && startsWith(slices.DeleteFunc(slices.Clone(want), word.option), operands, how)
}

// hasOptions reports whether each of a pattern's options is somewhere among the arguments. It finds "-rf" in "-fr" and
// in "-r -f" too.
func hasOptions(want, args []word, how certainty) bool {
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
		isOption := func(arg word) bool { return w.matchesForDenial(arg, how) || strings.HasPrefix(arg.text, w.text+"=") }
		if !slices.ContainsFunc(args, isOption) {
			return false
		}
	}
	return true
}

// startsWith reports whether the arguments start with a pattern's operands. It skips options, and any word that may be
// an option's value.
func startsWith(want, args []word, how certainty) bool {
	p := pattern{words: want}
	// matched[i] says that the first i words of want match the arguments so far.
	matched := make([]bool, len(want)+1)
	matched[0] = true
	p.skipStars(matched)
	for n, arg := range args {
		if matched[len(want)] {
			break
		}
		if how == possibly && arg.dynamic && slices.Contains(matched, true) {
			return true
		}
		skipped := arg.option() || strings.HasPrefix(arg.text, "+") ||
			(n > 0 && args[n-1].option() && !strings.Contains(args[n-1].text, "="))
		for i := len(want); i >= 0; i-- {
			stays := matched[i] && (skipped || want[i].star())
			matched[i] = stays || (i > 0 && matched[i-1] && want[i-1].matchesForDenial(arg, how))
		}
		p.skipStars(matched)
	}
	return matched[len(want)]
}

// matchesForDenial reports whether a word of a deny pattern matches an argument.
func (w word) matchesForDenial(arg word, how certainty) bool {
	if w.matchesText(arg.text) ||
		(!w.glob && w.text != "" && arg.text != "" && path.Clean(w.text) == path.Clean(arg.text)) {
		return true
	}
	if how == certainly || arg.fixed() {
		return false
	}
	// The argument may be a glob that expands to the word. One that path.Match cannot read as a shell does may match too.
	expands, err := path.Match(arg.text, w.text)
	return arg.dynamic || expands || err != nil || strings.Contains(arg.text, "[!")
}
