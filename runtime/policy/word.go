package policy

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// word is one argument with its quoting removed.
type word struct {
	text    string // expansions that cannot be known stay as typed
	glob    bool   // the shell may replace it with file names
	dynamic bool   // it may become any number of any words
}

func (w word) fixed() bool { return !w.glob && !w.dynamic }

func (w word) option() bool { return len(w.text) > 1 && w.text[0] == '-' }

// assigns gives the variable that a word of the form NAME=value sets.
func (w word) assigns() (name string, ok bool) {
	name, _, ok = strings.Cut(w.text, "=")
	return name, ok && syntax.ValidName(name)
}

func texts(words []word) []string {
	out := make([]string, len(words))
	for i, w := range words {
		out[i] = w.text
	}
	return out
}

func allFixed(words []word) bool {
	return !slices.ContainsFunc(words, func(w word) bool { return !w.fixed() })
}

// among reports whether s is one of a space-separated list.
func among(list, s string) bool {
	for item := range strings.FieldsSeq(list) {
		if item == s {
			return true
		}
	}
	return false
}

// programName strips a system folder from a program's path. Any other path may
// lead to a file that the agent wrote, and is kept.
func programName(text string) string {
	if dir, name := path.Split(text); among("/bin/ /usr/bin/ /usr/local/bin/ /opt/homebrew/bin/", dir) {
		return name
	}
	return text
}

// looseName is the program that a word may stand for, wherever it lies and
// however a case-blind file system lets it be spelled.
func looseName(text string) string { return strings.ToLower(path.Base(text)) }

// unquoter turns the parts of one shell word into a word.
type unquoter struct {
	source  string
	lookup  func(name string) (word, bool)
	text    []byte
	bare    []byte // the unquoted characters, which alone make globs and braces
	glob    bool
	dynamic bool
}

func unquote(source string, w *syntax.Word, lookup func(string) (word, bool)) word {
	u := unquoter{source: source, lookup: lookup}
	u.add(w.Parts, false)
	bare := string(u.bare)
	_, braced, _ := strings.Cut(bare, "{")
	braced = braced[:max(0, strings.LastIndexByte(braced, '}'))]
	_, bracketed, _ := strings.Cut(bare, "[")
	return word{
		text:    string(u.text),
		glob:    u.glob || strings.ContainsAny(bare, "*?") || strings.Contains(bracketed, "]"),
		dynamic: u.dynamic || strings.Contains(braced, ",") || strings.Contains(braced, ".."),
	}
}

func (u *unquoter) add(parts []syntax.WordPart, quoted bool) {
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			u.literal(part.Value, quoted)
		case *syntax.SglQuoted:
			u.text = append(u.text, part.Value...)
			u.dynamic = u.dynamic || (part.Dollar && strings.Contains(part.Value, `\`))
		case *syntax.DblQuoted:
			u.add(part.Parts, true)
		case *syntax.ParamExp:
			u.variable(part, quoted)
		default:
			u.unknown(part)
		}
	}
}

func (u *unquoter) literal(s string, quoted bool) {
	for i := 0; i < len(s); i++ {
		if s[i] == '\\' && i+1 < len(s) && (!quoted || strings.IndexByte("$`\"\\", s[i+1]) >= 0) {
			i++
		} else if !quoted {
			u.bare = append(u.bare, s[i])
		}
		u.text = append(u.text, s[i])
	}
}

func (u *unquoter) variable(p *syntax.ParamExp, quoted bool) {
	if inert(p) && p.Exp == nil && p.Repl == nil && !p.Length {
		value, known := u.lookup(p.Param.Value)
		splits := value.glob || value.text == "" || strings.ContainsAny(value.text, " \t\n*?[")
		if known && (quoted || !splits) {
			u.text = append(u.text, value.text...)
			u.glob = u.glob || value.glob
			return
		}
	}
	u.unknown(p)
}

func (u *unquoter) unknown(part syntax.WordPart) {
	u.text = append(u.text, typed(u.source, part)...)
	u.dynamic = true
}

// inert reports whether expanding a variable can neither assign nor run
// anything. Subscripts, slices and indirection evaluate a variable's content.
func inert(p *syntax.ParamExp) bool {
	return p.Param != nil && !p.Excl && p.Index == nil && p.Slice == nil &&
		(p.Exp == nil || among("- :- + :+ ? :? # ## % %% ^ ^^ , ,,", p.Exp.Op.String()))
}

// typed is a node's text in the source.
func typed(source string, n syntax.Node) string {
	end := min(int(n.End().Offset()), len(source))
	return source[min(int(n.Pos().Offset()), end):end]
}
