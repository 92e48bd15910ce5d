package export

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/transcript"
)

func TestFormat1BundleOpens(t *testing.T) {
	b, err := OpenBundle(format1)
	if err != nil {
		t.Fatal(err)
	}
	defer b.Close()
	r := harnessFromBundle(t, nil).run
	if r.State != core.Done || r.Goal != "Greet the reader" || r.Status().Merged() != 6 {
		t.Errorf("the run is %+v, want a greeting that is done, with 6 tasks merged", r.Status())
	}
	part, err := b.Output(t.Context(), api.OutputRequest{Stream: "planner", Max: 1 << 20})
	if err != nil || part.Start != 0 {
		t.Fatalf("the planner's output starts at %d, want 0: %v", part.Start, err)
	}
	wantAll(t, textOf(part.Data, transcript.Thought), "Five tasks will do.")
	wantAll(
		t,
		diffOf(t, b, core.Span{From: r.Base.Commit, To: r.Tip.Commit}),
		"+from greet\n+from ask\n",
		"+by a person\n",
		"+mine\n",
	)
	wantAll(t, diffOf(t, b, *r.Task("greet").Diff(), "greet.txt"), "+hello\n")
}

func textOf(data []byte, kind transcript.Kind) string {
	var b strings.Builder
	for e := range transcript.Entries(data) {
		if e.Kind == kind {
			b.WriteString(e.Text)
		}
	}
	return b.String()
}

func diffOf(t *testing.T, b *Bundle, span core.Span, paths ...string) string {
	t.Helper()
	var out strings.Builder
	if err := b.Diff(t.Context(), span, paths, &out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestOutputIsWhatTheStoreGives(t *testing.T) {
	h, rng := newHarness(t), rand.New(rand.NewPCG(1, 2))
	h.start()
	const entries = 3000
	ends := []int64{0} // ends[n] is the offset at which the first n entries end.
	for i := range entries {
		e := transcript.Entry{
			Kind: transcript.Say,
			Time: startTime.Add(time.Duration(i) * time.Second),
			Text: strings.Repeat("word ", 1+rng.IntN(100)),
		}
		if i%7 == 0 {
			e = transcript.Entry{Kind: transcript.Tool, Time: e.Time, Tool: &transcript.ToolCall{ID: "t", Output: e.Text}}
		}
		h.say("agent", e)
		ends = append(ends, ends[i]+int64(len(transcript.Append(nil, e))))
	}
	b := h.bundle()
	for range 200 {
		n, size := rng.IntN(entries+1), 1<<rng.IntN(21)
		before := ends[n] + rng.Int64N(3) // An offset a little way into the next entry gives the same part.
		want, err := h.Store.ReadBackward(string(h.Trace), "agent", before, size)
		h.must(err)
		justBeforeEntry := startTime.Add(time.Duration(n)*time.Second - time.Millisecond)
		for _, req := range []api.OutputRequest{{Before: &before}, {At: justBeforeEntry}} {
			req.Stream, req.Max = "agent", size
			got, err := b.Output(t.Context(), req)
			if err != nil || got.Start != want.Start || got.End != want.End || !bytes.Equal(got.Data, want.Data) {
				t.Fatalf("%d bytes before entry %d: %d to %d, not %d to %d: %v",
					size, n, got.Start, got.End, want.Start, want.End, err)
			}
		}
	}
	got, err := b.Output(t.Context(), api.OutputRequest{Stream: "agent", Max: 1})
	if err != nil || got.Start != ends[entries-1] {
		t.Errorf("the last entry starts at %d, want %d: %v", got.Start, ends[entries-1], err)
	}
	if got, err := b.Output(t.Context(), api.OutputRequest{Stream: "nobody", Max: 1}); err != nil || got.End != 0 {
		t.Errorf("a transcript that is not there gave %+v, %v, want an empty part", got, err)
	}
}

func TestDiffsAreWhatGitGives(t *testing.T) {
	h := newHarness(t)
	h.start("a", "b")
	h.attempt("a", "m1", map[string]string{
		"dir/a b/c.txt":   "diff --git a/x b/x\n++ plus\n",
		"dir/\"tab\t.txt": "no end",
		"dirt":            "\x00binary",
		"é":               strings.Repeat("+", 200<<10) + "\n",
		"old.txt":         "1\n",
	})
	h.must(os.Remove(filepath.Join(h.dir, "old.txt")))
	h.must(os.Symlink("dirt", filepath.Join(h.dir, "old.txt")))
	h.attempt("a", "m2", map[string]string{"dir/a b/c.txt": "-- minus\n"})
	h.merge("a")
	middle := h.run.Tip.Commit
	h.attempt("b", "m3", map[string]string{"dirt": ""})
	h.merge("b")
	b, base, attempts := h.bundle(), h.run.Base.Commit, h.run.Task("a").Attempts
	for _, span := range []core.Span{
		{From: base, To: attempts[0].Work.Commit}, {From: base, To: attempts[1].Work.Commit}, {From: attempts[0].Work.Commit, To: attempts[1].Work.Commit},
		*h.run.Task("b").Merged, {From: base, To: middle}, {From: base, To: h.run.Tip.Commit}, {From: middle, To: middle},
	} {
		for _, paths := range [][]string{nil, {"dir"}, {"dir/a b/", "é"}, {"dir/\"tab\t.txt", "old.txt"}, {"di"}} {
			var want strings.Builder
			h.must(h.Repo.Diff(t.Context(), &want, span.From, span.To, paths...))
			if got := diffOf(t, b, span, paths...); got != want.String() {
				t.Errorf("the diff of %q is\n%.999s\nand not\n%.999s", paths, got, &want)
			}
		}
		want, err := h.Repo.Changes(t.Context(), span.From, span.To)
		h.must(err)
		if got, err := b.Changes(t.Context(), span); err != nil || (len(got)+len(want) > 0 && !reflect.DeepEqual(got, want)) {
			t.Errorf("the changes are %v, not %v: %v", got, want, err)
		}
	}
	wantAll(
		t,
		fmt.Sprint(b.Diff(t.Context(), core.Span{From: middle, To: base}, nil, io.Discard)),
		"the bundle lacks the diff",
	)
}

func TestEarlierTipsStayWithinTheBudget(t *testing.T) {
	h := newHarness(t)
	h.start()
	tips := []core.Commit{h.run.Tip.Commit}
	// The file takes a little over half of the budget, and it is in the diff to every tip. The diffs to the first two
	// tips therefore use up the budget. The diff to the last tip is the run's whole diff, which is always added.
	const line = "a line of a large file\n"
	const fileSize = maxIntermediateBytes * 6 / 10
	h.commit("", map[string]string{"large": strings.Repeat(line, fileSize/len(line))})
	for i := range 4 {
		h.emit("", "", core.BranchMoved{Point: h.commit("", map[string]string{"small": fmt.Sprintln(i)})})
		tips = append(tips, h.run.Tip.Commit)
	}
	b := h.bundle()
	for i, held := range map[int]bool{1: true, 2: true, 3: false, 4: true} {
		if _, ok := b.diffs[core.Span{From: tips[0], To: tips[i]}]; ok != held {
			t.Errorf("the bundle has the diff to tip %d: got %v, want %v", i, ok, held)
		}
	}
}

func TestPrunedCommitsLeaveTheRest(t *testing.T) {
	h := newHarness(t)
	h.start()
	span := core.Span{From: h.run.Tip.Commit, To: core.Commit(strings.Repeat("1", 40))}
	h.emit("", "", core.BranchMoved{Point: core.Point{Commit: span.To}})
	_, err := h.bundle().Changes(t.Context(), span)
	wantAll(t, fmt.Sprint(err), "the bundle lacks the diff", "there is no commit")
}
