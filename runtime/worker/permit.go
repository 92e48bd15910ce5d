package worker

import (
	"cmp"
	"context"
	"net/url"
	"path/filepath"

	"github.com/muster/muster/acp"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/policy"
	"github.com/muster/muster/runtime/proc"
	"github.com/muster/muster/runtime/sandbox"
	"github.com/muster/muster/runtime/text"
)

// maxDetail is how many bytes of an edit's diff goes into an inbox item.
const maxDetail = 256 << 10

// Permit asks the run whether the agent may do something.
func (l *listener) Permit(ctx context.Context, r acp.Request) bool {
	command := core.AskPermission{Request: l.permissionRequest(r), Detail: text.Shorten(r.Diff, maxDetail)}
	answer, answered := l.askRun(ctx, command)
	granted := answered && answer.Grants()
	if granted && r.URL != "" {
		// The fetch will go through the proxy, which must not ask a second time.
		l.allowedHosts.Store(hostOfURL(r.URL), true)
	}
	return granted
}

// Elicit asks the person a question of the agent's.
func (l *listener) Elicit(ctx context.Context, q acp.Question) (string, bool) {
	answer, answered := l.askRun(ctx, core.AskHuman{Question: q.Text, Options: q.Options, Holds: true})
	return answer.Said(), answered
}

// askRun gives the run a command that may wait for a person. The turn's clock stops meanwhile.
// Outside a turn there is no answer.
func (s *session) askRun(ctx context.Context, c core.Command) (answer core.Answer, answered bool) {
	t := s.currentTurn.Load()
	if t == nil {
		return core.Answer{}, false
	}
	resume := t.clock.pause()
	defer resume()
	answer, err := s.w.Host.Ask(ctx, s.trace, core.Input{Agent: s.spec.Agent, Command: c})
	return answer, err == nil
}

// askHost asks the run whether the agent may reach a host that its sandbox does not list.
func (s *session) askHost(ctx context.Context, host string) bool {
	allowed, known := s.allowedHosts.Load(host)
	if known && allowed.(bool) {
		return true
	}
	command := core.AskPermission{Request: policy.Request{Action: policy.Connect, Host: host, Sandboxed: true}}
	answer, answered := s.askRun(ctx, command)
	if !answered && ctx.Err() == nil {
		// The item may have been another agent's, and have been withdrawn when that agent's turn ended.
		answer, answered = s.askRun(ctx, command)
	}
	granted := answered && answer.Grants()
	if granted {
		s.allowedHosts.Store(host, true)
		return true
	}
	// A refusal is stored only so that the notice is written once. The run is asked again each time.
	_, refusedBefore := s.allowedHosts.LoadOrStore(host, false)
	if !refusedBefore {
		s.rec.notice("The sandbox refused a connection to " + host + ". The setting sandbox.hosts can allow it.")
	}
	return false
}

// hostOfURL returns a URL's host as the sandbox names it. It is empty if the URL cannot be parsed.
func hostOfURL(address string) string { return sandbox.HostEntry(hostAndPort(address)) }

// hostAndPort returns the host and the port that a URL leads to. The host is empty if the URL cannot be parsed.
func hostAndPort(address string) (host, port string) {
	u, err := url.Parse(address)
	if err != nil {
		u = &url.URL{}
	}
	defaultPort := "443"
	if u.Scheme == "http" {
		defaultPort = "80"
	}
	return u.Hostname(), cmp.Or(u.Port(), defaultPort)
}

// permissionRequest describes a request for the permission rules. Its paths are those that the agent sees, as the
// paths in a command's text are, and their symbolic links are followed.
func (l *listener) permissionRequest(r acp.Request) policy.Request {
	sandboxPolicy := l.policy.Load()
	asAgentSees := func(path string) string { return sandboxPolicy.Inside(resolveLinks(path)) }
	request := policy.Request{
		Action:      policy.Action(r.Kind),
		Command:     r.Command,
		URL:         r.URL,
		Root:        asAgentSees(l.workspace.slot.Dir),
		Dir:         asAgentSees(r.Dir),
		Temp:        asAgentSees(l.workspace.slot.Tmp),
		Sandboxed:   sandboxPolicy.Support.Full(),
		HostAllowed: r.URL != "" && sandboxPolicy.Lists(hostAndPort(r.URL)),
	}
	request.ReadsByShell = l.preset().ReadsByShell
	for _, path := range r.Paths {
		request.Paths = append(request.Paths, asAgentSees(path))
	}
	hasNoTarget := r.Command == "" && r.URL == "" && len(r.Paths) == 0
	switch {
	case r.Server == acp.Muster: // It is one of muster's own tools.
		request.Action = policy.Own
		request.Tool = r.Tool
	case r.Server != "":
		request.Tool = r.Server + "/" + r.Tool
		request.Sandboxed = false // The user's own MCP servers may act outside the sandbox.
	case hasNoTarget || r.Kind == acp.Other: // The rules need the tool's name to tell what is asked for.
		request.Tool = cmp.Or(r.Tool, r.Title)
	}
	return request
}

// resolveLinks follows the symbolic links in an absolute path, whose end need not exist. It leaves any other path as it
// is.
func resolveLinks(path string) string {
	if !filepath.IsAbs(path) {
		return path
	}
	return proc.ResolveSymlinks(path)
}
