package tools

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/time/rate"

	"github.com/muster/muster/prompts"
	"github.com/muster/muster/runtime/core"
)

func (a *Access) hasListedTools() bool {
	select {
	case <-a.Listed:
		return true
	default:
		return false
	}
}

func TestTheTokenDecidesWhatAnAgentMayCall(t *testing.T) {
	h := newHarness(t, planningWorkflow, task("a"), task("b"))
	early, executor := h.register("reviewer-1", core.Reviewer), h.register("executor-1", core.Executor)
	if early.hasListedTools() {
		t.Error("a listing was recorded before the agent asked for one")
	}
	if !strings.Contains(string(early.listTools()), "submit_review") {
		t.Error("an agent that was started early cannot list its tools")
	}
	if !early.hasListedTools() || executor.hasListedTools() {
		t.Error("a listing must be recorded for the agent that asked, and for no other")
	}
	early.callRefused("list_notes", "{}", "no assignment")
	executor.callRefused(
		"submit_review",
		`{"verdict":"approve","summary":"Mine."}`,
		`no tool "submit_review"`,
		"report_to_parent",
	)
	executor.callOK("list_notes", "null")
	// The output is flushed for the two refused calls too.
	if n := h.flushCalls.Load(); n != 3 {
		t.Errorf("the output was flushed for %d calls, not 3", n)
	}

	h.do("", core.CancelTask{ID: "a"})
	executor.callRefused("list_notes", "{}", "is over")
	executor.Revoke()
	for _, a := range []agent{executor, {h, &Access{}}, {h, &Access{Token: "other"}}} {
		if status, _ := a.post("tools/list", "{}"); status != http.StatusUnauthorized {
			t.Errorf("the token %q got status %d, want 401", a.Token, status)
		}
	}
}

func TestAWebPageIsRefused(t *testing.T) {
	h := newHarness(t, planningWorkflow, task("a"))
	req := httptest.NewRequest(http.MethodPost, h.url, strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`))
	req.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
		"Authorization": {"Bearer " + h.register("executor-1", core.Executor).Token}, "Origin": {"http://page.invalid"}}
	reply := httptest.NewRecorder()
	h.server.ServeHTTP(reply, req)
	if reply.Code != http.StatusForbidden {
		t.Errorf("got status %d, want 403", reply.Code)
	}
}

// connect opens a session with the newest version of MCP.
func (a agent) connect() *mcp.ClientSession {
	session, err := Dial(a.Context(), a.url, "Bearer "+a.Token)
	if err != nil {
		a.Fatal(err)
	}
	a.Cleanup(func() { session.Close() })
	return session
}

func isUnknownTool(err error) bool {
	refusal, ok := errors.AsType[*jsonrpc.Error](err)
	return ok && refusal.Code == jsonrpc.CodeInvalidParams
}

func TestAnUnknownToolIsAProtocolError(t *testing.T) {
	session := newHarness(t, planningWorkflow, task("a")).register("executor-1", core.Executor).connect()
	if _, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "nothing"}); !isUnknownTool(err) {
		t.Errorf("got %v, want the protocol's error for invalid parameters", err)
	}
}

func TestARefusalHasTheResultTypeComplete(t *testing.T) {
	session := newHarness(t, planningWorkflow, task("a")).register("executor-1", core.Executor).connect()
	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "submit_plan"})
	wire, _ := json.Marshal(result)
	if err != nil || !result.IsError || !strings.Contains(string(wire), `"resultType":"complete"`) {
		t.Errorf("another role's tool gave %s, %v", wire, err)
	}
}

// stuckWorkspace answers only once the call is cancelled.
type stuckWorkspace struct {
	AgentWorkspace
	begun, ended chan struct{}
}

func (s stuckWorkspace) Changes(ctx context.Context) ([]core.Change, error) {
	close(s.begun)
	defer close(s.ended)
	<-ctx.Done()
	return nil, ctx.Err()
}

func TestDisconnectingCancelsACall(t *testing.T) {
	h := newHarness(t, planningWorkflow, task("a"))
	workspace := stuckWorkspace{AgentWorkspace: h, begun: make(chan struct{}), ended: make(chan struct{})}
	access := h.server.Register(Caller{Trace: trace, Agent: "executor-1", Role: core.Executor, Workspace: workspace})
	session := agent{h, access}.connect()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		<-workspace.begun
		cancel()
	}()
	if _, err := session.CallTool(ctx, &mcp.CallToolParams{Name: "get_workspace"}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want %v", err, context.Canceled)
	}
	<-workspace.ended
}

func TestARefusalHoldsNoEscapeCode(t *testing.T) {
	a := newHarness(t, planningWorkflow, task("a")).register("executor-1", core.Executor)
	// The refusal repeats the path. Without the escape code in its middle, the path reads "absent".
	a.callRefused("put_artifact", `{"name":"n","path":"ab\u001b[2Jsent"}`, "absent")
}

func TestAWholeNumberIsAnInteger(t *testing.T) {
	a := newHarness(t, planningWorkflow, task("a")).register("executor-1", core.Executor)
	a.callOK("write_note", `{"name":"n","text":"0123456789 and on"}`)
	a.callOK("read_note", `{"name":"n","offset":8.0}`, `"89 and on"`)
	a.callOK("read_note", `{"name":"n","offset":1e1}`, `" and on"`)
	a.callRefused("read_note", `{"name":"n","offset":1.5}`, "must be of type integer")
	a.callRefused("read_note", `{"name":"n","offset":1e99}`, "must be of type integer")
}

func TestOnlyADelegatingPlannerReports(t *testing.T) {
	const args = `{"summary":"Nothing to do.","success":true}`
	newHarness(t, planningWorkflow).register("planner", core.Planner).callRefused("report_to_parent", args, "no tool")
	newHarness(t, delegatingWorkflow).register("planner", core.Planner).callOK("report_to_parent", args)
}

func TestAPersonCalls(t *testing.T) {
	h := newHarness(t, planningWorkflow, task("a"))
	call := func(name, args string) (string, error) {
		return h.server.Call(t.Context(), trace, core.Person("ada"), name, []byte(args))
	}
	for _, c := range []struct{ tool, args, want string }{
		{"list_tasks", "", "a (running)"},
		{"get_diff", "{}", "base..base"},
		{"send_message_to_agent", `{"to":"a","type":"hint","payload":{}}`, "m1"},
		{"put_artifact", `{"name":"n","text":"x"}`, `{"id":`},
	} {
		if got, err := call(c.tool, c.args); err != nil || !strings.Contains(got, c.want) {
			t.Errorf("%s %s: got %q, %v, want %q in the result", c.tool, c.args, got, err, c.want)
		}
	}
	if from := h.run.Agent("executor-1").Mail.Waiting[0].Message.From; from != "person:ada" {
		t.Errorf("the message is from %q, want person:ada", from)
	}
	for _, c := range []struct{ tool, args string }{
		{"nothing", "{}"},
		{"list_tasks", "{"},
		{"list_tasks", "{} {}"},
		{"list_tasks", "[]"},
		{"list_tasks", `{"offset":-1}`},
		{"list_tasks", `{"offset":999}`},
		{"submit_plan", `{"tasks":1}`},
		{"get_my_task", "{}"},
		{"get_workspace", "{}"},
		{"recall", "{}"},
		{"ask_human", `{"question":"Why?"}`},
		{"put_artifact", `{"name":"n","path":"x"}`},
	} {
		if _, err := call(c.tool, c.args); !errors.As(err, new(core.InvalidError)) {
			t.Errorf("%s: %v is not an InvalidError", c, err)
		}
	}
}

func TestBridge(t *testing.T) {
	for _, version := range []string{"", "2025-06-18"} { // The empty string selects the newest version of MCP.
		h := newHarness(t, planningWorkflow, task("a"))
		a := h.register("executor-1", core.Executor)
		in, requests := io.Pipe()
		replies, out := io.Pipe()
		ended := make(chan error, 1)
		go func() { ended <- Bridge(t.Context(), h.url, a.Token, in, out) }()
		session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(),
			&mcp.IOTransport{Reader: replies, Writer: requests}, &mcp.ClientSessionOptions{ProtocolVersion: version})
		if err != nil || a.hasListedTools() {
			t.Fatalf("%v; listed before the agent asked: %v", err, a.hasListedTools())
		}
		list, err := session.ListTools(t.Context(), nil)
		if err != nil || len(list.Tools) != len(callableBy(core.Executor)) {
			t.Fatalf("the list is %+v, %v, want all of an executor's tools", list, err)
		}
		if list.Tools[0].Meta["anthropic/alwaysLoad"] != true {
			t.Fatalf("the bridge dropped a tool's _meta: %+v", list.Tools[0])
		}
		if !a.hasListedTools() {
			t.Fatal("the listing was not recorded")
		}
		// read_note is refused because it lacks its argument, and submit_plan because it is a planner's tool.
		for name, refused := range map[string]bool{"get_my_task": false, "read_note": true, "submit_plan": true} {
			got, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: name})
			if err != nil || got.IsError != refused {
				t.Errorf("%s: got %+v, %v, want IsError to be %v", name, got, err, refused)
			}
		}
		if _, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "nothing"}); !isUnknownTool(err) {
			t.Errorf("an unknown tool gave %v", err)
		}
		if _, err := session.ListTools(t.Context(), nil); err != nil {
			t.Errorf("after an unknown tool: %v", err)
		}
		a.Revoke()
		if _, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "get_my_task"}); err == nil {
			t.Error("a revoked token still works")
		}
		session.Close()
		if err := <-ended; err != nil {
			t.Errorf("the end of its input ended the bridge with %v", err)
		}
		if err := Bridge(t.Context(), h.url, a.Token, in, out); err == nil {
			t.Error("a bridge started with a revoked token")
		}
	}
}

func TestAnExecutorsFirstPromptAndToolsAreShort(t *testing.T) {
	spec := task("a")
	spec.Verification = []string{"test -f a.txt"}
	h := newHarness(t, planningWorkflow, spec)
	brief := h.run.Brief(h.run.Agent("executor-1"))
	prompt, err := prompts.Render(brief, prompts.Extras{})
	definitions := h.register("executor-1", core.Executor).listTools()
	t.Logf("%d bytes of prompt and %d of tools", len(prompt), len(definitions))
	if err != nil || !brief.Fresh || len(prompt)+len(definitions) > 8200 {
		t.Errorf("the first prompt and the tools must fit in 8,200 bytes (%v)", err)
	}
}

func BenchmarkCall(b *testing.B) {
	a := newHarness(b, planningWorkflow, task("a")).register("executor-1", core.Executor)
	a.limiter.ordinary.SetLimit(rate.Inf) // The benchmark measures the cost of a call, and not the rate limit.
	for b.Loop() {
		a.callOK("remember", `{"key":"k","value":"v"}`)
	}
}

func BenchmarkRegisterAndList(b *testing.B) {
	h := newHarness(b, planningWorkflow, task("a"))
	for b.Loop() {
		h.register("executor-1", core.Executor).listTools()
	}
}
