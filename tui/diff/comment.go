package diff

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/text"
	"github.com/muster/muster/tui/dialogs"
	"github.com/muster/muster/tui/keys"
	"github.com/muster/muster/tui/patch"
)

// attachedTo lists the paths of the comments' attachments, each once.
func attachedTo(comments []Comment) (paths []string) {
	for _, comment := range comments {
		paths = append(paths, comment.Attached...)
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// isOn reports whether a comment belongs to a line of the file in view.
func (s *Screen) isOn(comment Comment, line patch.Line) bool {
	sameChange := comment.Task == s.change.task && comment.Span == s.change.span
	return sameChange && comment.Path == s.file.path && comment.Line == line
}

func (s *Screen) atCursor(comment Comment) bool {
	return len(s.file.lines) > 0 && s.isOn(comment, s.file.lines[s.file.cursor])
}

func (s *Screen) commentKeys() []keys.Binding {
	drop := func() { s.unsent.remove(s.atCursor) }
	return []keys.Binding{
		keys.Comment.Does(s.askComment).If(s.run.Live() && len(s.file.lines) > 0),
		keys.SendComments.Does(s.sendComments).If(s.run.Live() && len(s.unsent.list) > 0),
		keys.DropComment.Does(drop).If(slices.ContainsFunc(s.unsent.list, s.atCursor)),
	}
}

func (s *Screen) askComment() {
	comment := Comment{Task: s.change.task, Span: s.change.span, Path: s.file.path, Line: s.file.lines[s.file.cursor]}
	title := fmt.Sprintf("Comment on %s:%d", comment.Path, comment.Line.Number)
	dialog := dialogs.Compose(s.host, s.run, title, "What is wrong here?", "save")
	dialog.Required = true
	when := dialog.AddChoice("keep it, to send with others", "send it now")
	const sendNow = 1 // This is an index in the choices.
	dialog.Submit = func(text string) {
		comment.Text, comment.Attached = text, dialog.Attached()
		s.unsent.add(comment)
		dialog.Done()
		if when.Chosen == sendNow {
			s.sendComments()
		}
	}
	dialog.Show()
}

// longestQuote is how many characters of a line of the diff are sent with a comment on it.
const longestQuote = 200

// asFindings formats comments as text for an agent.
func asFindings(comments []Comment) string {
	lines := []string{"Findings from reading the diff:"}
	for _, c := range comments {
		finding := core.Finding{Problem: c.Text, Path: c.Path, Line: c.Line.Number}
		quoted := text.Line(c.Line.Text, longestQuote)
		lines = append(lines, fmt.Sprintf("- %s\n  on this line of the diff: %c %s", finding, c.Line.Kind, quoted))
	}
	return strings.Join(lines, "\n")
}

// sendComments sends each comment to its task. A comment stays unsent if it is on the whole run's diff, or if its task
// takes no feedback. Once the run has ended, sendComments offers to send them all as a revision instead.
func (s *Screen) sendComments() {
	if s.run.Allowed.Revise {
		s.reviseWith(slices.Clone(s.unsent.list))
		return
	}
	byTask := map[core.TaskID][]Comment{}
	for _, comment := range s.unsent.list {
		task := s.run.Task(comment.Task)
		takesFeedback := task != nil && (task.Allowed.Message || task.Halt != "")
		if takesFeedback {
			byTask[task.ID] = append(byTask[task.ID], comment)
		} else {
			s.host.ShowNoticeUntilKey("Comments on merged work are kept. Send them once the run has ended, as a revision.")
		}
	}
	for task, comments := range byTask {
		sent := func(core.Status) {
			s.forget(comments)
			s.host.ShowNotice(fmt.Sprintf("Sent %s to %s.", text.Count(len(comments), "comment"), task))
		}
		feedback := s.run.Task(task).Feedback(asFindings(comments))
		dialogs.Sender{Paths: attachedTo(comments), Done: sent}.Do(s.host, s.run, feedback)
	}
}

func (s *Screen) reviseWith(comments []Comment) {
	question := "Reopen the run with " + text.Count(len(comments), "comment") + "?"
	req := api.ReviseRequest{Text: asFindings(comments), Task: s.taskOf(comments)}
	about := "The feedback is not about a single merged task, so it goes to the planner."
	if req.Task != "" {
		about = "The feedback goes straight to the agent of " + string(req.Task) + "."
	}
	s.host.Confirm(question, about, func() {
		dialogs.SendRevision(s.host, s.run, req, attachedTo(comments), func() {
			s.forget(comments)
			s.reopened()
		})
	})
}

// taskOf returns the merged task that all the comments are about, or the empty id if they are about several. A comment
// on the whole run's diff is about the task that last changed its file. If a comment has no task that can be revised,
// the result is that of [view.Run.SoleTask], which may be empty too.
func (s *Screen) taskOf(comments []Comment) core.TaskID {
	var only core.TaskID
	for _, comment := range comments {
		id := cmp.Or(comment.Task, s.run.LastChangedBy(comment.Path))
		task := s.run.Task(id)
		if task == nil || !task.Allowed.Revise {
			return s.run.SoleTask()
		}
		id = cmp.Or(task.Revises, id) // A revision counts as the task that it revises.
		if only != "" && id != only {
			return ""
		}
		only = id
	}
	return only
}

func (s *Screen) forget(sent []Comment) {
	s.unsent.remove(func(comment Comment) bool { return slices.ContainsFunc(sent, comment.equals) })
}

// UnsentComments counts the comments that the person has written on this run and not sent.
func (s *Screen) UnsentComments() int { return len(s.unsent.list) }
