package core

import (
	"cmp"
	"fmt"
	"slices"
)

// Steer is a person's message to an agent. It amends the agent's task.
type Steer struct {
	To   string `json:"to"` // an agent's id, a task's id, or "planner"
	Text string `json:"text"`
	Now  bool   `json:"now,omitempty"` // cut the turn in progress short
}

func (c Steer) decide(d *decision) error {
	if err := cmp.Or(d.open(), checkText("the message", c.Text)); err != nil {
		return err
	}
	a, t, err := d.recipient(c.To)
	if err != nil {
		return err
	}
	if a == nil {
		d.note(t.ID, "Said", c.Text) // its assignment will carry this
		return nil
	}
	d.post(a, Mail{Reason: ForMessage, Text: "The person says:\n" + c.Text})
	d.note(a.Task, "Said", c.Text)
	if c.Now {
		d.cancelTurn(a)
	}
	return nil
}

// recipient finds who is meant by an address. For a task that has not started there is no agent yet.
func (r *Run) recipient(to string) (*Agent, *Task, error) {
	a, t, planner := r.Agent(AgentID(to)), r.Task(TaskID(to)), AgentNamed(to) == string(Planner)
	switch {
	case t != nil:
		a = t.Executor()
	case planner && r.planner() != nil:
		a = r.planner()
	case planner:
		return nil, nil, fmt.Errorf("the planner has finished; write to a task, or use `muster revise` once the run has ended")
	case a == nil:
		return nil, nil, Invalidf("%q is not an agent's id, a task's id or \"planner\"; the agents at work are: %s", to, cmp.Or(listed(r.roster()), "none"))
	default:
		t = r.Task(a.Task)
	}
	if a != nil && !a.Live() || t != nil && (t.Stage.Ended() || r.landing(t)) {
		return nil, nil, fmt.Errorf("%s has finished, and can take no message", to)
	}
	if t != nil && slices.Contains(r.advancing().Tasks, t.ID) {
		return nil, nil, fmt.Errorf("task %s waits only for the branch to move: answer that halt, or retry the task", t.ID)
	}
	return a, t, nil
}

func (r *Run) roster() (ids []string) {
	for _, a := range filter(r.live, (*Agent).Live) {
		ids = append(ids, string(a.ID))
	}
	return ids
}

func (r *Run) notLanding(t *Task) error {
	if t.Stage == TaskDone || r.landing(t) {
		return fmt.Errorf("task %s is already merged; `muster revise` changes it once the run has ended", t.ID)
	}
	return nil
}

// RetryTask starts a task's next attempt, whatever it is doing, or brings back
// one that was abandoned. With Agent it reassigns the task.
type RetryTask struct {
	Task  TaskID `json:"task"`
	Text  string `json:"text,omitempty"`
	Agent string `json:"agent,omitempty"` // another executor, or a provider
}

// TaskRetried records that a task has its full allowance again, and who is to do it.
type TaskRetried struct {
	Agent   string   `json:"agent,omitempty"`
	Backend *Backend `json:"backend,omitempty"`
}

func (f TaskRetried) apply(r *Run, e Event) {
	t := r.Task(e.Task)
	t.forgive()
	if f.Agent != "" {
		t.Agent, t.Backend = f.Agent, nil
	} else if f.Backend != nil {
		t.Backend = f.Backend
	}
	if t.Stage.abandoned() {
		t.Held = false
		r.setStage(t, TaskPending)
	}
}

func (c RetryTask) decide(d *decision) error {
	t, err := d.task(c.Task)
	if err != nil {
		return err
	}
	choice, err := d.choose(c.Agent)
	if err := cmp.Or(err, d.notLanding(t), d.revivable(t)); err != nil {
		return err
	}
	d.retryTask(t, choice)
	d.note(t.ID, "On retrying", c.Text)
	return nil
}

func (r *Run) revivable(t *Task) error {
	if t.TakenOver {
		return fmt.Errorf("task %s is taken over: hand it back first", t.ID)
	}
	if r.Final != nil {
		return fmt.Errorf("the run is in its final review; use `muster revise` once it has ended")
	}
	for _, id := range t.DependsOn {
		if dep := r.Task(id); dep.Stage.abandoned() {
			return fmt.Errorf("task %s depends on %s, which is %s: retry that first", t.ID, id, dep.Stage)
		}
	}
	return nil
}

func (d *decision) retryTask(t *Task, c choice) {
	d.onTask(t, TaskRetried{c.executor, c.backend})
	if !t.Stage.active() {
		d.vet(t)
		return
	}
	d.withdraw(filter(t.items, isKind(HaltItem)))
	if a := t.Executor(); a != nil {
		d.cancelTurn(a)
		d.onAgent(a, AgentRevived{a.Backend})
	}
	d.rework(t)
}

// SkipTask abandons a task and all that depend on it.
type SkipTask struct {
	Task TaskID `json:"task"`
}

func (c SkipTask) decide(d *decision) error {
	t, err := d.task(c.Task)
	if err != nil || t.Stage.abandoned() {
		return err
	}
	if err := d.notLanding(t); err != nil {
		return err
	}
	d.skip(t, TaskSkipped, "a person skipped it")
	return nil
}
