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
	maxRequestBytes = 64 << 20

	// Some agents see only these instructions until they search for a tool.
	instructions = "muster's coordination tools: submit_plan, report_to_parent, submit_review, ask_human and " +
		"others, as your role allows. " +
		"Your work counts only once you make the closing call that your prompt names. No tool blocks: end your turn to wait."
)

var errUnknownToken = errors.New("this token is unknown, or its agent's work is over")

// Server serves every agent's tools over HTTP. The bearer token decides who is calling.
type Server struct {
	backend Backend
	// accesses maps each token to its *Access.
	accesses sync.Map
	// mcp returns the MCP handler, which is built on first use.
	mcp func() http.Handler
}

// NewServer returns a server with no registered agents.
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
	caller     Caller
	callable   []tool // These are the tools that the agent may call. It may be shown fewer.
	markListed func()
	limiter    callLimiter
	pages      pageCache
}

// Register gives an agent access. The agent can list its tools at once, and can call them once the run has created it.
func (s *Server) Register(c Caller) *Access {
	listed := make(chan struct{})
	access := &Access{
		Token:      rand.Text(),
		Listed:     listed,
		server:     s,
		caller:     c,
		callable:   callableBy(c.toolRole()),
		limiter:    newCallLimiter(),
		markListed: sync.OnceFunc(func() { close(listed) }),
	}
	s.accesses.Store(access.Token, access)
	return access
}

// Revoke makes the token invalid. It does not wait for calls in progress.
func (access *Access) Revoke() {
	access.server.accesses.Delete(access.Token)
	access.pages.close()
}

// accessOf returns the access that belongs to a request's bearer token, or nil if there is none.
func (s *Server) accessOf(header http.Header) *Access {
	scheme, token, _ := strings.Cut(header.Get("Authorization"), " ")
	access, known := s.accesses.Load(token)
	if known && strings.EqualFold(scheme, "Bearer") {
		return access.(*Access)
	}
	return nil
}

// ServeHTTP speaks MCP's streamable HTTP, without sessions, at any path.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// Only a browser sends an origin, and no web page may call these tools.
	if r.Header.Get("Origin") != "" {
		http.Error(w, "muster's tools are not offered to web pages: send no Origin header", http.StatusForbidden)
		return
	}
	if s.accessOf(r.Header) == nil {
		w.Header().Set("WWW-Authenticate", "Bearer")
		http.Error(w, errUnknownToken.Error(), http.StatusUnauthorized)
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
	c := &call{Caller: Caller{Trace: trace}, ctx: ctx, backend: s.backend, person: who, pages: &pageCache{}}
	defer c.pages.close()
	return c.invoke(table(), name, args)
}

// handler registers the tools of every role. A call of another role's tool then gets a refusal, which the model reads.
// Otherwise it would get a protocol error, which the model may never see.
func (s *Server) handler(version string) http.Handler {
	server := newMCPServer(version)
	for _, t := range table() {
		server.AddTool(t.definition(), s.callTool)
	}
	server.AddReceivingMiddleware(s.filterList)
	return mcp.NewStreamableHTTPHandler(
		func(*http.Request) *mcp.Server { return server },
		&mcp.StreamableHTTPOptions{
			Stateless:                    true,
			JSONResponse:                 true,
			PropagateRequestCancellation: true,
			MaxRequestBodyBytes:          maxRequestBytes,
		},
	)
}

// filterList removes the tools that the caller is not shown from a list of tools.
func (s *Server) filterList(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		result, err := next(ctx, method, req)
		list, ok := result.(*mcp.ListToolsResult)
		if !ok || err != nil {
			return result, err
		}
		access := s.accessOf(req.GetExtra().Header)
		if access == nil {
			return nil, errUnknownToken
		}
		list.Tools = slices.DeleteFunc(list.Tools, func(t *mcp.Tool) bool {
			mayCall := indexOfTool(access.callable, t.Name) >= 0
			return !mayCall || !access.caller.isShown(t.Name)
		})
		access.markListed()
		return list, nil
	}
}

func newMCPServer(version string) *mcp.Server {
	return mcp.NewServer(&mcp.Implementation{Name: "muster", Version: version}, &mcp.ServerOptions{
		Instructions: instructions,
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}},
		// The list must not be cached for others, because it depends on the token.
		SetCacheable: func(_ context.Context, _ mcp.Request, c *mcp.Cacheable) { c.CacheScope = "private" },
	})
}

// runAgentCall identifies the calling agent by its token, applies the rate limit, and runs the tool.
func (s *Server) runAgentCall(ctx context.Context, req *mcp.CallToolRequest) (string, error) {
	access := s.accessOf(req.Extra.Header)
	if access == nil {
		return "", errUnknownToken
	}
	if err := access.limiter.wait(ctx, req.Params.Name); err != nil {
		return "", err
	}
	// The turn often ends right after a tool call, so what the agent has said must be stored first.
	access.caller.Workspace.FlushOutput()
	c := &call{
		Caller:  access.caller,
		ctx:     ctx,
		backend: s.backend,
		pages:   &access.pages,
		asData:  req.Params.Meta[AsData] == true,
	}
	// Any call shows that the agent is active, which acknowledges the messages that were delivered to it.
	if _, err := c.do(core.AgentActive{}); err != nil {
		return "", err
	}
	return c.invoke(access.callable, req.Params.Name, req.Params.Arguments)
}

// callTool handles every MCP tool call. It returns a refusal as a tool error, so that the model reads it.
func (s *Server) callTool(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	result, err := s.runAgentCall(ctx, req)
	if err != nil {
		result = text.Clean(err.Error())
	}
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: result}}, IsError: err != nil}, nil
}
