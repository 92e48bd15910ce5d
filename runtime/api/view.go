package api

import (
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/view"
)

// View sends a run as clients show it: first the whole of it, and with Follow then what changes.
const View Stream[ViewRequest, view.Update] = "view"

// ViewRequest asks for a run's view.
type ViewRequest struct {
	Run    string `json:"run"`
	Follow bool   `json:"follow,omitempty"`
	// Have is the seq of the view that the caller already has. If the run is still there, it is not sent again.
	Have core.Seq `json:"have,omitempty"`
}
