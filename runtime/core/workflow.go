package core

import "slices"

// Workflow is the order in which agents take part. The configuration's `next` links are resolved into plain lists.
type Workflow struct {
	Name string `json:"name"`
	// Planner is the agent that plans. With neither a planner nor a given plan, the goal is the task "main".
	Planner string `json:"planner,omitempty"`
	// Delegates says that the planner creates and delegates tasks as it goes.
	Delegates bool `json:"delegates,omitempty"`
	// Steps apply to each task. The role of the first step is one that makes attempts: see [Role.Writes].
	Steps []Step `json:"steps"`
	// Tester is the agent that writes tests for each task while its executor works, if there is one.
	Tester string `json:"tester,omitempty"`
	// Guards are the steps in which guardians review the whole run, once all tasks have ended.
	Guards []Step `json:"guards,omitempty"`
	// SkipsGuardsForOneTask says that the guards are skipped when the run has only one task.
	SkipsGuardsForOneTask bool `json:"trusts_lone_task,omitempty"`
}

// Step is one step of a workflow. If its role writes, one of its agents is picked to do the work. Otherwise all of its
// agents review the work, and all must approve.
type Step struct {
	Name   string   `json:"name"`
	Role   Role     `json:"role"`
	Agents []string `json:"agents"`
	OnFail OnFail   `json:"on_fail,omitempty"`
	// ReworkStep is the index in Steps of the writing step that rejected work returns to.
	ReworkStep int `json:"back,omitempty"`
}

// OnFail is what a rejection at a step leads to.
type OnFail string

// The ways to fail.
const (
	FailRework OnFail = ""       // Another attempt starts. After a guard, the planner adds tasks to fix the fault.
	FailReplan OnFail = "replan" // The task goes back to the planner.
	FailAsk    OnFail = "ask"    // A person is asked.
	FailRun    OnFail = "fail"   // The run fails.
)

// Agents names the agents that the workflow may start: the planner, the agents of the steps and the guards, the tester
// and the summarizer.
func (w Workflow) Agents() (names []string) {
	if w.Planner != "" {
		names = append(names, w.Planner)
	}
	for _, step := range slices.Concat(w.Steps, w.Guards) {
		names = append(names, step.Agents...)
	}
	if w.Tester != "" {
		names = append(names, w.Tester)
	}
	return append(names, string(Summarizer))
}
