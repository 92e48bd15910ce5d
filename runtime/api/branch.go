package api

import "github.com/muster/muster/runtime/core"

// Rename gives a run's branch a new name.
const Rename Call[RenameRequest, core.Status] = "rename"

// RenameRequest names a run, and the new name of its branch.
type RenameRequest struct {
	Run  string `json:"run,omitempty"`
	Name string `json:"name"`
}
