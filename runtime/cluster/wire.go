package cluster

import (
	"net/http"
	"strconv"

	"github.com/muster/muster/runtime/core"
)

// protocol changes whenever two builds could misread each other. A worker serves only its own.
const protocol = 1

// need is what a worker must have to take an offer. Each has a queue. A check needs nothing.
type need struct {
	Protocol int    `json:"protocol"`
	Provider string `json:"provider,omitempty"`
	Program  string `json:"program,omitempty"` // that the coordinator would run for it
	Worker   string `json:"worker,omitempty"`  // the id of the one that has the workspace
}

func (n need) queue() string {
	if n.Worker != "" {
		return n.Worker
	}
	return token(strconv.Itoa(n.Protocol), n.Provider, n.Program)
}

// offer is a message on a queue.
type offer struct {
	ID     string       `json:"id"`
	Repo   string       `json:"repo"` // tells one repository from another
	Format string       `json:"format"`
	Trace  core.TraceID `json:"trace_id"`
	Owner  string       `json:"owner"`
}

// claim asks for the lease on an offer. The answer is true or false.
type claim struct {
	Name      string   `json:"name"`
	Providers []string `json:"providers"` // that the worker defines itself
}

// mark stands for a task's workspace that holds certain files, or has gone on from them.
func mark(place core.WorkspaceSpec) string {
	return token(place.Owner, strconv.Itoa(place.Epoch), string(place.Files))
}

// What a worker serves on a lease's line.
const (
	performCall method[core.Effect, result] = "perform" // a turn or a job
	// A turn's process runs on until its session's key is dismissed.
	dismissCall method[string, none]          = "dismiss"
	openCall    method[deskFile, parcel]      = "desk.open"
	changesCall method[passID, []core.Change] = "desk.changes"
	calledCall  method[passID, none]          = "desk.called"
	watchedNote note[watching]                = "watched"
)

// What the coordinator serves on a lease's line.
const (
	doCall           method[core.Input, core.Reply]  = "do"
	askCall          method[core.Input, core.Answer] = "ask"
	bundleCall       method[wanted, parcel]          = "bundle"
	conversationCall method[core.AgentID, parcel]    = "conversation"
	admitCall        method[core.AgentID, passID]    = "admit"
	toolCall         method[toolRequest, toolReply]  = "tool"
	revokeNote       note[passID]                    = "revoke"
	appendNote       note[output]                    = "append"
)

type none struct{}

// result is the end of a turn or of a job, or of neither if a job was cut short.
type result struct {
	Turn   *core.TurnEnded `json:"turn,omitempty"`
	Job    *core.JobEnded  `json:"job,omitempty"` // a log's ID names an object in the store
	Bundle parcel          `json:"bundle,omitzero"`
}

// snapshot is the commit that the bundle holds, if there is one.
func (r result) snapshot() *core.Snapshot {
	switch {
	case r.Turn != nil:
		return r.Turn.Snapshot
	case r.Job != nil:
		return r.Job.Snapshot
	}
	return nil
}

// withoutSnapshot reports that the snapshot could not be moved. After a turn, the core asks for another.
func (r result) withoutSnapshot(err error) result {
	if r.Turn != nil {
		r.Turn.Snapshot = nil
		return result{Turn: r.Turn}
	}
	return result{Job: &core.JobEnded{Error: "bringing the work back from its worker: " + err.Error()}}
}

// passID names an agent's pass on one line. The tokens of either machine stay there.
type passID int

type deskFile struct {
	Pass passID `json:"pass"`
	Path string `json:"path"`
}

type watching struct {
	Stream  string `json:"stream"`
	Watched bool   `json:"watched"`
}

type wanted struct {
	Tips []core.Commit `json:"tips"`
	Have []core.Commit `json:"have"`
}

type toolRequest struct {
	Pass   passID      `json:"pass"`
	Method string      `json:"method"`
	Header http.Header `json:"header"`
	Body   []byte      `json:"body"`
}

type toolReply struct {
	Status int         `json:"status"`
	Header http.Header `json:"header"`
	Body   []byte      `json:"body"`
	Listed bool        `json:"listed"` // the agent has listed its tools
}

type output struct {
	Stream string `json:"stream"`
	Data   []byte `json:"data"`
}
