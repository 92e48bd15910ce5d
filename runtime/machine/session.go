package machine

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/muster/muster/runtime/core"
)

// idleDelay is how long a process stays safe from eviction after its turn. The next turn often follows at once, as
// after a message or a reminder.
const idleDelay = 250 * time.Millisecond

// session holds the slot of one agent's process, for as long as any effect has that process's key.
type session struct {
	limiter *Limiter
	key     string
	trace   core.TraceID
	agent   core.AgentID
	users   int // users counts the effects in progress that use the session. It is guarded by the limiter's mu.
	inTurn  atomic.Bool

	// turnMu is held for a whole turn, and to start the process early. It guards prompted. Only one turn has a given
	// key at a time.
	turnMu   sync.Mutex
	prompted bool // The process has a conversation, which is lost if it is evicted.

	mu        sync.Mutex
	process   *process
	questions int // questions counts the answers that the agent has been awaiting for longer than slowAnswerDelay.
}

// process is an effect that keeps an agent's process running in the worker. It releases its slot when it ends.
type process struct {
	slot    *slot
	cancel  context.CancelFunc
	stopped chan struct{}
}

func (s *session) current() *process {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.process
}

func (s *session) setCurrent(p *process) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.process = p
}

// startEarly starts the process ahead of its first turn, if the machine has a free slot.
func (s *session) startEarly(env []string, e core.Effect) {
	if !s.turnMu.TryLock() {
		return // A turn is starting the process.
	}
	defer s.turnMu.Unlock()
	if s.current() != nil {
		return
	}
	processCtx, cancel := context.WithCancel(context.Background())
	limit := withDefaults(e.Environment.Machine).Agents
	acquired := s.limiter.agents.acquireIfFree(s.trace, limit, cancel)
	if acquired == nil {
		cancel()
		return
	}
	s.startProcess(processCtx, &process{slot: acquired, cancel: cancel}, env, e)
}

// startForTurn waits for a slot and starts the process.
func (s *session) startForTurn(ctx context.Context, env []string, e core.Effect) error {
	processCtx, cancel := context.WithCancel(context.Background())
	limit := withDefaults(e.Environment.Machine).Agents
	held, err := s.limiter.agents.acquire(ctx, s.trace, limit, cancel, func() {
		s.limiter.worker.Notice(e, waitMessage("agents", limit))
	})
	if err != nil {
		cancel()
		return err
	}
	s.startProcess(processCtx, &process{slot: held, cancel: cancel}, env, e)
	return nil
}

// startProcess has the worker keep the process running, without a prompt, until processCtx ends.
func (s *session) startProcess(processCtx context.Context, p *process, env []string, e core.Effect) {
	e.Prompt = nil
	p.stopped = make(chan struct{})
	s.setCurrent(p)
	go func() {
		defer close(p.stopped)
		defer p.slot.release()
		s.limiter.worker.Perform(processCtx, env, e)
	}()
}

// stopProcess returns once the process, if there is one, has stopped and released its slot.
func (s *session) stopProcess() {
	if p := s.current(); p != nil {
		p.slot.transition([]claimState{active, prestarted, idle}, stopping)
		p.cancel()
		<-p.stopped
	}
	s.setCurrent(nil)
}

// turn performs an effect that has a prompt. It first waits for a slot and starts the process, if that is necessary. It
// sends no prompt if the account is known to have reached its usage limit, or if the process was evicted after an
// earlier prompt.
func (s *session) turn(ctx context.Context, env []string, e core.Effect) core.Command {
	s.turnMu.Lock()
	defer s.turnMu.Unlock()
	s.inTurn.Store(true)
	defer s.endTurn()
	usage := s.limiter.usage
	account := accountOf(env, e.Process)
	began := time.Now()
	if end, refused := usage.refusal(account, e.Prompt); refused {
		return end
	}
	if !s.protectFromEviction() {
		s.stopProcess()
		if s.prompted {
			// The turn cannot go on in a new process, because only the core can tell that process what the agent needs to know.
			s.prompted = false
			return core.TurnEnded{Turn: e.Prompt.Turn, Outcome: core.Evicted, Unsent: true}
		}
		if err := s.startForTurn(ctx, env, e); err != nil {
			return core.TurnEnded{Turn: e.Prompt.Turn, Outcome: core.Interrupted, Unsent: true}
		}
		if end, refused := usage.refusal(account, e.Prompt); refused { // The wait for a slot may have been long.
			return end
		}
	}
	result := s.limiter.worker.Perform(ctx, env, e)
	if end, ok := result.(core.TurnEnded); ok && !end.Unsent {
		s.prompted = true
		usage.record(account, end, began)
	}
	return result
}

// protectFromEviction marks the process as active. It reports false if there is no process, or if it is being evicted
// already.
func (s *session) protectFromEviction() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.process != nil && s.process.slot.transition([]claimState{active, prestarted, idle}, active)
}

// endTurn lets the process be evicted after idleDelay.
func (s *session) endTurn() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.inTurn.Store(false)
	p := s.process
	if p == nil {
		return
	}
	// If the turn ended during a question, the process has no slot. As an idle process it holds one again, which can
	// exceed the limit until the process is evicted.
	p.slot.transition([]claimState{asking, waiting}, idle)
	time.AfterFunc(idleDelay, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.process == p && !s.inTurn.Load() {
			p.slot.transition([]claimState{active}, idle)
		}
	})
}

// beginAsking gives up the agent's slot while it waits for an answer. The process goes on running.
func (s *session) beginAsking() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.questions++
	if s.process != nil && s.inTurn.Load() {
		s.process.slot.transition([]claimState{active}, asking)
	}
}

// endAsking waits for a slot again, unless the agent is still waiting for another answer.
func (s *session) endAsking(ctx context.Context) {
	s.mu.Lock()
	s.questions--
	p := s.process
	requeued := s.questions == 0 && p != nil && p.slot.transition([]claimState{asking}, waiting)
	s.mu.Unlock()
	if requeued {
		_ = p.slot.await(ctx, func() {}) // If ctx ends first, the claim stays queued until the turn ends.
	}
}
