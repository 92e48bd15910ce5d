package draw

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
)

func TestStreamedMarkdown(t *testing.T) {
	for source, want := range map[string]string{
		"one\ntwo":                               "one\ntwo",
		"# Title\n**b** *i* `c` [t](u)":          "Title\nb i c t (u)",
		"snake_case * 2 <b> a[0] **open":         "snake_case * 2 <b>\na[0] **open",
		"- an item that has to wrap\n  1. inner": "• an item that has\n  to wrap\n  1. inner",
		"- [x] done\n- [ ] open\n> said":         "✓ done\n○ open\n▏ said",
		"```go\n# *kept*\n````\n# gone":          "▏ # *kept*\ngone",
		"````\n```\n````":                        "▏ ```",
		"| a | 漢字 |\n|---|:-:|\n| long | `x` |":  "│ a    │ 漢字\n│ long │ x",
		"[label]: http://x":                      "[label]: http://x",
	} {
		if got := ansi.Strip(strings.Join(document(source, 20, streamRows), "\n")); got != want {
			t.Errorf("%q became %q, want %q", source, got, want)
		}
	}
}

func TestFinishedMarkdown(t *testing.T) {
	for source, want := range map[string]string{
		"# Title\n**b** *i* `c` [t](http://u)":     "Title\n\nb i c t (http://u)",
		"A `Vec<T>` or *Vec<T>* <b>":               "A Vec<T> or Vec<T> <b>",
		"*&#27;[2J* `&#x1b;` &amp; a&b":            "&#27;[2J &#x1b; &amp; a&b",
		"- one\n  - inner\n- [x] done":             "• one\n  • inner\n✓ done",
		"- " + strings.Repeat("word ", 9):          "• word word word word word word word\n  word word",
		"| a | b |\n|-|-|\n| one | two |":          " a   │ b\n─────┼─────\n one │ two",
		"Run *it*:\n```sh\ngrep '\\.go' *\n```":    "Run it:\n▏ grep '\\.go' *",
		"*a*\n\n    indented\n\n[label]: http://x": "a\n\nindented\n\n[label]: http://x",
		"**across\nlines** and a\\*b":              "across\nlines and a*b",
	} {
		drawn := strings.Join(Document(source, 40), "\n")
		hasHyperlink := strings.Contains(drawn, "\x1b]") // A terminal's hyperlink starts with this sequence.
		if got := ansi.Strip(drawn); got != want || hasHyperlink {
			t.Errorf("%q became %q, want %q", source, drawn, want)
		}
	}
}

func TestAStyleGoesOnAfterABreakAndEndsWithTheRow(t *testing.T) {
	got := strings.Join(Wrap("> ", Bold.Paint("aa "+Red.Paint("bb cc")+" dd"), 7), "\n")
	if want := "> \x1b[1maa \x1b[31mbb\x1b[m\n  \x1b[1m\x1b[31mcc\x1b[m\x1b[1m dd\x1b[m"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestNothingOverflowsAndBreakLosesNothing(t *testing.T) {
	defer byGraphemes.Store(false)
	pieces := []string{"a", " ", "-", "漢", "한", "👩‍👩‍👧", "⚠️", "1️⃣", "🇯🇵", "क्षि", "e\u0301"}
	rng := rand.New(rand.NewPCG(1, 2))
	for round := range 2000 {
		byGraphemes.Store(round%2 == 0)
		s, w := "", 8+rng.IntN(20)
		for range rng.IntN(40) {
			s += pieces[rng.IntN(len(pieces))]
		}
		if got := Fit(Bold.Paint(s), w); Width(got) != w {
			t.Fatalf("%q fitted to %d is %q", s, w, got)
		}
		rows := Break("", ShowInvisible(s), w)
		for i, row := range rows {
			rows[i] = Cut(row, w) // A row that is too wide loses text here.
		}
		if got := strings.Join(rows, ""); got != ShowInvisible(s) {
			t.Fatalf("%q broken at %d shows as %q", ShowInvisible(s), w, rows)
		}
	}
}
