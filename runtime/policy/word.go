package policy

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A word is one word of a shell command or of a pattern, with its quoting removed.
type word struct {
	text    string // An expansion whose value cannot be known stays as it was typed.
	glob    bool   // The shell may replace the word with file names.
	dynamic bool   // The word may expand to any number of any words.
}

// isFixed reports whether the program gets exactly the word's text.
func (w word) isFixed() bool { return !w.glob && !w.dynamic }

func (w word) isOption() bool { return len(w.text) > 1 && w.text[0] == '-' }

// isShortOption reports whether a word is one or more options of a single letter, such as -f or -rf.
func (w word) isShortOption() bool { return w.isOption() && w.text[1] != '-' }

// assignedName returns the variable that a word of the form NAME=value sets. ok is false for any other word.
func (w word) assignedName() (name string, ok bool) {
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
	return !slices.ContainsFunc(words, func(w word) bool { return !w.isFixed() })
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

// unquote turns a parsed word of the script source into a word. It fills in the variables whose value lookup knows.
func unquote(source string, w *syntax.Word, lookup func(string) (word, bool)) word {
	u := unquoter{source: source, lookup: lookup}
	const quoted = false
	u.add(w.Parts, quoted)
	bare := string(u.bare)
	return word{
		text:    string(u.text),
		glob:    u.glob || hasGlob(bare),
		dynamic: u.dynamic || hasBraceExpansion(bare),
	}
}

// hasGlob reports whether unquoted text holds *, ? or […].
func hasGlob(bare string) bool {
	_, afterBracket, _ := strings.Cut(bare, "[")
	return strings.ContainsAny(bare, "*?") || strings.Contains(afterBracket, "]")
}

// hasBraceExpansion reports whether unquoted text has braces around a list or a range, as in {a,b} and {1..3}.
// Such text expands to several words.
func hasBraceExpansion(bare string) bool {
	_, afterBrace, _ := strings.Cut(bare, "{")
	end := strings.LastIndexByte(afterBrace, '}')
	if end < 0 {
		return false
	}
	inBraces := afterBrace[:end]
	return strings.Contains(inBraces, ",") || strings.Contains(inBraces, "..")
}

// add adds the parts of a word. quoted says that they are in double quotes.
func (u *unquoter) add(parts []syntax.WordPart, quoted bool) {
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			u.addLiteral(part.Value, quoted)
		case *syntax.SglQuoted:
			u.text = append(u.text, part.Value...)
			if part.Dollar && strings.Contains(part.Value, `\`) {
				u.dynamic = true // In $'…', an escape such as \x2f can stand for any character.
			}
		case *syntax.DblQuoted:
			u.add(part.Parts, true)
		case *syntax.ParamExp:
			u.addVariable(part, quoted)
		default:
			u.addUnknown(part)
		}
	}
}

// addLiteral adds text without its escaping backslashes. In double quotes, a backslash escapes only a few characters.
func (u *unquoter) addLiteral(s string, quoted bool) {
	const escapableInQuotes = "$`\"\\"
	for i := 0; i < len(s); i++ {
		isBackslash := s[i] == '\\' && i+1 < len(s)
		escapesNext := isBackslash && (!quoted || strings.IndexByte(escapableInQuotes, s[i+1]) >= 0)
		if escapesNext {
			i++
		} else if !quoted {
			u.bare = append(u.bare, s[i])
		}
		u.text = append(u.text, s[i])
	}
}

// addVariable adds a variable's value, if that is known and stays one word. Otherwise the word becomes dynamic.
func (u *unquoter) addVariable(p *syntax.ParamExp, quoted bool) {
	isPlain := hasNoSideEffects(p) && p.Exp == nil && p.Repl == nil && !p.Length // It is $NAME or ${NAME}.
	if isPlain {
		value, known := u.lookup(p.Param.Value)
		// Outside quotes, the shell splits a value at its spaces, expands its globs, and drops it if it is empty.
		needsQuotes := value.glob || value.text == "" || strings.ContainsAny(value.text, " \t\n*?[")
		if known && (quoted || !needsQuotes) {
			u.text = append(u.text, value.text...)
			u.glob = u.glob || value.glob
			return
		}
	}
	u.addUnknown(p)
}

// addUnknown adds an expansion whose value is not known, as it was typed.
func (u *unquoter) addUnknown(part syntax.WordPart) {
	u.text = append(u.text, sourceText(u.source, part)...)
	u.dynamic = true
}

// hasNoSideEffects reports whether expanding a variable can neither assign nor run anything. Subscripts, slices and
// indirection can, because they evaluate the variable's content.
func hasNoSideEffects(p *syntax.ParamExp) bool {
	evaluatesContent := p.Excl || p.Index != nil || p.Slice != nil // Excl is the indirection ${!NAME}.
	hasHarmlessOperator := p.Exp == nil || inList("- :- + :+ ? :? # ## % %% ^ ^^ , ,,", p.Exp.Op.String())
	return p.Param != nil && !evaluatesContent && hasHarmlessOperator
}

// sourceText returns a node's text as it was typed.
func sourceText(source string, n syntax.Node) string {
	end := min(int(n.End().Offset()), len(source))
	return source[min(int(n.Pos().Offset()), end):end]
}
