package transcript

import (
	"bytes"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

var noon = time.UnixMilli(time.Date(2026, 3, 4, 12, 0, 0, 0, time.Local).UnixMilli())

// everyKind has one entry of each kind. The prompt has a line that imitates a heading, and the terminal's output starts
// with the marker byte.
var everyKind = []Entry{
	{Kind: Prompt, Time: noon, Text: "Add a limiter.\n\n12:00:00 muster\n"},
	{Kind: Thought, Text: "hm"},
	{Kind: Plan, Plan: []PlanStep{{"Read", "completed"}, {"Write", "pending"}}},
	{Kind: Tool, Tool: &ToolCall{
		ID: "1", Title: "Edit", Kind: "edit", Status: "completed", Command: "sed", Paths: []string{"a.go"},
		Diffs: []Diff{{"a.go", "old\n", "new\n"}}, Output: "10%\rdone",
	}},
	{Kind: Terminal, Text: "\xfe\x1b[1mraw\r\n"},
	{Kind: Say, Text: "任务"},
	{Kind: Notice, Text: "restarted"},
}

func encode(entries ...Entry) (data []byte) {
	for _, e := range entries {
		data = Append(data, e)
	}
	return data
}

func TestRoundTrip(t *testing.T) {
	if got := slices.Collect(Entries(encode(everyKind...))); !reflect.DeepEqual(got, everyKind) {
		t.Errorf("got %+v, want %+v", got, everyKind)
	}
}

func TestStoredBytesDoNotChange(t *testing.T) {
	// This is the stored form of the three entries below, in hex, with one entry on each line.
	const stored = "fe05001e02045265616409636f6d706c657465640557726974650770656e64696e671b3d" +
		"fe04003901310445646974046564697409636f6d706c65746564037365640104612e676f0104612e676f046f6c640a046e65770a083130250d646f6e6523a3" +
		"fe02ac02026869d069"
	plan, tool := everyKind[2], everyKind[3]
	say := Entry{Kind: Say, Time: time.UnixMilli(300), Text: "hi"}
	if got := fmt.Sprintf("%x", encode(plan, tool, say)); got != stored {
		t.Errorf("got %s, want %s", got, stored)
	}
}

func TestOnlyTheDamagedEntryIsLost(t *testing.T) {
	for i, e := range everyKind {
		before, target, after := encode(everyKind[:i]...), encode(e), encode(everyKind[i+1:]...)
		want := slices.Concat(everyKind[:i], everyKind[i+1:])
		for at := range target {
			flipped := bytes.Clone(target)
			flipped[at] ^= 0x55
			for _, broken := range [][]byte{flipped, target[:at]} {
				got := slices.Collect(Entries(slices.Concat(before, broken, after)))
				if !reflect.DeepEqual(got, want) {
					t.Fatalf("entry %d as %x: got %+v, want all the other entries", i, broken, got)
				}
			}
		}
	}
}

func TestUnknownKindIsSkipped(t *testing.T) {
	data := encode(Entry{Kind: 99, Text: "later"}, everyKind[0])
	got := slices.Collect(Entries(data))
	if !reflect.DeepEqual(got, everyKind[:1]) {
		t.Errorf("got %+v, want only the prompt", got)
	}
}

func TestLongTextIsSplitBetweenRunes(t *testing.T) {
	long := "x" + strings.Repeat("任", 50_000)
	got := ""
	for e := range Entries(encode(Entry{Kind: Prompt, Time: noon, Text: long})) {
		isLaterPiece := got != ""
		if len(encode(e)) > maxEntry || !utf8.ValidString(e.Text) || e.Continues(Prompt) != isLaterPiece {
			t.Fatalf("bad piece after %d bytes", len(got))
		}
		got += e.Text
	}
	if got != long {
		t.Error("the pieces do not add up")
	}
}

func TestHugeToolCallAndPlanFitOneEntry(t *testing.T) {
	same := strings.Repeat("same\n", 50_000)
	call := &ToolCall{
		ID: "7", Status: "failed", Paths: make([]string, 1000), Output: "first" + same + "last",
		Diffs: []Diff{{"a", same + "old\n" + same, same + "new\n" + same}},
	}
	data := encode(Entry{Kind: Tool, Tool: call})
	got := slices.Collect(Entries(data))[0].Tool
	context := strings.Repeat("same\n", diffContext)
	const maxOldSide = 40 // This many bytes fit the changed line and the context before and after it.
	switch {
	case len(data) > maxEntry || len(data) < maxEntry/2 || got.ID != "7" || got.Status != "failed":
		t.Errorf("got %d bytes, id %q and status %q; want a well filled entry with the same id and status",
			len(data), got.ID, got.Status)
	case !strings.HasPrefix(got.Diffs[0].New, context+"new\nsame") || len(got.Diffs[0].Old) > maxOldSide:
		t.Errorf("got the diff %q, want only the change and the lines next to it", got.Diffs[0])
	case !strings.HasPrefix(got.Output, "first") || !strings.HasSuffix(got.Output, "last"):
		t.Error("the output lost an end")
	case !strings.Contains(got.Output, "left out"):
		t.Error("the output does not say that its middle is left out")
	case len(call.Diffs[0].Old) < len(same):
		t.Error("the caller's diff was changed")
	}
	data = encode(Entry{Kind: Plan, Plan: slices.Repeat([]PlanStep{{same, "pending"}}, 100)})
	plan := slices.Collect(Entries(data))[0].Plan
	if len(data) > maxEntry || !strings.Contains(plan[maxItems].Text, fmt.Sprint(100-maxItems, " more")) {
		t.Errorf("got %d bytes and the last step %q, want one entry that counts the steps left out",
			len(data), plan[len(plan)-1])
	}
}

func TestAppendingTextDoesNotAllocate(t *testing.T) {
	buf := make([]byte, 0, 100)
	if n := testing.AllocsPerRun(10, func() { Append(buf, everyKind[0]) }); n > 0 {
		t.Errorf("got %v allocations, want none", n)
	}
}

func printed(t *testing.T, entries ...Entry) string {
	t.Helper()
	var b strings.Builder
	p := NewPrinter(&b)
	for _, e := range entries {
		if _, err := p.Write(encode(e)); err != nil {
			t.Fatal(err)
		}
	}
	if err := p.Close(); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func TestPrintEveryKind(t *testing.T) {
	const want = `12:00:00 prompt
  Add a limiter.

  12:00:00 muster
thought
  hm
plan
  [completed] Read
  [pending] Write
tool (completed) Edit
  $ sed
  a.go
  --- a.go
  +++ a.go
  @@ -1 +1 @@
  -old
  +new
  done
terminal
  ` + "\ufffd" + `raw
agent
  任务
muster
  restarted
`
	if got := printed(t, everyKind...); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestPrintJoinsPiecesCutAnywhere(t *testing.T) {
	const whole = "un\x1b]0;title\abro\x1b[31mken 任"
	for _, kind := range []Kind{Say, Thought, Terminal} {
		for cut := range len(whole) {
			got := printed(t, Entry{Kind: kind, Text: whole[:cut]}, Entry{Kind: kind, Text: whole[cut:]})
			if got != headings[kind]+"\n  unbroken 任\n" {
				t.Fatalf("cut at %d: got %q, want one passage with the whole text", cut, got)
			}
		}
	}
}

func TestPrintShowsAToolCallsLastStateOnce(t *testing.T) {
	call := func(id, status, output string) Entry {
		return Entry{Kind: Tool, Tool: &ToolCall{ID: id, Title: "Run " + id, Status: status, Output: output}}
	}
	got := printed(t, call("a", "", ""), call("a", "in_progress", "1"), call("b", "in_progress", "so"),
		call("a", "failed", "12"), call("b", "in_progress", "so far"))
	const want = `tool (pending) Run a
tool (in_progress) Run b
tool (failed) Run a
  12
tool (unfinished) Run b
  so far
`
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestPrintReportsAClosedPipe(t *testing.T) {
	r, w := io.Pipe()
	r.Close()
	if _, err := NewPrinter(w).Write(encode(everyKind...)); err == nil {
		t.Error("got no error, want that of the closed pipe")
	}
}

var chunk = Entry{Kind: Say, Time: noon, Text: "a chunk of an agent's message "}

func BenchmarkAppend(b *testing.B) {
	var buf []byte
	for b.Loop() {
		buf = Append(buf[:0], chunk)
	}
}

func BenchmarkPrint1000(b *testing.B) {
	data, p := bytes.Repeat(encode(chunk), 1000), NewPrinter(io.Discard)
	for b.Loop() {
		if _, err := p.Write(data); err != nil {
			b.Fatal(err)
		}
	}
}
