package scriptedmodel

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
)

// The vendors' replies are only written and never parsed here, so they are built from these untyped values.
type (
	obj  = map[string]any
	list = []any
)

func newID(prefix string) string { return prefix + rand.Text() }

func encode(v any) []byte {
	b, _ := json.Marshal(v) // v holds only types that JSON can encode.
	return b
}

func writeJSON(w http.ResponseWriter, status int, v obj) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(encode(v)) // This fails only when the client has gone.
}

// writeError sends an error in a shape that clients of all four APIs can read.
func writeError(w http.ResponseWriter, status int, message string) {
	writeJSON(w, status, obj{"type": "error", "error": obj{"type": "api_error", "code": status, "message": message}})
}

// event writes one server-sent event. A name is repeated in the data as "type".
func event(w http.ResponseWriter, name string, data obj) {
	w.Header().Set("Content-Type", "text/event-stream")
	if name != "" {
		data["type"] = name
		fmt.Fprintf(w, "event: %s\n", name)
	}
	fmt.Fprintf(w, "data: %s\n\n", encode(data))
	_ = http.NewResponseController(w).Flush()
}
