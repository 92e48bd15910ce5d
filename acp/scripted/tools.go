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

// transportTo returns the transport to the server that is named muster, or nil if there is none.
func transportTo(servers []sdk.McpServer) mcp.Transport {
	for _, s := range servers {
		switch {
		case s.Http != nil && s.Http.Name == acp.Muster:
			client := &http.Client{Transport: headerTransport(s.Http.Headers)}
			return &mcp.StreamableClientTransport{Endpoint: s.Http.Url, HTTPClient: client, DisableStandaloneSSE: true}
		case s.Stdio != nil && s.Stdio.Name == acp.Muster:
			cmd := exec.Command(s.Stdio.Command, s.Stdio.Args...)
			cmd.Env = os.Environ()
			cmd.Stderr = os.Stderr
			for _, v := range s.Stdio.Env {
				cmd.Env = append(cmd.Env, v.Name+"="+v.Value)
			}
			return &mcp.CommandTransport{Command: cmd}
		}
	}
	return nil
}

// headerTransport is an [http.RoundTripper] that adds its headers to every request.
type headerTransport []sdk.HttpHeader

func (h headerTransport) RoundTrip(req *http.Request) (*http.Response, error) {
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
	title := acp.Muster + ": " + c.Tool
	fullName := "mcp__" + acp.Muster + "__" + c.Tool
	id := t.beginCall(title, sdk.WithStartName(fullName), sdk.WithStartRawInput(args))
	result, err := t.tools.CallTool(ctx, &mcp.CallToolParams{Name: c.Tool, Arguments: args})
	text, accepted := resultText(result, err)
	t.endCall(id, accepted, text)
	t.vars["result"] = text
	switch {
	case accepted && c.Refused:
		return fmt.Errorf("%s was accepted, and the script expected a refusal", c.Tool)
	case !accepted && !c.Refused:
		return fmt.Errorf("%s was refused: %s", c.Tool, text)
	}
	return nil
}

// resultText returns the text of a tool's result or error, and reports whether the call succeeded.
func resultText(result *mcp.CallToolResult, err error) (text string, accepted bool) {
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
