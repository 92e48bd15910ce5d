package tui

import (
	"cmp"
	"context"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"

	"github.com/muster/muster/tui/draw"
	"github.com/muster/muster/tui/runs"
	"github.com/muster/muster/tui/shell"
	"github.com/muster/muster/tui/ui"
	"github.com/muster/muster/tui/watch"
)

const (
	// resultInterval is the least time between two frames that no key has asked for.
	resultInterval = 30 * time.Millisecond
	wheelRows      = 3
)

// app is the root of the UI, and Bubble Tea's model.
type app struct {
	host   *ui.Host
	cancel context.CancelFunc
	demo   bool

	repo *watch.Repository // the one in view; nil for a bundle
	runs *runs.Screen      // its list of runs
	run  *runScreens       // the run in view, or nil

	screen  ui.Screen
	overlay ui.Screen // shown in place of the screen until it is closed: help, settings to accept, or a shell
	visible ui.Screen // which of the two had the latest layout

	keyboard   keyboard
	size       ui.Rect
	body       ui.Rect
	profile    colorprofile.Profile
	dark       bool
	selectText bool // the mouse is left to the terminal
	view       tea.View
	redraw     redrawTimer
}

func newApp(ctx context.Context) *app {
	ctx, cancel := context.WithCancel(ctx)
	host := ui.NewHost(ctx)
	return &app{host: host, cancel: cancel, keyboard: keyboard{host: host}}
}

func (a *app) close() {
	a.host.CloseDialog() // This saves its draft.
	a.cancel()
	if a.visible != nil {
		a.visible.Update(ui.Hide{})
	}
}

// results is the first of the results of background work that are waiting.
type results ui.Result

// awaitResults delivers a result at once after a quiet time, and otherwise gathers results for one interval.
func (a *app) awaitResults(last time.Time) tea.Cmd {
	return func() tea.Msg {
		select {
		case first := <-a.host.Results():
			time.Sleep(resultInterval - time.Since(last))
			return results(first)
		case <-a.host.Context.Done():
			return nil
		}
	}
}

func (a *app) Init() tea.Cmd {
	a.host.Command(tea.RequestBackgroundColor)
	a.host.Command(a.awaitResults(time.Time{}))
	a.render()
	return a.host.TakeCommands()
}

func (a *app) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	if !a.handle(msg) {
		return a, nil
	}
	a.render()
	return a, a.host.TakeCommands()
}

func (a *app) View() tea.View { return a.view }

// handle takes an event, and reports whether it may have changed what is on the screen.
func (a *app) handle(msg tea.Msg) bool {
	switch msg := msg.(type) {
	case results:
		msg()
		for range len(a.host.Results()) {
			(<-a.host.Results())()
		}
		a.host.Command(a.awaitResults(time.Now()))
	case ui.Result:
		msg()
	case tea.KeyPressMsg:
		a.press(msg)
	case tea.PasteMsg:
		a.keyboard.cancelPending()
		a.focused().Update(ui.Paste{Text: msg.Content})
	case tea.MouseMsg:
		return a.mouse(msg)
	case tea.WindowSizeMsg:
		a.size = ui.Rect{W: msg.Width, H: msg.Height}
	case tea.ColorProfileMsg:
		a.profile = msg.Profile
		a.setTints()
	case tea.BackgroundColorMsg:
		a.host.Background, a.dark = msg.Color, msg.IsDark()
		a.setTints()
	case tea.ModeReportMsg:
		if msg.Mode == ansi.ModeUnicodeCore && (msg.Value.IsSet() || msg.Value == ansi.ModeReset) {
			draw.MeasureGraphemes()
		}
	default:
		return false
	}
	return true
}

func (a *app) setTints() {
	if a.host.Background != nil {
		a.host.Tints = draw.TintsFor(a.profile, a.dark)
	}
}

// top is the screen that fills the body.
func (a *app) top() ui.Screen { return cmp.Or(a.overlay, a.screen) }

// focused is the screen that gets text.
func (a *app) focused() ui.Screen {
	if dialog := a.host.Dialog(); dialog != nil {
		return dialog
	}
	return a.top()
}

func (a *app) mouse(msg tea.MouseMsg) (changed bool) {
	dialogOpen := a.host.Dialog() != nil
	if terminal, ok := a.top().(*shell.Screen); ok {
		if !dialogOpen {
			terminal.Mouse(msg)
		}
		return false
	}
	at := msg.Mouse()
	_, clicked := msg.(tea.MouseClickMsg)
	switch {
	case at.Button == tea.MouseWheelUp:
		a.top().Update(ui.Wheel{X: at.X, Y: at.Y, Rows: -wheelRows})
	case at.Button == tea.MouseWheelDown:
		a.top().Update(ui.Wheel{X: at.X, Y: at.Y, Rows: wheelRows})
	case !clicked || at.Button != tea.MouseLeft || dialogOpen:
		return false
	case a.body.Has(at.X, at.Y):
		a.top().Update(ui.Click{X: at.X, Y: at.Y})
	case a.scrubber() != nil:
		a.scrubber().Update(ui.Click{X: at.X, Y: at.Y})
	}
	return true
}

func (a *app) mouseMode() tea.MouseMode {
	terminal, inShell := a.top().(*shell.Screen)
	switch {
	case a.selectText:
		return tea.MouseModeNone
	case inShell:
		return terminal.MouseMode()
	}
	return tea.MouseModeCellMotion
}

func (a *app) toggleMouse() {
	a.selectText = !a.selectText
	if a.selectText {
		a.host.Tell("The mouse selects text.")
	} else {
		a.host.Tell("The mouse clicks and scrolls.")
	}
}
