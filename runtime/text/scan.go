package text

import (
	"unicode"
	"unicode/utf8"
)

const (
	bell   = 0x07
	escape = 0x1b
	del    = 0x7f

	// The scanner reports two escape sequences to its sink as these codes. eraseLine blanks the whole line, and
	// eraseRest blanks it from the cursor on. The same bytes in the input are dropped, so they cannot be mistaken for
	// the codes.
	eraseLine = 0x01
	eraseRest = 0x02
)

// state says where in an escape sequence (ECMA-48) the scanner is.
type state uint8

const (
	outside      state = iota
	afterEscape        // The scanner has read ESC.
	intermediate       // It has read ESC and bytes from 0x20 to 0x2f.
	parameters         // It has read ESC [.
	commandText        // It has read ESC ] or the like, and is waiting for a terminator.
)

// A sink receives what a scanner finds.
type sink interface {
	// print gets whole, safe characters, never a newline.
	print(s string)
	// control gets '\n', '\r', '\b', eraseLine or eraseRest.
	control(c byte)
}

// A scanner separates text from escape sequences and control characters. Its input may be split at any byte.
type scanner struct {
	state     state
	parameter int    // parameter is the last parameter of the current sequence.
	partial   string // partial is the start of a character whose other bytes have not come yet.
}

func (sc *scanner) scan(s string, to sink) {
	s = sc.partial + s
	sc.partial = ""
	for s != "" {
		if sc.state != outside {
			consumed := sc.advanceSequence(s[0], to)
			if consumed {
				s = s[1:]
			}
			continue
		}
		if n := safePrefix(s, stopAtNewline); n > 0 {
			to.print(s[:n])
			s = s[n:]
			continue
		}
		if !utf8.FullRuneInString(s) {
			sc.partial = s
			return
		}
		r, size := utf8.DecodeRuneInString(s)
		sc.handleUnsafeRune(r, to)
		s = s[size:]
	}
}

// finish ends the input.
func (sc *scanner) finish(to sink) {
	if sc.partial != "" {
		to.print(string(utf8.RuneError))
	}
	*sc = scanner{}
}

// handleUnsafeRune handles a character that may not be shown as it is. Most such characters are dropped.
func (sc *scanner) handleUnsafeRune(r rune, to sink) {
	switch r {
	case escape:
		sc.state = afterEscape
	case '\n', '\r', '\b':
		to.control(byte(r))
	case '\u0085', '\u2028', '\u2029': // These are Unicode's next line, line separator and paragraph separator.
		to.control('\n')
	case utf8.RuneError:
		to.print(string(utf8.RuneError))
	}
}

// advanceSequence feeds c to the open escape sequence, and reports whether c belongs to it. A newline ends every
// sequence, so that one without its terminator cannot hide more than a line.
func (sc *scanner) advanceSequence(c byte, to sink) bool {
	switch {
	case c == escape:
		sc.state = afterEscape
	case sc.state == commandText && c != '\n':
		if c == bell {
			sc.state = outside
		}
	case c < ' ' || c >= del:
		sc.state = outside
		return false
	case sc.state == parameters:
		sc.advanceParameters(c, to)
	case c < '0': // The bytes from 0x20 to 0x2f are intermediate bytes.
		sc.state = intermediate
	case sc.state == afterEscape && c == '[':
		sc.state = parameters
		sc.parameter = 0
	case sc.state == afterEscape && startsCommandText(c):
		sc.state = commandText
	default:
		sc.state = outside
	}
	return true
}

// startsCommandText reports whether ESC followed by c starts a control string: OSC, DCS, SOS, PM or APC.
func startsCommandText(c byte) bool {
	return c == ']' || c == 'P' || c == 'X' || c == '^' || c == '_'
}

// advanceParameters feeds c to a sequence that began with ESC [. Only the sequences that erase the line or go back to
// its start are reported to the sink.
func (sc *scanner) advanceParameters(c byte, to sink) {
	if c >= '@' { // This is the sequence's final byte.
		sc.state = outside
	}
	switch {
	case '0' <= c && c <= '9':
		sc.parameter = min(sc.parameter*10+int(c-'0'), 1000) // The bound only prevents an overflow.
	case c == 'G' && sc.parameter <= 1: // This moves the cursor to the first column.
		to.control('\r')
	case c == 'K' && sc.parameter == 0:
		to.control(eraseRest)
	case c == 'K':
		to.control(eraseLine)
	default:
		sc.parameter = 0
	}
}

// These are the values of safePrefix's argument newlines.
const (
	allowNewlines = true
	stopAtNewline = false
)

// safePrefix returns the length of the start of s that may be shown as it is. newlines says whether it may include
// newlines.
func safePrefix(s string, newlines bool) int {
	for i := 0; i < len(s); {
		c := s[i]
		if (' ' <= c && c < del) || c == '\t' || (c == '\n' && newlines) {
			i++
			continue
		}
		r, size := utf8.DecodeRuneInString(s[i:])
		if size == 1 || !safeRune(r) { // A single byte here is an ASCII control character, or invalid UTF-8.
			return i
		}
		i += size
	}
	return len(s)
}

// safeRune reports whether a character outside ASCII may be shown as it is.
func safeRune(r rune) bool {
	const lastBidiControl = '\u2069'
	if r > lastBidiControl { // Every character that the tests below refuse is at or below this one.
		return true
	}
	isLineBreak := r == '\u2028' || r == '\u2029'
	return !unicode.IsControl(r) && !isLineBreak && !unicode.Is(unicode.Bidi_Control, r)
}
