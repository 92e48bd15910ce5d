package tools

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/text"
)

const (
	maxRequest = 64 << 20

	// instructions are all that some agents see of the tools until they search for them.
	instructions = "muster's coordination tools: submit_plan, report_to_parent, submit_review, ask_human and others, as your role allows. " +
		"Your work counts only once you make the closing call that your prompt names. No tool blocks: end your turn to wait."
)

var errNoPass = errors.New("this token is unknown, or its agent's work is over")

// Server serves every agent's tools over HTTP. The bearer token decides who is calling.
type Server struct {
	backend Backend
	passes  sync.Map // token to *Pass
	mcp     func() http.Handler
}

// NewServer returns a server that has admitted nobody.
func NewServer(b Backend, version string) *Server {
	s := &Server{backend: b}
	s.mcp = sync.OnceValue(func() http.Handler { return s.handler(version) })
	return s
}

// Access is one agent's access to the server.
type Access struct {
	Token string
	// Listed is closed when the agent first lists its tools.
	Listed <-chan struct{}

	server     *Server
	guest      Caller
	offered    []tool
	markListed func()
	pace       pace
	spool      spool
}

// Register gives an agent a pass. It can list its tools at once, and call them once it is hired.
func (s *Server) Register(g Caller) *Access {
	listed := make(chan struct{})
	p := &Access{Token: rand.Text(), Listed: listed, server: s, guest: g,
		offered: offeredTo(g.audience()), pace: newPace(), markListed: sync.OnceFunc(func() { close(listed) })}
	s.passes.Store(p.Token, p)
	return p
}

// Revoke makes the token worthless. It does not wait for calls in progress.
func (p *Access) Revoke() {
	p.server.passes.Delete(p.Token)
	p.spool.close()
}

func (s *Server) pass(header http.Header) *Access {
	scheme, token, _ := strings.Cut(header.Get("Authorization"), " ")
	if p, ok := s.passes.Load(token); ok && strings.EqualFold(scheme, "Bearer") {
		return p.(*Access)
	}
	return nil
}

// ServeHTTP speaks MCP's streamable HTTP, without sessions, at any path.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// Only a browser names an origin, and no web page has business here.
	if r.Header.Get("Origin") != "" {
		http.Error(w, "muster's tools are not offered to web pages: send no Origin header", http.StatusForbidden)
		return
	}
	if s.pass(r.Header) == nil {
		w.Header().Set("WWW-Authenticate", "Bearer")
		http.Error(w, errNoPass.Error(), http.StatusUnauthorized)
		return
	}
	s.mcp().ServeHTTP(w, r)
}

// Call runs any tool as a person. Bad input is a [core.InvalidError].
func (s *Server) Call(
	ctx context.Context,
	trace core.TraceID,
	who core.Actor,
	name string,
	args json.RawMessage,
) (string, error) {
	c := &call{Caller: Caller{Trace: trace}, ctx: ctx, backend: s.backend, person: who, spool: &spool{}}
	defer c.spool.close()
	return c.invoke(table(), name, args)
}

// handler knows every tool, so that a call of another role's is a refusal, which
// a model reads, and not a protocol error, which it may never see.
func (s *Server) handler(version string) http.Handler {
	server := newMCPServer(version)
	for _, t := range table() {
		server.AddTool(t.definition(), s.callTool)
	}
	server.AddReceivingMiddleware(s.listOwn)
	return mcp.NewStreamableHTTPHandler(
		func(*http.Request) *mcp.Server { return server },
		&mcp.StreamableHTTPOptions{
			Stateless:                    true,
			JSONResponse:                 true,
			PropagateRequestCancellation: true,
			MaxRequestBodyBytes:          maxRequest,
		},
	)
}

// listOwn leaves in a list of tools only those of the caller's role.
func (s *Server) listOwn(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		result, err := next(ctx, method, req)
		list, ok := result.(*mcp.ListToolsResult)
		if !ok || err != nil {
			return result, err
		}
		p := s.pass(req.GetExtra().Header)
		if p == nil {
			return nil, errNoPass
		}
		list.Tools = slices.DeleteFunc(list.Tools, func(t *mcp.Tool) bool {
			return index(p.offered, t.Name) < 0 || !p.guest.lists(t.Name)
		})
		p.markListed()
		return list, nil
	}
}

func newMCPServer(version string) *mcp.Server {
	return mcp.NewServer(&mcp.Implementation{Name: "muster", Version: version}, &mcp.ServerOptions{
		Instructions: instructions,
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}},
		// One address lists different tools for different tokens.
		SetCacheable: func(_ context.Context, _ mcp.Request, c *mcp.Cacheable) { c.CacheScope = "private" },
	})
}

func (s *Server) serve(ctx context.Context, req *mcp.CallToolRequest) (string, error) {
	p := s.pass(req.Extra.Header)
	if p == nil {
		return "", errNoPass
	}
	if err := p.pace.await(ctx, req.Params.Name); err != nil {
		return "", err
	}
	p.guest.Workspace.Called()
	c := &call{Caller: p.guest, ctx: ctx, backend: s.backend, spool: &p.spool, asData: req.Params.Meta[AsData] == true}
	if _, err := c.do(core.AgentActive{}); err != nil {
		return "", err
	}
	return c.invoke(p.offered, req.Params.Name, req.Params.Arguments)
}

// callTool makes every refusal a tool error, which a model reads.
func (s *Server) callTool(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	result, err := s.serve(ctx, req)
	if err != nil {
		result = text.Clean(err.Error())
	}
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: result}}, IsError: err != nil}, nil
}
