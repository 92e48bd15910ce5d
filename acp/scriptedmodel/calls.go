package scriptedmodel

import "fmt"

// MCP returns a step that calls a tool of an MCP server, in whichever way the
// agent offers it. args is a JSON object.
func MCP(server, tool, args string) Step {
	// Each agent has its own form of an MCP tool's name. The last call is for an agent that has one tool for them all.
	name := server + "__" + tool
	return Step{Calls: []Call{
		{Tool: server + "_" + tool, Args: args},
		{Tool: name, Args: args},
		{Tool: server + "-" + tool, Args: args},
		{Tool: "tool_call", Args: fmt.Sprintf(`{"name":%s,"arguments":%s}`, toJSON("mcp__"+name), args)},
	}}
}

// Shell returns a step that runs a command with the agent's shell tool. It lists the tool of each known agent.
func Shell(command string) Step {
	args := string(toJSON(jsonObject{"command": command, "description": "Run"}))
	return Step{Calls: []Call{
		{Tool: "run_shell_command", Args: args},
		{Tool: "Bash", Args: args},
		{Tool: "bash", Args: args},
		{Tool: "exec_command", Args: string(toJSON(jsonObject{"cmd": command}))},
	}}
}

// Write returns a step that creates a file of one line with the agent's edit tool.
func Write(path, line string) Step {
	args := string(toJSON(jsonObject{"file_path": path, "content": line + "\n"}))
	patch := "*** Begin Patch\n*** Add File: " + path + "\n+" + line + "\n*** End Patch\n"
	createArgs := toJSON(jsonObject{"path": path, "file_text": line + "\n"})
	writeArgs := toJSON(jsonObject{"filePath": path, "path": path, "content": line + "\n"})
	execArgs := toJSON(jsonObject{"cmd": "apply_patch <<'EOF'\n" + patch + "EOF\n"})
	return Step{Calls: []Call{
		{Tool: "write_file", Args: args},
		{Tool: "Write", Args: args},
		{Tool: "apply_patch", Args: string(toJSON(patch))},
		{Tool: "create", Args: string(createArgs)},
		{Tool: "write", Args: string(writeArgs)},
		{Tool: "exec_command", Args: string(execArgs)},
	}}
}
