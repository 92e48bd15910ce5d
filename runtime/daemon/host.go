package daemon

import (
	"context"
	"io"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/tools"
	"github.com/muster/muster/runtime/worker"
)

// host gives the worker and the tool server what they need from the daemon. Its methods are described in the
// interfaces [worker.Host] and [tools.Backend].
type host struct{ d *daemon }

func (h host) Do(_ context.Context, trace core.TraceID, in core.Input) (core.Reply, error) {
	return h.d.engine.Do(trace, in, nil)
}

func (h host) Ask(ctx context.Context, trace core.TraceID, in core.Input) (core.Answer, error) {
	return h.d.engine.Ask(ctx, trace, in)
}

func (h host) View(trace core.TraceID, read func(*core.Run) error) error {
	return h.d.engine.View(trace, read)
}

func (h host) RegisterAgent(agent tools.Caller) (worker.ToolAccess, error) {
	registration := h.d.tools.Register(agent)
	return worker.ToolAccess{
		URL:    "http://" + h.d.mcp.Addr().String() + "/mcp",
		Token:  registration.Token,
		Listed: registration.Listed,
		Revoke: registration.Revoke,
	}, nil
}

func (h host) Append(trace core.TraceID, stream string, data []byte) error {
	return h.d.store.Append(string(trace), stream, data)
}

func (h host) Watched(trace core.TraceID, stream string) bool {
	return h.d.store.Watched(string(trace), stream)
}

func (h host) Conversation(w io.Writer, trace core.TraceID, agent core.AgentID) error {
	return h.d.printTranscript(w, trace, string(agent))
}

func (h host) Diff(ctx context.Context, w io.Writer, span core.Span, paths []string) error {
	return h.d.repo.Diff(ctx, w, span.From, span.To, paths...)
}

func (h host) PutArtifact(r io.Reader) (core.ArtifactID, int64, error) {
	id, size, err := h.d.store.Artifacts().Put(r, core.MaxArtifact)
	return core.ArtifactID(id), size, err
}

func (h host) OpenArtifact(id core.ArtifactID) (io.ReadSeekCloser, error) {
	return h.d.store.Artifacts().Open(string(id))
}

// workerHost is the host that the worker gets. It overrides Ask and Conversation.
type workerHost struct{ host }

// Ask waits for the run's answer to an agent. While the agent waits for a person, other agents may use its slot.
func (h workerHost) Ask(ctx context.Context, trace core.TraceID, in core.Input) (answer core.Answer, err error) {
	h.d.limiter.WhileAsking(ctx, trace, in.Agent, func() { answer, err = h.host.Ask(ctx, trace, in) })
	return answer, err
}

// Conversation writes an agent's conversation. It leaves out the part that was summarized earlier, because the first
// prompt after that part contains its summary.
func (h workerHost) Conversation(w io.Writer, trace core.TraceID, agent core.AgentID) error {
	var summarizedUpTo int64 // The latest summary covers the transcript up to this offset.
	for e, err := range h.d.eventsOf(trace, "agent.compacted") {
		if err != nil {
			return err
		}
		compacted, ok := e.Data.(core.AgentCompacted)
		if !ok || e.Agent != agent || compacted.Summary == "" {
			continue
		}
		last, err := h.d.store.TailAt(string(trace), string(agent), e.Time, 1) // Only the offset of the end is needed.
		if err != nil {
			return err
		}
		summarizedUpTo = last.End
	}
	return h.d.printTranscriptFrom(w, trace, string(agent), summarizedUpTo)
}
