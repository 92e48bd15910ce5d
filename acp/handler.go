package acp

import (
	"context"

	"github.com/aymanbagabas/go-udiff"
)

// Handler receives what an agent says and answers what it asks.
type Handler interface {
	// Updates receives the agent's output in order, one batch at a time. It may keep the slice. No more output is
	// read while Updates blocks. It must call no method of the connection except Activity and SetWatched.
	Updates([]Update)
	// Permit decides a request, and may wait for a person to do so. Several calls may run at once. It must return
	// when ctx ends, and its answer is then ignored.
	Permit(ctx context.Context, r Request) (allow bool)
	// Elicit puts an agent's question to a person. ok is false if the person declines to answer. Like Permit, it must
	// return when ctx ends.
	Elicit(ctx context.Context, q Question) (answer string, ok bool)
}

// Update is a [Message], [Thought], [ToolCall], [Plan], [Context], [Cost], [Tokens], [Quota], [SlashCommands], [Notice]
// or [Noise]. All its text is valid UTF-8, and may hold control characters.
type Update interface{ update() }

// Message is a piece of what the agent says. It may end in the middle of a line or a word.
type Message string

// Thought is a piece of the agent's reasoning. It may end in the middle of a line or a word.
type Thought string

// Notice is a remark about the agent's condition, such as a retried model call.
type Notice string

// Noise is text on the agent's standard output that is not ACP. It ends in a newline.
type Noise string

// Plan is the agent's own to-do list. It replaces the one before.
type Plan []PlanEntry

// PlanEntry is an item of a [Plan].
type PlanEntry struct {
	Text   string
	Status Status
}

// SlashCommands lists the agent's own commands and skills. A prompt that starts with a slash and one of their
// names runs it. The list replaces the one before, and may arrive outside a turn.
type SlashCommands []SlashCommand

// SlashCommand is an entry of [SlashCommands].
type SlashCommand struct {
	Name        string // Name does not include the slash.
	Description string
	Hint        string // Hint says what to type after the name. It may be empty.
}

// Context says how many tokens of the context window are in use.
type Context struct{ Used, Size int64 }

// Cost is money spent. An agent that does not report its cost never yields a Cost, so zero means that the work
// was free.
type Cost struct {
	// USD is what was spent since the last Cost.
	USD float64
	// Total is the session's running total. Pass it as [Setup.PreviousCost] when the session is loaded again.
	Total float64
}

// Tokens counts the tokens that were spent since the last such update. An agent that does not report its tokens never
// yields this update.
type Tokens struct {
	Input  int64 // Input counts the tokens that were read afresh or written to the provider's cache.
	Cached int64 // Cached counts the tokens that were read from the provider's cache.
	Output int64 // Output includes reasoning.
}

// ToolCall is all that is known of a call so far. It replaces any earlier one with the same ID.
type ToolCall struct {
	ID string
	// Title is only for display, because the model may have chosen it.
	Title   string
	Kind    Kind
	Status  Status
	Paths   []string // The paths are absolute.
	Command string   // Command is one shell string. It is empty if the agent does not give it.
	URL     string
	Server  string // Server is the MCP server that is called, if there is one.
	Tool    string // Tool is the tool of that server.
	Diffs   []Diff
	Output  string
}

// Diff is a change to a file, or to a part of one.
type Diff struct{ Path, Old, New string }

// unified returns the change as a unified diff.
func (d Diff) unified() string { return udiff.Unified(d.Path, d.Path, d.Old, d.New) }

// Kind is what a tool call does.
type Kind string

// These are the kinds. A search counts as Read. Deleting or moving a file counts as Edit. A call to an MCP server is
// always Other.
const (
	Read    Kind = "read"
	Edit    Kind = "edit"
	Execute Kind = "execute"
	Fetch   Kind = "fetch"
	Other   Kind = "other"
)

// Status is how far a tool call or a plan's entry has got.
type Status string

// These are the statuses.
const (
	Pending    Status = "pending"
	InProgress Status = "in_progress"
	Completed  Status = "completed"
	Failed     Status = "failed"
	Abandoned  Status = "cancelled" // Its turn was cancelled, or the open calls were too many or too large.
)

// Request asks permission for a tool call. Any field except Kind and Dir may be empty. An Execute request without
// a Command, or an Edit request without Paths, could do anything.
type Request struct {
	Kind Kind
	// Title is only for display, because the model may have chosen it.
	Title   string
	Command string // Command is one shell string.
	Dir     string // Dir is the absolute path of the folder in which the command runs.
	Paths   []string
	URL     string
	// Server is the MCP server that is called, if there is one. It is never taken from text that a model can choose,
	// because a call to the server [Muster] is always allowed.
	Server string
	Tool   string // Tool is the tool of that server.
	Diff   string // Diff is a unified diff.
}

// Question is something that an agent wants a person to answer.
type Question struct {
	Text    string
	Options []string // If there are none, any text is an answer.
}

func (Message) update()       {}
func (Thought) update()       {}
func (Notice) update()        {}
func (Noise) update()         {}
func (Plan) update()          {}
func (SlashCommands) update() {}
func (Context) update()       {}
func (Cost) update()          {}
func (Tokens) update()        {}
func (ToolCall) update()      {}
