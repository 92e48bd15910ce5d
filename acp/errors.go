package acp

import (
	"errors"
	"time"

	"github.com/tidwall/gjson"

	"github.com/muster/muster/acp/failure"
)

// ErrEnded is matched by every error that says that the connection has ended. A failure that the agent itself
// reports is a [failure.Error].
var ErrEnded = errors.New("the connection to the agent ended")

// codeNoSuchMethod is JSON-RPC's error code for "Method not found".
const codeNoSuchMethod = -32601

// errorOfReply turns the "error" field of a JSON-RPC reply into a [failure.Error].
func errorOfReply(field gjson.Result) error {
	code := int(field.Get("code").Int())
	message := firstString(field, "message", "@this") // The field may be a string instead of an object.
	data := []byte(field.Get("data").Raw)
	return failure.FromReply(code, message, data, time.Now())
}

// isMethodNotFound reports whether the agent does not know the method that was called.
func isMethodNotFound(err error) bool {
	e, ok := errors.AsType[*failure.Error](err)
	return ok && e.Code == codeNoSuchMethod
}
