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

// mcpServers returns each server in a form that the agent can use, and a notice for each one that it cannot use.
func (c *Conn) mcpServers(servers []Server, paths pathMap) (forms []sdk.McpServer, notices []string) {
	forms = []sdk.McpServer{}
	for _, s := range servers {
		switch {
		case s.URL != "" && c.agent.HTTP:
			headers := pairs(s.Headers, func(k, v string) sdk.HttpHeader { return sdk.HttpHeader{Name: k, Value: v} })
			forms = append(
				forms,
				sdk.McpServer{Http: &sdk.McpServerHttpInline{Type: "http", Name: s.Name, Url: s.URL, Headers: headers}},
			)
		case len(s.Command) > 0:
			program, err := s.program(paths.dir, c.launch.Env)
			if err != nil {
				notices = append(
					notices,
					fmt.Sprintf("the MCP server %s cannot be started, so the agent lacks it: %v", s.Name, err),
				)
				continue
			}
			env := pairs(s.Env, func(k, v string) sdk.EnvVariable { return sdk.EnvVariable{Name: k, Value: v} })
			forms = append(
				forms,
				sdk.McpServer{
					Stdio: &sdk.McpServerStdio{Name: s.Name, Command: paths.toAgent(program), Args: s.Command[1:], Env: env},
				},
			)
		default:
			notices = append(notices, fmt.Sprintf("this provider cannot reach an MCP server over HTTP, so it lacks %s", s.Name))
		}
	}
	return forms, notices
}

// program finds the server's program as the agent's shell would. ACP requires an absolute path.
func (s Server) program(dir string, env []string) (string, error) {
	env = slices.Concat(env, pairs(s.Env, func(k, v string) string { return k + "=" + v }))
	path, err := interp.LookPathDir(dir, expand.ListEnviron(env...), s.Command[0])
	if err != nil {
		return "", err
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	return path, nil
}

// pairs turns a map into a sorted list. The list is never nil, because agents refuse null in place of a list.
func pairs[T any](m map[string]string, pair func(key, value string) T) []T {
	list := make([]T, 0, len(m))
	for _, key := range slices.Sorted(maps.Keys(m)) {
		list = append(list, pair(key, m[key]))
	}
	return list
}
