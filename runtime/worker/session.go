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
	agentMemory    = 500 << 20 // A real agent takes about this many bytes of memory.
	reservedMemory = 1 << 30   // An agent that is started early must leave this much free.
	memoryPoll     = time.Second
)

// session is what a worker holds for one agent: its workspace, its process and its transcript. Several effects use the
// same session, such as the one that keeps the process running and the one for a turn. The session lives as long as any
// of them is in progress.
type session struct {
	w     *Worker
	key   string // key is the Key of the effects' [core.Process].
	trace core.TraceID
	spec  core.Process
	rec   *recorder
	users int // users counts the effects that are using the session. It is guarded by w.mu.

	// locked holds a value while the process is starting or is in a turn. See [session.lock].
	locked            chan struct{}
	workspace         *activeWorkspace // workspace is nil until the session has taken one.
	process           *process         // process is nil until the agent has been started.
	agentInfo         acp.Agent        // agentInfo is what the latest process said about itself.
	prompted          bool             // The agent has been sent at least one prompt.
	isProbe           bool             // The agent is started only to see whether the provider works.
	conversationBytes int64            // conversationBytes is the size of the conversation so far.

	policy   atomic.Pointer[sandbox.Policy] // policy is the sandbox of the latest process.
	steering steeringGate
	commands slashCommands

	// currentTurn is nil between turns.
	currentTurn atomic.Pointer[turn]
	// reportedWindow is the provider's latest report of how full the context is. It is nil if there has been none.
	reportedWindow atomic.Pointer[core.Window]
	// allowedHosts holds true for each host that the agent was allowed to reach. It holds false for a host that has
	// only been refused so far, about which the run is asked again.
	allowedHosts sync.Map
}

// useSession returns the session of an effect's agent, and creates it if need be. The caller calls releaseSession.
func (w *Worker) useSession(e request) *session {
	w.mu.Lock()
	defer w.mu.Unlock()
	s := w.sessions[e.Process.Key]
	if s == nil {
		s = &session{w: w, key: e.Process.Key, trace: e.Trace, spec: *e.Process, locked: make(chan struct{}, 1)}
		s.rec = w.newRecorder(e.Trace, string(e.Process.Agent))
		s.commands.received = make(chan struct{})
		s.commands.announced = e.Process.Talking // The run knows a conversation's agent before its first prompt.
		w.sessions[s.key] = s
	}
	s.users++
	return s
}

// releaseSession ends one use. The last one stops the agent's process and releases its workspace.
func (w *Worker) releaseSession(s *session) {
	w.mu.Lock()
	s.users--
	wasLastUser := s.users == 0
	if wasLastUser {
		delete(w.sessions, s.key)
	}
	w.mu.Unlock()
	if !wasLastUser {
		return
	}
	s.process.stop()
	if s.workspace != nil {
		s.workspace.releaseForAgent()
	}
}

// lock waits until no other effect is starting the process or running a turn. Unlike a mutex, it gives up if ctx ends.
func (s *session) lock(ctx context.Context) error {
	select {
	case s.locked <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *session) tryLock() bool {
	select {
	case s.locked <- struct{}{}:
		return true
	default:
		return false
	}
}

func (s *session) unlock() { <-s.locked }

// startEarly gets the agent ready before its prompt comes, if there is enough memory.
// If anything fails here, the turn tries it again and reports the failure.
func (s *session) startEarly(ctx context.Context, e request) {
	if !s.w.hasMemory(reservedMemory) {
		return
	}
	if s.spec.Role == core.Reviewer {
		done := s.w.fills.beginReviewer()
		defer done()
	} else if !s.spec.Talking { // A person is waiting for the agent of a conversation, so that one does not yield.
		s.w.fills.yieldToReviewers(ctx)
	}
	endFill, err := s.w.fills.acquireEarlyFill(ctx)
	if err != nil {
		return
	}
	gotLock := s.tryLock()
	if !gotLock { // A turn is already starting the agent.
		endFill()
		return
	}
	defer s.unlock()
	if s.workspace != nil { // A turn has already filled the workspace.
		endFill()
		return
	}
	err = s.fill(ctx, e)
	endFill()
	if err == nil {
		_ = s.start(ctx, e, e.Process.SetupEarly)
	}
}

// prepare gets the agent ready for a prompt that is waiting. The argument runSetup is as for [session.start].
func (s *session) prepare(ctx context.Context, e request, runSetup bool) error {
	done := s.w.fills.beginUrgent()
	err := s.fill(ctx, e)
	done()
	if err != nil {
		return err
	}
	defer s.workspace.slot.MarkUsed()
	return s.start(ctx, e, runSetup)
}

// fill takes a workspace if the session has none, and puts the effect's files in it.
func (s *session) fill(ctx context.Context, e request) (err error) {
	if err := ctx.Err(); err != nil {
		return err
	}
	if s.workspace == nil {
		s.w.claimPreferredDir(ctx, e)
		s.workspace, err = s.w.acquire(ctx, e, workspace.ForAgent, e.Process.Workspace)
		if err != nil {
			return machineFailure("prepare its workspace", err)
		}
	}
	err = s.workspace.fill(ctx, e.Process.Workspace)
	return machineFailure("prepare its workspace", err)
}

// start makes sure that a process has been started in the workspace. If runSetup is true and the role may run commands,
// it first runs install and setup.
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
		return machineFailure("run install and setup", err)
	}
	// A process that ended before its first prompt is replaced here. One that ended later fails its turn.
	endedUnused := s.process != nil && !s.prompted && s.process.ended()
	if s.process == nil || endedUnused {
		s.process.stop()
		s.process, err = s.launch(ctx)
	}
	return err
}

// hasMemory reports whether reserve bytes would stay free after one more agent, and those that are starting, have taken
// their memory. It is true if the system does not say how much is free.
func (w *Worker) hasMemory(reserve uint64) bool {
	free, known := proc.AvailableMemory()
	newAgents := uint64(1 + w.starting.Load())
	return !known || free > reserve+newAgents*agentMemory
}

// awaitMemory delays a new agent while memory is short and the end of another agent's turn may free some.
func (s *session) awaitMemory(ctx context.Context) error {
	const noReserve = 0
	othersAreBusy := func() bool { return s.w.turns.Load()+s.w.starting.Load() > 0 }
	noticeShown := false
	for !s.w.hasMemory(noReserve) && othersAreBusy() {
		if !noticeShown {
			noticeShown = true
			s.rec.notice("Waiting for memory.")
		}
		if err := wait.For(ctx, memoryPoll); err != nil {
			return err
		}
	}
	return nil
}
