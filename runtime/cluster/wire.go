package cluster

import (
	"net/http"
	"strconv"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/workspace"
)

// This file declares the messages that a coordinator and a worker exchange.

// protocol is the version of these messages. Raise it whenever two builds could misread each other. A worker takes only
// offers of its own version.
const protocol = 2

// requirements are what a worker must have to take an offer. They decide which queue the offer goes on. A job
// requires no provider and no program.
type requirements struct {
	Protocol int    `json:"protocol"`
	Provider string `json:"provider,omitempty"`
	Program  string `json:"program,omitempty"` // Program is what the coordinator would run for the provider.
	Worker   string `json:"worker,omitempty"`  // Worker is the id of the worker that has the workspace.
}

// queue returns the name of the queue for these requirements. Work that only one worker can do goes on that worker's
// own queue, which is named after its id.
func (r requirements) queue() string {
	if r.Worker != "" {
		return r.Worker
	}
	return hashName(strconv.Itoa(r.Protocol), r.Provider, r.Program)
}

// offer is the message with which a coordinator asks, on a queue, for a worker to take a lease.
type offer struct {
	ID             string       `json:"id"`
	Repo           string       `json:"repo"`   // Repo identifies the repository.
	ObjectFormat   string       `json:"format"` // ObjectFormat is git's hash function in that repository.
	Trace          core.TraceID `json:"trace_id"`
	WorkspaceOwner string       `json:"owner"` // WorkspaceOwner names the workspace: [core.WorkspaceSpec.Owner].
}

// claim is the request with which a worker asks for the lease on an offer. The reply is true or false.
type claim struct {
	Name      string   `json:"name"`      // Name is the worker's name.
	Providers []string `json:"providers"` // The worker defines these providers itself.
}

// workspaceKey identifies a task's workspace together with one state of its files, such as those that a turn started
// from.
func workspaceKey(spec core.WorkspaceSpec) string {
	return hashName(spec.Owner, strconv.Itoa(spec.Epoch), string(spec.Files))
}

// These are the calls that a worker serves on a lease's channel.
const (
	// performCall performs a turn or a job.
	performCall method[core.Effect, result] = "perform"
	// stopProcessCall stops an agent's process, which otherwise keeps running after its turn. The request is
	// the process's Key.
	stopProcessCall method[string, none] = "stop"
	// openCall reads a file of an agent's workspace, for one of muster's tools.
	openCall method[fileRequest, blob] = "workspace.open"
	// changesCall lists the files that an agent has changed, for one of muster's tools.
	changesCall method[accessID, []core.Change] = "workspace.changes"
	// flushOutputCall comes before each tool call. It has the worker send the output that the agent has written so far.
	flushOutputCall method[accessID, none] = "workspace.called"
	// watchedNotification says that someone has started or stopped looking at a transcript.
	watchedNotification notification[watchChange] = "watched"
)

// These are the calls that the coordinator serves on a lease's channel.
const (
	// doCall gives the run a command about one of the lease's agents.
	doCall method[core.Input, core.Reply] = "do"
	// askCall is like doCall, but waits for an answer that may have to come from a person.
	askCall method[core.Input, core.Answer] = "ask"
	// bundleCall fetches commits, as a git bundle.
	bundleCall method[bundleRequest, blob] = "bundle"
	// conversationCall fetches the conversation that a summarizer is to summarize.
	conversationCall method[core.AgentID, blob] = "conversation"
	// registerCall gives an agent access to muster's tools.
	registerCall method[core.AgentID, accessID] = "register"
	// toolCall forwards an agent's request to muster's MCP server.
	toolCall method[toolRequest, toolReply] = "tool"
	// privateRulesCall fetches the user's ignore rules and attributes that are in no commit.
	privateRulesCall method[none, workspace.PrivateRules] = "rules"
	// revokeNotification ends an agent's access to the tools.
	revokeNotification notification[accessID] = "revoke"
	// appendNotification adds output to a transcript.
	appendNotification notification[output] = "append"
)

// none is the request or the reply of a call that has nothing to send.
type none struct{}

// result holds the end of a turn or the end of a job. Both are nil if a job was cancelled.
//
// The log of a failed check is not an artifact yet. Its ID names an object in the NATS object store, until
// [lease.importLogs] has fetched it.
type result struct {
	Turn   *core.TurnEnded `json:"turn,omitempty"`
	Job    *core.JobEnded  `json:"job,omitempty"`
	Bundle blob            `json:"bundle,omitzero"` // Bundle is a git bundle of the snapshot, if there is one.
}

// snapshot returns the commit that the bundle holds, or nil.
func (r result) snapshot() *core.Snapshot {
	switch {
	case r.Turn != nil:
		return r.Turn.Snapshot
	case r.Job != nil:
		return r.Job.Snapshot
	}
	return nil
}

// withoutSnapshot returns the result to report when the snapshot could not be transferred. After a turn, the core then
// asks for another snapshot.
func (r result) withoutSnapshot(err error) result {
	if r.Turn != nil {
		r.Turn.Snapshot = nil
		return result{Turn: r.Turn}
	}
	return result{Job: &core.JobEnded{Error: "bringing the work back from its worker: " + err.Error()}}
}

// accessID identifies an agent's access to the tools within one lease, so that neither machine sends its token to the
// other.
type accessID int

type fileRequest struct {
	Access accessID `json:"access"`
	Path   string   `json:"path"`
}

type watchChange struct {
	Stream  string `json:"stream"`
	Watched bool   `json:"watched"`
}

type bundleRequest struct {
	Tips []core.Commit `json:"tips"` // Tips are the commits that the worker lacks.
	Have []core.Commit `json:"have"` // The bundle leaves out what can be reached from these commits.
}

type toolRequest struct {
	Access accessID    `json:"access"`
	Method string      `json:"method"`
	Header http.Header `json:"header"`
	Body   []byte      `json:"body"`
}

type toolReply struct {
	Status int         `json:"status"`
	Header http.Header `json:"header"`
	Body   []byte      `json:"body"`
	Listed bool        `json:"listed"` // The agent has listed its tools.
}

type output struct {
	Stream string `json:"stream"`
	Data   []byte `json:"data"`
}
