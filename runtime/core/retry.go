package core

import (
	"cmp"
	"fmt"
)

// notLanding refuses a task whose commit is on the branch, or may be by now.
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

// revivable says why a task cannot be retried, if it cannot.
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
		d.onAgent(a, AgentResumed{a.Backend})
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
