package core

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// subscriptionRules tell agents about the events that they have subscribed to.
type subscriptionRules struct {
	*decision
	mail *mailRules
}

func (s *subscriptionRules) open(sub Subscription) *Subscription {
	sub.ID = SubscriptionID(fmt.Sprintf("s%d", s.run.Counts.Subscriptions+1))
	s.emitForAgent(s.run.Agent(sub.Agent), SubscriptionOpened(sub))
	return s.run.Subscriptions.find(sub.ID)
}

// notifyOfEndedTasks tells a new subscriber which of its tasks have ended already. A task can end just before the agent
// subscribes to it.
func (s *subscriptionRules) notifyOfEndedTasks(sub *Subscription) {
	for _, t := range filter(s.run.Tasks, sub.covers) {
		wanted := slices.Contains(sub.Types, "task.ended") || (t.Merged != nil && slices.Contains(sub.Types, "task.merged"))
		stillOpen := s.run.Subscriptions.find(sub.ID) != nil // A one-shot subscription closes with its first notice.
		if wanted && t.Stage.Ended() && stillOpen {
			s.notify(sub, t.ID, describeEnd(t))
		}
	}
}

// publish tells the subscribers about an event, except the agent that the event is about.
func (s *subscriptionRules) publish(e Event) {
	if len(s.run.Subscriptions) == 0 || !slices.Contains(Topics, e.Type) {
		return
	}
	t := s.run.Task(e.Task)
	for _, sub := range slices.Clone(s.run.Subscriptions) {
		if !slices.Contains(sub.Types, e.Type) || !sub.covers(t) || sub.Agent == e.Agent {
			continue
		}
		notice := fmt.Sprintf("%s %s: %s", e.Type, e.Task, e.Describe())
		if _, ended := e.Data.(TaskEnded); ended {
			notice = describeEnd(t)
		}
		s.notify(sub, e.Task, notice)
	}
}

func (s *subscriptionRules) notify(sub *Subscription, task TaskID, notice string) {
	s.emit(task, sub.Agent, SubscriptionMatched{ID: sub.ID, Notice: notice})
	if sub.OneShot && sub.Mode != AfterAll {
		const noTask TaskID = ""
		s.emit(noTask, sub.Agent, SubscriptionClosed{ID: sub.ID})
	}
}

// describeEnd tells a subscriber how a task ended.
func describeEnd(t *Task) string {
	s := fmt.Sprintf("Task %s (%s) is %s.", t.ID, t.Title, t.Stage)
	if t.Why != "" {
		s += " Why: " + t.Why
	}
	if a := t.Attempt(); a != nil && a.Report != nil {
		s += "\nIts report: " + a.Report.Describe()
	}
	return s
}

// closeFinished closes the subscriptions that have nothing left to wait for. It leaves a subscription open during the
// subscriber's turn and while a plan waits for approval, because either may still add tasks.
func (s *subscriptionRules) closeFinished() {
	for _, sub := range slices.Clone(s.run.Subscriptions) {
		a := s.run.Agent(sub.Agent)
		if a.Turn != nil || s.run.Proposal != nil || !s.finished(sub) {
			continue
		}
		s.emitForAgent(a, SubscriptionClosed{ID: sub.ID})
		if sub.Mode == AfterAll {
			all := cmp.Or(strings.Join(sub.Notices, "\n\n"), "The tasks that you waited for have ended, with no such event.")
			s.mail.post(a, Mail{Reason: ForEvent, Text: all, Priority: sub.Priority})
		}
	}
}

// finished reports whether every task that a subscription covers has ended or, with AfterAll, has had its event.
func (s *subscriptionRules) finished(sub *Subscription) bool {
	if !sub.selective() && sub.Mode != AfterAll {
		return false // It also covers tasks that do not exist yet, and events about no task.
	}
	if s.run.unfinished == 0 {
		return true
	}
	awaited := func(t *Task) bool { return !t.Stage.Ended() && sub.covers(t) && !sub.Seen[t.ID] }
	if sub.lastAwaited != nil && awaited(sub.lastAwaited) {
		return false
	}
	for _, t := range slices.Backward(s.run.Tasks) {
		if awaited(t) {
			sub.lastAwaited = t
			return false
		}
	}
	return true
}
