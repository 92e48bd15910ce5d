package tui

import (
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/muster/muster/tui/dialogs"
	"github.com/muster/muster/tui/keys"
	"github.com/muster/muster/tui/scrubber"
	"github.com/muster/muster/tui/ui"
)

// From this width on, the footer always shows the key that searches all actions.
const finderHintWidth = 110

// bindings lists what keys do now. Of the bindings that share a key, the first enabled one is used.
func (a *app) bindings() []keys.Binding {
	dialog := a.host.Dialog()
	_, takesText := a.top().(ui.TextScreen)
	switch {
	case dialog != nil:
		return append(dialog.Keys(), a.pageBehindDialog()...)
	case takesText:
		return a.top().Keys()
	case a.overlay != nil:
		return slices.Concat(a.overlay.Keys(), a.moveBindings(), a.globalBindings())
	}
	return a.screenBindings()
}

// screenBindings lists what keys do on the screen when nothing covers it.
func (a *app) screenBindings() []keys.Binding {
	var ofScrubber, ofRun, back []keys.Binding
	if run := a.run; run != nil {
		if run.scrubber != nil && run.owns(a.screen) {
			ofScrubber = run.scrubber.Keys()
		}
		// In the list of runs, the keys of the run in view work only while the cursor is on that run.
		selectedInList := a.screen == a.runs && a.runs.Selected() == run.Trace
		runKeysWork := run.owns(a.screen) || selectedInList
		ofRun = run.bindings()
		back = []keys.Binding{run.back()}
		for i, binding := range ofRun {
			ofRun[i] = binding.If(runKeysWork)
		}
	}
	return slices.Concat(
		a.screen.Keys(), ofScrubber, ofRun, back, a.moveBindings(), a.navigationBindings(), a.globalBindings(),
	)
}

// move returns a function that moves the cursor of the screen in view, or scrolls it.
func (a *app) move(rows, pages int) func() {
	return func() { a.top().Update(ui.Move{Rows: rows, Pages: pages}) }
}

func (a *app) moveBindings() []keys.Binding {
	return []keys.Binding{
		keys.Down.Does(a.move(1, 0)),
		keys.Up.Does(a.move(-1, 0)),
		keys.PageDown.Does(a.move(0, 1)),
		keys.PageUp.Does(a.move(0, -1)),
		keys.Top.Does(a.move(-ui.Far, 0)),
		keys.Bottom.Does(a.move(ui.Far, 0)),
	}
}

// pageBehindDialog lets the person scroll the screen while they type in a dialog.
func (a *app) pageBehindDialog() []keys.Binding {
	return []keys.Binding{keys.ScrollDown.Does(a.move(0, 1)), keys.ScrollUp.Does(a.move(0, -1))}
}

// navigationBindings binds the keys that go to the inbox, to the lists of runs or to a new run. It also binds those
// that prepare a run: installing an agent, and reading the repository's settings.
func (a *app) navigationBindings() []keys.Binding {
	openItems := len(a.itemsElsewhere())
	onItem := false // The person is reading an open item, whose options need the room in the footer.
	if a.run != nil {
		openItems += len(a.run.Inbox)
		onItem = a.screen == a.run.inbox && a.run.inbox.Item() != nil
	}
	_, urgentElsewhere := a.mostUrgentElsewhere()
	atHome := a.screen == a.machine.home
	inRunList := a.screen == a.runs
	hasDaemon := a.repo != nil
	untrusted := hasDaemon && a.repo.Ready.Untrusted != nil
	canInstall := hasDaemon && len(dialogs.Installable(a.repo.Ready)) > 0
	hasProblem := hasDaemon && a.repo.Ready.Problem != ""
	return []keys.Binding{
		keys.Inbox.Does(a.showInbox).RankIf(openItems == 0 || onItem, keys.Hidden),
		keys.InboxHere.Does(func() { a.run.showItem(firstItem) }).
			If(a.run != nil && len(a.run.Inbox) > 0).
			RankIf(onItem || !urgentElsewhere, keys.Hidden),
		keys.Home.Does(func() { a.show(a.machine.home) }).
			If(a.machine.home != nil).
			RankIf(inRunList, keys.Common).
			RankIf(atHome, keys.Hidden),
		keys.Back.Does(a.showRuns).If(atHome && hasDaemon),
		keys.NewGoal.Does(func() { a.startRun(dialogs.NewGoal) }).
			If(hasDaemon).
			RankIf(inRunList, keys.Main).
			RankIf(onItem, keys.Hidden),
		keys.NewChat.Does(func() { a.startRun(dialogs.NewConversation) }).
			If(hasDaemon).
			RankIf(inRunList, keys.Main).
			RankIf(onItem, keys.Hidden),
		keys.Runs.Does(a.showRuns).If(hasDaemon).RankIf(inRunList, keys.Hidden),
		keys.Install.Does(func() { dialogs.Install(a.host, a.repo) }).
			If(canInstall).
			RankIf(!hasProblem || !inRunList, keys.Hidden),
		keys.Trust.Does(func() { a.readSettings(func() {}) }).If(untrusted),
	}
}

// globalBindings binds the keys that belong to the UI as a whole, such as those for the help and for leaving.
func (a *app) globalBindings() []keys.Binding {
	// The demo stops its daemon when the person leaves, so its run does not go on.
	runGoesOn := a.run != nil && a.run.Live() && a.run.Allowed.Pause && !a.demo
	inInbox := a.run != nil && a.screen == a.run.inbox
	return []keys.Binding{
		keys.Find.Does(a.showFinder).RankIf(a.size.W >= finderHintWidth, keys.Essential),
		keys.Help.Does(a.showHelp),
		keys.Mouse.Does(a.toggleMouse),
		keys.Suspend.Does(func() { a.host.Command(tea.Suspend) }),
		// In the inbox, the item's options need the room.
		keys.Quit.Does(a.quit).
			HintIf(runGoesOn && a.size.W >= wideFooter, "leave, the run goes on").
			RankIf(inInbox, keys.Extra),
	}
}

// scrubber returns the bar of the replay in view, or nil.
func (a *app) scrubber() *scrubber.Bar {
	if a.run == nil || !a.run.owns(a.top()) {
		return nil
	}
	return a.run.scrubber
}
