package inbox

import (
	"cmp"
	"fmt"
	"os/exec"
	"strings"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/view"
	"github.com/muster/muster/tui/dialogs"
	"github.com/muster/muster/tui/keys"
	"github.com/muster/muster/tui/textbox"
	"github.com/muster/muster/tui/ui"
)

// textOption is an option that is sent with a text.
type textOption struct {
	title, placeholder string
	required           bool
}

var textOptions = map[core.Option]textOption{
	core.Deny:    {title: "Deny", placeholder: "Why, or what to do instead (optional)"},
	core.Respond: {title: "Reply", placeholder: "Your answer", required: true},
	core.Rework:  {title: "Send the plan back", placeholder: "What should change?", required: true},
	core.Raise:   {title: "Raise the budget", placeholder: "The new total", required: true},
	core.Accept:  {title: "Accept the work anyway, as a recorded override", placeholder: "Why (optional)"},
	core.Replan:  {title: "Have it planned again", placeholder: "Advice for the planner (optional)"},
	core.Fix:     {title: "Make the fix part of the goal", placeholder: "Advice (optional)"},
}

// answerKeys binds the keys that answer the item under the cursor. Each counts only when it is pressed alone.
func (s *Screen) answerKeys() []keys.Binding {
	item := s.Item()
	if item == nil || !s.run.Live() || item.ID == s.answered {
		return nil
	}
	// There are three kinds of key. One sends its option at once. One calls a function that leads to the answer, usually
	// through a dialog. One asks for a text to send with the option.
	sends := func(action *keys.Action, option core.Option) keys.Binding {
		return action.Does(func() { s.sendOption(item, option, "") }).If(item.Allows(option)).Answers()
	}
	opens := func(action *keys.Action, option core.Option, open func(*view.Item)) keys.Binding {
		return action.Does(func() { open(item) }).If(item.Allows(option)).OpensAnswer()
	}
	asks := func(action *keys.Action, option core.Option) keys.Binding {
		return opens(action, option, func(item *view.Item) { s.askText(item, option) })
	}
	choose := keys.Choose.DoesNth(func(nth int) { s.choose(item, nth) }).If(len(item.Suggested) > 0).Answers()
	if choose.Enabled {
		choose.Label = s.host.Keys.First(keys.Choose) + "…" + s.host.Keys.Nth(keys.Choose, len(item.Suggested)-1)
	}
	retry := opens(keys.Retry, core.Retry, s.retry)
	if item.Pull != nil { // An item about a pull request has no agent to choose or to advise.
		retry = sends(keys.Retry, core.Retry)
	}
	return []keys.Binding{
		sends(keys.Approve, core.Approve),
		opens(keys.EditPlan, core.Approve, s.editPlan).If(item.Kind == core.PlanItem && s.run.Proposal != nil),
		asks(keys.RevisePlan, core.Rework),
		opens(keys.Allow, core.Allow, s.allow).Answers(), // It opens no dialog, so it needs the longer delay.
		opens(keys.Always, core.Always, s.askPatterns),
		asks(keys.Deny, core.Deny),
		choose,
		asks(keys.Reply, core.Respond),
		opens(keys.LogIn, core.Retry, s.logIn).If(len(s.loginCommand(item)) > 0),
		retry,
		sends(keys.Waive, core.Waive),
		asks(keys.Fix, core.Fix),
		opens(keys.Edit, core.Edit, s.amend),
		asks(keys.Override, core.Accept),
		asks(keys.Replan, core.Replan),
		opens(keys.Skip, core.Skip, s.skip),
		asks(keys.Raise, core.Raise),
		opens(keys.Abort, core.Abort, s.abort),
		keys.Ask.Does(func() { s.ask(item) }).If(item.CanAsk).OpensAnswer(),
	}
}

func (s *Screen) sendOption(item *view.Item, option core.Option, text string) {
	s.send(core.Answer{Item: item.ID, Option: option, Text: text})
}

// send answers an item. The files at paths are attached.
func (s *Screen) send(answer core.Answer, paths ...string) {
	s.sendWith(dialogs.Sender{Paths: paths}, answer)
}

// sendWith answers an item through a sender that holds the files to go with the answer.
func (s *Screen) sendWith(sender dialogs.Sender, answer core.Answer) {
	s.answered = answer.Item
	sender.Done = func(status core.Status) {
		s.host.ShowNotice(fmt.Sprintf("Answered: %s.", answer.Option))
		if status.OpenItems == 0 { // The run has no more open items.
			s.emptied()
		}
	}
	sender.Refused = func() { s.answered = "" }
	sender.Do(s.host, s.run, answer)
}

// askText asks for the text that goes with an option, and then answers the item.
func (s *Screen) askText(item *view.Item, option core.Option) {
	wording := textOptions[option]
	dialog := dialogs.Compose(s.host, s.run, wording.title, wording.placeholder, string(option))
	dialog.Draft = string(item.ID) + " " + string(option)
	dialog.Required = wording.required
	if item.Pull != nil {
		dialog.Title = "Fix the pull request"
	}
	if item.CanAsk {
		dialog.TakeCommandsOf(item.AgentToAsk)
		dialog.CommandNote = "The agent runs this command now, and the item stays open."
	}
	dialog.Submit = func(text string) {
		if item.CanAsk && dialog.HoldsCommand() {
			s.sendQuestion(item, text, dialog.Attached())
			return
		}
		s.send(core.Answer{Item: item.ID, Option: option, Text: text}, dialog.Attached()...)
	}
	dialog.Show()
}

// ask puts a question to the item's agent. The item stays open, and shows the answer when it comes.
func (s *Screen) ask(item *view.Item) {
	dialog := dialogs.Compose(s.host, s.run, "Ask about this "+string(item.Kind), "Asking changes nothing", "ask")
	dialog.Required = true
	dialog.TakeCommandsOf(item.AgentToAsk)
	dialog.Submit = func(text string) { s.sendQuestion(item, text, dialog.Attached()) }
	dialog.Show()
}

func (s *Screen) sendQuestion(item *view.Item, text string, paths []string) {
	done := func(core.Status) { s.detail.Scroll(-ui.Far) } // The question and its answer show at the top.
	dialogs.Sender{Paths: paths, Done: done}.Do(s.host, s.run, core.AskAgent{Item: item.ID, Text: text})
}

// choose sends one of the answers that a question's agent has suggested.
func (s *Screen) choose(item *view.Item, nth int) {
	if nth < len(item.Suggested) {
		s.sendOption(item, item.Suggested[nth], "")
	}
}

// hasBeenRead reports whether the rows of an item that the person must read have been on the screen. They hold the
// request itself, but not always the details that follow it.
func (s *Screen) hasBeenRead(item *view.Item) bool {
	return s.detail.HasShown(string(item.ID), s.mustRead)
}

// showUnread scrolls to the part of the request that has not been on the screen, and says why the key did nothing else.
func (s *Screen) showUnread() {
	s.detail.ShowUnseen()
	s.host.ShowNotice(ui.ReadOnNotice)
}

func (s *Screen) allow(item *view.Item) {
	if !s.hasBeenRead(item) {
		s.showUnread()
		return
	}
	s.sendOption(item, core.Allow, "")
}

func (s *Screen) askPatterns(item *view.Item) {
	if !s.hasBeenRead(item) {
		s.showUnread()
		return
	}
	dialog := &ui.Dialog{
		Title:    "Always allow",
		Verb:     "allow",
		Input:    textbox.New("A pattern on each line, such as: go test *"),
		Required: true,
	}
	dialog.Input.SetText(strings.Join(item.Patterns, "\n"))
	scope := dialog.AddChoice("for this run", "in this repository from now on")
	const inRepository = 1 // This is an index in the choices.
	dialog.Submit = func(text string) {
		s.send(core.Answer{Item: item.ID, Option: core.Always, Text: text, Save: scope.Chosen == inRepository})
	}
	s.host.Open(dialog)
}

func (s *Screen) retry(item *view.Item) {
	retry := dialogs.Retry{
		Title:     strings.TrimSpace("Retry " + string(item.Task)),
		Role:      item.RetryRole,
		Last:      item.Agent,
		SameAgent: !item.Reassignable,
	}
	if task := s.run.Task(item.Task); task != nil && item.Agent == "" {
		retry.Last = task.Executor
	}
	retry.Submit = func(chosen core.RetryTask, paths []string) {
		answer := core.Answer{Item: item.ID, Option: core.Retry, Text: chosen.Text}
		answer.Agent, answer.Model, answer.Effort = chosen.Agent, chosen.Model, chosen.Effort
		s.send(answer, paths...)
	}
	retry.Ask(s.host, s.run)
}

func (s *Screen) skip(item *view.Item) {
	send := func() { s.sendOption(item, core.Skip, "") }
	if item.Pull != nil {
		s.host.Confirm("Skip this?", "muster will "+item.Pull.Explain(core.Skip)+".", send)
		return
	}
	dialogs.ConfirmSkip(s.host, item.Task, send)
}

func (s *Screen) abort(item *view.Item) {
	dialogs.ConfirmEnd(s.host, s.run, "Abort the run?", func() { s.sendOption(item, core.Abort, "") })
}

// loginCommand returns the command that logs in to the provider that an item is about. It is empty if that cannot be
// done on this machine.
func (s *Screen) loginCommand(item *view.Item) []string {
	for _, provider := range s.run.Repo.Ready.Providers {
		if provider.Name == item.LoginPreset {
			return provider.Login
		}
	}
	return nil
}

func (s *Screen) logIn(item *view.Item) {
	command := s.loginCommand(item)
	s.host.Exec(exec.Command(command[0], command[1:]...), func(err error) {
		s.host.Fail(err)
		if err == nil {
			s.host.Confirm("Go on with "+item.Provider+"?", "Its log-in has finished.", func() {
				s.sendOption(item, core.Retry, "")
			})
		}
	})
}

func (s *Screen) editPlan(item *view.Item) {
	if s.run.Proposal == nil {
		return // Someone else answered while the key was waiting to count.
	}
	s.edit(item, "Approve the plan as you edited it?", s.run.Proposal.Plan, func(edited string) {
		plan := &api.File{Name: "the edited plan", Data: []byte(edited)}
		s.sendWith(dialogs.Sender{Plan: plan}, core.Answer{Item: item.ID, Option: core.Approve})
	})
}

func (s *Screen) amend(item *view.Item) {
	s.edit(item, "Go on with your changes?", item.Editable, func(edited string) { s.sendOption(item, core.Edit, edited) })
}

// edit opens a value as YAML in the person's editor. Their text is kept, so that they can correct it if it is refused.
func (s *Screen) edit(item *view.Item, question string, value any, submit func(edited string)) {
	original, err := toYAML(value)
	if err != nil {
		s.host.Fail(err)
		return
	}
	s.host.Edit(cmp.Or(s.edits[item.ID], original), ".yaml", func(edited string) {
		s.edits[item.ID] = edited
		if edited == original || edited == "" {
			s.host.ShowNotice("Nothing was changed.")
			return
		}
		s.host.Confirm(question, "If not, your text is kept for the next time that you edit it.", func() { submit(edited) })
	})
}
