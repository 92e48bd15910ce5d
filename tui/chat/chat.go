// Package chat is the screen for conversations. A repository's open conversations show side by side, each in a pane.
package chat

import (
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/text"
	"github.com/muster/muster/runtime/view"
	"github.com/muster/muster/tui/draw"
	"github.com/muster/muster/tui/inbox"
	"github.com/muster/muster/tui/keys"
	"github.com/muster/muster/tui/label"
	"github.com/muster/muster/tui/pane"
	"github.com/muster/muster/tui/ui"
	"github.com/muster/muster/tui/watch"
)

const (
	paneWidth  = 70  // A conversation beside another gets at least this many columns.
	recentRuns = 100 // Other conversations are looked for among this many recent runs.
	queueRows  = 3   // At most this many queued messages are shown.

	inboxRows         = 1 + draw.EdgeRows // The inbox shows one item.
	minHeightForInbox = 8                 // A screen with fewer rows shows no inbox.

	tabPadding  = 5 // A tab's mark and spaces take this many columns.
	minTabTitle = 8 // A tab's title gets at least this many columns.
)

// Routes are the functions that the screen calls to open other screens.
type Routes struct {
	// Select makes another conversation the run in view. It is given a share of the run, and must close that.
	Select func(*watch.Run)
	// OpenItem shows an inbox item of the run in view. The empty id stands for the first item.
	OpenItem func(core.ItemID)
}

// conversation is a run with the pane of its agent.
type conversation struct {
	*watch.Run
	agent  core.AgentID // agent is the one that the pane shows.
	pane   *pane.Pane   // pane is nil until the conversation is first shown.
	readAt core.Seq     // The conversation was last marked as read at this event.
}

// Screen shows the open conversations of one repository.
type Screen struct {
	host   *ui.Host
	repo   *watch.Repository
	routes Routes

	all     []*conversation // The oldest comes first.
	focused *conversation
	zoomed  bool
	box     *ui.Dialog // box is the focused conversation's message box, whether or not it is open.
	changes int        // changes is the value of repo.Changes when the conversations were last listed.
	listing bool       // The conversations are being listed in the background.

	shown                          []*conversation // These conversations have a pane in view.
	tabsArea, queueArea, inboxArea ui.Rect
}

// New returns the screen for a repository's conversations.
func New(host *ui.Host, repo *watch.Repository, routes Routes) *Screen {
	return &Screen{host: host, repo: repo, routes: routes}
}

// Enter moves the focus to a conversation.
func (s *Screen) Enter(run *watch.Run) { s.focused = s.add(run.Share()) }

// add makes the screen the owner of a run, and returns its conversation.
func (s *Screen) add(run *watch.Run) *conversation {
	if at := slices.IndexFunc(s.all, func(c *conversation) bool { return c.Run == run }); at >= 0 {
		run.Close() // The screen already owns a share of the run, so it gives this one back.
		return s.all[at]
	}
	added := &conversation{Run: run}
	s.all = append(s.all, added)
	slices.SortStableFunc(s.all, func(a, b *conversation) int { return a.Started.Compare(b.Started) })
	return added
}

// Update implements [ui.Screen].
func (s *Screen) Update(msg ui.Message) {
	switch msg := msg.(type) {
	case ui.Layout:
		s.refresh()
		s.layout(msg)
		s.markRead()
	case ui.Hide:
		s.show(nil)
	case ui.Move:
		s.focused.pane.Update(msg)
	case ui.Wheel:
		if under := s.at(msg.X, msg.Y); under != nil {
			under.pane.Update(msg)
		}
	case ui.Click:
		if under := s.at(msg.X, msg.Y); under != nil {
			s.routes.Select(under.Share())
		} else if s.inboxArea.Has(msg.X, msg.Y) {
			s.routes.OpenItem("")
		}
	}
}

// at returns the conversation whose pane is at a position, or nil.
func (s *Screen) at(x, y int) *conversation {
	for _, c := range s.shown {
		if c.pane.Area().Has(x, y) {
			return c
		}
	}
	return nil
}

// refresh drops the conversations that are over, except the focused one. It looks for new ones if any run has changed.
func (s *Screen) refresh() {
	s.all = slices.DeleteFunc(s.all, func(c *conversation) bool {
		over := !c.Talking() && c != s.focused
		if over {
			c.Close()
		}
		return over
	})
	if s.listing || s.changes == s.repo.Changes || s.repo.Link != watch.Connected {
		return
	}
	s.listing = true
	s.changes = s.repo.Changes
	var known []core.TraceID
	for _, c := range s.all {
		known = append(known, c.Trace)
	}
	ui.Fetch(s.host.Context, s.host, func() ([]*view.Run, error) { return s.loadOthers(known) }, s.addOthers)
}

// loadOthers loads the repository's other open conversations. It runs in the background.
func (s *Screen) loadOthers(known []core.TraceID) ([]*view.Run, error) {
	ctx, client := s.host.Context, s.repo.Client
	runs, err := api.Runs.Do(ctx, client, api.RunsRequest{Limit: recentRuns})
	var others []*view.Run
	for _, run := range runs {
		if run.ChatAgent == "" || slices.Contains(known, run.Trace) {
			continue
		}
		loaded, err := watch.Load(ctx, client, string(run.Trace))
		if err != nil {
			return others, err
		}
		others = append(others, loaded)
	}
	return others, err
}

func (s *Screen) addOthers(others []*view.Run, err error) {
	s.host.Fail(err)
	s.listing = false
	for _, loaded := range others {
		s.add(s.repo.Follow(loaded))
	}
}

// layout shows the focused conversation with as many of its neighbours as fit.
func (s *Screen) layout(msg ui.Layout) {
	area := msg.Area
	perPage := min(max(area.W/paneWidth, 1), len(s.all))
	if s.zoomed {
		perPage = 1
	}
	s.tabsArea, s.inboxArea = ui.Rect{}, ui.Rect{}
	if perPage < len(s.all) {
		s.tabsArea, area = area.CutTop(1)
	}
	if len(s.focused.Inbox) > 0 && area.H >= minHeightForInbox {
		area, s.inboxArea = area.CutBottom(inboxRows)
	}
	area, s.queueArea = area.CutBottom(min(len(s.queued()), queueRows, area.H/4))
	// Pages are counted from the newest conversation, so that the newest ones show together.
	newer := len(s.all) - 1 - slices.Index(s.all, s.focused)
	page := newer / perPage
	first := max(len(s.all)-(page+1)*perPage, 0)
	s.show(s.all[first : first+perPage])
	for i, c := range s.shown {
		if c.pane == nil || (c.Talking() && c.agent != c.Chat.Agent) {
			c.replacePane(s.host)
		}
		var column ui.Rect
		column, area = area.CutLeft(area.W / (perPage - i))
		c.pane.Title = c.title(column.W / 2)
		c.pane.Foot = c.progress()
		c.pane.Bare = perPage == 1
		// Among several panes, one stays marked while the message box is open, to show where the message will go.
		c.pane.Update(ui.Layout{Area: column, Focused: c == s.focused && (msg.Focused || perPage > 1)})
	}
}

// show displays the panes of these conversations, and hides all others.
func (s *Screen) show(conversations []*conversation) {
	for _, c := range s.shown {
		if !slices.Contains(conversations, c) {
			c.pane.Update(ui.Hide{})
		}
	}
	s.shown = slices.Clone(conversations)
}

func (c *conversation) replacePane(host *ui.Host) {
	if c.pane != nil {
		c.pane.Update(ui.Hide{})
	}
	c.agent = c.Chat.Agent
	c.pane = pane.New(host, c.Run, string(c.agent))
}

// markRead tells the daemon that the person has seen the focused conversation's reply, once its end is in view.
func (s *Screen) markRead() {
	c := s.focused
	if c.Chat.Unread && c.readAt != c.Seq && c.pane.Following() && c.Reachable() {
		c.readAt = c.Seq
		c.Do(core.MarkRead{}, func() {})
	}
}

// queued returns the messages that wait for the turn of the focused conversation's agent to end.
func (s *Screen) queued() []string {
	if agent := s.focused.Agent(s.focused.Chat.Agent); agent != nil && agent.State != view.YourTurn {
		return agent.Queued
	}
	return nil
}

func (c *conversation) title(width int) string {
	title := draw.Cut(draw.Bold.Paint(draw.Line(c.Goal)), width)
	if c.Goal == "" {
		title = draw.Faint.Paint("new conversation")
	}
	if c.Chat.Unread {
		return draw.Attention.Paint("unread ") + title
	}
	return title
}

func (c *conversation) progress() string {
	if c.Chat.Current == 0 {
		return ""
	}
	return fmt.Sprintf("turn %d · %s changed", c.Chat.Current, text.Count(len(c.Chat.Changed), "file"))
}

// Draw implements [ui.Screen].
func (s *Screen) Draw(frame *ui.Frame) []string {
	var panes [][]string
	for _, c := range s.shown {
		panes = append(panes, c.pane.Draw(frame))
	}
	var queue []string
	for _, message := range s.queued() {
		queue = append(queue, draw.Yellow.Paint(" queued: ")+draw.Line(message))
	}
	items := inbox.DrawStrip(frame, s.focused.Inbox, s.inboxArea, s.inboxHint())
	return slices.Concat(s.drawTabs(), draw.Beside(panes...), draw.Fill(queue, s.queueArea.W, s.queueArea.H), items)
}

// inboxHint says how to reach the inbox while a dialog takes the keys.
func (s *Screen) inboxHint() string {
	if s.host.Dialog() == nil {
		return ""
	}
	return "to answer, press " + s.host.Keys.First(keys.Dismiss) + " and then " + s.host.Keys.First(keys.Inbox)
}

// drawTabs names every conversation, when some have no room for a pane.
func (s *Screen) drawTabs() []string {
	titleWidth := max(s.tabsArea.W/len(s.all)-tabPadding, minTabTitle)
	tabsThatFit := s.tabsArea.W / (titleWidth + tabPadding)
	first := max(slices.Index(s.all, s.focused)-tabsThatFit+1, 0) // The focused tab must be among those that fit.
	var tabs strings.Builder
	for _, c := range s.all[min(first, len(s.all)):] {
		tab := " " + label.RunMark(c.State) + " " + draw.Cut(c.title(titleWidth), titleWidth) + " "
		if c == s.focused {
			tab = draw.Reverse.Paint(tab)
		}
		tabs.WriteString(tab + " ")
	}
	return draw.Fill([]string{tabs.String()}, s.tabsArea.W, s.tabsArea.H)
}
