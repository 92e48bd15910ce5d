package tui

import (
	"cmp"
	"context"
	"os"
	"os/exec"

	tea "charm.land/bubbletea/v2"
	uv "github.com/charmbracelet/ultraviolet"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/tui/draw"
	"github.com/muster/muster/tui/term"
)

// desk is a workspace that the person has taken over, with their shell in it.
type desk struct {
	run    core.TraceID
	task   core.TaskID
	dir    string
	shell  *term.Shell
	origin uv.Position // of its screen
	exited bool
	cancel context.CancelFunc
}

func (m *model) mayTakeOver() bool {
	t := m.task()
	return m.moving() && t != nil && t.Workspace().Dir != "" && t.Executor() != nil
}

// workerOf names the worker that has a task's workspace, if one does.
func workerOf(t *core.Task) string {
	if a := t.Executor(); a != nil {
		return draw.Line(a.Host)
	}
	return ""
}

func (m *model) takeOver() {
	run, task := m.run.Trace, m.task().ID
	if worker := workerOf(m.task()); worker != "" {
		m.inform(
			"Cannot take "+string(task)+" over",
			"Its workspace is on the worker "+worker+". You can still write to its agent: press "+m.keys.label("message")+".",
		)
		return
	}
	// Keys typed while the agent stops are meant for the shell, so they must not reach the UI.
	m.confirm("Take over "+string(task), "Its agent is held, and you get a shell in its workspace.", func() {
		call(
			m,
			api.TakeOver,
			api.TaskRequest{Run: string(run), Task: task},
			func(place api.OpenedWorkspace) { m.openDesk(run, task, place) },
		)
	})
	m.dialog.verb = "try again"
	m.submitDialog()
}

func (m *model) openDesk(run core.TraceID, task core.TaskID, place api.OpenedWorkspace) {
	cmd := exec.Command(cmp.Or(os.Getenv("SHELL"), "/bin/sh"))
	cmd.Dir = place.Dir
	cmd.Env = append(cmd.Environ(), place.Env...)
	shell, err := term.Start(cmd, m.width-2, m.height-4)
	if err != nil {
		m.fail(err)
		return
	}
	if m.background != nil {
		shell.SetBackground(m.background.Color)
	}
	m.closeDesk()
	ctx, cancel := context.WithCancel(m.ctx)
	d := &desk{run: run, task: task, dir: place.Dir, shell: shell, cancel: cancel}
	m.desk, m.dialog = d, nil
	m.spawn(func() {
		for ended := shell.Ended; ; {
			select {
			case <-ctx.Done():
				return
			case <-shell.Drawn: // its last output may come after its end
				m.post(ctx, func() {})
			case <-ended:
				ended = nil
				m.post(ctx, func() {
					d.exited = true
					m.leaveDesk()
				})
			}
		}
	})
}

func (m *model) closeDesk() {
	if d := m.desk; d != nil {
		d.cancel()
		d.shell.Close()
	}
	m.desk = nil
}

// leaveDesk asks what is to become of the person's work.
func (m *model) leaveDesk() {
	d := m.desk
	hold := func() {
		m.closeDesk()
		m.tell(string(d.task) + " stays held. Press " + m.keys.label("take-over") + " on it to go back in.")
	}
	m.dialog = &dialog{
		title: "Leave the workspace of " + string(d.task), verb: "leave", input: newInput("What you did (optional)", ""),
		choices: []string{"hand it back to the agent", "submit it as an attempt", "keep it held"},
		submit: func(text string, choice int) {
			if choice == 2 {
				hold()
				return
			}
			input := core.Input{Command: core.HandBack{Task: d.task, Submit: choice == 1, Text: text}}
			call(m, api.Do, api.DoRequest{Run: string(d.run), Input: input}, func(core.Status) { m.closeDesk() })
		},
	}
	if d.exited {
		m.dialog.dismissed = hold
	}
}

// point gives the mouse to the program in the shell.
func (d *desk) point(msg tea.MouseMsg) {
	at := uv.Mouse(msg.Mouse())
	var event uv.MouseEvent = uv.MouseClickEvent(at)
	switch msg.(type) {
	case tea.MouseReleaseMsg:
		event = uv.MouseReleaseEvent(at)
	case tea.MouseMotionMsg:
		event = uv.MouseMotionEvent(at)
	}
	d.shell.Point(event, d.origin)
}

// mouseMode leaves the mouse to the terminal, for selecting text, unless the program in the shell asks for it.
func (d *desk) mouseMode() tea.MouseMode {
	switch d.shell.Tracking() {
	case term.NoMouse:
		return tea.MouseModeNone
	case term.Moves:
		return tea.MouseModeAllMotion
	}
	return tea.MouseModeCellMotion
}

func (m *model) drawDesk(r rect) []string {
	d := m.desk
	box := draw.Box{Title: draw.Bold.Paint(draw.Line(d.task)) + " " + draw.Yellow.Paint("taken over"),
		Note: draw.Faint.Paint(draw.CutStart(draw.Line(d.dir), r.w/2)), Focused: m.dialog == nil, Bare: true}
	if d.shell.ScrolledBack() {
		box.Foot = scrolledBack
	}
	d.origin = uv.Pos(r.x+1, r.y+1)
	if m.dialog == nil {
		d.shell.Resize(box.Inside(r.w, r.h))
		if x, y, visible := d.shell.Cursor(); visible {
			m.frame.cursor = tea.NewCursor(d.origin.X+x, d.origin.Y+y)
		}
	}
	return box.Draw(d.shell.Rows(), r.w, r.h)
}
