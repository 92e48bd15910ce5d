package draw

import (
	"path"
	"strings"
	"sync"

	"github.com/alecthomas/chroma/v2"
	"github.com/alecthomas/chroma/v2/lexers"

	"github.com/muster/muster/runtime/lazyinit"
)

const longestColoured = 1000 // A line of more bytes is not coloured, because lexers backtrack.

// Syntax colours the lines of one language. The zero value colours nothing.
//
// It maps chroma's tokens to the terminal's own colours. Chroma's themes would
// not follow the terminal's.
type Syntax struct{ lexer chroma.Lexer }

// known caches the results of look-ups, since each look-up tries the patterns of every lexer.
var known sync.Map

// lookUp finds a syntax, once for each key. A key is a name after one byte, which keeps the names of languages apart
// from those of files.
func lookUp(key string, find func(string) chroma.Lexer) Syntax {
	if s, ok := known.Load(key); ok {
		return s.(Syntax)
	}
	lazyinit.Lexers()
	s := Syntax{find(key[1:])}
	known.Store(key, s)
	return s
}

// Language returns the syntax that a code block names.
func Language(name string) Syntax {
	if name == "" {
		return Syntax{}
	}
	return lookUp("`"+name, lexers.Get)
}

// SyntaxOf returns the syntax of a file, going by its extension or else its name.
func SyntaxOf(file string) Syntax {
	if ext := path.Ext(file); ext != "" {
		file = "any" + ext // All files with one extension share an entry in the cache.
	}
	return lookUp("/"+path.Base(file), lexers.Match)
}

// Paint colours one clean line.
func (s Syntax) Paint(line string) string {
	if s.lexer == nil || len(line) > longestColoured {
		return line
	}
	tokens, err := chroma.Tokenise(chroma.Coalesce(s.lexer), nil, line+"\n")
	if err != nil {
		return line
	}
	var b strings.Builder
	for _, token := range tokens {
		b.WriteString(styleOf(token.Type).Paint(strings.ReplaceAll(token.Value, "\n", "")))
	}
	return b.String()
}

func styleOf(t chroma.TokenType) Style {
	switch {
	case t.InCategory(chroma.Comment):
		return Faint
	case t == chroma.KeywordType, t == chroma.NameBuiltin, t == chroma.NameClass, t.InSubCategory(chroma.LiteralNumber):
		return Cyan
	case t.InCategory(chroma.Keyword):
		return Magenta
	case t.InSubCategory(chroma.LiteralString):
		return Yellow
	case t == chroma.NameFunction, t == chroma.NameTag, t == chroma.GenericHeading, t == chroma.GenericSubheading:
		return Blue
	case t == chroma.GenericInserted:
		return Green
	case t == chroma.GenericDeleted:
		return Red
	}
	return Plain
}
