package api

import (
	"encoding/json"
	"time"

	"github.com/muster/muster/runtime/core"
)

// StartRequest starts a run.
type StartRequest struct {
	Goal    string       `json:"goal"`
	Plan    *File        `json:"plan,omitempty"` // Plan gives the tasks, so that no planner is needed.
	Options core.Options `json:"options"`        // Caller.Config, if set, replaces Options.Config.
	// Base is the ref to start from, if that is not HEAD.
	Base string `json:"base,omitempty"`
	// Dirty includes the user's uncommitted changes.
	Dirty bool `json:"dirty,omitempty"`
	// Chat starts a conversation. Goal is then its first message, and may be empty.
	Chat        bool   `json:"chat,omitempty"`
	Attachments []File `json:"attachments,omitempty"`
	// Branch is the name for the run's branch, if the user chose one.
	Branch string `json:"branch,omitempty"`
	// Folder is the subfolder of the checkout in which the user started the run.
	Folder string `json:"folder,omitempty"`
	// Issue is the number or the address of an issue, which becomes the goal. Goal then only adds to it.
	Issue string `json:"issue,omitempty"`
	// PR asks for a draft pull request to be opened when the run is done.
	PR bool `json:"pr,omitempty"`
}

// File is the content of a file that the user has given. Name is what messages about the file call it.
type File struct {
	Name string `json:"name"`
	Data []byte `json:"data"`
}

// ReviseRequest reopens an ended run.
type ReviseRequest struct {
	Run  string `json:"run"`
	Text string `json:"text"`
	// Merge asks for the person's current branch to be merged into the run's, in place of a new plan. Text is then advice
	// for that merge.
	Merge bool `json:"merge,omitempty"`
	// Task names a merged task whose executor makes the revision, in place of a new plan.
	Task        core.TaskID `json:"task,omitempty"`
	Attachments []File      `json:"attachments,omitempty"`
}

// ApplyConflictError says that a run conflicts with the user's branch, or fails a check when merged with it. Revising
// the run can fix that.
type ApplyConflictError string

func (e ApplyConflictError) Error() string { return string(e) }

// ForkRequest starts a run from the state that another run had after its event At. The configuration is read again.
type ForkRequest struct {
	Run      string   `json:"run"`
	At       core.Seq `json:"at"`
	Provider string   `json:"provider,omitempty"` // Provider replaces the run's provider.
	Model    string   `json:"model,omitempty"`
	Effort   string   `json:"effort,omitempty"`
}

// CommandRequest is a person's command. For an answer, Run may be empty, because the item's id names the run.
type CommandRequest struct {
	Run string `json:"run"`
	// Input holds the command. Its other fields are ignored.
	Input core.Input `json:"input"`
	// Plan is an edited plan, which an `approve` answer approves in place of the proposed one.
	Plan *File `json:"plan,omitempty"`
	// Attachments go with a command that has a text for an agent.
	Attachments []File `json:"attachments,omitempty"`
}

// OpenedWorkspace is a workspace in which a person may edit files.
type OpenedWorkspace struct {
	Dir string `json:"dir"`
	// Env holds the variables to add to the person's own environment.
	Env []string `json:"env"`
}

// ToolRequest calls a tool.
type ToolRequest struct {
	Run       string          `json:"run"`
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
}

// ApplyRequest brings a run's work into the user's branch.
type ApplyRequest struct {
	Run string `json:"run,omitempty"`
	// Rebase copies the run's commits onto HEAD. Squash makes one commit of them, with Message if that is given.
	Rebase  bool   `json:"rebase,omitempty"`
	Squash  bool   `json:"squash,omitempty"`
	Message string `json:"message,omitempty"`
}

// Applied says what [Apply] did.
type Applied struct {
	Trace   core.TraceID `json:"trace_id"`
	Head    core.Commit  `json:"head"`              // Head is the user's HEAD afterwards.
	Already bool         `json:"already,omitempty"` // The run had been applied already, so there was nothing to do.
	Checked bool         `json:"checked,omitempty"` // Checks were run, as the run may not have checked these files.
	Merged  int          `json:"merged"`            // This many of the run's tasks were merged.
	Tasks   int          `json:"tasks"`             // The run has this many tasks.
	Partial bool         `json:"partial,omitempty"` // The run is not done, or is flagged as partial.
	Flags   []core.Flag  `json:"flags"`
	// Uncommitted lists the files whose changes were not committed, because the user has uncommitted edits in them.
	Uncommitted []string `json:"uncommitted,omitempty"`
}

// GCRequest says which runs [GC] may delete.
type GCRequest struct {
	// Age is how long ago a run must have ended to be deleted.
	Age    time.Duration `json:"age"`
	DryRun bool          `json:"dry_run,omitempty"`
}

// Freed says what [GC] removed, or would remove in a dry run.
type Freed struct {
	Workspaces int            `json:"workspaces"`
	Runs       []core.TraceID `json:"runs"`
	// Kept lists the old runs that were not deleted, because they may hold the only copy of some work, or because the user
	// is trying their result.
	Kept []core.TraceID `json:"kept"`
	// Bytes is the disk space that was freed. A dry run gives a lower bound, because it counts only the free
	// workspaces and Removed. The space that Runs take is known only once the store has been compacted.
	Bytes int64 `json:"bytes"`
	// Removed lists the checkouts that no longer exist. Bytes includes what was freed of their state.
	Removed []RemovedCheckout `json:"removed_checkouts,omitempty"`
}

// RemovedCheckout is what gc did with the state of a checkout that no longer exists.
type RemovedCheckout struct {
	Path string `json:"path"`
	// Deleted says that all of its state is gone. Otherwise its runs are kept, because it was used recently.
	Deleted bool  `json:"deleted"`
	Bytes   int64 `json:"bytes"`
}
