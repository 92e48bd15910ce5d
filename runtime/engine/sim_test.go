package engine_test

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/core/coretest"
	"github.com/muster/muster/runtime/engine"
	"github.com/muster/muster/runtime/policy"
)

var (
	seeds     = flag.Uint64("seeds", 300, "how many seeds to simulate")
	firstSeed = flag.Uint64("seed", 1, "the first seed")
	tail      = flag.Int("tail", 40, "how many of the last events to print after a failure")
)

const (
	trace     = core.TraceID("0123456789abcdef0123456789abcdef")
	calmSteps = 3000 // within which a run must end once everyone behaves
)

// TestSimulation runs the real core and engine against seeded agents, people,
// checks and crashes. `-seed N -seeds 1` repeats a failure.
func TestSimulation(t *testing.T) {
	answered := map[string]int{}
	for seed := *firstSeed; seed < *firstSeed+*seeds && !t.Failed(); seed++ {
		watchdog := time.AfterFunc(time.Minute, func() { panic(fmt.Sprintf("seed %d: a decision does not end", seed)) })
		synctest.Test(t, func(t *testing.T) { simulate(t, seed, answered) })
		watchdog.Stop()
	}
	for want := range strings.FieldsSeq(`rejected gave_up silent crashed turns bad_plans provider machine job final
		approve revise abort reply allow always deny retry edit accept replan skip waive fix raise
		reporting handed_over rewound continued steered`) {
		if *seeds >= 300 && !t.Failed() && answered[want] == 0 {
			t.Errorf("no seed reached %q: %v", want, answered)
		}
	}
}

// world is what a run and its forks share.
type world struct {
	t    *testing.T
	seed uint64
	rng  *rand.Rand
	git  *repo
	evidence
	answered map[string]int // by all seeds: causes of halts, and options
	names    int            // made so far, so that each is new
}

// sim is one run. Between steps every goroutine of the engine is blocked.
type sim struct {
	*world
	disk    *disk
	engine  *engine.Engine
	worker  *worker
	trouble float64 // how likely anyone is to misbehave; 0 once all is calm
	// recurringFault is the way in which most of them misbehave.
	recurringFault recurringFault

	run      *core.Run // folded from the disk, apart from the engine's own
	restored *core.Run // from a snapshot, and the events since
	log      []core.Event
	results  []core.Input // delivered already
	acceptances
	chatRecord
	account account
	// asked says that the person has asked an item's agent a question.
	asked bool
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

// misbehaves reports whether someone misbehaves: with a share of the general trouble, or mostly if it is the run's
// recurring fault.
func (s *sim) misbehaves(v recurringFault, share float64) bool {
	return s.chance(s.trouble*share) || (s.trouble > 0 && s.recurringFault == v && s.chance(0.55))
}

func simulate(t *testing.T, seed uint64, answered map[string]int) {
	w := &world{
		answered: answered,
		t:        t,
		seed:     seed,
		rng:      rand.New(rand.NewPCG(seed, 0)),
		git:      newRepo(),
		evidence: newEvidence(),
	}
	start := core.Start{
		RunStarted: core.RunStarted{
			Goal:     "the goal",
			Branch:   trace.Branch(),
			Base:     core.Base{Point: w.git.point(w.git.branch)},
			Options:  core.Options{Yes: w.chance(0.4)},
			Settings: w.settings(),
		},
	}
	if w.chance(0.25) {
		start.Plan = new(w.plan(core.New(trace)))
	} else if w.chance(0.3) {
		start.Chat, start.Goal = true, pick(w, "", start.Goal, start.Goal)
	}
	log := w.play(start)
	if !w.chance(0.25) {
		return
	}
	past := core.New(trace)
	for _, e := range log[:1+w.rng.IntN(len(log))] {
		w.must(past.Apply(e))
	}
	if past.Goal == "" && past.Chat == nil {
		return // The conversation has not been opened yet.
	}
	w.git.branch, w.git.workspaces = past.Tip.Commit, map[string]*checkout{}
	w.play(core.Start{RunStarted: past.Fork(past.Options, past.Settings)})
}

func (w *world) settings() core.Settings {
	s := coretest.Settings(pick(w, append(coretest.Workflows[:3:3], coretest.Workflows...)...))
	s.Limits.Parallel, s.Limits.MaxRejections, s.Limits.Turns = pick(w, 1, 2, 4), pick(w, 1, 2, 3), pick(w, 6, 30, 30)
	s.Limits.BudgetUSD, s.Limits.BudgetTokens = pick[float64](w, 0, 0, 0, 3), pick[int64](w, 0, 0, 0, 300)
	s.Checks, s.Workspace.Setup = pick(w, nil, []string{"test"}, []string{"test", "lint"}), pick(w, "", "", "install")
	s.Protected, s.Permissions.Default = paths[len(paths)-1:], pick(
		w,
		policy.Ask,
		policy.Ask,
		policy.Ask,
		policy.Allow,
		policy.Deny,
	)
	s.Providers["one"] = core.Provider{Fallback: pick(w, "", "two")}
	s.Providers["two"] = core.Provider{Fallback: pick(w, "", "one")}
	w.proofSettings(&s)
	code := s.Profiles["code"]
	code.Serial, code.Escalated = w.chance(0.15), pick(w, nil, nil, &core.Backend{Provider: "two"})
	s.Profiles["code"] = code
	return s
}

// play takes a run through a period of faults and then to its end, and returns its log.
func (w *world) play(start core.Start) []core.Event {
	s := &sim{
		world:          w,
		disk:           &disk{},
		run:            core.New(trace),
		trouble:        pick(w, 0.03, 0.1, 0.2, 0.35),
		recurringFault: recurringFault(w.rng.IntN(int(recurringFaultCount))),
		acceptances:    newAcceptances(),
	}
	s.boot()
	defer func() { s.kill() }()
	w.must(s.do(core.Input{Actor: person, Command: start}))
	for range 20 + w.rng.IntN(300) {
		if s.run.Settled() && !(s.chance(0.5) && s.revise()) {
			break
		}
		s.troubledStep()
	}
	s.trouble = 0
	s.disk.fail(0)
	for steps := 0; !s.run.Settled() || len(s.worker.pending()) > 0; steps++ {
		s.require(steps < calmSteps, "ends", "the run does not end though everyone behaves")
		if !s.work() {
			s.respond()
		}
	}
	s.checkEnd()
	s.checkFold()
	return s.log
}

func (s *sim) troubledStep() {
	if s.chance(s.trouble / 10) {
		s.disk.fail(1)
	}
	switch {
	case s.chance(s.trouble / 20):
		s.crash()
	case s.chance(s.trouble / 60):
		s.stop()
	case s.chance(s.trouble/5) && len(s.results) > 0:
		s.repeat(pick(s.world, s.results...))
	case core.ChatAgent(s.run) != nil && s.chance(0.1):
		s.interject()
	case s.misbehaves(intervening, 1) && s.chance(0.4):
		s.intervene()
	case s.chance(0.08) || !s.work():
		s.respond()
	}
	if s.restored == nil && s.chance(0.03) {
		s.restored = s.restore()
	}
}

func (s *sim) boot() {
	s.worker = newWorker(s.seed%4 == 0)
	s.engine = engine.New(handle{s.disk, s.worker.gone}, s.worker, nil)
}

// kill ends the engine without letting it store anything more.
func (s *sim) kill() {
	close(s.worker.gone)
	_ = s.engine.Close(expired) // it cannot pause the run, and says so
}

func (s *sim) crash() {
	s.kill()
	s.restart()
}

// stop closes the engine in good order, while its effects wind down.
func (s *sim) stop() {
	s.disk.fail(0)
	closing, closed := s.engine, make(chan error, 1)
	go func() { closed <- closing.Close(context.Background()) }()
	for s.settle(); len(closed) == 0; {
		s.require(s.work(), "pause", "Close waits, and nothing is in progress")
		if s.engine != closing {
			return // it crashed meanwhile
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
	if s.worker.audits && in.Agent != "" { // as from another machine
		s.must(json.Unmarshal([]byte(marshal(in)), &in))
	}
	_, err := s.engine.Do(trace, in, nil)
	s.checkNoPanic(err)
	s.settle()
	return err
}

// expired is a context that has ended.
var expired = func() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}()

// settle lets the engine do all it can, a retry included, and then judges what it did.
func (s *sim) settle() {
	time.Sleep(time.Second)
	s.checkNoPanic(s.engine.Until(expired, trace, func(*core.Run, bool) bool { return false }))
	for _, stored := range s.disk.after(uint64(s.run.Seq)) {
		var e core.Event
		s.must(e.UnmarshalJSON(stored.Data))
		s.log = append(s.log, e)
		s.checkEvent(e)
		s.must(s.run.Apply(e))
		if s.restored != nil {
			s.must(s.restored.Apply(e))
		}
		if s.worker.audits {
			readEverything(s.run)
		}
	}
	s.checkState()
}

// readEverything reads a run as a replay does, which may stop after any event.
func readEverything(r *core.Run) {
	_, _, _, _, _ = r.Status(), r.InboxEntries(), r.Stats(), r.CriticalPath(), r.KeptWorkspaces()
}

func (s *sim) require(ok bool, checker, format string, args ...any) {
	if ok {
		return
	}
	for _, e := range s.log[max(0, len(s.log)-*tail):] {
		s.t.Logf("%d %s %s %s: %s", e.Seq, e.Type, e.Task, e.Agent, e.Describe())
	}
	s.t.Fatalf("seed %d (%s): %s: %s", s.seed, s.run.Settings.Workflow.Name, checker, fmt.Sprintf(format, args...))
}

func (w *world) must(err error) {
	if err != nil {
		w.t.Fatalf("seed %d: %v", w.seed, err)
	}
}

func (w *world) chance(p float64) bool { return w.rng.Float64() < p }

func (w *world) fresh(stem string) string {
	w.names++
	return fmt.Sprint(stem, w.names)
}

func pick[T any](w *world, from ...T) T { return from[w.rng.IntN(len(from))] }

func marshal[T any](v T) string {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(data)
}
