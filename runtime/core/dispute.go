package core

import (
	"fmt"
	"slices"
	"strings"
)

// This file writes the detail of a task's halt when a reviewer has rejected its latest attempt.

// describeDispute shows a person both sides when a reviewer has rejected work that passed its checks. The rejected
// attempts are given oldest first.
func describeDispute(r *Run, t *Task, rejected []*Attempt) string {
	var b strings.Builder
	if checks := r.checksOf(t); len(checks) > 0 {
		b.WriteString("The checks passed: " + shortList(checks) + "\n\n")
	} else {
		b.WriteString("The task has no checks.\n\n")
	}
	b.WriteString("The reviewer says:\n")
	// Reviewers repeat themselves, in a review and from one review to the next, so each statement is shown once.
	var shown []string
	for i, attempt := range slices.Backward(rejected) {
		isLatest := i == len(rejected)-1
		label := "- " + textIf(!isLatest, "Earlier: ")
		for _, s := range statementsAgainst(t, attempt, isLatest) {
			isRepeat := slices.ContainsFunc(shown, func(earlier string) bool { return strings.Contains(earlier, s.words) })
			if !isRepeat {
				shown = append(shown, s.words)
				writeField(&b, label, s.line)
			}
		}
	}
	if report := t.Attempt().Report; report != nil {
		b.WriteString("\nThe executor says:\n")
		writeField(&b, "- ", report.Summary, report.WrongTests)
	}
	return strings.TrimSpace(b.String())
}

// reviewerStatement is one thing that a reviewer has said against an attempt.
type reviewerStatement struct {
	// words are the text by which a repeat is recognised. They include the criterion if the statement is about one,
	// because several criteria may have the same evidence.
	words string
	// line is what the person is shown.
	line string
}

// statementsAgainst lists the findings, the summary and the unmet criteria of each review that did not approve an
// attempt. isLatest says that the attempt is the task's latest.
func statementsAgainst(t *Task, attempt *Attempt, isLatest bool) (statements []reviewerStatement) {
	for _, review := range attempt.Reviews {
		if review.Verdict == Approved {
			continue
		}
		for _, finding := range review.Findings {
			line := finding.String()
			if finding.Reproduce != "" {
				line += reproductionOutcome(t, finding.Reproduce, isLatest)
			}
			statements = append(statements, reviewerStatement{words: finding.Problem, line: line})
		}
		statements = append(statements, reviewerStatement{words: review.Summary, line: review.Summary})
		for i, judged := range review.Criteria {
			if i < len(t.Criteria) && !judged.Met {
				line := fmt.Sprintf("Not met: %s (%s)", t.Criteria[i], judged.Evidence)
				statements = append(statements, reviewerStatement{words: line, line: line})
			}
		}
	}
	return statements
}

// reproductionOutcome returns a sentence on what a finding's command showed. isLatest says that the finding is about
// the latest attempt.
func reproductionOutcome(t *Task, command string, isLatest bool) string {
	switch {
	case !slices.Contains(t.trialCommands(), command):
		return " muster could not show a fault with that."
	case isLatest:
		return " muster ran that, and it failed."
	}
	return " That failed then, and passes now."
}
