package core

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/muster/muster/runtime/policy"
)

// This file has the inbox, which holds the items that wait for a person. answer.go handles the answers.

// ItemKind is what an inbox item asks. rules.answererOf says which rules handle the answers to each kind.
type ItemKind string

// The kinds of item.
const (
	PlanItem       ItemKind = "plan"
	QuestionItem   ItemKind = "question"
	PermissionItem ItemKind = "permission"
	HaltItem       ItemKind = "halt"
	BaselineItem   ItemKind = "baseline"
	BudgetItem     ItemKind = "budget"
	PullItem       ItemKind = "pr"
)

// Option is a way to answer an item. A question also offers the options that its agent gave.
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

	// Turn is the number of the agent's turn that waits for the answer, if one does.
	Turn int `json:"turn,omitempty"`
	// Cause is set for a halt. Provider is then set if a provider is unavailable, and Job if a job has failed.
	Cause    HaltCause `json:"cause,omitempty"`
	Provider string    `json:"provider,omitempty"`
	Job      JobID     `json:"job,omitempty"`
	// Request is what needs permission. It is nil if the item asks for Paths to be added to a task's scope.
	Request *policy.Request `json:"request,omitempty"`
	// Trial says that Request is a command in the agent's closing call, which muster is to run.
	Trial bool `json:"trial,omitempty"`
	// Patterns are what the answer `always` allows, unless the person gives others.
	Patterns []string `json:"patterns,omitempty"`
	// Paths are what an executor asks to have added to its task's scope.
	Paths []string `json:"paths,omitempty"`
	// Commands are the commands that fail on the base.
	Commands []string `json:"commands,omitempty"`
	// Refused lists the paths, variables and hosts that the sandbox denied those commands. The answer `allow` grants them.
	Refused Sandbox `json:"refused,omitzero"`
	// InDollars is true if a budget item is about the budget in dollars, and false if it is about the one in tokens.
	InDollars bool `json:"dollars,omitempty"`
	// Pull is set for an item about the run's pull request.
	Pull *PullQuestion `json:"pr,omitempty"`
	// Discussion holds the questions that a person has asked the item's agent, with the answers.
	Discussion []Exchange `json:"discussion,omitempty"`
}

// Inbox is a list of open items, oldest first.
type Inbox []*Item

func (in Inbox) has(kind ItemKind) bool {
	return slices.ContainsFunc(in, func(item *Item) bool { return item.Kind == kind })
}

func (in Inbox) ofKind(kind ItemKind) Inbox {
	return filter(in, func(item *Item) bool { return item.Kind == kind })
}

// providerHalt returns the halt for a provider that is unavailable, or nil.
func (in Inbox) providerHalt(provider string) *Item {
	return find(in, func(item *Item) bool { return item.Provider == provider })
}

// attemptItems returns a task's inbox items, apart from its tester's, which stay open whatever happens to an attempt.
func attemptItems(r *Run, t *Task) Inbox {
	return filter(t.items, func(item *Item) bool {
		a := r.Agent(item.Agent)
		if job := r.Jobs.find(item.Job); job != nil {
			a = r.Agent(job.Agent) // The halt of a failed job belongs to the agent that the job is for, if any.
		}
		return a == nil || !a.Role.writesTests()
	})
}

// machineHalt returns the halt for a machine on which agents cannot work, or nil.
func (in Inbox) machineHalt() *Item { return in.haltFor(HaltMachine) }

func (in Inbox) haltFor(cause HaltCause) *Item {
	return find(in, func(item *Item) bool { return item.Cause == cause })
}

// Item returns the open item with this id, or nil.
func (r *Run) Item(id ItemID) *Item {
	return find(r.Inbox, func(item *Item) bool { return item.ID == id })
}

// InboxEntry is an item as the inbox lists it.
type InboxEntry struct {
	Item
	Trace TraceID `json:"trace_id"`
	// Blocks is the number of tasks that wait for the answer.
	Blocks int `json:"blocks"`
}

// InboxEntries lists the open items, the most urgent first.
func (r *Run) InboxEntries() []InboxEntry {
	list := make([]InboxEntry, len(r.Inbox))
	for i, item := range r.Inbox {
		list[i] = InboxEntry{Item: *item, Trace: r.Trace, Blocks: tasksBlockedBy(r, item)}
	}
	SortInbox(list)
	return list
}

// tasksBlockedBy counts the tasks that cannot finish until an item is answered.
func tasksBlockedBy(r *Run, item *Item) int {
	if t := r.Task(item.Task); t != nil {
		return 1 + len(t.downstream())
	}
	if item.Kind == PlanItem && r.Proposal != nil {
		return r.unfinished + len(r.Proposal.Tasks)
	}
	if item.Provider == "" {
		return r.unfinished
	}
	// The item is the halt of a provider. It blocks the tasks of that provider's agents, and those that depend on them.
	blocked := map[*Task]bool{}
	for _, a := range r.AgentsWaitingFor(item.Provider) {
		t := r.Task(a.Task)
		if t == nil {
			return r.unfinished // Every task waits for an agent that works on the whole run.
		}
		blocked[t] = true
		for _, dependent := range t.downstream() {
			blocked[dependent] = true
		}
	}
	return len(blocked)
}

// SortInbox puts the most urgent items first.
func SortInbox(list []InboxEntry) { slices.SortStableFunc(list, CompareUrgency) }

// CompareUrgency orders items by how many tasks they block, and then by age.
func CompareUrgency(a, b InboxEntry) int {
	return cmp.Or(cmp.Compare(b.Blocks, a.Blocks), a.Opened.Compare(b.Opened))
}

// ItemOpened records a new inbox item.
type ItemOpened Item

func (f ItemOpened) apply(r *Run, _ Event) {
	item := (*Item)(&f)
	r.Inbox = append(r.Inbox, item)
	r.indexItem(item)
	r.Counts.Items++
}

// indexItem adds an item to the lists that its task and its agent keep.
func (r *Run) indexItem(item *Item) {
	if t := r.Task(item.Task); t != nil {
		t.items = append(t.items, item)
	}
	if a := r.Agent(item.Agent); a != nil {
		a.items = append(a.items, item)
	}
}

// ItemWithdrawn records that an item no longer needs an answer.
type ItemWithdrawn struct {
	Item ItemID `json:"item"`
}

// apply closes the item, and adds up the time for which it was open. [ItemAnswered] uses it too.
func (f ItemWithdrawn) apply(r *Run, e Event) {
	item := r.Item(f.Item)
	waited := e.Time.Sub(item.Opened)
	r.Inbox = without(r.Inbox, item)
	endWaitsForHost(r, item)
	r.Waited += waited
	if t := r.Task(item.Task); t != nil {
		t.items = without(t.items, item)
		t.Waited += waited
	}
	if a := r.Agent(item.Agent); a != nil {
		a.items = without(a.items, item)
		a.Waited += waited
	}
}

// inboxRules open and withdraw items.
type inboxRules struct {
	*decision
}

// open puts an item in the inbox, and returns the id that it gave the item.
func (i *inboxRules) open(item Item) ItemID {
	item.ID, item.Opened = itemID(i.run.Trace, i.run.Counts.Items+1), i.now
	i.emit(item.Task, item.Agent, ItemOpened(item))
	return item.ID
}

// maxItemsPerAgent is how many questions and requests of one agent may be open at once.
const maxItemsPerAgent = 20

// requireRoomFor returns an error if an agent may not open another item.
func (i *inboxRules) requireRoomFor(a *Agent) error {
	if len(a.items) >= maxItemsPerAgent {
		return fmt.Errorf("you have %d questions and requests open: end your turn and wait for the answers", len(a.items))
	}
	return nil
}

func itemID(trace TraceID, n int) ItemID { return ItemID(fmt.Sprintf("%s-%d", trace.Short(), n)) }

// withdraw takes items out of the inbox without an answer.
func (i *inboxRules) withdraw(items Inbox) {
	for _, item := range slices.Clone(items) {
		i.emit(item.Task, item.Agent, ItemWithdrawn{Item: item.ID})
	}
}

// requireOpen returns an open item, or an error that says whether the item ever existed.
func (i *inboxRules) requireOpen(id ItemID) (*Item, error) {
	if item := i.run.Item(id); item != nil {
		return item, nil
	}
	for n := range i.run.Counts.Items {
		if id == itemID(i.run.Trace, n+1) {
			return nil, fmt.Errorf("item %s was already answered or withdrawn; `muster log` says by whom", id)
		}
	}
	return nil, id.Unknown()
}

// Unknown returns the error for an id that no item ever had.
func (id ItemID) Unknown() error {
	return Invalidf("there is no item %q; `muster inbox` lists them", id)
}
