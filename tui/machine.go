package tui

import (
	"slices"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/catalog"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/tui/dialogs"
	"github.com/muster/muster/tui/home"
	"github.com/muster/muster/tui/ui"
	"github.com/muster/muster/tui/watch"
)

// machine is what the UI knows of all the repositories on this machine. It comes from their state files, so it needs no
// daemon.
type machine struct {
	home *home.Screen // home is nil in the demo and in a replay.
	// configs holds the file that was given with --config, by the repository that it was given for.
	configs map[string]string
	inbox   []catalog.Item // inbox is nil until it has first been read.
}

// watchMachine keeps the home screen and the inbox of all repositories up to date.
func (a *app) watchMachine(stateHome string) {
	if stateHome == "" {
		return
	}
	newGoal := func(repo string) { a.openRepository(repo, func() { a.startRun(dialogs.NewGoal) }) }
	a.machine.home = home.New(a.host, stateHome, home.Routes{Open: a.openAnywhere, NewGoal: newGoal})
	a.host.Go(func() { catalog.FollowMovedBranches(a.host.Context, stateHome) })
	a.host.Go(func() {
		for state := range catalog.Watch(a.host.Context, stateHome) {
			a.host.Post(a.host.Context, func() { a.setMachine(state) })
		}
	})
}

// setMachine takes the new state of all repositories. It rings the bell for a new inbox item of another repository. The
// repository in view does that for its own items.
func (a *app) setMachine(state catalog.Machine) {
	// The copy is never nil, because nil means that the inbox has not been read yet.
	inbox := append([]catalog.Item{}, state.Inbox()...)
	before := a.machine.inbox
	a.machine.home.SetMachine(state)
	a.machine.inbox = inbox
	isNew := func(item catalog.Item) bool {
		known := slices.ContainsFunc(before, func(old catalog.Item) bool { return old.ID == item.ID })
		return !known && item.Repository != a.repositoryPath()
	}
	if at := slices.IndexFunc(inbox, isNew); at >= 0 && before != nil {
		item := inbox[at]
		a.host.RingBell(state.Names()[item.Repository] + ": " + string(item.Kind) + ": " + item.Title)
	}
}

// repositoryPath returns the checkout of the repository in view. It is empty if there is none.
func (a *app) repositoryPath() string {
	if a.repo == nil {
		return ""
	}
	return a.repo.Client.Paths.Repo
}

// itemsElsewhere returns the inbox items of all runs except the one in view.
func (a *app) itemsElsewhere() []catalog.Item {
	var items []catalog.Item
	for _, item := range a.machine.inbox {
		if item.Repository != a.repositoryPath() {
			items = append(items, item)
		}
	}
	if a.repo == nil {
		return items
	}
	for _, item := range a.repo.Inbox {
		if a.run == nil || item.Trace != a.run.Trace {
			items = append(items, catalog.Item{InboxEntry: item, Repository: a.repositoryPath()})
		}
	}
	return items
}

// mostUrgentElsewhere returns the most urgent item of all runs. It returns false if there is none, if that item belongs
// to the run in view, or if a replay is in view.
func (a *app) mostUrgentElsewhere() (catalog.Item, bool) {
	if a.run != nil && !a.run.Live() {
		return catalog.Item{}, false // A replay shows its own items.
	}
	items := a.itemsElsewhere()
	var all []core.InboxEntry
	if a.run != nil && len(a.run.Inbox) > 0 {
		all = append(all, a.run.Inbox[0].InboxEntry)
	}
	for _, item := range items {
		all = append(all, item.InboxEntry)
	}
	if len(all) == 0 {
		return catalog.Item{}, false
	}
	core.SortInbox(all)
	at := slices.IndexFunc(items, func(item catalog.Item) bool { return item.ID == all[0].ID })
	if at < 0 {
		return catalog.Item{}, false
	}
	return items[at], true
}

// showInbox goes to the most urgent item anywhere.
func (a *app) showInbox() {
	switch item, elsewhere := a.mostUrgentElsewhere(); {
	case elsewhere:
		a.openAnywhere(item.Repository, item.Trace, item.ID)
	case a.run != nil && len(a.run.Inbox) > 0:
		a.run.showItem(firstItem)
	default:
		// An empty inbox is not shown. If it were, a new item could appear just before a key press, and be answered unread.
		a.host.ShowNotice("Nothing needs you.")
	}
}

// openAnywhere shows an inbox item of any repository. If the item is empty or closed, it shows the run. If the trace is
// empty too, it shows the repository's list of runs.
func (a *app) openAnywhere(repo string, trace core.TraceID, item core.ItemID) {
	leavesAnotherRun := a.run != nil && a.run.Trace != trace && a.screen != a.machine.home
	opened := func(run *watch.Run) {
		a.showRun(run)
		if run.Item(item) == nil {
			return
		}
		a.host.CloseDialog()
		a.run.showItem(item)
		if leavesAnotherRun {
			a.host.ShowNotice("This item belongs to another run. The top line names it.")
		}
	}
	a.openRepository(repo, func() {
		if trace == "" {
			a.showRuns()
		} else {
			a.repo.Open(trace, opened)
		}
	})
}

// openRepository makes a repository the one in view, starting its daemon if need be, and then calls arrived. If it
// cannot connect, a dialog shows the error, and the person can try again.
func (a *app) openRepository(repo string, arrived func()) {
	if repo == a.repositoryPath() && a.repo.Link == watch.Connected {
		arrived()
		return
	}
	config := a.machine.configs[repo]
	connect := func() (*api.Client, error) {
		paths, err := api.Locate(repo)
		if err != nil {
			return nil, err
		}
		client := api.NewClient(paths, config)
		return client, client.Connect(a.host.Context)
	}
	connected := func(client *api.Client) {
		a.leaveRepository()
		a.useRepository(client)
		// Some screen must be in view while a run loads. The demo and a replay have no home screen.
		if a.machine.home != nil {
			a.show(a.machine.home)
		} else {
			a.showRuns()
		}
		arrived()
	}
	a.host.RequestInDialog("Opening "+repo, "", func() { ui.Request(a.host, connect, connected, func() {}) })
}

// leaveRepository stops watching the repository in view, so that its daemon can exit when it is idle.
func (a *app) leaveRepository() {
	if a.run != nil {
		a.run.Close()
	}
	if a.repo != nil {
		a.repo.Close()
	}
	a.run = nil
}
