package dialogs

import (
	"errors"
	"fmt"
	"slices"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/text"
	"github.com/muster/muster/tui/draw"
	"github.com/muster/muster/tui/label"
	"github.com/muster/muster/tui/ui"
	"github.com/muster/muster/tui/watch"
)

// Pause pauses a run, once the person has confirmed that.
func Pause(host *ui.Host, run *watch.Run) {
	host.Confirm("Pause the run?", "Turns in progress are cut short, and their work is kept.", func() {
		run.Command(core.Pause{}, "Paused.")
	})
}

// ConfirmEnd asks whether to end a run.
func ConfirmEnd(host *ui.Host, run *watch.Run, question string, yes func()) {
	host.Confirm(question, "It ends here. What is merged stays on "+run.Branch+".", yes)
}

// Cancel cancels a run, once the person has confirmed that.
func Cancel(host *ui.Host, run *watch.Run) {
	ConfirmEnd(host, run, "Cancel the run?", func() { run.Command(core.Cancel{}, "Cancelled.") })
}

// Revise asks what to change in a run that has ended. It calls reopened once the run goes on.
func Revise(host *ui.Host, run *watch.Run, reopened func()) {
	revisionDialog(host, run, reopened).Show()
}

// revisionDialog returns the dialog for a revision. If the run has only one task, the dialog's first choice sends the
// text straight to that task's executor. The last choice always merges the person's branch into the run.
func revisionDialog(host *ui.Host, run *watch.Run, reopened func()) *Composer {
	dialog := Compose(host, run, "Revise the result", "Almost right, but change this…", "revise")
	dialog.Required = true
	// Each choice stands for the request at the same index.
	how := dialog.AddChoice("plan the change", "merge my branch into the run, with this as advice")
	requests := []api.ReviseRequest{{}, {Merge: true}}
	if task := run.SoleTask(); task != "" {
		how.Choices = slices.Insert(how.Choices, 0, "tell its agent")
		requests = slices.Insert(requests, 0, api.ReviseRequest{Task: task})
	}
	dialog.Submit = func(text string) {
		req := requests[how.Chosen]
		req.Text = text
		SendRevision(host, run, req, dialog.Attached(), reopened)
	}
	return dialog
}

// SendRevision reopens a run that has ended, and then calls reopened. The files at paths are attached.
func SendRevision(host *ui.Host, run *watch.Run, req api.ReviseRequest, paths []string, reopened func()) {
	done := func(core.Status) {
		reopened()
		host.ShowNotice("The run goes on.")
	}
	Sender{Paths: paths, Done: done}.revise(host, run, req)
}

// Apply merges a run into the person's branch, once they have confirmed that. If the two conflict, it offers the
// revision that fixes this, and calls reopened once the run goes on.
func Apply(host *ui.Host, run *watch.Run, reopened func()) {
	about := aboutApplying(run, "the branch that you have checked out")
	dialog := &ui.Dialog{Title: "Apply the result?", About: about, Verb: "apply"}
	how := dialog.AddChoice("merge", "rebase its commits", "squash into one commit")
	const rebase, squash = 1, 2 // These are indexes in the choices.
	dialog.Submit = func(string) {
		req := api.ApplyRequest{Run: string(run.Trace), Rebase: how.Chosen == rebase, Squash: how.Chosen == squash}
		showResult := func(applied api.Applied) { host.ShowNoticeUntilKey(describeApplied(applied)) }
		ui.Call(host, run.Repo.Client, api.Apply, req, showResult)
	}
	dialog.SubmitFailed = func(err error) {
		_, isConflict := errors.AsType[api.ApplyConflictError](err)
		if isConflict && run.Allowed.Revise {
			offerToMerge(host, run, err, reopened)
		}
	}
	host.Open(dialog)

	// The dialog opens at once, and names the person's branch as soon as the daemon has looked it up.
	lookUp := func() (string, error) { return api.CheckedOutBranch.Do(host.Context, run.Repo.Client, api.None{}) }
	ui.Fetch(host.Context, host, lookUp, func(branch string, err error) {
		switch {
		case err != nil: // The general wording stays.
		case branch == "":
			dialog.About = aboutApplying(run, "your detached HEAD")
		default:
			dialog.About = aboutApplying(run, "your branch "+branch)
		}
	})
}

// aboutApplying says what applying a run will bring into the target.
func aboutApplying(run *watch.Run, target string) string {
	about := fmt.Sprintf("This brings %s into %s: %s.", run.Branch, target, label.Merged(run.Run))
	if len(run.Flags) > 0 {
		about += " The run is flagged " + draw.List(run.Flags) + "."
	}
	return about
}

func describeApplied(applied api.Applied) string {
	if applied.Already {
		return "Your branch already has it."
	}
	message := fmt.Sprintf("Applied %d of %s; your branch is at %.10s.",
		applied.Merged, text.Count(applied.Tasks, "task"), applied.Head)
	if len(applied.Uncommitted) > 0 {
		message += " These are changed on disk only, since you have uncommitted edits in them: " +
			draw.List(applied.Uncommitted) + "."
	}
	return message
}

// offerToMerge opens the dialog for a revision after a conflict. Unless the run started from uncommitted work, it picks
// the choice that merges the person's branch into the run.
func offerToMerge(host *ui.Host, run *watch.Run, conflict error, reopened func()) {
	dialog := revisionDialog(host, run, reopened)
	dialog.Show()
	dialog.Title = "Revise the result so that it fits, then apply again"
	dialog.Problem = conflict.Error()
	if run.Base.Dirty { // The daemon refuses to merge the person's branch into such a run.
		return
	}
	how := dialog.Settings[0] // This is the setting that revisionDialog adds.
	how.Chosen = len(how.Choices) - 1
	if dialog.Input.Text() == "" {
		dialog.Input.SetText("Keep both changes.")
	}
}

// Fork asks how to start a new run from the moment in view, and calls started with it.
func Fork(host *ui.Host, run *watch.Run, started func(core.TraceID)) {
	req := api.ForkRequest{Run: string(run.Trace), At: run.Seq}
	dialog := &ui.Dialog{
		Title: fmt.Sprintf("Fork from event %d", req.At),
		About: "A new run starts from this moment, under today's configuration, " +
			"with the approved plan and what was merged by then.",
		Verb: "fork",
	}
	defaultProvider := func() string { return mainProvider(run) }
	models := newModelPicker(host, run.Repo, installedProviders(run), defaultProvider, defaultChoice)
	dialog.Settings = models.settings()
	dialog.Submit = func(string) {
		req.Provider = models.provider.Value()
		req.Model = models.model.Value()
		req.Effort = models.effort.Value()
		ui.Call(host, run.Repo.Client, api.Fork, req, func(status core.Status) { started(status.Trace) })
	}
	host.Open(dialog)
}

// mainProvider returns the provider of the run's first agent.
func mainProvider(run *watch.Run) string {
	if len(run.Agents) == 0 {
		return ""
	}
	return run.Agents[0].Backend.Provider
}
