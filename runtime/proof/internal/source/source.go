// Package source reads program text with chroma's lexers. It finds the small faults that can be put into a file, and
// the tests that live inside a Rust source file.
package source

import (
	"path"
	"strings"

	"github.com/alecthomas/chroma/v2"
	"github.com/alecthomas/chroma/v2/lexers"

	"github.com/muster/muster/runtime/lazyinit"
)

// Lexers backtrack, so a file that is larger than this, or that has a longer line, is not read.
const (
	maxFileSize = 512 << 10
	maxLineSize = 2000
)

// A file is program text with its comments and strings blanked out, so that they cannot be mistaken for code.
type file struct {
	text string
	// code has the same length and line breaks as text. A comment's bytes are spaces, and a string's are quotes.
	code string
}

// lex blanks out the comments and strings in a file's text. It returns false for a file that is too large, has too long
// a line, is not valid UTF-8, or is in a language which chroma does not know.
func lex(name, text string) (file, bool) {
	lexer := lexerFor(name)
	if lexer == nil || len(text) > maxFileSize {
		return file{}, false
	}
	for line := range strings.Lines(text) {
		if len(line) > maxLineSize {
			return file{}, false
		}
	}
	// With these options the lexer leaves line endings alone, so offsets in the tokens are offsets in the text.
	tokens, err := chroma.Tokenise(lexer, &chroma.TokeniseOptions{State: "root"}, text)
	if err != nil {
		return file{}, false
	}
	code := make([]byte, 0, len(text)+1)
	for _, token := range tokens {
		code = appendToken(code, token)
	}
	// A lexer may add a final line break. Any other difference means that the text is not valid UTF-8.
	addedLineBreak := len(code) == len(text)+1 && code[len(text)] == '\n'
	if len(code) != len(text) && !addedLineBreak {
		return file{}, false
	}
	return file{text: text, code: string(code[:len(text)])}, true
}

// CodeLines returns a file's lines with spaces in place of its comments, and quotes in place of its strings. It returns
// false if lex rejects the text.
func CodeLines(name, text string) ([]string, bool) {
	f, ok := lex(name, text)
	return strings.Split(f.code, "\n"), ok
}

// lexerFor returns the lexer for a file's extension, or nil. It names a lexer itself where chroma might pick none, or
// one for another language.
func lexerFor(name string) chroma.Lexer {
	lazyinit.Lexers() // This registers chroma's lexers on first use.
	switch ext := path.Ext(name); ext {
	case ".mjs", ".cjs":
		return lexers.Get("javascript")
	case ".mts", ".cts":
		return lexers.Get("typescript")
	case ".h":
		return lexers.Get("c++")
	case ".pl":
		return lexers.Get("perl")
	default:
		return lexers.Match("file" + ext)
	}
}

// appendToken appends a token's text to code. It blanks out a comment or a string, apart from its line breaks.
func appendToken(code []byte, token chroma.Token) []byte {
	var filler byte
	switch {
	case token.Type == chroma.CommentPreproc && !strings.HasPrefix(token.Value, "//"):
		// Rust's attributes and C's directives are code, although chroma files them under comments.
		return append(code, token.Value...)
	case token.Type.InCategory(chroma.Comment), token.Type == chroma.LiteralStringDoc:
		filler = ' '
	case token.Type.InSubCategory(chroma.LiteralString):
		filler = '"'
	default:
		return append(code, token.Value...)
	}
	for _, b := range []byte(token.Value) {
		if b != '\n' {
			b = filler
		}
		code = append(code, b)
	}
	return code
}
