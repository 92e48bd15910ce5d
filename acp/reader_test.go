package acp

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// read feeds the input to a reader in pieces of the given size. It returns the updates that the reader made, and the
// other messages, which it passed on to be dispatched.
func read(t *testing.T, input string, size int) (*recorder, []string) {
	got := &recorder{}
	passed := []string{}
	r := reader{
		paths:    pathMap{dir: "/repo"},
		out:      batch{receiver: got.Updates},
		dispatch: func(m gjson.Result) { passed = append(passed, m.Raw) },
	}
	for input != "" {
		n := min(size, len(input))
		must(t, r.feed([]byte(input[:n])))
		input = input[n:]
	}
	r.finish()
	return got, passed
}

// mixedOutput is an agent's output with valid updates, unknown messages, broken JSON and lines that are not JSON.
var mixedOutput = strings.Join([]string{
	"Loaded settings.",
	`{"level":"info","id":3}`,
	chunkLine("caf"),
	` { "params" : { "update" : { "content" : { "text" : "\u00e9 \ud83d\ude00\n" } , "sessionUpdate" : "agent_message_chunk" } } ,` +
		` "method" : "session\/update" }` + "\r",
	updateLine(`{"sessionUpdate":"something_new","content":{"text":"unseen"}}`),
	`{"jsonrpc":"2.0","method":"vendor/news","params":{"update":{"sessionUpdate":"agent_message_chunk","content":{"text":"unseen"}}}}`,
	"",
	updateLine(`{"sessionUpdate":"agent_thought_chunk","content":{"type":"text","text":"broken ` + "\xff" + `"}}`),
	updateLine(`{"sessionUpdate":"plan","entries":[{"content":"Look","status":"in_progress"}]}`),
	updateLine(`{"sessionUpdate":"tool_call","toolCallId":"c","title":"Move","kind":"move","locations":[{"path":"a"}],` +
		`"content":[{"type":"diff","path":"b","newText":"x"}]}`),
	updateLine(`{"sessionUpdate":"tool_call_update","toolCallId":"c","title":null,"status":"completed",` +
		`"content":[{"type":"content","content":{"type":"text","text":"Moved."}}]}`),
	costLine(0),
	updateLine(`{"sessionUpdate":"usage_update","cost":{"amount":7,"currency":"credits"}}`),
	`{"id":1,"result":null}`,
	`{"cut short`,
}, "\n")

func TestReader(t *testing.T) {
	call := ToolCall{
		ID:     "c",
		Title:  "Move",
		Kind:   Edit,
		Status: Pending,
		Paths:  []string{"/repo/a", "/repo/b"},
		Diffs:  []Diff{{Path: "/repo/b", New: "x"}},
	}
	ended := call
	ended.Status = Completed
	ended.Output = "Moved."
	contextOfCostLine := Context{Used: 1, Size: 9}
	want := []Update{
		Noise("Loaded settings.\n{\"level\":\"info\",\"id\":3}\n"), Message("café 😀\n"), Thought("broken \uFFFD"),
		Plan{{"Look", InProgress}}, call, ended, contextOfCostLine, Cost{}, Noise("{\"cut short\n"),
	}
	got, passed := read(t, mixedOutput, len(mixedOutput))
	if !reflect.DeepEqual(got.updates, want) || len(passed) != 1 {
		t.Errorf("got  %#v\nwant %#v\nand passed on %q, want only the reply", got.updates, want, passed)
	}
}

func TestANewMessageStartsAParagraph(t *testing.T) {
	chunk := func(id, text string) string {
		return updateLine(
			`{"sessionUpdate":"agent_message_chunk","messageId":`+id+`,"content":{"type":"text","text":"`+text+`"}}`,
		) + "\n"
	}
	input := chunk(`"1"`, "O") + chunk(`null`, "n") + chunk(`"1"`, "e.") + costLine(0) + "\n" + chunk(`"2"`, "Two.") +
		updateLine(`{"sessionUpdate":"tool_call","toolCallId":"c"}`) + "\n" + chunk(`"3"`, "Three.")
	for _, size := range []int{1, len(input)} {
		if got, _ := read(t, input, size); got.said() != "One.\n\nTwo.Three." {
			t.Errorf("said %q, want a blank line only between the first two messages", got.said())
		}
	}
}

func FuzzReader(f *testing.F) {
	f.Add(mixedOutput, uint8(0))
	f.Add(mixedOutput, uint8(200))
	f.Add(chunkLine("a")+chunkLine("b")+"\n\x00\xc3", uint8(3))
	f.Add(`{"params":`+strings.Repeat("[", 20_000)+"}", uint8(255))
	f.Add(
		updateLine(
			`{"sessionUpdate":"tool_call","kind":"execute","rawInput":{"command":["\u0000",1]},"_meta":7,"content":3}`,
		),
		uint8(9),
	)
	f.Add(updateLine(`{"sessionUpdate":"usage_update","size":1e99,"cost":{"amount":1e999,"currency":"USD"}}`), uint8(9))
	f.Fuzz(func(t *testing.T, input string, size uint8) {
		whole, passed := read(t, input, len(input))
		pieces, passedInPieces := read(t, input, int(size)+1)
		samePassed := reflect.DeepEqual(passed, passedInPieces)
		sameCalls := reflect.DeepEqual(updatesOfType[ToolCall](whole), updatesOfType[ToolCall](pieces))
		sameText := !utf8.ValidString(input) || whole.said() == pieces.said()
		if !samePassed || !sameCalls || !sameText {
			t.Errorf("where the input is cut changes what is read:\n%#v\n%#v", whole.updates, pieces.updates)
		}
		if !utf8.ValidString(fmt.Sprint(whole.updates)) {
			t.Errorf("broken UTF-8 in %#v", whole.updates)
		}
	})
}

func TestLongMessages(t *testing.T) {
	a := newFakeSession(t, &recorder{})
	long := strings.Repeat("x", tenMiB+1)
	request, turn := a.prompt(t.Context())
	a.send(chunkLine(long))
	if code := a.ask("vendor/extra", quote(long)).Get("error.code").Int(); code != codeNoSuchMethod {
		t.Errorf("an unknown request got the code %d, want %d", code, codeNoSuchMethod)
	}
	a.reply(request, `{"stopReason":"end_turn"}`)
	_, err := turn()
	must(t, err)
	if a.got.said() != long {
		t.Errorf("got %d bytes of %d", len(a.got.said()), len(long))
	}

	_, turn = a.prompt(t.Context())
	go func() {
		for {
			if _, err := a.out.WriteString(long); err != nil {
				return
			}
		}
	}()
	if _, err := turn(); !errors.Is(err, ErrEnded) || !strings.Contains(err.Error(), "64 MiB") {
		t.Errorf("an endless line gave %v, want ErrEnded with the limit of 64 MiB", err)
	}
}

func TestActivity(t *testing.T) {
	a := newFakeSession(t, &recorder{})
	request, turn := a.prompt(t.Context())
	for _, c := range []struct {
		update  string
		working bool
	}{
		{`"tool_call","toolCallId":"a"`, true},
		{`"tool_call","toolCallId":"b","status":"in_progress"`, true},
		{`"tool_call_update","toolCallId":"a","status":"failed"`, true},
		{`"tool_call_update","toolCallId":"b","status":"completed"`, false},
		{`"tool_call_update","toolCallId":"b","title":"Late"`, false},
		{`"tool_call","toolCallId":"a"`, true},
	} {
		before := a.conn.Activity().LastTraffic
		a.send(updateLine(`{"sessionUpdate":` + c.update + `}`))
		a.conn.Drain()
		if got := a.conn.Activity(); got.Working != c.working || got.LastTraffic.Before(before) {
			t.Errorf("after %s: got %+v, want Working to be %t and LastTraffic no earlier", c.update, got, c.working)
		}
	}
	a.reply(request, `{"stopReason":"end_turn"}`)
	if _, err := turn(); err != nil || a.conn.Activity().Working {
		t.Errorf("after the turn: got %+v, %v; want no open call and no error", a.conn.Activity(), err)
	}
}
