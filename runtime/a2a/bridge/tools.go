package bridge

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	acp "github.com/coder/acp-go-sdk"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	musteracp "github.com/muster/muster/acp"
	"github.com/muster/muster/runtime/tools"
	"github.com/muster/muster/runtime/workspace"
)

// toolset is the bridge's connection to muster's MCP server.
type toolset struct{ *mcp.ClientSession }

// connectTools connects to muster's tools and lists them. Listing them tells muster that the agent is ready.
func connectTools(ctx context.Context, servers []acp.McpServer) (toolset, error) {
	// The one header of muster's server is the one that carries the token.
	i := slices.IndexFunc(servers, func(s acp.McpServer) bool {
		return s.Http != nil && s.Http.Name == musteracp.Muster && len(s.Http.Headers) == 1
	})
	if i < 0 {
		return toolset{}, errors.New(
			"the session has no MCP server named muster: muster starts this command for an a2a provider",
		)
	}
	session, err := tools.Dial(ctx, servers[i].Http.Url, servers[i].Http.Headers[0].Value)
	if err != nil {
		return toolset{session}, err
	}
	_, err = session.ListTools(ctx, nil)
	return toolset{session}, err
}

// stringMap holds a tool's arguments or its result, if all their values are text.
type stringMap map[string]string

// callTool calls one of muster's tools, and returns the text of its result.
func callTool[Args any](ctx context.Context, t toolset, name string, args Args) (text string, err error) {
	params := &mcp.CallToolParams{Name: name, Arguments: args, Meta: mcp.Meta{tools.AsData: true}}
	result, err := t.CallTool(ctx, params)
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

// callToolJSON calls one of muster's tools, and decodes its result as JSON.
func callToolJSON[Result any](ctx context.Context, t toolset, name string, args stringMap) (result Result, err error) {
	text, err := callTool(ctx, t, name, args)
	if err != nil {
		return result, err
	}
	err = json.Unmarshal([]byte(text), &result)
	return result, err
}

// work returns the workspace's base commit, and the files that have changed since.
func (t toolset) work(ctx context.Context) (workspace.Work, error) {
	return callToolJSON[workspace.Work](ctx, t, "get_workspace", stringMap{})
}

// savedState is what the bridge must know after a restart.
type savedState struct {
	// Context and Task are the remote agent's ids for the conversation and for its latest task.
	Context string `json:"context,omitempty"`
	Task    string `json:"task,omitempty"`
	// Open says that the task's result has not been handed in.
	Open bool `json:"open,omitempty"`
	// Assignment is the digest that the assignment had when this state was saved.
	Assignment string `json:"assignment,omitempty"`
}

// loadState reads the saved state for a remote agent. It is empty at first.
func (t toolset) loadState(ctx context.Context, url string) (state savedState, err error) {
	memory, err := callToolJSON[stringMap](ctx, t, "recall", stringMap{})
	if err != nil {
		return state, err
	}
	if saved := memory[url]; saved != "" {
		err = json.Unmarshal([]byte(saved), &state)
	}
	return state, err
}

func (t toolset) saveState(ctx context.Context, url string, state savedState) error {
	value, err := json.Marshal(state)
	if err != nil {
		return err
	}
	_, err = callTool(ctx, t, "remember", stringMap{"key": url, "value": string(value)})
	return err
}
