package core

import "slices"

// Workflow is the order in which agents take part, with every `next` followed.
type Workflow struct {
	Name string `json:"name"`
	// Planner is the agent that plans. Without one the goal is the task "main".
	Planner string `json:"planner,omitempty"`
	// Delegates says that the planner creates and delegates tasks as it goes.
	Delegates bool `json:"delegates,omitempty"`
	// Steps apply to each task. The first is one whose role writes.
	Steps []Step `json:"steps"`
	// Guards apply to the whole run, once all tasks have ended.
	Guards []Step `json:"guards,omitempty"`
	// TrustsLoneTask skips the guards when the run has one task.
	TrustsLoneTask bool `json:"trusts_lone_task,omitempty"`
}

// Step is one stage of a workflow. The agents of a step that writes are a pool
// to pick from; those of any other must all approve.
type Step struct {
	Name   string   `json:"name"`
	Role   Role     `json:"role"`
	Agents []string `json:"agents"`
	OnFail OnFail   `json:"on_fail,omitempty"`
	// Back is where FailRework goes on: an index in Steps, of a step that writes.
	Back int `json:"back,omitempty"`
}

// OnFail is what a rejection at a step leads to.
type OnFail string

// The ways to fail.
const (
	FailRework OnFail = ""       // the next attempt; for a guard, tasks that fix it
	FailReplan OnFail = "replan" // back to the planner
	FailAsk    OnFail = "ask"    // a halt
	FailRun    OnFail = "fail"   // the run fails
)

// Agents names those that the workflow may hire, in order, and last the summarizer.
func (w Workflow) Agents() (names []string) {
	if w.Planner != "" {
		names = append(names, w.Planner)
	}
	for _, step := range slices.Concat(w.Steps, w.Guards) {
		names = append(names, step.Agents...)
	}
	return append(names, string(Summarizer))
}
