package core

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/muster/muster/runtime/policy"
	"github.com/muster/muster/runtime/text"
)

// This file writes the commit message of a task, in the style of the repository's recent commits.

const (
	// commitWidth is the usual width of a commit message's lines.
	commitWidth = 72
	// maxSubject is the number of characters at which even a subject that an executor has proposed is cut short.
	maxSubject = 200
)

// commitMessage returns the message of a task's commit.
//
// It is the message that the executor last proposed. If there is none, it is made from the task's title and the first
// report, because later reports tend to answer a rejection and not to describe the task. Only reports of success count.
func commitMessage(r *Run, t *Task) string {
	var proposed, summary string
	rejectedByReviewer := false
	for _, attempt := range t.Attempts {
		if report := attempt.Report; report != nil && report.Success {
			proposed = cmp.Or(sanitizeForCommit(report.CommitMessage), proposed)
			summary = cmp.Or(summary, sanitizeForCommit(report.Summary))
		}
		if attempt.Rejection != nil && attempt.Rejection.By == ByReview {
			rejectedByReviewer = true
		}
	}
	subject, body, _ := strings.Cut(proposed, "\n")
	if proposed == "" {
		subject, body = sanitizeForCommit(t.Title), summary
		if titleIsPrompt(t) {
			subject, body = subjectOf(summary, t)
		}
		subject = styleOf(r.Checkout.Messages).apply(subject)
	}
	if rejectedByReviewer {
		body = withoutReviewTalk(body)
	}
	trailers := fmt.Sprintf("Muster-Run: %s\nMuster-Task: %s\n", r.Trace, t.ID)
	paragraphs := nonEmpty(text.Line(subject, maxSubject), wrapLines(strings.TrimSpace(body)), trailers)
	return strings.Join(paragraphs, "\n\n")
}

// sanitizeForCommit removes control characters and secrets from an agent's text, because a commit may be published.
func sanitizeForCommit(said string) string { return strings.TrimSpace(policy.Mask(text.Clean(said))) }

// titleIsPrompt reports whether a task's title is the start of what a person typed, and not a planner's.
func titleIsPrompt(t *Task) bool {
	fromPerson := t.Revises != "" || t.Objective == chatObjective
	// In a workflow without a planner, the title is the start of the goal. A join's title is muster's own.
	fromGoal := t.Join == nil && t.Title == titleFromText(t.Objective)
	return fromPerson || fromGoal
}

// sentenceEnd matches the punctuation that ends a sentence, with the space after it, or the end of a line.
var sentenceEnd = regexp.MustCompile(`[.!?](\s+|$)|\n`)

// subjectOf splits a report's summary into a subject, which is its first sentence, and a body. If there is no summary,
// the subject names the changed files.
func subjectOf(summary string, t *Task) (subject, body string) {
	if summary == "" {
		edits := Edits{Changes: t.Attempt().Work.Changes}
		return text.Line("Update "+shortList(edits.paths()), commitWidth), ""
	}
	subject = summary
	if end := sentenceEnd.FindStringIndex(summary); end != nil {
		subject, body = summary[:end[0]], summary[end[1]:]
	}
	subject = strings.TrimLeft(subject, "#*- ") // The summary may start with a Markdown heading or list item.
	subject = strings.TrimPrefix(subject, "I ")
	if len(subject) <= commitWidth {
		return subject, body
	}
	// The sentence is too long. It is cut at the end of a word, and the body keeps the whole summary.
	subject = text.Head(subject, commitWidth)
	if space := strings.LastIndex(subject, " "); space > 0 {
		subject = subject[:space]
	}
	return strings.TrimRight(subject, ",;:"), summary
}

var (
	// sentence matches one sentence, with its punctuation and the space after it.
	sentence = regexp.MustCompile(`.+?([.!?](\s+|$)|\n|$)`)
	// reviewTalk matches a mention of the review or of an earlier attempt.
	reviewTalk = regexp.MustCompile(`(?i)\b(reviewer|review (feedback|comments?|findings?)|(previous|last|first) attempt)`)
)

// withoutReviewTalk removes the sentences that are about the review, and not about the change.
func withoutReviewTalk(body string) string {
	return sentence.ReplaceAllStringFunc(body, func(s string) string {
		if reviewTalk.MatchString(s) {
			return s[len(strings.TrimRight(s, "\n")):] // Only the line breaks after the sentence are kept.
		}
		return s
	})
}

// wrapLines breaks the long lines of prose. It leaves an indented line as it is, because that is usually code.
func wrapLines(body string) string {
	var lines []string
	for line := range strings.SplitSeq(body, "\n") {
		line = strings.TrimRight(line, " ")
		for len(line) > commitWidth && line[0] != ' ' && line[0] != '\t' {
			space := strings.LastIndex(line[:commitWidth+1], " ")
			if space < 0 {
				break
			}
			lines, line = append(lines, line[:space]), strings.TrimLeft(line[space:], " ")
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

// commitStyle is how most of a repository's recent subjects are written.
type commitStyle struct {
	// conventional says that subjects look like "fix(parser): accept tabs".
	conventional bool
	// lowerCase says that the first word after any such prefix is in lower case.
	lowerCase bool
}

// conventionalPrefix matches the start of a subject in the style of Conventional Commits, such as "fix(parser): ".
var conventionalPrefix = regexp.MustCompile(
	`^(feat|fix|docs|style|refactor|perf|test|build|ci|chore|revert)(\(.+?\))?!?: `,
)

// styleOf returns the style that more than half of the messages follow.
func styleOf(messages []string) commitStyle {
	conventional, lowerCase := 0, 0
	for _, message := range messages {
		prefix := conventionalPrefix.FindString(message)
		first, _ := utf8.DecodeRuneInString(message[len(prefix):])
		conventional += oneIf(prefix != "")
		lowerCase += oneIf(unicode.IsLower(first))
	}
	return commitStyle{conventional: 2*conventional > len(messages), lowerCase: 2*lowerCase > len(messages)}
}

// conventionalTypes gives the type of a change by the start of its subject's first word.
var conventionalTypes = []struct{ wordStart, changeType string }{
	{"fix", "fix"}, {"correct", "fix"}, {"repair", "fix"}, {"document", "docs"}, {"test", "test"},
	{"refactor", "refactor"}, {"renam", "refactor"}, {"extract", "refactor"}, {"bump", "chore"}, {"merg", "chore"},
}

// apply rewrites a subject in this style, unless it has a conventional prefix already.
func (s commitStyle) apply(subject string) string {
	if conventionalPrefix.MatchString(subject) {
		return subject
	}
	subject = strings.TrimSuffix(subject, ".")
	word, _, _ := strings.Cut(subject, " ")
	first, size := utf8.DecodeRuneInString(word)
	// A word such as README or parseURL keeps its case.
	hasLaterCapital := word[size:] != strings.ToLower(word[size:])
	if s.lowerCase && word != "" && !hasLaterCapital {
		subject = string(unicode.ToLower(first)) + subject[size:]
	}
	if !s.conventional {
		return subject
	}
	for _, t := range conventionalTypes {
		if strings.HasPrefix(strings.ToLower(word), t.wordStart) {
			return t.changeType + ": " + subject
		}
	}
	return "feat: " + subject
}
