package cluster

import (
	"context"
	"io"
	"time"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/tools"
	"github.com/muster/muster/runtime/worker"
)

// route names an agent or a job, or the agent whose conversation is being condensed.
type route struct {
	trace   core.TraceID
	stream  string
	subject core.AgentID
}

// route has what an effect says to its host go over a lease's line.
func (c *cache) route(t *tenancy, e core.Effect) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.routes[route{trace: e.Trace, stream: streamOf(e)}] = t
	if e.Prompt != nil && e.Prompt.Brief.Subject != "" {
		c.routes[route{trace: e.Trace, subject: e.Prompt.Brief.Subject}] = t
	}
}

// host is the coordinator, as a worker on another machine reaches it.
type host struct{ *cache }

func (h host) tenancy(r route) (*tenancy, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if t := h.routes[r]; t != nil {
		return t, nil
	}
	return nil, errClosed
}

func (h host) Do(ctx context.Context, trace core.TraceID, in core.Input) (core.Reply, error) {
	t, err := h.tenancy(route{trace: trace, stream: string(in.Agent)})
	if err != nil {
		return core.Reply{}, err
	}
	return doCall.call(ctx, t.line, in)
}

// Ask lets others have the agent's slot if the answer is so slow that it must be a person's.
func (h host) Ask(ctx context.Context, trace core.TraceID, in core.Input) (core.Answer, error) {
	t, err := h.tenancy(route{trace: trace, stream: string(in.Agent)})
	if err != nil {
		return core.Answer{}, err
	}
	slow := time.AfterFunc(beat(), t.slot.free)
	answer, err := askCall.call(ctx, t.line, in)
	if !slow.Stop() && err == nil {
		err = t.slot.regain(ctx)
	}
	return answer, err
}

func (h host) RegisterAgent(g tools.Caller) (worker.ToolAccess, error) {
	t, err := h.tenancy(route{trace: g.Trace, stream: string(g.Agent)})
	if err != nil {
		return worker.ToolAccess{}, err
	}
	return t.admit(g)
}

// Append drops what comes after the lease's end, which the coordinator would refuse.
func (h host) Append(trace core.TraceID, stream string, data []byte) error {
	if t, err := h.tenancy(route{trace: trace, stream: stream}); err == nil {
		appendNote.send(t.line, output{stream, data})
	}
	return nil
}

func (h host) Watched(trace core.TraceID, stream string) bool {
	t, err := h.tenancy(route{trace: trace, stream: stream})
	if err != nil {
		return false
	}
	watched, _ := t.watched.Load(stream)
	return watched == true
}

func (h host) Conversation(w io.Writer, trace core.TraceID, agent core.AgentID) error {
	t, err := h.tenancy(route{trace: trace, subject: agent})
	if err != nil {
		return err
	}
	conversation, err := conversationCall.call(t.ctx, t.line, agent)
	if err != nil {
		return err
	}
	return t.conn.unpack(t.ctx, conversation, func(r io.Reader) error { return copyFrom(r)(w) })
}

// PutArtifact leaves a check's log in the object store, for the coordinator to take when it gets the result.
func (h host) PutArtifact(r io.Reader) (core.ArtifactID, int64, error) {
	c := h.lender.conn
	file, err := c.scratch()
	if err != nil {
		return "", 0, err
	}
	defer file.Close()
	size, err := io.Copy(file, r)
	if err != nil {
		return "", 0, err
	}
	ctx, cancel := context.WithTimeout(h.lender.ctx, leaseTime+time.Duration(size/parcelRate)*leaseTime)
	defer cancel()
	log, err := c.store(ctx, file, size)
	return core.ArtifactID(log.Object), size, err
}
