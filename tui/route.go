package tui

import (
	tea "charm.land/bubbletea/v2"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/text"
	"github.com/muster/muster/runtime/view"
	"github.com/muster/muster/tui/chat"
	"github.com/muster/muster/tui/dialogs"
	"github.com/muster/muster/tui/help"
	"github.com/muster/muster/tui/keys"
	"github.com/muster/muster/tui/runs"
	"github.com/muster/muster/tui/trust"
	"github.com/muster/muster/tui/ui"
	"github.com/muster/muster/tui/watch"
)

// show brings a screen into view, and closes any overlay.
func (a *app) show(screen ui.Screen) { a.screen, a.overlay = screen, nil }

func (a *app) closeOverlay() { a.overlay = nil }

// useRepository makes a repository the one in view. Its daemon is running.
func (a *app) useRepository(client *api.Client) {
	a.repo = watch.NewRepository(a.host, client, a.applyReadiness)
	a.runs = runs.New(a.host, a.repo, a.pickRun)
	openItem := func(id core.ItemID) { a.run.showItem(id) }
	a.chat = chat.New(a.host, a.repo, chat.Routes{Select: a.showRun, OpenItem: openItem})
	a.host.Drafts = a.repo.Drafts
}

// applyReadiness takes the key bindings from the repository's configuration, and warns of settings that the person has
// not accepted.
func (a *app) applyReadiness(repo *watch.Repository) {
	keymap, err := keys.NewMap(repo.Ready.Keys)
	a.host.Keys = keymap
	replaying := a.run != nil && !a.run.Live()
	if repo.Ready.Untrusted != nil && !replaying {
		a.host.ShowNoticeUntilKey("This repository's settings are not used until you accept them. Press " +
			keymap.First(keys.Trust) + " to read them.")
	}
	a.host.Fail(err)
}

func (a *app) showRuns() {
	var current core.TraceID
	if a.run != nil {
		current = a.run.Trace
	}
	a.runs.Enter(current)
	a.show(a.runs)
}

// showRun brings a run into view in place of the last one. The app then owns the run, and closes it.
func (a *app) showRun(run *watch.Run) {
	previous := a.run
	a.run = newRunScreens(a, run)
	if previous != nil {
		previous.Close()
	}
	a.host.CloseDialog()
	a.run.showMain()
}

func (a *app) showReplay(archive watch.Archive, history *view.History) error {
	run, err := watch.Replay(a.host, a.repo, archive, history)
	if err != nil {
		return err
	}
	a.showRun(run)
	return nil
}

// openRun loads a run in the background, and then shows it live.
func (a *app) openRun(trace core.TraceID) { a.repo.Open(trace, a.showRun) }

// pickRun opens a run that the person has chosen. If that run is open already, its screens keep their positions.
func (a *app) pickRun(trace core.TraceID) {
	if a.run != nil && a.run.Live() && a.run.Trace == trace {
		a.run.showMain()
		return
	}
	a.openRun(trace)
}

// quit leaves the UI. It asks first if the run in view has comments that the person may have forgotten to send.
func (a *app) quit() {
	leave := func() { a.host.Command(tea.Quit) }
	if a.run == nil || a.run.diff.UnsentComments() == 0 {
		leave()
		return
	}
	question := "Leave with " + text.Count(a.run.diff.UnsentComments(), "comment") + " unsent?"
	a.host.Confirm(question, "Comments are kept until you send them from the diff.", leave)
}

// startRun opens the dialog for a new goal or conversation.
func (a *app) startRun(openDialog func(*ui.Host, *watch.Repository, dialogs.GoalRoutes)) {
	openDialog(a.host, a.repo, dialogs.GoalRoutes{Started: a.openRun, ReadSettings: a.readSettings})
}

// readSettings shows the repository's untrusted settings as they are now, and calls accepted once the person accepts
// them. If no setting is untrusted, it calls accepted without showing anything.
func (a *app) readSettings(accepted func()) {
	repo := a.repo
	repo.RefreshReadiness(func() {
		a.host.Notice = ui.Notice{}
		if repo.Ready.Untrusted == nil {
			accepted()
			return
		}
		a.overlay = trust.New(a.host, repo, func(wasAccepted bool) {
			a.closeOverlay()
			if wasAccepted {
				accepted()
			}
		})
	})
}

func (a *app) showHelp() {
	a.overlay = help.New(a.host, a.screenBindings, a.closeOverlay, a.showFinder)
}

func (a *app) showFinder() { a.overlay = help.NewFinder(a.host, a.screenBindings, a.closeOverlay) }
