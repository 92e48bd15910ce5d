package config

import (
	"strings"
	"testing"

	"github.com/muster/muster/runtime/core"
)

// moreAgents adds a reviewer and an executor. Their roles are given by the synonyms gate and crafter.
const moreAgents = "agents: {security: {role: gate}, a_sql: {role: crafter}}\n"

// steps returns a configuration whose workflow has a step for each argument. The first step is on line 3.
func steps(lines ...string) string {
	return moreAgents + "workflow:\n- {" + strings.Join(lines, "}\n- {") + "}\n"
}

func TestBuiltinWorkflows(t *testing.T) {
	f := newFixture(t).given(moreAgents)
	want := core.Workflow{
		Name: "team", Planner: "planner", SkipsGuardsForOneTask: true,
		Steps: []core.Step{
			{Name: "Build", Role: core.Executor, Agents: []string{"exec_code", "exec_doc", "a_sql"}},
			{Name: "Review", Role: core.Reviewer, Agents: []string{"reviewer"}},
		},
		Guards: []core.Step{{Name: "Accept", Role: core.Guardian, Agents: []string{"guardian"}}},
	}
	equal(t, f.settings().Workflow, want)
	want.Name, want.Delegates = "coordinator", true
	equal(t, f.given(moreAgents+"workflow: Coordinator").settings().Workflow, want)
	f.given(steps("agent: exec_doc")).Options.Workflow = "solo" // The option overrides the file's workflow.
	equal(
		t,
		f.settings().Workflow,
		core.Workflow{Name: "solo", Steps: []core.Step{{Name: "Build", Role: core.Developer, Agents: []string{"developer"}}}},
	)
}

func TestStepsFollowNext(t *testing.T) {
	got := newFixture(t).given(steps(
		"step: 10, agent: Routa, next: [exec_code, a_sql]", // Routa is a synonym for planner.
		"step: 70, agent: guardian, on_fail: goto 20, next: done",
		"step: 20, name: Build, agents: [exec_code, a_sql], next: write",
		"step: 30, name: Write, agent: exec_doc, next: gate",
		"step: 40, agents: [reviewer, security], next: reviewer",
		"step: 50, agent: reviewer, on_fail: Go to build",
		"step: 60, agent: security, on_fail: goto planner",
		"step: 65, agent: security, on_fail: fail, next: 70",
	)).settings().Workflow
	equal(t, got, core.Workflow{Name: "custom", Planner: "planner",
		Steps: []core.Step{
			{Name: "Build", Role: core.Executor, Agents: []string{"exec_code", "a_sql"}},
			{Name: "Write", Role: core.Executor, Agents: []string{"exec_doc"}, ReworkStep: 1},
			{Name: "reviewer", Role: core.Reviewer, Agents: []string{"reviewer", "security"}, ReworkStep: 1},
			{Name: "reviewer", Role: core.Reviewer, Agents: []string{"reviewer"}},
			{Name: "reviewer", Role: core.Reviewer, Agents: []string{"security"}, OnFail: core.FailReplan, ReworkStep: 1},
			{Name: "reviewer", Role: core.Reviewer, Agents: []string{"security"}, OnFail: core.FailRun, ReworkStep: 1},
		},
		Guards: []core.Step{{Name: "guardian", Role: core.Guardian, Agents: []string{"guardian"}}},
	})
}

func TestStepsWithoutAPlanner(t *testing.T) {
	got := newFixture(t).given(steps("agent: developer", "agent: exec_doc", "agent: gate, on_fail: ask")).
		settings().
		Workflow
	equal(t, got.Planner, "")
	equal(
		t,
		got.Steps[2],
		core.Step{Name: "reviewer", Role: core.Reviewer, Agents: []string{"reviewer"}, OnFail: core.FailAsk, ReworkStep: 1},
	)
}

func TestBadWorkflows(t *testing.T) {
	const plan, build, review, guard = "agent: planner", "agent: exec_code", "agent: reviewer", "agent: guardian"
	for want, lines := range map[string][]string{
		`4: unknown agent "securty": did you mean "security"?`: {build, "agent: securty"},
		"3: step 1 mixes the roles executor and reviewer":      {"agents: [exec_code, reviewer]"},
		"3: step 1 has no agent":                               {"name: Build"},
		"3: step 1: a summarizer cannot be a step":             {"agent: summarizer"},
		"4: step 1 is also on line 3":                          {build, review + ", step: 1"},
		"4: step 2 is unreachable":                             {build + ", next: done", review},
		"4: step 2 leads back to step 1, a loop with no bound": {build, review + ", next: 1"},
		"3: next: no step has":                                 {build + ", next: 7"},
		"3: next: no one step has all":                         {build + ", next: [reviewer, guardian]", review, guard},
		"4: step 2: the planner must be the first":             {build, plan},
		"4: step 2: the reviewer comes before any work":        {plan, review, build},
		"4: step 2: the guardian comes before any work":        {plan, guard, build},
		"5: step 3 works on each task but comes after":         {build, guard, review},
		"3: no step of the workflow writes":                    {plan, review},
		"4: on_fail: expected goto N, ask or fail":             {build, review + ", on_fail: retry"},
		`4: on_fail: there is no step "9"`:                     {build, review + ", on_fail: goto 9"},
		"4: on_fail: step 3 comes later":                       {build, review + ", on_fail: goto 3", build},
		"4: on_fail: step 2 changes nothing":                   {build, review + ", on_fail: goto 2"},
		"3: when the planner fails, muster always asks":        {plan + ", on_fail: fail", build},
		`3: unknown key "on_fial": did you mean "on_fail"?`:    {build + ", on_fial: ask"},
	} {
		newFixture(t).given(steps(lines...)).refuses("c.yaml:" + want)
	}
	newFixture(t).given("workflow: []").refuses("c.yaml:1: workflow: expected team")
}
