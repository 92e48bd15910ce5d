package cluster

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/tools"
	"github.com/muster/muster/runtime/worker"
)

const maxToolRequest = 64 << 20

// relay listens on a worker's loopback, and forwards its agents' tool calls to the coordinator.
type relay struct {
	server *http.Server
	url    string
	agents sync.Map // agents maps a token to a *relayedAgent.
}

// relayedAgent is an agent that may call tools through the relay.
type relayedAgent struct {
	channel    *channel
	access     accessID
	files      tools.AgentWorkspace
	markListed func() // markListed records that the agent has listed its tools.
}

func newRelay(ctx context.Context) (*relay, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("listening on loopback for agents' tool calls: %w", err)
	}
	r := &relay{url: "http://" + listener.Addr().String() + "/mcp"}
	r.server = &http.Server{Handler: r, ReadHeaderTimeout: time.Minute}
	go r.server.Serve(listener) //nolint:errcheck // it ends when the server is closed
	return r, nil
}

func (r *relay) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	scheme, token, _ := strings.Cut(req.Header.Get("Authorization"), " ")
	found, ok := r.agents.Load(token)
	if !ok || !strings.EqualFold(scheme, "Bearer") {
		w.Header().Set("WWW-Authenticate", "Bearer")
		http.Error(w, errNoAccess.Error(), http.StatusUnauthorized)
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, req.Body, maxToolRequest))
	if err != nil {
		http.Error(w, err.Error(), http.StatusRequestEntityTooLarge)
		return
	}
	relayed := found.(*relayedAgent)
	header := req.Header.Clone()
	header.Del("Authorization") // The relay's token stays on this machine.
	forwarded := toolRequest{Access: relayed.access, Method: req.Method, Header: header, Body: body}
	reply, err := toolCall.call(req.Context(), relayed.channel, forwarded)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	if reply.Listed {
		defer relayed.markListed() // The agent counts as ready only once the reply has been written.
	}
	maps.Copy(w.Header(), reply.Header)
	w.WriteHeader(reply.Status)
	_, _ = w.Write(reply.Body) // The agent may have stopped listening.
}

// registerAgent gets an agent access to the coordinator's tools, and gives it a token for this machine's relay.
func (l *workerLease) registerAgent(agent tools.Caller) (worker.ToolAccess, error) {
	id, err := registerCall.call(l.ctx, l.channel, agent.Agent)
	if err != nil {
		return worker.ToolAccess{}, err
	}
	relay := l.node.relay
	token := rand.Text()
	listed := make(chan struct{})
	relayed := &relayedAgent{
		channel:    l.channel,
		access:     id,
		files:      agent.Workspace,
		markListed: sync.OnceFunc(func() { close(listed) }),
	}
	relay.agents.Store(token, relayed)
	l.agents.Store(id, relayed)
	revoke := sync.OnceFunc(func() {
		relay.agents.Delete(token)
		l.agents.Delete(id)
		revokeNotification.send(l.channel, id)
	})
	return worker.ToolAccess{URL: relay.url, Token: token, Listed: listed, Revoke: revoke}, nil
}

func (l *workerLease) agentWorkspace(id accessID) (tools.AgentWorkspace, error) {
	if relayed, ok := l.agents.Load(id); ok {
		return relayed.(*relayedAgent).files, nil
	}
	return nil, errNoAccess
}

func (l *workerLease) openFile(ctx context.Context, file fileRequest) (blob, error) {
	files, err := l.agentWorkspace(file.Access)
	if err != nil {
		return blob{}, err
	}
	content, err := files.Open(ctx, file.Path)
	if err != nil {
		return blob{}, err
	}
	defer content.Close()
	// One byte past the limit is enough for the coordinator to refuse it.
	return l.conn.writeBlob(ctx, copyFrom(io.LimitReader(content, core.MaxArtifact+1)))
}

func (l *workerLease) changes(ctx context.Context, id accessID) ([]core.Change, error) {
	files, err := l.agentWorkspace(id)
	if err != nil {
		return nil, err
	}
	return files.Changes(ctx)
}

func (l *workerLease) flushOutput(_ context.Context, id accessID) (none, error) {
	files, err := l.agentWorkspace(id)
	if err != nil {
		return none{}, err
	}
	files.FlushOutput()
	return none{}, nil
}
