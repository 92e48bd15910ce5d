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

// relay stands in on a worker's loopback for the coordinator's tools.
type relay struct {
	server *http.Server
	url    string
	guests sync.Map // token to *guest
}

// guest is an agent that may call tools through the relay.
type guest struct {
	line   *line
	pass   passID
	desk   tools.AgentWorkspace
	listed func()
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
	found, ok := r.guests.Load(token)
	if !ok || !strings.EqualFold(scheme, "Bearer") {
		w.Header().Set("WWW-Authenticate", "Bearer")
		http.Error(w, errNoPass.Error(), http.StatusUnauthorized)
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, req.Body, maxToolRequest))
	if err != nil {
		http.Error(w, err.Error(), http.StatusRequestEntityTooLarge)
		return
	}
	g, header := found.(*guest), req.Header.Clone()
	header.Del("Authorization")
	reply, err := toolCall.call(req.Context(), g.line, toolRequest{g.pass, req.Method, header, body})
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	if reply.Listed {
		defer g.listed()
	}
	maps.Copy(w.Header(), reply.Header)
	w.WriteHeader(reply.Status)
	_, _ = w.Write(reply.Body) // the agent may have stopped listening
}

// admit gets an agent a pass from the coordinator, and a token of this machine's to use it with.
func (t *tenancy) admit(agent tools.Caller) (worker.ToolAccess, error) {
	id, err := admitCall.call(t.ctx, t.line, agent.Agent)
	if err != nil {
		return worker.ToolAccess{}, err
	}
	relay, token, listed := t.lender.relay, rand.Text(), make(chan struct{})
	g := &guest{t.line, id, agent.Workspace, sync.OnceFunc(func() { close(listed) })}
	relay.guests.Store(token, g)
	t.guests.Store(id, g)
	return worker.ToolAccess{URL: relay.url, Token: token, Listed: listed, Revoke: sync.OnceFunc(func() {
		relay.guests.Delete(token)
		t.guests.Delete(id)
		revokeNote.send(t.line, id)
	})}, nil
}

func (t *tenancy) desk(id passID) (tools.AgentWorkspace, error) {
	if g, ok := t.guests.Load(id); ok {
		return g.(*guest).desk, nil
	}
	return nil, errNoPass
}

func (t *tenancy) open(ctx context.Context, file deskFile) (parcel, error) {
	desk, err := t.desk(file.Pass)
	if err != nil {
		return parcel{}, err
	}
	content, err := desk.Open(ctx, file.Path)
	if err != nil {
		return parcel{}, err
	}
	defer content.Close()
	// One byte past the limit is enough for the coordinator to refuse it.
	return t.conn.pack(ctx, copyFrom(io.LimitReader(content, core.MaxArtifact+1)))
}

func (t *tenancy) changes(ctx context.Context, id passID) ([]core.Change, error) {
	desk, err := t.desk(id)
	if err != nil {
		return nil, err
	}
	return desk.Changes(ctx)
}

func (t *tenancy) called(_ context.Context, id passID) (none, error) {
	desk, err := t.desk(id)
	if err == nil {
		desk.Called()
	}
	return none{}, err
}
