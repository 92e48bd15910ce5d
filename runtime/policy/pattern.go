package policy

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// This file parses permission patterns, and matches those that allow. deny.go matches those that deny.

// A pattern is a parsed permission pattern. [ValidPattern] describes the syntax.
type pattern struct {
	source string // source is the pattern as it was typed.
	env    []word // env holds the NAME=value words that come before the program.
	words  []word
}

// longestPattern keeps the time for matching proportional to the command's length.
const longestPattern = 2048

// ValidPattern says what is wrong with a permission pattern, if anything.
//
// A pattern is one command, quoted as in a shell. A lone * stands for any
// arguments or none, and a * within a word for any text in that word. Requests
// that are not commands are spelled "read PATH", "edit PATH", "fetch URL",
// "scope PATH" and "tool SERVER/TOOL". An allowing pattern must match the whole
// command. A denying one need only match its start, with options in any place,
// and denies any scope that lies in its path or could hold it.
func ValidPattern(pattern string) error {
	_, err := Request{}.parsePattern(pattern)
	return err
}

// parsePattern parses a pattern. The request supplies the values of variables such as $TMPDIR and $PWD.
func (r Request) parsePattern(source string) (pattern, error) {
	p := pattern{source: source}
	s := r.shell()
	text := strings.TrimSpace(source)
	if len(text) > longestPattern {
		return p, fmt.Errorf("a pattern is longer than %d bytes: end it with * instead", longestPattern)
	}
	if strings.Contains(text, "\n") {
		return p, fmt.Errorf("pattern %q has several lines: write one pattern for each command", source)
	}
	parser := idleParsers.Get().(*syntax.Parser)
	for parsed, err := range parser.WordsSeq(strings.NewReader(text)) {
		if err != nil {
			return p, fmt.Errorf("pattern %q is not one command (%w): write a pattern for each part of a list or pipe, "+
				"without redirections, and quote special characters", source, err)
		}
		w := unquote(text, parsed, s.lookup)
		if _, isAssignment := w.assignedName(); isAssignment && len(p.words) == 0 {
			p.env = append(p.env, w)
		} else {
			p.words = append(p.words, w)
		}
	}
	idleParsers.Put(parser)
	if len(p.env)+len(p.words) == 0 {
		return p, errors.New(`a pattern is empty: write a command, such as "go test *"`)
	}
	return p, nil
}

// parsePatterns parses lists of patterns. It skips invalid ones, since those were refused when they were entered.
func (r Request) parsePatterns(lists ...[]string) []pattern {
	var all []pattern
	for _, source := range slices.Concat(lists...) {
		if p, err := r.parsePattern(source); err == nil {
			all = append(all, p)
		}
	}
	return all
}

// isStar reports whether a pattern's word is a lone *, which stands for any arguments or none.
func (w word) isStar() bool { return w.glob && strings.Trim(w.text, "*") == "" }

// allows reports whether the pattern matches all of a command.
func (p pattern) allows(env, words []word) bool {
	if !p.allowsEnv(env) {
		return false
	}
	// matched[i] says that the first i words of the pattern match the command's words so far.
	matched := make([]bool, len(p.words)+1)
	matched[0] = true
	p.skipStars(matched)
	for n, w := range words {
		isProgram := n == 0
		// The loop runs backwards, so that matched[i-1] still has its value from before this word.
		for i := len(p.words); i >= 0; i-- {
			starTakesWord := i < len(p.words) && matched[i] && p.words[i].isStar()
			advances := i > 0 && matched[i-1] && p.words[i-1].allowsWord(w, isProgram)
			matched[i] = starTakesWord || advances
		}
		p.skipStars(matched)
	}
	return matched[len(p.words)]
}

// skipStars lets each lone * match no word: if the words before it are matched, it marks the * as matched too.
func (p pattern) skipStars(matched []bool) {
	for i, w := range p.words {
		matched[i+1] = matched[i+1] || (matched[i] && w.isStar())
	}
}

// allowsEnv reports whether a command has each of the pattern's assignments, and no others but harmless ones.
func (p pattern) allowsEnv(env []word) bool {
	for _, want := range p.env {
		if !slices.ContainsFunc(env, want.allowsAssignment) {
			return false
		}
	}
	for _, got := range env {
		isInPattern := slices.ContainsFunc(p.env, func(want word) bool { return want.allowsAssignment(got) })
		if !isInPattern && !isHarmlessEnv([]word{got}) {
			return false
		}
	}
	return true
}

// allowsAssignment reports whether a NAME=value word of an allowing pattern matches one of a command. NAME=* matches
// any value, even one that is not known.
func (w word) allowsAssignment(got word) bool {
	name, _ := w.assignedName()
	allowsAnyValue := w.glob && w.text == name+"=*"
	if allowsAnyValue && strings.HasPrefix(got.text, name+"=") {
		return true
	}
	const isProgram = false
	return w.allowsWord(got, isProgram)
}

// allowsWord reports whether a word of an allowing pattern matches a word of a command.
func (w word) allowsWord(got word, isProgram bool) bool {
	switch {
	case w.dynamic || got.dynamic:
		return w == got
	case isProgram && programName(got.text) == w.text:
		return true
	case !w.glob:
		// A quoted * in the pattern does not allow an unquoted one, which the shell would expand.
		return w.text == got.text && !got.hasWildcard()
	}
	// "scripts/*" does not cover "scripts/../x".
	return countParentSteps(got.text) <= countParentSteps(w.text) && w.matchesText(got.text)
}

// hasWildcard reports whether a word is a glob with a * in it.
func (w word) hasWildcard() bool { return w.glob && strings.Contains(w.text, "*") }

// countParentSteps counts the names in a path that are "..".
func countParentSteps(p string) int {
	count := 0
	for name := range strings.SplitSeq(p, "/") {
		if name == ".." {
			count++
		}
	}
	return count
}

// literalWords counts the words at the start of the pattern that hold no wildcard.
func (p pattern) literalWords() int {
	if i := slices.IndexFunc(p.words, word.hasWildcard); i >= 0 {
		return i
	}
	return len(p.words)
}

// matchesText reports whether a pattern's word matches a text.
func (w word) matchesText(text string) bool {
	if !w.glob {
		return w.text == text
	}
	scheme, hostAndPath, isURL := strings.Cut(w.text, "://")
	if !isURL {
		return matchesWildcard(w.text, text)
	}
	// A URL is matched piece by piece, so that a path or a user name cannot be taken for the host.
	host, urlPath, hasPath := strings.Cut(hostAndPath, "/")
	u, err := url.Parse(text)
	if err != nil {
		return false
	}
	schemeMatches := matchesWildcard(strings.ToLower(scheme), u.Scheme)
	hostMatches := matchesWildcard(strings.ToLower(host), hostOf(u))
	pathMatches := !hasPath || matchesWildcard("/"+urlPath, u.RequestURI())
	return schemeMatches && hostMatches && pathMatches
}

// hostOf returns a URL's host in lower case, without a final dot or its scheme's default port.
func hostOf(u *url.URL) string {
	host := strings.ToLower(u.Host)
	if (u.Scheme == "https" && u.Port() == "443") || (u.Scheme == "http" && u.Port() == "80") {
		host = strings.TrimSuffix(host, ":"+u.Port())
	}
	return strings.TrimSuffix(host, ".")
}

// matchesWildcard reports whether text matches a glob in which only * is special.
func matchesWildcard(glob, text string) bool {
	pieces := strings.Split(glob, "*")
	if len(pieces) == 1 {
		return text == glob
	}
	first, middle, last := pieces[0], pieces[1:len(pieces)-1], pieces[len(pieces)-1]
	unmatched, found := strings.CutPrefix(text, first)
	if !found {
		return false
	}
	for _, piece := range middle {
		_, unmatched, found = strings.Cut(unmatched, piece)
		if !found {
			return false
		}
	}
	return strings.HasSuffix(unmatched, last)
}
