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
		return nil, nil, fmt.Errorf(
			"the planner has finished; write to a task, or use `muster revise` once the run has ended",
		)
	case a == nil:
		return nil, nil, Invalidf(
			"%q is not an agent's id, a task's id or \"planner\"; the agents at work are: %s",
			to,
			cmp.Or(listed(r.roster()), "none"),
		)
	default:
		t = r.Task(a.Task)
	}
	if (a != nil && !a.Live()) || (t != nil && (t.Stage.Ended() || r.landing(t))) {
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
