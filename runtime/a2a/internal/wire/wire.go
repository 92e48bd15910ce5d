// Package wire holds the extensions to the protocol that muster's A2A server and its bridge share. Each of the two also
// works with a peer that does not know them.
package wire

import (
	"encoding/json"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"
)

const (
	// BaseKey is the key in metadata for the commit that work starts from, or that a patch applies to.
	BaseKey = "base"
	// PatchType is the media type of a patch.
	PatchType = "text/x-diff"
)

// These say who can answer an [Ask].
const (
	Caller = "caller"
	Owner  = "owner" // The owner is the person who runs the server.
)

// Ask says what a task is waiting for. It is the data part of a status that requires input.
type Ask struct {
	Item    string   `json:"item,omitempty"` // Item is the id of the inbox item. It is empty for a paused run.
	Kind    string   `json:"kind"`           // Kind is the item's kind, or "pause".
	For     string   `json:"for"`            // For is [Caller] or [Owner].
	Options []string `json:"options,omitempty"`
}

// Decode decodes a data part into v. It returns false if the part has no data, or if the data does not fit v's type.
func Decode[T any](part *a2a.Part, v *T) bool {
	if part.Data() == nil {
		return false
	}
	data, err := json.Marshal(part.Data())
	return err == nil && json.Unmarshal(data, v) == nil
}

// Text joins a message's text parts.
func Text(m *a2a.Message) string {
	if m == nil {
		return ""
	}
	var texts []string
	for _, part := range m.Parts {
		if part != nil && part.Text() != "" {
			texts = append(texts, part.Text())
		}
	}
	return strings.TrimSpace(strings.Join(texts, "\n\n"))
}

// IsEndedOrWaiting reports whether a task in this state has ended, or is waiting for input or authentication.
func IsEndedOrWaiting(state a2a.TaskState) bool {
	return state.Terminal() || state == a2a.TaskStateInputRequired || state == a2a.TaskStateAuthRequired
}
