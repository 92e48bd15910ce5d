package feed

import (
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/muster/muster/runtime/text"
	"github.com/muster/muster/runtime/transcript"
	"github.com/muster/muster/tui/draw"
)

// position is a scroll position: the index of an item, and a row within that item.
type position struct{ item, row int }

func (p position) before(q position) bool {
	return p.item < q.item || (p.item == q.item && p.row < q.row)
}

// rowsOf returns the rows of the i-th item, and draws them only if those in the cache are out of date.
func (f *Feed) rowsOf(i int) []string {
	it := f.items[i]
	document, finished := f.finished(it)
	current := f.renderer
	current.finished = finished
	switch {
	case finished && it != it.message.first: // The message's first item draws all of it.
		return nil
	case it.drawnWith == current: // The cached rows are up to date.
	case finished:
		it.rows = draw.Document(string(document), current.width)
	default:
		it.rows = current.draw(it)
	}
	it.drawnWith = current
	return it.rows
}

// sourceOf returns an item's clean text. For a finished message, the first line's item returns all of the text, and the
// others return none.
func (f *Feed) sourceOf(it *item) (source string, ok bool) {
	document, finished := f.finished(it)
	switch {
	case !finished:
		return it.source(), true
	case it != it.message.first:
		return "", false
	}
	return strings.TrimSuffix(text.Clean(string(document)), "\n"), true
}

// SetStyle sets the background colours, and the folder that paths are shown relative to.
func (f *Feed) SetStyle(tints draw.Tints, root string) {
	f.renderer.tints, f.renderer.root = tints, root
}

// SetConversation says whether the person is talking to the agent, in which case prompts show only when unfolded.
func (f *Feed) SetConversation(conversation bool) { f.renderer.conversation = conversation }

// View returns the rows in view, at most h of them. Scrolling and searching use the size that it was last given.
func (f *Feed) View(w, h int) (rows []string) {
	f.renderer.width, f.height = max(w, 1), h
	f.keepPlaceInMessage()
	if last := f.lastPage(); !f.scrolled || last.before(f.top) {
		f.top = last
	}
	skip := f.top.row // Only the first item in view can start above the top.
	for i := max(f.top.item, 0); i < len(f.items) && len(rows) < h; i++ {
		itemRows := f.rowsOf(i)
		itemRows = itemRows[min(skip, len(itemRows)):]
		skip = 0
		room := h - len(rows)
		rows = append(rows, itemRows[:min(len(itemRows), room)]...)
	}
	for i, row := range rows {
		rows[i] = draw.Highlight(row, f.query)
	}
	return rows
}

// keepPlaceInMessage keeps the scroll position near the line that is being read, when a message finishes and is drawn
// again as one document.
func (f *Feed) keepPlaceInMessage() {
	if f.top.item < 0 || f.top.item >= len(f.items) {
		return
	}
	line := f.items[f.top.item]
	if _, finished := f.finished(line); !finished || line == line.message.first {
		return
	}
	// The position moves to the message's first item. Its row there is estimated from how many rows the lines above it
	// took while they were drawn one at a time.
	row := 0
	for f.items[f.top.item] != line.message.first {
		f.top.item--
		row += len(f.renderer.draw(f.items[f.top.item]))
	}
	f.top.row = max(min(row, len(f.rowsOf(f.top.item))-1), 0)
}

// lastPage returns the scroll position at which the window's last row is the last in view.
func (f *Feed) lastPage() position { return f.rowsBefore(position{item: len(f.items)}, f.height) }

// rowsBefore returns the position n rows before p, but not before the window's start. A negative n only adds to the
// row, which may then lie beyond its item.
func (f *Feed) rowsBefore(p position, n int) position {
	p.row -= n
	for p.row < 0 && p.item > 0 {
		p.item--
		p.row += len(f.rowsOf(p.item))
	}
	return position{item: max(p.item, 0), row: max(p.row, 0)}
}

// Scroll moves by a number of rows. On reaching the end, the feed follows new output again.
func (f *Feed) Scroll(by int) {
	last := f.lastPage()
	if !f.scrolled || last.before(f.top) {
		f.top = last
	}
	f.top = f.rowsBefore(f.top, -by)
	// After a move down, the row may lie beyond its item, and belong to a later one.
	for f.top.before(last) && f.top.row >= len(f.rowsOf(f.top.item)) {
		f.top = position{item: f.top.item + 1, row: f.top.row - len(f.rowsOf(f.top.item))}
	}
	// Scrolling up counts even if the whole window is in view, because older output can still be loaded.
	f.scrolled = f.top.before(last) || (by < 0 && f.Start() > 0)
}

// Rewind goes to the start of the window.
func (f *Feed) Rewind() {
	f.top = position{}
	f.scrolled = true
}

// Follow goes to the end, and stays there as the transcript grows.
func (f *Feed) Follow() { f.scrolled = false }

// Following reports whether the feed stays at its end.
func (f *Feed) Following() bool { return !f.scrolled }

// More reports whether the window has rows below those that were last drawn.
func (f *Feed) More() bool { return f.top.before(f.lastPage()) }

// NearStart reports whether the rows in view are so near the window's start that older output should be loaded.
func (f *Feed) NearStart() bool { return f.top.item < f.height && (f.scrolled || f.top == position{}) }

// Unfolded reports whether prompts, thoughts, tool calls and asides show in full.
func (f *Feed) Unfolded() bool { return f.renderer.unfolded }

// Unfold shows or folds prompts, thoughts, tool calls and asides.
func (f *Feed) Unfold(on bool) {
	f.renderer.unfolded = on
	f.top.row = 0 // The item at the top may get fewer rows.
}

// Query returns the text that is being searched for.
func (f *Feed) Query() string { return f.query }

// Search sets what [Feed.Find] looks for, starting from the end. Case does not count.
func (f *Feed) Search(query string) {
	f.query = strings.ToLower(query)
	f.match = len(f.items)
}

// Find goes to the next match toward the start (-1) or the end (1), and reports whether the window has one.
func (f *Feed) Find(step int) bool {
	for i := min(f.match, len(f.items)) + step; i >= 0 && i < len(f.items); i += step {
		it := f.items[i]
		if source, ok := f.sourceOf(it); !ok || !f.matches(source) {
			continue
		}
		hasMatch := func(row string) bool { return f.matches(ansi.Strip(row)) }
		// If folding hides the match, the feed is unfolded.
		canFold := it.kind != transcript.Say && it.kind != transcript.Terminal
		if canFold && !slices.ContainsFunc(f.rowsOf(i), hasMatch) {
			f.renderer.unfolded = true
		}
		f.match, f.scrolled = i, true
		matchRow := max(slices.IndexFunc(f.rowsOf(i), hasMatch), 0)
		f.top = f.rowsBefore(position{item: i, row: matchRow}, f.height/2) // The match is in the middle of the view.
		return true
	}
	return false
}

func (f *Feed) matches(s string) bool { return strings.Contains(strings.ToLower(s), f.query) }

// Text returns the clean text of the whole window.
func (f *Feed) Text() string {
	var b strings.Builder
	for _, it := range f.items {
		if source, ok := f.sourceOf(it); ok {
			b.WriteString(source + "\n")
		}
	}
	return b.String()
}

// VisibleText returns the clean text of the items in view. It leaves out prompts and thoughts while they are folded.
func (f *Feed) VisibleText() string {
	var b strings.Builder
	room := f.height + f.top.row
	for i := max(f.top.item, 0); i < len(f.items) && room > 0; i++ {
		it := f.items[i]
		folded := !f.renderer.unfolded && (it.kind == transcript.Prompt || it.kind == transcript.Thought)
		if source, ok := f.sourceOf(it); ok && !folded {
			b.WriteString(source + "\n")
		}
		room -= len(f.rowsOf(i))
	}
	return b.String()
}
