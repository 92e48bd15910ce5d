package tui

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/core/coretest"
)

const developer = "developer-1"

// inConversation returns a daemon with a conversation whose agent has answered the first message.
func inConversation(tb testing.TB) *fakeDaemon {
	d, begin := newFakeDaemon(tb), start("Why is it slow?", nil)
	begin.Chat, begin.Settings = true, coretest.Settings("solo")
	d.diff = bucketDiff
	d.do("", begin)
	d.do(developer, core.AgentStarted{Session: "s", Dir: "/ws", Model: "large"})
	d.do(developer, core.CommandsOffered{Commands: []core.SlashCommand{{Name: "compact", Description: "Shorten it"}}})
	d.reply("It takes a **lock** on every call:\n\n1. in `Take`\n2. in `refill`\n")
	return d
}

// reply has the conversation's agent say a text and end its turn.
func (d *fakeDaemon) reply(text string) {
	d.say(developer, text)
	d.do(developer, d.ending(developer, core.Finished))
}

func TestAConversation(t *testing.T) {
	d := inConversation(t)
	ui := open(t, d)
	ui.sees("› Why is it slow?", "It takes a lock", "your turn", "one large")
	gets[core.MarkRead](ui, d)
	ui.press("Drop it from @buck")
	ui.sees("▸ @limit/bucket.go")
	ui.press(tab, "and @limit/bu", enter, enter)
	equal(t, gets[api.SayRequest](ui, d).Text, "Drop it from @limit/bucket.go and @limit/bucket.go")
	ui.sees("ctrl+x stop", "Write a message.")

	ui.press(esc, "S")
	ui.sees("Not now: the agent is still working")
	ui.press(enter, "And test it", enter)
	ui.sees("queued: And test it", "Write a message.")
	ui.press(altUp)
	ui.sees("taken back", "┃ › And test it")
	d.reply("Dropped.\n")
	ui.until("a ring", func() bool { return ui.sent("muster: a reply in conversation 5eed0001") })

	ui.press(clearLine, "/co")
	ui.sees("/compact  Shorten it")
	ui.press(esc, "d")
	ui.sees("so far", "turn 2", "refill(")
	ui.press(esc, "B")
	ui.sees("● turn 1: Why is it slow?")
	ui.press(enter)
	ui.sees("went back to turn 1")
	ui.press("O", right, right, tab) // This picks the provider "two" and moves on to its models.
	ui.until("the models", func() bool { return strings.Contains(ui.text(), "as now › 1/2") })
	ui.press(right, enter)
	equal(t, gets[core.SwitchProvider](ui, d), core.SwitchProvider{Provider: "two", Model: "two-large"})
	ui.sees("Switched.")
	ui.press("S", enter)
	gets[core.SubmitChat](ui, d)
	ui.sees("╭ Tasks")
}

func TestAReopenedConversationOpensItsDiffSoFar(t *testing.T) {
	d := inConversation(t)
	d.do("", core.SubmitChat{})
	d.report(developer)
	d.finish("reviewer-1", approval)
	d.do("", locked(d, func() core.Revise { return core.Revise{Text: "One more thing.", Head: d.run.Tip, Chat: true} }))
	ui := open(t, d)
	ui.sees("Write a message.")
	ui.press(esc, "d")
	ui.sees("merged earlier", "· so far")
}

func TestAGoalWithItsSettingsAndAttachments(t *testing.T) {
	d := newFakeDaemon(t)
	d.ready.Providers = []api.Provider{{Name: "two", Installed: true}}
	repo, outside := d.client.Paths.Repo, t.TempDir()
	paths := []string{repo + "/README.md", repo + "/notes.txt", outside + "/a shot.png", outside + "/secret"}
	for _, path := range paths {
		if err := os.WriteFile(path, []byte(filepath.Base(path)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	ui := open(t, d)
	ui.press(
		"n",
		"Like @README.md and @notes.txt, not ",
		outside,
		"/secret: ",
		paste("'"+outside+"/a shot.png'"),
	)
	// An image needs only its path. Any other file needs an @ and must be untracked, so README.md and secret are not
	// attached.
	ui.sees("attached: notes.txt, a shot.png", "team (default)")
	// The settings are, in order: plan, workflow, provider, model, effort, base and uncommitted work.
	// The keys below leave the first as it is, and take the second choice of each of the others.
	ui.press(tab, tab, right, tab, right, tab)
	ui.sees("default › 1/2")
	ui.press(right, tab)
	ui.sees("effort: ‹ default › 1/2")
	ui.press(right, tab, right, tab, right, enter)
	got := gets[api.StartRequest](ui, d)
	equal(t, got.Options, core.Options{Workflow: "solo", Provider: "two", Model: "two-large", Effort: "high"})
	equal(t, got.Base == "next" && got.Dirty, true)
	equal(t, len(got.Attachments) == 2 && string(got.Attachments[1].Data) == "a shot.png", true)
}

func TestAskingAboutAPlanLeavesItOpen(t *testing.T) {
	d := proposed(t)
	ui := open(t, d)
	ui.press("i")
	ui.answer("m")
	ui.press("Why five?", enter)
	ui.sees("› Why five?", "is answering")
	end := d.ending("planner", core.Finished)
	end.Message = "They can run side by side."
	d.do("planner", end)
	ui.sees("They can run side by side.", "y approve")
}

func TestAMessageToAPlannerWhosePlanWaitsIsAQuestion(t *testing.T) {
	d := proposed(t)
	ui := open(t, d)
	ui.sees("m message")
	ui.press("m", "Why five?", enter)
	equal(t, gets[core.AskAgent](ui, d).Text, "Why five?")
}

func TestAGoalThatIsOneOfTheProvidersCommandsStartsAConversation(t *testing.T) {
	// The fake daemon's provider offers only the command /review.
	for goal, isCommand := range map[string]bool{"/review the limiter": true, "/login needs a limit": false} {
		d := newFakeDaemon(t)
		ui := open(t, d)
		ui.press("n")
		ui.sees("one (default)")
		ui.press(paste(goal), enter)
		equal(t, gets[api.StartRequest](ui, d).Chat, isCommand)
	}
}
