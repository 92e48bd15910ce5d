package tui

import (
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/text"
	"github.com/muster/muster/tui/draw"
	"github.com/muster/muster/tui/patch"
)

// comment is what the person has said of a line, until it is sent.
type comment struct {
	on   change
	path string
	line patch.Line
	text string
}

func (c comment) String() string {
	finding := core.Finding{Problem: c.text, Path: c.path, Line: c.line.Number}
	return fmt.Sprintf("- %s\n  on this line of the diff: %c %s", finding, c.line.Kind, text.Line(c.line.Text, 200))
}

func (m *model) mayComment() bool { return m.live() && len(m.diff.patch) > 0 }

func (m *model) askComment() {
	d := &m.diff
	c := comment{on: d.change, path: d.path, line: d.patch[d.lines.cursor]}
	box := m.ask(fmt.Sprintf("Comment on %s:%d", c.path, c.line.Number), "What is wrong here?", "save", nil)
	box.choices = []string{"keep it, to send with others", "send it now"}
	box.submit = func(text string, choice int) {
		c.text = text
		d.comments, m.dialog = append(d.comments, c), nil
		if choice == 1 {
			m.sendComments()
		}
	}
}

// commentsOn reports which comments are on a line of the file in view.
func (d *diffView) commentsOn(line patch.Line) func(comment) bool {
	return func(c comment) bool { return c.line == line && c.path == d.path && c.on == d.change }
}

func (d *diffView) commented() bool {
	return len(d.patch) > 0 && slices.ContainsFunc(d.comments, d.commentsOn(d.patch[d.lines.cursor]))
}

func (d *diffView) dropComment() {
	d.comments = slices.DeleteFunc(d.comments, d.commentsOn(d.patch[d.lines.cursor]))
}

func (d *diffView) commentRows(line patch.Line, w int) []string {
	page, here := draw.Page{Width: w}, d.commentsOn(line)
	for _, f := range d.found {
		if f.Path == d.path && f.Line == line.Number && (line.Kind == patch.Added || line.Kind == patch.Context) {
			page.Text(draw.Spaces(d.look.Digits+1)+draw.Red.Paint("╰ ✗ "), draw.Red, f.Problem)
		}
	}
	for _, c := range d.comments {
		if here(c) {
			page.Text(draw.Spaces(d.look.Digits+1)+draw.Magenta.Paint("╰ "), draw.Magenta, c.text)
		}
	}
	return page.Rows
}

func findings(comments []comment) string {
	lines := []string{"Findings from reading the diff:"}
	for _, c := range comments {
		lines = append(lines, c.String())
	}
	return strings.Join(lines, "\n")
}

// sendComments sends each to the task that can still act on it, or once the run has ended, all as a revision.
func (m *model) sendComments() {
	all := slices.Clone(m.diff.comments)
	if m.run.State.Ended() {
		m.confirm("Reopen the run with "+draw.Count(len(all), "comment")+"?", "The planner gets them as a revision.", func() {
			m.revise(api.ReviseRequest{Text: findings(all)}, func() { m.forget(all) })
		})
		return
	}
	byTask := map[core.TaskID][]comment{}
	for _, c := range all {
		if t := m.run.Task(c.on.task); t != nil && !t.Stage.Ended() {
			byTask[t.ID] = append(byTask[t.ID], c)
		} else {
			m.warn("Comments on merged work are kept: send them once the run has ended, as a revision.")
		}
	}
	for task, comments := range byTask {
		input := core.Input{Command: m.feedback(task, findings(comments))}
		call(m, api.Do, api.DoRequest{Run: string(m.run.Trace), Input: input}, func(core.Status) {
			m.forget(comments)
			m.tell(fmt.Sprintf("Sent %s to %s.", draw.Count(len(comments), "comment"), task))
		})
	}
}

// feedback is the command that gets a text to a task's executor: a halted one hears only a retry.
func (m *model) feedback(task core.TaskID, text string) core.Command {
	for _, item := range m.run.Inbox {
		if item.Task == task && item.Kind == core.HaltItem && item.Cause != core.HaltJob {
			return core.Answer{Item: item.ID, Option: core.Retry, Text: text}
		}
	}
	return core.Steer{To: string(task), Text: text}
}

func (m *model) forget(sent []comment) {
	m.diff.comments = slices.DeleteFunc(m.diff.comments, func(c comment) bool { return slices.Contains(sent, c) })
}
