package core

import (
	"strings"
	"unicode/utf8"

	"github.com/muster/muster/runtime/text"
)

// This file makes the one-line titles of runs and tasks.

const (
	// maxTitle is the length, in characters, at which forges cut a title short.
	maxTitle = 72
	// maxPlannedTitle is the limit for a title that a planner has written. Such a title is worth showing whole.
	maxPlannedTitle = 2 * maxTitle
)

// TitleOf returns one line that names a run's whole change, as the title of a pull request does.
func TitleOf(r *Run) string {
	tasks := filter(r.Tasks, func(t *Task) bool { return t.Revises == "" && t.Join == nil && !t.Stage.abandoned() })
	// Without a planner, a task's title is only the start of the goal.
	planned := len(tasks) > 0 && r.Settings.Workflow.Planner != ""
	goal := firstSentence(r.Goal)
	switch {
	case r.PlanTitle != "":
		return text.Line(r.PlanTitle, maxPlannedTitle)
	case planned && len(tasks) == 1:
		return text.Line(tasks[0].Title, maxPlannedTitle)
	case planned && utf8.RuneCountInString(goal) > maxTitle:
		return text.Line(tasks[0].Title, maxTitle) + ", and " + text.Count(len(tasks)-1, "more change")
	}
	return text.Line(goal, maxTitle)
}

// firstSentence returns the first sentence of a text's first line, without its full stop and without the marks of a
// Markdown heading.
func firstSentence(s string) string {
	line, _, _ := strings.Cut(strings.TrimLeft(s, "# \t\r\n"), "\n")
	first, _, _ := strings.Cut(line, ". ")
	return strings.TrimSuffix(strings.TrimSpace(first), ".")
}

// titleFromText returns the title of a task that no planner has named. It is the start of the task's objective.
func titleFromText(objective string) string {
	return text.Line(firstLine(objective), maxTitle)
}
