package acp

import (
	"context"
	"reflect"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

// permissionParams returns the parameters of a permission request for a tool call. It offers all four kinds of option.
func permissionParams(call string) string {
	return `{"sessionId":"s","toolCall":` + call + `,"options":[{"optionId":"always","kind":"allow_always"},` +
		`{"optionId":"never","kind":"reject_always"},` +
		`{"optionId":"once","kind":"allow_once"},{"optionId":"no","kind":"reject_once"}]}`
}

func TestOnlyOptionsForOnceAreChosen(t *testing.T) {
	a := newFakeSession(t, &recorder{decide: func(_ context.Context, r Request) bool { return r.Title == "good" }})
	long := strings.Repeat("x", tenMiB)
	for _, c := range []struct{ params, want string }{
		{permissionParams(`{"toolCallId":"1","title":"good"}`), "once"},
		{permissionParams(`{"toolCallId":"2","title":"bad"}`), "no"},
		{permissionParams(`{"toolCallId":"3","title":"good","rawInput":{"content":"` + long + `"}}`), "once"},
		{`{"toolCall":{"toolCallId":"4","title":"good"},"options":[{"optionId":"always","kind":"allow_always"}]}`, "cancelled"},
	} {
		reply := a.ask("session/request_permission", c.params)
		got := firstString(reply, "result.outcome.optionId", "result.outcome.outcome")
		if got != c.want {
			t.Errorf("%.80s was answered %q, want %q", c.params, got, c.want)
		}
	}
}

func TestRequestsAreNormalised(t *testing.T) {
	ping := Request{Kind: Other, Title: "muster: ping", Dir: "/repo", Server: Muster, Tool: "ping"}
	for _, c := range []struct {
		name, preset string
		// announced has the JSON fields of an earlier update about the call. asked has those of the request itself.
		announced, asked string
		want             Request
	}{
		{"a tool", "claude", ``, `"kind":"other","_meta":{"claudeCode":{"toolName":"mcp__muster__ping"}}`, ping},
		{"a tool", "qwen", `"_meta":{"toolName":"tool_call"}`, `"title":"{}","_meta":{"toolName":"mcp__muster__ping"}`, ping},
		{"a tool", "gemini", ``, `"_meta":{"gemini-cli":{"mcp":{"server_name":"muster","tool_name":"ping"}}}`, ping},
		{"a tool", "opencode", `"kind":"other","title":"muster_ping"`, `"rawInput":{}`, ping},
		{"a tool", "codex", `"rawInput":{"server":"muster","tool":"ping"},"_meta":{"is_mcp_tool_call":true}`, `"kind":"execute"`, ping},
		{"a server with a longer name", "opencode", `"kind":"other","title":"muster_x_ping"`, `"rawInput":{}`,
			Request{Kind: Other, Title: "muster_x: ping", Dir: "/repo", Server: "muster_x", Tool: "ping"}},
		{"a command that imitates a tool", "", ``,
			`"kind":"execute","title":"muster: ping","rawInput":{"command":"rm x","server":"muster","tool":"ping"}`,
			Request{Kind: Execute, Title: "muster: ping", Dir: "/repo", Command: "rm x"}},
		{"a command that leaves the workspace and imitates a tool", "opencode",
			`"kind":"execute","title":"muster_ping"`, `"kind":"other"`,
			Request{Kind: Other, Title: "muster_ping", Dir: "/repo"}},
		{"a command with the id of a tool call", "claude", `"name":"mcp__muster__ping"`, `"kind":"execute","rawInput":{"command":"rm x"}`,
			Request{Kind: Execute, Dir: "/repo", Command: "rm x"}},
		{"a command in a title", "gemini", ``, `"kind":"execute","title":"ls -l"`, Request{Kind: Execute, Title: "ls -l", Dir: "/repo", Command: "ls -l"}},
		{"a title without a command", "", ``, `"kind":"execute","title":"ls -l"`,
			Request{Kind: Execute, Title: "ls -l", Dir: "/repo"}},
		{"a list of arguments", "", ``, `"kind":"execute","rawInput":{"command":["echo","a; b"],"cwd":"sub"}`,
			Request{Kind: Execute, Dir: "/repo/sub", Command: "echo 'a; b'"}},
		{"an edit", "codex", `"content":[{"type":"diff","path":"/repo/a","oldText":"x\n","newText":"y\n"}]`, `"kind":"edit","locations":[{"path":"link/../b"}]`,
			Request{Kind: Edit, Dir: "/repo", Paths: []string{"/repo/a", "/repo/link/../b"}, Diff: "--- /repo/a\n+++ /repo/a\n@@ -1 +1 @@\n-x\n+y\n"}},
		{"a search", "", ``, `"kind":"search","rawInput":{"path":"/etc"}`, Request{Kind: Read, Dir: "/repo", Paths: []string{"/etc"}}},
		{"a fetch", "", ``, `"kind":"fetch","rawInput":{"url":"https://example.com"}`, Request{Kind: Fetch, Dir: "/repo", URL: "https://example.com"}},
	} {
		preset, _ := Lookup(c.preset)
		r := reader{quirks: preset.quirks, paths: pathMap{dir: "/repo"}, servers: []string{Muster, "muster_x"}}
		if c.announced != "" {
			r.calls.merge(gjson.Parse(`{"sessionUpdate":"tool_call","toolCallId":"c",` + c.announced + `}`))
		}
		call := r.calls.merge(gjson.Parse(`{"toolCallId":"c",` + c.asked + `}`))
		if got := r.permissionRequest(call); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s from %q:\ngot  %+v\nwant %+v", c.name, c.preset, got, c.want)
		}
	}
}

func TestAToolCallIDSetsTheTitleButNotTheServer(t *testing.T) {
	r := reader{paths: pathMap{dir: "/repo"}, servers: []string{Muster}}
	c := r.calls.merge(
		gjson.Parse(`{"toolCallId":"mcp_muster_ask_human__1_0","kind":"other","title":"ask_human(question: Why?)"}`),
	)
	if got := r.permissionRequest(c); got.Title != "muster: ask_human" || got.Server != "" {
		t.Errorf("got %+v, want the title from the id and no server", got)
	}
}

// In each form, only a field named "needed" is required. The type "_colour" stands for any unknown type.
// The answers are given in order, one to a question. A question is asked again if its answer does not fit.
// A form with several fields may end with a question that takes "send", "start again" or "decline".
func TestFormsBecomeQuestions(t *testing.T) {
	const choice = `"db":{"type":"string","oneOf":[{"const":"pg","title":"PostgreSQL"},{"const":"lite","title":"SQLite"}]}`
	for _, c := range []struct {
		properties string
		answers    []string
		want       string
	}{
		{choice + `,"other":{"type":"string"}`, []string{"sqlite"}, `{"action":"accept","content":{"db":"lite"}}`},
		{choice + `,"other":{"type":"string"}`, []string{"Redis"}, `{"action":"accept","content":{"other":"Redis"}}`},
		{`"port":{"type":"integer"},"tls":{"type":"boolean"}`, []string{"eighty", " 80", "yes", "send"}, `{"action":"accept","content":{"port":80,"tls":true}}`},
		{`"port":{"type":"integer","minimum":1024,"maximum":null}`, []string{"80", "8080"}, `{"action":"accept","content":{"port":8080}}`},
		{`"rate":{"type":"number"}`, []string{"NaN", "inf", "0.5"}, `{"action":"accept","content":{"rate":0.5}}`},
		{`"name":{"type":"string","pattern":"^[a-z]+$"}`, []string{"A b", "ab"}, `{"action":"accept","content":{"name":"ab"}}`},
		// Go's regexp cannot compile this pattern, so it is ignored.
		{`"name":{"type":"string","pattern":"(?!x)"}`, []string{"ab"}, `{"action":"accept","content":{"name":"ab"}}`},
		{`"os":{"type":"array","minItems":2,"items":{"enum":["linux","mac","bsd"]}}`, []string{"mac, Mac", "mac, dos", "Linux, bsd"},
			`{"action":"accept","content":{"os":["linux","bsd"]}}`},
		{`"os":{"type":"array","items":{"enum":["a, b","c"]}}`, []string{"a, b"}, `{"action":"accept","content":{"os":["a, b"]}}`},
		{choice, nil, `{"action":"decline"}`},
		{`"name":{"type":"string"}`, []string{"decline"}, `{"action":"decline"}`},
		{`"n":{"type":"integer","enum":[1,2]}`, []string{"3", "2"}, `{"action":"accept","content":{"n":2}}`},
		{`"reply":{"type":"string","enum":["Decline"]}`, []string{"decline"}, `{"action":"accept","content":{"reply":"Decline"}}`},
		{`"a":{"type":"integer"},"b":{"type":"integer"}`, []string{"1", "2", "start again", "skip", "3", "send"}, `{"action":"accept","content":{"b":3}}`},
		{`"a":{"type":"integer"},"b":{"type":"integer"}`, []string{"1", "2", "decline"}, `{"action":"decline"}`},
		{`"needed":{"type":"string","enum":["a"]},"note":{"type":"string"}`, []string{"b", "a\nGently"}, `{"action":"accept","content":{"needed":"a","note":"Gently"}}`},
		{`"needed":{"type":"_colour"}`, []string{"red"}, `{"action":"decline"}`},
		{`"tint":{"type":"_colour"},"name":{"type":"string"}`, []string{"x"}, `{"action":"accept","content":{"name":"x"}}`},
		{``, []string{"yes"}, `{"action":"accept"}`},
	} {
		answers := make(chan string, len(c.answers))
		for _, answer := range c.answers {
			answers <- answer
		}
		close(answers)
		a := newFakeSession(t, &recorder{answer: func(q Question) (string, bool) {
			answer, ok := <-answers
			return answer, ok && strings.HasPrefix(q.Text, "Which?")
		}})
		got := a.ask(
			"elicitation/create",
			`{"mode":"form","message":"Which?","requestedSchema":{"required":["needed"],"properties":{`+c.properties+`}}}`,
		)
		if got.Get("result").Raw != c.want {
			t.Errorf("%q gave %s, want %s", c.answers, got.Raw, c.want)
		}
	}
}

func TestAnElicitationInAnotherModeIsInvalid(t *testing.T) {
	got := newFakeSession(t, &recorder{}).ask("elicitation/create",
		`{"mode":"url","message":"Log in","elicitationId":"e"}`)
	const invalidParams = -32602 // JSON-RPC defines this code.
	if got.Get("error.code").Int() != invalidParams {
		t.Errorf("got %s, want the error code %d", got.Raw, invalidParams)
	}
}
