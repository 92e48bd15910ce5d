package prompts

import (
	"slices"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/text"
)

// Remote returns the prompt for a remote agent, which has none of muster's tools and is not bound by its permissions.
// Of the mail, it includes only the messages.
//
// The first line names the task, if there is one, because a remote muster takes its run's title from that line. It is
// outside any fence, so the title is cut to one short line there.
func Remote(b core.Brief) string {
	var p promptBuilder
	if b.Task != nil {
		p.paragraph(labelled(string(b.Task.ID)+": ", text.Line(b.Task.Title, maxTitle)))
	}
	b.OtherTasks = slices.Clone(b.OtherTasks)
	for i := range b.OtherTasks {
		b.OtherTasks[i].Artifacts = nil // A remote agent has no tool with which to fetch them.
	}
	p.goal(b)
	p.decisions(b)
	p.taskAndChecks(b)
	p.dependenciesAndRejection(b)
	for _, m := range b.Mail {
		if m.Message != nil {
			m.Text = messageJSON(m.Message)
		}
		if m.Reason == core.ForMessage {
			p.quote("# A message about the task", m.Text)
		}
	}
	return p.text()
}
