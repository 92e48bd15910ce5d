package bridge

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	acp "github.com/coder/acp-go-sdk"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	muster "github.com/muster/muster/acp"
	"github.com/muster/muster/runtime/tools"
	"github.com/muster/muster/runtime/workspace"
)

// toolset is muster's tools, as this agent is offered them.
type toolset struct{ *mcp.ClientSession }

// connectTools connects to muster's tools and lists them. Listing them tells muster that the agent is ready.
func connectTools(ctx context.Context, servers []acp.McpServer) (toolset, error) {
	i := slices.IndexFunc(servers, func(s acp.McpServer) bool {
		return s.Http != nil && s.Http.Name == muster.Muster && len(s.Http.Headers) == 1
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

// textArgs are the arguments of a tool that takes only text.
type textArgs map[string]string

// call returns a tool's text.
func call[Args any](ctx context.Context, t toolset, name string, args Args) (text string, err error) {
	result, err := t.CallTool(ctx, &mcp.CallToolParams{Name: name, Arguments: args, Meta: mcp.Meta{tools.AsData: true}})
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
func query[Result any](ctx context.Context, t toolset, name string, args textArgs) (result Result, err error) {
	text, err := call(ctx, t, name, args)
	if err != nil {
		return result, err
	}
	err = json.Unmarshal([]byte(text), &result)
	return result, err
}

// work returns the workspace's base commit, and the files that have changed since.
func (t toolset) work(ctx context.Context) (workspace.Work, error) {
	return query[workspace.Work](ctx, t, "get_workspace", textArgs{})
}

// savedState is what the bridge must know after a restart.
type savedState struct {
	// Context and Task are the remote agent's ids for the conversation and for its latest task.
	Context string `json:"context,omitempty"`
	Task    string `json:"task,omitempty"`
	// Open says that the task's result has not been handed in.
	Open bool `json:"open,omitempty"`
	// Assignment is the digest of the assignment as it last stood.
	Assignment string `json:"assignment,omitempty"`
}

// loadState reads the saved state for a remote agent. It is empty at first.
func (t toolset) loadState(ctx context.Context, url string) (state savedState, err error) {
	memory, err := query[textArgs](ctx, t, "recall", textArgs{})
	if err != nil {
		return state, err
	}
	if kept := memory[url]; kept != "" {
		err = json.Unmarshal([]byte(kept), &state)
	}
	return state, err
}

func (t toolset) saveState(ctx context.Context, url string, state savedState) error {
	value, err := json.Marshal(state)
	if err != nil {
		return err
	}
	_, err = call(ctx, t, "remember", textArgs{"key": url, "value": string(value)})
	return err
}
