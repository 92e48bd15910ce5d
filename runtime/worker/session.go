package worker

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/muster/muster/acp"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/internal/wait"
	"github.com/muster/muster/runtime/proc"
	"github.com/muster/muster/runtime/sandbox"
	"github.com/muster/muster/runtime/workspace"
)

const (
	agentMemory = 500 << 20 // about what a real agent takes
	spareMemory = 1 << 30   // left free by an agent that is only started early
	memoryPoll  = time.Second
)

// session is an agent's process. It lives while any effect with its key does.
type session struct {
	w     *Worker
	key   string
	trace core.TraceID
	spec  core.Process
	rec   *recorder
	users int // guarded by w.mu

	gate      chan struct{} // held to start the process, and for a turn
	workspace *activeWorkspace
	process   *process
	greeted   acp.Agent // what its latest process said of itself
	prompted  bool
	isProbe   bool  // It is started only to see whether the provider works.
	size      int64 // bytes of conversation

	policy   atomic.Pointer[sandbox.Policy] // of its latest process
	steering steeringGate
	commands slashCommands

	current  atomic.Pointer[turn]
	reported atomic.Pointer[core.Window] // the provider's latest word on its context
	// allowedHosts says, for each host that the agent has asked to reach, whether it may.
	allowedHosts sync.Map
}

func (w *Worker) join(e request) *session {
	w.mu.Lock()
	defer w.mu.Unlock()
	s := w.sessions[e.Process.Key]
	if s == nil {
		s = &session{w: w, key: e.Process.Key, trace: e.Trace, spec: *e.Process, gate: make(chan struct{}, 1)}
		s.rec = w.record(e.Trace, string(e.Process.Agent))
		w.sessions[s.key] = s
	}
	s.users++
	return s
}

func (w *Worker) leave(s *session) {
	w.mu.Lock()
	s.users--
	last := s.users == 0
	if last {
		delete(w.sessions, s.key)
	}
	w.mu.Unlock()
	if !last {
		return
	}
	s.process.stop()
	if s.workspace != nil {
		s.workspace.releaseForAgent()
	}
}

func (s *session) enter(ctx context.Context) error {
	select {
	case s.gate <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *session) tryEnter() bool {
	select {
	case s.gate <- struct{}{}:
		return true
	default:
		return false
	}
}

func (s *session) exit() { <-s.gate }

// warm gets the agent ready ahead of its prompt, if there is memory to spare.
// Whatever fails here is tried again, and reported, by the turn.
func (s *session) warm(ctx context.Context, e request) {
	if !s.w.hasMemory(spareMemory) {
		return
	}
	next, err := s.w.fills.yield(ctx)
	if err != nil {
		return
	}
	if !s.tryEnter() { // a turn has got there first
		next()
		return
	}
	defer s.exit()
	fresh := s.workspace == nil && s.fill(ctx, e) == nil
	next()
	if fresh {
		_ = s.start(ctx, e, e.Process.SetupEarly)
	}
}

// prepare gets the agent ready for a prompt that is waiting.
func (s *session) prepare(ctx context.Context, e request, runSetup bool) error {
	done := s.w.fills.urgent()
	err := s.fill(ctx, e)
	done()
	if err != nil {
		return err
	}
	defer s.workspace.slot.MarkUsed()
	return s.start(ctx, e, runSetup)
}

func (s *session) fill(ctx context.Context, e request) (err error) {
	if err := ctx.Err(); err != nil {
		return err
	}
	if s.workspace == nil {
		s.w.claimPreferredDir(ctx, e)
		s.workspace, err = s.w.acquire(ctx, e, workspace.ForAgent, e.Process.Workspace)
	}
	if err == nil {
		err = s.workspace.fill(ctx, e.Process.Workspace)
	}
	return obstacle("prepare its workspace", err)
}

// start runs install and setup, and sees to it that a process has been started in the workspace.
func (s *session) start(ctx context.Context, e request, runSetup bool) (err error) {
	p := preparation{
		Environment:  e.Environment,
		at:           e.Process.Workspace.Files,
		rec:          s.rec,
		runNothing:   !runSetup || !s.spec.Role.Runs(),
		agentRunning: s.process != nil,
	}
	if !s.prompted {
		p.stopAgent = func() {
			s.process.stop()
			s.process = nil
		}
	}
	// An agent can work even if a command fails here. The checks will say if it still fails.
	if _, err := s.workspace.prepare(ctx, p); err != nil {
		return obstacle("run install and setup", err)
	}
	if s.process == nil || (!s.prompted && s.process.ended()) {
		s.process.stop()
		s.process, err = s.launch(ctx)
	}
	return err
}

// hasMemory reports whether another agent would leave so many bytes free.
func (w *Worker) hasMemory(spare uint64) bool {
	free, known := proc.AvailableMemory()
	return !known || free > spare+agentMemory*uint64(1+w.starting.Load())
}

// awaitMemory holds a new agent back while memory is short and another's turn may yet free some.
func (s *session) awaitMemory(ctx context.Context) error {
	for told := false; !s.w.hasMemory(0) && s.w.turns.Load()+s.w.starting.Load() > 0; told = true {
		if !told {
			s.rec.notice("Waiting for memory.")
		}
		if err := wait.For(ctx, memoryPoll); err != nil {
			return err
		}
	}
	return nil
}
