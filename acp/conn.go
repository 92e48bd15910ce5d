package acp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	sdk "github.com/coder/acp-go-sdk"
)

// Conn is a connection to one agent, with at most one session open.
type Conn struct {
	launch  Launch
	handler Handler
	agent   Agent

	stdin  *os.File
	stdout *pipe
	reader reader
	link   link

	began   time.Time
	heard   atomic.Int64 // the time from began to the last output
	watched atomic.Pointer[func() bool]
	hurried chan struct{}
	pumped  chan struct{} // closed when the pump has returned

	busy    sync.Mutex // held for Open and Prompt
	session sdk.SessionId
	grace   time.Duration   // for a cancelled turn
	turn    context.Context // ends with the turn, or is nil; guarded by reader.mu

	ending sync.Once
	done   chan struct{}
	err    error // set before done is closed
}

// Agent is what an agent says of itself.
type Agent struct {
	Name, Version string
	Loads         bool // it can load an earlier session
	HTTP          bool // it can reach an MCP server over HTTP
}

// Connect greets an agent that was started as launch says. It takes over the
// pipes to the agent's standard input and from its standard output, and closes
// them even if it fails. ctx bounds the greeting only.
func Connect(ctx context.Context, launch Launch, stdin, stdout *os.File, h Handler) (*Conn, error) {
	output, err := takePipe(stdout)
	if err != nil {
		stdin.Close()
		return nil, fmt.Errorf("read the agent's output: %w", err)
	}
	c := &Conn{
		launch: launch, handler: h, stdin: stdin, stdout: output, began: time.Now(), grace: cancelGrace,
		hurried: make(chan struct{}, 1), pumped: make(chan struct{}), done: make(chan struct{}),
	}
	c.reader.quirks, c.reader.pass, c.reader.out.to = launch.quirks, c.pass, h.Updates
	c.startLink()
	go c.pump()
	if err := c.initialize(ctx); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Conn) initialize(ctx context.Context) error {
	reply, err := c.call(ctx, sdk.AgentMethodInitialize, sdk.InitializeRequest{
		ProtocolVersion: sdk.ProtocolVersionNumber,
		ClientInfo:      &sdk.Implementation{Name: Muster, Version: ownVersion()},
		ClientCapabilities: sdk.ClientCapabilities{
			Elicitation: &sdk.ElicitationCapabilities{Form: &sdk.ElicitationFormCapabilities{}},
		},
	})
	if err != nil {
		return err
	}
	if version := reply.Get("protocolVersion"); version.Int() != sdk.ProtocolVersionNumber {
		return fmt.Errorf("the agent speaks version %s of ACP, and muster speaks version %d",
			cmp.Or(version.Raw, "unknown"), sdk.ProtocolVersionNumber)
	}
	c.agent = Agent{
		Name:    reply.Get("agentInfo.name").Str,
		Version: reply.Get("agentInfo.version").Str,
		Loads:   reply.Get("agentCapabilities.loadSession").Bool(),
		HTTP:    reply.Get("agentCapabilities.mcpCapabilities.http").Bool(),
	}
	return nil
}

func ownVersion() string {
	info, _ := debug.ReadBuildInfo()
	return cmp.Or(cmp.Or(info, &debug.BuildInfo{}).Main.Version, "(devel)")
}

// Agent returns what the agent said of itself.
func (c *Conn) Agent() Agent { return c.agent }

// Activity tells a stalled agent from a busy one.
type Activity struct {
	Heard   time.Time // when it last wrote anything, or was last written to
	Working bool      // a tool call of this turn has begun and not ended
	Asking  bool      // it is waiting for the handler's Permit or Elicit
}

// Activity is cheap and never blocks.
func (c *Conn) Activity() Activity {
	return Activity{
		Heard:   c.began.Add(time.Duration(c.heard.Load())),
		Working: c.reader.calls.open.Load() > 0,
		Asking:  c.link.asking.Load() > 0,
	}
}

// Done is closed when the connection has ended. An agent's children may hold
// its output open, so when its process exits the caller should call Close.
func (c *Conn) Done() <-chan struct{} { return c.done }

// Err says why the connection ended, with an error that matches [ErrEnded].
// Until it has, Err returns nil.
func (c *Conn) Err() error {
	select {
	case <-c.done:
		return c.err
	default:
		return nil
	}
}

// Close delivers what the agent has written, and closes both pipes, which asks
// it to exit. A reply that it had sent still reaches Prompt. Close may be called
// at any time and again. Once it and Prompt have returned, Updates is not called.
func (c *Conn) Close() {
	c.drain()
	c.end(os.ErrClosed)
	c.stdin.Close()
	c.stdout.close()
	<-c.pumped
	c.link.stop()
}

func (c *Conn) end(cause error) {
	c.ending.Do(func() {
		c.err = fmt.Errorf("%w: %w", ErrEnded, cause)
		if errors.Is(cause, io.EOF) || errors.Is(cause, os.ErrClosed) {
			c.err = ErrEnded
		}
		close(c.done)
	})
}
