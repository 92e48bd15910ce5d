package tui

import (
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
)

func TestOnlyTheInboxAnswers(t *testing.T) {
	d := proposed(t)
	ui := open(t, d)
	ui.sees("Token bucket", "proposed")
	ui.press("y", tab, "y")
	ui.settle()
	equal(t, len(received[core.Answer](d)), 0)
	ui.press("i", "y")
	ui.sees("EXECUTING", "● survey")
}

func TestAKeyThatIsStillHeldAnswersNoSecondItem(t *testing.T) {
	d := busy(t, 3)
	d.askToRun("code-1", "./first")
	d.askToRun("code-2", "./second")
	ui := open(t, d)
	ui.press("i", "y")
	ui.sees("Closed: allow, by ada")
	ui.press("yyyy")
	ui.settle()
	equal(t, len(received[core.Answer](d)), 1)
	ui.press("i", "y")
	ui.stopsSeeing("needs you")
	equal(t, len(received[core.Answer](d)), 2)
}

func TestATypedWordAnswersNothing(t *testing.T) {
	for _, word := range []string{"why", "yes but", "sky", "run it again" + enter, "yyyy"} {
		t.Run(word, func(t *testing.T) {
			t.Parallel()
			d := proposed(t)
			ui := open(t, d)
			ui.press("i", word)
			ui.settle()
			ui.press("i")
			ui.sees("y approve")
			equal(t, len(received[core.Answer](d)), 0)
			ui.press("y")
			equal(t, gets[core.Answer](ui, d).Option, core.Approve)
		})
	}
}

func TestADisabledKeyDoesNotReplaceTheWarningAboutTyping(t *testing.T) {
	a := proposed(t).app(Options{})
	defer a.close()
	send(a, tea.WindowSizeMsg{Width: 120, Height: 36})
	drain(a)
	// The key i opens the inbox. The key s is disabled there, because a plan cannot be skipped.
	for _, key := range "iyes" {
		send(a, tea.KeyPressMsg{Code: key, Text: string(key)})
	}
	contains(t, a.host.Notice.Text, "That looked like typing")
}

func TestAnItemStaysUnderTheCursor(t *testing.T) {
	d := shop(t)
	// The third item of shop is the request for permission. Answering it leaves only the halt.
	d.do("", core.Answer{Item: "5eed0001-3", Option: core.Deny})
	ui := open(t, d)
	ui.press("i")
	ui.sees("Attempt 2") // This text is in the halt, which has the cursor.
	d.askToRun("code-2", "./blocks-more")
	ui.sees("./blocks-more", "Attempt 2")
	d.do("", core.SkipTask{Task: "docs"})
	ui.sees("Closed: no longer needed")
	ui.press("y")
	ui.settle()
	equal(t, len(received[core.Answer](d)), 0)
}

func TestARequestIsReadBeforeItIsAllowed(t *testing.T) {
	d := busy(t, 1)
	d.askToRun("code-1", "./look\x1b[8m\u202e"+strings.Repeat("\n", 20)+"; ./the-rest")
	ui := openAt(t, d, 80, 24)
	ui.press("i")
	ui.sees("./look⟨ESC⟩[8m⟨U+202E⟩", "more lines")
	ui.press("y")
	ui.sees("; ./the-rest", "more to read")
	equal(t, len(received[core.Answer](d)), 0)
	ui.press("y")
	equal(t, gets[core.Answer](ui, d).Option, core.Allow)
}

func TestOneKeyOpensTheSandboxHoweverLongTheFailedOutputIs(t *testing.T) {
	d := newFakeDaemon(t)
	d.do("", start("Query", &core.Plan{Checks: []string{"make test"}, Tasks: []core.TaskSpec{{ID: "a", Title: "Query"}}}))
	baseline := d.checked(false)
	baseline.Checks[0].Output = strings.Repeat("connection refused\n", 60)
	baseline.Checks[0].Refused.Hosts = []string{"localhost:5432"}
	d.do("", baseline)
	// A check that fails is run a second time.
	if again := d.checked(false); len(again.Checks) > 0 {
		again.Checks = baseline.Checks
		d.do("", again)
	}
	ui := openAt(t, d, 80, 24)
	ui.press("i")
	ui.sees("connecting to localhost:5432", "more lines")
	ui.press("y")
	equal(t, gets[core.Answer](ui, d).Option, core.Allow)
}

func TestAnswers(t *testing.T) {
	asking := func(tb testing.TB) *fakeDaemon {
		d := busy(tb, 1)
		d.askToRun("code-1", "go get x")
		return d
	}
	question := func(tb testing.TB) *fakeDaemon {
		d := busy(tb, 1)
		d.do("code-1", core.AskHuman{Question: "Which?", Options: []string{"allow", "Redis"}})
		return d
	}
	spent := func(tb testing.TB) *fakeDaemon {
		d := busy(tb, 1)
		d.do("code-1", core.AgentSpent{Usage: core.Usage{USD: 21, Priced: true}}) // The run's budget is $20.
		return d
	}
	failedBaseline := func(tb testing.TB) *fakeDaemon {
		d, s := newFakeDaemon(tb), start("Goal", new(shopPlan()))
		s.Settings.Checks = []string{"make"}
		d.do("", s)
		// The baseline's check fails, and fails again when it is run a second time.
		d.do("", d.checked(false))
		d.do("", d.checked(false))
		return d
	}
	for name, c := range map[string]struct {
		setUp func(testing.TB) *fakeDaemon
		keys  string // If there are several keys, the first opens a dialog, and the others are typed into it.
		want  core.Answer
	}{
		"revise": {proposed, "rSmaller\ntasks" + enter, core.Answer{Option: core.Rework, Text: "Smaller\ntasks"}},
		"abort":  {proposed, "X" + enter, core.Answer{Option: core.Abort}},
		"always": {
			asking,
			"a" + clearLine + "go get *" + tab + enter,
			core.Answer{Option: core.Always, Text: "go get *", Save: true},
		},
		"deny":    {asking, "n" + enter, core.Answer{Option: core.Deny}},
		"offered": {question, "2", core.Answer{Option: "Redis"}},
		"reply":   {question, "r" + enter + "内存" + enter, core.Answer{Option: core.Respond, Text: "内存"}},
		"reassign": {
			halted,
			"rLook again" + tab + right + right + enter,
			core.Answer{Option: core.Retry, Text: "Look again", Agent: "doc"},
		},
		"move":   {halted, "r" + tab + left + enter, core.Answer{Option: core.Retry, Agent: "two"}},
		"accept": {halted, "oFine" + enter, core.Answer{Option: core.Accept, Text: "Fine"}},
		"replan": {halted, "p" + enter, core.Answer{Option: core.Replan}},
		"skip":   {halted, "s" + enter, core.Answer{Option: core.Skip}},
		"raise":  {spent, "r30" + enter, core.Answer{Option: core.Raise, Text: "30"}},
		"waive":  {failedBaseline, "w", core.Answer{Option: core.Waive}},
		"fix":    {failedBaseline, "f" + enter, core.Answer{Option: core.Fix}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := c.setUp(t)
			ui := open(t, d)
			ui.press("i")
			if len(c.keys) > 1 {
				ui.answer(c.keys[:1])
				ui.press(c.keys[1:])
			} else {
				ui.press(c.keys)
			}
			ui.sees("Answered")
			// Every case answers the run's first item.
			c.want.Item = "5eed0001-1"
			equal(t, gets[core.Answer](ui, d), c.want)
		})
	}
}

func TestARefusalKeepsTheText(t *testing.T) {
	d := busy(t, 1)
	d.do("code-1", core.AgentSpent{Usage: core.Usage{USD: 21, Priced: true}})
	ui := open(t, d)
	ui.press("i")
	ui.sees("code   t1    $21.00")
	ui.answer("r")
	ui.press("5", enter)
	ui.sees("must be more than the 21")
	ui.press("0", enter) // The dialog still holds the 5, so this makes 50.
	ui.sees("of $50")
}

func TestEditingInTheEditor(t *testing.T) {
	t.Setenv("VISUAL", "")
	t.Setenv(
		"EDITOR",
		`sh -c 'sed "s/Token bucket/Leaky bucket/; s/^scope:.*/scope: [lib]/" "$0" > "$0.new" && mv "$0.new" "$0"'`,
	)
	d := proposed(t)
	ui := open(t, d)
	ui.press("i", "e")
	ui.sees("Approve the plan as you edited it?")
	ui.press(enter)
	contains(t, string(gets[api.File](ui, d).Data), "title: Leaky bucket", "- go test ./metrics/")

	d = halted(t)
	ui = open(t, d)
	ui.press("i", "e")
	ui.sees("Go on with your changes?")
	ui.press(enter)
	contains(t, gets[core.Answer](ui, d).Text, "checks: []", "scope: [lib]", "criteria: []")
}

func TestLoggingInFromAHalt(t *testing.T) {
	d := busy(t, 1)
	d.ready.Providers = []api.Provider{
		{Name: "one", Installed: true, Login: []string{"sh", "-c", "echo Your code:; read code; test $code = 42"}},
	}
	d.do("code-1", d.ending("code-1", core.Unavailable))
	ui := open(t, d)
	ui.press("i")
	ui.sees("Please log in.", "L log in")
	ui.press("L")
	ui.sees("Your code:")
	ui.press("42", enter)
	ui.sees("Go on with one?")
	ui.press(enter)
	equal(t, gets[core.Answer](ui, d).Option, core.Retry)
}

func TestRinging(t *testing.T) {
	d := busy(t, 2)
	d.askToRun("code-1", "./old")
	ui := open(t, d)
	// The sequence that starts with "]2;" sets the title, and the one with "]9;" sends a desktop notification.
	ui.until("the title", func() bool { return ui.sent("\x1b]2;▲ 1 needs you · muster") })
	d.say("code-1", "listening")
	ui.sees("listening")
	ui.settle()
	d.askToRun("code-2", "./new")
	ui.until("a ring for the item", func() bool { return ui.sent("\a\x1b]9;muster: permission: ./new\a") })
	d.do("", core.Cancel{})
	ui.until("a ring for the end", func() bool { return ui.sent("\a\x1b]9;muster: run 5eed0001 is cancelled\a") })
	// The item that was open before the UI started has caused no notification.
	equal(t, ui.sent("muster: permission: ./old"), false)
}
