package text

import (
	"io"
	"strings"
	"unicode/utf8"
)

// maxHeldLine is how many bytes of an unfinished line are held back, in case a carriage return replaces the line.
const maxHeldLine = 64 << 10

// RenderTerminal returns terminal output as clean text. A line that was drawn over, such as a progress bar, appears in
// its last state.
func RenderTerminal(output []byte) string {
	var b strings.Builder
	w := NewScreenWriter(&b)
	_, _ = w.Write(output) // Writing to a Builder never fails.
	_ = w.Close()
	return b.String()
}

// A ScreenWriter does what [RenderTerminal] does, for a stream. It passes each line on once the line is complete, or is
// longer than maxHeldLine.
type ScreenWriter struct {
	w             io.Writer
	scanner       scanner
	text          []byte // text holds complete lines, and then the line being drawn.
	lineStart     int    // lineStart is the offset at which the line being drawn starts.
	cursorAtStart bool   // cursorAtStart says that a carriage return has moved the cursor back.
}

// NewScreenWriter writes plain text to w. Close it to get an unfinished last line.
func NewScreenWriter(w io.Writer) *ScreenWriter { return &ScreenWriter{w: w} }

// Write takes the next piece of terminal output. A piece may end inside an escape sequence or a character.
func (s *ScreenWriter) Write(p []byte) (int, error) { return s.WriteString(string(p)) }

// WriteString is Write for a string.
func (s *ScreenWriter) WriteString(p string) (int, error) {
	s.scanner.scan(p, s)
	if len(s.text)-s.lineStart > maxHeldLine {
		s.lineStart = len(s.text)
	}
	return len(p), s.writeCompleteLines()
}

// Flush writes the unfinished line to the underlying writer. An escape sequence may still continue in the next Write.
func (s *ScreenWriter) Flush() error {
	s.lineStart = len(s.text)
	return s.writeCompleteLines()
}

// Close ends the output. It does not close the underlying writer.
func (s *ScreenWriter) Close() error {
	s.scanner.finish(s)
	return s.Flush()
}

func (s *ScreenWriter) writeCompleteLines() error {
	if s.lineStart == 0 {
		return nil
	}
	_, err := s.w.Write(s.text[:s.lineStart])
	s.text = append(s.text[:0], s.text[s.lineStart:]...)
	s.lineStart = 0
	return err
}

func (s *ScreenWriter) print(text string) {
	if s.cursorAtStart {
		// Text that follows a carriage return replaces the whole line.
		s.text = s.text[:s.lineStart]
		s.cursorAtStart = false
	}
	s.text = append(s.text, text...)
}

func (s *ScreenWriter) control(c byte) {
	switch {
	case c == '\n':
		s.text = append(s.text, '\n')
		s.lineStart = len(s.text)
		s.cursorAtStart = false
	case c == '\r':
		s.cursorAtStart = true
	case c == '\b' && !s.cursorAtStart:
		_, size := utf8.DecodeLastRune(s.text[s.lineStart:])
		s.text = s.text[:len(s.text)-size]
	case c == eraseLine, c == eraseRest && s.cursorAtStart:
		s.text = s.text[:s.lineStart]
	}
}
