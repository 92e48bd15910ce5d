package api

import (
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/view"
)

// View sends a run as clients show it. It sends the whole view first. With Follow, it then sends each change.
const View Stream[ViewRequest, view.Update] = "view"

// ViewRequest asks for a run's view.
type ViewRequest struct {
	Run    string `json:"run"`
	Follow bool   `json:"follow,omitempty"`
	// Have is the seq of the view that the caller already has. If the run has not changed since, the view is not sent
	// again.
	Have core.Seq `json:"have,omitempty"`
}
