package overview

import (
	"slices"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/view"
	"github.com/muster/muster/tui/dialogs"
	"github.com/muster/muster/tui/keys"
)

// Keys implements [ui.Screen].
func (s *Screen) Keys() []keys.Binding {
	var paneKeys []keys.Binding
	if focused := s.pane(); focused != nil {
		paneKeys = focused.Keys()
	}
	return slices.Concat(s.treeKeys(), s.taskKeys(), paneKeys, s.layoutKeys())
}

func (s *Screen) treeKeys() []keys.Binding {
	if s.focus != onTree {
		return nil
	}
	return []keys.Binding{
		keys.OpenRow.Does(func() { s.focusPane(s.stream()) }),
		keys.Expand.Does(func() { s.tree.setExpanded(true) }),
		keys.Collapse.Does(func() { s.tree.setExpanded(false) }),
	}
}

func (s *Screen) layoutKeys() []keys.Binding {
	turnPage := func(by int) func() {
		return func() {
			s.focus = onTiles
			s.tiles.selectAt(s.tiles.position() + by*s.tiles.perPage)
		}
	}
	paged := len(s.tiles.streams) > s.tiles.perPage
	zoomMatters := s.zoomed || (s.focus == onTiles && len(s.tiles.streams) > 0)
	return []keys.Binding{
		keys.NextPane.Does(func() { s.cycle(1) }).HintIf(len(s.tiles.streams) == 0 && s.focus == onTiles, "tasks").
			RankIf(s.focus != onTiles, keys.Extra),
		keys.PreviousPane.Does(func() { s.cycle(-1) }),
		keys.Zoom.Does(func() { s.zoomed = !s.zoomed }).HintIf(s.zoomed, "unzoom").RankIf(!zoomMatters, keys.Extra),
		keys.NextPage.Does(turnPage(1)).If(paged).RankIf(s.focus != onTiles, keys.Hidden),
		keys.PreviousPage.Does(turnPage(-1)).If(paged),
		keys.Back.Does(func() { s.zoomed = false }).If(s.zoomed),
		keys.Back.Does(s.focusTree).If(s.focus == onDetail),
		keys.Back.Does(s.ShowTiles).If(s.focus == onTree),
	}
}

func (s *Screen) taskKeys() []keys.Binding {
	if !s.run.Live() {
		return nil
	}
	task := s.Task()
	if task == nil {
		task = &view.Task{} // An empty task allows nothing.
	}
	to := s.recipient()
	onWorker := task.Worker != ""
	return []keys.Binding{
		keys.Message.Does(func() { s.message(to, dialogs.Queued) }).RankIf(to == "" && !s.canTalk(), keys.Hidden),
		keys.Interrupt.Does(func() { s.message(to, dialogs.Interrupting) }),
		keys.TakeOver.Does(func() { s.routes.TakeOver(task.ID) }).If(task.Allowed.TakeOver),
		// A workspace on a worker cannot be taken over. The key then opens a dialog that says so.
		keys.TakeOver.Does(func() { s.refuseTakeOver(task) }).If(onWorker).WithRank(keys.Hidden),
		keys.RetryTask.Does(func() { dialogs.RetryTask(s.host, s.run, task) }).
			If(task.Allowed.Retry).RankIf(s.focus == onTiles, keys.Extra),
		keys.SkipTask.Does(func() { dialogs.SkipTask(s.host, s.run, task.ID) }).
			If(task.Allowed.Skip).RankIf(s.focus == onTiles, keys.Extra),
	}
}

// recipient returns the address that a message would be sent to from the current focus. It is empty if nobody
// there can take a message.
func (s *Screen) recipient() string {
	agent, task := s.run.Source(s.stream()).Agent, s.Task()
	switch {
	case agent != nil && agent.Address != "":
		return agent.Address
	case task != nil && task.Allowed.Message:
		return string(task.ID)
	case task == nil && s.run.Allowed.MessagePlanner:
		return string(core.Planner)
	}
	return ""
}

// canTalk reports whether the run is a conversation that takes a message, or that a message would reopen.
func (s *Screen) canTalk() bool { return s.run.Chat != nil && s.run.Chat.Allowed.Talk }

// message opens the dialog for a message. If to is empty, the message goes to the run's conversation. If that is not
// possible either, a dialog says what the person can do instead.
func (s *Screen) message(to string, delivery dialogs.Delivery) {
	if to != "" {
		dialogs.Message(s.host, s.run, to, delivery)
		return
	}
	if s.canTalk() {
		dialogs.Say(s.host, s.run, nil).Show()
		return
	}
	const title = "No agent here can take a message"
	if !s.run.Allowed.Revise {
		s.host.ShowRefusal(title, "Move to an agent or a task that has not finished.")
		return
	}
	about := "The run has ended. To ask for changes, press " + s.host.Keys.First(keys.Revise) + "."
	dialog := s.host.ShowRefusal(title, about)
	dialog.Shortcuts = func() []keys.Binding {
		return []keys.Binding{keys.Revise.Does(func() { dialogs.Revise(s.host, s.run, s.ShowTiles) })}
	}
}

func (s *Screen) refuseTakeOver(task *view.Task) {
	dialog := s.host.ShowRefusal("Cannot take "+string(task.ID)+" over",
		"Its workspace is on the worker "+task.Worker+". To write to its agent, press "+s.host.Keys.First(keys.Message)+".")
	dialog.Shortcuts = func() []keys.Binding {
		return []keys.Binding{keys.Message.Does(func() { s.message(string(task.ID), dialogs.Queued) })}
	}
}
