package tui

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"

	"github.com/muster/muster/runtime/api"
)

var update = flag.Bool("update", false, "rewrite the golden frames and docs/keys.md")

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

func welcome(tb testing.TB) *daemon {
	d := newDaemon(tb)
	d.ready.Problem, d.ready.Confinement = "no provider is installed:\n  one  npm install -g one\n  two  npm install -g two", "none"
	d.ready.Providers = []api.Provider{
		{Name: "one", Install: "npm install -g one"},
		{Name: "two", Install: "npm install -g two"},
	}
	return d
}

func TestFrames(t *testing.T) {
	for _, view := range []struct {
		name  string
		stage func(testing.TB) *daemon
		steps []string // in turn, text to wait for and keys to press
	}{
		{"panes", shop, []string{"← metrics", "", "0.412s"}},
		{"zoom", shop, []string{"← metrics", "zx", "Do it."}},
		{"task", shop, []string{"← metrics", shiftTab + down + down + right + enter, "Attempt 2"}},
		{"message", shop, []string{"0.412s", "mUse x/time", "Use x/time"}},
		{"permission", shop, []string{"← metrics", "i", "asks for this"}},
		{"halt", shop, []string{"← metrics", "ij", "Attempt 2"}},
		{"plan", proposed, []string{"router", "i", "Risks"}},
		{"diff", shop, []string{"← metrics", shiftTab + down + down + "d", "b.refill", "cUse the fake clock" + enter, "unsent"}},
		{"timeline", shop, []string{"← metrics", "T", "Events", "", "permission 5eed"}},
		{"runs", shop, []string{"← metrics", "R", "title"}},
		{"result", done, []string{"Agents"}},
		{"help", done, []string{"Agents", "?", "Tasks and panes"}},
		{"marks", welcome, []string{"npm install -g two", "?" + strings.Repeat(down, 20), "Marks"}},
		{"welcome", welcome, []string{"npm install -g two"}},
	} {
		for _, size := range [][2]int{{80, 24}, {200, 50}} {
			name := fmt.Sprintf("%s-%dx%d", view.name, size[0], size[1])
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				ui := openAt(t, view.stage(t), size[0], size[1])
				for i, step := range view.steps {
					if i%2 == 1 {
						ui.press(step)
					} else if step != "0.412s" || size[0] > 80 { // a small screen has no room for that pane
						ui.sees(step)
					}
				}
				for same, last := 0, ""; *update && same < 40; last = ui.text() { // until the frame has come to rest
					eventually(func() bool { same++; return same%2 == 0 })
					if last != ui.text() {
						same = 0
					}
				}
				matchFile(t, "testdata/"+name+".txt", ui.text)
			})
		}
	}
}

const keysIntro = `# Keys

<!-- Made from tui/keys.go by: go test ./tui -update -->

The footer shows the keys that work where you are, and ~?~ lists them all. No key answers an item until you have
moved to the inbox with ~i~. The mouse clicks and scrolls; ~M~ leaves it to the terminal, for selecting text.

To change an action's keys, list them under ~keys~ in the configuration. They replace its own.

~~~yaml
keys:
  quit: [Q, ctrl+q]
  hand-back: [f12]
~~~

Where one key has several actions, the first below that applies is taken.
`

func TestKeysPage(t *testing.T) {
	var page strings.Builder
	page.WriteString(strings.ReplaceAll(keysIntro, "~", "`"))
	seen := map[string]bool{}
	for _, s := range keyTable() {
		fmt.Fprintf(&page, "\n## %s\n\n| Keys | Does | Action |\n| --- | --- | --- |\n", s.title)
		for _, b := range s.bindings {
			fmt.Fprintf(&page, "| `%s` | %s | `%s` |\n", strings.ReplaceAll(b.keys, " ", "` `"), b.help, b.action)
			if seen[b.action] {
				t.Errorf("two actions are named %q", b.action)
			}
			seen[b.action] = true
			for key := range strings.FieldsSeq(b.keys) {
				if unknownKey(key) {
					t.Errorf("%s: %q is not a key", b.action, key)
				}
			}
		}
	}
	matchFile(t, "../docs/keys.md", page.String)
}
