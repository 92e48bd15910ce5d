package engine_test

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/engine"
)

// sim drives one run, step by step. Between steps, every goroutine of the engine is blocked.
type sim struct {
	*seedState
	disk   *disk
	engine *engine.Engine
	worker *worker
	// faultRate is how likely anyone is to misbehave. It is 0 in the second part of a run.
	faultRate      float64
	recurringFault recurringFault

	// run is the state that the stored events give. It is separate from the engine's own state.
	run *core.Run
	log []core.Event
	// delivered holds the results that the engine has been given, so that one can be given again.
	delivered []core.Input

	// These act on the run.
	agents *simAgents
	person *simPerson
	jobs   *simJobs

	// These judge it.
	budget   *budgetChecker
	chat     *chatChecker
	progress *progressChecker
	replay   *replayChecker
	results  *resultChecker
}

func newSim(ss *seedState) *sim {
	s := &sim{
		seedState:      ss,
		disk:           &disk{},
		run:            core.New(trace),
		faultRate:      pick(ss, 0.03, 0.1, 0.2, 0.35),
		recurringFault: recurringFault(ss.rng.IntN(int(recurringFaultCount))),
	}
	s.agents, s.person, s.jobs = &simAgents{s}, &simPerson{s}, &simJobs{s}
	s.budget = &budgetChecker{sim: s}
	s.chat = &chatChecker{sim: s}
	s.progress = &progressChecker{s}
	s.replay = &replayChecker{sim: s}
	s.results = &resultChecker{sim: s, accepted: map[core.TaskID]bool{}, everAccepted: map[core.TaskID]bool{}}
	return s
}

// A recurringFault is one that a run has over and over. It leads to halts that chance alone would rarely reach.
type recurringFault int

const (
	silence recurringFault = iota
	crashing
	rejecting
	guarding
	misplanning
	failing
	callingTools
	ignoringMail
	intervening
	breaking
	refusing
	recurringFaultCount
)

// misbehaves reports whether someone misbehaves now. That happens at a share of the fault rate, and much more often if
// v is the run's recurring fault.
func (s *sim) misbehaves(v recurringFault, share float64) bool {
	return s.chance(s.faultRate*share) || (s.faultRate > 0 && s.recurringFault == v && s.chance(0.55))
}

// stepWithFaults takes one step, in which anything may go wrong.
func (s *sim) stepWithFaults() {
	if s.chance(s.faultRate / 10) {
		s.disk.fail(1)
	}
	switch {
	case s.chance(s.faultRate / 20):
		s.crash()
	case s.chance(s.faultRate / 60):
		s.stop()
	case s.chance(s.faultRate/5) && len(s.delivered) > 0:
		s.repeat(pick(s.seedState, s.delivered...))
	case core.ChatAgent(s.run) != nil && s.chance(0.1):
		s.person.interject()
	case s.misbehaves(intervening, 1) && s.chance(0.4):
		s.person.intervene()
	case s.chance(0.08) || !s.work():
		s.person.respond()
	}
	if s.replay.restored == nil && s.chance(0.03) {
		s.replay.takeSnapshot()
	}
}

func (s *sim) boot() {
	s.worker = newWorker(s.seed%4 == 0)
	s.engine = engine.New(handle{s.disk, s.worker.gone}, s.worker, nil)
	// After each fault the engine reads its log again. Decoding the same bytes again would show nothing new.
	s.engine.ReuseDecoded(s.disk.decodedEvents)
}

// kill ends the engine without letting it store anything more.
func (s *sim) kill() {
	close(s.worker.gone)
	_ = s.engine.Close(expired) // Close reports that it cannot pause the run.
}

func (s *sim) crash() {
	s.countCrash()
	s.kill()
	s.restart()
}

// countCrash records what a crash is about to interrupt.
func (s *sim) countCrash() {
	for _, c := range s.worker.pending() {
		switch chatAgent := core.ChatAgent(s.run); {
		case c.Job == nil:
			if chatAgent != nil && chatAgent.ID == c.Process.Agent {
				s.reached["crash_in_conversation"]++
			}
		case c.Job.Proof != nil:
			s.reached["crash_in_proof"]++
		case c.Job.Install != "":
			s.reached["crash_in_install"]++
		case c.Job.Timer != nil && c.Job.Timer.Provider != "":
			s.reached["crash_in_limit_wait"]++
		}
	}
}

// stop closes the engine cleanly, lets its effects end, and then starts a new one.
func (s *sim) stop() {
	s.disk.fail(0)
	closing, closed := s.engine, make(chan error, 1)
	go func() { closed <- closing.Close(context.Background()) }()
	for s.settle(); len(closed) == 0; {
		s.require(s.work(), "pause", "Close waits, and nothing is in progress")
		if s.engine != closing {
			return // The engine has crashed meanwhile.
		}
	}
	s.must(<-closed)
	s.restart()
}

func (s *sim) restart() {
	s.disk.fail(0)
	s.boot()
	s.must(s.engine.Recover(nil))
	s.settle()
	s.require(
		s.run.State.Ended() || s.run.State == core.Paused || s.run.State == core.Waiting,
		"pause",
		"the run is %s after a restart",
		s.run.State,
	)
}

// do gives the run a command, which it may refuse.
func (s *sim) do(in core.Input) error {
	if s.worker.audits && in.Agent != "" {
		// A command from another machine arrives as JSON.
		s.must(json.Unmarshal([]byte(marshal(in)), &in))
	}
	_, err := s.engine.Do(trace, in, nil)
	s.checkNoPanic(err)
	s.settle()
	return err
}

func (s *sim) checkNoPanic(err error) {
	s.require(err == nil || !strings.Contains(err.Error(), "a bug in muster"), "panic", "%v", err)
}

// expired is a context that has ended.
var expired = func() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}()

// settle lets the engine do all that it can, including a retry, and then has the checkers judge what it did.
func (s *sim) settle() {
	time.Sleep(time.Second)
	s.checkNoPanic(s.engine.Until(expired, trace, func(*core.Run, bool) bool { return false }))
	s.must(s.disk.decodeNew())
	for _, e := range s.disk.decodedEvents()[s.run.Seq:] {
		s.log = append(s.log, e)
		s.budget.checkEvent(e)
		s.chat.checkEvent(e)
		s.progress.checkEvent(e)
		s.results.checkEvent(e)
		s.must(s.run.Apply(e))
		s.replay.apply(e)
	}
	s.progress.checkState()
}

// runnable lists the calls that can go on without a person.
func (s *sim) runnable() []*call {
	return slices.DeleteFunc(s.worker.pending(), func(c *call) bool {
		held := func(item *core.Item) bool { return item.Agent == c.Process.Agent && item.Turn == c.Prompt.Turn }
		return c.Prompt != nil && !c.cancelled() && slices.ContainsFunc(s.run.Inbox, held)
	})
}

// work takes one effect a step further, and reports whether any could be.
func (s *sim) work() bool {
	able := s.runnable()
	if len(able) == 0 {
		return false
	}
	// Once the faults have stopped, a timer runs out only when nothing else can happen.
	if s.faultRate == 0 && count(able, (*call).isTimer) < len(able) {
		able = slices.DeleteFunc(able, (*call).isTimer)
	}
	c := pick(s.seedState, able...)
	switch {
	case c.Job != nil:
		s.jobs.doJob(c)
	case c.Steering != nil:
		s.agents.steer(c)
	default:
		s.agents.takeTurn(c)
	}
	return true
}

// finish gives the engine the result of a call.
func (s *sim) finish(c *call, result core.Command) {
	s.require(
		!s.worker.audits || marshal(c.Effect) == c.arrived,
		"sharing",
		"the effect %s changed under its worker",
		c.key,
	)
	if in := (core.Input{Command: result}); result != nil && (c.Job == nil || result.(core.JobEnded).Error == "") {
		if c.Process != nil {
			in.Agent = c.Process.Agent
		}
		s.delivered = append(s.delivered, in)
	}
	c.result <- result
	s.settle()
}

// repeat delivers a result again, which must change nothing.
func (s *sim) repeat(in core.Input) {
	before := s.run.Seq
	_ = s.do(in)
	s.require(s.run.Seq == before, "once", "a repeated result was acted on")
}

// open returns a task's workspace. It refills the workspace if the specification has a newer epoch.
func (s *sim) open(place core.WorkspaceSpec) *checkout {
	w := s.git.workspaces[place.Owner]
	if w == nil || w.epoch < place.Epoch {
		s.results.checkKept(w)
		w = &checkout{place.Epoch, s.git.commits[place.Files].files}
		s.git.workspaces[place.Owner] = w
	}
	return w
}

func (s *sim) anyTask() core.TaskID {
	if len(s.run.Tasks) == 0 {
		return "none"
	}
	return pick(s.seedState, s.run.Tasks...).ID
}

func (s *sim) anyone() string {
	if live := s.run.LiveAgents(); len(live) > 0 && s.chance(0.7) {
		return string(pick(s.seedState, live...).ID)
	}
	return pick(s.seedState, "planner", string(s.anyTask()))
}
