package transcript

import (
	"bufio"
	"bytes"
	"cmp"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/aymanbagabas/go-udiff"

	"github.com/muster/muster/runtime/text"
)

// titleWidth is the most characters of a title or a status that are printed.
const titleWidth = 200

var headings = map[Kind]string{
	Prompt: "prompt", Say: "agent", Thought: "thought", Tool: "tool",
	Plan: "plan", Terminal: "terminal", Notice: "muster",
}

// A Printer writes one transcript as clean, plain text. A passage is an entry together with the entries that continue
// it. Each passage has a heading with its local time and its kind. Everything else is indented, so that untrusted text
// cannot look like a heading.
type Printer struct {
	out     indenter
	kind    Kind // kind is that of the passage being printed.
	cleaner text.Cleaner
	screen  *text.ScreenWriter
	cleaned []byte           // cleaned is a buffer that is reused for the cleaner's output.
	running map[string]Entry // running has the latest state of each tool call that has not ended.
}

// NewPrinter prints to w. Close it to get the end of the text.
func NewPrinter(w io.Writer) *Printer {
	p := &Printer{out: indenter{Writer: bufio.NewWriterSize(w, maxEntry)}, running: map[string]Entry{}}
	p.screen = text.NewScreenWriter(&p.out)
	return p
}

// Write prints the next part of the transcript, which must be whole entries.
func (p *Printer) Write(data []byte) (int, error) {
	for e := range Entries(data) {
		p.print(e)
	}
	return len(data), p.out.Flush()
}

// Close prints what was held back: an unfinished line, and the output of calls that never ended.
// It does not close the underlying writer.
func (p *Printer) Close() error {
	p.printUnfinishedCalls()
	p.endPassage()
	return p.out.Flush()
}

// print prints one entry. It ignores write errors, because the bufio.Writer keeps the first and returns it from Flush.
func (p *Printer) print(e Entry) {
	if e.Kind == Tool {
		p.printToolCall(e)
		return
	}
	if !e.Continues(p.kind) {
		// A prompt usually starts a new turn, in which the earlier calls will not end and their ids may be used again.
		// A message that joins a turn is stored as a prompt too, and nothing tells the two apart. A call that is
		// running then is printed here and again when it ends, which is better than losing a call that never ends.
		if e.Kind == Prompt {
			p.printUnfinishedCalls()
		}
		p.printHeading(e, "")
	}
	if e.Kind == Terminal {
		_, _ = p.screen.WriteString(e.Text)
		return
	}
	p.cleaned = p.cleaner.Append(p.cleaned[:0], e.Text)
	_, _ = p.out.Write(p.cleaned)
	for _, step := range e.Plan {
		p.printBlock("[" + text.Line(step.Status, titleWidth) + "] " + step.Text)
	}
}

// printToolCall prints a call's heading when the call starts. When the call ends, it prints the heading again with the
// details. It prints nothing for the updates in between.
func (p *Printer) printToolCall(e Entry) {
	_, known := p.running[e.Tool.ID]
	if e.Tool.HasEnded() {
		delete(p.running, e.Tool.ID)
		p.printToolHeading(e)
		p.printToolDetails(e.Tool)
		return
	}
	p.running[e.Tool.ID] = e
	if !known {
		p.printToolHeading(e)
	}
}

// printUnfinishedCalls prints the tool calls that never ended, and forgets them. It skips a call that has no details,
// because its heading has been printed already.
func (p *Printer) printUnfinishedCalls() {
	byTime := func(a, b Entry) int { return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Tool.ID, b.Tool.ID)) }
	for _, e := range slices.SortedFunc(maps.Values(p.running), byTime) {
		t := e.Tool
		hasDetails := t.Command != "" || t.Output != "" || len(t.Paths) > 0 || len(t.Diffs) > 0
		if hasDetails {
			e.Tool.Status = "unfinished"
			p.printToolHeading(e)
			p.printToolDetails(t)
		}
	}
	clear(p.running)
}

func (p *Printer) printToolHeading(e Entry) {
	status := text.Line(cmp.Or(e.Tool.Status, "pending"), titleWidth)
	title := text.Line(cmp.Or(e.Tool.Title, e.Tool.Kind), titleWidth)
	p.printHeading(e, " ("+status+") "+title)
}

func (p *Printer) printToolDetails(t *ToolCall) {
	if t.Command != "" {
		p.printBlock("$ " + text.ShowInvisible(t.Command))
	}
	for _, path := range t.Paths {
		p.printBlock(path)
	}
	for _, d := range t.Diffs {
		p.printBlock(cmp.Or(udiff.Unified(d.Path, d.Path, d.Old, d.New), d.Path))
	}
	p.printBlock(text.RenderTerminal([]byte(t.Output)))
}

// printBlock prints s cleaned and indented, and ends its last line.
func (p *Printer) printBlock(s string) {
	_, _ = p.out.Write([]byte(text.Clean(s)))
	p.out.endLine()
}

func (p *Printer) printHeading(e Entry, detail string) {
	p.endPassage()
	p.kind = e.Kind
	if !e.Time.IsZero() {
		_, _ = p.out.WriteString(e.Time.Format(time.TimeOnly) + " ")
	}
	_, _ = p.out.WriteString(headings[e.Kind] + detail + "\n")
}

// endPassage prints what the cleaner and the screen still hold, and ends the line.
func (p *Printer) endPassage() {
	_, _ = p.out.Write(p.cleaner.Finish(p.cleaned[:0]))
	_ = p.screen.Flush()
	p.out.endLine()
}

// An indenter indents the text that is given to Write. Text given to WriteString is not indented.
type indenter struct {
	*bufio.Writer
	midLine bool // A line has been started, and its newline has not been written.
}

func (w *indenter) Write(data []byte) (int, error) {
	for line := range bytes.Lines(data) {
		if !w.midLine && line[0] != '\n' {
			_, _ = w.WriteString("  ")
		}
		if _, err := w.Writer.Write(line); err != nil {
			return 0, err
		}
		w.midLine = line[len(line)-1] != '\n'
	}
	return len(data), nil
}

func (w *indenter) endLine() {
	if w.midLine {
		_ = w.WriteByte('\n')
		w.midLine = false
	}
}
