package tui

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/tui/draw"
)

const (
	tileWidth, tileHeight = 50, 8 // the least that is worth reading
	sideBySide            = 72    // columns that the tree and a pane need
)

type focus int

const (
	inPanes focus = iota
	inTree
	inDetail // of the tree's row
)

// overview is the main screen: the tree beside the panes.
type overview struct {
	focus  focus
	zoomed bool
	tree   tree
	detail pager

	tiles    []string // the streams that have a pane, in order
	selected string
	perPage  int
	panes    map[string]*pane
}

func newOverview() overview {
	return overview{tree: tree{open: map[core.TaskID]bool{}}, panes: map[string]*pane{}}
}

// source is what a pane shows: an agent, a check or an artifact.
type source struct {
	agent    *core.Agent
	job      *core.Job
	artifact *core.Artifact
	task     core.TaskID
	live     bool
}

func (m *model) sourceOf(stream string) (source, bool) {
	if a := m.run.Agent(core.AgentID(stream)); a != nil {
		return source{agent: a, task: a.Task, live: a.Live()}, true
	}
	if i := slices.IndexFunc(
		m.run.Jobs,
		func(j *core.Job) bool { return string(j.ID) == stream && j.Check != nil },
	); i >= 0 {
		return source{job: m.run.Jobs[i], task: m.run.Jobs[i].Task, live: true}, true
	}
	if c := m.log.checks[stream]; c != nil && c.started <= m.run.Seq {
		return source{job: &c.job, task: c.job.Task}, true
	}
	return m.artifactSource(stream)
}

// arrange gives a tile to each live agent and running check. A finished one
// keeps its tile for as long as the person is busy with it.
func (m *model) arrange() {
	was := max(slices.Index(m.tiles, m.selected), 0)
	order := map[string]int{}
	m.tiles = m.tiles[:0]
	add := func(stream string, task core.TaskID) {
		if _, twice := order[stream]; !twice {
			m.tiles, order[stream] = append(m.tiles, stream), cmp.Or(m.run.Task(task), &core.Task{}).Number
		}
	}
	for _, a := range m.run.LiveAgents() {
		add(string(a.ID), a.Task)
	}
	for _, job := range m.run.Jobs {
		if job.Check != nil {
			add(string(job.ID), cmp.Or(job.Task, m.lastTask()))
		}
	}
	if s, ok := m.sourceOf(m.selected); ok && m.engaged() {
		add(m.selected, s.task)
	}
	slices.SortStableFunc(m.tiles, func(a, b string) int { return order[a] - order[b] })
	if _, still := order[m.selected]; !still {
		m.selected = ""
		if len(m.tiles) > 0 {
			m.selected = m.tiles[min(was, len(m.tiles)-1)]
		}
	}
}

// lastTask places a check of the whole run after the agents.
func (m *model) lastTask() core.TaskID {
	if n := len(m.run.Tasks); n > 0 {
		return m.run.Tasks[n-1].ID
	}
	return ""
}

func (m *model) engaged() bool {
	p := m.panes[m.selected]
	return m.focus == inPanes && p != nil && (m.zoomed || m.dialog != nil || !p.feed.Following())
}

// stream is the one whose pane has the focus, if any.
func (m *model) stream() string {
	switch {
	case m.run == nil || m.screen != onOverview:
		return ""
	case m.focus == inPanes:
		return m.selected
	}
	return m.tree.row().stream
}

func (m *model) pane() *pane { return m.panes[m.stream()] }

// task is the one that the focus is on, if any.
func (m *model) task() *core.Task {
	if m.run == nil || m.screen != onOverview {
		return nil
	}
	if s, ok := m.sourceOf(m.stream()); ok {
		return m.run.Task(s.task)
	}
	if m.focus == inPanes {
		return nil
	}
	return m.run.Task(m.tree.row().task)
}

// cycle moves the focus round the tree and the panes.
func (m *model) cycle(by int) {
	stops, at := max(len(m.tiles), 1)+1, 0
	if m.focus == inPanes {
		at = max(slices.Index(m.tiles, m.selected), 0) + 1
	}
	at = (at + by + stops) % stops
	if at == 0 {
		m.focusTree()
		return
	}
	m.focus = inPanes
	if len(m.tiles) > 0 {
		m.selected = m.tiles[at-1]
	}
}

func (m *model) turnPage(by int) {
	at := max(slices.Index(m.tiles, m.selected), 0) + by*m.perPage
	m.focus, m.selected = inPanes, m.tiles[max(min(at, len(m.tiles)-1), 0)]
}

func (overviewScreen) move(m *model, by int) {
	switch p := m.pane(); {
	case m.focus == inTree:
		m.tree.move(by)
	case p != nil:
		m.scrollPane(p, by)
	default:
		m.detail.scroll(by)
	}
}

type overviewScreen struct{}

var onOverview screen = overviewScreen{}

func (overviewScreen) draw(m *model, r rect) []string {
	m.arrange()
	if m.zoomed && m.focus == inTree {
		return m.drawTree(r)
	}
	if m.zoomed {
		return m.drawMain(r)
	}
	var strip rect
	if n := len(m.digest.waiting); n > 0 && r.h >= 12 {
		r, strip = r.cutBottom(min(n, r.h/6) + 2)
	}
	var rows []string
	switch {
	case r.w >= sideBySide:
		left, right := r.cutLeft(min(max(r.w*3/10, 34), 56))
		rows = draw.Beside(m.drawTree(left), m.drawMain(right))
	case m.focus == inTree:
		rows = m.drawTree(r)
	default:
		rows = m.drawMain(r)
	}
	return append(rows, m.drawInboxStrip(strip)...)
}

// drawMain draws the panes, or what the tree's cursor is on.
func (m *model) drawMain(r rect) []string {
	switch stream := m.stream(); {
	case stream == "":
		return m.drawDetail(r)
	case m.focus != inPanes || m.zoomed:
		m.perPage = 1
		return m.drawPane(stream, r, m.pageNote())
	}
	across, down := max(r.w/tileWidth, 1), max(r.h/tileHeight, 1)
	m.perPage = across * down
	first := slices.Index(m.tiles, m.selected) / m.perPage * m.perPage
	page := m.tiles[first:min(first+m.perPage, len(m.tiles))]
	// Wide tiles wrap less, so stack them for as long as they stay tall.
	across = min(across, (len(page)-1)/max(r.h/(2*tileHeight-4), 1)+1)
	var rows []string
	for lines := (len(page)-1)/across + 1; lines > 0; lines-- {
		var line rect
		line, r = r.cutTop(r.h / lines)
		n := (len(page)-1)/lines + 1
		rows, page = append(rows, m.drawTiles(page[:n], line)...), page[n:]
	}
	return rows
}

func (m *model) drawTiles(streams []string, r rect) []string {
	blocks := make([][]string, len(streams))
	for i, stream := range streams {
		var tile rect
		tile, r = r.cutLeft(r.w / (len(streams) - i))
		var note string
		if stream == m.selected {
			note = m.pageNote()
		}
		blocks[i] = m.drawPane(stream, tile, note)
	}
	return draw.Beside(blocks...)
}

func (m *model) pageNote() string {
	if len(m.tiles) <= m.perPage || m.focus != inPanes {
		return ""
	}
	return fmt.Sprintf("pane %d of %d", slices.Index(m.tiles, m.selected)+1, len(m.tiles))
}
