package export

import (
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/text"
)

// This file writes the section Tasks of the Markdown report.

// tasks describes every task in full, if that fits in size bytes. If not, it returns the shorter taskList.
func (r *report) tasks(size int) string {
	var b strings.Builder
	for _, t := range r.Tasks {
		b.WriteString("\n" + r.task(t))
		if b.Len() > size {
			return r.taskList(size)
		}
	}
	return strings.TrimPrefix(b.String(), "\n")
}

// taskList gives each task one line. Tasks that are flagged or not merged come first, since the list may be cut.
func (r *report) taskList(size int) string {
	var needAttention, others []*core.Task
	for _, t := range r.Tasks {
		if t.Stage != core.TaskDone || len(t.Flags) > 0 {
			needAttention = append(needAttention, t)
		} else {
			others = append(others, t)
		}
	}
	line := func(t *core.Task) string { return prose(t.Title, shortTextChars) + " · " + r.statusLine(t) }
	return "There are too many to give their evidence here; a bundle of the run has all of it.\n\n" +
		list(append(needAttention, others...), size, line)
}

func (r *report) statusLine(t *core.Task) string {
	status := fmt.Sprintf("**%s**", t.Status())
	if t.Merged != nil {
		status += " as " + shortCommit(t.Merged.To)
	}
	parts := []string{code(t.ID), status}
	if a := t.Attempt(); a != nil {
		parts = append(parts, text.Count(len(t.Attempts), "attempt"))
		// A fork inherits tasks without their agents, and its own agents may have the same ids as those.
		if executor := r.Agent(a.Agent); executor != nil && executor.Task == t.ID {
			parts = append(parts, prose(executor.Backend.Provider+" "+executor.Backend.Model, shortTextChars))
		}
	}
	if a := t.Attempt(); a != nil && a.Proof != nil && a.Proof.State == core.ProofProven {
		parts = append(parts, "proven")
	}
	if !t.Kind.NeedsProof() {
		parts = append(parts, "kind "+code(t.Kind))
	}
	for _, f := range t.Flags {
		parts = append(parts, explainFlag(f))
	}
	if t.Why != "" {
		parts = append(parts, prose(t.Why, shortTextChars))
	}
	return strings.Join(parts, " · ")
}

func (r *report) task(t *core.Task) string {
	a := t.Attempt()
	if a == nil {
		a = &core.Attempt{}
	}
	s := "### " + prose(t.Title, shortTextChars) + "\n\n" + r.statusLine(t) + "\n"
	if a.Report != nil {
		s += "\nThe executor's summary:\n\n" + quote(a.Report.Summary, listSize)
	}
	lines := slices.Concat(criteria(t.Criteria, a.Reviews), r.checks(t, a))
	for _, v := range a.Reviews {
		summary := prose(v.Summary, longTextChars)
		lines = append(lines, fmt.Sprintf("Review by %s, **%s**: %s", code(v.Agent), v.Verdict, summary))
	}
	for n, earlier := range t.Attempts {
		if why := earlier.Rejection; why != nil {
			summary := prose(why.Summary, longTextChars)
			lines = append(lines, fmt.Sprintf("Attempt %d was rejected (%s): %s", n+1, why.By, summary))
		}
	}
	if len(lines) > 0 {
		s += "\n" + list(lines, reportSize, verbatim)
	}
	return s
}

// criteria lists a task's criteria with their evidence. It ticks a criterion if at least one reviewer judged it, and
// all who did found it to be met.
func criteria(asked []string, reviews []core.StepReview) (lines []string) {
	for i, criterion := range asked {
		evidence, met := "", true
		for _, review := range reviews {
			if i < len(review.Criteria) {
				evidence += "\n  - Evidence: " + prose(review.Criteria[i].Evidence, longTextChars)
				met = met && review.Criteria[i].Met
			}
		}
		box := "[ ] "
		if evidence == "" {
			evidence = " (not reviewed)"
		} else if met {
			box = "[x] "
		}
		lines = append(lines, box+prose(criterion, longTextChars)+evidence)
	}
	return lines
}

// checks lists the task's own checks and its tester's commands. It lists any other check only if that failed or was
// flaky.
func (r *report) checks(t *core.Task, a *core.Attempt) (lines []string) {
	var tree core.Tree
	if a.Work != nil {
		tree = a.Work.Tree
	}
	commands := slices.Clone(t.Verification)
	if t.Tests != nil {
		commands = append(commands, t.Tests.Commands...)
	}
	for _, c := range a.Checks {
		if (!c.Passed || c.Flaky) && !slices.Contains(commands, c.Command) {
			commands = append(commands, c.Command)
		}
	}
	for _, command := range commands {
		lines = append(lines, "Check "+r.checkLine(command, tree, a.Checks))
	}
	return lines
}
