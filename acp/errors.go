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

// errorOfReply classifies the error object of a reply.
func errorOfReply(e gjson.Result) error {
	message := firstString(e, "message", "@this")
	return failure.FromReply(int(e.Get("code").Int()), message, []byte(e.Get("data").Raw), time.Now())
}

// isMethodNotFound reports whether the agent does not know the method that was called.
func isMethodNotFound(err error) bool {
	e, ok := errors.AsType[*failure.Error](err)
	return ok && e.Code == codeNoSuchMethod
}
