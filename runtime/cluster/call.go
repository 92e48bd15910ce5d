package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
)

// frame is a note, a call, a call's cancellation or its reply.
type frame struct {
	Name   string          `json:"name,omitempty"` // of a note or a call
	Call   int             `json:"call,omitempty"`
	Cancel int             `json:"cancel,omitempty"`
	Reply  int             `json:"reply,omitempty"`
	Body   json.RawMessage `json:"body,omitempty"`
	Error  string          `json:"error,omitempty"`
}

// calls are those in progress on a line, either way.
type calls struct {
	handlers map[string]func(context.Context, []byte) ([]byte, error) // fixed before the line is run

	callsMu sync.Mutex
	made    int
	waiting map[int]chan frame
	serving map[int]context.CancelFunc
	served  sync.WaitGroup
}

func newCalls() calls {
	return calls{handlers: map[string]func(context.Context, []byte) ([]byte, error){},
		waiting: map[int]chan frame{}, serving: map[int]context.CancelFunc{}}
}

// take acts on a frame from the other side. After the line's end, all are refused.
func (l *line) take(f frame) error {
	handle := l.handlers[f.Name]
	switch {
	case l.lost() != nil:
		return l.lost()
	case f.Name != "" && handle == nil:
		return fmt.Errorf("%q is unknown to this version of muster: upgrade it", f.Name)
	case f.Name != "" && f.Call == 0:
		_, err := handle(l.ctx, f.Body)
		return err
	}
	l.callsMu.Lock()
	defer l.callsMu.Unlock()
	switch {
	case l.waiting[f.Reply] != nil:
		l.waiting[f.Reply] <- f
		delete(l.waiting, f.Reply)
	case l.serving[f.Cancel] != nil:
		l.serving[f.Cancel]()
	case handle != nil && l.lost() == nil:
		ctx, cancel := context.WithCancel(l.ctx)
		l.serving[f.Call] = cancel
		l.served.Go(func() {
			defer cancel()
			body, err := handle(ctx, f.Body)
			l.reply(f.Call, body, err)
		})
	}
	return nil
}

func (l *line) reply(call int, body []byte, err error) {
	reply := frame{Reply: call, Body: body}
	if err != nil {
		reply = frame{Reply: call, Error: err.Error()}
	}
	l.send(reply)
	l.callsMu.Lock()
	defer l.callsMu.Unlock()
	delete(l.serving, call)
}

// awaitServed is for a line that has ended.
func (l *line) awaitServed() {
	l.callsMu.Lock()
	clear(l.waiting) // and no call can start once the lock has been had
	l.callsMu.Unlock()
	l.served.Wait()
}

// method is a call that one side of a line serves. It may take as long as the line lasts.
type method[Req, Reply any] string

func (m method[Req, Reply]) serve(l *line, handle func(context.Context, Req) (Reply, error)) {
	l.handlers[string(m)] = func(ctx context.Context, body []byte) ([]byte, error) {
		var req Req
		if err := json.Unmarshal(body, &req); err != nil {
			return nil, err
		}
		reply, err := handle(ctx, req)
		return encode(reply), err
	}
}

// call makes the call. If ctx ends, so does the handler's, and its reply is still awaited.
func (m method[Req, Reply]) call(ctx context.Context, l *line, req Req) (reply Reply, err error) {
	replied := make(chan frame, 1)
	l.callsMu.Lock()
	l.made++
	id := l.made
	l.waiting[id] = replied
	l.callsMu.Unlock()

	l.send(frame{Name: string(m), Call: id, Body: encode(req)})
	defer context.AfterFunc(ctx, func() { l.send(frame{Cancel: id}) })()
	select {
	case <-l.ctx.Done():
		return reply, l.lost()
	case f := <-replied:
		if f.Error != "" {
			return reply, errors.New(f.Error)
		}
		err = json.Unmarshal(f.Body, &reply)
		return reply, err
	}
}

// note is a message with no reply. It is acted on before whatever was sent after it.
type note[T any] string

func (n note[T]) serve(l *line, handle func(T)) {
	l.handlers[string(n)] = func(_ context.Context, body []byte) ([]byte, error) {
		var value T
		err := json.Unmarshal(body, &value)
		if err == nil {
			handle(value)
		}
		return nil, err
	}
}

func (n note[T]) send(l *line, value T) { l.send(frame{Name: string(n), Body: encode(value)}) }
