package cluster

import (
	"net/http"
	"strconv"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/workspace"
)

// protocol is raised whenever two builds could misread each other. A worker takes only offers of its own protocol.
const protocol = 2

// requirements are what a worker must have to take an offer. Each distinct value has its own queue. Any worker can
// take a check.
type requirements struct {
	Protocol int    `json:"protocol"`
	Provider string `json:"provider,omitempty"`
	Program  string `json:"program,omitempty"` // Program is what the coordinator would run for the provider.
	Worker   string `json:"worker,omitempty"`  // Worker is the id of the worker that has the workspace.
}

func (r requirements) queue() string {
	if r.Worker != "" {
		return r.Worker
	}
	return hashName(strconv.Itoa(r.Protocol), r.Provider, r.Program)
}

// offer is a message on a queue.
type offer struct {
	ID     string       `json:"id"`
	Repo   string       `json:"repo"` // Repo identifies the repository.
	Format string       `json:"format"`
	Trace  core.TraceID `json:"trace_id"`
	Owner  string       `json:"owner"`
}

// claim is the request with which a worker asks for the lease on an offer. The reply is true or false.
type claim struct {
	Name      string   `json:"name"`
	Providers []string `json:"providers"` // The worker defines these providers itself.
}

// workspaceKey identifies a task's workspace together with the files that its current turn started from.
func workspaceKey(spec core.WorkspaceSpec) string {
	return hashName(spec.Owner, strconv.Itoa(spec.Epoch), string(spec.Files))
}

// These are the calls that a worker serves on a lease's channel.
const (
	// This call performs a turn or a job.
	performCall method[core.Effect, result] = "perform"
	// An agent's process keeps running after its turn, until this call stops it.
	stopProcessCall method[string, none]            = "stop"
	openCall        method[fileRequest, blob]       = "workspace.open"
	changesCall     method[accessID, []core.Change] = "workspace.changes"
	calledCall      method[accessID, none]          = "workspace.called"
	watchedNote     notification[watchChange]       = "watched"
)

// These are the calls that the coordinator serves on a lease's channel.
const (
	doCall           method[core.Input, core.Reply]       = "do"
	askCall          method[core.Input, core.Answer]      = "ask"
	bundleCall       method[bundleRequest, blob]          = "bundle"
	conversationCall method[core.AgentID, blob]           = "conversation"
	registerCall     method[core.AgentID, accessID]       = "register"
	toolCall         method[toolRequest, toolReply]       = "tool"
	rulesCall        method[none, workspace.PrivateRules] = "rules"
	revokeNote       notification[accessID]               = "revoke"
	appendNote       notification[output]                 = "append"
)

type none struct{}

// result holds the end of a turn or the end of a job. Both are nil if a job was cancelled.
type result struct {
	Turn   *core.TurnEnded `json:"turn,omitempty"`
	Job    *core.JobEnded  `json:"job,omitempty"` // The ID of a log in it names an object in the store.
	Bundle blob            `json:"bundle,omitzero"`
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
	Tips []core.Commit `json:"tips"`
	Have []core.Commit `json:"have"`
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
