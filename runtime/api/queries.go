package api

import (
	"time"

	"github.com/muster/muster/runtime/core"
)

// RunsRequest lists runs, newest first.
type RunsRequest struct {
	Limit int `json:"limit,omitempty"` // A Limit of 0 lists all runs.
}

// RunChange says that a run has changed.
type RunChange struct {
	Trace     core.TraceID  `json:"trace_id"`
	State     core.RunState `json:"state"`
	OpenItems int           `json:"waiting"`         // OpenItems counts the run's inbox items.
	Fault     string        `json:"fault,omitempty"` // Fault is the same as in [core.Status].
	// Unread says that a turn of a conversation has finished since the person last looked.
	Unread bool `json:"unread,omitempty"`
}

// LogRequest reads a run's events.
type LogRequest struct {
	Run    string   `json:"run"`
	After  core.Seq `json:"after,omitempty"`
	Follow bool     `json:"follow,omitempty"` // Follow keeps sending new events until the caller leaves.
}

// OutputRequest reads the part of a transcript that ends at the offset Before, or else at the time At, or else at the
// transcript's end. The part has at most Max bytes, except that the last entries that were stored together are always
// returned whole.
type OutputRequest struct {
	Run    string    `json:"run"`
	Stream string    `json:"stream"` // Stream is an agent's id, or a check's job id.
	Before *int64    `json:"before,omitempty"`
	At     time.Time `json:"at,omitzero"`
	Max    int       `json:"max"`
}

// FollowRequest follows a transcript from the offset From. Stream is an agent's id, or a check's job id.
type FollowRequest struct {
	Run    string `json:"run"`
	Stream string `json:"stream"`
	From   int64  `json:"from"`
}

// Part holds whole transcript entries, and the offsets between which they lie.
type Part struct {
	Data  []byte `json:"data"`
	Start int64  `json:"start"`
	End   int64  `json:"end"`
}

// DiffRequest names a change: Span if that is set, or else the change of Task, or else that of the whole run.
type DiffRequest struct {
	Run   string      `json:"run"`
	Span  *core.Span  `json:"span,omitempty"`
	Task  core.TaskID `json:"task,omitempty"`
	Paths []string    `json:"paths,omitempty"`
	// Binary asks for the content of binary files too, as git apply needs.
	Binary bool `json:"binary,omitempty"`
}

// ExportRequest exports a run.
type ExportRequest struct {
	Run    string `json:"run"`
	Format string `json:"format"` // Format is bundle, markdown, otlp or agent-trace.
}
