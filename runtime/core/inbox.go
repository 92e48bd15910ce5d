package core

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/muster/muster/runtime/policy"
)

// ItemKind is what an inbox item asks.
type ItemKind string

// The kinds of item.
const (
	PlanItem       ItemKind = "plan"
	QuestionItem   ItemKind = "question"
	PermissionItem ItemKind = "permission"
	HaltItem       ItemKind = "halt"
	BaselineItem   ItemKind = "baseline"
	BudgetItem     ItemKind = "budget"
)

// Option is a way to answer an item. A question also offers its agent's own.
type Option string

// The options.
const (
	Approve Option = "approve"
	Rework  Option = "revise"
	Abort   Option = "abort"
	Respond Option = "reply"
	Allow   Option = "allow"
	Always  Option = "always"
	Deny    Option = "deny"
	Retry   Option = "retry"
	Edit    Option = "edit"
	Accept  Option = "accept"
	Replan  Option = "replan"
	Skip    Option = "skip"
	Waive   Option = "waive"
	Fix     Option = "fix"
	Raise   Option = "raise"
)

// Item is something that waits for a person.
type Item struct {
	ID      ItemID    `json:"id"`
	Kind    ItemKind  `json:"kind"`
	Task    TaskID    `json:"task_id"`
	Agent   AgentID   `json:"agent_id,omitempty"`
	Title   string    `json:"title"`
	Detail  string    `json:"detail"`
	Options []Option  `json:"options"`
	Opened  time.Time `json:"opened"`

	Turn     int             `json:"turn,omitempty"`     // of its agent, if that turn is held for the answer
	Cause    HaltCause       `json:"cause,omitempty"`    // of a halt
	Provider string          `json:"provider,omitempty"` // that is unavailable
	Job      JobID           `json:"job,omitempty"`      // that failed
	Request  *policy.Request `json:"request,omitempty"`  // that needs permission
	Patterns []string        `json:"patterns,omitempty"` // that `always` adds, unless it is given others
	Paths    []string        `json:"paths,omitempty"`    // that a task wants in its scope
	Commands []string        `json:"commands,omitempty"` // that fail on the base
	Dollars  bool            `json:"dollars,omitempty"`  // the spent budget is not the one in tokens
}

// InboxEntries is an item as the inbox lists it.
type InboxEntry struct {
	Item
	Trace  TraceID `json:"trace_id"`
	Blocks int     `json:"blocks"` // how many tasks it holds up
}

// InboxEntries lists the inbox in order.
func (r *Run) InboxEntries() []InboxEntry {
	list := make([]InboxEntry, len(r.Inbox))
	for i, item := range r.Inbox {
		list[i] = InboxEntry{*item, r.Trace, r.unfinished}
		if t := r.Task(item.Task); t != nil {
			list[i].Blocks = 1 + len(t.downstream())
		} else if item.Kind == PlanItem && r.Proposal != nil {
			list[i].Blocks += len(r.Proposal.Tasks)
		} else if item.Provider != "" {
			list[i].Blocks = r.heldUpBy(r.AgentsWaitingFor(item.Provider))
		}
	}
	SortInbox(list)
	return list
}

// heldUpBy counts the tasks that wait on some agents. All wait on one that has no task.
func (r *Run) heldUpBy(agents []*Agent) int {
	held := map[*Task]bool{}
	for _, a := range agents {
		t := r.Task(a.Task)
		if t == nil {
			return r.unfinished
		}
		for _, t := range append(t.downstream(), t) {
			held[t] = true
		}
	}
	return len(held)
}

// SortInbox puts first what holds up the most tasks, then what is oldest.
func SortInbox(list []InboxEntry) {
	slices.SortStableFunc(list, func(a, b InboxEntry) int {
		return cmp.Or(cmp.Compare(b.Blocks, a.Blocks), a.Opened.Compare(b.Opened))
	})
}

// Item returns the open item with this id, or nil.
func (r *Run) Item(id ItemID) *Item {
	return find(r.Inbox, func(item *Item) bool { return item.ID == id })
}

func isKind(kind ItemKind) func(*Item) bool {
	return func(item *Item) bool { return item.Kind == kind }
}

// ItemOpened records a new inbox item.
type ItemOpened Item

func (f ItemOpened) apply(r *Run, _ Event) {
	r.Inbox = append(r.Inbox, (*Item)(&f))
	r.indexItem((*Item)(&f))
	r.Counts.Items++
}

func (r *Run) itemID(n int) ItemID { return ItemID(fmt.Sprintf("%s-%d", r.Trace.Short(), n)) }

func (d *decision) raise(item Item) ItemID {
	item.ID, item.Opened = d.itemID(d.Counts.Items+1), d.now
	d.emit(item.Task, item.Agent, ItemOpened(item))
	return item.ID
}

// ItemWithdrawn records that an item no longer needs an answer.
type ItemWithdrawn struct {
	Item ItemID `json:"item"`
}

func (f ItemWithdrawn) apply(r *Run, e Event) {
	item := r.Item(f.Item)
	r.Inbox = without(r.Inbox, item)
	r.Waited += e.Time.Sub(item.Opened)
	if t := r.Task(item.Task); t != nil {
		t.items = without(t.items, item)
		t.Waited += e.Time.Sub(item.Opened)
	}
	if a := r.Agent(item.Agent); a != nil {
		a.items = without(a.items, item)
		a.Waited += e.Time.Sub(item.Opened)
	}
}

func (d *decision) withdraw(items []*Item) {
	for _, item := range slices.Clone(items) {
		d.emit(item.Task, item.Agent, ItemWithdrawn{item.ID})
	}
}

// Answer is a person's answer to an item. The first one wins.
type Answer struct {
	Item   ItemID `json:"item"`
	Option Option `json:"option"`
	Text   string `json:"text,omitempty"`
	// Agent, with retry, names another agent or provider to go on with.
	Agent string `json:"agent,omitempty"`
	// Save, with always, keeps the patterns for later runs in this repository.
	Save bool `json:"save,omitempty"`
	// Edit is the change that edit makes.
	Edit *Amendment `json:"edit,omitempty"`
	// Plan, with approve, is the plan as the person has edited it.
	Plan *Plan `json:"plan,omitempty"`
}

// Amendment changes a task, or the repository's checks and setup. What is nil stays.
type Amendment struct {
	Checks   *[]string `json:"checks,omitempty"`
	Scope    *[]string `json:"scope,omitempty"`
	Criteria *[]string `json:"criteria,omitempty"`
	Setup    *string   `json:"setup,omitempty"`
}

func amended[T any](old T, change *T) T { return *cmp.Or(change, &old) }

// ItemAnswered records an [Answer]; the event's actor gave it.
type ItemAnswered Answer

func (f ItemAnswered) apply(r *Run, e Event) { ItemWithdrawn{f.Item}.apply(r, e) }

// resolvers check an answer to each kind of item, and return what it then does.
var resolvers = map[ItemKind]func(*decision, *Item, Answer) (func(), error){
	PlanItem:       (*decision).answerPlan,
	QuestionItem:   (*decision).answerQuestion,
	PermissionItem: (*decision).answerPermission,
	HaltItem:       (*decision).answerHalt,
	BaselineItem:   (*decision).answerBaseline,
	BudgetItem:     (*decision).answerBudget,
}

func (c Answer) decide(d *decision) error {
	item := d.Item(c.Item)
	if item == nil {
		return d.missingItem(c.Item)
	}
	if !slices.Contains(item.Options, c.Option) {
		return Invalidf("%q does not answer this %s; its options are %s", c.Option, item.Kind, join(item.Options))
	}
	if len(c.Text) > MaxText {
		return checkText("the text", c.Text)
	}
	act, err := resolvers[item.Kind](d, item, c)
	if err != nil {
		return err
	}
	d.emit(item.Task, item.Agent, ItemAnswered(c))
	act()
	return nil
}

func (r *Run) missingItem(id ItemID) error {
	for n := range r.Counts.Items {
		if id == r.itemID(n+1) {
			return fmt.Errorf("item %s was already answered or withdrawn; `muster log` says by whom", id)
		}
	}
	return id.Unknown()
}

// Unknown is the refusal for an id that no item ever had.
func (id ItemID) Unknown() error {
	return Invalidf("there is no item %q; `muster inbox` lists them", id)
}
