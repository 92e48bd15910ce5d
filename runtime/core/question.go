package core

import (
	"fmt"
	"strings"

	"github.com/muster/muster/runtime/text"
)

// Decision is something that the person has said. It amends a task, or with none the whole run.
type Decision struct {
	Task  TaskID `json:"task,omitempty"`
	About string `json:"about"`
	Text  string `json:"text"`
}

// DecisionRecorded records a [Decision].
type DecisionRecorded Decision

func (f DecisionRecorded) apply(r *Run, _ Event) { r.Decisions = append(r.Decisions, Decision(f)) }

// note records what the person said, if they said anything.
func (d *decision) note(t TaskID, about, said string) {
	if said != "" {
		d.emit(t, "", DecisionRecorded{t, about, said})
	}
}

// AskHuman puts a question in the inbox. The jsonschema tags are read by models.
type AskHuman struct {
	Question string   `json:"question" jsonschema:"Complete in itself: the person has not seen your conversation."`
	Options  []string `json:"options,omitempty" jsonschema:"Likely answers, to pick by one key."`
	// Holds says that the turn stands still until the answer, as with an ACP elicitation.
	Holds bool `json:"holds,omitempty"`
}

func (c AskHuman) decide(d *decision) error {
	a, err := d.agent()
	if err == nil {
		err = checkText("the question", c.Question)
	}
	if err == nil {
		d.reply.Item = d.ask(a, c)
		d.acknowledge(a)
	}
	return err
}

func (d *decision) ask(a *Agent, q AskHuman) ItemID {
	item := Item{
		Kind:    QuestionItem,
		Task:    a.Task,
		Agent:   a.ID,
		Title:   text.Line(q.Question, 160),
		Detail:  q.Question,
		Options: []Option{Respond},
	}
	for _, offered := range q.Options {
		offered = strings.TrimSpace(offered)
		if offered != "" {
			item.Options = union(item.Options, []Option{Option(offered)})
		}
	}
	if q.Holds && a.Turn != nil {
		item.Turn = a.Turn.N
	}
	return d.raise(item)
}

// Said is the answer to a question as text.
func (c Answer) Said() string {
	if c.Option == Respond {
		return c.Text
	}
	return strings.TrimSpace(string(c.Option) + "\n" + c.Text)
}

func (d *decision) answerQuestion(item *Item, ans Answer) (func(), error) {
	return func() {
		d.note(item.Task, "Asked: "+item.Detail, ans.Said())
		if a := d.Agent(item.Agent); !a.hears(item) || a.Turn.Cancelled {
			d.post(
				a,
				Mail{Reason: ForAnswer, Text: fmt.Sprintf("You asked: %s\nThe person answered: %s", item.Detail, ans.Said())},
			)
		}
	}, checkText("the text of a reply", ans.Said())
}
