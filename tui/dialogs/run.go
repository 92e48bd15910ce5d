package dialogs

import (
	"errors"
	"fmt"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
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
func Revise(host *ui.Host, run *watch.Run, reopened func()) *ui.Dialog {
	dialog := Compose(run, "Revise the result", "Almost right, but change this…", "revise")
	dialog.Required = true
	how := dialog.Offer("make this change", "merge my branch into the run, with this as advice")
	dialog.Submit = func(text string) {
		SendRevision(host, run, api.ReviseRequest{Text: text, Merge: how.Chosen == 1}, reopened)
	}
	return host.Open(dialog)
}

// SendRevision reopens a run that has ended, and then calls reopened.
func SendRevision(host *ui.Host, run *watch.Run, req api.ReviseRequest, reopened func()) {
	req.Run = string(run.Trace)
	ui.Call(host, run.Repo.Client, api.Revise, req, func(core.Status) {
		reopened()
		host.Tell("The run goes on.")
	})
}

// Apply merges a run into the person's branch, once they have confirmed that.
// If the two conflict, it offers the revision that mends this, and calls reopened once the run goes on.
func Apply(host *ui.Host, run *watch.Run, reopened func()) {
	about := fmt.Sprintf(
		"This merges %s into the branch that you have checked out: %s.",
		run.Branch,
		label.Merged(run.Run),
	)
	if len(run.Flags) > 0 {
		about += " The run is flagged " + draw.List(run.Flags) + "."
	}
	dialog := host.Confirm("Apply the result?", about, func() {
		ui.Call(host, run.Repo.Client, api.Apply, api.ApplyRequest{Run: string(run.Trace)}, func(applied api.Applied) {
			host.Warn(describeApplied(applied))
		})
	})
	dialog.Refused = func(err error) {
		if _, conflict := errors.AsType[api.ApplyConflictError](err); conflict && run.Allowed.Revise {
			offerToMerge(host, run, err, reopened)
		}
	}
}

func describeApplied(applied api.Applied) string {
	if applied.Already {
		return "Your branch already has it."
	}
	said := fmt.Sprintf("Applied %d of %s; your branch is at %.10s.",
		applied.Merged, draw.Count(applied.Tasks, "task"), applied.Head)
	if len(applied.Uncommitted) > 0 {
		said += " These are changed on disk only, since you have uncommitted edits in them: " +
			draw.List(applied.Uncommitted) + "."
	}
	return said
}

func offerToMerge(host *ui.Host, run *watch.Run, conflict error, reopened func()) {
	dialog := Revise(host, run, reopened)
	dialog.Title, dialog.Problem = "Revise the result so that it fits, then apply again", conflict.Error()
	if run.Base.Dirty {
		return
	}
	dialog.Settings[0].Chosen = 1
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
	names, provider := []string{""}, dialog.Offer("as configured")
	for _, name := range installedProviders(run) {
		names, provider.Choices = append(names, name), append(provider.Choices, "on "+name)
	}
	dialog.Submit = func(string) {
		req.Provider = names[provider.Chosen]
		ui.Call(host, run.Repo.Client, api.Fork, req, func(status core.Status) { started(status.Trace) })
	}
	host.Open(dialog)
}
