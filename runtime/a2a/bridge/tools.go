package bridge

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	acp "github.com/coder/acp-go-sdk"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	muster "github.com/muster/muster/acp"
	"github.com/muster/muster/runtime/a2a/internal/patch"
)

// tools are muster's, as this agent is offered them.
type tools struct{ *mcp.ClientSession }

// connectTools also lists them, which tells muster that the agent is ready.
func connectTools(ctx context.Context, servers []acp.McpServer) (tools, error) {
	i := slices.IndexFunc(servers, func(s acp.McpServer) bool { return s.Http != nil && s.Http.Name == muster.Muster })
	if i < 0 {
		return tools{}, errors.New("the session has no MCP server named muster: muster starts this command for an a2a provider")
	}
	server := servers[i].Http
	transport := &mcp.StreamableClientTransport{Endpoint: server.Url, HTTPClient: &http.Client{Transport: headers(server.Headers)}, DisableStandaloneSSE: true}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "a2a", Version: "1.0"}, nil).Connect(ctx, transport, nil)
	if err == nil {
		_, err = session.ListTools(ctx, nil)
	}
	if err != nil {
		return tools{}, fmt.Errorf("reach muster's tools: %w", err)
	}
	return tools{session}, nil
}

// headers are added to every request.
type headers []acp.HttpHeader

func (h headers) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	for _, header := range h {
		req.Header.Set(header.Name, header.Value)
	}
	return http.DefaultTransport.RoundTrip(req)
}

// named are a tool's arguments, where all are text.
type named map[string]string

// call returns a tool's text.
func call[Args any](ctx context.Context, t tools, name string, args Args) (text string, err error) {
	result, err := t.CallTool(ctx, &mcp.CallToolParams{Name: name, Arguments: args})
	if err != nil {
		return "", fmt.Errorf("%s: %w", name, err)
	}
	for _, content := range result.Content {
		if c, ok := content.(*mcp.TextContent); ok {
			text += c.Text
		}
	}
	if result.IsError {
		return "", fmt.Errorf("%s: %s", name, text)
	}
	return text, nil
}

// query returns a tool's JSON.
func query[Result any](ctx context.Context, t tools, name string, args named) (result Result, err error) {
	text, err := call(ctx, t, name, args)
	if err == nil {
		err = json.Unmarshal([]byte(text), &result)
	}
	return result, err
}

// work is the workspace's change. A long list of files is cut short, and then whole is false.
func (t tools) work(ctx context.Context) (w patch.Work, whole bool, err error) {
	w, err = query[patch.Work](ctx, t, "get_workspace", named{})
	if last := len(w.Changed) - 1; last > 0 && strings.HasPrefix(w.Changed[last], "… and ") {
		w.Changed = w.Changed[:last]
		return w, false, err
	}
	return w, true, err
}

// memo is what outlives a restart.
type memo struct {
	Context string `json:"context,omitempty"`
	Task    string `json:"task,omitempty"`
	// Open says that the task's result has not been handed in.
	Open bool `json:"open,omitempty"`
	// Assignment is the digest of the assignment as it last stood.
	Assignment string `json:"assignment,omitempty"`
}

// recall reads the memo for a remote agent, which is empty at first.
func (t tools) recall(ctx context.Context, url string) (m memo, err error) {
	memory, err := query[named](ctx, t, "recall", named{})
	if kept := memory[url]; kept != "" {
		err = json.Unmarshal([]byte(kept), &m)
	}
	return m, err
}

func (t tools) remember(ctx context.Context, url string, m memo) error {
	value, err := json.Marshal(m)
	if err == nil {
		_, err = call(ctx, t, "remember", named{"key": url, "value": string(value)})
	}
	return err
}
