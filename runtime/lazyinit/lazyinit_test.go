//go:build !go1.28

package lazyinit_test

import (
	"testing"

	"github.com/alecthomas/chroma/v2/lexers"
	themes "github.com/alecthomas/chroma/v2/styles"

	"github.com/muster/muster/runtime/lazyinit"
)

var lexersLoadedAtStart = lexers.GlobalLexerRegistry != nil

func TestLibrariesLoadWhenTheyAreNeeded(t *testing.T) {
	if lexersLoadedAtStart || len(themes.Registry) > 0 {
		t.Fatal("chroma was initialised at the start of the program")
	}
	lazyinit.Lexers()
	registry := lexers.GlobalLexerRegistry
	for _, file := range []string{"a.go", "a.py", "a.html"} {
		if lexers.Match(file) == nil {
			t.Errorf("there is no lexer for %s", file)
		}
	}
	lazyinit.Lexers()
	if lexers.GlobalLexerRegistry != registry {
		t.Error("the lexers were initialised twice")
	}
}
