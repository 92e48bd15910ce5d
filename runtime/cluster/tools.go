package cluster

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/tools"
)

// This file is the coordinator's side of the tool calls of agents on workers. relay.go is the worker's side.

var errNoAccess = errors.New("this agent's work is over")

// registerAgent gives one of the lease's agents access to the tools, in the role that the run gave it.
func (l *lease) registerAgent(_ context.Context, agent core.AgentID) (accessID, error) {
	e, err := l.effect(string(agent))
	if err != nil {
		return 0, err
	}
	if e.Process == nil {
		return 0, errNoAccess
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lastAccess++
	caller := tools.CallerOf(l.trace, e.Process, remoteWorkspace{channel: l.channel, access: l.lastAccess})
	l.accesses[l.lastAccess] = l.dispatcher.tools.Register(caller)
	return l.lastAccess, nil
}

func (l *lease) revoke(id accessID) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if access := l.accesses[id]; access != nil {
		access.Revoke()
		delete(l.accesses, id)
	}
}

// tool serves a request that an agent made of its worker's relay.
func (l *lease) tool(ctx context.Context, req toolRequest) (toolReply, error) {
	l.mu.Lock()
	access := l.accesses[req.Access]
	l.mu.Unlock()
	// The request is handled in this process, so nothing connects to its URL.
	r, err := http.NewRequestWithContext(ctx, req.Method, "http://127.0.0.1/mcp", bytes.NewReader(req.Body))
	if err != nil {
		return toolReply{}, err
	}
	if access == nil {
		return toolReply{}, errNoAccess
	}
	maps.Copy(r.Header, req.Header)
	r.Header.Set("Authorization", "Bearer "+access.Token)
	w := &responseRecorder{toolReply{Status: http.StatusOK, Header: http.Header{}}}
	l.dispatcher.tools.ServeHTTP(w, r)
	select {
	case <-access.Listed: // This channel is closed once the agent has listed its tools.
		w.reply.Listed = true
	default:
	}
	return w.reply, nil
}

// responseRecorder holds a whole HTTP response. The tools never stream one.
type responseRecorder struct{ reply toolReply }

func (r *responseRecorder) Header() http.Header    { return r.reply.Header }
func (r *responseRecorder) WriteHeader(status int) { r.reply.Status = status }

func (r *responseRecorder) Write(p []byte) (int, error) {
	r.reply.Body = append(r.reply.Body, p...)
	return len(p), nil
}

// remoteWorkspace is an agent's workspace on a worker.
type remoteWorkspace struct {
	channel *channel
	access  accessID
}

func (w remoteWorkspace) Open(ctx context.Context, path string) (io.ReadCloser, error) {
	content, err := openCall.call(ctx, w.channel, fileRequest{Access: w.access, Path: path})
	if err != nil {
		return nil, err
	}
	return w.channel.conn.openBlob(ctx, content)
}

func (w remoteWorkspace) Changes(ctx context.Context) ([]core.Change, error) {
	return changesCall.call(ctx, w.channel, w.access)
}

// FlushOutput returns once all the agent's output so far has been stored, or the lease has ended.
func (w remoteWorkspace) FlushOutput() {
	_, _ = flushOutputCall.call(context.Background(), w.channel, w.access)
}
