package engine_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/muster/muster/runtime/core"
)

// This file starts the simulation. The type sim, in sim_run_test.go, takes one run through its steps. The files
// sim_check_*_test.go judge those steps, and the other files play the agents, the person, the jobs and git.

// defaultSeeds is how many seeds are simulated without -seeds. They are enough to reach everything in mustReach.
const defaultSeeds = 300

var (
	seeds     = flag.Uint64("seeds", defaultSeeds, "how many seeds to simulate")
	firstSeed = flag.Uint64("seed", 1, "the first seed")
	keepGoing = flag.Bool("keep-going", false, "go on to the other seeds after one has failed")
	tail      = flag.Int("tail", 40, "how many of the last events to print after a failure")
)

const (
	trace = core.TraceID("0123456789abcdef0123456789abcdef")
	// maxStepsWithoutFaults is how many steps a run may take to end, once no more faults are injected.
	maxStepsWithoutFaults = 3000
)

// mustReach lists the causes of halts, the answers and the other situations that the default seeds must reach.
const mustReach = `rejected gave_up silent crashed turns bad_plans provider machine job final
	approve revise abort reply allow always deny retry edit accept replan skip waive fix raise
	reporting handed_over rewound continued steered install_failed limit_waited
	crash_in_conversation crash_in_install crash_in_proof crash_in_limit_wait`

// TestSimulation runs the real core and engine against seeded agents, people, checks and crashes, on every processor.
// `-seed N -seeds 1` repeats a failure.
func TestSimulation(t *testing.T) {
	// The live heap is tiny, so the usual setting would spend a quarter of the time on collecting garbage.
	usualGCPercent := debug.SetGCPercent(1000)
	defer debug.SetGCPercent(usualGCPercent)
	shouldContinue := func() bool { return *keepGoing || !t.Failed() }
	var seedsTaken atomic.Uint64
	counts := make([]coverage, runtime.GOMAXPROCS(0))
	var group sync.WaitGroup
	for i := range counts {
		counts[i] = coverage{}
		group.Go(func() {
			// A failure ends the subtest, so another one takes the remaining seeds.
			for seedsTaken.Load() < *seeds && shouldContinue() {
				t.Run("seeds", func(t *testing.T) {
					for n := seedsTaken.Add(1); n <= *seeds && shouldContinue(); n = seedsTaken.Add(1) {
						simulateSeed(t, *firstSeed+n-1, counts[i])
					}
				})
			}
		})
	}
	group.Wait()

	reached := coverage{}
	for _, part := range counts {
		for name, n := range part {
			reached[name] += n
		}
	}
	t.Logf("the seeds reached %v", reached)
	for want := range strings.FieldsSeq(mustReach) {
		if *seeds >= defaultSeeds && !t.Failed() && reached[want] == 0 {
			t.Errorf("no seed reached %q", want)
		}
	}
}

// coverage counts how often the simulation has reached each situation.
type coverage map[string]int

// simulateSeed simulates one seed under a fake clock.
func simulateSeed(t *testing.T, seed uint64, reached coverage) {
	watchdog := time.AfterFunc(5*time.Minute, func() { panic(fmt.Sprintf("seed %d: a decision does not end", seed)) })
	defer watchdog.Stop()
	synctest.Test(t, func(t *testing.T) { simulate(t, seed, reached) })
}

// simulate plays one run, and sometimes a fork of it from a random event.
func simulate(t *testing.T, seed uint64, reached coverage) {
	ss := &seedState{
		reached:  reached,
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
			Base:     core.Base{Point: ss.git.point(ss.git.branch)},
			Options:  core.Options{Yes: ss.chance(0.4)},
			Settings: ss.settings(),
		},
	}
	if ss.chance(0.25) {
		start.Plan = new(ss.plan(core.New(trace)))
	} else if ss.chance(0.3) {
		start.Chat, start.Goal = true, pick(ss, "", start.Goal, start.Goal)
	}
	log := ss.play(start)
	if !ss.chance(0.25) {
		return
	}
	past := core.New(trace)
	forkAt := 1 + ss.rng.IntN(len(log))
	for _, e := range log[:forkAt] {
		ss.must(past.Apply(e))
	}
	fork := past.Fork(past.Options, past.Settings)
	if fork.Goal == "" && fork.Fork.Chat == nil {
		return // The core refuses a fork that has neither a goal nor a conversation to continue.
	}
	ss.git.branch, ss.git.workspaces = past.Tip.Commit, map[string]*checkout{}
	ss.play(core.Start{RunStarted: fork})
}

// play takes a run through a period of faults and then to its end, and returns its log.
func (ss *seedState) play(start core.Start) []core.Event {
	s := newSim(ss)
	s.boot()
	defer s.kill()
	_, err := s.engine.Do(trace, core.Input{Actor: ada, Command: start}, nil)
	ss.must(err)
	s.settle()
	for range 20 + ss.rng.IntN(300) {
		if s.run.Settled() {
			reopened := s.chance(0.5) && s.person.revise()
			if !reopened {
				break
			}
		}
		s.stepWithFaults()
	}
	s.faultRate = 0
	s.disk.failNextCommits(0)
	for steps := 0; !s.run.Settled() || len(s.worker.pending()) > 0; steps++ {
		s.require(steps < maxStepsWithoutFaults, "ends", "the run does not end though everyone behaves")
		if advanced := s.advanceEffect(); !advanced {
			s.person.respond()
		}
	}
	s.progress.checkEnd()
	s.replay.checkReplay()
	return s.log
}

// require fails the test unless ok is true, and prints the run's last events. property is a short name for what was
// violated.
func (s *sim) require(ok bool, property, format string, args ...any) {
	if ok {
		return
	}
	for _, e := range s.log[max(0, len(s.log)-*tail):] {
		s.t.Logf("%d %s %s %s: %s", e.Seq, e.Type, e.Task, e.Agent, e.Describe())
	}
	s.t.Fatalf("seed %d (%s): %s: %s", s.seed, s.run.Settings.Workflow.Name, property, fmt.Sprintf(format, args...))
}

// count returns how many elements of a list match.
func count[T any](list []T, match func(T) bool) (n int) {
	for _, v := range list {
		if match(v) {
			n++
		}
	}
	return n
}

func marshal[T any](v T) string {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(data)
}
