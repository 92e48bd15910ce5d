package acp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/tidwall/gjson"
)

const (
	maxSDKLine = 10<<20 - 1 // the SDK hangs up on a longer one
	lastReply  = time.Second
)

// link is the SDK's side of a connection: it numbers calls, matches their
// replies and runs the agent's requests.
type link struct {
	rpc     *sdk.Connection
	input   *io.PipeWriter
	replies atomic.Int64 // how many have been passed to it
	calling sync.RWMutex // read-locked during a call
	parked  sync.Map     // the responder of each request on its way through, by ticket
	tickets int64        // guarded by reader.mu
	asking  atomic.Int64
}

// responder works out the result of one of the agent's requests.
type responder func(context.Context) (any, *sdk.RequestError)

func (c *Conn) startLink() {
	output, input := io.Pipe()
	c.link.input = input
	c.link.rpc = sdk.NewConnection(c.link.respond, agentInput{c}, output)
	c.link.rpc.SetLogger(slog.New(slog.DiscardHandler))
}

// stop lets calls return first: the SDK may drop a reply that the end of its input follows.
func (l *link) stop() {
	l.calling.Lock()
	defer l.calling.Unlock()
	l.input.Close()
}

// agentInput is the agent's standard input.
type agentInput struct{ c *Conn }

func (in agentInput) Write(p []byte) (int, error) {
	in.c.heard.Store(int64(time.Since(in.c.began)))
	in.c.hurry() // an answer is likely to follow
	n, err := in.c.stdin.Write(p)
	if err != nil {
		in.c.drain()
		in.c.end(io.EOF)
	}
	return n, err
}

// pass hands a message to the SDK. A request's parameters, which may be longer
// than the SDK allows, are read here and replaced by a ticket.
func (c *Conn) pass(m gjson.Result) {
	line, id, method := m.Raw, m.Get("id"), m.Get("method")
	switch {
	case !id.Exists():
	case method.Str != "":
		c.link.tickets++
		ticket := strconv.FormatInt(c.link.tickets, 10)
		if respond := c.responder(method.Str, m.Get("params")); respond != nil {
			c.link.parked.Store(ticket, respond)
		}
		line = `{"id":` + id.Raw + `,"method":` + method.Raw + `,"params":` + ticket + `}`
	default:
		c.link.replies.Add(1)
		if len(line) > maxSDKLine {
			line = `{"id":` + id.Raw + `,"error":{"code":-32603,"message":"the agent sent a reply of 10 MiB or more"}}`
		}
	}
	if len(line) <= maxSDKLine {
		_, _ = io.WriteString(c.link.input, line+"\n") // fails only after Close
	}
}

func (l *link) respond(ctx context.Context, method string, ticket json.RawMessage) (any, *sdk.RequestError) {
	respond, ok := l.parked.LoadAndDelete(string(ticket))
	if !ok {
		return nil, sdk.NewMethodNotFound(method)
	}
	l.asking.Add(1)
	defer l.asking.Add(-1)
	return respond.(responder)(ctx)
}

// call sends a request and returns its result, after every update that came
// before it. Results are read loosely, so that a field which muster does not
// use cannot fail one.
func (c *Conn) call(ctx context.Context, method string, params any) (gjson.Result, error) {
	c.link.calling.RLock()
	defer c.link.calling.RUnlock()
	if err := c.Err(); err != nil {
		return gjson.Result{}, err
	}
	var result json.RawMessage
	replied, before := make(chan error, 1), c.link.replies.Load()
	go func() { // writing blocks for as long as the agent does not read
		var err error
		result, err = sdk.SendRequest[json.RawMessage](c.link.rpc, context.Background(), method, params)
		replied <- err
	}()
	var err error
	select {
	case err = <-replied:
	case <-ctx.Done():
		return gjson.Result{}, fmt.Errorf("the agent did not answer %s: %w", method, context.Cause(ctx))
	case <-c.done:
		err = c.err
		if c.link.replies.Load() > before {
			select {
			case err = <-replied:
			case <-time.After(lastReply): // that reply was not to this call
			}
		}
	}
	if err == nil {
		return gjson.ParseBytes(result), nil
	}
	if refused, ok := errors.AsType[*sdk.RequestError](err); ok && c.link.replies.Load() > before {
		return gjson.Result{}, refusal(refused)
	}
	if ended := c.Err(); ended != nil {
		return gjson.Result{}, ended
	}
	return gjson.Result{}, fmt.Errorf("send %s: %w", method, err)
}
