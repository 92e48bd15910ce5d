// Package transcript encodes and prints transcripts. A transcript holds one agent's prompts and output, or one
// check's output.
//
// A transcript is a byte stream that only grows. It is a stored format, so kinds and fields may
// be added to it and nothing may change. Each entry is, in at most 32 KiB:
//
//	0xFE     a byte that UTF-8 never has
//	kind     one byte; its high bit is set in the later pieces of a text that was split
//	time     uvarint, Unix milliseconds; 0 for none
//	length   uvarint, of the body
//	body
//	checksum the low 16 bits of the CRC-32 (IEEE) of all the above, little-endian
//
// The body of a Tool or a Plan is strings and lists. A string is a uvarint length and bytes;
// a list is a uvarint count and items.
//
//	Tool     id, title, kind, status, command, [path], [path, old, new], output
//	Plan     [text, status]
//
// Every other body is the text itself. A reader skips an unknown kind, and any bytes that follow the fields that it
// knows. After damage, it continues at the next entry whose checksum is right.
package transcript

import "time"

// Kind says what an entry holds. The numbers are stored.
type Kind uint8

// The kinds of entry. Consecutive entries of Say, of Thought or of Terminal continue one another.
const (
	Prompt   Kind = iota + 1 // Prompt is what muster sent to the agent.
	Say                      // Say is a message from the agent.
	Thought                  // Thought is the agent's reasoning.
	Tool                     // Tool is the whole state of a tool call. It replaces earlier entries with its ID.
	Plan                     // Plan is the agent's own list of steps.
	Terminal                 // Terminal is raw bytes from a PTY.
	Notice                   // Notice is a remark by muster.
)

// An Entry is one thing sent or said. Its text is untrusted, and stored as it came.
type Entry struct {
	Kind Kind
	Time time.Time  // Time is stored to the millisecond.
	Text string     // Text is set for every kind except Tool and Plan.
	Tool *ToolCall  // Tool is set for the kind Tool.
	Plan []PlanStep // Plan is set for the kind Plan.

	split bool // split marks a later piece of a text that was too long for one entry.
}

// Continues reports whether e continues the text of the entry before it, whose kind is previous. A Prompt or a Notice
// does so only where Append had to split it.
func (e Entry) Continues(previous Kind) bool {
	return e.Kind == previous && (e.split || e.Kind == Say || e.Kind == Thought || e.Kind == Terminal)
}

// A ToolCall is an agent's use of a tool. Kind and Status have the values that ACP defines. Status may also be
// "cancelled", for a call that was abandoned.
type ToolCall struct {
	ID      string
	Title   string
	Kind    string
	Status  string
	Command string
	Paths   []string
	Diffs   []Diff
	Output  string
}

// HasEnded reports whether the call's status is a final one.
func (t *ToolCall) HasEnded() bool {
	return t.Status == "completed" || t.Status == "failed" || t.Status == "cancelled"
}

// A Diff is an edit: part or all of a file, before and after.
type Diff struct{ Path, Old, New string }

// A PlanStep is one step of an agent's own plan. Status has the values that ACP defines.
type PlanStep struct{ Text, Status string }
