package tui

import (
	"slices"
	"time"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/tui/dialogs"
	"github.com/muster/muster/tui/diff"
	"github.com/muster/muster/tui/inbox"
	"github.com/muster/muster/tui/keys"
	"github.com/muster/muster/tui/overview"
	"github.com/muster/muster/tui/pull"
	"github.com/muster/muster/tui/scrubber"
	"github.com/muster/muster/tui/shell"
	"github.com/muster/muster/tui/timeline"
	"github.com/muster/muster/tui/ui"
	"github.com/muster/muster/tui/watch"
)

// firstItem, as an argument of [runScreens.showItem], stands for the first item of the run's inbox.
const firstItem core.ItemID = ""

// runScreens holds the screens of one run, and switches between them. Each screen keeps its cursor and its scroll
// position while another is in view.
type runScreens struct {
	*watch.Run
	app *app

	overview *overview.Screen
	inbox    *inbox.Screen
	diff     *diff.Screen
	timeline *timeline.Screen
	all      []ui.Screen   // all lists the screens above.
	scrubber *scrubber.Bar // scrubber is nil for a live run.

	// wasTalking says that the run was a conversation when the main screen was last chosen.
	wasTalking bool
	// diffOpenedFrom is the inbox item to go back to from the diff. It is empty if the diff was opened elsewhere.
	diffOpenedFrom core.ItemID
}

func newRunScreens(a *app, run *watch.Run) *runScreens {
	r := &runScreens{Run: run, app: a}
	r.overview = overview.New(a.host, run, overview.Routes{OpenItem: r.showItem, TakeOver: r.takeOver})
	r.inbox = inbox.New(a.host, run, r.leaveInbox)
	r.diff = diff.New(a.host, run, r.showAgents)
	r.timeline = timeline.New(a.host, run, r.replayAt)
	r.all = []ui.Screen{r.overview, r.inbox, r.diff, r.timeline}
	if !run.Live() {
		r.scrubber = scrubber.New(run)
	}
	return r
}

// owns reports whether a screen is one of this run's.
func (r *runScreens) owns(screen ui.Screen) bool {
	return slices.Contains(r.all, screen) || (r.inConversation() && screen == r.app.chat)
}

// bindings returns the bindings of the actions on the run as a whole.
func (r *runScreens) bindings() []keys.Binding {
	host, screen := r.app.host, r.app.screen
	allowed, live := r.Allowed, r.Live()
	task := r.focusedTask()
	taskToTry := r.taskToTry()
	historyLoaded := r.History.Last() >= r.Seq
	return []keys.Binding{
		keys.Diff.Does(r.showDiff).RankIf(screen == r.inbox, keys.Common).RankIf(screen == r.diff, keys.Hidden),
		keys.Apply.Does(func() { dialogs.Apply(host, r.Run, r.showAgents) }).If(live && allowed.Apply).
			RankIf(!r.State.Ended() || r.Applied, keys.Extra),
		keys.Revise.Does(func() { dialogs.Revise(host, r.Run, r.showAgents) }).If(live && allowed.Revise),
		keys.Try.Does(func() { dialogs.Try(host, r.Run, taskToTry) }).If(live && (allowed.Try || taskToTry != "")).
			RankIf(!r.State.Ended(), keys.Extra),
		keys.Rename.Does(func() { dialogs.Rename(host, r.Run) }).If(live),
		keys.Pull.Does(r.showPull).If(live && allowed.OpenPull).RankIf(!r.State.Ended() || r.Pull != nil, keys.Extra),
		keys.MoveWork.Does(func() { dialogs.MoveWork(host, r.Run) }).If(live && len(r.Waits) > 0),
		keys.Artifacts.Does(func() { r.showArtifacts(task) }).If(len(r.Artifacts) > 0 && len(r.ArtifactsOf(task)) > 0),
		keys.Timeline.Does(func() { r.app.show(r.timeline) }).RankIf(screen == r.timeline, keys.Hidden),
		keys.Replay.Does(func() { r.replayAt(time.Time{}) }).If(live && historyLoaded),
		keys.Pause.Does(func() { dialogs.Pause(host, r.Run) }).If(live && allowed.Pause && r.State != core.Waiting),
		keys.Pause.Does(func() { r.Command(core.Resume{}, "Resumed.") }).If(live && allowed.Resume).
			WithHint("resume").WithRank(keys.Urgent),
		keys.Cancel.Does(func() { dialogs.Cancel(host, r.Run) }).If(live && allowed.Cancel).
			HintIf(r.Talking(), "close").RankIf(r.Talking(), keys.Extra),
		keys.Fork.Does(r.fork).If(!live && r.Repo != nil),
	}
}

// back returns the binding that leads to the main screen. From a diff that was opened from an inbox item, it leads to
// that item if it is still open. From the main screen of a replay, it leads to the live run.
func (r *runScreens) back() keys.Binding {
	switch screen := r.app.screen; {
	case screen == r.diff && r.Item(r.diffOpenedFrom) != nil:
		return keys.Back.Does(func() { r.showItem(r.diffOpenedFrom) })
	case screen != r.main():
		return keys.Back.Does(r.returnToMain)
	}
	return keys.Back.Does(func() { r.app.openRun(r.Trace) }).If(!r.Live() && r.Repo != nil).WithHint("live")
}

// focusedTask returns the task that has the focus on the screen in view. It is empty for the run as a whole.
func (r *runScreens) focusedTask() core.TaskID {
	if task := r.overview.Task(); task != nil && r.app.screen == r.overview {
		return task.ID
	}
	if item := r.inbox.Item(); item != nil && r.app.screen == r.inbox {
		return item.Task
	}
	return ""
}

// taskToTry returns the task whose unmerged work the person is looking at. It is empty for the run's result.
func (r *runScreens) taskToTry() core.TaskID {
	id := r.focusedTask()
	if r.Talking() {
		id = r.Chat.Task
	}
	if task := r.Task(id); task != nil && task.Unmerged != "" {
		return id
	}
	return ""
}

// showAgents shows the main screen, with the overview's focus on the agents' panes.
func (r *runScreens) showAgents() {
	r.overview.ShowTiles()
	r.showMain()
}

func (r *runScreens) inConversation() bool { return r.Live() && r.Talking() }

// main returns the screen that the run's other screens lead back to.
func (r *runScreens) main() ui.Screen {
	if r.inConversation() {
		return r.app.chat
	}
	return r.overview
}

// showMain shows the main screen. In a conversation, it also opens the message box.
func (r *runScreens) showMain() {
	r.returnToMain()
	if r.inConversation() {
		r.app.chat.OpenMessageBox()
	}
}

// returnToMain shows the main screen. Unlike showMain, it does not open a conversation's message box.
func (r *runScreens) returnToMain() {
	r.app.show(r.main())
	r.wasTalking = r.inConversation()
	if r.wasTalking {
		r.app.chat.Enter(r.Run)
	}
}

// followPhase changes the main screen when a conversation is submitted, handed over or reopened.
func (r *runScreens) followPhase() {
	a := r.app
	onMain := a.screen == r.overview || a.screen == a.chat
	if !onMain || a.overlay != nil || r.wasTalking == r.inConversation() {
		return
	}
	// A dialog that repeats is the conversation's message box.
	if dialog := a.host.Dialog(); dialog != nil && dialog.Repeats {
		a.host.CloseDialog()
	}
	r.showMain()
}

// showItem goes to an item of the inbox. If the id is empty, it goes to the first item.
func (r *runScreens) showItem(id core.ItemID) {
	r.inbox.Enter(id)
	r.app.show(r.inbox)
}

func (r *runScreens) leaveInbox() {
	if r.app.screen == r.inbox {
		r.showMain()
	}
}

func (r *runScreens) showDiff() {
	r.diffOpenedFrom = ""
	if item := r.inbox.Item(); item != nil && r.app.screen == r.inbox {
		r.diffOpenedFrom = item.ID
	}
	r.diff.Enter(r.focusedTask())
	r.app.show(r.diff)
}

func (r *runScreens) showArtifacts(task core.TaskID) {
	r.overview.ShowArtifacts(task)
	r.app.show(r.overview)
}

// replayAt replays the run at a moment. The zero time stands for the run's last moment.
func (r *runScreens) replayAt(moment time.Time) {
	a := r.app
	if r.Live() {
		if err := a.showReplay(r.Archive, r.History); err != nil {
			a.host.Fail(err)
			return
		}
	}
	// If the run was live, a.run is now the replay, and no longer r.
	if !moment.IsZero() {
		a.run.Player.SeekTime(moment)
	}
	a.run.showMain()
}

func (r *runScreens) showPull() {
	a := r.app
	show := func(screen *pull.Screen) { a.overlay = screen }
	pull.Preview(a.host, r.Run, pull.Routes{Show: show, Leave: a.closeOverlay})
}

func (r *runScreens) fork() {
	// The fork starts from the moment in view, so that moment must stay in view while the dialog is open.
	r.Player.Playing = false
	dialogs.Fork(r.app.host, r.Run, r.app.openRun)
}

func (r *runScreens) takeOver(task core.TaskID) {
	a := r.app
	show := func(screen *shell.Screen) { a.overlay = screen }
	shell.TakeOver(a.host, r.Run, task, a.body, shell.Routes{Show: show, Leave: a.closeOverlay})
}
