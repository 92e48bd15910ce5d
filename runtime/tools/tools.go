// Package tools is the MCP server through which agents coordinate. A tool call becomes a command to the core, or reads
// the run. The package holds none of the rules of a run.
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
	// Do carries out a command. It fills in the time, and for an agent's command also the actor.
	Do(ctx context.Context, trace core.TraceID, in core.Input) (core.Reply, error)
	// View calls read under the run's lock.
	View(trace core.TraceID, read func(*core.Run) error) error
	// Diff writes the change between two commits. If there are paths, it writes only the change to those.
	Diff(ctx context.Context, w io.Writer, span core.Span, paths []string) error
	// Conversation writes what an agent was sent and said, as plain text.
	Conversation(w io.Writer, trace core.TraceID, agent core.AgentID) error
	// PutArtifact stores what r holds, and returns its id and its size in bytes.
	PutArtifact(r io.Reader) (core.ArtifactID, int64, error)
	OpenArtifact(id core.ArtifactID) (io.ReadSeekCloser, error)
}

// AgentWorkspace is the calling agent's workspace, which may be on another machine.
type AgentWorkspace interface {
	// Open opens a file. It refuses a path that leads outside the workspace, through .. or a symbolic link.
	Open(ctx context.Context, path string) (io.ReadCloser, error)
	// Changes lists the files that the agent has changed.
	Changes(ctx context.Context) ([]core.Change, error)
	// FlushOutput stores the output that the agent has written so far. It is called before each of its tool calls.
	FlushOutput()
}

// Caller is an agent that may call tools.
type Caller struct {
	Trace core.TraceID
	Agent core.AgentID
	Role  core.Role
	// Delegates says that the workflow's planner creates and delegates tasks as it goes.
	Delegates bool
	// Talking, Alone and OwnPrompt are copied from [core.Process], which describes them.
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

// coordinator is not a role of the core's. In the table of tools, it means a planner that delegates.
const coordinator core.Role = "coordinator"

// toolRole returns the role that decides which tools a caller has.
func (c Caller) toolRole() core.Role {
	if c.Role == core.Planner && c.Delegates {
		return coordinator
	}
	return c.Role
}

// tool is one row of [table], which lists muster's tools.
type tool struct {
	name        string
	roles       []core.Role
	description string
	handler
}

// handler holds a tool's schema and its implementation.
type handler struct {
	readOnly bool
	closing  bool // An agent hands in its work with this tool.
	schema   func() *jsonschema.Schema
	run      func(c *call, args json.RawMessage) (string, error)
	// malformed, if it is set, makes the error for an agent whose arguments break the schema.
	malformed func(c *call, problem error) error
}

// writeHandler makes the handler of a tool that changes the run. The type of the function's argument gives the schema.
func writeHandler[A any](f func(*call, A) (string, error)) handler {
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

// readHandler is like writeHandler, for a tool that changes nothing.
func readHandler[A any](f func(*call, A) (string, error)) handler {
	h := writeHandler(f)
	h.readOnly = true
	return h
}

// closingHandler is like writeHandler, for a closing call, with which an agent hands in its work.
func closingHandler[A any](f func(*call, A) (string, error)) handler {
	h := writeHandler(f)
	h.closing = true
	return h
}

// onMalformed sets the function that answers an agent's malformed call.
func (h handler) onMalformed(malformed func(*call, error) error) handler {
	h.malformed = malformed
	return h
}

// callableBy returns the tools that a role may call.
func callableBy(role core.Role) []tool {
	return slices.DeleteFunc(slices.Clone(table()), func(t tool) bool { return !slices.Contains(t.roles, role) })
}

func indexOfTool(tools []tool, name string) int {
	return slices.IndexFunc(tools, func(t tool) bool { return t.name == name })
}

// call is one tool call. If a person makes it, person is set, and Caller has only the trace.
type call struct {
	Caller
	ctx     context.Context
	backend Backend
	person  core.Actor
	pages   *pageCache
	// asData says that the call's _meta sets [AsData].
	asData bool
}

// invoke runs the tool with this name, if it is one of those that the caller may call.
func (c *call) invoke(callable []tool, name string, args json.RawMessage) (string, error) {
	i := indexOfTool(callable, name)
	if i < 0 {
		var names []string
		for _, t := range callable {
			names = append(names, t.name)
		}
		return "", core.Invalidf("you have no tool %q; yours are %s", name, strings.Join(names, ", "))
	}
	t := callable[i]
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

// do gives the core a command in the caller's name.
func (c *call) do(command core.Command) (core.Reply, error) {
	return c.backend.Do(c.ctx, c.Trace, core.Input{Actor: c.person, Agent: c.Agent, Command: command})
}

// doAndReply carries out a command. If that succeeds, it returns reply as the tool's result.
func (c *call) doAndReply(command core.Command, reply string) (string, error) {
	if _, err := c.do(command); err != nil {
		return "", err
	}
	return reply, nil
}

// withAdvice adds advice to a result if the caller is an agent. A person does not need it.
func (c *call) withAdvice(result, advice string) string {
	if c.Agent == "" {
		return result
	}
	return result + " " + advice
}

// view calls read with the caller's run, under the run's lock.
func (c *call) view(read func(*core.Run) error) error { return c.backend.View(c.Trace, read) }

// viewWithCaller is like view, and also passes the calling agent to read. It fails if the caller is a person.
func (c *call) viewWithCaller(read func(*core.Run, *core.Agent) error) error {
	return c.view(func(r *core.Run) error {
		a := r.Agent(c.Agent)
		if a == nil {
			return core.Invalidf("only an agent can do this")
		}
		return read(r, a)
	})
}

// asJSON writes a result on one line. It does not escape HTML, so that code stays readable.
func asJSON(v any) (string, error) {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(v)
	return strings.TrimSuffix(out.String(), "\n"), err
}

// idResult returns the result of a tool that creates something.
func idResult(id string) (string, error) {
	return asJSON(struct {
		ID string `json:"id"`
	}{id})
}
