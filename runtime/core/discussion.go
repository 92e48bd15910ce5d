package core

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// This file lets a person put a question to the agent of an inbox item, as `muster ask` does. The turn in which the
// agent answers is called an aside.

// AskAgent is a person's question to the agent that an inbox item is about. The agent answers in a turn of its own,
// and the item stays open. Neither the question nor the answer amends the goal.
type AskAgent struct {
	Item        ItemID       `json:"item"`
	Text        string       `json:"text"`
	Attachments []Attachment `json:"attachments,omitempty"`
}

// Exchange is a question about an inbox item, with the agent's answer.
type Exchange struct {
	Agent       AgentID      `json:"agent"`
	Question    string       `json:"question"`
	Attachments []Attachment `json:"attachments,omitempty"`
	// Command says that Question is one of the provider's slash commands, which is sent as it is.
	Command bool `json:"command,omitempty"`
	// Answer is empty until the agent has answered.
	Answer string `json:"answer,omitempty"`
}

func (c AskAgent) decide(d *rules) error {
	item, err := d.inbox.requireOpen(c.Item)
	if err != nil {
		return err
	}
	if err := firstError(checkText("the question", c.Text), CanAskAgent(d.run, item)); err != nil {
		return err
	}
	a := AgentOfItem(d.run, item)
	isSlashCommand := IsOfferedCommand(d.run.SlashCommands[a.Name], c.Text)
	d.emitForAgent(a, AgentAsked{AskAgent: c, Command: isSlashCommand})
	// A turn that waits for a person cannot answer. It is stopped, and the agent continues once the item is answered.
	if a.Turn != nil && !a.Working() {
		d.agents.cancelTurn(a)
	}
	return nil
}

// CanAskAgent returns nil if an item has an agent that can be asked a question now. Otherwise the error says why not.
func CanAskAgent(r *Run, item *Item) error {
	switch a := AgentOfItem(r, item); {
	case a == nil || !a.Live():
		return fmt.Errorf("item %s has no agent to ask", item.ID)
	case item.OpenQuestion() != nil:
		return fmt.Errorf("%s has not answered your last question yet", a.ID)
	case r.Paused != "":
		return errors.New("the run is paused: resume it first")
	case !r.maySpend():
		return errors.New("the budget is spent: raise it first")
	}
	return nil
}

// AgentOfItem returns the agent that an item is about, or nil.
func AgentOfItem(r *Run, item *Item) *Agent {
	if item.Cause == HaltRejected {
		// The halt of a rejected attempt names only the task.
		return r.Task(item.Task).Executor()
	}
	return r.Agent(item.Agent)
}

// OpenQuestion returns the person's question that the item's agent has not answered yet, or nil.
func (item *Item) OpenQuestion() *Exchange {
	if n := len(item.Discussion); n > 0 && item.Discussion[n-1].Answer == "" {
		return &item.Discussion[n-1]
	}
	return nil
}

// AgentAsked records an [AskAgent].
type AgentAsked struct {
	AskAgent
	// Command says that the question is one of the provider's slash commands.
	Command bool `json:"command,omitempty"`
}

func (f AgentAsked) apply(r *Run, e Event) {
	item := r.Item(f.Item)
	asked := Exchange{Agent: e.Agent, Question: f.Text, Attachments: f.Attachments, Command: f.Command}
	item.Discussion = append(slices.Clip(item.Discussion), asked)
	r.storeAttachments(f.Attachments)
}

// recordAnswer stores how the turn for an item's open question ended. After an interruption, the question stays open.
func (item *Item) recordAnswer(end TurnEnded) {
	if item.OpenQuestion() == nil || end.Outcome == Interrupted || end.Outcome == Evicted {
		return
	}
	// A copy is changed, because inbox entries that were handed out earlier share the old list.
	item.Discussion = slices.Clone(item.Discussion)
	answer := cmp.Or(end.Message, "(The agent said nothing.)")
	if end.Outcome != Finished {
		answer = "(The agent could not answer.) " + end.Message
	}
	item.OpenQuestion().Answer = answer
}

// promptForAnswers starts a turn for each open question about an item. Even a halted agent takes such a turn.
func (r *turnRules) promptForAnswers() {
	withQuestions := filter(r.run.Inbox, func(item *Item) bool { return item.OpenQuestion() != nil })
	for _, item := range withQuestions {
		a := r.run.Agent(item.OpenQuestion().Agent)
		isFree := a.Live() && a.Turn == nil && r.run.helperOf(a) == nil
		if !isFree || !r.run.maySpend() || !r.hasRoom(a) {
			continue
		}
		if r.budget.spent() {
			r.budget.stopSpending()
			return
		}
		r.emitForAgent(a, TurnStarted{Turn: a.Turns + 1, Reason: ForMessage, About: item.ID})
	}
}

// endAside ends a turn that only answered a question. A failure is shown as the answer, and is not retried.
func (r *turnRules) endAside(a *Agent, end TurnEnded) {
	turn := a.Turn
	r.emitForAgent(a, end)
	if !a.Live() || turn.Launch != a.Launch {
		return // The turn's process is already being stopped.
	}
	failed := end.Outcome != Finished && end.Outcome != Interrupted
	// A process that was started for this turn has not been given the agent's assignment, so the next prompt needs a new
	// process. A halted agent keeps no process.
	if turn.Fresh || a.Halted() || failed {
		r.agents.stop(a, AgentStopped{Why: "it has answered the question"})
	}
}
