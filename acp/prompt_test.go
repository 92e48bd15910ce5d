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
	p := opened(t, &recorder{})
	var lines, want strings.Builder
	for i := range 20_000 {
		lines.WriteString(chunkLine(fmt.Sprintln(i)) + "\n")
		fmt.Fprintln(&want, i)
	}
	turn, err := p.turn(lines.String())
	must(t, err)
	if p.got.said() != want.String() || turn != (Turn{Stop: EndTurn}) {
		t.Errorf("got %+v and %d bytes, want %d", turn, len(p.got.said()), want.Len())
	}
	if n := len(all[Message](p.got)); n > 2000 {
		t.Errorf("a burst came as %d messages", n)
	}
}

func TestAReplyJustBeforeExitIsKept(t *testing.T) {
	for i := range 100 {
		p := opened(t, &recorder{})
		request, turn := p.prompt(t.Context())
		_, err := p.out.WriteString(`{"id":` + request.Get("id").Raw + `,"result":{"stopReason":"end_turn"}}` + "\n"[:i%2])
		must(t, err)
		p.out.Close()
		p.conn.Close()
		if got, err := turn(); err != nil || got.Stop != EndTurn {
			t.Fatalf("got %+v, %v", got, err)
		}
	}
}

func TestAnExitEndsTheTurnAndItsRequests(t *testing.T) {
	withdrawn := make(chan struct{})
	p := opened(
		t,
		&recorder{decide: func(ctx context.Context, _ Request) bool { <-ctx.Done(); close(withdrawn); return true }},
	)
	_, turn := p.prompt(t.Context())
	p.send(requestLine("session/request_permission", permissionParams(`{"toolCallId":"c"}`)))
	eventually(t, "it asks", func() bool { return len(p.got.asked()) > 0 })
	p.out.Close()
	if _, err := turn(); !errors.Is(err, ErrEnded) {
		t.Errorf("got %v", err)
	}
	<-withdrawn
	if _, err := p.conn.Prompt(t.Context(), "more"); !errors.Is(err, ErrEnded) {
		t.Errorf("a later prompt got %v", err)
	}
}

func TestCancelAnswersOpenRequests(t *testing.T) {
	p := opened(t, &recorder{decide: func(ctx context.Context, _ Request) bool { <-ctx.Done(); return true }})
	ctx, cancel := context.WithCancel(t.Context())
	request, turn := p.prompt(ctx)
	p.send(requestLine("session/request_permission", permissionParams(`{"toolCallId":"c"}`)))
	eventually(t, "it asks", func() bool { return p.conn.Activity().Asking })
	if _, err := p.conn.Prompt(t.Context(), "another"); !errors.Is(err, errBusy) {
		t.Errorf("a second prompt got %v", err)
	}
	cancel()
	sent := p.next().Raw + p.next().Raw
	if !strings.Contains(sent, `"outcome":"cancelled"`) || !strings.Contains(sent, "session/cancel") {
		t.Errorf("sent %s", sent)
	}
	p.reply(request, `{"stopReason":"end_turn"}`)
	if got, err := turn(); err != nil || got.Stop != Cancelled {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestCancelMarksTheCallsThatAreLeftOpen(t *testing.T) {
	p := opened(t, &recorder{})
	ctx, cancel := context.WithCancel(t.Context())
	request, turn := p.prompt(ctx)
	p.send(updateLine(`{"sessionUpdate":"tool_call","toolCallId":"left"}`))
	p.send(updateLine(`{"sessionUpdate":"tool_call","toolCallId":"ended"}`))
	cancel()
	p.expect("session/cancel")
	p.send(updateLine(`{"sessionUpdate":"tool_call_update","toolCallId":"ended","status":"completed"}`))
	p.reply(request, `{"stopReason":"cancelled"}`)
	_, err := turn()
	must(t, err)
	last := map[string]Status{}
	for _, call := range all[ToolCall](p.got) {
		last[call.ID] = call.Status
	}
	if last["left"] != Abandoned || last["ended"] != Completed {
		t.Errorf("the calls ended as %v", last)
	}
}

func TestARefusalIsShown(t *testing.T) {
	p := opened(t, &recorder{})
	request, turn := p.prompt(t.Context())
	p.reply(request, `{"stopReason":"refusal"}`)
	_, err := turn()
	if notices := all[Notice](p.got); err != nil || len(notices) != 1 || !strings.Contains(string(notices[0]), "refused") {
		t.Errorf("got %q, %v", notices, err)
	}
}

func TestAnAgentThatReadsNothingIsGivenUp(t *testing.T) {
	p := opened(t, &recorder{})
	p.conn.cancelGrace = 20 * time.Millisecond
	ctx, cancel := context.WithCancel(t.Context())
	turn := later(func() (Turn, error) { return p.conn.Prompt(ctx, strings.Repeat("more than a pipe holds", 1<<16)) })
	_, err := p.in.ReadByte()
	must(t, err)
	cancel()
	if _, err := turn(); !errors.Is(err, ErrEnded) || !strings.Contains(err.Error(), "did not stop") {
		t.Errorf("got %v", err)
	}
}

func TestErrorsAreClassifiedInTheProvidersWords(t *testing.T) {
	p := opened(t, &recorder{})
	for _, c := range []struct {
		reply, words string
		class        error
	}{
		{`{"code":-32602,"message":"No"}`, "No", nil},
		{`{"code":-32000,"message":"Please sign up"}`, "Please sign up", failure.ErrLoggedOut},
		{`{"code":-32603,"message":"Internal error","data":{"details":"401 Incorrect key"}}`, "Internal error: 401 Incorrect key", failure.ErrLoggedOut},
		{`{"code":-32603,"message":"Failed","data":{"errorKind":"rate_limit"}}`, "Failed", failure.ErrBusy},
	} {
		request, turn := p.prompt(t.Context())
		p.refuse(request, c.reply)
		_, err := turn()
		if err == nil || err.Error() != c.words || !errors.Is(errors.Unwrap(err), c.class) {
			t.Errorf("%s gave %q of class %v", c.reply, err, errors.Unwrap(err))
		}
	}
}

func TestTextIsAnErrorOnlyWithAMarkerOrAsANotice(t *testing.T) {
	p := opened(t, &recorder{})
	words := chunkLine("exceeded retry limit, last status: 429 Too Many Requests\n\n")
	marker := updateLine(
		`{"sessionUpdate":"session_info_update","_meta":{"codex":{"threadStatus":{"type":"systemError"}}}}`,
	)
	if _, err := p.turn(
		marker,
		words,
	); !errors.Is(err, failure.ErrBusy) ||
		!strings.HasPrefix(err.Error(), "exceeded retry") {
		t.Errorf("with the marker: %v", err)
	}
	if _, err := p.turn(chunkLine("You've hit your "), chunkLine("limit")); !errors.Is(err, failure.ErrUsageLimit) {
		t.Errorf("with a provider's notice: %v", err)
	}
	if _, err := p.turn(chunkLine("The server now answers 429 Too Many Requests.")); err != nil {
		t.Errorf("with a model's own words: %v", err)
	}
}

func TestHopelessRetriesEndTheTurn(t *testing.T) {
	p := opened(t, &recorder{})
	retry := func(attempt, status int) string {
		return fmt.Sprintf(`{"method":"_claude/sdkMessage","params":{"message":`+
			`{"subtype":"api_retry","attempt":%d,"error_status":%d,"error":"unknown"}}}`, attempt, status)
	}
	if _, err := p.turn(retry(1, 401), retry(2, 529)); err != nil || len(all[Notice](p.got)) != 2 {
		t.Errorf("retries that may succeed gave %v and %q", err, all[Notice](p.got))
	}
	request, turn := p.prompt(t.Context())
	p.send(retry(1, 401) + "\n" + retry(2, 401))
	p.expect("session/cancel")
	p.reply(request, `{"stopReason":"cancelled"}`)
	if _, err := turn(); !errors.Is(err, failure.ErrLoggedOut) {
		t.Errorf("got %v", err)
	}
}

func TestTokensAreCountedOnce(t *testing.T) {
	call := updateLine(`{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":""},` +
		`"_meta":{"usage":{"inputTokens":10,"outputTokens":2,"totalTokens":12}}}`)
	for _, c := range []struct {
		lines, usage string
		want         Tokens
	}{
		{"", `{"inputTokens":10,"outputTokens":2,"cachedReadTokens":5,"cachedWriteTokens":3,"totalTokens":20}`, Tokens{13, 5, 2}},
		{"", `{"inputTokens":10,"outputTokens":2,"cachedReadTokens":4,"thoughtTokens":1,"totalTokens":13}`, Tokens{6, 4, 3}},
		{"", `{"inputTokens":10,"outputTokens":5,"cachedReadTokens":4,"thoughtTokens":1,"totalTokens":19}`, Tokens{10, 4, 5}},
		{"", `{"inputTokens":10,"outputTokens":2,"thoughtTokens":7,"totalTokens":12}`, Tokens{10, 0, 9}},
		{call + "\n" + call, `{"inputTokens":20,"outputTokens":4,"totalTokens":24}`, Tokens{20, 0, 4}},
	} {
		p := opened(t, &recorder{})
		request, turn := p.prompt(t.Context())
		p.send(c.lines)
		p.reply(request, `{"stopReason":"end_turn","usage":`+c.usage+`}`)
		_, err := turn()
		must(t, err)
		if got := p.got.tokens(); got != c.want {
			t.Errorf("%s: got %+v, want %+v", c.usage, got, c.want)
		}
	}
}
