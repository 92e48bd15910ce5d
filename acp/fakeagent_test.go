package acp

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"testing"

	"github.com/tidwall/gjson"
)

// fakeAgent is the agent's end of a connection. A test reads the client's messages from it, and writes the agent's.
type fakeAgent struct {
	t    testing.TB
	conn *Conn         // conn is the client that is being tested.
	got  *recorder     // got is the client's handler, if that is a recorder.
	in   *bufio.Reader // in is the agent's standard input.
	out  *os.File      // out is the agent's standard output.
}

// tenMiB is the length of a line that the SDK's own connection would refuse.
const tenMiB = 10 << 20

// defaultInitializeResult describes an agent that can load sessions and use MCP servers over HTTP.
const defaultInitializeResult = `{"protocolVersion":1,"agentInfo":{"name":"fake","version":"7"},` +
	`"agentCapabilities":{"loadSession":true,"mcpCapabilities":{"http":true}}}`

// inBackground runs f in a goroutine, and returns a function that waits for its results.
func inBackground[T any](f func() (T, error)) func() (T, error) {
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

// dial starts to connect a client to a new fakeAgent. It also returns a function that waits for the connection, which
// is ready once the test has replied to the request "initialize".
func dial(t testing.TB, launch Launch, h Handler) (*fakeAgent, func() (*Conn, error)) {
	stdin, toAgent := pipeEnds(t)
	fromAgent, stdout := pipeEnds(t)
	a := &fakeAgent{t: t, in: bufio.NewReader(stdin), out: stdout}
	a.got, _ = h.(*recorder)
	return a, inBackground(func() (*Conn, error) { return Connect(t.Context(), launch, toAgent, fromAgent, h) })
}

// initializeFake returns a fakeAgent that is connected, and has no session yet.
func initializeFake(t testing.TB, launch Launch, h Handler, initializeResult string) *fakeAgent {
	a, connected := dial(t, launch, h)
	a.reply(a.expect("initialize"), initializeResult)
	conn, err := connected()
	must(t, err)
	t.Cleanup(conn.Close)
	a.conn = conn
	return a
}

// newFakeSession returns a fakeAgent with a session in /repo.
func newFakeSession(t testing.TB, h Handler) *fakeAgent {
	a := initializeFake(t, Launch{}, h, defaultInitializeResult)
	open := a.open(Setup{Dir: "/repo"})
	a.reply(a.expect("session/new"), `{"sessionId":"s"}`)
	_, err := open()
	must(t, err)
	return a
}

func (a *fakeAgent) open(setup Setup) func() (Session, error) {
	return inBackground(func() (Session, error) { return a.conn.Open(a.t.Context(), setup) })
}

// prompt begins a turn. It returns the request, and a way to wait for the turn's end.
func (a *fakeAgent) prompt(ctx context.Context) (gjson.Result, func() (Turn, error)) {
	turn := inBackground(func() (Turn, error) { return a.conn.Prompt(ctx, "go") })
	return a.expect("session/prompt"), turn
}

// turn runs a whole turn, in which the agent sends the given lines.
func (a *fakeAgent) turn(lines ...string) (Turn, error) {
	request, turn := a.prompt(a.t.Context())
	for _, line := range lines {
		a.send(line)
	}
	a.reply(request, `{"stopReason":"end_turn"}`)
	return turn()
}

// next reads the client's next message.
func (a *fakeAgent) next() gjson.Result {
	a.t.Helper()
	line, err := a.in.ReadString('\n')
	must(a.t, err)
	return gjson.Parse(line)
}

// expect reads the client's next message, which must be a call of the given method.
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

// refuse replies to a request with err, which is a JSON-RPC error object.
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
