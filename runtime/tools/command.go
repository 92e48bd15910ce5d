package tools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// CommandScript returns a shell script with which one agent lists and calls its tools. It is for agents that ignore MCP
// servers. musterPath is the path of muster's own program.
func CommandScript(musterPath, url, token string) string {
	quote := func(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }
	return fmt.Sprintf("#!/bin/sh\n%s=%s %s=%s exec %s mcp \"$@\"\n",
		URLVar, quote(url), TokenVar, quote(token), quote(musterPath))
}

// PrintList prints the name, the description and the schema of each tool that the token's agent has.
func PrintList(ctx context.Context, url, token string, out io.Writer) error {
	session, err := dialAsAgent(ctx, url, token)
	if err != nil {
		return err
	}
	defer session.Close()
	list, err := session.ListTools(ctx, nil)
	if err != nil {
		return fmt.Errorf("list muster's tools: %w", err)
	}
	for _, tool := range list.Tools {
		schema, err := json.Marshal(tool.InputSchema)
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintf(out, "%s\n%s\nArguments: %s\n\n", tool.Name, tool.Description, schema); err != nil {
			return err
		}
	}
	return nil
}

// CallAsAgent calls a tool as the token's agent, and returns the text of its result. A refusal is an error.
func CallAsAgent(ctx context.Context, url, token, name string, arguments json.RawMessage) (string, error) {
	session, err := dialAsAgent(ctx, url, token)
	if err != nil {
		return "", err
	}
	defer session.Close()
	result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: name, Arguments: arguments})
	if err != nil {
		return "", fmt.Errorf("call %s: %w", name, err)
	}
	var text strings.Builder
	for _, content := range result.Content {
		if part, ok := content.(*mcp.TextContent); ok {
			text.WriteString(part.Text)
		}
	}
	if result.IsError {
		return "", errors.New(text.String())
	}
	return text.String(), nil
}

func dialAsAgent(ctx context.Context, url, token string) (*mcp.ClientSession, error) {
	if url == "" || token == "" {
		return nil, fmt.Errorf("%s and %s are not both set: muster starts this command for its agents",
			URLVar, TokenVar)
	}
	return Dial(ctx, url, "Bearer "+token)
}
