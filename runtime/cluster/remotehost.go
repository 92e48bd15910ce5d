package cluster

import (
	"context"
	"io"
	"time"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/tools"
	"github.com/muster/muster/runtime/worker"
)

// route is the key by which a call of [remoteHost] finds its lease. Either stream or subject is set.
type route struct {
	trace   core.TraceID
	stream  string       // stream is the transcript of an agent or a job.
	subject core.AgentID // subject is the agent whose conversation is being summarized.
}

// addRoutes records which lease carries the host calls of an effect.
func (c *repoCache) addRoutes(l *workerLease, e core.Effect) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.routes[route{trace: e.Trace, stream: worker.StreamOf(e)}] = l
	if e.Prompt != nil && e.Prompt.Brief.Subject != "" {
		c.routes[route{trace: e.Trace, subject: e.Prompt.Brief.Subject}] = l
	}
}

// remoteHost is the worker.Host of a worker on another machine. It forwards most calls to the coordinator.
type remoteHost struct{ *repoCache }

func (h remoteHost) leaseFor(r route) (*workerLease, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if l := h.routes[r]; l != nil {
		return l, nil
	}
	return nil, errClosed
}

func (h remoteHost) Do(ctx context.Context, trace core.TraceID, in core.Input) (core.Reply, error) {
	l, err := h.leaseFor(route{trace: trace, stream: string(in.Agent)})
	if err != nil {
		return core.Reply{}, err
	}
	return doCall.call(ctx, l.channel, in)
}

// Ask passes a question to the coordinator. If the answer is so slow that it must be coming from a person, it frees the
// agent's slot meanwhile.
func (h remoteHost) Ask(ctx context.Context, trace core.TraceID, in core.Input) (core.Answer, error) {
	l, err := h.leaseFor(route{trace: trace, stream: string(in.Agent)})
	if err != nil {
		return core.Answer{}, err
	}
	freeSlotTimer := time.AfterFunc(heartbeat(), l.slot.free)
	reply, err := askCall.call(ctx, l.channel, in)
	slotWasFreed := !freeSlotTimer.Stop()
	if slotWasFreed && err == nil {
		err = l.slot.acquire(ctx)
	}
	return reply, err
}

func (h remoteHost) RegisterAgent(caller tools.Caller) (worker.ToolAccess, error) {
	l, err := h.leaseFor(route{trace: caller.Trace, stream: string(caller.Agent)})
	if err != nil {
		return worker.ToolAccess{}, err
	}
	return l.registerAgent(caller)
}

// Append sends output to the coordinator. It drops output that arrives after the lease has ended, because the
// coordinator would refuse it.
func (h remoteHost) Append(trace core.TraceID, stream string, data []byte) error {
	if l, err := h.leaseFor(route{trace: trace, stream: stream}); err == nil {
		appendNotification.send(l.channel, output{Stream: stream, Data: data})
	}
	return nil
}

func (h remoteHost) Watched(trace core.TraceID, stream string) bool {
	l, err := h.leaseFor(route{trace: trace, stream: stream})
	if err != nil {
		return false
	}
	watched, known := l.watched.Load(stream)
	return known && watched.(bool)
}

func (h remoteHost) Conversation(w io.Writer, trace core.TraceID, agent core.AgentID) error {
	l, err := h.leaseFor(route{trace: trace, subject: agent})
	if err != nil {
		return err
	}
	conversation, err := conversationCall.call(l.ctx, l.channel, agent)
	if err != nil {
		return err
	}
	return l.conn.readBlob(l.ctx, conversation, func(r io.Reader) error {
		_, err := io.Copy(w, r)
		return err
	})
}

// PutArtifact leaves a check's log in the object store, for the coordinator to take when it gets the result. The id
// that it returns is the object's name, which [lease.importLogs] replaces with the id of an artifact.
func (h remoteHost) PutArtifact(r io.Reader) (core.ArtifactID, int64, error) {
	c := h.node.conn
	file, err := c.tempFile()
	if err != nil {
		return "", 0, err
	}
	defer file.Close()
	size, err := io.Copy(file, r)
	if err != nil {
		return "", 0, err
	}
	// This timeout covers all tries of the upload, and any wait for a connection. So it allows a lease time for each
	// transferRate bytes, where the first try in [conn.transfer] allows a second.
	timeout := leaseTime + time.Duration(size/transferRate)*leaseTime
	ctx, cancel := context.WithTimeout(h.node.ctx, timeout)
	defer cancel()
	log, err := c.putObject(ctx, file, size)
	return core.ArtifactID(log.Object), size, err
}
