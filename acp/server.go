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

// Muster is the name of muster's own MCP server, whose tools the presets
// approve in advance. No other server may be given that name.
const Muster = "muster"

// Server is an MCP server for an agent, by URL, by Command or both. Given both,
// an agent gets the URL if it can use one.
type Server struct {
	Name    string
	URL     string
	Headers map[string]string
	Command []string
	Env     map[string]string
}

// reachable returns each server in the form that suits the agent, and a notice
// for each that has no such form.
func (c *Conn) reachable(setup Setup) (forms []sdk.McpServer, notices []string) {
	forms = []sdk.McpServer{}
	for _, s := range setup.Servers {
		switch {
		case s.URL != "" && c.agent.HTTP:
			headers := pairs(s.Headers, func(k, v string) sdk.HttpHeader { return sdk.HttpHeader{Name: k, Value: v} })
			forms = append(
				forms,
				sdk.McpServer{Http: &sdk.McpServerHttpInline{Type: "http", Name: s.Name, Url: s.URL, Headers: headers}},
			)
		case len(s.Command) > 0:
			program, err := s.program(setup.Dir, c.launch.Env)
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
				sdk.McpServer{Stdio: &sdk.McpServerStdio{Name: s.Name, Command: program, Args: s.Command[1:], Env: env}},
			)
		default:
			notices = append(notices, fmt.Sprintf("this provider cannot reach an MCP server over HTTP, so it lacks %s", s.Name))
		}
	}
	return forms, notices
}

// program is the absolute path that ACP asks for, as a shell in the agent's place would find it.
func (s Server) program(dir string, env []string) (string, error) {
	env = slices.Concat(env, pairs(s.Env, func(k, v string) string { return k + "=" + v }))
	path, err := interp.LookPathDir(dir, expand.ListEnviron(env...), s.Command[0])
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	return path, err
}

// pairs never returns nil, which agents refuse in place of an empty list.
func pairs[T any](m map[string]string, pair func(key, value string) T) []T {
	list := make([]T, 0, len(m))
	for _, key := range slices.Sorted(maps.Keys(m)) {
		list = append(list, pair(key, m[key]))
	}
	return list
}
