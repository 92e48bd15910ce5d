package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/acp"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/proc"
	"github.com/muster/muster/runtime/tools"
)

const (
	startTimeout = 2 * time.Minute
	startGrace   = 2 * time.Second
	// A session opens even when the MCP server is out of reach, so the tools are
	// waited for. An agent that is no preset may not list them until it is prompted.
	presetListing = 30 * time.Second
	otherListing  = 2 * time.Second
)

// process is a running agent with an open session.
type process struct {
	child   *proc.Process
	conn    *acp.Conn
	pass    ToolAccess
	opened  acp.Session
	notices []string
	screen  tail // of its terminal
}

// launch starts the session's agent in its workspace.
func (s *session) launch(ctx context.Context) (p *process, err error) {
	if err := s.awaitMemory(ctx); err != nil {
		return nil, err
	}
	first := false
	if preset, _ := acp.Lookup(s.spec.Provider.Preset); preset.MigratesAtStart {
		// The others wait, for no longer than one start can take.
		s.w.migration.Do(func() {
			first = true
			p, err = s.spawn(ctx)
		})
	}
	if first {
		return p, err
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return s.spawn(ctx)
}

func (s *session) spawn(ctx context.Context) (_ *process, err error) {
	s.w.starting.Add(1)
	defer s.w.starting.Add(-1)
	// An agent that is no longer wanted may finish starting, since it writes its own settings meanwhile.
	wanted := ctx
	ctx, cancel := context.WithTimeoutCause(
		context.WithoutCancel(ctx),
		startTimeout,
		fmt.Errorf("it did not start within %s", startTimeout),
	)
	defer cancel()
	defer context.AfterFunc(wanted, func() { time.AfterFunc(startGrace, cancel) })()

	p, desk := &process{}, &toolWorkspace{session: s}
	guest := tools.Caller{
		Trace:     s.trace,
		Agent:     s.spec.Agent,
		Role:      s.spec.Role,
		Delegates: s.spec.Delegates,
		Workspace: desk,
	}
	p.pass, err = s.w.Host.RegisterAgent(guest)
	if err != nil {
		return nil, err
	}
	err = s.connect(ctx, p)
	if err == nil {
		desk.conn.Store(p.conn)
		s.greeted = p.conn.Agent()
		err = s.open(ctx, p)
	}
	if err != nil {
		p.stop()
		return nil, p.explain(cmp.Or(context.Cause(ctx), err))
	}
	return p, nil
}

func (s *session) startChild(p *process) (launch acp.Launch, err error) {
	preset, _ := acp.Lookup(s.spec.Provider.Preset)
	env := s.workspace.environ()
	for name, value := range s.workspace.expand(s.spec.Provider.Env) {
		env = append(env, name+"="+value)
	}
	scratch, err := os.MkdirTemp(s.workspace.slot.Scratch, "agent")
	if err != nil {
		return launch, obstacle("start its process", err)
	}
	launch, err = preset.Launch(acp.LaunchOptions{Edits: s.spec.Role.Writes(), Runs: s.spec.Role.Runs(),
		Model: s.spec.Backend.Model, Temperature: s.spec.Temperature, Scratch: scratch, Env: env})
	if err != nil {
		return launch, cmp.Or[error](s.workspace.full(), providerError{err})
	}
	argv, err := Command(s.spec.Provider)
	if err != nil {
		return launch, obstacle("start its process", err)
	}
	p.notices = launch.Notices
	p.child, err = proc.Start(proc.Spec{
		Argv: slices.Concat(argv, launch.Args), Dir: s.workspace.slot.Dir, Env: launch.Env, Agent: true,
		Confinement: confine(s.workspace.confinement(), preset, proc.Getenv(env, "HOME"), scratch),
		Output:      io.MultiWriter(s.rec.terminal(), writerFunc(func(b []byte) { p.screen.add(string(b)) })),
	})
	if errors.Is(err, exec.ErrNotFound) {
		return launch, providerError{err}
	}
	return launch, obstacle("start its process", err)
}

func (s *session) connect(ctx context.Context, p *process) error {
	launch, err := s.startChild(p)
	if err != nil {
		return err
	}
	p.conn, err = acp.Connect(ctx, launch, p.child.Stdin, p.child.Stdout, &listener{session: s})
	if err != nil {
		return err
	}
	p.conn.SetWatched(func() bool { return s.w.Host.Watched(s.trace, string(s.spec.Agent)) })
	go func() {
		<-p.child.Done()
		p.conn.Close()
	}()
	return nil
}

// Command is a provider's command. A remote agent's is muster's own bridge to it.
func Command(provider core.Provider) ([]string, error) {
	if provider.A2A == "" {
		return acp.Command(provider.Preset, provider.Command), nil
	}
	self, err := os.Executable()
	return []string{self, "a2a", "bridge", provider.A2A}, err
}

func confine(c *proc.Confinement, preset acp.Preset, home, scratch string) *proc.Confinement {
	if c == nil {
		return nil
	}
	c.Writable, c.OwnSandbox, c.Files = append(c.Writable, scratch), preset.OwnSandbox, map[string]string{}
	for _, dir := range preset.HomeDirs {
		c.Folders = append(c.Folders, filepath.Join(home, dir))
	}
	for name, content := range preset.HomeFiles {
		c.Files[filepath.Join(home, name)] = content
	}
	return c
}

// open opens the session, and waits for the agent to find muster's tools.
func (s *session) open(ctx context.Context, p *process) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	servers := []acp.Server{{
		Name: acp.Muster, URL: p.pass.URL, Headers: map[string]string{"Authorization": "Bearer " + p.pass.Token},
		Command: []string{self, "mcp"}, Env: map[string]string{tools.URLVar: p.pass.URL, tools.TokenVar: p.pass.Token},
	}}
	for _, m := range s.spec.MCPServers {
		servers = append(
			servers,
			acp.Server{
				Name:    m.Name,
				URL:     m.URL,
				Headers: s.workspace.expand(m.Headers),
				Command: m.Command,
				Env:     s.workspace.expand(m.Env),
			},
		)
	}
	setup := acp.Setup{Dir: s.workspace.slot.Dir, Servers: servers, Previous: s.spec.Load, PreviousCost: s.spec.Cost}
	p.opened, err = p.conn.Open(ctx, setup)
	if err != nil {
		return err
	}
	p.notices = append(p.notices, p.opened.Notices...)
	if p.opened.Loaded {
		s.size = s.spec.Used * bytesPerToken
	}
	patience, missing := otherListing, error(nil)
	if s.spec.Provider.Preset != "" {
		patience, missing = presetListing, errors.New("it did not reach muster's tools; `muster doctor` may say why")
	}
	select {
	case <-p.pass.Listed:
		return nil
	case <-p.conn.Done():
		return p.conn.Err()
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(patience):
		return missing
	}
}

func (p *process) ended() bool { return p.conn.Err() != nil }

// stop ends the process and all that it started. It may be called again, and on nil.
func (p *process) stop() {
	if p == nil {
		return
	}
	defer p.pass.Revoke()
	if p.child != nil {
		p.child.Stop()
	}
	if p.conn != nil {
		p.conn.Close()
	}
}

// explain adds to a stopped process's failure how it exited and what it last printed.
func (p *process) explain(err error) error {
	if p.child == nil || outcomeOf(err) != core.Crashed {
		return err
	}
	screen := strings.TrimSpace(p.screen.take())
	if err.Error() == acp.ErrEnded.Error() {
		// It left without a word over ACP, so its terminal says more than this does.
		return errors.New(strings.TrimSpace(fmt.Sprintf("%s\nIt ended with %s.", screen, p.child.Wait())))
	}
	return fmt.Errorf("%w\n%s", err, screen)
}
