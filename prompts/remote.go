package prompts

import (
	"slices"

	"github.com/muster/muster/runtime/core"
)

// Remote returns the prompt for a remote agent, which has none of muster's tools and is not bound by its permissions.
// The first line names the task, if there is one. Of the mail, it includes only the messages.
func Remote(b core.Brief) string {
	var p promptBuilder
	if b.Task != nil {
		p.paragraph(labelled(string(b.Task.ID)+": ", b.Task.Title))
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
