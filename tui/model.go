package tui

import (
	"context"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/tui/draw"
)

// screen is what fills the space between the status bar and the footer.
type screen interface {
	draw(m *model, r rect) []string
	// move is every key that moves a cursor or scrolls.
	move(m *model, by int)
}

type model struct {
	ctx    context.Context
	cancel context.CancelFunc
	client *api.Client // nil for a bundle
	clock  func() time.Time
	demo   bool

	mail chan func()
	cmds []tea.Cmd // to start once this update is over

	width, height int
	profile       colorprofile.Profile
	background    *tea.BackgroundColorMsg
	tints         draw.Tints
	mouse         bool
	keys          keymap

	link  link
	ready api.Readiness
	bell  bell
	runs  runList
	trust trustView

	subject
	screen screen
	help   *pager  // over the screen
	desk   *desk   // over the screen
	dialog *dialog // below it, and first to get keys
	notice notice

	frame frame
	alarm alarm
}

func newModel(ctx context.Context, client *api.Client) *model {
	m := &model{
		client: client,
		clock:  time.Now,
		mail:   make(chan func(), mailSize),
		mouse:  true,
		screen: onOverview,
		keys:   newKeymap(),
	}
	m.ctx, m.cancel = context.WithCancel(ctx)
	m.link.ctx, m.link.cancel = context.WithCancel(m.ctx)
	return m
}

func (m *model) close() {
	m.cancel()
	m.closeDesk()
	m.subject.close()
}

func (m *model) Init() tea.Cmd {
	m.do(tea.RequestBackgroundColor)
	m.do(m.awaitMail(time.Time{}))
	m.paint()
	return m.started()
}

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case mail:
		m.deliver(msg)
	case finished:
		msg()
	case tea.KeyPressMsg:
		m.press(msg)
	case tea.PasteMsg:
		m.paste(msg.Content)
	case tea.MouseMsg:
		if !m.point(msg) {
			return m, nil
		}
	case tea.WindowSizeMsg:
		m.width, m.height = msg.Width, msg.Height
	case tea.ColorProfileMsg:
		m.profile = msg.Profile
	case tea.BackgroundColorMsg:
		m.background = &msg
	case tea.ModeReportMsg:
		if msg.Mode == ansi.ModeUnicodeCore && (msg.Value.IsSet() || msg.Value == ansi.ModeReset) {
			draw.MeasureGraphemes()
		}
	default:
		return m, nil
	}
	if m.background != nil {
		m.tints = draw.TintsFor(m.profile, m.background.IsDark())
	}
	m.paint()
	return m, m.started()
}

func (m *model) View() tea.View { return m.frame.view }

func (m *model) do(cmd tea.Cmd) { m.cmds = append(m.cmds, cmd) }

func (m *model) started() tea.Cmd {
	cmds := m.cmds
	m.cmds = nil
	return tea.Batch(cmds...)
}

func (m *model) paste(text string) {
	switch {
	case m.dialog != nil:
		m.dialog.paste(text)
	case m.desk != nil:
		m.desk.shell.Paste(text)
	}
}

// move is every key that moves a cursor or scrolls, in whatever has the focus.
func (m *model) move(by int) {
	if m.help != nil {
		m.help.scroll(by)
	} else {
		m.screen.move(m, by)
	}
}

func (m *model) goTo(s screen) { m.screen, m.help = s, nil }

func (m *model) leave() {
	if n := len(m.diff.comments); n > 0 {
		m.confirm(
			"Leave with "+draw.Count(n, "comment")+" unsent?",
			"Comments that were not sent are lost.",
			func() { m.do(tea.Quit) },
		)
		return
	}
	m.do(tea.Quit)
}

// wayBack undoes the latest step inward, or is nil if there is none.
func (m *model) wayBack() func() {
	switch p := m.pane(); {
	case m.help != nil:
		return m.toggleHelp
	case m.run == nil && m.screen == onRuns:
		return nil
	case m.run == nil:
		return m.showRuns
	case m.screen == onTimeline && m.timeline.filter != "":
		return func() { m.timeline.filter = "" }
	case m.screen == onDiff && m.run.Item(m.diff.from) != nil:
		return func() { m.returnTo(m.diff.from) }
	case m.screen != onOverview:
		return func() { m.goTo(onOverview) }
	case p != nil && p.feed.Query() != "":
		return func() { p.feed.Search("") }
	case m.zoomed:
		return func() { m.zoomed = false }
	case m.focus == inDetail:
		return m.focusTree
	case m.focus == inTree:
		return func() { m.focus = inPanes }
	case m.player != nil && m.client != nil:
		return func() { m.open(m.run.Trace) }
	}
	return nil
}

func (m *model) back() {
	if undo := m.wayBack(); undo != nil {
		undo()
	}
}
