package acp

import (
	"context"

	"github.com/aymanbagabas/go-udiff"
)

// Handler receives what an agent says and answers what it asks.
type Handler interface {
	// Updates receives the agent's output in order, one batch at a time, and may
	// keep it. The agent is held up while Updates blocks. Of the connection's
	// methods it may call only Activity and SetWatched.
	Updates([]Update)
	// Permit decides a request, taking as long as a person needs. Several may be
	// open at once. It must return when ctx ends; its answer is then ignored.
	Permit(ctx context.Context, r Request) (allow bool)
	// Elicit answers a question, or declines to. It is bound by ctx as Permit is.
	Elicit(ctx context.Context, q Question) (answer string, ok bool)
}

// Update is a [Message], [Thought], [ToolCall], [Plan], [Context], [Cost],
// [Tokens], [Notice] or [Noise]. All its text is valid UTF-8, and may hold
// control characters.
type Update interface{ update() }

// Message is a stretch of what the agent says. It may end anywhere.
type Message string

// Thought is a stretch of the agent's reasoning. It may end anywhere.
type Thought string

// Notice is a remark about the agent's condition, such as a retried model call.
type Notice string

// Noise is whole lines of the agent's standard output that are not ACP.
type Noise string

// Plan is the agent's own to-do list. It replaces the one before.
type Plan []PlanEntry

// PlanEntry is an item of a [Plan].
type PlanEntry struct {
	Text   string
	Status Status
}

// Context says how many tokens of the context window are in use.
type Context struct{ Used, Size int64 }

// Cost is money spent. An agent that reports none never yields a Cost, so one
// of zero means free.
type Cost struct {
	USD   float64 // since the last Cost
	Total float64 // the session's running total, to give back as [Setup.PreviousCost]
}

// Tokens counts tokens spent since the last Tokens. An agent that reports none
// never yields one.
type Tokens struct {
	Input  int64 // read afresh, or written to the provider's cache
	Cached int64 // read from the provider's cache
	Output int64 // reasoning included
}

// ToolCall is all that is known of a call so far. It replaces any earlier one
// with the same ID.
type ToolCall struct {
	ID      string
	Title   string // for display only: the model may have chosen it
	Kind    Kind
	Status  Status
	Paths   []string // absolute
	Command string   // one shell string; empty if the agent does not give it
	URL     string
	Server  string // the MCP server that is called, if any
	Tool    string // its tool
	Diffs   []Diff
	Output  string
}

// Diff is a change to a file, or to a stretch of one.
type Diff struct{ Path, Old, New string }

// Unified returns the change as a unified diff.
func (d Diff) Unified() string { return udiff.Unified(d.Path, d.Path, d.Old, d.New) }

// Kind is what a tool call does.
type Kind string

// The kinds. Searching is reading, deleting and moving are editing, and a call
// to an MCP server is always Other.
const (
	Read    Kind = "read"
	Edit    Kind = "edit"
	Execute Kind = "execute"
	Fetch   Kind = "fetch"
	Other   Kind = "other"
)

// Status is how far a tool call or a plan's entry has got.
type Status string

// The statuses.
const (
	Pending    Status = "pending"
	InProgress Status = "in_progress"
	Completed  Status = "completed"
	Failed     Status = "failed"
	Abandoned  Status = "cancelled" // its turn was cancelled before it ended
)

// Request asks leave for a tool call. Any field but Kind and Dir may be empty:
// an Execute without a Command, or an Edit without Paths, could do anything.
type Request struct {
	Kind    Kind
	Title   string // for display only: the model may have chosen it
	Command string // one shell string
	Dir     string // absolute: where the command runs
	Paths   []string
	URL     string
	Server  string // never taken from text that a model can choose; see [Muster]
	Tool    string
	Diff    string // unified
}

// Question is something that an agent wants a person to answer.
type Question struct {
	Text    string
	Options []string // none: any text
}

func (Message) update()  {}
func (Thought) update()  {}
func (Notice) update()   {}
func (Noise) update()    {}
func (Plan) update()     {}
func (Context) update()  {}
func (Cost) update()     {}
func (Tokens) update()   {}
func (ToolCall) update() {}
