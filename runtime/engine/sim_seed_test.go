package engine_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/core/coretest"
	"github.com/muster/muster/runtime/policy"
)

// seedState holds what the run of one seed and its forks share.
type seedState struct {
	t    *testing.T
	seed uint64
	rng  *rand.Rand
	git  *repo
	evidence
	reached coverage
	// names counts the names that uniqueName has made.
	names int
}

func (ss *seedState) must(err error) {
	if err != nil {
		ss.t.Fatalf("seed %d: %v", ss.seed, err)
	}
}

// chance returns true with the probability p.
func (ss *seedState) chance(p float64) bool { return ss.rng.Float64() < p }

func (ss *seedState) uniqueName(stem string) string {
	ss.names++
	return fmt.Sprint(stem, ss.names)
}

// pick returns one of its arguments at random. A value that is listed several times is that much more likely.
func pick[T any](ss *seedState, from ...T) T { return from[ss.rng.IntN(len(from))] }

// settings returns random settings for a run.
func (ss *seedState) settings() core.Settings {
	// The first three workflows are team, solo and coordinator. They are listed twice, to make them more likely.
	workflows := slices.Concat(coretest.Workflows[:3], coretest.Workflows)
	s := coretest.Settings(pick(ss, workflows...))
	s.Limits.Parallel = pick(ss, 1, 2, 4)
	s.Limits.MaxRejections = pick(ss, 1, 2, 3)
	s.Limits.Turns = pick(ss, 6, 30, 30)
	s.Limits.BudgetUSD = pick[float64](ss, 0, 0, 0, 3)
	s.Limits.BudgetTokens = pick[int64](ss, 0, 0, 0, 300)
	s.Checks = pick(ss, nil, []string{"test"}, []string{"test", "lint"})
	s.Workspace.Install = pick(ss, "", "", "install")
	s.Workspace.Setup = pick(ss, "", "", "setup")
	s.Protected = paths[len(paths)-1:]
	s.Permissions.Default = pick(ss, policy.Ask, policy.Ask, policy.Ask, policy.Allow, policy.Deny)
	s.Providers["one"] = core.Provider{Fallback: pick(ss, "", "two")}
	s.Providers["two"] = core.Provider{Fallback: pick(ss, "", "one")}
	ss.proofSettings(&s)
	code := s.Profiles["code"]
	code.Serial = ss.chance(0.15)
	code.Escalated = pick(ss, nil, nil, &core.Backend{Provider: "two"})
	s.Profiles["code"] = code
	return s
}

// proofSettings turns the proof on for most runs, and gives a tester to some of the runs that have a planner.
func (ss *seedState) proofSettings(s *core.Settings) {
	s.Proof = ss.chance(0.8)
	if s.Workflow.Planner != "" && ss.chance(0.3) {
		s.Workflow.Tester = "tester"
	}
}

// plan returns a valid plan for a run. The plan may replace tasks that were not merged.
func (ss *seedState) plan(r *core.Run) core.Plan {
	p := core.Plan{Checks: pick(ss, nil, nil, []string{"test"})}
	p.Install = pick(ss, "", "", "", "install")
	p.Setup = pick(ss, "", "", "", "setup")
	known := slices.Clone(r.Tasks)
	for range 1 + ss.rng.IntN(4) {
		spec := ss.spec(known, pick(ss, "own1", "own2"))
		p.Tasks = append(p.Tasks, spec)
		known = append(known, &core.Task{TaskSpec: spec, Stage: core.TaskPending})
	}
	if len(r.Tasks) > 0 {
		if old := pick(ss, r.Tasks...); old.Stage == core.TaskPending || old.Stage == core.TaskFailed {
			p.Tasks = append(p.Tasks, core.TaskSpec{ID: old.ID, Title: "again"})
		}
	}
	return p
}

// spec returns a random task. It may depend on some of the known tasks, and may have check as its verification command.
func (ss *seedState) spec(known []*core.Task, check string) core.TaskSpec {
	spec := core.TaskSpec{
		ID:           core.TaskID(ss.uniqueName("t")),
		Title:        "a task",
		Kind:         pick(ss, "", "", "", core.KindRefactor),
		Criteria:     pick(ss, nil, []string{"it works"}),
		Scope:        pick(ss, nil, paths[:2], paths[1:4]),
		Verification: pick(ss, nil, []string{check}),
		Agent:        pick(ss, "", "", "doc"),
		Group:        pick(ss, "", "g"),
	}
	for _, t := range known {
		if (!t.Stage.Ended() || t.Stage == core.TaskDone) && ss.chance(0.2) {
			spec.DependsOn = append(spec.DependsOn, t.ID)
		}
	}
	return spec
}
