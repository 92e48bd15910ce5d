package policy

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// word is one argument with its quoting removed.
type word struct {
	text    string // An expansion whose value cannot be known stays as it was typed.
	glob    bool   // The shell may replace the word with file names.
	dynamic bool   // The word may expand to any number of any words.
}

// fixed reports whether the program gets exactly the word's text.
func (w word) fixed() bool { return !w.glob && !w.dynamic }

func (w word) option() bool { return len(w.text) > 1 && w.text[0] == '-' }

// assigns returns the variable that a word of the form NAME=value sets.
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

// inList reports whether s is an item of a space-separated list.
func inList(list, s string) bool {
	for item := range strings.FieldsSeq(list) {
		if item == s {
			return true
		}
	}
	return false
}

// programName removes a system folder from a program's path. It keeps any other folder, because the agent may have
// written the program there.
func programName(text string) string {
	if dir, name := path.Split(text); inList("/bin/ /usr/bin/ /usr/local/bin/ /opt/homebrew/bin/", dir) {
		return name
	}
	return text
}

// looseName returns the program that a word may name, without its folder and in lower case. Some file systems ignore
// the case of names.
func looseName(text string) string { return strings.ToLower(path.Base(text)) }

// unquoter turns the parts of one shell word into a word.
type unquoter struct {
	source  string
	lookup  func(name string) (word, bool)
	text    []byte
	bare    []byte // bare holds the characters outside quotes, since only those can form globs and braces.
	glob    bool
	dynamic bool
}

func unquote(source string, w *syntax.Word, lookup func(string) (word, bool)) word {
	u := unquoter{source: source, lookup: lookup}
	u.add(w.Parts, false)
	bare := string(u.bare)
	// Braces expand to several words if they hold a list or a range, as {a,b} and {1..3} do.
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

// literal adds text without its escaping backslashes. In double quotes, a backslash escapes only a few characters.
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
	if hasNoSideEffects(p) && p.Exp == nil && p.Repl == nil && !p.Length {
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
	u.text = append(u.text, sourceText(u.source, part)...)
	u.dynamic = true
}

// hasNoSideEffects reports whether expanding a variable can neither assign nor run anything. Subscripts, slices and
// indirection can, because they evaluate the variable's content.
func hasNoSideEffects(p *syntax.ParamExp) bool {
	return p.Param != nil && !p.Excl && p.Index == nil && p.Slice == nil &&
		(p.Exp == nil || inList("- :- + :+ ? :? # ## % %% ^ ^^ , ,,", p.Exp.Op.String()))
}

// sourceText returns a node's text as it was typed.
func sourceText(source string, n syntax.Node) string {
	end := min(int(n.End().Offset()), len(source))
	return source[min(int(n.Pos().Offset()), end):end]
}
