package acp

import (
	"context"
	"encoding/json"
	"fmt"
	"runtime/debug"
	"strconv"
	"sync"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/tidwall/gjson"
)

const (
	// maxOpenRequests is how many of an agent's requests may wait for an answer at once. Further ones are refused.
	maxOpenRequests = 256
	// maxUnsent is how many messages may wait for an agent to read them. Beyond it, the connection ends.
	maxUnsent = 10_000
)

// rpc is muster's end of a JSON-RPC 2.0 connection. It matches replies to calls, runs the agent's requests, and
// writes messages in the order in which they were sent. It does not read: the caller passes it each message.
//
// The SDK's connection is not used, because it closes on a burst of notifications or on a line of 10 MiB.
type rpc struct {
	ctx   context.Context   // ctx ends with the connection, and its cause says why.
	end   func(cause error) // end ends the connection. Only the first cause counts.
	write func(line []byte) // write blocks for as long as the agent does not read.

	mu     sync.Mutex
	lastID int64
	// replies has a channel for each of muster's calls that awaits a reply. The key is the call's id.
	replies map[int64]chan gjson.Result
	// requests has a cancel function for each of the agent's requests that awaits an answer. The key is the JSON text of
	// the request's id.
	requests map[string]context.CancelFunc
	unsent   [][]byte // unsent is the queue of encoded messages, with the oldest first.
	writing  bool     // A goroutine is writing the unsent messages.
}

// rpcMessage is a request, a notification or a response that muster sends.
type rpcMessage struct {
	Version string            `json:"jsonrpc"`
	ID      json.RawMessage   `json:"id,omitempty"`
	Method  string            `json:"method,omitempty"`
	Params  any               `json:"params,omitempty"`
	Result  any               `json:"result,omitempty"`
	Error   *sdk.RequestError `json:"error,omitempty"`
}

// requestHandler computes the result of one of the agent's requests. It may block until ctx ends.
type requestHandler func(ctx context.Context) (any, *sdk.RequestError)

// call sends a request and returns its result. Every update that the agent sent before the reply has been
// delivered by then. The result is not decoded into the SDK's type, so that a malformed field which muster
// does not use cannot fail the call.
func (r *rpc) call(ctx context.Context, method string, params any) (gjson.Result, error) {
	replied := make(chan gjson.Result, 1)
	r.mu.Lock()
	r.lastID++
	id := r.lastID
	r.replies[id] = replied
	r.mu.Unlock()
	defer func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.replies, id)
	}()

	encodedID := json.RawMessage(strconv.FormatInt(id, 10))
	if err := r.send(rpcMessage{ID: encodedID, Method: method, Params: params}); err != nil {
		return gjson.Result{}, err
	}
	select {
	case reply := <-replied:
		return resultOf(reply)
	case <-ctx.Done():
		return gjson.Result{}, fmt.Errorf("the agent did not answer %s: %w", method, context.Cause(ctx))
	case <-r.ctx.Done():
	}
	// The connection has ended. The agent may have replied just before it exited, and that reply still counts.
	select {
	case reply := <-replied:
		return resultOf(reply)
	default:
		return gjson.Result{}, context.Cause(r.ctx)
	}
}

func resultOf(reply gjson.Result) (gjson.Result, error) {
	if failure := reply.Get("error"); failure.Type != gjson.Null {
		return gjson.Result{}, errorOfReply(failure)
	}
	return reply.Get("result"), nil
}

// receiveReply passes a reply to the call that awaits it. Any other reply is dropped.
func (r *rpc) receiveReply(reply gjson.Result) {
	id := reply.Get("id").Int()
	r.mu.Lock()
	defer r.mu.Unlock()
	if replied, awaited := r.replies[id]; awaited {
		delete(r.replies, id)
		replied <- reply
	}
}

// serve runs the handler of a request in the background, and sends its result. The handler's context ends when
// ctx does, or when the agent cancels the request.
func (r *rpc) serve(ctx context.Context, id gjson.Result, handle requestHandler) {
	ctx, cancel := context.WithCancel(ctx)
	added := r.addRequest(id.Raw, cancel)
	if !added {
		cancel()
		r.respond(id, nil, sdk.NewInvalidRequest("too many requests are open, or one of them has this id"))
		return
	}
	go func() {
		defer cancel()
		defer r.endOnPanic()
		result, failure := handle(ctx)
		r.mu.Lock()
		delete(r.requests, id.Raw)
		r.mu.Unlock()
		r.respond(id, result, failure)
	}()
}

// endOnPanic is deferred in each goroutine that handles what the agent sent. A bug there then ends this connection, and
// not the program.
func (r *rpc) endOnPanic() {
	if cause := recover(); cause != nil {
		r.end(fmt.Errorf("muster met a bug of its own: %v\n%s", cause, debug.Stack()))
	}
}

// addRequest records an open request. It reports false if too many are open, or if one of them has the same id.
func (r *rpc) addRequest(id string, cancel context.CancelFunc) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.requests) >= maxOpenRequests || r.requests[id] != nil {
		return false
	}
	r.requests[id] = cancel
	return true
}

// cancelRequest ends the context of a request that the agent no longer needs answered.
func (r *rpc) cancelRequest(id gjson.Result) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if cancel := r.requests[id.Raw]; cancel != nil {
		cancel()
	}
}

// hasOpenRequests reports whether the agent is waiting for an answer.
func (r *rpc) hasOpenRequests() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.requests) > 0
}

// respond answers the agent's request that has this id. Either result or failure is nil.
func (r *rpc) respond(id gjson.Result, result any, failure *sdk.RequestError) {
	if err := r.send(rpcMessage{ID: json.RawMessage(id.Raw), Result: result, Error: failure}); err != nil {
		r.end(err) // Otherwise the agent would wait for the answer forever.
	}
}

// notify sends a notification. Nothing is sent once the connection has ended.
func (r *rpc) notify(method string, params any) {
	if err := r.send(rpcMessage{Method: method, Params: params}); err != nil {
		r.end(err)
	}
}

// send queues a message. It never blocks, even if the agent has stopped reading. It fails if the message cannot be
// encoded, or if the connection has ended.
func (r *rpc) send(message rpcMessage) error {
	message.Version = "2.0"
	line, err := json.Marshal(message)
	if err != nil {
		return fmt.Errorf("encode a message for the agent: %w", err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.unsent) >= maxUnsent {
		r.end(fmt.Errorf("it has left %d messages unread", maxUnsent))
	}
	if r.ctx.Err() != nil {
		return context.Cause(r.ctx)
	}
	r.unsent = append(r.unsent, append(line, '\n'))
	if !r.writing {
		r.writing = true
		go r.writeUnsent()
	}
	return nil
}

func (r *rpc) writeUnsent() {
	for line := r.nextUnsent(); line != nil; line = r.nextUnsent() {
		r.write(line)
	}
}

// nextUnsent removes the oldest message from the queue. When it returns nil, the writing goroutine must exit.
func (r *rpc) nextUnsent() []byte {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.unsent) == 0 || r.ctx.Err() != nil {
		r.unsent, r.writing = nil, false
		return nil
	}
	line := r.unsent[0]
	r.unsent = r.unsent[1:]
	return line
}
