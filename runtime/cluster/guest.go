package cluster

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/tools"
)

var errNoPass = errors.New("this agent's work is over")

// admit gives one of the lease's agents a pass, for the role that the run gave it.
func (l *lease) admit(_ context.Context, agent core.AgentID) (passID, error) {
	e, err := l.effect(string(agent))
	if err != nil || e.Process == nil {
		return 0, cmp.Or(err, errNoPass)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.admitted++
	l.passes[l.admitted] = l.d.tools.Register(tools.Caller{Trace: l.trace, Agent: agent,
		Role: e.Process.Role, Delegates: e.Process.Delegates, Workspace: farDesk{l.line, l.admitted}})
	return l.admitted, nil
}

func (l *lease) revoke(id passID) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if pass := l.passes[id]; pass != nil {
		pass.Revoke()
		delete(l.passes, id)
	}
}

// tool serves a request that an agent made of its worker's relay.
func (l *lease) tool(ctx context.Context, req toolRequest) (toolReply, error) {
	l.mu.Lock()
	pass := l.passes[req.Pass]
	l.mu.Unlock()
	r, err := http.NewRequestWithContext(ctx, req.Method, "http://127.0.0.1/mcp", bytes.NewReader(req.Body))
	if err != nil || pass == nil {
		return toolReply{}, cmp.Or(err, errNoPass)
	}
	maps.Copy(r.Header, req.Header)
	r.Header.Set("Authorization", "Bearer "+pass.Token)
	w := &recorder{toolReply{Status: http.StatusOK, Header: http.Header{}}}
	l.d.tools.ServeHTTP(w, r)
	select {
	case <-pass.Listed:
		w.reply.Listed = true
	default:
	}
	return w.reply, nil
}

// recorder takes a whole response. The tools never stream one.
type recorder struct{ reply toolReply }

func (r *recorder) Header() http.Header    { return r.reply.Header }
func (r *recorder) WriteHeader(status int) { r.reply.Status = status }

func (r *recorder) Write(p []byte) (int, error) {
	r.reply.Body = append(r.reply.Body, p...)
	return len(p), nil
}

// farDesk is an agent's workspace on a worker.
type farDesk struct {
	line *line
	pass passID
}

func (d farDesk) Open(ctx context.Context, path string) (io.ReadCloser, error) {
	content, err := openCall.call(ctx, d.line, deskFile{d.pass, path})
	if err != nil {
		return nil, err
	}
	return d.line.conn.open(ctx, content)
}

func (d farDesk) Changes(ctx context.Context) ([]core.Change, error) {
	return changesCall.call(ctx, d.line, d.pass)
}

// Called returns once all that the agent said before the call has been stored.
func (d farDesk) Called() { _, _ = calledCall.call(context.Background(), d.line, d.pass) }
