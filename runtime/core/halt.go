package core

import (
	"cmp"
	"fmt"
	"strings"
)

// HaltCause is why something is halted.
type HaltCause string

// The causes of a halt.
const (
	HaltRejected HaltCause = "rejected" // the latest attempt's Rejection says by what
	HaltGaveUp   HaltCause = "gave_up"
	HaltSilent   HaltCause = "silent"
	HaltCrashed  HaltCause = "crashed"
	HaltTurns    HaltCause = "turns"
	HaltBadPlans HaltCause = "bad_plans"
	HaltProvider HaltCause = "provider"
	HaltMachine  HaltCause = "machine"
	HaltJob      HaltCause = "job"
	HaltFinal    HaltCause = "final"
)

// Reassignable reports whether the retry of a halt may name another agent.
func (c HaltCause) Reassignable() bool { return c != HaltMachine && c != HaltJob && c != HaltFinal }

// TaskHalted records that a task waits on a halt in the inbox.
type TaskHalted struct {
	Why string `json:"why"`
}

func (TaskHalted) apply(*Run, Event) {}

// haltTask halts a task whose latest attempt was rejected.
func (d *decision) haltTask(t *Task, title string) {
	var detail []string
	for i := max(0, len(t.Attempts)-max(t.Rejections+t.MergeFailures, 1)); i < len(t.Attempts); i++ {
		if why := t.Attempts[i].Rejection; why != nil {
			detail = append(detail, fmt.Sprintf("Attempt %d: %s", i+1, why.Describe()))
		}
	}
	options := []Option{Retry, Edit, Accept, Replan, Skip, Abort}
	if t.Attempt().Rejection.By == ByConflict {
		options = []Option{Retry, Replan, Skip, Abort}
	}
	if a := t.Executor(); a != nil {
		d.stop(a, AgentStopped{Why: "its task is halted", Park: true})
		d.withdraw(a.items)
	}
	d.onTask(t, TaskHalted{title})
	d.raise(
		Item{
			Kind:    HaltItem,
			Cause:   HaltRejected,
			Task:    t.ID,
			Title:   title,
			Detail:  strings.Join(detail, "\n\n"),
			Options: options,
		},
	)
}

// haltAgent halts an agent that cannot go on.
func (d *decision) haltAgent(a *Agent, cause HaltCause, title, detail string) {
	options := []Option{Retry, Edit, Accept, Replan, Skip, Abort}
	switch a.Role {
	case Summarizer:
		d.compact(a)
		return
	case Planner:
		options = []Option{Retry, Abort}
	case Guardian:
		options = []Option{Retry, Accept, Abort}
	default:
		d.onAgent(a, TaskHalted{title})
	}
	d.stop(a, AgentStopped{Why: "it is halted", Park: true})
	d.withdraw(a.items)
	detail = cmp.Or(
		detail,
		string(a.ID)+" left no last words. `muster transcript` shows what it was sent and what it did.",
	)
	d.raise(Item{Kind: HaltItem, Cause: cause, Task: a.Task, Agent: a.ID, Title: title, Detail: detail, Options: options})
}

func (d *decision) answerHalt(item *Item, ans Answer) (func(), error) {
	t := d.Task(item.Task)
	if t != nil && ans.Option != Abort && ans.Option != Retry {
		if err := d.notLanding(t); err != nil {
			return nil, err
		}
	}
	switch {
	case ans.Agent != "" && !item.Cause.Reassignable():
		return nil, Invalidf("this halt is no one agent's, so there is none to replace: retry without naming one")
	case ans.Option == Abort:
		return func() { d.end(Failed, item.Title) }, nil
	case ans.Option == Skip:
		return func() { d.skip(t, TaskSkipped, "a person skipped it") }, nil
	case ans.Option == Edit:
		return d.edit(t, item, ans)
	case ans.Option == Accept && t == nil:
		return func() { d.overrideFinal(item, ans) }, nil
	case ans.Option == Accept:
		return func() { d.override(t, item, ans) }, nil
	case item.Cause == HaltFinal:
		return func() {
			d.note("", "On the final review", ans.Text)
			d.plan(Round{Cause: ForFinal, Text: item.Detail})
		}, nil
	case ans.Option == Replan:
		return func() {
			d.note("", "Asked to plan task "+string(t.ID)+" again", ans.Text)
			d.replan(t, item.Title+"\n"+item.Detail)
		}, nil
	}
	choice, err := d.choose(ans.Agent)
	return func() {
		d.note(item.Task, "On retrying", ans.Text)
		d.retry(item, choice)
	}, err
}

func (d *decision) retry(item *Item, choice choice) {
	t, a := d.Task(item.Task), d.Agent(item.Agent)
	switch {
	case item.Cause == HaltJob:
		d.emit(item.Task, "", JobRetried{item.Job})
	case item.Cause == HaltMachine:
		d.restoreMachine()
	case item.Cause == HaltProvider:
		d.restoreProvider(item.Provider, choice.backend)
	case a == nil || a.Role.Writes():
		d.retryTask(t, choice)
	default:
		if t != nil {
			d.onTask(t, TaskRetried{})
		}
		d.onAgent(a, AgentResumed{amended(a.Backend, choice.backend)})
		// A planner that only follows events has no plan to take up again.
		if a.Role != Planner || d.Round != nil {
			d.onAgent(a, AgentDue{Resumption})
		}
	}
}

// edit changes what a halted task is held to. Work that was already handed in
// is judged again, at no cost in turns.
func (d *decision) edit(t *Task, item *Item, ans Answer) (func(), error) {
	if ans.Edit == nil || ans.Edit.Setup != nil {
		return nil, Invalidf("edit takes the task's new `checks`, `scope` or `criteria`, and nothing else")
	}
	spec := t.TaskSpec
	spec.Verification = amended(spec.Verification, ans.Edit.Checks)
	spec.Scope, spec.Criteria = amended(spec.Scope, ans.Edit.Scope), amended(spec.Criteria, ans.Edit.Criteria)
	return func() {
		d.onTask(t, TaskUpdated{Spec: spec})
		d.note(t.ID, "Edited the task", ans.Text)
		if last := t.Attempt(); item.Cause == HaltRejected && !last.Rejection.By.collision() {
			d.onTask(t, TaskRetried{})
			d.submit(t, AttemptSubmitted{last.Report, last.TimedOut})
		} else {
			d.retryTask(t, choice{})
		}
	}, d.checkSpec(spec)
}
