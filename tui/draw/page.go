package draw

import "strings"

// factLabelWidth is how many columns the label of a [Page.Fact] takes.
const factLabelWidth = 10

// Page collects the rows of a document. Its methods take untrusted text, unless they say that it must be safe. A lead
// is the prefix in front of a text's first row, and must always be safe.
type Page struct {
	Width int
	Rows  []string
}

// Add appends text that is already safe, wrapped to the page's width. Safe text has been through [Clean], [Line] or
// [ShowInvisible], and may have styles.
func (p *Page) Add(lead, safe string) { p.Rows = append(p.Rows, Wrap(lead, safe, p.Width)...) }

// Gap adds an empty row, unless the page has no rows or its last row is already empty.
func (p *Page) Gap() {
	if n := len(p.Rows); n > 0 && p.Rows[n-1] != "" {
		p.Rows = append(p.Rows, "")
	}
}

// Section starts a part of the page.
func (p *Page) Section(title string) {
	p.Gap()
	p.Add("", Heading.Paint(Line(title)))
}

// Text adds each text on rows of its own, after the lead. It skips empty texts.
func (p *Page) Text(lead string, style Style, texts ...string) {
	for _, s := range texts {
		s = strings.TrimRight(Clean(s), "\n ")
		if s != "" {
			p.Add(lead, style.Paint(s))
		}
	}
}

// List adds a section of bullets, if there are any.
func (p *Page) List(title string, items []string) {
	if len(items) > 0 {
		p.Section(title)
		p.Text(Faint.Paint("• "), Plain, items...)
	}
}

// Commands adds shell commands, without shortening them.
func (p *Page) Commands(lead string, commands ...string) {
	for _, command := range commands {
		if command != "" {
			p.Code(lead+Faint.Paint("$ "), Cyan.Paint(ShowInvisible(command)))
		}
	}
}

// Prose adds Markdown, and puts the indent in front of every row.
func (p *Page) Prose(indent, markdown string) {
	for _, row := range Document(markdown, p.Width-Width(indent)) {
		p.Rows = append(p.Rows, indent+row)
	}
}

// Table adds safe cells in columns. The first row is the header. What does not fit at the right is cut off.
func (p *Page) Table(rows [][]string) {
	lines := columns(rows, "  ")
	lines[0] = Faint.Paint(lines[0])
	for _, line := range lines {
		p.Rows = append(p.Rows, Cut(line, p.Width))
	}
}

// Fact adds a labelled line, unless its text is empty. Both the label and the text must be safe.
func (p *Page) Fact(label, safe string) {
	if safe != "" {
		p.Add(Faint.Paint(Fit(label, factLabelWidth)), safe)
	}
}

// Code adds safe text. It keeps every space, and may break a line at any character.
func (p *Page) Code(lead, safe string) { p.Rows = append(p.Rows, Break(lead, safe, p.Width)...) }
