package acp

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/acp/failure"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestPromptReturnsAfterItsUpdates(t *testing.T) {
	a := newFakeSession(t, &recorder{})
	var lines, want strings.Builder
	const chunks = 20_000
	for i := range chunks {
		lines.WriteString(chunkLine(fmt.Sprintln(i)) + "\n")
		fmt.Fprintln(&want, i)
	}
	turn, err := a.turn(lines.String())
	must(t, err)
	if a.got.said() != want.String() || turn != (Turn{Stop: EndTurn}) {
		t.Errorf("got %+v and %d bytes, want %d", turn, len(a.got.said()), want.Len())
	}
	if n := len(updatesOfType[Message](a.got)); n > chunks/10 {
		t.Errorf("%d chunks came as %d messages, want them joined into at most a tenth as many", chunks, n)
	}
}

func TestAReplyJustBeforeExitIsKept(t *testing.T) {
	const tries = 100 // The reply races with the exit.
	for i := range tries {
		a := newFakeSession(t, &recorder{})
		request, turn := a.prompt(t.Context())
		reply := `{"id":` + request.Get("id").Raw + `,"result":{"stopReason":"end_turn"}}`
		if i%2 == 1 { // The reply must be kept with and without its final newline.
			reply += "\n"
		}
		_, err := a.out.WriteString(reply)
		must(t, err)
		a.out.Close()
		a.conn.Close()
		if got, err := turn(); err != nil || got.Stop != EndTurn {
			t.Fatalf("got %+v, %v; want end_turn", got, err)
		}
	}
}

func TestAnExitEndsTheTurnAndItsRequests(t *testing.T) {
	withdrawn := make(chan struct{})
	a := newFakeSession(t, &recorder{decide: func(ctx context.Context, _ Request) bool {
		<-ctx.Done()
		close(withdrawn)
		return true
	}})
	_, turn := a.prompt(t.Context())
	a.send(requestLine("session/request_permission", permissionParams(`{"toolCallId":"c"}`)))
	eventually(t, "it asks", func() bool { return len(a.got.takeRequests()) > 0 })
	a.out.Close()
	if _, err := turn(); !errors.Is(err, ErrEnded) {
		t.Errorf("got %v, want ErrEnded", err)
	}
	<-withdrawn
	if _, err := a.conn.Prompt(t.Context(), "more"); !errors.Is(err, ErrEnded) {
		t.Errorf("a later prompt got %v, want ErrEnded", err)
	}
}

func TestCancelAnswersOpenRequests(t *testing.T) {
	a := newFakeSession(t, &recorder{decide: allowAfterCancel})
	ctx, cancel := context.WithCancel(t.Context())
	request, turn := a.prompt(ctx)
	a.send(requestLine("session/request_permission", permissionParams(`{"toolCallId":"c"}`)))
	eventually(t, "it asks", func() bool { return a.conn.Activity().Asking })
	if _, err := a.conn.Prompt(t.Context(), "another"); !errors.Is(err, errBusy) {
		t.Errorf("a second prompt got %v, want errBusy", err)
	}
	cancel()
	sent := a.next().Raw + a.next().Raw // The two messages may come in either order.
	if !strings.Contains(sent, `"outcome":"cancelled"`) || !strings.Contains(sent, "session/cancel") {
		t.Errorf("sent %s, want a cancelled outcome and session/cancel", sent)
	}
	a.reply(request, `{"stopReason":"end_turn"}`)
	if got, err := turn(); err != nil || got.Stop != Cancelled {
		t.Errorf("got %+v, %v; want a cancelled turn", got, err)
	}
}

func TestCancelMarksTheCallsThatAreLeftOpen(t *testing.T) {
	a := newFakeSession(t, &recorder{})
	ctx, cancel := context.WithCancel(t.Context())
	request, turn := a.prompt(ctx)
	a.send(updateLine(`{"sessionUpdate":"tool_call","toolCallId":"left"}`))
	a.send(updateLine(`{"sessionUpdate":"tool_call","toolCallId":"ended"}`))
	cancel()
	a.expect("session/cancel")
	a.send(updateLine(`{"sessionUpdate":"tool_call_update","toolCallId":"ended","status":"completed"}`))
	a.reply(request, `{"stopReason":"cancelled"}`)
	_, err := turn()
	must(t, err)
	last := map[string]Status{}
	for _, call := range updatesOfType[ToolCall](a.got) {
		last[call.ID] = call.Status
	}
	if last["left"] != Abandoned || last["ended"] != Completed {
		t.Errorf("the calls ended as %v, want the open one abandoned and the other completed", last)
	}
}

func TestARefusalIsShown(t *testing.T) {
	a := newFakeSession(t, &recorder{})
	request, turn := a.prompt(t.Context())
	a.reply(request, `{"stopReason":"refusal"}`)
	_, err := turn()
	notices := updatesOfType[Notice](a.got)
	if err != nil || len(notices) != 1 || !strings.Contains(string(notices[0]), "refused") {
		t.Errorf("got %q, %v; want one notice of the refusal and no error", notices, err)
	}
}

func TestAnAgentThatReadsNothingIsGivenUp(t *testing.T) {
	a := newFakeSession(t, &recorder{})
	a.conn.cancelGrace = 20 * time.Millisecond
	ctx, cancel := context.WithCancel(t.Context())
	long := strings.Repeat("more than a pipe holds", 1<<16)
	turn := inBackground(func() (Turn, error) { return a.conn.Prompt(ctx, long) })
	_, err := a.in.ReadByte() // This waits until the client has begun to write the prompt.
	must(t, err)
	cancel()
	if _, err := turn(); !errors.Is(err, ErrEnded) || !strings.Contains(err.Error(), "did not stop") {
		t.Errorf("got %v, want ErrEnded because the agent did not stop", err)
	}
}

func TestErrorsAreClassifiedInTheProvidersWords(t *testing.T) {
	a := newFakeSession(t, &recorder{})
	for _, c := range []struct {
		reply, words string
		class        error
	}{
		{`{"code":-32602,"message":"No"}`, "No", nil},
		{`{"code":-32000,"message":"Please sign up"}`, "Please sign up", failure.ErrLoggedOut},
		{`{"code":-32603,"message":"Internal error","data":{"details":"401 Incorrect key"}}`, "Internal error: 401 Incorrect key", failure.ErrLoggedOut},
		{`{"code":-32603,"message":"Failed","data":{"errorKind":"rate_limit"}}`, "Failed", failure.ErrBusy},
	} {
		request, turn := a.prompt(t.Context())
		a.refuse(request, c.reply)
		_, err := turn()
		if err == nil || err.Error() != c.words || !errors.Is(errors.Unwrap(err), c.class) {
			t.Errorf("%s gave %q of class %v, want %q of class %v", c.reply, err, errors.Unwrap(err), c.words, c.class)
		}
	}
}

func TestTextIsAnErrorOnlyWithAMarkerOrAsANotice(t *testing.T) {
	a := newFakeSession(t, &recorder{})
	words := chunkLine("exceeded retry limit, last status: 429 Too Many Requests\n\n")
	marker := updateLine(
		`{"sessionUpdate":"session_info_update","_meta":{"codex":{"threadStatus":{"type":"systemError"}}}}`,
	)
	_, err := a.turn(marker, words)
	if !errors.Is(err, failure.ErrBusy) || !strings.HasPrefix(err.Error(), "exceeded retry") {
		t.Errorf("with the marker: got %v, want ErrBusy with the agent's text", err)
	}
	if _, err := a.turn(chunkLine("You've hit your "), chunkLine("limit")); !errors.Is(err, failure.ErrUsageLimit) {
		t.Errorf("with a provider's notice: got %v, want ErrUsageLimit", err)
	}
	if _, err := a.turn(chunkLine("The server now answers 429 Too Many Requests.")); err != nil {
		t.Errorf("with a model's own words: got %v, want no error", err)
	}
}

func TestRetriesThatCannotSucceedEndTheTurn(t *testing.T) {
	a := newFakeSession(t, &recorder{})
	retry := func(attempt, status int) string {
		return fmt.Sprintf(`{"method":"_claude/sdkMessage","params":{"message":`+
			`{"subtype":"api_retry","attempt":%d,"error_status":%d,"error":"unknown"}}}`, attempt, status)
	}
	// The status 401 means a refused key, which may be retried once. The status 529 means an overloaded server.
	if _, err := a.turn(retry(1, 401), retry(2, 529)); err != nil || len(updatesOfType[Notice](a.got)) != 2 {
		t.Errorf("retries that may succeed gave %v and %q, want no error and two notices",
			err, updatesOfType[Notice](a.got))
	}
	request, turn := a.prompt(t.Context())
	a.send(retry(1, 401) + "\n" + retry(2, 401))
	a.expect("session/cancel")
	a.reply(request, `{"stopReason":"cancelled"}`)
	if _, err := turn(); !errors.Is(err, failure.ErrLoggedOut) {
		t.Errorf("got %v, want ErrLoggedOut", err)
	}
}

func TestOnlyALongDelayChangesTheClassOfARetriedBillingError(t *testing.T) {
	for delay, want := range map[string]error{
		``:                          failure.ErrOutOfCredit,
		`,"retry_delay_ms":0`:       failure.ErrOutOfCredit,
		`,"retry_delay_ms":500`:     failure.ErrOutOfCredit,
		`,"retry_delay_ms":3600000`: failure.ErrUsageLimit,
	} {
		a := newFakeSession(t, &recorder{})
		retry := `{"method":"_claude/sdkMessage","params":{"message":` +
			`{"subtype":"api_retry","error_status":400,"error":"billing_error"` + delay + `}}}`
		request, turn := a.prompt(t.Context())
		a.send(strings.Repeat(retry+"\n", maxRetries) + retry)
		a.expect("session/cancel")
		a.reply(request, `{"stopReason":"cancelled"}`)
		if _, err := turn(); !errors.Is(err, want) {
			t.Errorf("with %q: got the class %q, want %q", delay, errors.Unwrap(err), want)
		}
	}
}

func TestTokensAreCountedOnce(t *testing.T) {
	call := updateLine(`{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":""},` +
		`"_meta":{"usage":{"inputTokens":10,"outputTokens":2,"totalTokens":12}}}`)
	for _, c := range []struct {
		lines, usage string
		want         Tokens
	}{
		// The total shows that the input leaves out the cache's reads and writes.
		{"", `{"inputTokens":10,"outputTokens":2,"cachedReadTokens":5,"cachedWriteTokens":3,"totalTokens":20}`,
			Tokens{Input: 13, Cached: 5, Output: 2}},
		// The input includes the cached tokens, and the output leaves out the reasoning.
		{"", `{"inputTokens":10,"outputTokens":2,"cachedReadTokens":4,"thoughtTokens":1,"totalTokens":13}`,
			Tokens{Input: 6, Cached: 4, Output: 3}},
		// The input leaves out the cached tokens, and the output includes the reasoning.
		{"", `{"inputTokens":10,"outputTokens":5,"cachedReadTokens":4,"thoughtTokens":1,"totalTokens":19}`,
			Tokens{Input: 10, Cached: 4, Output: 5}},
		// The reasoning is larger than the output, so neither the output nor the total includes it.
		{"", `{"inputTokens":10,"outputTokens":2,"thoughtTokens":7,"totalTokens":12}`,
			Tokens{Input: 10, Cached: 0, Output: 9}},
		// The reply repeats the tokens that were reported for each model call.
		{call + "\n" + call, `{"inputTokens":20,"outputTokens":4,"totalTokens":24}`,
			Tokens{Input: 20, Cached: 0, Output: 4}},
	} {
		a := newFakeSession(t, &recorder{})
		request, turn := a.prompt(t.Context())
		a.send(c.lines)
		a.reply(request, `{"stopReason":"end_turn","usage":`+c.usage+`}`)
		_, err := turn()
		must(t, err)
		if got := a.got.tokens(); got != c.want {
			t.Errorf("%s: got %+v, want %+v", c.usage, got, c.want)
		}
	}
}
