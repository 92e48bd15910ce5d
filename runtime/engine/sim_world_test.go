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

// world is what a run and its forks share.
type world struct {
	t    *testing.T
	seed uint64
	rng  *rand.Rand
	git  *repo
	evidence
	reached coverage
	// names counts the names that uniqueName has made.
	names int
}

func (w *world) must(err error) {
	if err != nil {
		w.t.Fatalf("seed %d: %v", w.seed, err)
	}
}

func (w *world) chance(p float64) bool { return w.rng.Float64() < p }

func (w *world) uniqueName(stem string) string {
	w.names++
	return fmt.Sprint(stem, w.names)
}

func pick[T any](w *world, from ...T) T { return from[w.rng.IntN(len(from))] }

func (w *world) settings() core.Settings {
	s := coretest.Settings(pick(w, append(coretest.Workflows[:3:3], coretest.Workflows...)...))
	s.Limits.Parallel, s.Limits.MaxRejections, s.Limits.Turns = pick(w, 1, 2, 4), pick(w, 1, 2, 3), pick(w, 6, 30, 30)
	s.Limits.BudgetUSD, s.Limits.BudgetTokens = pick[float64](w, 0, 0, 0, 3), pick[int64](w, 0, 0, 0, 300)
	s.Checks = pick(w, nil, []string{"test"}, []string{"test", "lint"})
	s.Workspace.Install, s.Workspace.Setup = pick(w, "", "", "install"), pick(w, "", "", "setup")
	s.Protected = paths[len(paths)-1:]
	s.Permissions.Default = pick(w, policy.Ask, policy.Ask, policy.Ask, policy.Allow, policy.Deny)
	s.Providers["one"] = core.Provider{Fallback: pick(w, "", "two")}
	s.Providers["two"] = core.Provider{Fallback: pick(w, "", "one")}
	w.proofSettings(&s)
	code := s.Profiles["code"]
	code.Serial, code.Escalated = w.chance(0.15), pick(w, nil, nil, &core.Backend{Provider: "two"})
	s.Profiles["code"] = code
	return s
}

// proofSettings turns the proof on for most runs, and gives some of those that have a reviewer a tester too.
func (w *world) proofSettings(s *core.Settings) {
	s.Proof = w.chance(0.8)
	if s.Workflow.Planner != "" && w.chance(0.3) {
		s.Workflow.Tester = "tester"
	}
}

// plan returns a valid plan for a run. The plan may replace tasks that were not merged.
func (w *world) plan(r *core.Run) core.Plan {
	p := core.Plan{Checks: pick(w, nil, nil, []string{"test"})}
	p.Install, p.Setup = pick(w, "", "", "", "install"), pick(w, "", "", "", "setup")
	known := slices.Clone(r.Tasks)
	for range 1 + w.rng.IntN(4) {
		spec := w.spec(known, pick(w, "own1", "own2"))
		p.Tasks, known = append(p.Tasks, spec), append(known, &core.Task{TaskSpec: spec, Stage: core.TaskPending})
	}
	if len(r.Tasks) > 0 {
		if old := pick(w, r.Tasks...); old.Stage == core.TaskPending || old.Stage == core.TaskFailed {
			p.Tasks = append(p.Tasks, core.TaskSpec{ID: old.ID, Title: "again"})
		}
	}
	return p
}

func (w *world) spec(known []*core.Task, check string) core.TaskSpec {
	spec := core.TaskSpec{
		ID:       core.TaskID(w.uniqueName("t")),
		Title:    "a task",
		Kind:     pick(w, "", "", "", core.KindRefactor),
		Criteria: pick(w, nil, []string{"it works"}),
		Scope: pick(
			w,
			nil,
			paths[:2],
			paths[1:4],
		),
		Verification: pick(w, nil, []string{check}),
		Agent:        pick(w, "", "", "doc"),
		Group:        pick(w, "", "g"),
	}
	for _, t := range known {
		if (!t.Stage.Ended() || t.Stage == core.TaskDone) && w.chance(0.2) {
			spec.DependsOn = append(spec.DependsOn, t.ID)
		}
	}
	return spec
}
