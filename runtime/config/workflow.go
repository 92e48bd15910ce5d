package config

import (
	"cmp"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/muster/muster/runtime/config/internal/form"
	"github.com/muster/muster/runtime/core"
)

// These are the names of the built-in workflows.
const (
	team        = "team"
	strict      = "strict"
	solo        = "solo"
	coordinator = "coordinator"
)

// BuiltinWorkflows lists the names that the key `workflow` takes.
func BuiltinWorkflows() []string { return []string{team, strict, solo, coordinator} }

// workflow is either the name of a built-in workflow, or a list of steps.
type workflow struct {
	name  ref
	steps []step
}

func (w *workflow) Read(n *form.Node) error {
	if n.Kind == form.Scalar {
		return w.name.Read(n)
	}
	if n.Kind != form.List || len(n.Items) == 0 {
		return n.Want("team, strict, solo, coordinator, or a list of one or more steps")
	}
	if len(n.Items) > maxSteps {
		return n.Errorf("a workflow has at most %d steps", maxSteps)
	}
	return form.Decode(n, &w.steps)
}

func (*workflow) Schema() *jsonschema.Schema {
	return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{
		{Enum: []any{team, strict, solo, coordinator}}, {Type: "array", Items: form.Schema[step]()},
	}}
}

func (r *resolver) resolveWorkflow() (err error) {
	s := &r.config.Settings
	if r.Workflow.steps != nil {
		s.Workflow, err = compileWorkflow(r.Workflow.steps, s.Profiles)
		return err
	}
	switch key := cmp.Or(r.Workflow.name.text, team); key {
	case solo:
		s.Workflow = core.Workflow{Name: key, Steps: []core.Step{builtinStep("Build", core.Developer)}}
	case team, strict, coordinator:
		s.Workflow = core.Workflow{
			Name:                  key,
			Planner:               string(core.Planner),
			Delegates:             key == coordinator,
			SkipsGuardsForOneTask: true,
			Steps: []core.Step{
				{Name: "Build", Role: core.Executor, Agents: executors(s.Profiles)},
				builtinStep("Review", core.Reviewer),
			},
			Guards: []core.Step{builtinStep("Accept", core.Guardian)},
		}
		if key == strict {
			s.Workflow.Tester, err = builtinTester(s.Profiles)
		}
	default:
		return r.Workflow.name.unknown("workflow", BuiltinWorkflows())
	}
	return err
}

func builtinStep(title string, role core.Role) core.Step {
	return core.Step{Name: title, Role: role, Agents: []string{string(role)}}
}

// executors lists the executors that a plan may use: the built-in ones, then the configured ones.
func executors(profiles map[string]core.Profile) []string {
	configured := slices.DeleteFunc(sortedKeys(profiles), func(key string) bool {
		return profiles[key].Role != core.Executor || builtinRole(key) == core.Executor
	})
	return slices.Concat(builtinExecutors, configured)
}

// compileWorkflow puts the steps in the order that `next` gives. It then divides them into the planner, the steps that
// each task goes through, and the guardians that judge the whole run.
func compileWorkflow(steps []step, profiles map[string]core.Profile) (core.Workflow, error) {
	w := core.Workflow{Name: "custom"}
	all, err := resolveSteps(steps, profiles)
	if err != nil {
		return w, err
	}
	ordered, err := all.inOrder()
	if err != nil {
		return w, err
	}
	if !slices.ContainsFunc(ordered, (*resolvedStep).writes) {
		return w, ordered[0].Errorf("no step of the workflow writes: add one with an executor or a developer")
	}
	for i, s := range ordered {
		if err := s.checkPosition(w, i); err != nil {
			return w, err
		}
		if err := ordered.resolveOnFail(i); err != nil {
			return w, err
		}
		switch s.coreStep.Role {
		case core.Planner:
			w.Planner = s.coreStep.Agents[0]
		case core.Guardian:
			w.Guards = append(w.Guards, s.coreStep)
		default:
			w.Steps = append(w.Steps, s.coreStep)
		}
	}
	return w, nil
}

// checkPosition checks that the step may come at index i, after the steps that are already in w.
func (s *resolvedStep) checkPosition(w core.Workflow, i int) error {
	switch role := s.coreStep.Role; {
	case role == core.Planner && i > 0:
		return s.Errorf("step %d: the planner must be the first step; `on_fail: goto` leads back to it", s.number)
	case role != core.Planner && !s.writes() && len(w.Steps) == 0:
		return s.Errorf(
			"step %d: the %s comes before any work: put it after a step with an executor or a developer",
			s.number,
			role,
		)
	case role != core.Guardian && len(w.Guards) > 0:
		return s.Errorf(
			"step %d works on each task but comes after a guardian, who judges the whole run: put the guardian last",
			s.number,
		)
	}
	return nil
}
