package prompts

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/policy"
	"github.com/muster/muster/runtime/text"
)

// assignment writes everything that an agent needs for its work. x may be nil. A reviewer is then told which tool gives
// it the diff, in place of the diff itself.
func (p *promptBuilder) assignment(b core.Brief, x *Extras) {
	if b.Chat != nil && b.Chat.Phase == core.Reporting {
		p.submittedChat(b, x)
		return
	}
	// A session that the agent continues has been told the goal, unless that session was a conversation.
	if !continuesSession(b, x) || b.Chat != nil {
		p.goal(b)
	}
	p.decisions(b)
	switch b.Role {
	case core.Planner:
		if b.Chat != nil {
			p.handedOverChat(b, x)
		}
		p.checkout(b, x)
		p.plannerAssignment(b)
	case core.Reviewer:
		p.reviewerAssignment(b, x)
	case core.Guardian:
		p.guardianAssignment(b, x)
	case core.Tester:
		p.testerAssignment(b)
	case core.Summarizer:
		p.task("The agent's task", b)
		if x != nil {
			p.quote("# The conversation to condense", text.Shorten(x.Conversation, maxConversation))
		}
	default:
		p.executorAssignment(b, x)
	}
	p.memory(b)
}

func (p *promptBuilder) goal(b core.Brief) {
	p.quote("# The project", joinLines(b.Project, b.Context))
	p.quote("# The goal of the run", b.Goal)
}

// decisions writes what the person has decided during the run.
func (p *promptBuilder) decisions(b core.Brief) {
	// The request for a revision is recorded as a decision. It is left out here for the revision's own task, whose
	// objective already ends with it.
	decisions := slices.DeleteFunc(slices.Clone(b.Decisions), func(d core.Decision) bool {
		return b.Task != nil && strings.HasSuffix(b.Task.Objective, "\n\n"+d.Text)
	})
	p.quote("# The person's decisions\nThese amend the goal and the tasks. A later one overrules an earlier.",
		joinLast(decisions, maxHistory, "decisions", describeDecision))
}

func describeDecision(d core.Decision) string {
	return joinLines(
		labelled("Task: ", string(d.Task)),
		unlabelled(text.Shorten(d.About, maxList)),
		labelled("The person: ", d.Text),
	)
}

// task writes the brief's task under the given title. It writes nothing for an agent that has no task.
func (p *promptBuilder) task(title string, b core.Brief) {
	t := b.Task
	if t == nil {
		return
	}
	objective := t.Objective
	if objective == b.Goal {
		objective = "The goal of the run."
	}
	p.quote("# "+title, joinLines(labelled(string(t.ID)+": ", t.Title), objective))
	p.quote("Constraints:", t.Constraints)
	p.quote("The coordinator adds:", b.Instructions)
	var criteria []string
	for i, criterion := range t.Criteria {
		criteria = append(criteria, labelled(fmt.Sprintf("%d. ", i+1), criterion))
	}
	p.quote("Acceptance criteria:", joinLines(criteria...))
	p.list("Scope (a folder covers all below it):", t.Scope)
}

// executorAssignment writes the assignment of an executor or a developer.
func (p *promptBuilder) executorAssignment(b core.Brief, x *Extras) {
	if continuesSession(b, x) && revisedTask(b) != nil && b.Rejection == nil {
		p.ownRevision(b)
		return
	}
	p.taskAndChecks(b)
	p.permissions(b)
	p.checkout(b, x)
	p.dependenciesAndRejection(b)
	p.proofRequirements(b)
}

// revisedTask returns the merged task that the agent's task revises under the same criteria and scope, or nil.
func revisedTask(b core.Brief) *core.Handover {
	if !b.Revises || len(b.OtherTasks) != 1 {
		return nil
	}
	earlier := &b.OtherTasks[0]
	if !slices.Equal(earlier.Criteria, b.Task.Criteria) || !slices.Equal(earlier.Scope, b.Task.Scope) {
		return nil
	}
	return earlier
}

// ownRevision writes a revision for the session that did the earlier work. That session knows everything else already.
func (p *promptBuilder) ownRevision(b core.Brief) {
	p.quote("# Your task\nThe criteria, the scope and your permissions are as before.", b.Task.Objective)
	p.list("Checks that must pass:", b.Checks)
	p.proofRequirements(b)
}

// taskAndChecks writes an executor's task, its checks, the protected paths and the commands that prepare its checkout.
func (p *promptBuilder) taskAndChecks(b core.Brief) {
	p.task("Your task", b)
	p.list("Checks that must pass:", b.Checks)
	p.list("Checks that already failed, which the person waived:", b.Waived)
	p.list("Protected paths; changing one halts the task:", b.Protected)
	p.quote("Install, whose result is in your checkout already:", b.Install)
	p.quote("Setup, which muster runs in each checkout:", b.Setup)
}

// dependenciesAndRejection writes the tasks that an executor's task builds on, and why its last attempt was sent back.
func (p *promptBuilder) dependenciesAndRejection(b core.Brief) {
	p.otherTasks("# Tasks that yours builds on\nTheir changes are in your checkout.", b.OtherTasks)
	if b.Rejection != nil {
		p.quote("# Why the last attempt was sent back\nIts files are still in your checkout. Mend every point; "+
			"if one is mistaken, show why in your report. That report replaces your last, and later tasks read it. "+
			"In it and in `commit_message`, describe the whole task's work, not only the mending.",
			describeRejection(b.Rejection))
	}
}

func describeRejection(r *core.Rejection) string { return text.Shorten(r.Describe(), maxHistory) }

// permissions tells the agent what its sandbox allows, and which commands it may run without asking.
func (p *promptBuilder) permissions(b core.Brief) {
	if b.Sandboxed {
		p.paragraph("You work in a sandbox. You can write to this folder and to /tmp, listen on any port, and reach the " +
			"package registries. A person is asked about any other host.")
	}
	if b.Sandboxed && !b.Role.Writes() && b.Role != core.Tester {
		p.paragraph("Write and run any experiment that helps you judge.")
	}
	otherwise := "A person is asked about any other."
	switch b.DefaultVerdict {
	case policy.Allow:
		p.paragraph("You may run any command unasked, unless a rule denies it.")
		return
	case policy.Deny:
		otherwise = "Any other is denied, with nobody asked."
	}
	if len(b.Commands) == 0 {
		p.paragraph("Plainly read-only commands, and those of the checks, need no permission. " + otherwise)
		return
	}
	lead := "Plainly read-only commands, those of the checks and those below need no permission. " + otherwise
	p.list(lead, b.Commands)
}

// otherTasks describes tasks in full while there is room. Further tasks get one line each, up to maxList bytes. The
// rest are only counted.
func (p *promptBuilder) otherTasks(lead string, tasks []core.Handover) {
	parts, rest := describeWithin(tasks, maxHistory, describeHandover)
	parts = append(parts, joinFirst(rest, maxList, "\n", headline))
	p.quote(lead, strings.Join(parts, "\n\n"))
}

func headline(h core.Handover) string {
	return fmt.Sprintf("%s (%s): %s", h.ID, h.Status, text.Line(h.Title, maxTitle))
}

// describeHandover describes a task for the agent of another task. The objective, the scope and the dependencies are
// left out if the task is done and has a report.
func describeHandover(h core.Handover) string {
	parts := []string{headline(h), labelled("  Why: ", h.Why)}
	for _, flag := range h.Flags {
		parts = append(parts, "  Flag: "+string(flag))
	}
	if h.Status != core.TaskDone || h.Report == nil {
		parts = append(parts, labelled("  Objective: ", h.Objective))
		parts = append(parts, labelled("  Scope: ", strings.Join(h.Scope, ", ")))
		for _, id := range h.DependsOn {
			parts = append(parts, "  Depends on: "+string(id))
		}
	}
	if h.Report != nil {
		report := *h.Report
		report.Artifacts = nil // They are listed below, with their names and sizes.
		parts = append(parts, labelled("  Report: ", report.Describe()))
	}
	for _, a := range h.Artifacts {
		name := text.Line(a.Name, maxTitle)
		parts = append(parts, fmt.Sprintf("  Artifact, by get_artifact: %s (%s, %d bytes)", a.ID, name, a.Size))
	}
	return text.Shorten(joinLines(parts...), maxReport)
}

// memory writes the summary of the agent's earlier conversation, and what the agent saved with the tool remember.
func (p *promptBuilder) memory(b core.Brief) {
	p.quote("# Your earlier conversation, condensed", b.Summary)
	var entries []string
	for _, key := range slices.Sorted(maps.Keys(b.Memory)) {
		value := cmp.Or(b.Memory[key], "(empty)")
		entries = append(entries, unlabelled(key+": "+value))
	}
	p.quote("# What you chose to remember", joinLines(entries...))
}
