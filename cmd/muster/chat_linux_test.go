package main

import (
	"strings"
	"testing"

	"github.com/muster/muster/runtime/core"
)

const chatRules = `
- {role: developer, contains: has submitted the work, steps: [{call: {tool: report_to_parent, args: {summary: Add the note., success: true}}}]}
- {role: developer, contains: Say what you were told, steps: [{say: "${prompt}"}]}
- {role: developer, contains: Write two, steps: [{write: {path: note.txt, text: two}}, {say: Wrote two.}]}
- {role: developer, contains: Write one, steps: [{write: {path: note.txt, text: one}}, {say: Wrote one.}]}
- {role: reviewer, steps: [{call: {tool: submit_review, args: {verdict: approve, summary: Fine.}}}]}
`

func TestAConversationOutlastsTheDaemonGoesBackAndIsMerged(t *testing.T) {
	t.Parallel()
	h := newHarness(t, "", chatRules)
	if reply := h.run("muster", "chat", "Write one."); reply != "Wrote one." {
		t.Errorf("the reply is %q, want %q", reply, "Wrote one.")
	}
	run := string(h.status().Trace)
	h.run("muster", "daemon", "stop")
	if s := h.status(); s.State != core.Waiting || s.Unread || s.OpenItems != 0 {
		t.Fatalf("after a restart, want a waiting conversation with nothing unread and no items, got %+v", s)
	}
	var result chatResult
	h.runJSON(&result, "chat", "--run", run, "Write two.")
	if diff := h.run("muster", "diff"); result.Reply != "Wrote two.\n" || !strings.Contains(diff, "+two") {
		t.Errorf("want the second turn's reply and change, got %q and the diff:\n%s", result.Reply, diff)
	}

	if tried := h.run("muster", "try", "--", "cat", "note.txt"); tried != "two" {
		t.Errorf("muster try does not have the work so far: %q", tried)
	}
	told := h.run("muster", "chat", "--run", run, "--back", "1", "Say what you were told.")
	if !strings.Contains(told, "Wrote one.") || strings.Contains(told, "two") {
		t.Errorf("after going back, the agent must be told of the first turn alone, but was told:\n%s", told)
	}
	h.run("muster", "submit")
	s := h.status()
	note := h.run("git", "show", s.Branch+":note.txt")
	subject := h.run("git", "log", "-1", "--format=%s", s.Branch)
	if note != "one" || subject != "Add the note" || s.Goal != "Write one.\n\nSay what you were told." {
		t.Errorf("want the run without its second turn, got the note %q, the subject %q and the goal %q",
			note, subject, s.Goal)
	}
}

func TestAQuestionAboutAPlanIsAnsweredAndAmendsNothing(t *testing.T) {
	t.Parallel()
	const answersQuestion = "- {role: planner, contains: Their question, steps: [{say: It is small.}]}\n"
	h := newHarness(t, "", answersQuestion+planning(task("a")))
	if _, err := h.try("muster", "run", "Write a."); err == nil {
		t.Fatal("the plan did not wait for approval")
	}
	item := h.status().Trace.Short() + "-1" // This is the id of the run's first inbox item, the plan.
	if answer := h.run("muster", "ask", item, "Why only one task?"); answer != "It is small." {
		t.Errorf("the answer is %q, want %q", answer, "It is small.")
	}
	h.run("muster", "answer", item, "approve")
	h.run("muster", "wait")
	if others := h.run("muster", "transcript", "--task", "a"); strings.Contains(others, "Why only one") {
		t.Errorf("the question reached the task's agents:\n%s", others)
	}
}
