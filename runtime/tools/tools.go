// Package tools is the MCP server that agents coordinate through. A tool call
// becomes a command to the core or a read of the run; no rule of a run lives here.
package tools

import (
	"context"
	"encoding/json"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/muster/muster/runtime/core"
)

// Backend holds the runs.
type Backend interface {
	// Do carries out a command. It sets the time, and the actor of an agent's.
	Do(ctx context.Context, trace core.TraceID, in core.Input) (core.Reply, error)
	// View calls read under the run's lock.
	View(trace core.TraceID, read func(*core.Run) error) error
	Diff(ctx context.Context, w io.Writer, span core.Span, paths []string) error
	// Conversation writes what an agent was sent and said, as plain text.
	Conversation(w io.Writer, trace core.TraceID, agent core.AgentID) error
	PutArtifact(r io.Reader) (core.ArtifactID, int64, error)
	OpenArtifact(id core.ArtifactID) (io.ReadSeekCloser, error)
}

// Workspace is the calling agent's workspace, wherever it is.
type AgentWorkspace interface {
	// Open refuses a path that leads outside the workspace, by .. or a symlink.
	Open(ctx context.Context, path string) (io.ReadCloser, error)
	Changes(ctx context.Context) ([]core.Change, error)
	// Called is told of every tool call.
	Called()
}

// Caller is an agent that may call tools.
type Caller struct {
	Trace core.TraceID
	Agent core.AgentID
	Role  core.Role
	// These are as in [core.Process].
	Delegates bool
	Talking   bool
	Alone     bool
	OwnPrompt bool

	Workspace AgentWorkspace
}

// CallerOf describes the agent of a process.
func CallerOf(trace core.TraceID, p *core.Process, workspace AgentWorkspace) Caller {
	return Caller{
		Trace:     trace,
		Agent:     p.Agent,
		Role:      p.Role,
		Delegates: p.Delegates,
		Talking:   p.Talking,
		Alone:     p.Alone,
		OwnPrompt: p.OwnPrompt,
		Workspace: workspace,
	}
}

// coordinator stands in the table for a planner that delegates.
const coordinator core.Role = "coordinator"

// audience is the role that decides which tools a guest has.
func (g Caller) audience() core.Role {
	if g.Role == core.Planner && g.Delegates {
		return coordinator
	}
	return g.Role
}

// tool is one row of the table.
type tool struct {
	name        string
	roles       []core.Role
	description string
	handler
}

// handler is what a tool takes and does.
type handler struct {
	readOnly bool
	closing  bool
	schema   func() *jsonschema.Schema
	run      func(c *call, args json.RawMessage) (string, error)
	// malformed, if set, answers an agent whose arguments break the schema.
	malformed func(c *call, problem error) error
}

// writes makes a handler of a function, whose argument gives the schema.
func writes[A any](f func(*call, A) (string, error)) handler {
	return handler{
		schema: sync.OnceValue(schemaFor[A]),
		run: func(c *call, raw json.RawMessage) (string, error) {
			var args A
			if err := json.Unmarshal(raw, &args); err != nil {
				return "", core.Invalidf("the arguments cannot be read: %v", err)
			}
			return f(c, args)
		},
	}
}

// reads is writes for a function that changes nothing.
func reads[A any](f func(*call, A) (string, error)) handler {
	h := writes(f)
	h.readOnly = true
	return h
}

// closes is writes for a function by which an agent hands in its work.
func closes[A any](f func(*call, A) (string, error)) handler {
	h := writes(f)
	h.closing = true
	return h
}

// orElse sets what answers an agent's malformed call.
func (h handler) orElse(malformed func(*call, error) error) handler {
	h.malformed = malformed
	return h
}

func offeredTo(audience core.Role) []tool {
	return slices.DeleteFunc(slices.Clone(table()), func(t tool) bool { return !slices.Contains(t.roles, audience) })
}

func index(tools []tool, name string) int {
	return slices.IndexFunc(tools, func(t tool) bool { return t.name == name })
}

// call is one tool call. A person's has an actor, and of a guest only the trace.
type call struct {
	Caller
	ctx     context.Context
	backend Backend
	person  core.Actor
	spool   *spool
	asData  bool // see [AsData]
}

// invoke runs the named one of the caller's tools.
func (c *call) invoke(offered []tool, name string, args json.RawMessage) (string, error) {
	i := index(offered, name)
	if i < 0 {
		var names []string
		for _, t := range offered {
			names = append(names, t.name)
		}
		return "", core.Invalidf("you have no tool %q; yours are %s", name, strings.Join(names, ", "))
	}
	t := offered[i]
	if s := strings.TrimSpace(string(args)); s == "" || s == "null" {
		args = json.RawMessage("{}")
	}
	args, err := validate(t.schema(), args)
	if err != nil {
		if t.malformed != nil && c.Agent != "" {
			err = t.malformed(c, err)
		}
		return "", err
	}
	return t.run(c, args)
}

func (c *call) do(command core.Command) (core.Reply, error) {
	return c.backend.Do(c.ctx, c.Trace, core.Input{Actor: c.person, Agent: c.Agent, Command: command})
}

// tell carries out a command, and answers with what happens next.
func (c *call) tell(command core.Command, next string) (string, error) {
	if _, err := c.do(command); err != nil {
		return "", err
	}
	return next, nil
}

// then is a result with advice that only an agent needs.
func (c *call) then(result, advice string) string {
	if c.Agent == "" {
		return result
	}
	return result + " " + advice
}

func (c *call) view(read func(*core.Run) error) error { return c.backend.View(c.Trace, read) }

// viewOwn is view for the tools that are about the calling agent.
func (c *call) viewOwn(read func(*core.Run, *core.Agent) error) error {
	return c.view(func(r *core.Run) error {
		a := r.Agent(c.Agent)
		if a == nil {
			return core.Invalidf("only an agent can do this")
		}
		return read(r, a)
	})
}

// asJSON writes a result on one line, leaving code in it readable.
func asJSON(v any) (string, error) {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(v)
	return strings.TrimSuffix(out.String(), "\n"), err
}

// made is the result of a tool that makes something.
func made(id string) (string, error) {
	return asJSON(struct {
		ID string `json:"id"`
	}{id})
}
