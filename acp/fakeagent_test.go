package acp

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"testing"

	"github.com/tidwall/gjson"
)

// fakeAgent is the agent's end of a connection, which a test plays by hand.
type fakeAgent struct {
	t    testing.TB
	conn *Conn
	got  *recorder
	in   *bufio.Reader
	out  *os.File
}

// tenMiB is the length of a line that the SDK's own connection would refuse.
const tenMiB = 10 << 20

const capable = `{"protocolVersion":1,"agentInfo":{"name":"fake","version":"7"},` +
	`"agentCapabilities":{"loadSession":true,"mcpCapabilities":{"http":true}}}`

// later runs f in a goroutine, and returns a function that waits for its results.
func later[T any](f func() (T, error)) func() (T, error) {
	var result T
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = f()
		done <- err
	}()
	return func() (T, error) {
		err := <-done
		return result, err
	}
}

func dial(t testing.TB, launch Launch, h Handler) (*fakeAgent, func() (*Conn, error)) {
	stdin, toAgent := pipeEnds(t)
	fromAgent, stdout := pipeEnds(t)
	a := &fakeAgent{t: t, in: bufio.NewReader(stdin), out: stdout}
	a.got, _ = h.(*recorder)
	return a, later(func() (*Conn, error) { return Connect(t.Context(), launch, toAgent, fromAgent, h) })
}

func initializeFake(t testing.TB, launch Launch, h Handler, greeting string) *fakeAgent {
	a, connected := dial(t, launch, h)
	a.reply(a.expect("initialize"), greeting)
	conn, err := connected()
	must(t, err)
	t.Cleanup(conn.Close)
	a.conn = conn
	return a
}

// opened returns a fakeAgent with a session in /repo.
func opened(t testing.TB, h Handler) *fakeAgent {
	a := initializeFake(t, Launch{}, h, capable)
	open := a.open(Setup{Dir: "/repo"})
	a.reply(a.expect("session/new"), `{"sessionId":"s"}`)
	_, err := open()
	must(t, err)
	return a
}

func (a *fakeAgent) open(setup Setup) func() (Session, error) {
	return later(func() (Session, error) { return a.conn.Open(a.t.Context(), setup) })
}

// prompt begins a turn. It returns the request, and a way to wait for the turn's end.
func (a *fakeAgent) prompt(ctx context.Context) (gjson.Result, func() (Turn, error)) {
	turn := later(func() (Turn, error) { return a.conn.Prompt(ctx, "go") })
	return a.expect("session/prompt"), turn
}

// turn plays a whole turn that consists of the lines.
func (a *fakeAgent) turn(lines ...string) (Turn, error) {
	request, turn := a.prompt(a.t.Context())
	for _, line := range lines {
		a.send(line)
	}
	a.reply(request, `{"stopReason":"end_turn"}`)
	return turn()
}

func (a *fakeAgent) next() gjson.Result {
	a.t.Helper()
	line, err := a.in.ReadString('\n')
	must(a.t, err)
	return gjson.Parse(line)
}

func (a *fakeAgent) expect(method string) gjson.Result {
	a.t.Helper()
	m := a.next()
	if m.Get("method").Str != method {
		a.t.Fatalf("got %s, want a call of %s", m.Raw, method)
	}
	return m
}

func (a *fakeAgent) send(line string) {
	a.t.Helper()
	_, err := a.out.WriteString(line + "\n")
	must(a.t, err)
}

func (a *fakeAgent) reply(to gjson.Result, result string) {
	a.send(`{"jsonrpc":"2.0","id":` + to.Get("id").Raw + `,"result":` + result + `}`)
}

func (a *fakeAgent) refuse(to gjson.Result, err string) {
	a.send(`{"jsonrpc":"2.0","id":` + to.Get("id").Raw + `,"error":` + err + `}`)
}

// ask sends a request and returns its reply.
func (a *fakeAgent) ask(method, params string) gjson.Result {
	a.send(requestLine(method, params))
	return a.next()
}

func requestLine(method, params string) string {
	return `{"jsonrpc":"2.0","id":0,"method":"` + method + `","params":` + params + `}`
}

func updateLine(update string) string {
	return `{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":` + update + `}}`
}

func chunkLine(text string) string {
	return updateLine(`{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":` + quote(text) + `}}`)
}

func costLine(total float64) string {
	return updateLine(
		fmt.Sprintf(`{"sessionUpdate":"usage_update","used":1,"size":9,"cost":{"amount":%g,"currency":"USD"}}`, total),
	)
}
