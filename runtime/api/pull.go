package api

import "github.com/muster/muster/runtime/core"

// These endpoints manage a run's pull request.
const (
	// PreviewPull says what OpenPull would push and post. It writes nothing to the forge.
	PreviewPull Call[OpenPullParams, PullPreview] = "preview-pull"
	// OpenPull has the run push its branch, and open or update its pull request. It returns at once, and Wait returns
	// when that is done.
	OpenPull Call[OpenPullParams, core.Status] = "open-pull"
	// StopFollowing makes muster leave the run's pull request alone.
	StopFollowing Call[RunRequest, core.Status] = "stop-following"
)

// OpenPullParams is the request of [PreviewPull] and [OpenPull].
type OpenPullParams struct {
	Run  string `json:"run"`
	Base string `json:"base,omitempty"` // Base is the branch to merge into.
	// Title replaces the report's title.
	Title string `json:"title,omitempty"`
	Draft bool   `json:"draft,omitempty"`
	// Commit is the commit of the preview that the person has seen. OpenPull pushes exactly that, and fails
	// if it is not the run's tip.
	Commit core.Commit `json:"commit,omitempty"`
}

// PullPreview is what a person sees before a push.
type PullPreview struct {
	Trace  core.TraceID    `json:"trace_id"`
	Target core.PullTarget `json:"target"`
	// Branch is the branch's name on the remote.
	Branch string      `json:"branch"`
	Commit core.Commit `json:"commit"`
	// Number is that of the pull request that would be updated, or zero if a new one would be opened.
	Number int    `json:"number,omitempty"`
	Title  string `json:"title"`
	Report string `json:"report"` // Report is in Markdown.
	// Action says, in one sentence, what would be pushed and where to.
	Action string `json:"action"`
	// Notes are sentences about the push that the person should read before they agree to it.
	Notes []string `json:"notes,omitempty"`
}
