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
	"github.com/tidwall/gjson"
)

// Conn is a connection to one agent, with at most one session open.
type Conn struct {
	launch  Launch
	handler Handler
	agent   Agent

	stdin  *os.File
	stdout *pipe
	reader reader
	rpc    rpc

	connectedAt time.Time
	// lastTraffic is the time.Duration from connectedAt to the last read or write.
	lastTraffic atomic.Int64
	// watched is the function that was given to SetWatched, or nil.
	watched atomic.Pointer[func() bool]
	// readNow tells the read loop to read at once, if it is waiting for its next periodic read. See [Conn.readOnTicks].
	readNow      chan struct{}
	readLoopDone chan struct{}

	busy        sync.Mutex    // busy is held during Open and Prompt.
	session     sdk.SessionId // session is empty until Open has succeeded.
	preface     string        // preface is put in front of the next prompt. See [Conn.UseToolCommand].
	cancelGrace time.Duration // cancelGrace is how long the agent has to end a turn that was cancelled.
	turn        *openTurn     // turn is nil between turns. It is guarded by reader.mu.
}

// Agent is an agent's name and capabilities, as it gives them when the connection starts.
type Agent struct {
	Name, Version       string
	LoadsSessions       bool // The agent can load an earlier session.
	SupportsHTTPServers bool // The agent can reach an MCP server over HTTP.
	AcceptsImages       bool // A prompt may contain images.
	AcceptsFiles        bool // A prompt may contain the contents of files.
	Steers              bool // The agent accepts a message in the middle of a turn. See [Conn.Steer].
}

// Connect initializes the connection to an agent that was started as launch says. It takes over the pipes to the
// agent's standard input and from its standard output, and closes them even if it fails. ctx limits only the
// initialization.
func Connect(ctx context.Context, launch Launch, stdin, stdout *os.File, handler Handler) (*Conn, error) {
	output, err := takePipe(stdout)
	if err != nil {
		stdin.Close()
		return nil, fmt.Errorf("read the agent's output: %w", err)
	}
	c := &Conn{
		launch:       launch,
		handler:      handler,
		stdin:        stdin,
		stdout:       output,
		connectedAt:  time.Now(),
		readNow:      make(chan struct{}, 1),
		readLoopDone: make(chan struct{}),
		cancelGrace:  defaultCancelGrace,
	}
	c.reader = reader{quirks: launch.quirks, dispatch: c.dispatch, out: batch{receiver: handler.Updates}}
	lifetime, cancel := context.WithCancelCause(context.Background())
	c.rpc = rpc{
		ctx:      lifetime,
		end:      func(cause error) { cancel(connectionEndedError(cause)) },
		write:    c.write,
		replies:  map[int64]chan gjson.Result{},
		requests: map[string]context.CancelFunc{},
	}
	go c.readLoop()
	if err := c.initialize(ctx); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// connectionEndedError wraps the cause in [ErrEnded]. A closed pipe is the usual cause, and is left out of the message.
func connectionEndedError(cause error) error {
	if errors.Is(cause, io.EOF) || errors.Is(cause, os.ErrClosed) {
		return ErrEnded
	}
	return fmt.Errorf("%w: %w", ErrEnded, cause)
}

// initialize makes ACP's first call, in which both sides give their version and their capabilities.
func (c *Conn) initialize(ctx context.Context) error {
	reply, err := c.rpc.call(ctx, sdk.AgentMethodInitialize, sdk.InitializeRequest{
		ProtocolVersion: sdk.ProtocolVersionNumber,
		ClientInfo:      &sdk.Implementation{Name: Muster, Version: musterVersion()},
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
	capabilities := reply.Get("agentCapabilities")
	c.agent = Agent{
		Name:                reply.Get("agentInfo.name").Str,
		Version:             reply.Get("agentInfo.version").Str,
		LoadsSessions:       capabilities.Get("loadSession").Bool(),
		SupportsHTTPServers: capabilities.Get("mcpCapabilities.http").Bool(),
		AcceptsImages:       capabilities.Get("promptCapabilities.image").Bool(),
		AcceptsFiles:        capabilities.Get("promptCapabilities.embeddedContext").Bool(),
		Steers:              reply.Get("_meta.steering.supported").Bool() || c.launch.quirks.pollsForSteering,
	}
	return nil
}

func musterVersion() string {
	info, _ := debug.ReadBuildInfo()
	if info == nil || info.Main.Version == "" {
		return "(devel)"
	}
	return info.Main.Version
}

// write sends a line to the agent. If the agent has exited, its last output is delivered before the connection ends.
func (c *Conn) write(line []byte) {
	c.noteTraffic()
	c.stopWaitingForTick() // The agent is likely to answer, and its answer should be read at once.
	if _, err := c.stdin.Write(line); err != nil {
		c.drain()
		c.rpc.end(io.EOF)
	}
}

func (c *Conn) noteTraffic() { c.lastTraffic.Store(int64(time.Since(c.connectedAt))) }

// Agent returns the agent's name and capabilities.
func (c *Conn) Agent() Agent { return c.agent }

// Activity shows whether a silent agent is busy or has stalled.
type Activity struct {
	LastTraffic time.Time // LastTraffic is when the agent last wrote anything, or was last written to.
	Working     bool      // A tool call of this turn has begun and has not ended.
	Asking      bool      // The agent is waiting for the handler's Permit or Elicit.
}

// Activity returns the agent's present activity. It is cheap and does not wait for the agent.
func (c *Conn) Activity() Activity {
	return Activity{
		LastTraffic: c.connectedAt.Add(time.Duration(c.lastTraffic.Load())),
		Working:     c.reader.calls.anyOpen.Load(),
		Asking:      c.rpc.hasOpenRequests(),
	}
}

// Done is closed when the connection has ended. An agent's child processes may keep its output open, so the
// caller should call Close when the agent's process exits.
func (c *Conn) Done() <-chan struct{} { return c.rpc.ctx.Done() }

// Err returns nil until the connection has ended. It then says why, with an error that matches [ErrEnded].
func (c *Conn) Err() error { return context.Cause(c.rpc.ctx) }

// Close delivers what the agent has written and closes both pipes, which asks the agent to exit. A reply that
// the agent had already sent still reaches Prompt. Close may be called at any time, and more than once. After
// both Close and Prompt have returned, the handler receives no more updates.
func (c *Conn) Close() {
	c.drain()
	c.rpc.end(os.ErrClosed)
	c.stdin.Close()
	c.stdout.close()
	<-c.readLoopDone
}
