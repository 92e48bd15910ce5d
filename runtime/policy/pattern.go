package policy

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// pattern is a parsed permission pattern.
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
	_, err := Request{}.pattern(pattern)
	return err
}

func (r Request) pattern(source string) (pattern, error) {
	p, s, text := pattern{source: source}, r.shell(), strings.TrimSpace(source)
	if len(text) > longestPattern {
		return p, fmt.Errorf("a pattern is longer than %d bytes: end it with * instead", longestPattern)
	}
	if strings.Contains(text, "\n") {
		return p, fmt.Errorf("pattern %q has several lines: write one pattern for each command", source)
	}
	for parsed, err := range syntax.NewParser().WordsSeq(strings.NewReader(text)) {
		if err != nil {
			return p, fmt.Errorf("pattern %q is not one command (%w): write a pattern for each part of a list or pipe, "+
				"without redirections, and quote special characters", source, err)
		}
		w := unquote(text, parsed, s.lookup)
		if _, ok := w.assigns(); ok && len(p.words) == 0 {
			p.env = append(p.env, w)
		} else {
			p.words = append(p.words, w)
		}
	}
	if len(p.env)+len(p.words) == 0 {
		return p, errors.New(`a pattern is empty: write a command, such as "go test *"`)
	}
	return p, nil
}

// patterns parses lists of patterns. It skips any that is not valid, since those were refused when they were entered.
func (r Request) patterns(lists ...[]string) []pattern {
	var all []pattern
	for _, source := range slices.Concat(lists...) {
		if p, err := r.pattern(source); err == nil {
			all = append(all, p)
		}
	}
	return all
}

// star reports whether a pattern's word is a lone *, which stands for any arguments or none.
func (w word) star() bool { return w.glob && strings.Trim(w.text, "*") == "" }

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
		for i := len(p.words); i >= 0; i-- {
			stays := i < len(p.words) && matched[i] && p.words[i].star()
			matched[i] = stays || (i > 0 && matched[i-1] && p.words[i-1].allowsWord(w, n == 0))
		}
		p.skipStars(matched)
	}
	return matched[len(p.words)]
}

// skipStars lets each lone * match no word: if the words before it are matched, it marks the * as matched too.
func (p pattern) skipStars(matched []bool) {
	for i, w := range p.words {
		matched[i+1] = matched[i+1] || (matched[i] && w.star())
	}
}

// allowsEnv reports whether the pattern names every assignment that could change what the command runs.
func (p pattern) allowsEnv(env []word) bool {
	matches := func(want, got word) bool {
		name, _ := want.assigns()
		return want.allowsWord(got, false) || (want.glob && want.text == name+"=*" && strings.HasPrefix(got.text, name+"="))
	}
	for _, want := range p.env {
		if !slices.ContainsFunc(env, func(got word) bool { return matches(want, got) }) {
			return false
		}
	}
	return !slices.ContainsFunc(env, func(got word) bool {
		return !harmlessEnv([]word{got}) && !slices.ContainsFunc(p.env, func(want word) bool { return matches(want, got) })
	})
}

// allowsWord reports whether a word of an allowing pattern matches a word of a command.
func (w word) allowsWord(got word, isProgram bool) bool {
	switch {
	case w.dynamic || got.dynamic:
		return w == got
	case isProgram && programName(got.text) == w.text:
		return true
	case !w.glob:
		return w.text == got.text && (!got.glob || !strings.Contains(got.text, "*"))
	}
	// "scripts/*" does not cover "scripts/../x".
	return countParentSteps(got.text) <= countParentSteps(w.text) && w.matchesText(got.text)
}

func countParentSteps(p string) int { return strings.Count("/"+p+"/", "/../") }

// literalWords counts the words at the start of the pattern that hold no wildcard.
func (p pattern) literalWords() int {
	if i := slices.IndexFunc(p.words, func(w word) bool { return w.glob && strings.Contains(w.text, "*") }); i >= 0 {
		return i
	}
	return len(p.words)
}

// matchesText reports whether a pattern's word matches a text.
func (w word) matchesText(text string) bool {
	scheme, rest, isURL := strings.Cut(w.text, "://")
	if !w.glob || !isURL {
		return w.text == text || (w.glob && wildcard(w.text, text))
	}
	// A URL is matched piece by piece, so that a path or a user name cannot be taken for the host.
	host, tail, hasPath := strings.Cut(rest, "/")
	u, err := url.Parse(text)
	return err == nil && wildcard(strings.ToLower(scheme), u.Scheme) && wildcard(strings.ToLower(host), hostOf(u)) &&
		(!hasPath || wildcard("/"+tail, u.RequestURI()))
}

// hostOf returns a URL's host in lower case, without a final dot or its scheme's default port.
func hostOf(u *url.URL) string {
	host := strings.ToLower(u.Host)
	if (u.Scheme == "https" && u.Port() == "443") || (u.Scheme == "http" && u.Port() == "80") {
		host = strings.TrimSuffix(host, ":"+u.Port())
	}
	return strings.TrimSuffix(host, ".")
}

// wildcard matches text against a glob in which only * is special.
func wildcard(glob, text string) bool {
	pieces := strings.Split(glob, "*")
	text, ok := strings.CutPrefix(text, pieces[0])
	if len(pieces) == 1 {
		return ok && text == ""
	}
	for _, piece := range pieces[1 : len(pieces)-1] {
		if ok {
			_, text, ok = strings.Cut(text, piece)
		}
	}
	return ok && strings.HasSuffix(text, pieces[len(pieces)-1])
}
