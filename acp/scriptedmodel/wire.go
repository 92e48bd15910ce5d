package scriptedmodel

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
)

// The vendors' replies are only written and never parsed here, so they are built from these untyped values.
type (
	jsonObject = map[string]any
	jsonArray  = []any
)

func newID(prefix string) string { return prefix + rand.Text() }

func toJSON(v any) []byte {
	b, _ := json.Marshal(v) // v holds only types that JSON can encode.
	return b
}

func writeJSON(w http.ResponseWriter, status int, v jsonObject) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(toJSON(v)) // This fails only when the client has gone.
}

// writeError sends an error in a shape that clients of all four APIs can read.
func writeError(w http.ResponseWriter, status int, message string) {
	details := jsonObject{"type": "api_error", "code": status, "message": message}
	writeJSON(w, status, jsonObject{"type": "error", "error": details})
}

// writeEvent writes one server-sent event. If the event has a name, that is also set as the field "type" of data.
func writeEvent(w http.ResponseWriter, name string, data jsonObject) {
	w.Header().Set("Content-Type", "text/event-stream")
	if name != "" {
		data["type"] = name
		fmt.Fprintf(w, "event: %s\n", name)
	}
	fmt.Fprintf(w, "data: %s\n\n", toJSON(data))
	_ = http.NewResponseController(w).Flush()
}
