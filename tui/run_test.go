package tui

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/tui/watch"
)

func TestStartingARunOnceItsConfigurationIsAccepted(t *testing.T) {
	d := newFakeDaemon(t)
	d.ready.Untrusted = &api.UntrustedConfig{Path: "muster.yaml", Text: "checks: [./x\x1b[8m]\r\n", Digest: "d1"}
	ui := open(t, d)
	ui.sees("No runs here yet", "U to read them")
	// The y in "daily" must not accept the configuration. The last two keys turn on the option Yes.
	ui.press("n", "Add daily quotas", tab, right)
	ui.sees("You will be shown them")
	ui.press(enter)
	ui.sees("checks: [./x⟨ESC⟩[8m]")
	ui.press("y")
	equal(t, gets[api.UntrustedConfig](ui, d).Digest, "d1")
	ui.sees("Accepted", "› Add daily quotas")
	ui.press(enter)
	ui.sees("PLANNING", "Add daily quotas", "● planner")
	equal(t, gets[api.StartRequest](ui, d).Options.Yes, true)
}

func TestAConfigurationThatChangesIsReadAgain(t *testing.T) {
	d := newFakeDaemon(t)
	save := func(text string) {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.ready.Untrusted = &api.UntrustedConfig{Path: "muster.yaml", Text: text, Digest: text}
	}
	save("checks: first")
	ui := open(t, d)
	ui.sees("U to read them")
	save("checks: second")
	ui.press("U")
	ui.sees("checks: second")
	save("checks: third")
	ui.press("y")
	ui.sees("changed while you read them", "No runs here yet")
	ui.press("U")
	ui.sees("checks: third")
	ui.press("y")
	equal(t, gets[api.UntrustedConfig](ui, d).Digest, "checks: third")
}

func TestARunThatStartsElsewhereCallsForThePerson(t *testing.T) {
	d := newFakeDaemon(t)
	ui := open(t, d)
	ui.sees("No runs here yet")
	d.do("", start("Goal", nil))
	d.do("planner", core.AskHuman{Question: "Which?"})
	ui.until(
		"the status bar to say so",
		func() bool { return strings.HasSuffix(strings.Split(ui.text(), "\n")[0], "▲ 1 needs you") },
	)
	ui.press("i")
	ui.sees("Which?", "r reply")
}

func TestRemappedKeys(t *testing.T) {
	d := busy(t, 1)
	d.ready.Keys = map[string][]string{"quit": {"Q"}, "zom": {"Z"}, "diff": {"Control-D"}}
	ui := open(t, d)
	ui.sees(`there is no action "zom"`, `"Control-D" is not a key`, "Q leave", "d diff")
	ui.press("q")
	ui.settle()
	ui.press("Q")
	<-ui.exited
	// The sequence leaves the alternate screen.
	ui.until("the terminal to be restored", func() bool { return ui.sent("\x1b[?1049l") })
}

func TestResumingAfterACrash(t *testing.T) {
	d := busy(t, 1)
	d.say("code-1", "before\n")
	ui := open(t, d)
	ui.sees("before")
	// The crash cuts only the connections that are open, so the UI must be following the run's events by then.
	d.do("code-1", core.AgentSpent{Usage: core.Usage{USD: 1.5, Priced: true}})
	ui.sees("$1.50")
	d.change(func() { d.disconnections, d.crashed = d.disconnections+1, true })
	ui.until("word of it", func() bool { return ui.sent("reconnecting") })
	gets[core.Resume](ui, d)
	d.say("code-1", "after\n")
	ui.sees("after", "before", "EXECUTING")
}

func TestAStoppedDaemonStaysStopped(t *testing.T) {
	d := busy(t, 1)
	ui := open(t, d)
	d.do("", core.Pause{Cause: core.ByStop})
	ui.sees("PAUSED")
	d.change(func() { d.disconnections, d.stopped = d.disconnections+1, true })
	ui.sees("daemon stopped")
	<-locked(d, func() chan struct{} { return d.changed }) // The UI has looked for a daemon.
	equal(t, locked(d, func() bool { return d.stopped }), true)
	ui.press("j") // A key press makes the UI start a daemon.
	ui.until("a daemon to be started", func() bool { return !locked(d, func() bool { return d.stopped }) })
	ui.stopsSeeing("✗")
	equal(t, len(received[core.Resume](d)), 0)
}

func TestCommentsGoBackAsFindings(t *testing.T) {
	comment := func(ui *terminal) {
		ui.press("d")
		ui.sees("refill")
		ui.press("j", "c", "Use the fake clock", tab, enter) // The tab chooses to send the comment now.
	}
	const finding = "limit/bucket.go:9: Use the fake clock"

	d := busy(t, 2)
	d.diff = bucketDiff
	d.report("code-1")
	ui := open(t, d)
	comment(ui)
	contains(t, gets[core.Steer](ui, d).Text, finding, "+ b.refill")

	d = halted(t)
	d.diff = bucketDiff
	ui = open(t, d)
	comment(ui)
	contains(t, gets[core.Answer](ui, d).Text, finding)

	d = done(t)
	ui = open(t, d)
	comment(ui)
	ui.sees("Reopen the run with 1 comment?")
	ui.press(esc, "q")
	ui.sees("Leave with 1 comment unsent?")
	ui = open(t, d) // Another UI finds the comment.
	ui.press("d")
	ui.sees("1 comment unsent")
	ui.press("S", enter)
	contains(t, gets[api.ReviseRequest](ui, d).Text, finding)
	equal(t, gets[api.ReviseRequest](ui, d).Task, "t1")
	ui.sees("PLANNING")
}

func TestACommentOnUnmergedWorkGoesToThePlanner(t *testing.T) {
	d := halted(t)
	d.diff = bucketDiff
	ui := open(t, d)
	ui.press("d")
	ui.sees("refill")
	ui.press("j", "c", "Use the fake clock", enter)
	ui.sees("1 comment unsent")
	d.do("", core.Cancel{})
	ui.sees("CANCELLED")
	ui.press("S")
	ui.sees("Reopen the run with 1 comment?", "not about a single merged task, so it goes to the planner")
}

func TestApplying(t *testing.T) {
	d := done(t)
	ui := open(t, d)
	ui.press("a sentence in the wrong place", enter) // Its first letter is the key that opens the dialog to apply.
	ui.sees("Nothing was changed")
	ui.press("m", "add a test", enter)
	ui.settle()
	equal(t, len(received[any](d)), 0)
	ui.press("a")
	ui.sees("into your branch trunk: 1 of 1 task merged. The run is flagged")
	ui.press(enter)
	ui.sees("your branch is at abcdef", "Applied. Press v")
}

func TestKeysInTheListOfRunsDoNotReachTheRunBehindIt(t *testing.T) {
	d := done(t)
	d.older = []core.Status{
		{Trace: "01de0001000000000000000000000000", Goal: "An older goal", State: core.Done, Started: epoch},
	}
	ui := open(t, d)
	ui.press("R")
	ui.sees("An older goal", "a apply", "Write the parts  ")
	ui.until(
		"the flag in its row",
		func() bool { return strings.Contains(strings.Split(ui.text(), "\n")[2], "unchecked") },
	)
	ui.press(down, "a")
	ui.sees("Not available here: merge the result")
	ui.press(esc, "R")
	ui.sees("▌✓ done      5eed0001", "An older goal")
}

func TestFromAHaltToItsDiffAndBack(t *testing.T) {
	d := halted(t)
	d.diff = bucketDiff
	d.askToRun("code-2", "./first")
	d.do("", core.RetryTask{Task: "t1"})
	for _, reviewer := range []core.AgentID{"reviewer-1+2", "reviewer-1+3"} {
		d.report("code-1")
		review := rejection("Still not.")
		review.Findings = []core.Finding{{Path: "limit/bucket.go", Line: 9, Problem: "A wall clock"}}
		d.finish(reviewer, review)
	}
	ui := open(t, d)
	ui.press("i", down, "d")
	ui.sees("╰ ✗ A wall clock", "t1 attempt 3→4")
	ui.press("z")
	ui.sees("file 1 of 2")
	ui.press(esc)
	ui.sees("▌▲ halt")
}

// bundle is an archive that holds no diff.
type bundle struct{ watch.Archive }

func (bundle) Changes(context.Context, core.Span) ([]core.Change, error) {
	return nil, errors.New("the bundle does not hold that diff")
}

func TestReplayingABundle(t *testing.T) {
	d := done(t)
	ui := openReplay(t, bundle{watch.DaemonArchive(d.client, trace)})
	ui.sees("DONE", "Write part 1")
	ui.press("d")
	ui.sees("does not hold that diff")
	ui.press(esc, homeKey)
	ui.stopsSeeing("Write part 1")
	ui.press(".")
	ui.sees("Write part 1", "EXECUTING")
	ui.press(".")
	ui.sees("reported: ", "first words")
	ui.stopsSeeing("last words")
	// A bundle allows no message, cancellation or fork. The last keys raise the speed to its limit, and play to the
	// end.
	ui.press("m", "X", enter, "F", enter, "++++++++ ")
	ui.sees("DONE", "paused")
	equal(t, len(received[any](d)), 0)
}

func TestForkingFromReplay(t *testing.T) {
	d := shop(t)
	ui := open(t, d)
	ui.sees("from metrics")
	ui.press("T", "/", "task.merged survey", enter)
	ui.sees("merged as")
	ui.press(enter)
	ui.sees("replay", "1/5")
	ui.stopsSeeing("need you")
	ui.press("F", right, right, enter) // The choices of provider are the default, "one" and "two".
	fork := gets[api.ForkRequest](ui, d)
	ui.sees("2 need you")
	equal(t, fork.Provider, "two")
	// The events of one command have the same time, and the fork must start after the last of them. The event with the
	// number fork.At has the index fork.At-1.
	equal(t, locked(d, func() bool { return d.log[fork.At-1].Time.Before(d.log[fork.At].Time) }), true)
}

func TestAPlanShowsTheConfiguredChecksAndEachTasksProvider(t *testing.T) {
	d, begin := newFakeDaemon(t), start("Add rate limiting", nil)
	begin.Settings.Checks = []string{"make test"}
	d.do("", begin)
	d.finish(
		"planner",
		core.SubmitPlan{
			Plan: core.Plan{
				Tasks: []core.TaskSpec{{ID: "a", Title: "A", Objective: "A", Criteria: []string{"A"}, Agent: "code"}},
			},
		},
	)
	ui := open(t, d)
	ui.sees("1 needs you")
	ui.press("i")
	ui.sees("every task   $ make test", "code on "+begin.Settings.Profiles["code"].Backend.Provider)
}

func TestTheSummaryHasAForksOriginAndChecksThatWereNotRunAgain(t *testing.T) {
	d := newFakeDaemon(t)
	begin := start(
		"Write the parts",
		&core.Plan{Tasks: []core.TaskSpec{{ID: "t1", Title: "Write part 1", Verification: []string{"make test"}}}},
	)
	d.do("", begin)
	d.report("code-1")
	d.do("", d.checked(true))
	d.finish("reviewer-1", approval)
	open(t, d).sees("DONE", "✓ make test passed when the last task was checked")

	fork := newFakeDaemon(t)
	begin.Fork = &core.ForkState{From: "0123456789abcdef", At: 7, Tip: begin.Base.Point}
	begin.Plan = nil
	fork.do("", begin)
	ui := open(t, fork)
	ui.sees("PLANNING")
	ui.press(shiftTab, "g")
	ui.sees("fork of   run 01234567 at event 7")
}

func TestAnApplyThatConflictsOffersToMerge(t *testing.T) {
	d := done(t)
	d.applyConflict = "they conflict in go.mod"
	ui := open(t, d)
	ui.sees("DONE")
	ui.press("a", enter)
	ui.sees("they conflict in go.mod", "● merge my branch")
	ui.press(enter)
	revision := gets[api.ReviseRequest](ui, d)
	equal(t, revision.Text, "Keep both changes.")
	equal(t, revision.Merge && revision.Task == "", true)
}

func TestEscAndTheNextKeyMayArriveTogether(t *testing.T) {
	ui := open(t, busy(t, 2))
	ui.press("R")
	ui.sees("┏ Runs")
	ui.press("\x1bT")
	ui.sees("Timeline")
	ui.press("\x1b?")
	ui.sees("Keys")
}

func TestTabAfterAFileNameChangesNoSetting(t *testing.T) {
	d := newFakeDaemon(t)
	ui := open(t, d)
	ui.press("n", "Read @app", tab, " now", tab, tab, tab, enter)
	got := gets[api.StartRequest](ui, d)
	equal(t, got.Goal, "Read @app now")
	equal(t, got.Options, core.Options{})
}

func TestADraftOutlastsItsDialogAndTheUI(t *testing.T) {
	d := busy(t, 1)
	ui := open(t, d)
	ui.press("m", "First", enter)
	ui.sees("Sent to t1")
	ui.press("m", "Half a thought", esc)
	ui.stopsSeeing("Half a thought")
	ui.press("q")
	<-ui.exited

	ui = open(t, d)
	ui.press("m")
	ui.sees("› Half a thought")
	ui.press(up)
	ui.sees("› First")
	ui.press(down)
	ui.sees("› Half a thought")
}

func TestTextFromTheEditorIsSavedWhileItsDialogIsOpen(t *testing.T) {
	t.Setenv("VISUAL", "echo From the editor >")
	d := busy(t, 1)
	ui := open(t, d)
	const ctrlG = "\x07"
	ui.press("m", ctrlG)
	ui.sees("› From the editor")
	ui.until("the saved draft", func() bool { return d.hasDraft("From the editor") })
}

// hasDraft reports whether the file of drafts holds a draft with this text.
func (d *fakeDaemon) hasDraft(text string) bool {
	var saved struct{ Drafts map[string]string }
	data, err := os.ReadFile(filepath.Join(d.client.Paths.State, "drafts.json"))
	if err != nil || json.Unmarshal(data, &saved) != nil {
		return false
	}
	return slices.Contains(slices.Collect(maps.Values(saved.Drafts)), text)
}

func TestADialogThatNamesAKeyTakesIt(t *testing.T) {
	ui := open(t, done(t))
	ui.press("m")
	ui.sees("press v")
	ui.press("v")
	ui.sees("Revise the result")
}

func TestALongGoalLeavesRoomForTheResultAndAPausedRunSaysHowToResume(t *testing.T) {
	d := newFakeDaemon(t)
	d.do("", start(strings.Repeat("A long goal.\n", 200), &core.Plan{Tasks: []core.TaskSpec{{ID: "t1", Title: "Write"}}}))
	d.do("", core.Pause{})
	ui := openAt(t, d, 80, 24)
	ui.sees("p resume", "unchecked")
	d.do("", core.Cancel{})
	ui.sees("CANCELLED · 0 of 1 task merged")
}

func TestSearchingTheDiffAndFilteringRuns(t *testing.T) {
	d := done(t)
	d.older = []core.Status{{Trace: "01de0001000000000000000000000000", Goal: "An older goal", Started: epoch}}
	ui := open(t, d)
	ui.press("d")
	ui.sees("refill")
	ui.press("/", "TOKENS", enter)
	ui.sees("▌ 10 +")
	ui.press("n") // The fake daemon gives the same diff for each file, so the next match is in the second file.
	ui.sees("┏ limit/bucket_test.go", "▌ 10 +")
	ui.press("/", "absent", enter)
	ui.sees(`No match for "absent"`)
	ui.press("R")
	ui.sees("An older goal")
	ui.press("/", "older", enter)
	ui.sees("/older", "Run 01de0001")
	ui.stopsSeeing("done      5eed0001")
}

func TestADiffShowsThePositionWhenWrappedLinesDoNotFit(t *testing.T) {
	d := done(t)
	// The diff has fewer lines than the box has rows, but its long lines take several rows each.
	long := "+" + strings.Repeat("word ", 100) + "\n"
	d.diff = "@@ -0,0 +1,9 @@\n" + strings.Repeat(long, 8) + "+the last line\n"
	ui := open(t, d)
	ui.press("d")
	ui.sees("2 of 10")
	ui.press(end)
	ui.sees("the last line", "10 of 10")
}

func TestFindingAnAction(t *testing.T) {
	ui := open(t, busy(t, 1))
	ui.press(":", "approve plan", enter)
	ui.sees("It belongs to: Inbox.")
	ui.press(clearLine, "cancel the run", enter)
	ui.sees("Cancel the run?")
}

func TestEditingTheResultAtALineOfItsDiff(t *testing.T) {
	// This editor writes its first argument, which is "+" and the line number, to the file that it is to open.
	t.Setenv("VISUAL", `sh -c 'echo "$0" > "$1"'`)
	d := done(t)
	file := filepath.Join(d.workspace, "limit/bucket.go")
	outside := filepath.Join(t.TempDir(), "outside")
	if err := errors.Join(
		os.Mkdir(filepath.Dir(file), 0o700),
		os.WriteFile(outside, nil, 0o600),
		os.Symlink(outside, file),
	); err != nil {
		t.Fatal(err)
	}
	ui := open(t, d)
	ui.press("d")
	ui.sees("refill")
	ui.press("jj", "e")
	ui.sees("escapes from parent")
	if err := errors.Join(os.Remove(file), os.WriteFile(file, nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	ui.press("e")
	ui.sees("You have edited limit/bucket.go")
	written, _ := os.ReadFile(file)
	equal(t, string(written), "+10\n")
	ui.press("Fix it", enter)
	equal(t, gets[api.HandInRequest](ui, d).Message, "Fix it")
}
