package scriptedmodel

import "fmt"

// MCP returns a step that calls a tool of an MCP server, in whichever way the
// agent offers it. args is a JSON object.
func MCP(server, tool, args string) Step {
	// Each agent has its own form of an MCP tool's name. The last call is for an agent that has one tool for them all.
	name := server + "__" + tool
	return Step{Calls: []Call{
		{server + "_" + tool, args},
		{name, args},
		{server + "-" + tool, args},
		{"tool_call", fmt.Sprintf(`{"name":%s,"arguments":%s}`, encode("mcp__"+name), args)},
	}}
}

// Shell returns a step that runs a command with the agent's shell tool.
func Shell(command string) Step {
	args := string(encode(obj{"command": command, "description": "Run"}))
	return Step{Calls: []Call{
		{"run_shell_command", args}, {"Bash", args}, {"bash", args},
		{"exec_command", string(encode(obj{"cmd": command}))},
	}}
}

// Write returns a step that creates a file of one line with the agent's edit tool.
func Write(path, line string) Step {
	args := string(encode(obj{"file_path": path, "content": line + "\n"}))
	patch := "*** Begin Patch\n*** Add File: " + path + "\n+" + line + "\n*** End Patch\n"
	return Step{Calls: []Call{
		{"write_file", args}, {"Write", args},
		{"apply_patch", string(encode(patch))},
		{"create", string(encode(obj{"path": path, "file_text": line + "\n"}))},
		{"write", string(encode(obj{"filePath": path, "path": path, "content": line + "\n"}))},
		{"exec_command", string(encode(obj{"cmd": "apply_patch <<'EOF'\n" + patch + "EOF\n"}))},
	}}
}
