package policy

import (
	"path"
	"slices"
	"strings"
)

// This file matches deny patterns. They match more loosely than allow patterns do: "git push -f" also denies
// `git -C sub push origin -f`.

// Denied returns a pattern that matches some part of a command, even if that part is wrapped or quoted.
func Denied(deny []string, command string) (pattern string, denied bool) {
	r := Request{Action: Execute, Command: command, Root: "/workspace"} // Relative paths need a root, and any will do.
	patterns := r.parsePatterns(deny)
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
	couldBeAnyCommand := how == possibly && p.unknown
	for _, pat := range patterns {
		matches := func(words []word) bool { return pat.denies(p.env, words, how) }
		if couldBeAnyCommand || slices.ContainsFunc(spellings, matches) || pat.deniesScope(p) {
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
	case len(p.words) == 0: // The pattern has only assignments, and they all match.
		return true
	case len(words) == 0:
		return false
	case p.words[0].isStar():
		return deniesArguments(p.words, words, words, how)
	case !p.words[0].namesProgram(words[0].text):
		return false
	case looseName(words[0].text) == "git":
		// git has options of its own before the subcommand, in the pattern as well as in the command.
		wantFromSubcommand := p.words[gitSubcommandIndex(p.words):]
		args := words[1:]
		return deniesArguments(wantFromSubcommand, args, gitOperands(words), how) && hasOptions(p.words[1:], args, how)
	}
	return deniesArguments(p.words[1:], words[1:], words[1:], how)
}

// deniesScope reports whether a request for scope overlaps the pattern's path, as [overlap] defines it.
func (p pattern) deniesScope(asked part) bool {
	isScopePattern := len(p.words) > 1 && p.words[0].text == string(Scope)
	if asked.action != Scope || !isScopePattern {
		return false
	}
	deniedPath := p.words[1].text
	return overlap(deniedPath, asked.object().text)
}

// gitOperands returns the words of a git command from the subcommand on. If one of git's own options has a value that
// is not known, it returns all the arguments, because that value could expand to a subcommand.
func gitOperands(words []word) []word {
	start := gitSubcommandIndex(words)
	if slices.ContainsFunc(words[1:start], func(w word) bool { return w.dynamic }) {
		return words[1:]
	}
	return words[start:]
}

// namesProgram reports whether the first word of a deny pattern matches a program. Unless the word is a glob for a
// path, the folder and the letter case do not count.
func (w word) namesProgram(text string) bool {
	if w.glob && strings.Contains(w.text, "/") {
		return matchesWildcard(path.Clean(w.text), path.Clean(text))
	}
	want := word{text: looseName(w.text), glob: w.glob}
	return want.matchesText(looseName(text))
}

// deniesArguments reports whether want, which holds a deny pattern's arguments, matches a command's arguments. Each
// option in want must be somewhere in allArgs. The other words in want must be at the start of operands.
func deniesArguments(want, allArgs, operands []word, how certainty) bool {
	wantOperands := slices.DeleteFunc(slices.Clone(want), word.isOption)
	return hasOptions(want, allArgs, how) && startsWith(wantOperands, operands, how)
}

// hasOptions reports whether each of a pattern's options is somewhere among the arguments. It finds "-rf" in "-fr" and
// in "-r -f" too.
func hasOptions(want, args []word, how certainty) bool {
	var letters strings.Builder // It holds the letters of all the short options in args.
	for _, arg := range args {
		if arg.isShortOption() {
			letters.WriteString(arg.text[1:])
		}
	}
	for _, w := range want {
		if !w.isOption() {
			continue
		}
		hasEveryLetter := w.isShortOption() && strings.Trim(w.text[1:], letters.String()) == ""
		isWanted := func(arg word) bool { return w.matchesForDenial(arg, how) || strings.HasPrefix(arg.text, w.text+"=") }
		if !hasEveryLetter && !slices.ContainsFunc(args, isWanted) {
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
			return true // The argument could expand to all the words that are still missing.
		}
		mayBeOptionValue := n > 0 && args[n-1].isOption() && !strings.Contains(args[n-1].text, "=")
		// An option can start with a plus sign too, as in `cargo +nightly publish`.
		maySkip := arg.isOption() || strings.HasPrefix(arg.text, "+") || mayBeOptionValue
		// The loop runs backwards, so that matched[i-1] still has its value from before this argument.
		for i := len(want); i >= 0; i-- {
			// matched[len(want)] is false here, so want[i] is never out of range.
			stays := matched[i] && (maySkip || want[i].isStar())
			advances := i > 0 && matched[i-1] && want[i-1].matchesForDenial(arg, how)
			matched[i] = stays || advances
		}
		p.skipStars(matched)
	}
	return matched[len(want)]
}

// matchesForDenial reports whether a word of a deny pattern matches an argument.
func (w word) matchesForDenial(arg word, how certainty) bool {
	isSamePath := !w.glob && w.text != "" && arg.text != "" && path.Clean(w.text) == path.Clean(arg.text)
	if isSamePath || w.matchesText(arg.text) {
		return true
	}
	if how == certainly || arg.isFixed() {
		return false
	}
	// The argument may be a glob that expands to the word. If path.Match cannot read that glob the way a shell would,
	// the glob is assumed to match.
	expandsToWord, err := path.Match(arg.text, w.text)
	isUnreadable := err != nil || strings.Contains(arg.text, "[!")
	return arg.dynamic || expandsToWord || isUnreadable
}
