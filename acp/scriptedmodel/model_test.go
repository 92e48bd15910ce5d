package scriptedmodel

import (
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

func post(m *Model, path, body string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	m.ServeHTTP(w, httptest.NewRequest(http.MethodPost, path, strings.NewReader(body)))
	return w
}

// Each conversation has had one tool result since the message that matches the rule, so the second step is due.
func TestEveryAPIPlaysTheStepThatIsDue(t *testing.T) {
	for _, c := range []struct{ path, body, argsPath string }{
		{"/v1/chat/completions", `{"model":"m","temperature":0.5,"tools":[{"function":{"name":"hub_ping"}}],
			"messages":[{"role":"user","content":"task=a"},{"role":"tool","content":"dir=\"x\""},{"role":"user","content":"A reminder."}]}`,
			"choices.0.message.tool_calls.0.function.arguments"},
		{"/v1/responses", `{"model":"m","temperature":0.5,"tools":[{"type":"namespace","name":"mcp__hub","tools":[{"type":"function","name":"ping"}]}],
			"input":[{"role":"user","content":[{"text":"task=a"}]},{"type":"function_call_output","output":"dir=\"x\""}]}`,
			"output.0.arguments"},
		{"/v1/messages", `{"model":"m","temperature":0.5,"tools":[{"name":"mcp__hub__ping"}],
			"messages":[{"role":"user","content":"task=a"},{"role":"user","content":[{"type":"tool_result","content":[{"text":"dir=\"x\""}]}]}]}`,
			"content.0.input"},
		{"/v1beta/models/m:generateContent", `{"generationConfig":{"temperature":0.5},"tools":[{"functionDeclarations":[{"name":"mcp_hub_ping"}]}],
			"contents":[{"role":"user","parts":[{"text":"task=a"},{"functionResponse":{"response":{"output":"dir=\"x\""}}}]}]}`,
			"candidates.0.content.parts.0.functionCall.args"},
	} {
		ping := MCP("hub", "ping", `{"text":"${1} in ${dir}"}`)
		ping.Capture = regexp.MustCompile(`dir=(?P<dir>.*)`)
		m := &Model{Rules: []Rule{{Match: regexp.MustCompile(`task=(\w+)`), Steps: []Step{Shell("pwd"), ping}}}}
		reply := post(m, c.path, c.body).Body.String()
		if got := gjson.Get(reply, c.argsPath).String(); got != `{"text":"a in \"x\""}` {
			t.Errorf("%s answered %s, want a call of ping with both placeholders filled in", c.path, reply)
		}
		if got := m.Exchanges()[0].Request; got.Model != "m" || *got.Temperature != 0.5 {
			t.Errorf("%s was read as %+v, want the model m and the temperature 0.5", c.path, got)
		}
	}
}

func TestSideRequestsAndFailures(t *testing.T) {
	m := &Model{
		Rules: []Rule{
			{Match: regexp.MustCompile(``), Steps: []Step{{Status: http.StatusTooManyRequests, Text: "Slow down"}}},
		},
	}
	const messages = `"messages":[{"role":"user","content":"Hello"}]`
	// A request that offers no tools is a side request, to which the rules do not apply.
	sideReply := post(
		m,
		"/messages",
		`{`+messages+`,"output_config":{"format":{"schema":{"type":"object","properties":{"block":{"type":"boolean"}}}}}}`,
	)
	if got := gjson.Get(sideReply.Body.String(), "content.0.text").Str; got != `{"block":false}` {
		t.Errorf("a side request was answered %s, want the smallest value that fits its schema", sideReply.Body)
	}
	if w := post(m, "/messages", `{`+messages+`,"tools":[{"name":"t"}]}`); w.Code != http.StatusTooManyRequests {
		t.Errorf("a failing step gave %d %s, want the status 429", w.Code, w.Body)
	}
	if w := post(m, "/messages", `{`); w.Code != http.StatusBadRequest {
		t.Errorf("a broken request gave %d, want 400", w.Code)
	}
}
