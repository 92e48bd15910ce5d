package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"github.com/muster/muster/runtime/internal/panics"
)

// frame is a notification, a call, the cancellation of a call, or the reply to a call. Call, Cancel and Reply hold
// the id of the call, and at most one of them is set. Ids start at 1.
type frame struct {
	Name   string          `json:"name,omitempty"` // Name is set for a notification or a call.
	Call   int             `json:"call,omitempty"`
	Cancel int             `json:"cancel,omitempty"`
	Reply  int             `json:"reply,omitempty"`
	Body   json.RawMessage `json:"body,omitempty"`
	Error  string          `json:"error,omitempty"`
}

// calls tracks the calls in progress on a channel, in both directions.
type calls struct {
	// handlers holds the handler of each call and notification, by name. It must not be changed once the channel runs.
	handlers map[string]func(context.Context, []byte) ([]byte, error)

	callsMu         sync.Mutex
	lastID          int                        // lastID is the id of this side's latest call.
	waiting         map[int]chan frame         // waiting holds this side's calls that have no reply yet, by id.
	serving         map[int]context.CancelFunc // serving holds the other side's calls that are being handled, by id.
	runningHandlers sync.WaitGroup
}

func newCalls() calls {
	return calls{
		handlers: map[string]func(context.Context, []byte) ([]byte, error){},
		waiting:  map[int]chan frame{},
		serving:  map[int]context.CancelFunc{},
	}
}

// handleFrame acts on a frame from the other side. It refuses every frame once the channel has ended.
func (ch *channel) handleFrame(f frame) error {
	handle := ch.handlers[f.Name]
	switch {
	case ch.err() != nil:
		return ch.err()
	case f.Name != "" && handle == nil:
		return fmt.Errorf("%q is unknown to this version of muster: upgrade it", f.Name)
	case f.Name != "" && f.Call == 0: // The frame is a notification.
		_, err := handle(ch.ctx, f.Body)
		return err
	}
	ch.callsMu.Lock()
	defer ch.callsMu.Unlock()
	switch {
	case ch.waiting[f.Reply] != nil: // The frame is the reply to one of this side's calls.
		ch.waiting[f.Reply] <- f
		delete(ch.waiting, f.Reply)
	case ch.serving[f.Cancel] != nil: // The frame cancels a call that is being handled.
		ch.serving[f.Cancel]()
	case handle != nil && ch.err() == nil: // The frame is a call. awaitHandlers needs the error tested under the lock.
		ctx, cancel := context.WithCancel(ch.ctx)
		ch.serving[f.Call] = cancel
		ch.runningHandlers.Go(func() {
			defer cancel()
			var body []byte
			err := panics.Catch(func() (err error) {
				body, err = handle(ctx, f.Body)
				return err
			})
			ch.reply(f.Call, body, err)
		})
	}
	return nil
}

func (ch *channel) reply(call int, body []byte, err error) {
	reply := frame{Reply: call, Body: body}
	if err != nil {
		reply = frame{Reply: call, Error: err.Error()}
	}
	ch.send(reply)
	ch.callsMu.Lock()
	defer ch.callsMu.Unlock()
	delete(ch.serving, call)
}

// awaitHandlers waits for the handlers of a channel that has ended.
func (ch *channel) awaitHandlers() {
	// Handlers start only under this lock and while the channel is open, so none starts after this point.
	ch.callsMu.Lock()
	clear(ch.waiting)
	ch.callsMu.Unlock()
	ch.runningHandlers.Wait()
}

// method is a call that one side of a channel serves. A call has no time limit other than the life of the channel.
type method[Req, Reply any] string

// serve sets the handler of the call. It must be called before the channel runs.
func (m method[Req, Reply]) serve(ch *channel, handle func(context.Context, Req) (Reply, error)) {
	ch.handlers[string(m)] = func(ctx context.Context, body []byte) ([]byte, error) {
		var req Req
		if err := json.Unmarshal(body, &req); err != nil {
			return nil, err
		}
		reply, err := handle(ctx, req)
		return encode(reply), err
	}
}

// call makes the call. If ctx ends, the handler's context is cancelled too, and call still waits for the reply.
func (m method[Req, Reply]) call(ctx context.Context, ch *channel, req Req) (reply Reply, err error) {
	replied := make(chan frame, 1)
	ch.callsMu.Lock()
	ch.lastID++
	id := ch.lastID
	ch.waiting[id] = replied
	ch.callsMu.Unlock()

	ch.send(frame{Name: string(m), Call: id, Body: encode(req)})
	stopForwardingCancel := context.AfterFunc(ctx, func() { ch.send(frame{Cancel: id}) })
	defer stopForwardingCancel()
	select {
	case <-ch.ctx.Done():
		return reply, ch.err()
	case f := <-replied:
		if f.Error != "" {
			return reply, errors.New(f.Error)
		}
		err = json.Unmarshal(f.Body, &reply)
		return reply, err
	}
}

// notification is a message without a reply. The receiver handles it before anything that was sent after it.
type notification[T any] string

// serve sets the handler of the notification. It must be called before the channel runs.
func (n notification[T]) serve(ch *channel, handle func(T)) {
	ch.handlers[string(n)] = func(_ context.Context, body []byte) ([]byte, error) {
		var value T
		if err := json.Unmarshal(body, &value); err != nil {
			return nil, err
		}
		handle(value)
		return nil, nil
	}
}

func (n notification[T]) send(ch *channel, value T) {
	ch.send(frame{Name: string(n), Body: encode(value)})
}
