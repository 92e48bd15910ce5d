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
	source string
	env    []word
	words  []word
}

// longestPattern keeps matching linear in the command.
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
			return p, fmt.Errorf(
				"pattern %q is not one command (%w): write a pattern for each part of a list or pipe, without redirections, and quote special characters",
				source,
				err,
			)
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

// patterns leaves out those that are not valid, which were refused when typed.
func (r Request) patterns(lists ...[]string) []pattern {
	var all []pattern
	for _, source := range slices.Concat(lists...) {
		if p, err := r.pattern(source); err == nil {
			all = append(all, p)
		}
	}
	return all
}

func (w word) star() bool { return w.glob && strings.Trim(w.text, "*") == "" }

// allows reports whether the pattern matches all of a command.
func (p pattern) allows(env, words []word) bool {
	if !p.allowsEnv(env) {
		return false
	}
	// reach[i] says that the words so far are matched by the pattern's first i.
	reach := make([]bool, len(p.words)+1)
	reach[0] = true
	p.passStars(reach)
	for n, w := range words {
		for i := len(p.words); i >= 0; i-- {
			stays := i < len(p.words) && reach[i] && p.words[i].star()
			reach[i] = stays || (i > 0 && reach[i-1] && p.words[i-1].allowsWord(w, n == 0))
		}
		p.passStars(reach)
	}
	return reach[len(p.words)]
}

func (p pattern) passStars(reach []bool) {
	for i, w := range p.words {
		reach[i+1] = reach[i+1] || (reach[i] && w.star())
	}
}

// allowsEnv wants each assignment that could change what runs to be spelled out.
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

func (w word) allowsWord(got word, program bool) bool {
	switch {
	case w.dynamic || got.dynamic:
		return w == got
	case program && programName(got.text) == w.text:
		return true
	case !w.glob:
		return w.text == got.text && (!got.glob || !strings.Contains(got.text, "*"))
	}
	// "scripts/*" does not cover "scripts/../x".
	return climbs(got.text) <= climbs(w.text) && w.spells(got.text)
}

func climbs(p string) int { return strings.Count("/"+p+"/", "/../") }

// spelledOut counts the leading words that leave nothing open.
func (p pattern) spelledOut() int {
	if i := slices.IndexFunc(p.words, func(w word) bool { return w.glob && strings.Contains(w.text, "*") }); i >= 0 {
		return i
	}
	return len(p.words)
}

// spells reports whether a pattern's word matches text.
func (w word) spells(text string) bool {
	scheme, rest, isURL := strings.Cut(w.text, "://")
	if !w.glob || !isURL {
		return w.text == text || (w.glob && wildcard(w.text, text))
	}
	// A URL is matched piece by piece, lest a path or a user name pass for the host.
	host, tail, hasPath := strings.Cut(rest, "/")
	u, err := url.Parse(text)
	return err == nil && wildcard(strings.ToLower(scheme), u.Scheme) && wildcard(strings.ToLower(host), hostOf(u)) &&
		(!hasPath || wildcard("/"+tail, u.RequestURI()))
}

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
