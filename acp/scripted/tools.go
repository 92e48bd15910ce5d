package scripted

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/muster/muster/acp"
)

// connectTools connects to muster's server and lists its tools, as agents do
// before their first prompt. It returns nil if there is no such server.
func connectTools(ctx context.Context, servers []sdk.McpServer) (*mcp.ClientSession, error) {
	transport := transportTo(servers)
	if transport == nil {
		return nil, nil
	}
	tools, err := mcp.NewClient(&mcp.Implementation{Name: "scripted", Version: "1"}, nil).Connect(ctx, transport, nil)
	if err != nil {
		return tools, fmt.Errorf("reach muster's tools: %w", err)
	}
	if _, err := tools.ListTools(ctx, nil); err != nil {
		return tools, fmt.Errorf("reach muster's tools: %w", err)
	}
	return tools, nil
}

func transportTo(servers []sdk.McpServer) mcp.Transport {
	for _, s := range servers {
		switch {
		case s.Http != nil && s.Http.Name == acp.Muster:
			client := &http.Client{Transport: headers(s.Http.Headers)}
			return &mcp.StreamableClientTransport{Endpoint: s.Http.Url, HTTPClient: client, DisableStandaloneSSE: true}
		case s.Stdio != nil && s.Stdio.Name == acp.Muster:
			cmd := exec.Command(s.Stdio.Command, s.Stdio.Args...)
			cmd.Env, cmd.Stderr = os.Environ(), os.Stderr
			for _, v := range s.Stdio.Env {
				cmd.Env = append(cmd.Env, v.Name+"="+v.Value)
			}
			return &mcp.CommandTransport{Command: cmd}
		}
	}
	return nil
}

// headers are added to every request.
type headers []sdk.HttpHeader

func (h headers) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	for _, header := range h {
		req.Header.Set(header.Name, header.Value)
	}
	return http.DefaultTransport.RoundTrip(req)
}

func (t *turn) call(ctx context.Context, c *Call) error {
	if t.tools == nil {
		return fmt.Errorf("call %s: the session has no MCP server named %s", c.Tool, acp.Muster)
	}
	args := c.Args
	if args == nil {
		args = json.RawMessage("{}")
	}
	id := t.begin(acp.Muster+": "+c.Tool, sdk.WithStartName("mcp__"+acp.Muster+"__"+c.Tool), sdk.WithStartRawInput(args))
	text, accepted := outcome(t.tools.CallTool(ctx, &mcp.CallToolParams{Name: c.Tool, Arguments: args}))
	t.finish(id, accepted, text)
	t.vars["result"] = text
	switch {
	case accepted && c.Refused:
		return fmt.Errorf("%s was accepted, and the script expected a refusal", c.Tool)
	case !accepted && !c.Refused:
		return fmt.Errorf("%s was refused: %s", c.Tool, text)
	}
	return nil
}

// outcome returns the text of a tool's result or error, and reports whether the call succeeded.
func outcome(result *mcp.CallToolResult, err error) (text string, accepted bool) {
	if err != nil {
		return err.Error(), false
	}
	var all strings.Builder
	for _, content := range result.Content {
		if c, ok := content.(*mcp.TextContent); ok {
			all.WriteString(c.Text)
		}
	}
	return all.String(), !result.IsError
}
