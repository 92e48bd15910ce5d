package core

import (
	"strings"
	"testing"
)

func TestCommitMessage(t *testing.T) {
	planned := TaskSpec{Title: "Fix the parser", Objective: "Tabs"}
	// This task was made from the person's prompt, so its title is the same as its objective.
	prompt := TaskSpec{Title: "pls fix", Objective: "pls fix"}
	// Each attempt was rejected by a reviewer, so sentences about the review are removed from the message.
	reported := func(summary, proposed string) *Attempt {
		return &Attempt{
			Report:    &Report{Success: true, Summary: summary, CommitMessage: proposed},
			Rejection: &Rejection{By: ByReview},
			Work:      &Snapshot{Changes: []Change{{Path: "a.go"}}},
		}
	}
	for name, c := range map[string]struct {
		spec     TaskSpec
		history  []string
		attempts []*Attempt
		want     string
	}{
		"the first report describes the task": {
			spec: planned, attempts: []*Attempt{reported("Accepts tabs.", ""), reported("Renamed it, as asked.", "")},
			want: "Fix the parser\n\nAccepts tabs.",
		},
		"a secret is masked": {
			// The made-up token is written in two parts, so that a scanner for secrets does not report this file.
			spec: planned, attempts: []*Attempt{reported("Tried with ghp_"+"k3Jd9Qw7Lm2Xv8Rt5Yb1Nc6Zp4Hs0Ga7FeUi.", "")},
			want: "Fix the parser\n\nTried with [masked GitHub token].",
		},
		"the last proposal wins": {
			spec:     planned,
			attempts: []*Attempt{reported("a", "Old"), reported("b", "parser: tabs\n\nThe reviewer was wrong. Tabs work.")},
			want:     "parser: tabs\n\nTabs work.",
		},
		"a prompt is not quoted": {
			spec: prompt, attempts: []*Attempt{reported("Accept tabs in v1.2. They were refused.", "")},
			want: "Accept tabs in v1.2\n\nThey were refused.",
		},
		"without a report": {
			spec: prompt, attempts: []*Attempt{{Work: &Snapshot{Changes: []Change{{Path: "a.go"}}}}}, want: "Update a.go",
		},
		"the history sets the style": {
			// Two of the three messages are conventional. Only 14 of the 16 words fit in a line of commitWidth.
			spec: planned, history: []string{"feat(ui): add a key", "chore: bump", "Start"},
			attempts: []*Attempt{reported(strings.Repeat("word ", 16), "")},
			want:     "fix: fix the parser\n\n" + strings.TrimSpace(strings.Repeat("word ", 14)) + "\nword word",
		},
	} {
		run := &Run{Checkout: Checkout{Messages: c.history}}
		message := commitMessage(run, &Task{TaskSpec: c.spec, Attempts: c.attempts})
		if got, _, _ := strings.Cut(message, "\n\nMuster-Run: "); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
