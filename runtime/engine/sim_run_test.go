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
	silence      recurringFault = iota // An agent ends its turn without its closing call.
	crashing                           // A turn ends with one of the failures.
	rejecting                          // A review does not approve the work.
	guarding                           // The guardian does not approve the whole change.
	misplanning                        // The planner submits an invalid plan.
	failing                            // A check fails.
	callingTools                       // An agent calls a tool at random.
	ignoringMail                       // An agent does not acknowledge its messages.
	intervening                        // The person does something that the run has not asked for.
	breaking                           // A job fails with an error.
	refusing                           // A provider is busy, or is at its usage limit.
	recurringFaultCount
)

// misbehaves reports whether a fault happens now. Its probability is the fault rate times factor. It is much higher if
// the fault is the run's recurring one, and with a factor of 0 the fault happens only then.
func (s *sim) misbehaves(fault recurringFault, factor float64) bool {
	if s.chance(s.faultRate * factor) {
		return true
	}
	recurs := s.faultRate > 0 && s.recurringFault == fault
	return recurs && s.chance(0.55)
}

// stepWithFaults takes one step, in which anything may go wrong.
func (s *sim) stepWithFaults() {
	if s.chance(s.faultRate / 10) {
		s.disk.failNextCommits(1)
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
	case s.chance(0.08):
		s.person.respond()
	default:
		if advanced := s.advanceEffect(); !advanced {
			s.person.respond()
		}
	}
	if s.replay.restored == nil && s.chance(0.03) {
		s.replay.takeSnapshot()
	}
}

// boot starts a new engine and a new worker on the sim's disk.
func (s *sim) boot() {
	audits := s.seed%4 == 0 // The costly checks are made for a quarter of the seeds.
	s.worker = newWorker(audits)
	s.engine = engine.New(diskHandle{s.disk, s.worker.crashed}, s.worker, nil)
	// After each fault the engine reads its log again. Decoding the same bytes again would show nothing new.
	s.engine.ReuseDecoded(s.disk.decodedEvents)
}

// kill ends the engine without letting it store anything more.
func (s *sim) kill() {
	close(s.worker.crashed)
	_ = s.engine.Close(expired) // Close reports that it cannot pause the run.
}

// crash kills the engine, and starts a new one that recovers the run.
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
	s.disk.failNextCommits(0)
	closing, closed := s.engine, make(chan error, 1)
	go func() { closed <- closing.Close(context.Background()) }()
	s.settle()
	for len(closed) == 0 {
		advanced := s.advanceEffect()
		s.require(advanced, "pause", "Close waits, and nothing is in progress")
		if s.engine != closing {
			return // The engine has crashed meanwhile.
		}
	}
	s.must(<-closed)
	s.restart()
}

func (s *sim) restart() {
	s.disk.failNextCommits(0)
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
	time.Sleep(time.Second) // The clock is fake, and it moves only when every goroutine is blocked.
	// With a condition that never holds and a context that has ended, Until returns the run's fault if it has one.
	never := func(*core.Run, bool) bool { return false }
	s.checkNoPanic(s.engine.Until(expired, trace, never))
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
		holdsTurn := func(item *core.Item) bool { return item.Agent == c.Process.Agent && item.Turn == c.Prompt.Turn }
		return c.Prompt != nil && !c.cancelled() && slices.ContainsFunc(s.run.Inbox, holdsTurn)
	})
}

// advanceEffect takes one effect a step further. It returns false if no effect can go on.
func (s *sim) advanceEffect() bool {
	calls := s.runnable()
	if len(calls) == 0 {
		return false
	}
	// Once the faults have stopped, a timer runs out only when nothing else can happen.
	if s.faultRate == 0 && count(calls, (*call).isTimer) < len(calls) {
		calls = slices.DeleteFunc(calls, (*call).isTimer)
	}
	c := pick(s.seedState, calls...)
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
		!s.worker.audits || marshal(c.Effect) == c.effectAtStart,
		"sharing",
		"the effect %s changed under its worker",
		c.key,
	)
	ended, isJobResult := result.(core.JobEnded)
	jobFailed := isJobResult && ended.Error != ""
	// A job's failure is never repeated. A retry keeps the job's id, so the core would take it for a second failure.
	if result != nil && !jobFailed {
		in := core.Input{Command: result}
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

// openWorkspace returns a task's workspace. It refills the workspace if the specification has a newer epoch.
func (s *sim) openWorkspace(spec core.WorkspaceSpec) *checkout {
	w := s.git.workspaces[spec.Owner]
	if w == nil || w.epoch < spec.Epoch {
		s.results.checkKept(w)
		w = &checkout{epoch: spec.Epoch, files: s.git.commits[spec.Files].files}
		s.git.workspaces[spec.Owner] = w
	}
	return w
}

func (s *sim) anyTask() core.TaskID {
	if len(s.run.Tasks) == 0 {
		return "none"
	}
	return pick(s.seedState, s.run.Tasks...).ID
}

// anyone returns a random recipient for a message, which may not exist.
func (s *sim) anyone() string {
	if live := s.run.LiveAgents(); len(live) > 0 && s.chance(0.7) {
		return string(pick(s.seedState, live...).ID)
	}
	return pick(s.seedState, "planner", string(s.anyTask()))
}
