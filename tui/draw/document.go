package draw

import (
	"slices"
	"strings"
	"sync"

	glamour "charm.land/glamour/v2/ansi"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"github.com/muster/muster/runtime/lazy"
	"github.com/muster/muster/runtime/lazyinit"
)

// LongestDocument is how many bytes of Markdown are drawn as a whole. A longer text is drawn a line at a time,
// because Glamour would take too long.
const LongestDocument = 16 << 10

// In fewer columns than this, Markdown is drawn a line at a time too.
const minGlamourWidth = 16

// Glamour decodes entities, and so would turn "&#27;" into an escape code. Each "&" is therefore replaced by this
// Unicode noncharacter while Glamour works.
const ampersandStandIn = "\uFDD0"

// Document draws finished Markdown from an untrusted source. Glamour draws the prose. [Fence.Render] draws the code
// blocks, because it keeps every character of a command and uses the terminal's own colours.
func Document(markdown string, w int) []string {
	markdown = strings.TrimSpace(Clean(markdown))
	switch {
	case markdown == "":
		return nil
	case len(markdown) > LongestDocument || w < minGlamourWidth:
		return document(markdown, w, streamRows)
	}
	return document(markdown, w, glamourRows)
}

// document draws the code blocks of Markdown itself, and has drawProse draw the lines between them.
func document(markdown string, w int, drawProse func(lines []string, w int) []string) []string {
	var rows, prose []string
	var fence Fence
	for line := range strings.SplitSeq(markdown, "\n") {
		next := fence.After(line)
		if !fence.InCode() && !next.InCode() {
			prose = append(prose, line)
			continue
		}
		rows = append(rows, drawProse(prose, w)...)
		rows = append(rows, fence.Render(line, w)...)
		prose, fence = nil, next
	}
	return append(rows, drawProse(prose, w)...)
}

// streamRows draws lines of prose one at a time. Only the lines of a table are drawn together.
func streamRows(lines []string, w int) []string {
	var rows []string
	var outside Fence // The zero value stands for no code block.
	for len(lines) > 0 {
		block := lines[0]
		lines = lines[1:]
		for len(lines) > 0 && outside.ContinuesTable(block, lines[0]) {
			block += "\n" + lines[0]
			lines = lines[1:]
		}
		rows = append(rows, outside.Render(block, w)...)
	}
	return rows
}

// glamourRows draws lines of prose with Glamour. It uses streamRows if they have no markup, or if Glamour fails.
func glamourRows(lines []string, w int) []string {
	prose := strings.Trim(strings.Join(lines, "\n"), "\n")
	// Glamour is slow. Most objectives and summaries are one plain sentence, and a plan can have thousands of them.
	if !markup().MatchString(prose) {
		return streamRows(lines, w)
	}
	// Glamour would stretch a table to the whole width, and would not indent the later rows of a list item.
	// So it wraps only when a table is too wide, and otherwise the rows are wrapped here.
	rows, err := glamourAt(prose, 0)
	// A table is recognised by this character, which is in the rule below its header.
	tooWide := func(row string) bool { return strings.Contains(row, "┼") && Width(row) > w }
	if slices.ContainsFunc(rows, tooWide) {
		rows, err = glamourAt(prose, w)
	}
	if err != nil {
		return streamRows(lines, w)
	}
	page := Page{Width: w}
	for _, row := range rows {
		if row == "" {
			page.Gap()
			continue
		}
		lead := rowLead().FindString(row)
		if Width(lead) > w/2 { // So deep an indentation would leave too little room for the later rows.
			lead = ""
		}
		page.Add(lead, row[len(lead):])
	}
	return page.Rows
}

// glamourAt returns Glamour's rows without their padding and links. With a width of 0, it does not wrap them.
func glamourAt(prose string, width int) ([]string, error) {
	lazyinit.Markdown()
	source := []byte(strings.ReplaceAll(prose, "&", ampersandStandIn))
	nodeRenderer := glamour.NewRenderer(
		glamour.Options{WordWrap: width, PreserveNewLines: true, InlineTableLinks: true, Styles: styles()},
	)
	var out strings.Builder
	tree := documentParser().Parse(text.NewReader(source))
	toTerminal := renderer.NewRenderer(renderer.WithNodeRenderers(util.Prioritized(nodeRenderer, 1)))
	err := toTerminal.Render(&out, source, tree)
	output := strings.ReplaceAll(out.String(), ampersandStandIn, "&")
	output = hyperlink().ReplaceAllString(output, "")
	output = padding().ReplaceAllString(output, "")
	rows := strings.Split(strings.Trim(output, "\n"), "\n")
	for i, row := range rows {
		if openStyles(row) != "" { // The reset was removed with the padding.
			rows[i] += reset
		}
	}
	return rows, err
}

var (
	// markup matches what may be Markdown: a sign of inline markup or of a table, or the start of a list item, a heading
	// or a quotation.
	markup = lazy.Regexp("[*_`~|\\[\\\\]|(?m)^ *[-+#>\\d]")
	// rowLead matches the indentation, quotation bars, bullets and numbers at the start of one of Glamour's rows.
	rowLead = lazy.Regexp(`^(?: |▏|[•✓○] |\d+\. )*`)
	// hyperlink matches the OSC 8 sequences with which Glamour makes links clickable. They would let an agent hide where
	// a link leads.
	hyperlink = lazy.Regexp("\x1b\\]8;[^\a\x1b]*(\a|\x1b\\\\)")
	// padding matches the spaces and styles at the end of a row.
	padding = lazy.Regexp("(?m)( |\x1b\\[[0-9;]*m)+$")
)

// documentParser does not parse HTML, because Glamour would drop it, including the <T> of Vec<T>. It does not parse
// indented code or link definitions either, so that those stay as they were written.
// Each priority is the one that goldmark itself gives to that parser.
var documentParser = sync.OnceValue(func() parser.Parser {
	return parser.NewParser(
		parser.WithBlockParsers(
			util.Prioritized(parser.NewThematicBreakParser(), 200),
			util.Prioritized(parser.NewListParser(), 300),
			util.Prioritized(parser.NewListItemParser(), 400),
			util.Prioritized(parser.NewATXHeadingParser(), 600),
			util.Prioritized(parser.NewBlockquoteParser(), 800),
			util.Prioritized(anyParagraph{parser.NewParagraphParser()}, 1000),
		),
		parser.WithInlineParsers(
			util.Prioritized(extension.NewTaskCheckBoxParser(), 0),
			util.Prioritized(parser.NewCodeSpanParser(), 100),
			util.Prioritized(parser.NewLinkParser(), 200),
			util.Prioritized(parser.NewEmphasisParser(), 500),
		),
		parser.WithParagraphTransformers(util.Prioritized(extension.NewTableParagraphTransformer(), 200)),
	)
})

// anyParagraph also takes a line that is indented, which no other parser here would.
type anyParagraph struct{ parser.BlockParser }

func (anyParagraph) CanAcceptIndentedLine() bool { return true }

// styles returns Glamour's theme. It uses the terminal's own colours, by their numbers.
func styles() glamour.StyleConfig {
	const blue, cyan = "4", "6"
	block := func(style glamour.StylePrimitive) glamour.StyleBlock {
		return glamour.StyleBlock{StylePrimitive: style}
	}
	return glamour.StyleConfig{
		Heading:        block(glamour.StylePrimitive{Color: new(blue), Bold: new(true), BlockSuffix: "\n"}),
		BlockQuote:     glamour.StyleBlock{Indent: new(uint(1)), IndentToken: new("▏ ")},
		List:           glamour.StyleList{LevelIndent: 2},
		Item:           glamour.StylePrimitive{BlockPrefix: "• "},
		Enumeration:    glamour.StylePrimitive{BlockPrefix: ". "},
		Task:           glamour.StyleTask{Ticked: "✓ ", Unticked: "○ "},
		Emph:           glamour.StylePrimitive{Italic: new(true)},
		Strong:         glamour.StylePrimitive{Bold: new(true)},
		Code:           block(glamour.StylePrimitive{Color: new(cyan)}),
		LinkText:       glamour.StylePrimitive{Underline: new(true)},
		Link:           glamour.StylePrimitive{BlockPrefix: "(", BlockSuffix: ")"},
		Image:          glamour.StylePrimitive{BlockPrefix: "(", BlockSuffix: ")"},
		HorizontalRule: glamour.StylePrimitive{Format: "\n────────\n"},
	}
}
