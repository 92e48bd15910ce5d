// Package shell is the screen that shows the person's own shell in a task's workspace.
package shell

import (
	"cmp"
	"context"
	"os"
	"os/exec"

	tea "charm.land/bubbletea/v2"
	uv "github.com/charmbracelet/ultraviolet"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/tui/dialogs"
	"github.com/muster/muster/tui/draw"
	"github.com/muster/muster/tui/keys"
	"github.com/muster/muster/tui/pane"
	"github.com/muster/muster/tui/term"
	"github.com/muster/muster/tui/ui"
	"github.com/muster/muster/tui/watch"
)

// Screen is a shell in a workspace that the person has taken over.
type Screen struct {
	host  *ui.Host
	run   *watch.Run
	task  core.TaskID
	dir   string
	leave func()

	shell  *term.Shell
	cancel context.CancelFunc
	exited bool
	layout ui.Layout
}

// Routes are the functions that the screen calls to come into view and to leave it.
type Routes struct {
	// Show is called once the shell has started. The shell ends when the screen gets [ui.Hide].
	Show  func(*Screen)
	Leave func()
}

// TakeOver stops a task's executor, and starts a shell in its workspace at the size of the area.
func TakeOver(host *ui.Host, run *watch.Run, task core.TaskID, area ui.Rect, routes Routes) {
	opened := func(workspace api.OpenedWorkspace) {
		screen := &Screen{host: host, run: run, task: task, dir: workspace.Dir, leave: routes.Leave}
		err := screen.start(workspace.Env, area)
		host.Fail(err)
		if err == nil {
			routes.Show(screen)
		}
	}
	// The dialog takes the keys that are typed while the agent stops. They are meant for the shell, not for the UI.
	host.RequestInDialog("Take over "+string(task), "Its agent stops, and you get a shell in its workspace.", func() {
		ui.Call(host, run.Repo.Client, api.TakeOver, api.TaskRequest{Run: string(run.Trace), Task: task}, opened)
	})
}

func (s *Screen) start(env []string, area ui.Rect) error {
	cmd := exec.Command(cmp.Or(os.Getenv("SHELL"), "/bin/sh"))
	cmd.Dir = s.dir
	cmd.Env = append(cmd.Environ(), env...)
	width, height := draw.Box{Bare: true}.Inside(area.W, area.H)
	shell, err := term.Start(cmd, width, height)
	if err != nil {
		return err
	}
	if s.host.Background != nil {
		shell.SetBackground(s.host.Background)
	}
	ctx, cancel := context.WithCancel(s.host.Context)
	s.shell, s.cancel = shell, cancel
	s.host.Go(func() { s.relay(ctx) })
	return nil
}

// relay runs in the background, and has the screen drawn whenever the shell has printed.
func (s *Screen) relay(ctx context.Context) {
	ended := s.shell.Ended
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.shell.Drawn: // The shell's last output may come after its end.
			s.host.Post(ctx, func() {}) // A frame follows every result, even an empty one.
		case <-ended:
			ended = nil // A nil channel is never ready, so the end is reported once.
			s.host.Post(ctx, func() {
				s.exited = true
				s.askToLeave()
			})
		}
	}
}

// TakesText makes the shell a [ui.TextScreen].
func (s *Screen) TakesText() {}

// Keys implements [ui.Screen].
func (s *Screen) Keys() []keys.Binding {
	page := max(s.layout.Area.H-draw.EdgeRows-ui.PageOverlap, 1)
	return []keys.Binding{
		keys.HandBack.Does(s.askToLeave),
		keys.ShellBack.Does(func() { s.shell.Scroll(-page) }),
		keys.ShellForward.Does(func() { s.shell.Scroll(page) }),
	}
}

// askToLeave asks what is to happen to the person's work.
func (s *Screen) askToLeave() {
	later := func() {
		s.leave()
		s.host.ShowNotice("The agent of " + string(s.task) + " stays stopped. Press " + s.host.Keys.First(keys.TakeOver) +
			" on the task to go back to the shell.")
	}
	dialog := dialogs.Compose(s.host, s.run, "Leave the workspace of "+string(s.task), "What you did (optional)", "leave")
	next := dialog.AddChoice("let the agent go on from here", "send it to checks and review", "come back to it later")
	const sendToChecks, comeBackLater = 1, 2 // These are indexes in the choices.
	dialog.Submit = func(text string) {
		if next.Chosen == comeBackLater {
			later()
		} else {
			s.run.Do(core.HandBack{Task: s.task, Submit: next.Chosen == sendToChecks, Text: text}, s.leave)
		}
	}
	if s.exited { // There is no shell to go back to.
		dialog.Dismissed = later
	}
	dialog.Show()
}

// Update implements [ui.Screen].
func (s *Screen) Update(msg ui.Message) {
	switch msg := msg.(type) {
	case ui.Layout:
		s.layout = msg
		if msg.Focused { // A dialog takes rows only for a while, so the program is not resized for it.
			s.shell.Resize(draw.Box{Bare: true}.Inside(msg.Area.W, msg.Area.H))
		}
	case ui.Key:
		s.shell.Press(uv.KeyPressEvent(msg.KeyPressMsg))
	case ui.Paste:
		s.shell.Paste(msg.Text)
	case ui.Hide:
		s.cancel()
		s.shell.Close()
	}
}

// origin returns where the shell's top left cell is on the terminal. It lies inside the box's margin and top edge.
func (s *Screen) origin() uv.Position { return uv.Pos(s.layout.Area.X+1, s.layout.Area.Y+1) }

// Mouse gives a mouse event to the program in the shell.
func (s *Screen) Mouse(msg tea.MouseMsg) {
	at := uv.Mouse(msg.Mouse())
	var event uv.MouseEvent = uv.MouseClickEvent(at)
	switch msg.(type) {
	case tea.MouseReleaseMsg:
		event = uv.MouseReleaseEvent(at)
	case tea.MouseMotionMsg:
		event = uv.MouseMotionEvent(at)
	}
	s.shell.SendMouse(event, s.origin())
}

// MouseMode leaves the mouse to the terminal, for selecting text, unless the program in the shell asks for it.
func (s *Screen) MouseMode() tea.MouseMode {
	switch s.shell.Tracking() {
	case term.NoMouse:
		return tea.MouseModeNone
	case term.Moves:
		return tea.MouseModeAllMotion
	}
	return tea.MouseModeCellMotion
}

// Draw implements [ui.Screen].
func (s *Screen) Draw(frame *ui.Frame) []string {
	area := s.layout.Area
	box := draw.Box{
		Title:   draw.Bold.Paint(draw.Line(s.task)) + " " + draw.Yellow.Paint("taken over"),
		Note:    draw.Faint.Paint(draw.CutStart(draw.Line(s.dir), area.W/2)),
		Focused: s.layout.Focused,
		Bare:    true,
	}
	if s.shell.ScrolledBack() {
		box.BottomRight = pane.ScrolledBack
	}
	if x, y, visible := s.shell.Cursor(); visible && s.layout.Focused {
		frame.Cursor = tea.NewCursor(s.origin().X+x, s.origin().Y+y)
	}
	return box.Draw(s.shell.Rows(), area.W, area.H)
}
