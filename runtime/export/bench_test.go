package export

import (
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/transcript"
)

// benchFormats times each format, and returns the path of a bundle.
func benchFormats(b *testing.B, h *harness) string {
	// With secrets in the environment, the times include the search for their values.
	h.Env = []string{"API_KEY=" + unprefixedSecret, "DB_PASSWORD=" + password}
	data, path := h.export("bundle"), filepath.Join(b.TempDir(), "run.muster")
	h.must(os.WriteFile(path, data, 0o600))
	b.Logf("the bundle has %.1f MB", float64(len(data))/1e6)
	for _, format := range slices.Sorted(maps.Keys(formats)) {
		bench(b, format, func() error { return Write(b.Context(), io.Discard, format, h.Source) })
	}
	bench(b, "open", func() error {
		bundle, err := OpenBundle(path)
		if err != nil {
			return err
		}
		return bundle.Close()
	})
	return path
}

func bench(b *testing.B, name string, once func() error) {
	b.Run(name, func(b *testing.B) {
		for b.Loop() {
			if err := once(); err != nil {
				b.Fatal(err)
			}
		}
	})
}

func codeLine(rng *rand.Rand) string {
	return fmt.Sprintf("\tif count%d := limiter.Take(ctx, %d); err != nil {\n", rng.IntN(1000), rng.Uint32())
}

func BenchmarkMillionUpdates(b *testing.B) {
	h, rng := newHarness(b), rand.New(rand.NewPCG(1, 1))
	h.start()
	const updates = 1_000_000 // They are a millisecond apart.
	for i := range updates {
		h.say(
			"agent",
			transcript.Entry{
				Kind: transcript.Say,
				Time: startTime.Add(time.Duration(i) * time.Millisecond),
				Text: codeLine(rng),
			},
		)
	}
	bundle, err := OpenBundle(benchFormats(b, h))
	h.must(err)
	defer bundle.Close()
	bench(b, "seek", func() error {
		_, err := bundle.Output(
			b.Context(),
			api.OutputRequest{Stream: "agent", At: startTime.Add(rand.N(updates * time.Millisecond)), Max: 256 << 10},
		)
		return err
	})
}

func BenchmarkLargeDiff(b *testing.B) {
	h, rng := newHarness(b), rand.New(rand.NewPCG(1, 1))
	h.start("a")
	files := map[string]string{}
	for i := range 500 {
		var text strings.Builder
		for text.Len() < 100_000 {
			text.WriteString(codeLine(rng))
		}
		files[fmt.Sprint(i)] = text.String()
	}
	h.attempt("a", "m", files)
	h.merge("a")
	bundle, err := OpenBundle(benchFormats(b, h))
	h.must(err)
	defer bundle.Close()
	bench(
		b,
		"diff of a file",
		func() error { return bundle.Diff(b.Context(), *h.run.Task("a").Merged, []string{"250"}, io.Discard) },
	)
}

func BenchmarkTasks(b *testing.B) {
	for _, n := range []int{500, core.MaxTasks} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			h := newHarness(b)
			// history is input for git fast-import. It has one commit for each task, which adds one file.
			tasks, history := make([]core.TaskID, n), &strings.Builder{}
			for i := range tasks {
				tasks[i] = core.TaskID(fmt.Sprint("t", i))
				fmt.Fprintf(
					history,
					"commit refs/heads/run\ncommitter Ada <a@example.com> 0 +0000\ndata 0\nM 644 inline %d/%d\ndata 2\nx\n",
					i/100,
					i,
				)
			}
			h.start(tasks...)
			load := exec.Command("git", "-C", h.dir, "fast-import", "--quiet")
			load.Stdin = strings.NewReader(history.String())
			h.must(load.Run())
			for i, commit := range strings.Fields(h.git("rev-list", "--reverse", "run")) {
				work := core.Point{Commit: core.Commit(commit)}
				h.startAttempt(tasks[i], fmt.Sprint("m", i))
				h.emit(
					tasks[i],
					core.AgentID(fmt.Sprint("m", i)),
					core.TurnStarted{},
					core.TurnEnded{Snapshot: &core.Snapshot{Point: work}},
					core.AttemptSubmitted{},
					core.MergeQueued{},
					core.TaskMerged{Point: work},
					core.TaskEnded{Status: core.TaskDone},
				)
			}
			benchFormats(b, h)
		})
	}
}
