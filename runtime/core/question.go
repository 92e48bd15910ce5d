package core

import (
	"fmt"
	"strings"

	"github.com/muster/muster/runtime/text"
)

// maxOptions is how many answers a question may offer.
const maxOptions = 50

// AskHuman puts a question in the inbox. Models read the jsonschema tags.
type AskHuman struct {
	Question string   `json:"question" jsonschema:"Complete in itself: the person has not seen your conversation."`
	Options  []string `json:"options,omitempty" jsonschema:"Likely answers, to pick by one key."`
	// Holds says that the turn waits for the answer. That is so if the provider itself asks, which ACP calls an
	// elicitation. Otherwise the answer comes with the agent's next prompt.
	Holds bool `json:"holds,omitempty"`
}

func (c AskHuman) decide(d *rules) error {
	a, err := d.requireAgent()
	if err != nil {
		return err
	}
	if err := checkText("the question", c.Question); err != nil {
		return err
	}
	if err := d.inbox.requireRoomFor(a); err != nil {
		return err
	}
	if len(c.Options) > maxOptions {
		return Invalidf("a question offers at most %d options", maxOptions)
	}
	d.reply.Item = d.questions.ask(a, c)
	// The agent's messages are acknowledged now, so that their timers cannot cancel a turn that waits for the answer.
	d.mail.acknowledge(a)
	return nil
}

// Said returns the answer to a question, as text.
func (c Answer) Said() string {
	if c.Option == Respond {
		return c.Text
	}
	return strings.TrimSpace(string(c.Option) + "\n" + c.Text)
}

// questionRules take an agent's questions to a person, and bring the answers back.
type questionRules struct {
	*decision
	inbox *inboxRules
	mail  *mailRules
}

func (q *questionRules) ask(a *Agent, question AskHuman) ItemID {
	item := Item{
		Kind:    QuestionItem,
		Task:    a.Task,
		Agent:   a.ID,
		Title:   text.Line(question.Question, maxItemTitle),
		Detail:  question.Question,
		Options: []Option{Respond},
	}
	for _, offered := range question.Options {
		offered = strings.TrimSpace(offered)
		if offered != "" {
			item.Options = union(item.Options, []Option{Option(offered)})
		}
	}
	if question.Holds && a.Turn != nil {
		item.Turn = a.Turn.N
	}
	return q.inbox.open(item)
}

// answer checks an answer, and returns the function that carries it out.
func (q *questionRules) answer(item *Item, ans Answer) (func(), error) {
	if err := checkText("the text of a reply", ans.Said()); err != nil {
		return nil, err
	}
	return func() {
		q.amend(item.Task, "Asked: "+item.Detail, ans.Said())
		if a := q.run.Agent(item.Agent); !a.getsAnswerInTurn(item) {
			reply := fmt.Sprintf("You asked: %s\nThe person answered: %s", item.Detail, ans.Said())
			q.mail.post(a, Mail{Reason: ForAnswer, Text: reply})
		}
	}, nil
}
