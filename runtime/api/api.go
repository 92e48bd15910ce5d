// Package api is how clients talk to a repository's daemon, with HTTP and JSON on a unix socket. It has the endpoints
// and their types, a client that starts the daemon when one is needed, and the functions that serve an endpoint. It
// also finds a checkout's state folder, where that socket is.
//
// In a request, the field Run is a unique prefix of a run's id, or the name of the run's branch. If it is empty, it
// means the newest run.
package api

import (
	"github.com/muster/muster/runtime/core"
)

// These are the main endpoints. Each value is the endpoint's URL path, and its type gives the request and the reply.
const (
	// Hello describes the daemon. It can also make the daemon exit, or resume runs, as [HelloRequest] says.
	Hello Call[HelloRequest, Daemon] = "hello"
	// Stop pauses every run and ends the daemon.
	Stop Call[None, None] = "stop"
	// CheckReadiness says whether a run could start here, and with which providers.
	CheckReadiness Call[None, Readiness] = "prepare"
	// Trust accepts the repository's files that await trust, if they still have the digest that the request gives.
	Trust Call[UntrustedConfig, None] = "trust"
	// Doctor describes every provider. It starts each one that is installed, to find out whether it works.
	Doctor Call[None, Diagnosis] = "doctor"

	// Start starts a run or a conversation.
	Start Call[StartRequest, core.Status] = "start"
	// Revise reopens an ended run with more to do.
	Revise Call[ReviseRequest, core.Status] = "revise"
	// Fork starts a run from an earlier moment of another.
	Fork Call[ForkRequest, core.Status] = "fork"
	// Command gives a run a person's command, such as core.Answer or core.Pause, and returns once it has taken effect. The
	// daemon refuses a command that only an agent or the engine may give. An `edit` answer may give its change as YAML in
	// Text, in place of Edit. An `approve` answer may give an edited plan in CommandRequest.Plan.
	Command Call[CommandRequest, core.Status] = "do"
	// TakeOver stops a task's executor, and returns once a person can work in its workspace.
	TakeOver Call[TaskRequest, OpenedWorkspace] = "take-over"
	// Tool calls one of the agents' MCP tools in the person's name, and returns the text of its result.
	Tool Call[ToolRequest, string] = "tool"
	// Apply merges a run's work into the branch that the user has checked out.
	Apply Call[ApplyRequest, Applied] = "apply"
	// CheckedOutBranch returns the branch that Apply would change. The name is empty if HEAD is detached.
	CheckedOutBranch Call[None, string] = "checked-out-branch"
	// GC deletes idle workspaces and old runs.
	GC Call[GCRequest, Freed] = "gc"

	Runs   Call[RunsRequest, []core.Status] = "runs"
	Status Call[RunRequest, core.Status]    = "status"
	Stats  Call[RunRequest, core.Stats]     = "stats"
	// State returns the whole state of a run. Applying the [Client.Events] after its Seq keeps it current.
	State Call[RunRequest, *core.Run] = "state"
	// Inbox lists the open items of every run, the most urgent first.
	Inbox Call[None, []core.InboxEntry] = "inbox"
	// Wait returns when the run has ended and cleaned up, is paused, or needs a person.
	Wait Call[RunRequest, core.Status] = "wait"
	// RunChanges first describes each run that has not finished, or that follows a pull request. After that it
	// describes a run again whenever its [RunChange] differs, or it has a new inbox item.
	RunChanges Stream[None, RunChange] = "pulses"

	// Log returns a run's events, each as a line of JSON.
	Log Download[LogRequest] = "log"
	// Output returns the end of an agent's or a check's transcript.
	Output Call[OutputRequest, Part] = "output"
	// Follow sends a transcript from an offset on, as it grows. Meanwhile that agent's output is stored without delay.
	Follow Stream[FollowRequest, Part] = "follow"
	// Transcript returns the agents' prompts and output, and the checks' output, as plain text.
	Transcript Download[TaskRequest] = "transcript"
	// Changes lists the files that a Diff would show.
	Changes  Call[DiffRequest, []core.Change] = "changes"
	Diff     Download[DiffRequest]            = "diff"
	Artifact Download[core.ArtifactID]        = "artifact"
	Export   Download[ExportRequest]          = "export"
)

// None is an empty request or reply.
type None struct{}

// Caller says who makes a request. It is sent with every one.
type Caller struct {
	Actor core.Actor `json:"actor"`
	// Env becomes the environment of the agents of a run that this caller sets to work, for example by starting,
	// resuming or revising it. It is never stored.
	Env []string `json:"env"`
	// Config is the absolute path given with --config, if any.
	Config string `json:"config,omitempty"`
}

// RunRequest names a run.
type RunRequest struct {
	Run string `json:"run"`
}

// TaskRequest names a task. For a transcript, the task may be left out.
type TaskRequest struct {
	Run  string      `json:"run"`
	Task core.TaskID `json:"task,omitempty"`
}
