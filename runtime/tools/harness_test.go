package tools

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/muster/muster/runtime/core"
)

const trace = core.TraceID("0123456789abcdef0123456789abcdef")

// harness is a server over a real run. It also stands in for the server's backend and for the agents' workspace.
type harness struct {
	testing.TB
	server   *Server
	client   *http.Client
	url, dir string

	mu        sync.Mutex
	run       *core.Run
	artifacts sync.Map

	// A test sets diff and changes to choose what Diff writes after its first line, and what Changes returns.
	diff    string
	changes []core.Change
	// These count the calls of Diff and of FlushOutput.
	diffCalls, flushCalls atomic.Int64
}

// These are the values of a harness's delegates argument. In a delegating workflow, the planner is a coordinator.
const (
	planningWorkflow   = false
	delegatingWorkflow = true
)

// newHarness starts a run, and serves its tools on a loopback port. The tasks, if there are any, are the run's plan.
func newHarness(t testing.TB, delegates bool, tasks ...core.TaskSpec) *harness {
	h := newInProcessHarness(t, delegates, tasks...)
	web := httptest.NewServer(h.server)
	t.Cleanup(web.Close)
	h.url = web.URL
	h.client = web.Client()
	return h
}

// newInProcessHarness returns a harness that does not listen on any socket.
func newInProcessHarness(t testing.TB, delegates bool, tasks ...core.TaskSpec) *harness {
	h := &harness{TB: t, run: core.New(trace), dir: t.TempDir()}
	h.server = NewServer(h, "test")
	h.client = &http.Client{Transport: h}

	profiles := map[string]core.Profile{}
	for _, role := range everyone {
		profiles[string(role)] = core.Profile{Role: role}
	}
	start := core.Start{
		RunStarted: core.RunStarted{
			Goal: "Write the files.",
			Base: core.Base{Point: core.Point{Commit: "base", Tree: "tree"}},
			Settings: core.Settings{
				Profiles:    profiles,
				Permissions: core.Permissions{Default: "ask"},
				Limits:      core.Limits{Parallel: 4, MaxRejections: 2, Turns: 30, Ack: time.Minute},
				Workflow: core.Workflow{
					Planner:   "planner",
					Delegates: delegates,
					Steps: []core.Step{
						{Role: core.Executor, Agents: []string{"executor"}},
						{Role: core.Reviewer, Agents: []string{"reviewer"}},
					},
				},
			},
		},
	}
	if len(tasks) > 0 {
		start.Plan = &core.Plan{Tasks: tasks}
	}
	h.do("", start)
	return h
}

func task(id core.TaskID) core.TaskSpec {
	return core.TaskSpec{
		ID:        id,
		Title:     "Write " + string(id),
		Objective: "Create the file.",
		Criteria:  []string{"It exists"},
		Scope:     []string{"src"},
	}
}

func (h *harness) do(agent core.AgentID, command core.Command) {
	h.Helper()
	if _, err := h.Do(h.Context(), trace, core.Input{Agent: agent, Command: command}); err != nil {
		h.Fatal(err)
	}
}

func (h *harness) Do(_ context.Context, _ core.TraceID, in core.Input) (core.Reply, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	in.Time = time.Now()
	_, reply, err := h.run.Decide(in)
	return reply, err
}

func (h *harness) View(_ core.TraceID, read func(*core.Run) error) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	return read(h.run)
}

func (h *harness) Diff(_ context.Context, w io.Writer, span core.Span, paths []string) error {
	h.diffCalls.Add(1)
	_, err := fmt.Fprintf(w, "%s..%s %s\n%s", span.From, span.To, paths, h.diff)
	return err
}

func (h *harness) Conversation(w io.Writer, _ core.TraceID, agent core.AgentID) error {
	_, err := fmt.Fprintf(w, "%s spoke", agent)
	return err
}

func (h *harness) PutArtifact(content io.Reader) (core.ArtifactID, int64, error) {
	data, err := io.ReadAll(content)
	id := core.ArtifactID(fmt.Sprintf("%x", sha256.Sum256(data)))
	h.artifacts.Store(id, data)
	return id, int64(len(data)), err
}

type artifactReader struct{ *bytes.Reader }

func (artifactReader) Close() error { return nil }

func (h *harness) OpenArtifact(id core.ArtifactID) (io.ReadSeekCloser, error) {
	data, _ := h.artifacts.Load(id)
	return artifactReader{bytes.NewReader(data.([]byte))}, nil
}

func (h *harness) Open(_ context.Context, path string) (io.ReadCloser, error) {
	return os.OpenInRoot(h.dir, path)
}
func (h *harness) Changes(context.Context) ([]core.Change, error) { return h.changes, nil }
func (h *harness) FlushOutput()                                   { h.flushCalls.Add(1) }

// agent speaks plain JSON-RPC over HTTP, so that it can send what no SDK would.
type agent struct {
	*harness
	*Access
}

// register gives an agent access to the server until the test ends.
func (h *harness) register(id core.AgentID, role core.Role) agent {
	access := h.server.Register(
		Caller{Trace: trace, Agent: id, Role: role, Delegates: h.run.Settings.Workflow.Delegates, Workspace: h},
	)
	h.Cleanup(access.Revoke)
	return agent{h, access}
}

// post sends one JSON-RPC request. It returns the HTTP status, and the result if the status is 200.
func (a agent) post(method, params string) (status int, result json.RawMessage) {
	a.Helper()
	req, _ := http.NewRequest(
		http.MethodPost,
		a.url,
		strings.NewReader(fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, params)),
	)
	req.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
		"Authorization": {"Bearer " + a.Token}, "Mcp-Protocol-Version": {"2025-06-18"}}
	resp, err := a.client.Do(req)
	if err != nil {
		a.Fatal(err)
	}
	defer resp.Body.Close()
	body, _ := io.ReadAll(resp.Body)
	if resp.StatusCode != http.StatusOK {
		return resp.StatusCode, nil
	}
	return resp.StatusCode, decode[struct{ Result json.RawMessage }](a, string(body)).Result
}

func (a agent) listTools() json.RawMessage {
	_, result := a.post("tools/list", "{}")
	return decode[struct{ Tools json.RawMessage }](a, string(result)).Tools
}

func (a agent) expect(wantRefusal bool, name, args string, wanted []string) string {
	a.Helper()
	_, raw := a.post("tools/call", fmt.Sprintf(`{"name":%q,"arguments":%s}`, name, args))
	result := decode[struct {
		Content []struct{ Text string }
		IsError bool
	}](a, string(raw))
	text := result.Content[0].Text
	if result.IsError != wantRefusal {
		a.Fatalf("%s %s: refused is %v: %s", name, args, result.IsError, text)
	}
	for _, s := range wanted {
		if !strings.Contains(text, s) {
			a.Errorf("%s %s: %q is not in %q", name, args, s, text)
		}
	}
	return text
}

// callOK calls a tool, and returns its result. The call must succeed, and the result must contain each wanted text.
func (a agent) callOK(name, args string, wanted ...string) string {
	a.Helper()
	return a.expect(false, name, args, wanted)
}

// callRefused calls a tool. The call must be refused, and the refusal must contain each wanted text.
func (a agent) callRefused(name, args string, wanted ...string) {
	a.Helper()
	a.expect(true, name, args, wanted)
}

// readAllPages calls a tool until it has returned its last page. args holds the JSON fields other than the offset. If
// it is not empty, it must end in a comma.
func (a agent) readAllPages(name, args string) (text string, pages int) {
	a.Helper()
	var offset int64
	for {
		result := a.callOK(name, fmt.Sprintf(`{%s"offset":%d}`, args, offset))
		p := decode[page](a, result)
		text += p.Text
		pages++
		if p.Next == 0 {
			return text, pages
		}
		offset = p.Next
	}
}

func decode[T any](t testing.TB, data string) (v T) {
	t.Helper()
	if err := json.Unmarshal([]byte(data), &v); err != nil {
		t.Fatalf("%v in %q", err, data)
	}
	return v
}
