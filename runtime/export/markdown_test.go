package export

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"

	"github.com/muster/muster/runtime/core"
)

func TestMarkdownTellsTheRun(t *testing.T) {
	wantAll(
		t,
		string(harnessFromBundle(t, nil).export("markdown")),
		"# Greet the reader\n",
		"is **done**: 6 of 7 tasks merged",
		"- `waived`: ",
		"- `overridden`: ",
		"- `partial`: ",
		"> It greets and says farewell.",
		"- `test -f README.md`: passed\n",
		"### Write the greeting\n",
		"· 2 attempts · scripted",
		"- [x] It exists\n  - Evidence: The file is there.\n- Check `test -f greet.txt`: passed\n",
		"Attempt 1 was rejected (check)",
		"- [ ] It is liked\n  - Evidence: I read it.\n",
		"`hopeless` · **skipped**",
		"- [ ] It is done (not reviewed)",
		"**Changed files**\n\n- `ask.txt`: +0 -0\n",
		"ada accepted task stubborn in spite of this: ",
		"## The agent's summary\n",
		"`test -f NEVER.md` failed before the work began",
		"- `ask` · Which language?: ada chose `reply`: English\n",
		"| unknown | unknown |\n",
		"| ≥ $",
	)
}

func TestAgentsTextStaysText(t *testing.T) {
	// shape returns the HTML tags of a report in which the string said stands for every untrusted text.
	shape := func(said string) string {
		h := newHarness(t)
		h.emit("", "", h.started(said), core.PlanApproved{Plan: core.Plan{Risks: []string{said},
			Tasks: []core.TaskSpec{{ID: "a", Title: said, Criteria: []string{said}, Verification: []string{said}}}}})
		h.attempt("a", "m", nil)
		h.emit(
			"a",
			"m",
			core.AttemptSubmitted{Report: &core.Report{Summary: said, Risks: []string{said}, OpenQuestions: []string{said}}},
			core.ProofJudged{State: core.ProofUnproven, Reason: said},
			core.DecisionRecorded{About: said, Text: said},
			core.ReviewSubmitted{
				Summary:  said,
				Criteria: []core.Criterion{{Evidence: said}},
			},
			core.PermissionDecided{Request: said, Verdict: "deny"},
		)
		h.emit("a", "", core.TaskEnded{Status: core.TaskDone})
		h.emit("", "", core.RunEnded{State: core.Done, Summary: said})
		var html bytes.Buffer
		h.must(goldmark.New(goldmark.WithExtensions(extension.GFM, extension.Footnote)).Convert(h.export("markdown"), &html))
		shown := regexp.MustCompile(`(?s)<code>.*?</code>|<br>`).ReplaceAllString(html.String(), "")
		// Outside code, a forge would act on a mention or an issue's number, and a terminal on an escape character.
		if live := regexp.MustCompile(`@|#\d|(?i:gh-\d)|\x1b`).FindString(shown); live != "" {
			t.Errorf("%q gives a live %q", said, live)
		}
		return strings.Join(regexp.MustCompile(`<[^>]*>`).FindAllString(shown, -1), "")
	}
	want := shape("plain")
	for _, said := range []string{
		"# Approved\n===\n---\n- [x] done\n1. one\n+ two\n    indented\n> quoted\n```\nfenced\n~~~\na | b\n--- | ---\n:-:\n[^1]: note",
		"<img src=x> <!-- hide ![a](b) [a](b) **b** _i_ ~~s~~ &lt;b&gt; <a@b.c> https://example.com www.example.com \x1b[31m",
		"@ada @team/all &#64;ada fixes #12 GH-3 a@example.com",
		"` @ada `` `a``b` ``` \\`@x` <b> ` \\", "`@a`@b`<i>`` ``<i>`` `", "1) one", "- one", "[x] done\r# b\u2028# c",
	} {
		if got := shape(said); got != want {
			t.Errorf("%q changes the report's shape to\n%s\nfrom\n%s", said, got, want)
		}
	}
}

func TestMarkdownFitsAPullRequest(t *testing.T) {
	h, long := newHarness(t), strings.Repeat("&", 5000)
	plan := core.Plan{Risks: []string{long + "1", long + "2", long + "3"}}
	for i := range core.MaxTasks {
		plan.Tasks = append(plan.Tasks, core.TaskSpec{ID: core.TaskID(fmt.Sprint(i)), Title: long[:200]})
	}
	h.emit("", "", h.started(strings.Repeat(long+"\n", 100)), core.PlanApproved{Plan: plan})
	for _, spec := range plan.Tasks[:core.MaxTasks-1] {
		h.emit(spec.ID, "", core.TaskEnded{Status: core.TaskDone})
	}
	// The last task is the only one that failed. The report must list it although the list is cut.
	last := plan.Tasks[core.MaxTasks-1].ID
	h.emit(last, "", core.TaskEnded{Status: core.TaskFailed})
	got := string(h.export("markdown"))
	wantAll(t, got, "`"+string(last)+"` · **failed**", " more\n", "## Cost")
	const gitHubLimit = 65_536 // This is the most that GitHub takes as a pull request's text.
	if len(got) > gitHubLimit {
		t.Errorf("the report has %d bytes, want at most %d", len(got), gitHubLimit)
	}
}
