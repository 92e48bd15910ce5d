// Package pages writes the documents about a run: its result, a task, a plan and an inbox item.
package pages

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/text"
	"github.com/muster/muster/runtime/view"
	"github.com/muster/muster/tui/draw"
	"github.com/muster/muster/tui/keys"
	"github.com/muster/muster/tui/label"
	"github.com/muster/muster/tui/watch"
)

const (
	// An attempt lists this many of its changed files.
	maxChanges = 12
	// This many lines show from each end of a failed check's output, so that one attempt does not hide the next.
	outputHead, outputTail = 3, 8
)

// Writer writes about a run on a page. Most of its methods are named for the part of a document that they write.
type Writer struct {
	*draw.Page
	Run  *watch.Run
	Keys keys.Map // Keys lets the text name the keys as the person has set them.
}

// Task writes all that is known of a task.
func (w Writer) Task(t *view.Task) {
	w.Text("", draw.Bold, t.Title)
	w.Prose("", t.Objective)
	w.Gap()
	w.Fact("after", draw.List(t.DependsOn))
	w.Fact("scope", draw.List(t.Scope))
	w.Fact("group", draw.Line(t.Group))
	w.Fact("agent", draw.Line(t.Agent))
	if executor := w.Run.Agent(t.Executor); executor != nil {
		w.Fact("on", label.RunsOn(executor))
	}
	w.Fact("cost", label.Cost(t.Spent))
	w.Fact("sent by", w.agentLabel(t.DelegatedBy))
	w.Fact("kind", kindOf(t.TaskSpec))
	w.Fact("proof", proofOf(t))
	for _, flag := range t.Flags {
		w.Fact("flag", draw.Join(": ", label.Flags([]core.Flag{flag}), flag.Meaning()))
	}
	w.Fact("ended", draw.Line(t.Why))
	if t.Constraints != "" || t.Instructions != "" {
		w.Section("Constraints")
		w.Prose("", t.Constraints+"\n"+t.Instructions)
	}
	w.criteria(t)
	if len(t.Verification) > 0 {
		w.Section("Checks")
		w.Commands("", t.Verification...)
	}
	w.attempts(t, len(t.Attempts))
	w.decisions(t.ID)
	w.history(t.ID)
	w.workspace(t)
}

// kindOf returns a task's kind. It is highlighted if the task needs no proof.
func kindOf(task core.TaskSpec) string {
	if task.Kind.NeedsProof() {
		return draw.Line(task.Kind.Describe())
	}
	return draw.Yellow.Paint(draw.Line(task.Kind.Describe()))
}

func proofOf(t *view.Task) string {
	if t.Proof == nil || t.Proof.State == core.ProofNotNeeded {
		return ""
	}
	if t.Proof.State != core.ProofProven {
		return draw.Line(draw.Join(": ", string(t.Proof.State), t.Proof.Reason))
	}
	description := "proven: the tests fail without the change"
	if n := len(t.Proof.Untested); n > 0 {
		description += ", but do not notice a fault in " + text.Count(n, "line")
	}
	return description
}

// agentLabel returns an agent's name for people, or its id if the run has no such agent.
func (w Writer) agentLabel(id core.AgentID) string {
	if agent := w.Run.Agent(id); agent != nil {
		return draw.Line(agent.Label)
	}
	return draw.Line(id)
}

// criteria shows each criterion with the evidence of the latest reviews.
func (w Writer) criteria(t *view.Task) {
	var reviews []core.StepReview
	for _, attempt := range t.Attempts {
		if len(attempt.Reviews) > 0 {
			reviews = attempt.Reviews
		}
	}
	if len(t.Criteria) > 0 {
		w.Section("Done when")
	}
	for i, criterion := range t.Criteria {
		// A criterion is pending until a review judges it, and is met only if every review that judges it says so.
		mark, met := label.TaskMark(core.TaskPending), true
		var evidence []string
		for _, review := range reviews {
			if i < len(review.Criteria) {
				met = met && review.Criteria[i].Met
				mark = label.PassMark(met)
				evidence = append(evidence, review.Criteria[i].Evidence)
			}
		}
		w.Text(mark+" ", draw.Plain, criterion)
		w.Text("  ", draw.Faint, evidence...)
	}
}

// attempts writes a task's latest count attempts, newest first.
func (w Writer) attempts(t *view.Task, count int) {
	oldest := max(len(t.Attempts)-count, 0)
	for i := len(t.Attempts) - 1; i >= oldest; i-- {
		w.Section(fmt.Sprintf("Attempt %d, by %s", i+1, w.agentLabel(t.Attempts[i].Agent)))
		w.attempt(t.Attempts[i])
	}
}

func (w Writer) attempt(a view.Attempt) {
	if a.Report != nil {
		w.report(a.Report)
	} else if a.Diff == nil {
		w.Text("", draw.Faint, "Not handed in.")
	}
	w.changes(a.Changes)
	w.Text(draw.Yellow.Paint("▲ "), draw.Plain, a.Notes...)
	w.checks(a.Checks)
	for _, changed := range a.ChangedExpectations {
		w.Text(draw.Yellow.Paint("▲ "), draw.Plain, "An existing test was changed: "+changed.Describe())
	}
	for _, line := range a.Untested {
		w.Text(draw.Yellow.Paint("▲ "), draw.Plain, line.String()+": "+line.Fault+" went unnoticed")
	}
	w.reviews(a.Reviews)
	rejection := a.Rejection
	if rejection == nil {
		return
	}
	explainedAbove := rejection.By == core.ByReview || (rejection.By == core.ByCheck && len(a.Checks) > 0)
	if explainedAbove {
		return
	}
	w.Text(label.PassMark(false)+" ", draw.Plain, rejection.Summary)
	writeFindings(w.Page, rejection.Findings)
	writeFindings(w.Page, rejection.Rules)
	w.checks(rejection.Checks)
}

func (w Writer) report(report *core.Report) {
	w.Prose("", report.Summary)
	w.Fact("self-test", draw.Clean(report.SelfTest))
	w.Fact("risks", draw.Clean(strings.Join(report.Risks, "\n")))
	w.Fact("questions", draw.Clean(strings.Join(report.OpenQuestions, "\n")))
	for _, id := range report.Artifacts {
		w.artifact("", w.Run.Artifact(id))
	}
}

func (w Writer) artifact(indent string, artifact *core.Artifact) {
	if artifact != nil {
		note := fmt.Sprintf(" %s; %s opens it", draw.Size(artifact.Size), w.Keys.First(keys.Artifacts))
		w.Add(indent+label.ArtifactMark+" ", draw.Line(artifact.Name)+draw.Faint.Paint(note))
	}
}

func (w Writer) changes(changes []core.Change) {
	for _, change := range changes[:min(len(changes), maxChanges)] {
		w.Add(draw.Faint.Paint("± "), draw.Line(change.Path)+" "+draw.DiffStat(change.Added, change.Removed))
	}
	if more := len(changes) - maxChanges; more > 0 {
		w.Text("  ", draw.Faint, "and "+text.Count(more, "more file"))
	}
}

func (w Writer) checks(results []core.CheckResult) {
	for _, result := range results {
		note := draw.Took(result.Took)
		switch {
		case result.Flaky:
			note += ", flaky"
		case result.TimedOut:
			note += ", out of time"
		case !result.Passed:
			note += fmt.Sprint(", exit ", result.Exit)
		}
		w.check(label.PassMark(result.Passed), result.Command, note)
		if !result.Passed {
			w.checkOutput(result.Output)
		}
		w.artifact("  ", result.Log)
	}
}

func (w Writer) check(mark, command, note string) {
	w.Add(mark+" ", draw.Cyan.Paint(draw.ShowInvisible(command))+" "+draw.Faint.Paint(note))
}

func (w Writer) checkOutput(output string) {
	lines := strings.Split(output, "\n")
	// Hiding a single line would save nothing, because the gap takes a line too.
	if hidden := len(lines) - outputHead - outputTail; hidden > 1 {
		const gap = "… the rest is in the check's pane, under its task in the tree …"
		lines = slices.Replace(lines, outputHead, outputHead+hidden, gap)
	}
	w.Text("  ", draw.Faint, strings.Join(lines, "\n"))
}

func (w Writer) reviews(reviews []core.StepReview) {
	for _, review := range reviews {
		who := draw.Magenta.Paint(w.agentLabel(review.Agent) + ":")
		mark := label.PassMark(review.Verdict == core.Approved)
		w.Add(mark+" ", who+" "+draw.Clean(strings.TrimSpace(review.Summary)))
		writeFindings(w.Page, review.Findings)
	}
}

func writeFindings[F fmt.Stringer](page *draw.Page, findings []F) {
	for _, finding := range findings {
		page.Text(draw.Red.Paint("  • "), draw.Plain, finding.String())
	}
}

// decisions writes what the person has said about a task. If task is "", it writes what they said about the run.
func (w Writer) decisions(task core.TaskID) {
	var said []string
	for _, decision := range w.Run.Decisions {
		if decision.Task == task {
			said = append(said, decision.About+"\n→ "+decision.Text)
		}
	}
	w.List("Your decisions", said)
}

func (w Writer) history(task core.TaskID) {
	for i, event := range w.Run.History.Notable(task, w.Run.Seq) {
		if i == 0 {
			w.Section("History")
		}
		w.Add(draw.Faint.Paint(event.Time.Local().Format(time.TimeOnly)+" "), draw.Line(w.Run.History.Describe(event)))
	}
}

func (w Writer) workspace(t *view.Task) {
	if t.Dir == "" && t.Unmerged == "" {
		return
	}
	w.Section(draw.Join(" on ", "Workspace", t.Worker))
	if t.Dir != "" {
		w.Code("", draw.Line(t.Dir))
	}
	if t.Unmerged != "" {
		w.Text("", draw.Plain, fmt.Sprintf("Its work is kept as commit %.12s.", t.Unmerged))
	}
}
