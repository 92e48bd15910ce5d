package api

import (
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/sandbox"
)

// These endpoints let the user try a run's result, edit it, and add the edits to the run's branch.
const (
	// Try fills a workspace and sends one [TryWorkspace]. The client has the workspace until it closes the stream.
	Try Stream[TaskRequest, TryWorkspace] = "try"
	// TryCheckout is like Try, but for a throw-away copy of the user's checkout. A command runs there as a check would.
	TryCheckout Stream[None, TryWorkspace] = "try-checkout"
	// TrySetUp tells the daemon that the client has run setup in the workspace.
	TrySetUp Call[TryRequest, None] = "try-set-up"
	// TryEnd tells the daemon that the client has run its command and the teardown.
	TryEnd Call[TryRequest, TryEdits] = "try-end"

	// OpenResult returns a folder with the run's result, in which the user may edit files.
	OpenResult Call[RunRequest, OpenedWorkspace] = "open-result"
	// ResultEdits lists what the user has changed in that folder.
	ResultEdits Call[RunRequest, []core.Change] = "result-edits"
	// HandIn checks those edits, and commits them on the run's branch as the user.
	HandIn Call[HandInRequest, HandedIn] = "hand-in"
	// DiscardEdits throws those edits away.
	DiscardEdits Call[RunRequest, None] = "discard-edits"
)

// TryWorkspace is a workspace in which the client runs the user's command. The client builds the sandbox itself,
// because the command needs the client's terminal.
type TryWorkspace struct {
	ID        string            `json:"id"`
	Workspace sandbox.Workspace `json:"workspace"`
	Installed sandbox.Installed `json:"installed"`
	Request   sandbox.Request   `json:"request"`
	// Setup and Teardown are the shell scripts that the client runs before and after the user's command.
	Setup    string `json:"setup,omitempty"`
	Teardown string `json:"teardown,omitempty"`
	// InstallFailure describes how the install command failed, if it did.
	InstallFailure string `json:"install_failure,omitempty"`
}

// TryRequest names the workspace of a [Try].
type TryRequest struct {
	ID string `json:"id"`
}

// TryEdits are the changes that are in a workspace when a try ends.
type TryEdits struct {
	Changes []core.Change `json:"changes,omitempty"`
	// SavedAs is a commit that holds the changes, if the workspace is not kept for [HandIn].
	SavedAs core.Commit `json:"saved_as,omitempty"`
}

// HandInRequest names a run, and gives the message for the user's commit.
type HandInRequest struct {
	Run     string `json:"run,omitempty"`
	Message string `json:"message"`
}

// HandedIn is the user's commit on the run's branch.
type HandedIn struct {
	Commit core.Commit `json:"commit"`
	Branch string      `json:"branch"`
}
