package tui

import (
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/tui/draw"
)

func (m *model) toggleHelp() {
	if m.help != nil {
		m.help = nil
	} else {
		m.help = &pager{}
	}
}

// drawHelp lists every key, those that apply here first.
func (m *model) drawHelp(r rect) []string {
	help := m.help
	box := draw.Box{
		Title:   draw.Bold.Paint("Keys"),
		Note:    draw.Faint.Paint("to remap one, give its name under `keys`"),
		Focused: true,
	}
	return help.draw("keys", moment{}, box, r, func(p *draw.Page) {
		m.help = nil // so that the sections of the screen beneath are active
		defer func() { m.help = help }()
		p.Width = min(p.Width, 116)
		for _, here := range []bool{true, false} {
			for _, s := range m.keys.sections {
				if s.active(m) == here {
					writeSection(p, s)
				}
			}
			if here {
				writeMarks(p)
			}
		}
	})
}

func writeMarks(p *draw.Page) {
	p.Section("Marks")
	var marks string
	for _, status := range []core.TaskStatus{core.TaskPending, core.TaskRunning, core.TaskChecking, core.TaskReviewing,
		core.TaskMerging, core.TaskBlocked, core.TaskDone, core.TaskFailed, core.TaskSkipped} {
		marks = draw.Join("  ", marks, taskMark(status)+"\u00a0"+string(status))
	}
	p.Add(" ", marks)
	p.Add(
		" ",
		"In a pane: » a prompt, ∴ a thought, ▸ a tool call, "+artifactMark+" an artifact, 41% of the context in use, @name of its worker.",
	)
	p.Add(" ", "≥ before a cost: some agent reported none.")
}

func writeSection(p *draw.Page, s section) {
	const nameWidth = 18
	p.Section(s.title)
	for _, b := range s.bindings {
		keys := draw.Wrap(" ", draw.Bold.Paint(b.keys), 17)
		help := draw.Wrap("", b.help, p.Width-18-nameWidth)
		h := max(len(keys), len(help))
		name := []string{draw.Faint.Paint(b.action)}
		p.Rows = append(
			p.Rows,
			draw.Beside(draw.Fill(keys, 18, h), draw.Fill(help, p.Width-17-nameWidth, h), draw.Fill(name, nameWidth-1, h))...)
	}
}
