package core

import "cmp"

// Steer is a person's message to an agent. It amends the agent's task.
type Steer struct {
	// To is an agent's id, a task's id, or "planner".
	To   string `json:"to"`
	Text string `json:"text"`
	// Now says that the turn in progress is cancelled, so that the message is read at once.
	Now bool `json:"now,omitempty"`
}

func (c Steer) decide(d *rules) error {
	if err := cmp.Or(d.requireLive(), checkText("the message", c.Text)); err != nil {
		return err
	}
	a, t, err := findRecipient(d.run, c.To)
	if err != nil {
		return err
	}
	if a == nil {
		// The task has not started. Its assignment will include the amendment.
		d.amend(t.ID, "Said", c.Text)
		return nil
	}
	d.mail.post(a, Mail{Reason: ForMessage, Text: "The person says:\n" + c.Text})
	d.amend(a.Task, "Said", c.Text)
	if c.Now {
		d.agents.cancelTurn(a)
	}
	return nil
}
