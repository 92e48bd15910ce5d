package feed

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/transcript"
)

// These are the arguments of New.
const forAgent, forCheck = false, true

func add(f *Feed, entries ...transcript.Entry) {
	for _, e := range entries {
		data := transcript.Append(nil, e)
		f.Append(api.Part{Data: data, Start: f.End(), End: f.End() + int64(len(data))})
	}
}

func say(text string) transcript.Entry { return transcript.Entry{Kind: transcript.Say, Text: text} }

// shows checks what the feed draws in 20 columns and h rows.
func shows(t *testing.T, f *Feed, h int, want string) {
	t.Helper()
	if got := ansi.Strip(strings.Join(f.View(20, h), "\n")); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestAStreamDrawsAsTheWholeTextDoes(t *testing.T) {
	const text = "# 计划\n**bold e\u0301** \x1b[31mred\n```go\nx := \"*\"\n```\n" +
		"| a | b |\n|-|-|\n| ccc | d |\n\n- the end, which has to wrap"
	whole := New(forAgent)
	add(whole, say(text))
	rng := rand.New(rand.NewPCG(3, 4))
	for range 50 {
		f := New(forAgent)
		f.SetStreaming(true)
		for rest := text; rest != ""; {
			n := 1 + rng.IntN(min(len(rest), 6))
			add(f, say(rest[:n]), transcript.Entry{Kind: transcript.Terminal, Text: "noise"})
			rest = rest[n:]
			f.View(20, 30) // Drawing a part must not change how the whole is drawn.
		}
		streaming := rng.IntN(2) == 0
		f.SetStreaming(streaming)
		whole.SetStreaming(streaming)
		if got, want := f.View(20, 30), whole.View(20, 30); !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
}

func TestACallChangesInPlaceAndAPlanMovesToTheEnd(t *testing.T) {
	call := func(status string) transcript.Entry {
		return transcript.Entry{
			Kind: transcript.Tool,
			Tool: &transcript.ToolCall{ID: "1", Command: "make", Status: status, Output: "1\n2\n3\n4\n"},
		}
	}
	plan := func(status string) transcript.Entry {
		return transcript.Entry{Kind: transcript.Plan, Plan: []transcript.PlanStep{{Text: "Build", Status: status}}}
	}
	f := New(forAgent)
	add(f, plan("pending"), call("pending"), say("meanwhile"))
	shows(t, f, 9, "○ Build\n▸ run make         …\nmeanwhile")
	add(f, call("failed"), plan("completed"))
	shows(t, f, 9, "▸ run make         ✗\n  2\n  3\n  4\nmeanwhile\n✓ Build")
}

func TestACallEndsInPlaceAfterAMessageHasJoinedItsTurn(t *testing.T) {
	call := func(status string) transcript.Entry {
		return transcript.Entry{Kind: transcript.Tool, Tool: &transcript.ToolCall{ID: "1", Command: "make", Status: status}}
	}
	prompt := transcript.Entry{Kind: transcript.Prompt, Text: "Hurry."}
	f := New(forAgent)
	countCalls := func() int { return strings.Count(ansi.Strip(strings.Join(f.View(20, 9), "\n")), "run make") }
	add(f, call("in_progress"), prompt, call("completed"))
	if got := countCalls(); got != 1 {
		t.Errorf("one call is shown %d times", got)
	}
	add(f, prompt, call("completed"))
	if got := countCalls(); got != 2 {
		t.Errorf("two calls with the same id, in two turns, are shown as %d", got)
	}
}

func TestTheScrollPositionStaysWhileOutputIsAddedAtEitherEnd(t *testing.T) {
	f := New(forAgent)
	f.Reset(api.Part{Start: 100, End: 100}) // The first 100 bytes of the transcript are not loaded yet.
	add(f, say("c\nd\ne\nf\n"))
	shows(t, f, 2, "e\nf")
	f.Scroll(-2)
	add(f, say("g\n"))
	f.Prepend(api.Part{Data: transcript.Append(nil, say("a\nb\n")), End: 100})
	shows(t, f, 2, "c\nd")
	f.Scroll(-9)
	shows(t, f, 2, "a\nb")
	f.Scroll(9)
	add(f, say("h"))
	shows(t, f, 2, "g\nh")
}

func TestAFeedThatFollowsHoldsLittle(t *testing.T) {
	f := New(forCheck)
	for i := range 100_000 {
		add(f, transcript.Entry{Kind: transcript.Terminal, Text: fmt.Sprintf("0%%\rline %d\r\n", i)})
	}
	shows(t, f, 1, "line 99999")
	if f.Size() > trimAt || int64(f.Size()) != f.End()-f.Start() {
		t.Errorf("it holds %d bytes, from %d to %d; want all bytes of that range, and at most %d",
			f.Size(), f.Start(), f.End(), trimAt)
	}
}
