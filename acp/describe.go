package acp

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"mvdan.cc/sh/v3/syntax"
)

// describe says what a call does in the same terms for every agent.
func (r *reader) describe(c *toolCallState) ToolCall {
	t := ToolCall{ID: c.id, Title: c.title, Kind: Other, Status: c.status}
	t.Output = cmp.Or(
		c.text,
		c.streamed.String(),
		firstString(c.output, "@this", "formatted_output", "output", "result.content.0.text"),
	)
	t.Server, t.Tool = r.mcpTool(c)
	if t.Server != "" {
		t.Title = t.Server + ": " + t.Tool
		return t // Only the server knows what the arguments mean, so no path or command is taken from them.
	}
	switch c.kind {
	case "read", "search":
		t.Kind = Read
	case "edit", "delete", "move":
		t.Kind = Edit
	case "execute":
		t.Kind, t.Command = Execute, r.command(c)
	case "fetch":
		t.Kind, t.URL = Fetch, c.input.Get("url").Str
	case "other":
		t.Title = cmp.Or(r.titleInID(c.id), t.Title)
	}
	for _, d := range c.diffs {
		t.Diffs = append(t.Diffs, Diff{Path: r.paths.fromAgent(d.Path), Old: d.Old, New: d.New})
	}
	t.Paths = r.touchedPaths(c)
	return t
}

// permissionRequest describes a call that is waiting for permission.
func (r *reader) permissionRequest(c *toolCallState) Request {
	if r.quirks.asksByExtension {
		c = piToolCall(c)
	}
	t := r.describe(c)
	// Running only the script for muster's tools counts as calling one of them. See [Conn.UseToolCommand].
	if t.Kind == Execute && isOnlyCallOf(r.toolCommand, t.Command) {
		t = ToolCall{Kind: Other, Title: t.Title, Server: Muster, Tool: "command"}
	}
	request := Request{
		Kind:    t.Kind,
		Title:   t.Title,
		Command: t.Command,
		Dir:     r.paths.dir,
		Paths:   t.Paths,
		URL:     t.URL,
		Server:  t.Server,
		Tool:    t.Tool,
	}
	if t.Kind == Execute {
		request.Dir = r.paths.fromAgent(firstString(c.input, "cwd", "workdir", "directory", "dir_path"))
	}
	for _, d := range t.Diffs {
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
	if c.kind == "execute" || c.kind == "edit" {
		return "", ""
	}
	if mcp := meta.Get("gemini-cli.mcp"); mcp.Exists() {
		return mcp.Get("server_name").Str, mcp.Get("tool_name").Str
	}
	if name, ok := strings.CutPrefix(cmp.Or(firstString(meta, "claude", "toolName"), c.name), "mcp__"); ok {
		server, tool = r.splitTool(name, "__")
		if server == "" {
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
// the id names the server. The id is good enough for display, but is never used for a decision.
func (r *reader) titleInID(id string) string {
	name, _, _ := strings.Cut(id, "__")
	if name, ok := strings.CutPrefix(name, "mcp_"); ok {
		if server, tool := r.splitTool(name, "_"); server != "" {
			return server + ": " + tool
		}
	}
	return ""
}

// splitTool splits a tool's full name into server and tool. If several servers fit, the longest name wins.
func (r *reader) splitTool(name, separator string) (server, tool string) {
	for _, s := range r.servers {
		if rest, ok := strings.CutPrefix(name, s+separator); ok && len(s) > len(server) {
			server, tool = s, rest
		}
	}
	return server, tool
}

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

// touchedPaths returns every path that the agent says the call touches.
func (r *reader) touchedPaths(c *toolCallState) []string {
	var paths []string
	add := func(path string) {
		if path != "" {
			paths = append(paths, r.paths.fromAgent(path))
		}
	}
	for _, path := range c.locations.Get("#.path").Array() {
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
