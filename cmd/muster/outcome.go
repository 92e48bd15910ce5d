package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/text"
)

// printOutcome prints a run's state, its result, its inbox items, and the commands to type next. With --json it
// prints only the status.
func printOutcome(ctx context.Context, a *app, c *api.Client, s core.Status) error {
	if a.json {
		return a.printJSON(s)
	}
	a.say("%s", headline(s))
	if s.State.Ended() {
		printUnmergedWork(a, s)
	}
	printResult(a, s)
	printPull(a, s)
	items, err := itemsOf(ctx, c, s)
	if err != nil && !errors.Is(err, api.ErrGone) { // Without a daemon, the next steps point to the inbox.
		return err
	}
	for _, item := range items {
		a.say("")
		printItem(a, item)
	}
	// The next steps count only the items that were not printed above.
	s.OpenItems -= len(items)
	printNextSteps(a, s)
	return nil
}

// itemsOf returns the open inbox items of a run.
func itemsOf(ctx context.Context, c *api.Client, s core.Status) ([]core.InboxEntry, error) {
	if s.OpenItems == 0 { // The run has no items, so the daemon need not be asked.
		return nil, nil
	}
	items, err := api.Inbox.Do(ctx, c, api.None{})
	return slices.DeleteFunc(items, func(item core.InboxEntry) bool { return item.Trace != s.Trace }), err
}

// headline says in one sentence how a run stands.
func headline(s core.Status) string {
	var state string
	switch {
	case s.Paused == core.ByStop:
		state = "is paused, since its daemon was stopped"
	case s.Paused == core.ByCrash:
		state = "is paused, since its daemon was killed or the machine restarted"
	case s.State == core.Waiting:
		return fmt.Sprintf("Conversation %s is waiting: it is your turn.", s.Trace.Short())
	case s.State == core.Blocked:
		state = "is blocked, and needs you"
	case s.State == core.Failed:
		state = "has failed"
	default:
		state = "is " + string(s.State)
	}
	summary := fmt.Sprintf("Run %s %s", s.Trace.Short(), state)
	if len(s.Tasks) > 0 {
		summary += fmt.Sprintf(": %d of %s merged on %s", s.Merged(), text.Count(len(s.Tasks), "task"), s.Branch)
	}
	duration := formatDuration(runDuration(s))
	if s.Spent.USD != nil {
		return fmt.Sprintf("%s (%s, %s).", summary, duration, s.Spent.Cost())
	}
	return fmt.Sprintf("%s (%s).", summary, duration)
}

func runDuration(s core.Status) time.Duration {
	if s.Ended.IsZero() {
		return time.Since(s.Started)
	}
	return s.Ended.Sub(s.Started)
}

func printNextSteps(a *app, s core.Status) {
	a.say("")
	a.table(nextSteps(a, s))
}

// nextSteps returns the commands that a person is likely to type next.
func nextSteps(a *app, s core.Status) (steps [][]string) {
	id := s.Trace.Short()
	if s.OpenItems > 0 {
		steps = append(steps, a.commandRow(text.Count(s.OpenItems, "item")+" to answer", "inbox"))
	}
	switch {
	case s.State == core.Paused:
		return append(steps, a.commandRow("continue the run", "resume", id))
	case s.State == core.Waiting:
		return append(steps,
			a.commandRow("say more", "chat", "--run", id, "TEXT"),
			a.commandRow("read the change so far", "diff", id),
			a.commandRow("have it checked, reviewed and merged", "submit", id))
	case s.State == core.Blocked:
		return append(steps, a.commandRow("once you have answered", "wait", id))
	case !s.State.Ended():
		return append(steps,
			a.commandRow("wait until it ends or needs you", "wait", id),
			a.commandRow("watch it")) // Without arguments, muster opens the UI.
	case s.PR != nil && s.PR.Number != 0: // The run has a pull request.
		steps = append(steps, a.commandRow("read the change", "diff", id))
	case s.Tip != s.Base && !s.Applied: // The run has work that the person's branch lacks.
		steps = append(steps,
			a.commandRow("read the change", "diff", id),
			a.commandRow("merge it into your branch", "apply", id))
		if !s.Dirty { // If the run began with uncommitted work, a pull request would publish it.
			steps = append(steps, a.commandRow("push it and open a pull request", "pr", id))
		}
	}
	return append(steps, a.commandRow("ask for more", "revise", id, "TEXT"))
}
