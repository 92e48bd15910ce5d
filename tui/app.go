package tui

import (
	"cmp"
	"context"
	"sync"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"

	"github.com/muster/muster/tui/chat"
	"github.com/muster/muster/tui/draw"
	"github.com/muster/muster/tui/paint"
	"github.com/muster/muster/tui/runs"
	"github.com/muster/muster/tui/shell"
	"github.com/muster/muster/tui/ui"
	"github.com/muster/muster/tui/watch"
)

const (
	// resultInterval is the least time between two frames that deliverResults paints.
	resultInterval = 30 * time.Millisecond
	// wheelRows is how many rows one step of the mouse wheel scrolls.
	wheelRows = 3
)

// app is the root of the UI, and Bubble Tea's model.
type app struct {
	// mu is held while an event or a result is handled, so that screens see one thing at a time.
	mu     sync.Mutex
	host   *ui.Host
	cancel context.CancelFunc
	demo   bool

	machine machine
	// repo is the repository in view. It is nil for a bundle, and on the home screen until a repository is opened.
	repo *watch.Repository
	// runs lists that repository's runs.
	runs *runs.Screen
	// chat shows that repository's conversations.
	chat *chat.Screen
	// run holds the screens of the run in view. It is nil if there is none.
	run *runScreens

	// screen is the screen that the person has gone to.
	screen ui.Screen
	// overlay, such as the help or a shell, is shown in place of the screen until it is closed. It may be nil.
	overlay ui.Screen
	// visible is whichever of screen and overlay got the latest layout.
	visible ui.Screen

	keyboard   keyboard
	size       ui.Rect // size is the whole terminal.
	body       ui.Rect // body is the area of the visible screen.
	profile    colorprofile.Profile
	dark       bool // The terminal's background is dark.
	selectText bool // The terminal handles the mouse, so that the person can select text.
	frame      paint.Frame
	modes      terminalModes
	terminal   *paint.Terminal // terminal is nil until the program runs.
	delivered  time.Time       // delivered is when the results of background work were last handled.
	redraw     redrawTimer
}

// terminalModes is what Bubble Tea sets in the terminal.
type terminalModes struct {
	title string
	mouse tea.MouseMode
}

func newApp(ctx context.Context) *app {
	ctx, cancel := context.WithCancel(ctx)
	host := ui.NewHost(ctx)
	return &app{host: host, cancel: cancel, keyboard: keyboard{host: host}}
}

func (a *app) close() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.host.CloseDialog() // This saves its draft.
	a.cancel()
	if a.visible != nil {
		a.visible.Update(ui.Hide{})
	}
}

// deliveryPaused is the message that deliverResults returns when it has something for Bubble Tea to do. The handler of
// the message starts deliverResults again.
type deliveryPaused struct{}

// deliverResults handles the results of background work, and paints what they change. After a quiet time it paints at
// once, and otherwise at most once in resultInterval. It involves Bubble Tea only when there is a command or the modes
// have changed, because each message to Bubble Tea wakes its renderer for half a second.
func (a *app) deliverResults() tea.Msg {
	for {
		select {
		case first := <-a.host.Results():
			time.Sleep(resultInterval - time.Since(a.delivered))
			needsProgram := a.deliver(first)
			if needsProgram {
				return deliveryPaused{}
			}
		case <-a.host.Context.Done():
			return nil
		}
	}
}

// deliver handles a result and all that are queued behind it, and renders once. It reports whether Bubble Tea has a
// command to run or a mode to set.
func (a *app) deliver(first ui.Result) (needsProgram bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.host.Context.Err() != nil {
		return false
	}
	first()
	for range len(a.host.Results()) {
		result := <-a.host.Results()
		result()
	}
	modesBefore := a.modes
	a.render()
	a.delivered = time.Now()
	return a.host.HasCommands() || a.modes != modesBefore
}

func (a *app) Init() tea.Cmd {
	a.render()
	return tea.Batch(tea.RequestBackgroundColor, a.deliverResults, a.host.TakeCommands())
}

func (a *app) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	a.mu.Lock()
	defer a.mu.Unlock()
	changed := a.handle(msg)
	if changed {
		a.render()
	}
	return a, a.host.TakeCommands()
}

// View has no content, because the frames are painted by package paint.
func (a *app) View() tea.View {
	a.mu.Lock()
	defer a.mu.Unlock()
	return tea.View{AltScreen: true, WindowTitle: a.modes.title, MouseMode: a.modes.mouse}
}

// handle takes an event, and reports whether it may have changed what is on the screen.
func (a *app) handle(msg tea.Msg) bool {
	switch msg := msg.(type) {
	case deliveryPaused:
		a.host.Command(a.deliverResults)
		return false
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
		if a.terminal != nil {
			a.terminal.Forget()
		}
	case tea.ColorProfileMsg:
		a.profile = msg.Profile
		a.terminal.SetProfile(msg.Profile)
		a.setTints()
	case tea.BackgroundColorMsg:
		a.host.Background, a.dark = msg.Color, msg.IsDark()
		a.setTints()
	case tea.ModeReportMsg:
		// The terminal says whether it can treat a grapheme, such as a joined emoji, as one character. If it can, Bubble
		// Tea turns that mode on, and so the UI must measure text in the same way.
		if msg.Mode == ansi.ModeUnicodeCore && (msg.Value.IsSet() || msg.Value == ansi.ModeReset) {
			draw.MeasureGraphemes()
		}
	default:
		return false
	}
	return true
}

func (a *app) setTints() {
	// Until the terminal has reported its background, it is not known whether that is dark.
	if a.host.Background != nil {
		a.host.Tints = draw.TintsFor(a.profile, a.dark)
	}
}

// top returns the screen that fills the body.
func (a *app) top() ui.Screen { return cmp.Or(a.overlay, a.screen) }

// focused returns the screen that receives typed text.
func (a *app) focused() ui.Screen {
	if dialog := a.host.Dialog(); dialog != nil {
		return dialog
	}
	return a.top()
}

// mouse passes a mouse event to the screen in view, or a click outside that screen to the scrubber. It reports whether
// a new frame is needed.
func (a *app) mouse(msg tea.MouseMsg) (changed bool) {
	dialogOpen := a.host.Dialog() != nil
	if shellScreen, ok := a.top().(*shell.Screen); ok {
		if !dialogOpen {
			shellScreen.Mouse(msg)
		}
		return false // If the program in the shell prints something in response, that causes a frame.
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
	shellScreen, inShell := a.top().(*shell.Screen)
	switch {
	case a.selectText:
		return tea.MouseModeNone
	case inShell:
		return shellScreen.MouseMode()
	}
	return tea.MouseModeCellMotion
}

func (a *app) toggleMouse() {
	a.selectText = !a.selectText
	if a.selectText {
		a.host.ShowNotice("The mouse selects text.")
	} else {
		a.host.ShowNotice("The mouse clicks and scrolls.")
	}
}
