package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"time"

	"github.com/muster/muster/acp"
	"github.com/muster/muster/runtime/agenthome"
	"github.com/muster/muster/runtime/agentinstall"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/internal/executable"
	"github.com/muster/muster/runtime/proc"
	"github.com/muster/muster/runtime/sandbox"
	"github.com/muster/muster/runtime/tools"
)

const (
	startTimeout = 2 * time.Minute
	// startGrace is how long an agent that is no longer wanted may go on starting. It may be writing its settings.
	startGrace = 2 * time.Second
)

// process is a running agent with an open session.
type process struct {
	child      *sandbox.Process
	conn       *acp.Conn
	home       *agenthome.Home // home is nil if the agent runs in the user's own home.
	musterPath string          // musterPath is the path of muster's own program, as the agent sees it.
	scratch    string          // scratch is the process's own folder, outside the workspace.
	toolAccess ToolAccess
	opened     acp.Session // opened is the session that the provider has created or loaded.
	notices    []string    // notices are for the person, and wait until the agent is announced to the run.
	screen     tail        // screen holds the end of the terminal's output.
	// logReader is conn, for the goroutine that reads the terminal. That goroutine starts before there is a connection.
	logReader atomic.Pointer[acp.Conn]
}

// launch starts the session's agent in its workspace.
func (s *session) launch(ctx context.Context) (p *process, err error) {
	if err := s.awaitMemory(ctx); err != nil {
		return nil, err
	}
	// Some agents migrate a database in the user's home when they start, and without the sandbox they all share it. The
	// first one therefore starts alone, while the others wait.
	startedFirst := false
	if s.preset().MigratesAtStart && s.workspace.currentRequest().Environment.Unconfined {
		s.w.migration.Do(func() {
			startedFirst = true
			p, err = s.spawn(ctx)
		})
	}
	if startedFirst {
		return p, err
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return s.spawn(ctx)
}

// preset returns the provider's preset. Without one, it is the zero value, whose Name is empty.
func (s *session) preset() acp.Preset {
	preset, _ := acp.Lookup(s.spec.Provider.Preset)
	return preset
}

// spawn starts the process, connects to it and opens its session. If callerCtx ends, the start still gets startGrace to
// finish.
func (s *session) spawn(callerCtx context.Context) (_ *process, err error) {
	s.w.starting.Add(1)
	defer s.w.starting.Add(-1)
	tooSlow := fmt.Errorf("it did not start within %s", startTimeout)
	ctx, cancel := context.WithTimeoutCause(context.WithoutCancel(callerCtx), startTimeout, tooSlow)
	defer cancel()
	stopWatching := context.AfterFunc(callerCtx, func() { time.AfterFunc(startGrace, cancel) })
	defer stopWatching()

	p := &process{}
	toolsWorkspace := &toolWorkspace{session: s}
	p.musterPath, err = executable.Path()
	if err != nil {
		return nil, machineFailure("start its process", err)
	}
	p.toolAccess, err = s.w.Host.RegisterAgent(tools.CallerOf(s.trace, &s.spec, toolsWorkspace))
	if err != nil {
		return nil, err
	}
	// Some agents rewrite settings files while they start. Those files are put back when spawn returns.
	for _, name := range s.preset().Repository.Rewritten {
		restore := s.preserveFile(name)
		defer restore()
	}
	err = s.connect(ctx, p)
	if err == nil {
		toolsWorkspace.conn.Store(p.conn)
		s.agentInfo = p.conn.Agent()
		err = s.open(ctx, p)
	}
	if err != nil {
		p.stop()
		return nil, p.withCrashDetails(cmp.Or(context.Cause(ctx), err))
	}
	return p, nil
}

// connect starts the agent's program, and opens the ACP connection to it.
func (s *session) connect(ctx context.Context, p *process) error {
	launch, err := s.startChild(p)
	if err != nil {
		return err
	}
	p.conn, err = acp.Connect(ctx, launch, p.child.Stdin, p.child.Stdout, &listener{session: s})
	if err != nil {
		return err
	}
	p.logReader.Store(p.conn)
	p.conn.SetWatched(func() bool { return s.w.Host.Watched(s.trace, string(s.spec.Agent)) })
	go func() {
		<-p.child.Done()
		p.conn.Close()
	}()
	return nil
}

// startChild starts the agent's program in its sandbox, and returns how it was launched. For a remote agent, the
// program is muster's own bridge from ACP to the protocol A2A.
func (s *session) startChild(p *process) (acp.Launch, error) {
	argv := agentinstall.Command(s.workspace.currentRequest().env, s.spec.Provider)
	if remote := s.spec.Provider.A2A; remote != "" {
		argv = []string{p.musterPath, "a2a", "bridge", remote}
	}
	plan := launchPlan{session: s, process: p, preset: s.preset(), argv: argv}
	policy, launch, err := plan.build()
	if err != nil {
		return launch, err
	}
	s.policy.Store(policy)
	p.notices = launch.Notices
	p.child, err = policy.Start(proc.Spec{
		Argv:   launch.Command(argv),
		Agent:  true,
		Output: io.MultiWriter(s.rec.terminal(), writerFunc(p.readTerminal)),
	})
	if errors.Is(err, exec.ErrNotFound) {
		return launch, providerError{err}
	}
	return launch, machineFailure("start its process", err)
}

// open opens the session. Unless the agent is in a conversation with a person, it then makes sure that the agent can
// call muster's tools.
func (s *session) open(ctx context.Context, p *process) (err error) {
	p.opened, err = p.conn.Open(ctx, acp.Setup{
		Dir:          s.workspace.slot.Dir,
		Paths:        s.policy.Load(),
		Servers:      s.mcpServers(p),
		Previous:     s.spec.Load,
		PreviousCost: s.spec.Cost,
	})
	if err != nil {
		return err
	}
	p.notices = append(p.notices, p.opened.Notices...)
	if p.opened.Loaded {
		s.conversationBytes = s.spec.Used * bytesPerToken
	}
	if s.spec.Talking {
		return nil // The agent needs no tool to reply, and the person is waiting.
	}
	return s.provideTools(ctx, p)
}

// mcpServers returns muster's own MCP server, and then those that are configured for the agent.
func (s *session) mcpServers(p *process) []acp.Server {
	servers := []acp.Server{{
		Name:    acp.Muster,
		URL:     p.toolAccess.URL,
		Headers: map[string]string{"Authorization": "Bearer " + p.toolAccess.Token},
		Command: []string{p.musterPath, "mcp"},
		Env:     map[string]string{tools.URLVar: p.toolAccess.URL, tools.TokenVar: p.toolAccess.Token},
	}}
	for _, server := range s.spec.MCPServers {
		servers = append(servers, acp.Server{
			Name:    server.Name,
			URL:     server.URL,
			Headers: s.workspace.expand(server.Headers),
			Command: server.Command,
			Env:     s.workspace.expand(server.Env),
		})
	}
	return servers
}

func (p *process) readTerminal(output []byte) {
	p.screen.add(string(output))
	if conn := p.logReader.Load(); conn != nil {
		conn.ReadLog(output)
	}
}

func (p *process) ended() bool { return p.conn.Err() != nil }

// stop ends the process and everything that it started. It may be called more than once, and on nil.
func (p *process) stop() {
	if p == nil {
		return
	}
	defer p.toolAccess.Revoke()
	if p.child != nil {
		p.child.Stop()
	}
	if p.conn != nil {
		p.conn.Close()
	}
	p.home.Close()
	_ = os.RemoveAll(p.scratch) // What cannot be removed now goes when the workspace is released.
}

// withCrashDetails adds to an error what the process last printed, if the error means a crash. The process must have
// been stopped.
func (p *process) withCrashDetails(err error) error {
	if p.child == nil || outcomeOf(err) != core.Crashed {
		return err
	}
	screen := strings.TrimSpace(p.screen.take())
	// errors.Is would also match an error that adds a cause to ErrEnded, and that cause must be kept.
	if err.Error() == acp.ErrEnded.Error() {
		// The agent reported no error over ACP, so its terminal says more than err does.
		exit := p.child.Wait()
		message := fmt.Sprintf("%s\nIt ended with %s.", screen, exit)
		return errors.New(strings.TrimSpace(message))
	}
	return fmt.Errorf("%w\n%s", err, screen)
}
