package core

import "slices"

// Answer is a person's answer to an inbox item. If several people answer, the first one counts.
type Answer struct {
	Item        ItemID       `json:"item"`
	Option      Option       `json:"option"`
	Text        string       `json:"text,omitempty"`
	Attachments []Attachment `json:"attachments,omitempty"`
	// Agent goes with the option retry. It names another agent or provider to continue with.
	Agent string `json:"agent,omitempty"`
	// Model and Effort replace those of the agent or the provider that Agent names.
	Model  string `json:"model,omitempty"`
	Effort string `json:"effort,omitempty"`
	// Save goes with the option always. It keeps the patterns for later runs in this repository.
	Save bool `json:"save,omitempty"`
	// Edit goes with the option edit. It is the change to make.
	Edit *Amendment `json:"edit,omitempty"`
	// Plan goes with the option approve. It is the plan as the person has edited it.
	Plan *Plan `json:"plan,omitempty"`
}

// Amendment changes a task, or the repository's checks and setup. A field that is nil is left as it is.
type Amendment struct {
	Checks   *[]string `json:"checks,omitempty"`
	Scope    *[]string `json:"scope,omitempty"`
	Criteria *[]string `json:"criteria,omitempty"`
	Install  *string   `json:"install,omitempty"`
	Setup    *string   `json:"setup,omitempty"`
}

// ItemAnswered records an [Answer]. The event's actor is the person who gave it.
type ItemAnswered Answer

// apply only closes the item, as a withdrawal does. What the answer leads to is recorded by the events that follow.
func (f ItemAnswered) apply(r *Run, e Event) { ItemWithdrawn{Item: f.Item}.apply(r, e) }

// answerer handles the answers to one kind of item.
type answerer interface {
	// answer checks an answer and emits nothing. If err is nil, the caller records the answer, and then calls act to
	// carry it out. Otherwise act is ignored.
	answer(item *Item, ans Answer) (act func(), err error)
}

func (r *rules) answererOf(kind ItemKind) answerer {
	return map[ItemKind]answerer{
		PlanItem:       &r.planning,
		QuestionItem:   &r.questions,
		PermissionItem: &r.permissions,
		HaltItem:       &r.halts,
		BaselineItem:   &r.baseline,
		PullItem:       &r.pull,
		BudgetItem:     &r.budget,
	}[kind]
}

func (c Answer) decide(d *rules) error {
	item, err := d.inbox.requireOpen(c.Item)
	if err != nil {
		return err
	}
	if !slices.Contains(item.Options, c.Option) {
		return Invalidf("%q does not answer this %s; its options are %s", c.Option, item.Kind, commaList(item.Options))
	}
	if err := checkOptionalText("the text", c.Text); err != nil {
		return err
	}
	act, err := d.answererOf(item.Kind).answer(item, c)
	if err != nil {
		return err
	}
	d.emit(item.Task, item.Agent, ItemAnswered(c))
	act()
	d.mail.attachToAnswer(item, c.Attachments)
	return nil
}

// Decision is something that a person has said. It amends a task, or the whole run if Task is empty.
type Decision struct {
	Task TaskID `json:"task,omitempty"`
	// About says on what occasion the person said Text, such as "On retrying".
	About string `json:"about"`
	Text  string `json:"text"`
}

// DecisionRecorded records a [Decision].
type DecisionRecorded Decision

func (f DecisionRecorded) apply(r *Run, _ Event) { r.Decisions = append(r.Decisions, Decision(f)) }
