package scripted_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/muster/muster/acp"
	"github.com/muster/muster/acp/failure"
	"github.com/muster/muster/acp/scripted"
)

// TestMain runs the tests. When the binary is started again as an MCP server, it serves on standard input and output.
func TestMain(m *testing.M) {
	if os.Getenv("SERVE_TOOLS") != "" {
		_ = newToolServer().Run(context.Background(), &mcp.StdioTransport{}) // The server ends when its input does.
		return
	}
	m.Run()
}

func newToolServer() *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: acp.Muster}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "echo"}, func(_ context.Context, _ *mcp.CallToolRequest, in struct {
		Text string `json:"text"`
	}) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{
			IsError: in.Text == "no",
			Content: []mcp.Content{&mcp.TextContent{Text: in.Text}},
		}, nil, nil
	})
	return server
}

// client allows every request except rm, and records the updates that it receives.
type client struct {
	*acp.Conn
	dir    string
	served chan error
	onSay  func()

	mu      sync.Mutex
	said    strings.Builder
	updates []acp.Update
}

func (c *client) Updates(updates []acp.Update) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.updates = append(c.updates, updates...)
	for _, u := range updates {
		if m, ok := u.(acp.Message); ok {
			c.said.WriteString(string(m))
			c.onSay()
		}
	}
}

// received reports whether an update has arrived. It ignores the ids of tool calls, which are random.
func (c *client) received(want acp.Update) bool {
	for _, u := range c.updates {
		if call, ok := u.(acp.ToolCall); ok {
			call.ID = ""
			u = call
		}
		if reflect.DeepEqual(u, want) {
			return true
		}
	}
	return false
}

func (*client) Permit(_ context.Context, r acp.Request) bool {
	return !strings.HasPrefix(r.Command, "rm")
}

func (*client) Elicit(context.Context, acp.Question) (string, bool) { return "", false }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// start serves a script, and returns a client that has loaded a session. The agent loads a session of any id.
func start(t *testing.T, text string) *client {
	script, err := scripted.Parse([]byte(text))
	must(t, err)
	stdin, toAgent, err := os.Pipe()
	must(t, err)
	fromAgent, stdout, err := os.Pipe()
	must(t, err)
	c := &client{dir: t.TempDir(), served: make(chan error, 1), onSay: func() {}}
	go func() {
		defer close(c.served)
		defer stdin.Close()
		defer stdout.Close()
		c.served <- scripted.Serve(t.Context(), script, stdin, stdout)
	}()
	server := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(r *http.Request) *mcp.Server {
		if r.Header.Get("Authorization") != "Bearer token" {
			return nil
		}
		return newToolServer()
	}, nil))
	t.Cleanup(server.Close)

	launch, err := acp.Preset{}.Launch(acp.LaunchOptions{Model: "large"})
	must(t, err)
	c.Conn, err = acp.Connect(t.Context(), launch, toAgent, fromAgent, c)
	must(t, err)
	t.Cleanup(func() { c.Close(); t.Log("served:", <-c.served) })
	session, err := c.Open(t.Context(), acp.Setup{Dir: c.dir, Previous: "earlier", Servers: []acp.Server{{
		Name: acp.Muster, URL: server.URL, Headers: map[string]string{"Authorization": "Bearer token"},
		Command: []string{os.Args[0]}, Env: map[string]string{"SERVE_TOOLS": "1"},
	}}})
	must(t, err)
	if !session.Loaded {
		t.Errorf("opened %+v, want a loaded session", session)
	}
	return c
}

// prompt has two lines in muster's form, of which only the last may count. The task's name has a quotation mark, to
// show that a placeholder's value is escaped.
const prompt = "Work.\nmuster: role=planner task=- attempt=1 reason=event\nmuster: role=executor task=a\"b attempt=2 reason=assignment"

const scriptWithEveryStep = `
models: [small, large]
rules:
  - {role: planner, steps: [{say: wrong}]}
  - {attempt: 1, steps: [{say: wrong}]}
  - {contains: Rest., steps: [{say: wrong}]}
  - role: executor
    contains: Work.
    steps:
      - {think: Hm., say: "${task} on ${model}\n", pace: 1ms}
      - plan: [{text: Write, status: in_progress}]
      - show: {title: Read, kind: read, path: README.md, output: "\t<é> \\ # 😀"}
      - write: {path: "sub/${attempt}.txt", text: "${role}\n", ask: true}
      - run: {command: rm -r sub, ask: true}
      - say: "${result}\n"
      - run: {command: 'f=sub/2.txt; cat ${f}', ask: true} # Only the shell knows f.
      - call: {tool: echo, args: {text: "${task} ${result}"}}
      - say: ${result}
      - call: {tool: echo, args: {text: "no"}, refused: true}
      - usage: {used: 5, size: 10, usd: 0.25, input: 7, output: 3}
      - {await: sub/2.txt, flood: 2, stream: {text: "${n},", every: 1ms, count: 2}, pause: 1ms}
`

func TestEveryStep(t *testing.T) {
	for _, transport := range []string{"stdio: false", "stdio: true"} {
		c := start(t, transport+scriptWithEveryStep)
		turn, err := c.Prompt(t.Context(), prompt)
		must(t, err)
		const want = "a\"b on large\ndenied\na\"b executor\nchunk 0\nchunk 1\n0,1,"
		if c.said.String() != want || turn.Stop != acp.EndTurn {
			t.Errorf("%s: said %q and ended with %+v, want %q and end_turn", transport, c.said.String(), turn, want)
		}
		path := filepath.Join(c.dir, "sub/2.txt")
		for _, want := range []acp.Update{
			acp.Thought("Hm."), acp.Plan{{Text: "Write", Status: acp.InProgress}}, acp.Cost{USD: 0.25, Total: 0.25}, acp.Context{Used: 5, Size: 10},
			acp.Tokens{Input: 7, Output: 3},
			acp.ToolCall{Title: "Write sub/2.txt", Kind: acp.Edit, Status: acp.Completed, Paths: []string{path}, Diffs: []acp.Diff{{Path: path, New: "executor\n"}}},
			acp.ToolCall{Title: "muster: echo", Kind: acp.Other, Status: acp.Failed, Server: acp.Muster, Tool: "echo", Output: "no"},
		} {
			if !c.received(want) {
				t.Errorf("%s: no update is %+v", transport, want)
			}
		}
	}
}

func TestAScriptRoundTrips(t *testing.T) {
	want, err := scripted.Parse([]byte(scriptWithEveryStep))
	must(t, err)
	want.Rules[0].Steps = []scripted.Step{
		{Say: "\x1b[1m\r\n\x00\u2028 'a': \"b\" & <c> \\n", Exit: new(0), Usage: &scripted.Usage{USD: 1e-7}},
	}
	text, err := json.Marshal(want)
	must(t, err)
	path := filepath.Join(t.TempDir(), "script.json")
	must(t, os.WriteFile(path, text, 0o600))
	got, err := scripted.Load(path)
	must(t, err)
	if again, _ := json.Marshal(got); string(again) != string(text) {
		t.Errorf("got  %s\nwant %s", again, text)
	}
}

func TestAMisspeltStepIsRefused(t *testing.T) {
	_, err := scripted.Parse([]byte("rules: [{steps: [{sya: hello}]}]"))
	if err == nil || !strings.Contains(err.Error(), "sya") {
		t.Errorf("a misspelt step gave %v, want an error that names it", err)
	}
}

func TestSlowStepsCanBeCancelled(t *testing.T) {
	for _, step := range []string{"pause: 1h", "await: never", "stream: {text: x, every: 1h}", "flood: 2000000000", "run: {command: exec sleep 3600}"} {
		c := start(t, "rules: [{steps: [{say: begun, "+step+"}, {say: too late}]}]")
		ctx, cancel := context.WithCancel(t.Context())
		c.mu.Lock()
		c.onSay = cancel
		c.mu.Unlock()
		turn, err := c.Prompt(ctx, prompt)
		if err != nil || turn.Stop != acp.Cancelled || strings.Contains(c.said.String(), "too late") {
			t.Errorf("%s: got %+v, %v; want the turn cancelled before its second step", step, turn, err)
		}
	}
}

func TestFailures(t *testing.T) {
	// In ACP, the code -32000 says that a log-in is required.
	c := start(t, `rules:
  - {contains: fail, steps: [{fail: {code: -32000, message: Log in}}]}
  - {contains: call, steps: [{call: {tool: echo, args: {text: "no"}}}]}
  - {contains: exit, steps: [{exit: 3}]}`)
	if _, err := c.Prompt(t.Context(), "fail"); !errors.Is(err, failure.ErrLoggedOut) {
		t.Errorf("a failure gave %v, want ErrLoggedOut", err)
	}
	if _, err := c.Prompt(t.Context(), "call"); err == nil || err.Error() != "echo was refused: no" {
		t.Errorf("a refusal gave %v, want an error with the tool's answer", err)
	}
	if _, err := c.Prompt(t.Context(), "exit"); !errors.Is(err, acp.ErrEnded) || !errors.Is(<-c.served, scripted.Exit(3)) {
		t.Errorf("an exit gave %v, want ErrEnded and the status 3", err)
	}
}
