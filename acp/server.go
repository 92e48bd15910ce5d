package acp

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	sdk "github.com/coder/acp-go-sdk"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
)

// Muster is the name of muster's own MCP server. The presets approve its tools in advance, so no other server
// may have this name.
const Muster = "muster"

// Server is an MCP server for an agent. It has a URL, a Command or both. If it has both, an agent that can use a
// URL gets the URL.
type Server struct {
	Name    string
	URL     string
	Headers map[string]string
	Command []string
	Env     map[string]string
}

// mcpServers converts the servers that the agent can use to ACP's type. It returns a notice for each of the others.
func (c *Conn) mcpServers(servers []Server, paths pathMap) (usable []sdk.McpServer, notices []string) {
	usable = []sdk.McpServer{} // Agents refuse null in place of a list.
	for _, s := range servers {
		switch {
		case s.URL != "" && c.agent.SupportsHTTPServers:
			usable = append(usable, s.overHTTP())
		case len(s.Command) > 0:
			program, err := s.findProgram(paths.dir, c.launch.Env)
			if err != nil {
				notice := fmt.Sprintf("the MCP server %s cannot be started, so the agent lacks it: %v", s.Name, err)
				notices = append(notices, notice)
				continue
			}
			usable = append(usable, s.overStdio(paths.toAgent(program)))
		default:
			notice := fmt.Sprintf("this provider cannot reach an MCP server over HTTP, so it lacks %s", s.Name)
			notices = append(notices, notice)
		}
	}
	return usable, notices
}

func (s Server) overHTTP() sdk.McpServer {
	headers := sortedPairs(s.Headers, func(k, v string) sdk.HttpHeader { return sdk.HttpHeader{Name: k, Value: v} })
	return sdk.McpServer{Http: &sdk.McpServerHttpInline{Type: "http", Name: s.Name, Url: s.URL, Headers: headers}}
}

// overStdio describes a server that the agent starts itself. program takes the place of the command's first word.
func (s Server) overStdio(program string) sdk.McpServer {
	env := sortedPairs(s.Env, func(k, v string) sdk.EnvVariable { return sdk.EnvVariable{Name: k, Value: v} })
	return sdk.McpServer{Stdio: &sdk.McpServerStdio{Name: s.Name, Command: program, Args: s.Command[1:], Env: env}}
}

// findProgram looks for the server's program as the agent's shell would, in the folder dir. It returns an absolute
// path, because ACP requires one.
func (s Server) findProgram(dir string, agentEnv []string) (string, error) {
	serverEnv := sortedPairs(s.Env, func(k, v string) string { return k + "=" + v })
	env := slices.Concat(agentEnv, serverEnv)
	path, err := interp.LookPathDir(dir, expand.ListEnviron(env...), s.Command[0])
	if err != nil {
		return "", err
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	return path, nil
}

// sortedPairs calls pair for each entry of a map, and returns the results in the order of the keys. The list is never
// nil, because agents refuse null in place of a list.
func sortedPairs[T any](m map[string]string, pair func(key, value string) T) []T {
	list := make([]T, 0, len(m))
	for _, key := range slices.Sorted(maps.Keys(m)) {
		list = append(list, pair(key, m[key]))
	}
	return list
}
