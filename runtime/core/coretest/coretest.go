// Package coretest gives tests of the core and the engine their settings.
package coretest

import (
	"time"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/policy"
)

// Workflows are the names that [Settings] takes. The first three are built-in workflows. The others are "team" with
// one difference each, and they never skip the guardian:
//
//   - "panel" has two reviewers.
//   - "relay" has two executors, one after the other.
//   - "ask", "fail" and "replan" have that OnFail for a review. The first two have it for the guardian too.
//   - "strict" asks a person when the first step fails. It is not the built-in workflow of that name.
var Workflows = []string{"team", "solo", "coordinator", "panel", "relay", "ask", "fail", "replan", "strict"}

// Settings returns settings for a test, with a workflow and two providers: "one", which every agent uses, and "two".
func Settings(workflow string) core.Settings {
	s := core.Settings{
		Providers:   map[string]core.Provider{"one": {}, "two": {}},
		Profiles:    map[string]core.Profile{},
		Workflow:    workflowOf(workflow),
		Permissions: core.Permissions{Default: policy.Ask},
		Limits:      core.Limits{Parallel: 4, MaxRejections: 2, Turns: 30, Stall: 10 * time.Minute, Ack: 2 * time.Minute},
	}
	roles := map[string]core.Role{
		"planner": core.Planner, "code": core.Executor, "doc": core.Executor, "developer": core.Developer,
		"reviewer": core.Reviewer, "security": core.Reviewer, "guardian": core.Guardian, "summarizer": core.Summarizer,
		"tester": core.Tester,
	}
	for name, role := range roles {
		s.Profiles[name] = core.Profile{Role: role, Backend: core.Backend{Provider: "one"}, Timeout: 30 * time.Minute}
	}
	return s
}

func workflowOf(name string) core.Workflow {
	step := func(role core.Role, agents ...string) core.Step { return core.Step{Role: role, Agents: agents} }
	w := core.Workflow{
		Name:                  name,
		Planner:               "planner",
		Delegates:             name == "coordinator",
		SkipsGuardsForOneTask: name == "team" || name == "coordinator",
		Steps:                 []core.Step{step(core.Executor, "code", "doc"), step(core.Reviewer, "reviewer")},
		Guards:                []core.Step{step(core.Guardian, "guardian")},
	}
	switch name {
	case "solo":
		return core.Workflow{Name: name, Steps: []core.Step{step(core.Developer, "developer")}}
	case "panel":
		w.Steps[1].Agents = []string{"reviewer", "security"}
	case "relay":
		w.Steps = []core.Step{step(core.Executor, "code"), step(core.Executor, "doc"), step(core.Reviewer, "reviewer")}
		// The second step redoes its own failures. A failed review goes back to the first step.
		w.Steps[1].ReworkStep = 1
	case "ask", "fail":
		w.Steps[1].OnFail, w.Guards[0].OnFail = core.OnFail(name), core.OnFail(name)
	case "replan":
		w.Steps[1].OnFail = core.FailReplan
	case "strict":
		w.Steps[0].OnFail = core.FailAsk
	}
	return w
}
