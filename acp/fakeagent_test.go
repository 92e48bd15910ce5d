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
	p := &fakeAgent{t: t, in: bufio.NewReader(stdin), out: stdout}
	p.got, _ = h.(*recorder)
	return p, later(func() (*Conn, error) { return Connect(t.Context(), launch, toAgent, fromAgent, h) })
}

func initializeFake(t testing.TB, launch Launch, h Handler, greeting string) *fakeAgent {
	p, connected := dial(t, launch, h)
	p.reply(p.expect("initialize"), greeting)
	conn, err := connected()
	must(t, err)
	t.Cleanup(conn.Close)
	p.conn = conn
	return p
}

// opened returns a fakeAgent with a session in /repo.
func opened(t testing.TB, h Handler) *fakeAgent {
	p := initializeFake(t, Launch{}, h, capable)
	open := p.open(Setup{Dir: "/repo"})
	p.reply(p.expect("session/new"), `{"sessionId":"s"}`)
	_, err := open()
	must(t, err)
	return p
}

func (p *fakeAgent) open(setup Setup) func() (Session, error) {
	return later(func() (Session, error) { return p.conn.Open(p.t.Context(), setup) })
}

// prompt begins a turn. It returns the request, and a way to wait for the turn's end.
func (p *fakeAgent) prompt(ctx context.Context) (gjson.Result, func() (Turn, error)) {
	turn := later(func() (Turn, error) { return p.conn.Prompt(ctx, "go") })
	return p.expect("session/prompt"), turn
}

// turn plays a whole turn that consists of the lines.
func (p *fakeAgent) turn(lines ...string) (Turn, error) {
	request, turn := p.prompt(p.t.Context())
	for _, line := range lines {
		p.send(line)
	}
	p.reply(request, `{"stopReason":"end_turn"}`)
	return turn()
}

func (p *fakeAgent) next() gjson.Result {
	p.t.Helper()
	line, err := p.in.ReadString('\n')
	must(p.t, err)
	return gjson.Parse(line)
}

func (p *fakeAgent) expect(method string) gjson.Result {
	p.t.Helper()
	m := p.next()
	if m.Get("method").Str != method {
		p.t.Fatalf("got %s, want a call of %s", m.Raw, method)
	}
	return m
}

func (p *fakeAgent) send(line string) {
	p.t.Helper()
	_, err := p.out.WriteString(line + "\n")
	must(p.t, err)
}

func (p *fakeAgent) reply(to gjson.Result, result string) {
	p.send(`{"jsonrpc":"2.0","id":` + to.Get("id").Raw + `,"result":` + result + `}`)
}

func (p *fakeAgent) refuse(to gjson.Result, err string) {
	p.send(`{"jsonrpc":"2.0","id":` + to.Get("id").Raw + `,"error":` + err + `}`)
}

// ask sends a request and returns its reply.
func (p *fakeAgent) ask(method, params string) gjson.Result {
	p.send(requestLine(method, params))
	return p.next()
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
