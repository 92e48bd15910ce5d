package core

import "slices"

// Steer is a person's message to an agent. It amends the agent's task, or the run if the agent has no task. It amends
// nothing if the agent is that of a conversation, or if the text is one of its provider's slash commands.
//
// If the agent is in a turn and its provider can take a message there, the message joins that turn. Otherwise it waits
// for the agent's next prompt.
type Steer struct {
	// To is an agent's id, a task's id, or "planner". In a conversation it may be empty.
	To   string `json:"to"`
	Text string `json:"text"`
	// Now says that the turn in progress is cancelled, so that the message is read at once.
	Now         bool         `json:"now,omitempty"`
	Attachments []Attachment `json:"attachments,omitempty"`
}

func (c Steer) decide(d *rules) error {
	if err := firstError(d.requireLive(), checkText("the message", c.Text)); err != nil {
		return err
	}
	a, t, err := findRecipient(d.run, c.To)
	switch {
	case err != nil:
		return err
	case a == nil:
		// The task has no executor yet. Its assignment will include the amendment.
		d.amend(t.ID, "Said", c.Text)
		d.attachToRun(c.Attachments)
		return nil
	case a == ChatAgent(d.run):
		d.chat.say(a, c.Text, c.Attachments)
	case IsOfferedCommand(d.run.SlashCommands[a.Name], c.Text):
		d.mail.post(a, Mail{Reason: ForMessage, Said: c.Text, Attachments: c.Attachments, Command: true})
	default:
		d.mail.post(a, Mail{
			Reason:      ForMessage,
			Text:        "The person says:\n" + c.Text,
			Said:        c.Text,
			Attachments: c.Attachments,
			Steers:      !c.Now,
		})
		d.amend(a.Task, "Said", c.Text)
	}
	if c.Now {
		d.agents.cancelTurn(a)
	}
	return nil
}

// Unqueue takes back the person's messages that wait for the next turn of a conversation. A message to any other agent
// cannot be taken back, because it is usually an amendment already.
type Unqueue struct{}

func (Unqueue) decide(d *rules) error {
	if err := CanTalk(d.run); err != nil {
		return err
	}
	a := ChatAgent(d.run)
	if slices.ContainsFunc(a.Mail.Waiting, func(m Mail) bool { return m.Said != "" }) {
		d.emitForAgent(a, MailWithdrawn{})
	}
	return nil
}

// MailWithdrawn records an [Unqueue].
type MailWithdrawn struct{}

func (MailWithdrawn) apply(r *Run, e Event) {
	box := &r.Agent(e.Agent).Mail
	box.Waiting = filter(box.Waiting, func(m Mail) bool { return m.Said == "" })
}

// SteeringEnded says whether an agent took a piece of mail into its turn. It is both a command and an event.
type SteeringEnded struct {
	Turn int `json:"turn"`
	// Mail is the Seq of the mail.
	Mail  uint64 `json:"mail"`
	Taken bool   `json:"taken,omitempty"`
}

func (f SteeringEnded) apply(r *Run, e Event) { r.Agent(e.Agent).Mail.EndSteering(f.Mail, f.Taken) }

// decide ignores a result that is late or a duplicate. The mail then goes into the agent's next prompt.
func (f SteeringEnded) decide(d *rules) error {
	a := d.caller
	if a == nil || a.Turn == nil || a.Turn.N != f.Turn {
		return nil
	}
	if m := a.Mail.NextToSteer(); m != nil && m.Seq == f.Mail {
		d.emitForAgent(a, f)
	}
	return nil
}

// mailToSteer returns the mail that should be put into an agent's turn now, or nil.
func mailToSteer(a *Agent) *Mail {
	canBeSteered := a.Steers && a.IsLocal()
	isAtWork := a.Turn != nil && !a.Turn.Cancelled && !a.Turn.Aside
	if !canBeSteered || !isAtWork {
		return nil
	}
	if slices.ContainsFunc(a.Mail.InTurn, func(m Mail) bool { return m.Command }) {
		return nil // A slash command has its turn to itself.
	}
	return a.Mail.NextToSteer()
}
