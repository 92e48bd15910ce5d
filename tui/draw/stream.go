package draw

import (
	"strings"
	"sync"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"github.com/muster/muster/runtime/lazy"
)

// Fence records the code block that a line of Markdown is in, if any. That is all that a line needs to know of the
// lines before it. A stream can therefore be drawn a line at a time as it arrives, and its line breaks stay where the
// agent put them.
type Fence struct {
	mark     string // mark is the backticks or tildes that opened the block. It is empty outside a block.
	language string
}

// InCode reports whether the line is in a code block.
func (f Fence) InCode() bool { return f.mark != "" }

// parseFence reads a line that could open or close a code block. For any other line, ok is false.
func parseFence(line string) (f Fence, ok bool) {
	line = strings.TrimSpace(line)
	if !strings.HasPrefix(line, "```") && !strings.HasPrefix(line, "~~~") {
		return f, false
	}
	info := strings.TrimLeft(line, line[:1]) // This is what follows the backticks or tildes.
	f = Fence{mark: line[:len(line)-len(info)], language: strings.TrimSpace(info)}
	return f, !strings.Contains(info, "`") // With a later backtick, the line is inline code.
}

// After returns the state for the line that follows this one.
func (f Fence) After(line string) Fence {
	switch next, ok := parseFence(line); {
	case ok && !f.InCode():
		return next
	case ok && next.language == "" && strings.HasPrefix(next.mark, f.mark): // The closing mark may be longer.
		return Fence{}
	}
	return f
}

// blockMark matches every line. Its groups are the indentation, and then the mark of a heading, a task, a bullet, a
// numbered item, a quotation or a horizontal rule, if there is one.
var blockMark = lazy.Regexp(`^( *)(#{1,6} |[-*+] \[[ xX]\] |[-*+] |\d{1,9}[.)] |> ?|(?:-{3,}|\*{3,}|_{3,}) *$)?`)

// Render draws one line of Markdown, or the lines of a table. The text has been through [Clean].
func (f Fence) Render(line string, w int) []string {
	switch {
	case f.After(line) != f: // The line that opens or closes a code block is not shown.
		return nil
	case f.InCode():
		return Break(Faint.Paint("▏ "), Language(f.language).Paint(line), w)
	case isTable(line):
		return table(line, w)
	}
	match := blockMark().FindStringSubmatch(line)
	indent := Spaces(min(len(match[1]), w/2))
	mark := strings.TrimSpace(match[2])
	content := line[len(match[0]):]
	switch {
	case mark == "":
		return Wrap(indent, inline(content), w)
	case mark[0] == '#':
		return Wrap(indent, Heading.Paint(inline(content)), w)
	case mark == ">":
		return Wrap(indent+Faint.Paint("▏ "), Italic.Paint(inline(content)), w)
	case strings.HasSuffix(mark, " ]"): // An open task.
		mark = "○"
	case strings.HasSuffix(mark, "]"): // A task that is done.
		mark = "✓"
	case len(mark) == 1: // A bullet.
		mark = "•"
	case mark[0] < '0' || mark[0] > '9': // A horizontal rule. Any other mark is an item's number.
		return []string{Faint.Paint(strings.Repeat("─", max(w, 0)))}
	}
	return Wrap(indent+Blue.Paint(mark)+" ", inline(content), w)
}

// inlineParser does not parse blocks or HTML, so that whatever it does not style stays as it was written.
var inlineParser = sync.OnceValue(func() parser.Parser {
	return parser.NewParser(
		parser.WithBlockParsers(util.Prioritized(parser.NewParagraphParser(), 1)),
		parser.WithInlineParsers(util.Prioritized(parser.NewCodeSpanParser(), 1),
			util.Prioritized(parser.NewLinkParser(), 2), util.Prioritized(parser.NewEmphasisParser(), 3)))
})

// A line of more bytes than this is shown as it was written.
const longestStyled = 8 << 10

// inline styles the emphasis, code spans and links of one line.
func inline(line string) string {
	if len(line) > longestStyled || !strings.ContainsAny(line, "*_`[") {
		return line
	}
	source := []byte(line)
	return spans(inlineParser().Parse(text.NewReader(source)), source)
}

// spans returns the styled text of a node and all below it.
func spans(node ast.Node, source []byte) string {
	var b strings.Builder
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		b.WriteString(spans(child, source))
	}
	switch n := node.(type) {
	case *ast.Text:
		return string(n.Segment.Value(source))
	case *ast.CodeSpan:
		return Cyan.Paint(b.String())
	case *ast.Emphasis:
		if n.Level == 1 { // The text is between single asterisks or underscores.
			return Italic.Paint(b.String())
		}
		return Bold.Paint(b.String())
	case *ast.Link:
		return underline.Paint(b.String()) + Faint.Paint(" ("+string(n.Destination)+")")
	case *ast.Image:
		return b.String() + Faint.Paint(" ("+string(n.Destination)+")")
	}
	return b.String()
}
