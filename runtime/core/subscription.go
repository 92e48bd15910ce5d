package core

import "slices"

// This file has the commands, the state and the events of agents' subscriptions to the run's events.
// subscriptionrules.go tells the subscribers when such an event happens.

// WaitMode says when a subscriber is prompted.
type WaitMode string

// The ways to wait.
const (
	Immediate WaitMode = "immediate" // The subscriber is prompted at each event.
	AfterAll  WaitMode = "after_all" // It is prompted once, when each of the tasks has had the event or has ended.
)

func (m WaitMode) check() error {
	if m != "" && m != Immediate && m != AfterAll {
		return Invalidf("wait_mode is immediate or after_all, not %q", m)
	}
	return nil
}

// Topics are the types of event that an agent can subscribe to.
var Topics = []EventType{
	"task.started", "attempt.submitted", "review.submitted", "task.rejected", "task.halted",
	"task.merged", "task.ended", "note.written", "artifact.stored",
}

// Subscribe asks for the calling agent to be prompted when certain events happen. Models read the jsonschema tags.
type Subscribe struct {
	Types    []EventType `json:"types"`
	Tasks    []TaskID    `json:"task_ids,omitempty" jsonschema:"Only these tasks."`
	Group    string      `json:"parallel_group,omitempty" jsonschema:"Only tasks of this group."`
	OneShot  bool        `json:"one_shot,omitempty" jsonschema:"End after the first event."`
	Priority int         `json:"priority,omitempty" jsonschema:"Higher is delivered first."`
	Mode     WaitMode    `json:"wait_mode,omitempty" jsonschema:"after_all wakes you once, when every such task has had the event or ended."`
}

// selective reports whether the subscription is only to some of the run's tasks.
func (c Subscribe) selective() bool { return len(c.Tasks) > 0 || c.Group != "" }

func (c Subscribe) decide(d *rules) error {
	a, err := d.requireAgent()
	if err != nil {
		return err
	}
	if err := c.Mode.check(); err != nil {
		return err
	}
	if len(c.Types) == 0 || len(except(c.Types, Topics)) > 0 {
		return Invalidf("types are one or more of %s", commaList(Topics))
	}
	for _, id := range c.Tasks {
		if _, err := d.requireTask(id); err != nil {
			return err
		}
	}
	inGroup := func(t *Task) bool { return t.Group == c.Group }
	planMayAddGroup := d.run.Proposal != nil
	if c.Group != "" && !planMayAddGroup && !slices.ContainsFunc(d.run.Tasks, inGroup) {
		return Invalidf("no task has the parallel_group %q", c.Group)
	}
	sub := d.subscriptions.open(Subscription{Subscribe: c, Agent: a.ID})
	d.reply.ID = string(sub.ID)
	if c.selective() {
		d.subscriptions.notifyOfEndedTasks(sub)
	}
	return nil
}

// Unsubscribe ends a subscription.
type Unsubscribe struct {
	ID SubscriptionID `json:"id"`
}

func (c Unsubscribe) decide(d *rules) error {
	a, err := d.requireAgent()
	if err != nil {
		return err
	}
	if sub := d.run.Subscriptions.find(c.ID); sub == nil || sub.Agent != a.ID {
		return Invalidf("you have no subscription %q; it may have ended by itself", c.ID)
	}
	d.emitForAgent(a, SubscriptionClosed(c))
	return nil
}

// Subscription is a [Subscribe] that is in force.
type Subscription struct {
	Subscribe
	ID    SubscriptionID `json:"id"`
	Agent AgentID        `json:"agent"`
	// Delegation says that muster made the subscription, because the agent delegated a task.
	Delegation bool `json:"delegation,omitempty"`
	// With AfterAll, Seen holds the tasks that have had the event, and Notices holds what the agent will be told.
	Seen    map[TaskID]bool `json:"seen,omitempty"`
	Notices []string        `json:"notices,omitempty"`

	// taskSet holds the same ids as Tasks.
	taskSet map[TaskID]bool
	// lastAwaited is the task that the subscription was last found to wait for. Looking at it first saves a search.
	lastAwaited *Task
}

func (s *Subscription) indexTasks(ids ...TaskID) {
	for _, id := range ids {
		put(&s.taskSet, id, true)
	}
}

// covers reports whether the subscription is to the events of a task. The task is nil for an event about the run.
func (s *Subscription) covers(t *Task) bool {
	if !s.selective() {
		return true
	}
	if t == nil {
		return false
	}
	inGroup := s.Group != "" && s.Group == t.Group
	return s.taskSet[t.ID] || inGroup
}

// Subscriptions is the list of a run's subscriptions, oldest first.
type Subscriptions []*Subscription

func (list Subscriptions) find(id SubscriptionID) *Subscription {
	return find(list, func(s *Subscription) bool { return s.ID == id })
}

// has reports whether an agent has a subscription.
func (list Subscriptions) has(a *Agent) bool {
	return slices.ContainsFunc(list, func(s *Subscription) bool { return s.Agent == a.ID })
}

// SubscriptionOpened records a new subscription.
type SubscriptionOpened Subscription

func (f SubscriptionOpened) apply(r *Run, _ Event) {
	s := (*Subscription)(&f)
	s.Tasks = slices.Clone(s.Tasks)
	s.indexTasks(s.Tasks...)
	r.Subscriptions = append(r.Subscriptions, s)
	r.Counts.Subscriptions++
}

// SubscriptionExtended records that a subscription also covers the event's task, or waits for that task again.
type SubscriptionExtended struct {
	ID SubscriptionID `json:"id"`
}

func (f SubscriptionExtended) apply(r *Run, e Event) {
	s := r.Subscriptions.find(f.ID)
	delete(s.Seen, e.Task)
	if !s.taskSet[e.Task] {
		s.Tasks = append(s.Tasks, e.Task)
		s.indexTasks(e.Task)
	}
}

// SubscriptionMatched records that a subscriber is to be told about an event.
type SubscriptionMatched struct {
	ID     SubscriptionID `json:"id"`
	Notice string         `json:"notice"`
}

func (f SubscriptionMatched) apply(r *Run, e Event) {
	s := r.Subscriptions.find(f.ID)
	if s.Mode == AfterAll {
		put(&s.Seen, e.Task, true)
		s.Notices = append(s.Notices, f.Notice)
		return
	}
	r.Agent(s.Agent).Mail.Add(Mail{Reason: ForEvent, Text: f.Notice, Priority: s.Priority})
}

// SubscriptionClosed records the end of a subscription.
type SubscriptionClosed struct {
	ID SubscriptionID `json:"id"`
}

func (f SubscriptionClosed) apply(r *Run, _ Event) {
	r.Subscriptions = without(r.Subscriptions, r.Subscriptions.find(f.ID))
}
