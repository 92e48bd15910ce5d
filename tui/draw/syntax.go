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

// These cache the Syntax of each name, because each look-up tries the patterns of every lexer.
var syntaxByLanguage, syntaxByFile sync.Map

// lookUp returns the cached syntax for a name, and calls find if there is none yet.
func lookUp(cache *sync.Map, name string, find func(name string) chroma.Lexer) Syntax {
	if s, ok := cache.Load(name); ok {
		return s.(Syntax)
	}
	lazyinit.Lexers()
	s := Syntax{lexer: find(name)}
	cache.Store(name, s)
	return s
}

// Language returns the syntax that a code block names.
func Language(name string) Syntax {
	if name == "" {
		return Syntax{}
	}
	return lookUp(&syntaxByLanguage, name, lexers.Get)
}

// SyntaxOf returns the syntax of a file, going by its extension or else its name.
func SyntaxOf(file string) Syntax {
	if ext := path.Ext(file); ext != "" {
		file = "any" + ext // All files with one extension share an entry in the cache.
	}
	return lookUp(&syntaxByFile, path.Base(file), lexers.Match)
}

// Paint colours one line, which has been through [Clean] or [ShowInvisible].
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
		value := strings.ReplaceAll(token.Value, "\n", "") // This removes the line break that was added for the lexer.
		b.WriteString(styleOf(token.Type).Paint(value))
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
