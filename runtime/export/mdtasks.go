package export

import (
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/text"
)

// tasks describes every task in full, if that fits in size bytes. If not, each task gets one line.
// Those that are flagged or not merged then come first, since the list may be cut.
func (r *report) tasks(size int) string {
	var b strings.Builder
	for _, t := range r.Tasks {
		b.WriteString("\n" + r.task(t))
		if b.Len() <= size {
			continue
		}
		clean := func(t *core.Task) bool { return t.Stage == core.TaskDone && len(t.Flags) == 0 }
		needAttention := slices.DeleteFunc(slices.Clone(r.Tasks), clean)
		rest := slices.DeleteFunc(slices.Clone(r.Tasks), func(t *core.Task) bool { return !clean(t) })
		return "There are too many to give their evidence here; a bundle of the run has all of it.\n\n" +
			list(
				append(needAttention, rest...),
				size,
				func(t *core.Task) string { return prose(t.Title, shortText) + " · " + r.statusLine(t) },
			)
	}
	return strings.TrimPrefix(b.String(), "\n")
}

func (r *report) statusLine(t *core.Task) string {
	parts := []string{code(t.ID), fmt.Sprintf("**%s**", t.Status())}
	if t.Merged != nil {
		parts[1] += " as " + short(t.Merged.To)
	}
	if a := t.Attempt(); a != nil {
		parts = append(parts, text.Count(len(t.Attempts), "attempt"))
		// A fork inherits tasks without their agents, and its own agents may have the same ids as those.
		if by := r.Agent(a.Agent); by != nil && by.Task == t.ID {
			parts = append(parts, prose(by.Backend.Provider+" "+by.Backend.Model, shortText))
		}
	}
	if a := t.Attempt(); a != nil && a.Proof != nil && a.Proof.State == core.ProofProven {
		parts = append(parts, "proven")
	}
	if !t.Kind.NeedsProof() {
		parts = append(parts, "kind "+code(t.Kind))
	}
	for _, f := range t.Flags {
		parts = append(parts, explain(f))
	}
	if t.Why != "" {
		parts = append(parts, prose(t.Why, shortText))
	}
	return strings.Join(parts, " · ")
}

func (r *report) task(t *core.Task) string {
	a := t.Attempt()
	if a == nil {
		a = &core.Attempt{}
	}
	s := "### " + prose(t.Title, shortText) + "\n\n" + r.statusLine(t) + "\n"
	if a.Report != nil {
		s += "\nThe executor's summary:\n\n" + quote(a.Report.Summary, listSize)
	}
	lines := slices.Concat(criteria(t.Criteria, a.Reviews), r.checks(t, a))
	for _, v := range a.Reviews {
		lines = append(lines, fmt.Sprintf("Review by %s, **%s**: %s", code(v.Agent), v.Verdict, prose(v.Summary, longText)))
	}
	for n, earlier := range t.Attempts {
		if why := earlier.Rejection; why != nil {
			lines = append(lines, fmt.Sprintf("Attempt %d was rejected (%s): %s", n+1, why.By, prose(why.Summary, longText)))
		}
	}
	if len(lines) > 0 {
		s += "\n" + list(lines, reportSize, strings.Clone)
	}
	return s
}

// criteria lists a task's criteria with their evidence. It ticks those that every reviewer found to be met.
func criteria(asked []string, reviews []core.StepReview) (lines []string) {
	for i, criterion := range asked {
		evidence, met := "", true
		for _, review := range reviews {
			if i < len(review.Criteria) {
				evidence += "\n  - Evidence: " + prose(review.Criteria[i].Evidence, longText)
				met = met && review.Criteria[i].Met
			}
		}
		box := "[ ] "
		if evidence == "" {
			evidence = " (not reviewed)"
		} else if met {
			box = "[x] "
		}
		lines = append(lines, box+prose(criterion, longText)+evidence)
	}
	return lines
}

// checks lists the task's own checks, and those of the repository's that failed or were flaky.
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
		lines = append(lines, "Check "+r.check(command, tree, a.Checks))
	}
	return lines
}
