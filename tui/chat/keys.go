package chat

import (
	"slices"
	"strings"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/tui/dialogs"
	"github.com/muster/muster/tui/keys"
	"github.com/muster/muster/tui/ui"
)

// Keys implements [ui.Screen].
func (s *Screen) Keys() []keys.Binding {
	run, refused := s.focused.Run, s.focused.Chat.Refused
	bindings := []keys.Binding{
		keys.Write.Does(s.OpenMessageBox),
		keys.SubmitChat.Does(func() { dialogs.SubmitConversation(s.host, run) }).Unless(refused.Submit),
		keys.GoBack.Does(func() { dialogs.GoBack(s.host, run) }).Unless(refused.GoBack).If(len(run.Chat.Turns) > 0),
		keys.SwitchModel.Does(func() { dialogs.SwitchModel(s.host, run) }).If(run.Talking()),
		keys.PlanChat.Does(func() { dialogs.PlanConversation(s.host, run) }).Unless(refused.Plan),
		keys.Zoom.Does(func() { s.zoomed = !s.zoomed }).If(len(s.all) > 1).WithRank(keys.Extra),
	}
	if s.focused.pane != nil {
		bindings = append(bindings, s.focused.pane.Keys()...)
	}
	return append(bindings, s.boxKeys()...)
}

// boxKeys returns the bindings that also work while the message box is open.
func (s *Screen) boxKeys() []keys.Binding {
	run := s.focused.Run
	step := func(by int) func() {
		return func() {
			next := ui.Cycle(slices.Index(s.all, s.focused), by, len(s.all))
			s.routes.Select(s.all[next].Share())
		}
	}
	// By default, the key for the next conversation also completes a word, and completing comes first.
	canSwitch := len(s.all) > 1 && (s.host.Dialog() == nil || !s.box.Input.Completing())
	return []keys.Binding{
		keys.StopTurn.Does(func() { run.Command(core.Interrupt{}, "Stopped.") }).If(run.Chat.Allowed.Interrupt),
		keys.Unqueue.Does(s.unqueue).If(len(s.queued()) > 0),
		keys.NextChat.Does(step(1)).If(canSwitch),
		keys.PreviousChat.Does(step(-1)).If(canSwitch),
	}
}

// OpenMessageBox opens the message box of the conversation that has the focus.
func (s *Screen) OpenMessageBox() {
	composer := dialogs.Say(s.host, s.focused.Run, s.boxKeys)
	composer.DismissHint = "more keys"
	s.box = composer.Dialog
	composer.Show()
}

// unqueue takes the queued messages back, and puts them in the box to be changed.
func (s *Screen) unqueue() {
	messages := strings.Join(s.queued(), "\n")
	from := s.focused
	from.Do(core.Unqueue{}, func() {
		if s.focused != from { // The person has gone to another conversation meanwhile.
			return
		}
		if s.host.Dialog() != s.box {
			s.OpenMessageBox()
		}
		s.box.SetText(strings.TrimSpace(messages + "\n" + s.box.Input.Text()))
	})
}
