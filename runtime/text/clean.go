// Package text makes untrusted bytes safe to show to a person or a model.
package text

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Clean makes s safe for a terminal or a prompt. The result is valid UTF-8 without escape
// sequences, bidirectional controls, or control characters other than newline and tab.
func Clean(s string) string {
	if safePrefix(s, allowNewlines) == len(s) {
		return s
	}
	var c Cleaner
	cleaned := c.Append(make([]byte, 0, len(s)), s)
	return string(c.Finish(cleaned))
}

// A Cleaner is Clean for text that comes in pieces, which may be cut inside an escape sequence
// or a character. The zero value is ready to use.
type Cleaner struct {
	scanner scanner
	out     []byte
}

// Append cleans the next piece of the text and appends it to dst.
func (c *Cleaner) Append(dst []byte, piece string) []byte {
	c.out = dst
	c.scanner.scan(piece, c)
	return c.out
}

// Finish ends the text, and leaves c ready for another. If the text ended inside a character, it appends the
// replacement character to dst.
func (c *Cleaner) Finish(dst []byte) []byte {
	c.out = dst
	c.scanner.finish(c)
	return c.out
}

func (c *Cleaner) print(s string) { c.out = append(c.out, s...) }

func (c *Cleaner) control(b byte) {
	if b == '\n' {
		c.out = append(c.out, b)
	}
}

// Line returns s as one clean line of at most limit runes. If s was cut, the last rune is an ellipsis. Each run of
// white space becomes one space.
func Line(s string, limit int) string {
	if limit <= 0 {
		return ""
	}
	var line []rune
	for word := range strings.FieldsSeq(Clean(s)) {
		if len(line) > 0 {
			line = append(line, ' ')
		}
		for _, r := range word {
			line = append(line, r)
			if len(line) > limit {
				return strings.TrimSuffix(string(line[:limit-1]), " ") + "…"
			}
		}
	}
	return string(line)
}

var controlNames = map[rune]string{'\t': "⟨TAB⟩", '\n': "⟨LF⟩\n", '\r': "⟨CR⟩", escape: "⟨ESC⟩"}

// ShowInvisible shows all of s, for a command that awaits approval. Whatever a terminal would hide or obey is spelled
// out, as in ⟨ESC⟩ or ⟨U+202E⟩. A newline is marked, and also kept. Backslash escapes are not used, because a real
// newline would then look like a harmless \n in the command.
func ShowInvisible(s string) string {
	var b strings.Builder
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&b, "⟨0x%02X⟩", s[0])
		case visible(r):
			b.WriteRune(r)
		case controlNames[r] != "":
			b.WriteString(controlNames[r])
		default:
			fmt.Fprintf(&b, "⟨%U⟩", r)
		}
		s = s[size:]
	}
	return b.String()
}

// visible reports whether a person can see r on a terminal. The ordinary space counts as visible.
func visible(r rune) bool {
	const blankBraille = '\u2800'
	return unicode.IsPrint(r) && r != blankBraille &&
		!unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)
}

// Head returns the longest start of s that has at most n bytes and does not end inside a character.
func Head(s string, n int) string {
	if len(s) <= n {
		return s
	}
	for cut := n; cut >= 0 && cut > n-utf8.UTFMax; cut-- {
		if utf8.RuneStart(s[cut]) {
			return s[:cut]
		}
	}
	return s[:max(n, 0)]
}

// Shorten cuts s to at most n bytes by replacing its middle with a mark. If n is too small for the mark, it keeps only
// the start of s.
func Shorten(s string, n int) string {
	if len(s) <= n {
		return s
	}
	const mark = "[… middle left out …]"
	room := n - len(mark)
	if room < 0 {
		return Head(s, n)
	}
	tailSize := room / 2
	head := Head(s, room-tailSize)
	tail := dropPartialRune(s[len(s)-tailSize:])
	return head + mark + tail
}

// dropPartialRune drops the end of a character that began before s.
func dropPartialRune(s string) string {
	for i := 1; i < utf8.UTFMax && s != "" && !utf8.RuneStart(s[0]); i++ {
		s = s[1:]
	}
	return s
}
