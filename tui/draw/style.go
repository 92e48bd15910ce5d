// Package draw turns text into rows of a terminal: styled, wrapped, fitted and boxed.
//
// A row holds printable text and this package's styles, and nothing else. Untrusted
// text gets there through [Clean], [Line] or [ShowInvisible].
package draw

import (
	"strings"

	"github.com/charmbracelet/colorprofile"
)

// Style holds the parameters of an SGR sequence, the escape code that sets colours and emphasis. The colours are the
// terminal's own, so its theme keeps them readable on a light and on a dark background.
type Style string

// The styles.
const (
	Plain     Style = ""
	Bold      Style = "1"
	Faint     Style = "2"
	Italic    Style = "3"
	underline Style = "4"
	Reverse   Style = "7"
	Red       Style = "31"
	Green     Style = "32"
	Yellow    Style = "33"
	Blue      Style = "34"
	Magenta   Style = "35"
	Cyan      Style = "36"

	Heading   = Bold + ";" + Blue
	Attention = Bold + ";" + Yellow
)

const reset = "\x1b[m"

// Paint styles text, which may have styles of its own.
func (s Style) Paint(text string) string {
	if s == Plain || text == "" {
		return text
	}
	open := "\x1b[" + string(s) + "m"
	text = strings.TrimSuffix(text, reset)
	// A reset within the text would end this style too, so the style is set again after each one.
	return open + strings.ReplaceAll(text, reset, reset+open) + reset
}

// Tints are background colours. They are empty until the terminal has reported its own background.
type Tints struct{ Selected, Added, Removed Style }

// TintsFor picks tints that lie close to the terminal's background. A terminal with fewer than 256 colours gets none.
func TintsFor(profile colorprofile.Profile, dark bool) Tints {
	switch {
	case profile == colorprofile.TrueColor && dark:
		return Tints{Selected: "48;2;52;57;70", Added: "48;2;24;54;36", Removed: "48;2;68;30;34"}
	case profile == colorprofile.TrueColor:
		return Tints{Selected: "48;2;222;228;238", Added: "48;2;220;248;226", Removed: "48;2;255;228;226"}
	case profile == colorprofile.ANSI256 && dark:
		return Tints{Selected: "48;5;237", Added: "48;5;22", Removed: "48;5;52"}
	case profile == colorprofile.ANSI256:
		return Tints{Selected: "48;5;254", Added: "48;5;194", Removed: "48;5;224"}
	}
	return Tints{}
}

// CursorWidth is how many columns of a row [Tints.Row] takes for the cursor.
const CursorWidth = 1

// Row draws a row of a list, w columns wide. Its first column marks the cursor.
func (t Tints) Row(text string, w int, selected bool) string {
	if !selected {
		return Fit(" "+text, w)
	}
	return t.Selected.Paint(Fit(Blue.Paint("▌")+text, w))
}
