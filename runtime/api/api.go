// Package api is how everything talks to a repository's daemon: the endpoints
// with their types, a client that starts the daemon when it is needed, and the
// few functions that serve them. It is HTTP and JSON on a unix socket.
//
// Wherever a request has a Run, it is a unique prefix of a trace_id, and empty
// for the newest run.
package api

import (
	"encoding/json"
	"time"

	"github.com/muster/muster/runtime/core"
)

// The endpoints.
const (
	// Hello describes the daemon. An idle one of another build leaves on hearing it.
	Hello Call[Greeting, Daemon] = "hello"
	// Stop pauses every run and ends the daemon.
	Stop Call[None, None] = "stop"
	// Prepare says whether a run could start here, and with which providers.
	Prepare Call[None, Readiness] = "prepare"
	// Trust accepts the repository's muster.yaml, if it still has this digest.
	Trust Call[Untrusted, None] = "trust"
	// Doctor starts every provider that is installed or configured, and says how each did.
	Doctor Call[None, Diagnosis] = "doctor"

	Start  Call[StartRequest, core.Status]  = "start"
	Revise Call[ReviseRequest, core.Status] = "revise"
	Fork   Call[ForkRequest, core.Status]   = "fork"
	// Do gives a run a person's command, and returns once it has taken effect:
	// core.Answer, Steer, Pause, Resume, Cancel, RetryTask, SkipTask or HandBack.
	// An answer to `edit` may give its change as YAML in Text, in place of Edit,
	// and one to `approve` an edited plan in DoRequest.Plan.
	Do Call[DoRequest, core.Status] = "do"
	// TakeOver holds a task's executor and returns once its workspace is free to work in.
	TakeOver Call[TaskRequest, Desk] = "take-over"
	// Tool calls a coordination tool as the person, and returns its text.
	Tool  Call[ToolRequest, string] = "tool"
	Apply Call[RunRequest, Applied] = "apply"
	GC    Call[GCRequest, Freed]    = "gc"

	Runs   Call[RunsRequest, []core.Status] = "runs"
	Status Call[RunRequest, core.Status]    = "status"
	Stats  Call[RunRequest, core.Stats]     = "stats"
	// State is the whole fold of a run; [Client.Events] after its Seq keeps it current.
	State Call[RunRequest, *core.Run] = "state"
	// Inbox lists the items of every run, in order.
	Inbox Call[None, []core.Waiting] = "inbox"
	// Wait returns when the run has ended and cleared up, or needs a person.
	Wait Call[RunRequest, core.Status] = "wait"
	// Pulses tells of each run that is not settled, and then of every change to a run's state or inbox.
	Pulses Stream[None, Pulse] = "pulses"

	// Log is a run's events, a line of JSON each.
	Log Download[LogRequest] = "log"
	// Output is the end of an agent's or a check's transcript.
	Output Call[OutputRequest, Part] = "output"
	// Follow sends a transcript from an offset on, as it grows. While it does, that agent is read without delay.
	Follow Stream[FollowRequest, Part] = "follow"
	// Transcript is all that agents were sent and said, and that checks printed, as plain text.
	Transcript Download[TaskRequest] = "transcript"
	// Changes lists the files that a Diff would show.
	Changes  Call[DiffRequest, []core.Change] = "changes"
	Diff     Download[DiffRequest]            = "diff"
	Artifact Download[core.ArtifactID]        = "artifact"
	Export   Download[ExportRequest]          = "export"
)

// None is an empty request or reply.
type None struct{}

// Caller goes with every request.
type Caller struct {
	Actor core.Actor `json:"actor"`
	// Env becomes the environment of the agents of a run that this caller starts or resumes. It is never stored.
	Env []string `json:"env"`
	// Config is the absolute path given with --config, if any.
	Config string `json:"config,omitempty"`
}

// Greeting opens a connection.
type Greeting struct {
	Build string `json:"build,omitempty"` // empty: only asking
}

// Daemon describes a daemon, or with Running false the lack of one.
type Daemon struct {
	Running     bool   `json:"running"`
	PID         int    `json:"pid,omitempty"`
	Runs        int    `json:"runs,omitempty"` // that it is moving, or that wait for an answer
	Confinement string `json:"confinement,omitempty"`
	Leaving     bool   `json:"leaving,omitempty"`
}

// Readiness says what stands in the way of a new run.
type Readiness struct {
	Project     string     `json:"project"`
	Problem     string     `json:"problem,omitempty"` // what starting one would be refused with
	Untrusted   *Untrusted `json:"untrusted,omitempty"`
	Providers   []Provider `json:"providers"`
	Confinement string     `json:"confinement"` // "namespace", "landlock" or "none"
	// Keys are the configuration's `keys`: by action, the keys that replace its own.
	Keys map[string][]string `json:"keys,omitempty"`
}

// Untrusted is a muster.yaml that has not been accepted.
type Untrusted struct {
	Path   string `json:"path"`
	Text   string `json:"text,omitempty"`
	Digest string `json:"digest"`
}

// Provider is a preset.
type Provider struct {
	Name      string   `json:"name"`
	Installed bool     `json:"installed"`
	Install   string   `json:"install"`         // a command
	Login     []string `json:"login,omitempty"` // a command to run in a terminal
}

// Diagnosis is what works on this machine.
type Diagnosis struct {
	Healthy     bool      `json:"healthy"` // a run could start, and every provider that it would use works
	Problem     string    `json:"problem,omitempty"`
	Confinement string    `json:"confinement"`
	Providers   []Checkup `json:"providers"`
}

// Checkup is how one provider did. What could not be found out is empty, or nil.
type Checkup struct {
	Provider
	Used     bool     `json:"used"` // by an agent of the workflow
	Agent    string   `json:"agent,omitempty"`
	Version  string   `json:"version,omitempty"`
	LoggedIn *bool    `json:"logged_in"`
	Tools    bool     `json:"reached_tools"`
	Confined bool     `json:"confined"` // by muster
	Unasked  string   `json:"unasked"`
	Notices  []string `json:"notices,omitempty"`
	Problem  string   `json:"problem,omitempty"`
}

// StartRequest starts a run.
type StartRequest struct {
	Goal    string       `json:"goal"`
	Plan    *File        `json:"plan,omitempty"`
	Options core.Options `json:"options"` // its Config is taken from the Caller
	Base    string       `json:"base,omitempty"`
	Dirty   bool         `json:"dirty,omitempty"`
}

// File is a file as it was saved, with a name for messages about it.
type File struct {
	Name string `json:"name"`
	Data []byte `json:"data"`
}

// ReviseRequest reopens an ended run.
type ReviseRequest struct {
	Run  string `json:"run"`
	Text string `json:"text"`
	// Merge has the person's current branch merged into the run's, with Text as advice, in place of a new plan.
	Merge bool `json:"merge,omitempty"`
}

// ForkRequest starts a run from the moment after event At of another, under today's configuration.
type ForkRequest struct {
	Run      string   `json:"run"`
	At       core.Seq `json:"at"`
	Provider string   `json:"provider,omitempty"` // in place of the one that the run was given
}

// DoRequest is a person's command. For an answer, Run comes from the item.
type DoRequest struct {
	Run   string     `json:"run"`
	Input core.Input `json:"input"` // only its Command counts
	Plan  *File      `json:"plan,omitempty"`
}

// RunRequest names a run.
type RunRequest struct {
	Run string `json:"run"`
}

// RunsRequest lists runs, newest first.
type RunsRequest struct {
	Limit int `json:"limit,omitempty"` // 0: all
}

// TaskRequest names a task, or for a transcript possibly none.
type TaskRequest struct {
	Run  string      `json:"run"`
	Task core.TaskID `json:"task,omitempty"`
}

// Desk is a workspace that a person has taken over.
type Desk struct {
	Dir string   `json:"dir"`
	Env []string `json:"env"` // to add to the person's own
}

// ToolRequest calls a tool.
type ToolRequest struct {
	Run       string          `json:"run"`
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
}

// Applied is what apply did.
type Applied struct {
	Trace   core.TraceID `json:"trace_id"`
	Head    core.Commit  `json:"head"`
	Already bool         `json:"already,omitempty"` // there was nothing to do
	Checked bool         `json:"checked,omitempty"` // HEAD had moved, so the merge was checked first
	Merged  int          `json:"merged"`            // tasks
	Tasks   int          `json:"tasks"`
	Partial bool         `json:"partial,omitempty"`
	Flags   []core.Flag  `json:"flags"`
	// Uncommitted are files whose changes are on disk only, being entangled with the person's own uncommitted edits.
	Uncommitted []string `json:"uncommitted,omitempty"`
}

// GCRequest frees what is not needed.
type GCRequest struct {
	// Age is how long ago a run must have ended to be deleted.
	Age    time.Duration `json:"age"`
	DryRun bool          `json:"dry_run,omitempty"`
}

// Freed is what gc removed, or would.
type Freed struct {
	Workspaces int            `json:"workspaces"`
	Runs       []core.TraceID `json:"runs"`
	// Kept are old runs that hold the only copy of some work.
	Kept  []core.TraceID `json:"kept"`
	Bytes int64          `json:"bytes"`
}

// Pulse says that a run has changed.
type Pulse struct {
	Trace   core.TraceID  `json:"trace_id"`
	State   core.RunState `json:"state"`
	Waiting int           `json:"waiting"`         // inbox items
	Fault   string        `json:"fault,omitempty"` // as in [core.Status]
}

// LogRequest reads a run's events.
type LogRequest struct {
	Run    string   `json:"run"`
	After  core.Seq `json:"after,omitempty"`
	Follow bool     `json:"follow,omitempty"` // go on until the caller leaves
}

// OutputRequest reads up to Max bytes from the end of a transcript: before an
// offset, or else as it stood at a time, or else as it is now.
type OutputRequest struct {
	Run    string    `json:"run"`
	Stream string    `json:"stream"` // an agent's id, or a check's job id
	Before *int64    `json:"before,omitempty"`
	At     time.Time `json:"at,omitzero"`
	Max    int       `json:"max"`
}

// FollowRequest follows a transcript.
type FollowRequest struct {
	Run    string `json:"run"`
	Stream string `json:"stream"`
	From   int64  `json:"from"`
}

// Part is whole transcript entries, and the offsets between which they lie.
type Part struct {
	Data  []byte `json:"data"`
	Start int64  `json:"start"`
	End   int64  `json:"end"`
}

// DiffRequest names a change: a span, or else a task's, or else the whole run's.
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
	Format string `json:"format"` // bundle, markdown, otlp or agent-trace
}
