package tui

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/tui/keys"
)

var update = flag.Bool("update", false, "rewrite the golden frames and docs/keys.md")

// matchFile waits until got returns the content of a golden file. With -update, it writes the file first.
func matchFile(t *testing.T, path string, got func() string) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, []byte(got()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if !eventually(func() bool { return got() == string(want) }) {
		t.Errorf("if this is right, run `go test ./tui -update`:\n%s", udiff.Unified(path, "got", string(want), got()))
	}
}

// waitUntilStill returns once the screen has stopped changing.
func (ui *terminal) waitUntilStill() {
	const samplesNeeded = 20
	equalSamples, last := 0, ""
	eventually(func() bool {
		equalSamples++
		if text := ui.text(); text != last {
			equalSamples, last = 0, text
		}
		return equalSamples >= samplesNeeded
	})
}

// welcome returns a daemon with no run and no installed provider.
func welcome(tb testing.TB) *fakeDaemon {
	d := newFakeDaemon(tb)
	d.ready.Problem = "no provider is installed:\n  one  npm install -g one\n  two  npm install -g two"
	d.ready.Confinement = "none"
	d.ready.Providers = []api.Provider{
		{Name: "one", Install: "npm install -g one"},
		{Name: "two", Install: "npm install -g two"},
	}
	return d
}

func TestFrames(t *testing.T) {
	const checkOutput = "0.412s" // This text is in the check's pane.
	for _, view := range []struct {
		name  string
		setUp func(testing.TB) *fakeDaemon
		steps []string // The steps alternate between text to wait for and keys to press.
	}{
		{"panes", shop, []string{"from metrics", "", checkOutput}},
		{"zoom", shop, []string{"from metrics", "zx", "Do it."}},
		{"task", shop, []string{"from metrics", shiftTab + down + down + right + enter, "Attempt 2"}},
		{"message", shop, []string{checkOutput, "mUse x/time", "Use x/time"}},
		{"permission", shop, []string{"from metrics", "i", "asks for this"}},
		{"halt", shop, []string{"from metrics", "ij", "Attempt 2"}},
		{"plan", proposed, []string{"router", "i", "Risks"}},
		{"diff", shop, []string{
			"from metrics", shiftTab + down + down + "d", "b.refill", "cUse the fake clock" + enter, "unsent",
		}},
		{"timeline", shop, []string{"from metrics", "T", "Events", "", "permission 5eed"}},
		{"runs", shop, []string{"from metrics", "R", "title"}},
		{"result", done, []string{"Changed files"}},
		{"help", done, []string{"Changed files", "?", "Here"}},
		{"marks", welcome, []string{"npm install -g two", "?" + strings.Repeat(down, 8), "Marks"}},
		{"actions", done, []string{"Changed files", ":diff", "Search the pane"}},
		{"conversation", inConversation, []string{"your turn", "", "┏ Message"}},
		{"goal", done, []string{"Changed files", "nLook at @lim", "bucket_test.go", "", "(default)"}},
		{"welcome", welcome, []string{"npm install -g two"}},
	} {
		for _, size := range [][2]int{{80, 24}, {200, 50}} {
			name := fmt.Sprintf("%s-%dx%d", view.name, size[0], size[1])
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				ui := openAt(t, view.setUp(t), size[0], size[1])
				for i, step := range view.steps {
					if i%2 == 1 {
						ui.press(step)
					} else if step != checkOutput || size[0] > 80 {
						// The check's pane is not awaited on a small screen, which has no room for it.
						ui.sees(step)
					}
				}
				if *update {
					ui.waitUntilStill()
				}
				matchFile(t, "testdata/"+name+".txt", ui.text)
			})
		}
	}
}

// keysIntro is the start of docs/keys.md. A ~ stands for a backquote, which a raw string cannot hold.
const keysIntro = `# Keys

<!-- Made from tui/keys/actions.go by: go test ./tui -update -->

You need few keys to start. ~n~ takes a new goal, ~i~ goes to whatever needs you, ~d~ shows the diff and ~a~ applies the
result. The footer shows the keys that work where you are, with the main ones in bold. ~:~ searches all actions and runs
the one that you pick, and ~?~ lists the keys. The mouse clicks and scrolls; ~M~ lets it select text instead.

Only the inbox takes answers, and an answer key counts only when you press it on its own. It is ignored just after a
letter that means nothing there, and when another letter follows at once. So typing "why" at a plan approves nothing.

Every box that writes to an agent keeps its text as a draft when you close it or lose the connection. ~up~ recalls what
you sent before, and ~ctrl+g~ opens the text in ~$EDITOR~. ~@~ completes a file, and a leading ~/~ one of the agent's
commands. A goal, a message or a revision also takes attachments: an image whose path you write or drop on the terminal,
and any file after ~@~ that the repository does not track. The box lists them before you send.

To change an action's keys, list them under ~keys~ in the configuration. They replace its own.

~~~yaml
keys:
  quit: [Q, ctrl+q]
  hand-back: [f12]
~~~

Where one key has several actions, the action of the screen in view comes before one that works everywhere.
`

func TestKeysPage(t *testing.T) {
	var page strings.Builder
	page.WriteString(strings.ReplaceAll(keysIntro, "~", "`"))
	seen := map[string]bool{}
	for _, section := range keys.Sections {
		fmt.Fprintf(&page, "\n## %s\n\n| Keys | Does | Action |\n| --- | --- | --- |\n", section.Title)
		for _, action := range section.Actions {
			fmt.Fprintf(&page, "| `%s` | %s | `%s` |\n", strings.Join(action.Defaults, "` `"), action.Help, action.Name)
			if seen[action.Name] {
				t.Errorf("two actions are named %q", action.Name)
			}
			seen[action.Name] = true
			for _, key := range action.Defaults {
				if !keys.Valid(key) {
					t.Errorf("%s: %q is not a key", action.Name, key)
				}
			}
		}
	}
	matchFile(t, "../docs/keys.md", page.String)
}
