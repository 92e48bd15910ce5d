package core

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// WaitMode says when a subscriber is woken.
type WaitMode string

// The ways to wait.
const (
	Immediate WaitMode = "immediate" // at each event
	AfterAll  WaitMode = "after_all" // once, when every task in question has had one or has ended
)

// Topics are the types of event that an agent can subscribe to.
var Topics = []EventType{
	"task.started", "attempt.submitted", "review.submitted", "task.rejected", "task.halted",
	"task.merged", "task.ended", "note.written", "artifact.stored",
}

// Subscribe asks to be woken by events. The jsonschema tags are read by models.
type Subscribe struct {
	Types    []EventType `json:"types"`
	Tasks    []TaskID    `json:"task_ids,omitempty" jsonschema:"Only these tasks."`
	Group    string      `json:"parallel_group,omitempty" jsonschema:"Only tasks of this group."`
	OneShot  bool        `json:"one_shot,omitempty" jsonschema:"End after the first event."`
	Priority int         `json:"priority,omitempty" jsonschema:"Higher is delivered first."`
	Mode     WaitMode    `json:"wait_mode,omitempty" jsonschema:"after_all wakes you once, when every such task has had the event or ended."`
}

// Subscription is a standing [Subscribe].
type Subscription struct {
	Subscribe
	ID         SubscriptionID  `json:"id"`
	Agent      AgentID         `json:"agent"`
	Delegation bool            `json:"delegation,omitempty"` // made by delegating
	Seen       map[TaskID]bool `json:"seen,omitempty"`       // with AfterAll
	Notices    []string        `json:"notices,omitempty"`    // with AfterAll

	named   map[TaskID]bool // Tasks, as a set
	laggard *Task           // the last that it was found to wait for, and so the first to look at
}

func (s *Subscription) name(ids ...TaskID) {
	for _, id := range ids {
		put(&s.named, id, true)
	}
}

func (s *Subscription) covers(t *Task) bool {
	if len(s.Tasks) == 0 && s.Group == "" {
		return true
	}
	return t != nil && (s.named[t.ID] || (s.Group != "" && s.Group == t.Group))
}

func (r *Run) subscription(id SubscriptionID) *Subscription {
	return find(r.Subscriptions, func(s *Subscription) bool { return s.ID == id })
}

func (r *Run) subscribed(a *Agent) bool {
	return slices.ContainsFunc(r.Subscriptions, func(s *Subscription) bool { return s.Agent == a.ID })
}

// SubscriptionOpened records a new subscription.
type SubscriptionOpened Subscription

func (f SubscriptionOpened) apply(r *Run, _ Event) {
	s := (*Subscription)(&f)
	s.Tasks = slices.Clone(s.Tasks)
	s.name(s.Tasks...)
	r.Subscriptions = append(r.Subscriptions, s)
	r.Counts.Subscriptions++
}

// SubscriptionExtended records that a subscription covers the event's task too, or waits for it anew.
type SubscriptionExtended struct {
	ID SubscriptionID `json:"id"`
}

func (f SubscriptionExtended) apply(r *Run, e Event) {
	s := r.subscription(f.ID)
	delete(s.Seen, e.Task)
	if !s.named[e.Task] {
		s.Tasks = append(s.Tasks, e.Task)
		s.name(e.Task)
	}
}

// SubscriptionMatched records that an event is of interest to a subscriber.
type SubscriptionMatched struct {
	ID     SubscriptionID `json:"id"`
	Notice string         `json:"notice"`
}

func (f SubscriptionMatched) apply(r *Run, e Event) {
	s := r.subscription(f.ID)
	if s.Mode == AfterAll {
		put(&s.Seen, e.Task, true)
		s.Notices = append(s.Notices, f.Notice)
		return
	}
	r.Agent(s.Agent).receive(Mail{Reason: ForEvent, Text: f.Notice, Priority: s.Priority})
}

// SubscriptionClosed records a subscription's end.
type SubscriptionClosed struct {
	ID SubscriptionID `json:"id"`
}

func (f SubscriptionClosed) apply(r *Run, _ Event) {
	r.Subscriptions = without(r.Subscriptions, r.subscription(f.ID))
}

func (c Subscribe) decide(d *decision) error {
	a, err := d.agent()
	err = cmp.Or(err, c.Mode.check())
	if err != nil {
		return err
	}
	if len(c.Types) == 0 || slices.ContainsFunc(c.Types, func(t EventType) bool { return !slices.Contains(Topics, t) }) {
		return Invalidf("types are one or more of %s", join(Topics))
	}
	for _, id := range c.Tasks {
		if _, err := d.task(id); err != nil {
			return err
		}
	}
	if c.Group != "" && !slices.ContainsFunc(d.Tasks, func(t *Task) bool { return t.Group == c.Group }) &&
		d.Proposal == nil {
		return Invalidf("no task has the parallel_group %q", c.Group)
	}
	s := d.subscribe(Subscription{Subscribe: c, Agent: a.ID})
	d.reply.ID = string(s.ID)
	if len(c.Tasks) > 0 || c.Group != "" {
		d.catchUp(s)
	}
	return nil
}

// catchUp tells a new subscriber of the tasks that it names and that have
// ended, since one may have done so a moment before the call.
func (d *decision) catchUp(s *Subscription) {
	for _, t := range filter(d.Tasks, s.covers) {
		wanted := slices.Contains(s.Types, "task.ended") || (t.Merged != nil && slices.Contains(s.Types, "task.merged"))
		if wanted && t.Stage.Ended() && d.subscription(s.ID) != nil {
			d.match(s, t.ID, t.outcome())
		}
	}
}

func (m WaitMode) check() error {
	if m != "" && m != Immediate && m != AfterAll {
		return Invalidf("wait_mode is immediate or after_all, not %q", m)
	}
	return nil
}

func (d *decision) subscribe(s Subscription) *Subscription {
	s.ID = SubscriptionID(fmt.Sprintf("s%d", d.Counts.Subscriptions+1))
	d.onAgent(d.Agent(s.Agent), SubscriptionOpened(s))
	return d.subscription(s.ID)
}

// Unsubscribe ends a subscription.
type Unsubscribe struct {
	ID SubscriptionID `json:"id"`
}

func (c Unsubscribe) decide(d *decision) error {
	a, err := d.agent()
	if err != nil {
		return err
	}
	if s := d.subscription(c.ID); s == nil || s.Agent != a.ID {
		return Invalidf("you have no subscription %q; it may have ended by itself", c.ID)
	}
	d.onAgent(a, SubscriptionClosed(c))
	return nil
}

// publish offers an event to the subscribers, other than the agent that caused it.
func (d *decision) publish(e Event) {
	if len(d.Subscriptions) == 0 || !slices.Contains(Topics, e.Type) {
		return
	}
	t := d.Task(e.Task)
	for _, s := range slices.Clone(d.Subscriptions) {
		if slices.Contains(s.Types, e.Type) && s.covers(t) && s.Agent != e.Agent {
			notice := fmt.Sprintf("%s %s: %s", e.Type, e.Task, e.Describe())
			if _, ended := e.Data.(TaskEnded); ended {
				notice = t.outcome()
			}
			d.match(s, e.Task, notice)
		}
	}
}

func (d *decision) match(s *Subscription, t TaskID, notice string) {
	d.emit(t, s.Agent, SubscriptionMatched{s.ID, notice})
	if s.OneShot && s.Mode != AfterAll {
		d.emit("", s.Agent, SubscriptionClosed{s.ID})
	}
}

// outcome tells a subscriber how a task ended.
func (t *Task) outcome() string {
	s := fmt.Sprintf("Task %s (%s) is %s.", t.ID, t.Title, t.Stage)
	if t.Why != "" {
		s += " Why: " + t.Why
	}
	if a := t.Attempt(); a != nil && a.Report != nil {
		s += "\nIts report: " + a.Report.Describe()
	}
	return s
}

// settleSubscriptions closes those that have nothing left to wait for. It waits
// for the subscriber's turn to end, since that turn may still add tasks.
func (d *decision) settleSubscriptions() {
	for _, s := range slices.Clone(d.Subscriptions) {
		a := d.Agent(s.Agent)
		if a.Turn != nil || d.Proposal != nil || !d.exhausted(s) {
			continue
		}
		d.onAgent(a, SubscriptionClosed{s.ID})
		if s.Mode == AfterAll {
			all := cmp.Or(strings.Join(s.Notices, "\n\n"), "The tasks that you waited for have ended, with no such event.")
			d.post(a, Mail{Reason: ForEvent, Text: all, Priority: s.Priority})
		}
	}
}

func (r *Run) exhausted(s *Subscription) bool {
	awaited := func(t *Task) bool { return !t.Stage.Ended() && s.covers(t) && !s.Seen[t.ID] }
	endless := len(s.Tasks) == 0 && s.Group == "" && s.Mode != AfterAll
	if endless || (s.laggard != nil && awaited(s.laggard)) {
		return false
	}
	if r.unfinished > 0 {
		for _, t := range slices.Backward(r.Tasks) {
			if awaited(t) {
				s.laggard = t
				return false
			}
		}
	}
	return true
}
