package machine

import (
	"context"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"github.com/muster/muster/runtime/core"
)

// slowAnswerDelay is how long an agent keeps its slot while it waits for an answer. An answer that muster's
// policy gives comes sooner than that, so a slower one must be from a person.
const slowAnswerDelay = time.Second

// Worker performs effects on this machine.
type Worker interface {
	Perform(ctx context.Context, env []string, e core.Effect) core.Command
	// Notice writes a line in the pane of an effect's agent or check.
	Notice(e core.Effect, message string)
}

// Limiter passes effects to a worker as the machine's limits allow. It is safe for concurrent use.
type Limiter struct {
	worker         Worker
	agents, checks *semaphore
	usage          usageLimitDir

	mu       sync.Mutex
	sessions map[string]*session // The key is Process.Key of the agent's effects.
}

// NewLimiter returns a limiter that shares the machine with every other that was given the same folder.
func NewLimiter(worker Worker, dir string) *Limiter {
	return &Limiter{
		worker:   worker,
		agents:   newSemaphore(filepath.Join(dir, "agents")),
		checks:   newSemaphore(filepath.Join(dir, "checks")),
		usage:    usageLimitDir(filepath.Join(dir, "usage")),
		sessions: map[string]*session{},
	}
}

// Close frees whatever slots are still held.
func (l *Limiter) Close() {
	l.agents.close()
	l.checks.close()
}

// Perform does an effect and returns its result, as [core.Effect] describes.
func (l *Limiter) Perform(ctx context.Context, env []string, e core.Effect) core.Command {
	switch {
	case e.Job != nil && e.Job.RunsCommands():
		return l.performCheck(ctx, env, e)
	case e.Steering != nil: // It goes to a turn that has its slot already.
		return l.worker.Perform(ctx, env, e)
	case e.Process == nil || e.Process.Provider.A2A != "": // An A2A agent works on another machine.
		return l.worker.Perform(ctx, env, e)
	}
	s := l.useSession(e)
	defer l.releaseSession(s)
	if e.Prompt != nil {
		return s.turn(ctx, env, e)
	}
	// An effect without a prompt only keeps the process running, until the effect is cancelled.
	s.startEarly(env, e)
	<-ctx.Done()
	return nil
}

// performCheck waits for a slot, and then runs a job's commands. It returns nil if ctx ends during the wait.
func (l *Limiter) performCheck(ctx context.Context, env []string, e core.Effect) core.Command {
	limit := withDefaults(e.Environment.Machine).Checks
	onWait := func() { l.worker.Notice(e, waitMessage("checks", limit)) }
	acquired, err := l.checks.acquire(ctx, e.Trace, limit, nil, onWait) // A check is never evicted.
	if err != nil {
		return nil
	}
	defer acquired.release()
	return l.worker.Perform(ctx, env, e)
}

func waitMessage(kind string, limit int) string {
	return fmt.Sprintf("Waiting for other %s on this machine to finish (machine.%s is %d).", kind, kind, limit)
}

// WhileAsking calls ask, which may wait for a person. If ask is slow, other agents can use this agent's slot meanwhile.
// WhileAsking then returns when the agent has a slot again, or when ctx has ended.
func (l *Limiter) WhileAsking(ctx context.Context, trace core.TraceID, agent core.AgentID, ask func()) {
	s := l.sessionInTurn(trace, agent)
	if s == nil {
		ask()
		return
	}
	slotGivenUp := make(chan struct{})
	timer := time.AfterFunc(slowAnswerDelay, func() {
		s.beginAsking()
		close(slotGivenUp)
	})
	ask()
	if !timer.Stop() {
		<-slotGivenUp
		s.endAsking(ctx)
	}
}

func (l *Limiter) sessionInTurn(trace core.TraceID, agent core.AgentID) *session {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, s := range l.sessions {
		if s.trace == trace && s.agent == agent && s.inTurn.Load() {
			return s
		}
	}
	return nil
}

// useSession returns the session of an effect's process, and creates it if necessary. The caller releases it.
func (l *Limiter) useSession(e core.Effect) *session {
	l.mu.Lock()
	defer l.mu.Unlock()
	s := l.sessions[e.Process.Key]
	if s == nil {
		s = &session{limiter: l, key: e.Process.Key, trace: e.Trace, agent: e.Process.Agent}
		l.sessions[s.key] = s
	}
	s.users++
	return s
}

// releaseSession ends one use of a session. The last use stops the process, and waits until it has stopped.
func (l *Limiter) releaseSession(s *session) {
	l.mu.Lock()
	s.users--
	last := s.users == 0
	if last {
		delete(l.sessions, s.key)
	}
	l.mu.Unlock()
	if last {
		s.stopProcess()
	}
}
