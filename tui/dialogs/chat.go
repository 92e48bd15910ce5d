package dialogs

import (
	"fmt"
	"time"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/text"
	"github.com/muster/muster/runtime/view"
	"github.com/muster/muster/tui/keys"
	"github.com/muster/muster/tui/ui"
	"github.com/muster/muster/tui/watch"
)

// Say returns the box for the messages of a conversation. It stays open after each message. The given shortcuts also
// work in it, and may be nil. The caller shows the box.
func Say(host *ui.Host, run *watch.Run, shortcuts func() []keys.Binding) *Composer {
	dialog := Compose(host, run, "Message", "Write a message. @ names a file, and / a command.", "send")
	dialog.Required = true
	dialog.Repeats = true
	dialog.shortcuts = shortcuts
	dialog.TakeCommandsOf(run.Chat.Agent)
	typing := &typingReporter{host: host, run: run}
	dialog.Edited = typing.report
	dialog.Submit = func(text string) {
		sender := Sender{Paths: dialog.Attached(), Done: func(core.Status) {}}
		sender.say(host, run, api.SayRequest{Text: text})
	}
	return dialog
}

// typingReporter tells the daemon that the person is typing, so that the agent has started when the message comes.
type typingReporter struct {
	host *ui.Host
	run  *watch.Run
	// seq and at say when the last report was made.
	seq core.Seq
	at  time.Time
}

func (t *typingReporter) report() {
	now := t.host.Now()
	// The last report still holds if the run has not changed since, and the report is not close to expiring.
	stillHolds := t.seq == t.run.Seq && now.Sub(t.at) < api.TypingLifetime/3
	if stillHolds || t.run.State != core.Waiting || !t.run.Reachable() {
		return
	}
	t.seq, t.at = t.run.Seq, now
	ctx, client := t.host.Context, t.run.Repo.Client
	req := api.RunRequest{Run: string(t.run.Trace)}
	// If this fails, the agent is started when the message arrives.
	t.host.Go(func() { _, _ = api.Typing.Do(ctx, client, req) })
}

// SubmitConversation sends a conversation's work to the checks and a review, once the person has confirmed that.
func SubmitConversation(host *ui.Host, run *watch.Run) {
	about := fmt.Sprintf(
		"The changes to %s go through the checks, the proof and a review, with what you said as the goal.",
		text.Count(len(run.Chat.Changed), "file"),
	)
	if len(run.RepositoryChecks) == 0 {
		about = fmt.Sprintf("The changes to %s get a review, with what you said as the goal. No test is run, because this "+
			"repository has no checks set. `muster init` sets them for later conversations.",
			text.Count(len(run.Chat.Changed), "file"))
	}
	host.Confirm("Submit the work?", about, func() { run.Command(core.SubmitChat{}, "Submitted.") })
}

// PlanConversation hands a conversation to the planner.
func PlanConversation(host *ui.Host, run *watch.Run) {
	const title = "Hand the conversation to the planner"
	dialog := Compose(host, run, title, "Anything to add to the goal (optional)", "plan it")
	dialog.About = "The planner gets what you have said as the goal, and starts from the files as they are now."
	dialog.Submit = func(text string) {
		dialog.sender("The planner has it.").Do(host, run, core.PlanChat{Text: text})
	}
	dialog.Show()
}

// GoBack asks which turn of a conversation to return to.
func GoBack(host *ui.Host, run *watch.Run) {
	chat := run.Chat
	dialog := &ui.Dialog{
		Title: "Go back",
		About: "The files return to how that turn left them, and the agent forgets what came later. " +
			"The later turns are kept, so you can return to them.",
		Verb: "go back",
	}
	turn := dialog.AddChoice("the start")
	for _, earlier := range chat.Turns {
		turn.Choices = append(turn.Choices, describeTurn(earlier, chat.Current))
	}
	// Choice n is turn n, so this picks the turn before the current one.
	turn.Chosen = max(chat.Current-1, 0)
	dialog.Submit = func(string) { run.Command(core.GoBack{Turn: turn.Chosen}, "Went back.") }
	host.Open(dialog)
}

func describeTurn(turn view.ChatTurn, current int) string {
	if turn.N == current {
		return fmt.Sprintf("turn %d (now): %s", turn.N, turn.Said)
	}
	return fmt.Sprintf("turn %d: %s", turn.N, turn.Said)
}

// SwitchModel asks which provider, model and effort a conversation is to carry on with.
func SwitchModel(host *ui.Host, run *watch.Run) {
	current := run.Agent(run.Chat.Agent).Backend.Provider
	defaultProvider := func() string { return current }
	models := newModelPicker(host, run.Repo, installedProviders(run), defaultProvider, "as now")
	host.Open(&ui.Dialog{
		Title:    "Carry on with another provider or model",
		About:    "The files stay as they are. Another provider is told what has been said so far.",
		Verb:     "switch",
		Settings: models.settings(),
		Submit: func(string) {
			run.Command(core.SwitchProvider{
				Provider: models.provider.Value(),
				Model:    models.model.Value(),
				Effort:   models.effort.Value(),
			}, "Switched.")
		},
	})
}
