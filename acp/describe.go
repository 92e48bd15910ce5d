package acp

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"mvdan.cc/sh/v3/syntax"
)

// describe converts a tool call from the agent's own form to a [ToolCall], which has the same form for every agent.
func (r *reader) describe(state *toolCallState) ToolCall {
	call := ToolCall{ID: state.id, Title: state.title, Kind: Other, Status: state.status}
	// Each agent has its own place for a call's output.
	call.Output = cmp.Or(
		state.text,
		state.streamed.String(),
		firstString(state.output, "@this", "formatted_output", "output", "result.content.0.text"),
	)
	call.Server, call.Tool = r.mcpTool(state)
	if call.Server != "" {
		call.Title = call.Server + ": " + call.Tool
		return call // Only the server knows what the arguments mean, so no path or command is taken from them.
	}
	switch state.kind {
	case "read", "search":
		call.Kind = Read
	case "edit", "delete", "move":
		call.Kind = Edit
	case "execute":
		call.Kind = Execute
		call.Command = r.command(state)
	case "fetch":
		call.Kind = Fetch
		call.URL = state.input.Get("url").Str
	case "other":
		call.Title = cmp.Or(r.titleInID(state.id), call.Title)
	}
	for _, d := range state.diffs {
		call.Diffs = append(call.Diffs, Diff{Path: r.paths.fromAgent(d.Path), Old: d.Old, New: d.New})
	}
	call.Paths = r.touchedPaths(state)
	return call
}

// permissionRequest describes a call that is waiting for permission.
func (r *reader) permissionRequest(state *toolCallState) Request {
	if r.quirks.asksByExtension {
		state = piToolCall(state)
	}
	call := r.describe(state)
	// Running only the script for muster's tools counts as calling one of them. See [Conn.UseToolCommand].
	if call.Kind == Execute && isOnlyCallOf(r.toolCommand, call.Command) {
		call = ToolCall{Kind: Other, Title: call.Title, Server: Muster, Tool: "command"}
	}
	request := Request{
		Kind:    call.Kind,
		Title:   call.Title,
		Command: call.Command,
		Dir:     r.paths.dir,
		Paths:   call.Paths,
		URL:     call.URL,
		Server:  call.Server,
		Tool:    call.Tool,
	}
	if call.Kind == Execute {
		dir := firstString(state.input, "cwd", "workdir", "directory", "dir_path") // Each agent has its own name for it.
		request.Dir = r.paths.fromAgent(dir)
	}
	for _, d := range call.Diffs {
		request.Diff += d.unified()
	}
	return request
}

// mcpTool returns the server and the tool of an MCP call, or empty strings for any other call. It relies only on
// fields that the agent's program sets, because the model chooses most titles and all arguments.
func (r *reader) mcpTool(c *toolCallState) (server, tool string) {
	meta := gjson.Parse(c.meta)
	if meta.Get("is_mcp_tool_call").Bool() { // Codex gives its MCP calls the kind "execute".
		return c.input.Get("server").Str, c.input.Get("tool").Str
	}
	if c.kind == "execute" || c.kind == "edit" { // Any other command or edit is never taken for an MCP call.
		return "", ""
	}
	if mcp := meta.Get("gemini-cli.mcp"); mcp.Exists() {
		return mcp.Get("server_name").Str, mcp.Get("tool_name").Str
	}
	// Claude and Qwen name an MCP tool mcp__SERVER__TOOL.
	fullName := cmp.Or(firstString(meta, "claude", "toolName"), c.name)
	if name, isMCP := strings.CutPrefix(fullName, "mcp__"); isMCP {
		server, tool = r.splitTool(name, "__")
		if server == "" { // The server is not one that muster gave the session.
			server, tool, _ = strings.Cut(name, "__")
		}
		return server, tool
	}
	if r.quirks.toolSeparator != "" {
		return r.splitTool(c.firstTitle, r.quirks.toolSeparator)
	}
	return "", ""
}

// titleInID makes a title from the id of a Gemini call. When Gemini does not ask permission for an MCP call, only
// the id names the server. Such an id starts with mcp_SERVER_TOOL__. For any other id, the title is empty. The id is
// good enough for display, but is never used for a decision.
func (r *reader) titleInID(id string) string {
	fullName, _, _ := strings.Cut(id, "__")
	if name, isMCP := strings.CutPrefix(fullName, "mcp_"); isMCP {
		if server, tool := r.splitTool(name, "_"); server != "" {
			return server + ": " + tool
		}
	}
	return ""
}

// splitTool splits a tool's full name into one of the session's servers and a tool. If the name starts with several of
// the servers' names, the longest wins. If it starts with none, both results are empty.
func (r *reader) splitTool(name, separator string) (server, tool string) {
	for _, candidate := range r.servers {
		afterServer, matches := strings.CutPrefix(name, candidate+separator)
		if matches && len(candidate) > len(server) {
			server, tool = candidate, afterServer
		}
	}
	return server, tool
}

// command returns the shell command that a call runs. It is empty if the agent does not give the command.
func (r *reader) command(c *toolCallState) string {
	command := c.input.Get("command")
	switch {
	case command.IsArray():
		return shellLine(stringsOf(command))
	case command.Str == "" && r.quirks.titleIsCommand:
		return c.title
	}
	return command.Str
}

// shellLine returns the shell string that runs argv, or "" if an argument cannot be quoted.
func shellLine(argv []string) string {
	words := make([]string, len(argv))
	for i, arg := range argv {
		word, err := syntax.Quote(arg, syntax.LangBash)
		if err != nil {
			return ""
		}
		words[i] = word
	}
	return strings.Join(words, " ")
}

// touchedPaths returns every path that the agent says the call touches. The paths are real, absolute and sorted.
func (r *reader) touchedPaths(c *toolCallState) []string {
	var paths []string
	add := func(path string) {
		if path != "" {
			paths = append(paths, r.paths.fromAgent(path))
		}
	}
	for _, path := range c.locations.Get("#.path").Array() { // This gjson path lists the path of each location.
		add(path.Str)
	}
	for _, d := range c.diffs {
		add(d.Path)
	}
	if paths == nil {
		add(firstString(c.input, "file_path", "filePath", "filepath", "path"))
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}
