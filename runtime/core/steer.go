package core

import (
	"cmp"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/lazy"
	"github.com/muster/muster/runtime/text"
)

// Steer is a person's message to an agent. Outside a conversation, it amends the agent's task.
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
	if err := cmp.Or(d.requireLive(), checkText("the message", c.Text)); err != nil {
		return err
	}
	a, t, err := findRecipient(d.run, c.To)
	switch {
	case err != nil:
		return err
	case a == nil:
		d.amend(t.ID, "Said", c.Text) // The task's assignment will include the amendment.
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

// Unqueue takes back the person's messages that wait for the next turn of a conversation. Messages to any other agent
// have already amended its task, so they cannot be taken back.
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
	if !a.Steers || a.Turn == nil || a.Turn.Cancelled || a.Turn.Aside || !a.IsLocal() {
		return nil
	}
	if slices.ContainsFunc(a.Mail.InTurn, func(m Mail) bool { return m.Command }) {
		return nil
	}
	return a.Mail.NextToSteer()
}

const (
	// maxSlashCommands and maxCommandText limit what is stored of a provider's list of commands.
	maxSlashCommands = 300
	maxCommandText   = 120
)

// SlashCommand is one of a provider's own commands or skills.
type SlashCommand struct {
	// Name has no slash.
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	// Hint says what to type after the name.
	Hint string `json:"hint,omitempty"`
}

// CommandsOffered is the list of an agent's slash commands. It is both a command and an event.
type CommandsOffered struct {
	Commands []SlashCommand `json:"commands"`
}

func (f CommandsOffered) apply(r *Run, e Event) {
	put(&r.SlashCommands, r.Agent(e.Agent).Name, f.Commands)
}

// decide records the list only if it differs from that of the last agent with the same profile.
func (f CommandsOffered) decide(d *rules) error {
	if d.caller == nil {
		return Invalidf("only an agent can do this")
	}
	kept := ValidSlashCommands(f.Commands)
	if !slices.Equal(kept, d.run.SlashCommands[d.caller.Name]) {
		d.emitForAgent(d.caller, CommandsOffered{Commands: kept})
	}
	return nil
}

// ValidSlashCommands returns those of a provider's commands that can be typed, with their texts shortened.
func ValidSlashCommands(offered []SlashCommand) (kept []SlashCommand) {
	for _, c := range offered[:min(len(offered), maxSlashCommands)] {
		// A name can be typed if it is read back whole from a message that starts with it.
		if len(c.Name) <= maxCommandText && commandName("/"+c.Name) == c.Name && c.Name != "" {
			kept = append(kept, SlashCommand{Name: c.Name, Description: shortLine(c.Description), Hint: shortLine(c.Hint)})
		}
	}
	return kept
}

func shortLine(s string) string { return text.Line(s, maxCommandText) }

// commandPattern matches the start of a slash command. A path with a second slash, such as /etc/hosts, is not one.
var commandPattern = lazy.Regexp(`^/[\p{L}\p{N}_$:.-]+(\s|$)`)

// commandName returns the name of the slash command that a text starts with, or "".
func commandName(said string) string {
	return strings.TrimPrefix(strings.TrimSpace(commandPattern().FindString(said)), "/")
}

// LooksLikeCommand reports whether a text starts as a slash command does.
func LooksLikeCommand(said string) bool { return commandName(said) != "" }

// IsOfferedCommand reports whether a text starts with one of a provider's slash commands.
func IsOfferedCommand(offered []SlashCommand, said string) bool {
	name := commandName(said)
	return slices.ContainsFunc(offered, func(c SlashCommand) bool { return c.Name == name })
}
