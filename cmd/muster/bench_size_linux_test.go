package main

import (
	"fmt"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/muster/muster/runtime/core"
)

// sizes runs a benchmark at a size and at ten times that, where it should take no more than ten times as long.
func sizes(b *testing.B, size int, unit string, bench func(b *testing.B, size int)) {
	for _, n := range []int{size, 10 * size} {
		b.Run(fmt.Sprint(n, " ", unit), func(b *testing.B) { bench(b, n) })
	}
}

func (r harness) report(b *testing.B, name string, args ...string) {
	b.ReportMetric(median([]time.Duration{r.timed(args...)}), "ms/"+name)
}

func (r harness) reportLookingBack(b *testing.B) {
	r.report(b, "status", "status")
	r.report(b, "diff", "diff")
	r.report(b, "transcript", "transcript")
	r.report(b, "export", "export", "--format", "bundle", "-o", r.path("run.muster"))
	b.ReportMetric(megabytes(r.daemon()), "MB")
}

func BenchmarkLargeRepository(b *testing.B) {
	sizes(b, 5000, "files", func(b *testing.B, files int) {
		r := newBench(b, "", planning(task("a"), task("b", "a")))
		for i := range files {
			r.must(r.write(fmt.Sprintf("repo/src/%d/%d.c", i/100, i), fmt.Sprintf("int f%d(void);\n", i)))
		}
		r.run("sh", "-c", "git add . && git commit -qm Files && git repack -adq")
		for b.Loop() {
			r.report(b, "first-run", "run", "--yes", "Write the files.")
			r.report(b, "second-run", "run", "--yes", "Write the files.")
			r.report(b, "fork", "fork", r.status().Trace.Short(), "--at", strconv.Itoa(int(r.status().Seq/2)))
			r.report(b, "apply", "apply")
			syscall.Sync() // Files that have not reached the disk would be deleted five times as fast.
			r.report(b, "gc", "gc", "--older-than", "0s")
		}
	})
}

func BenchmarkLargePlan(b *testing.B) {
	sizes(b, 500, "tasks", func(b *testing.B, n int) {
		tasks := independent(n)
		for i := 8; i < n; i++ {
			tasks[i].DependsOn = []core.TaskID{tasks[i-8].ID}
		}
		r := newBench(b, "", `- {role: developer, steps: [{write: {path: "${task}/f", text: x}, `+reporting+"}]}")
		for i := range tasks {
			tasks[i].Verification = nil
		}
		r.must(r.write("plan.json", asJSON(tasks)))
		for b.Loop() {
			r.report(b, "start", "run", "--workflow", "solo", "--plan", r.path("plan.json"), "--detach", "Write the files.")
			r.report(b, "live-status", "status")
			r.report(b, "pause", "pause")
			r.report(b, "resume", "resume")
			began := time.Now()
			time.Sleep(10 * time.Second)
			r.report(b, "cancel", "cancel")
			b.ReportMetric(float64(r.status().Merged())/time.Since(began).Seconds(), "tasks/s")
			r.report(b, "fork", "fork", r.status().Trace.Short(), "--detach", "--at", strconv.Itoa(int(r.status().Seq)))
			r.run("muster", "cancel")
		}
	})
}

func BenchmarkLargeDiff(b *testing.B) {
	sizes(b, 5, "MB", func(b *testing.B, size int) {
		command := fmt.Sprintf("seq 1000000000 2000000000 | head -c %d > a.txt", size<<20)
		r := newBench(b, "", "- {role: executor, steps: [{run: {command: "+command+"}, "+reporting+"}]}")
		for b.Loop() {
			r.report(b, "run", "run", "--yes", "Write the file.")
			r.reportLookingBack(b)
		}
	})
}

func BenchmarkLargeCheckLog(b *testing.B) {
	sizes(b, 10, "MB", func(b *testing.B, size int) {
		loud := task("a")
		loud.Verification = []string{
			fmt.Sprintf(
				"test -f mended || { yes 'ok   one more test has passed, of very many' | head -c %d; exit 1; }",
				size<<20,
			),
		}
		r := newBench(
			b,
			"",
			planning(loud)+"- {role: executor, attempt: 2, steps: [{write: {path: mended, text: x}, "+reporting+"}]}",
		)
		for b.Loop() {
			r.report(b, "run", "run", "--yes", "Write the file.")
			r.reportLookingBack(b)
		}
	})
}
