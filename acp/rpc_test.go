package acp

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestAMessageIsFoundBehindNoise(t *testing.T) {
	for _, noise := range []string{"\x1b]0;agent\x07", "\x1b]0;{x} {\"a\":1}\x1b\\", "Loading... ", "\uFEFF"} {
		agent, connected := dial(t, Launch{}, &recorder{})
		id := agent.expect("initialize").Get("id").Raw
		agent.send(noise + chunkLine("hello"))
		agent.send(noise + `{"id":` + id + `,"jsonrpc":"2.0","result":` + defaultInitializeResult + "}\x1b[0m")
		conn, err := connected()
		must(t, err)
		conn.Close()
		gotNoise := updatesOfType[Noise](agent.got)
		if agent.got.said() != "hello" || !slices.Contains(gotNoise, Noise(noise+"\n")) {
			t.Errorf("behind %q the agent said %q, with the noise %q", noise, agent.got.said(), gotNoise)
		}
	}
}

func TestTheAgentCanCancelItsRequest(t *testing.T) {
	agent := newFakeSession(t, &recorder{decide: allowAfterCancel})
	agent.send(requestLine("session/request_permission", permissionParams(`{"toolCallId":"c"}`)))
	agent.send(`{"jsonrpc":"2.0","method":"$/cancel_request","params":{"requestId":0}}`) // requestLine uses the id 0.
	if reply := agent.next(); reply.Get("result.outcome.outcome").Str != "cancelled" {
		t.Errorf("got %s, want a cancelled outcome", reply.Raw)
	}
}

func TestOpenRequestsAreBounded(t *testing.T) {
	agent := newFakeSession(t, &recorder{decide: allowAfterCancel})
	for id := range maxOpenRequests + 1 {
		agent.send(fmt.Sprintf(`{"id":%d,"method":"session/request_permission","params":{}}`, id))
	}
	if reply := agent.next(); reply.Get("id").Int() != maxOpenRequests || !reply.Get("error").Exists() {
		t.Errorf("got %s, want an error for the last request", reply.Raw)
	}
}

func TestUnfinishedToolCallsAreBounded(t *testing.T) {
	const excess = 10
	var lines strings.Builder
	for id := range maxOpenCalls + excess {
		fmt.Fprintln(&lines, updateLine(fmt.Sprintf(`{"sessionUpdate":"tool_call","toolCallId":"%d"}`, id)))
	}
	got, _ := read(t, lines.String(), lines.Len())
	abandoned := slices.DeleteFunc(updatesOfType[ToolCall](got),
		func(call ToolCall) bool { return call.Status != Abandoned })
	if len(abandoned) != excess || abandoned[0].ID != "0" {
		t.Errorf("the abandoned calls are %v, want the %d oldest", abandoned, excess)
	}
}
