package main

import (
	"fmt"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/muster/muster/runtime/core"
)

// atTwoSizes runs a benchmark at a size and at ten times that size. The second should take at most ten times as long.
func atTwoSizes(b *testing.B, size int, unit string, bench func(b *testing.B, size int)) {
	for _, n := range []int{size, 10 * size} {
		b.Run(fmt.Sprint(n, " ", unit), func(b *testing.B) { bench(b, n) })
	}
}

// reportTime runs muster with args, and reports how long that took as the metric "ms/NAME".
func (r harness) reportTime(b *testing.B, name string, args ...string) {
	b.ReportMetric(r.timed(args...).Seconds()*1000, "ms/"+name)
}

// reportInspectionTimes times the commands that show a finished run. It also reports the daemon's memory.
func (r harness) reportInspectionTimes(b *testing.B) {
	r.reportTime(b, "status", "status")
	r.reportTime(b, "diff", "diff")
	r.reportTime(b, "transcript", "transcript")
	r.reportTime(b, "export", "export", "--format", "bundle", "-o", r.path("run.muster"))
	b.ReportMetric(megabytes(r.daemonPID()), "MB")
}

func BenchmarkLargeRepository(b *testing.B) {
	atTwoSizes(b, 5000, "files", func(b *testing.B, files int) {
		r := newBench(b, "", planning(task("a"), task("b", "a")))
		for i := range files {
			r.must(r.write(fmt.Sprintf("repo/src/%d/%d.c", i/100, i), fmt.Sprintf("int f%d(void);\n", i)))
		}
		r.run("sh", "-c", "git add . && git commit -qm Files && git repack -adq")
		for b.Loop() {
			r.reportTime(b, "first-run", "run", "--yes", "Write the files.")
			r.reportTime(b, "second-run", "run", "--yes", "Write the files.")
			r.reportTime(b, "fork", "fork", r.status().Trace.Short(), "--at", strconv.Itoa(int(r.status().Seq/2)))
			r.reportTime(b, "apply", "apply")
			syscall.Sync() // Files that have not reached the disk would be deleted five times as fast.
			r.reportTime(b, "gc", "gc", "--older-than", "0s")
		}
	})
}

func BenchmarkLargePlan(b *testing.B) {
	atTwoSizes(b, 500, "tasks", func(b *testing.B, n int) {
		tasks := independentTasks(n)
		const chains = 8 // The tasks form this many chains of dependencies.
		for i := chains; i < n; i++ {
			tasks[i].DependsOn = []core.TaskID{tasks[i-chains].ID}
		}
		r := newBench(b, "", `- {role: developer, steps: [{write: {path: "${task}/f", text: x}, `+reportStep+"}]}")
		for i := range tasks {
			tasks[i].Verification = nil
		}
		r.must(r.write("plan.json", planJSON(tasks)))
		for b.Loop() {
			r.reportTime(b, "start", "run", "--workflow", "solo", "--plan", r.path("plan.json"), "--detach", "Write the files.")
			r.reportTime(b, "live-status", "status")
			r.reportTime(b, "pause", "pause")
			r.reportTime(b, "resume", "resume")
			began := time.Now()
			time.Sleep(10 * time.Second)
			r.reportTime(b, "cancel", "cancel")
			b.ReportMetric(float64(r.status().Merged())/time.Since(began).Seconds(), "tasks/s")
			r.reportTime(b, "fork", "fork", r.status().Trace.Short(), "--detach", "--at", strconv.Itoa(int(r.status().Seq)))
			r.run("muster", "cancel")
		}
	})
}

func BenchmarkLargeDiff(b *testing.B) {
	atTwoSizes(b, 5, "MB", func(b *testing.B, size int) {
		command := fmt.Sprintf("seq 1000000000 2000000000 | head -c %d > a.txt", size<<20)
		r := newBench(b, "", "- {role: executor, steps: [{run: {command: "+command+"}, "+reportStep+"}]}")
		for b.Loop() {
			r.reportTime(b, "run", "run", "--yes", "Write the file.")
			r.reportInspectionTimes(b)
		}
	})
}

func BenchmarkLargeCheckLog(b *testing.B) {
	atTwoSizes(b, 10, "MB", func(b *testing.B, size int) {
		verbose := task("a")
		verbose.Verification = []string{
			fmt.Sprintf(
				"test -f mended || { yes 'ok   one more test has passed, of very many' | head -c %d; exit 1; }",
				size<<20,
			),
		}
		r := newBench(
			b,
			"",
			planning(verbose)+"- {role: executor, attempt: 2, steps: [{write: {path: mended, text: x}, "+reportStep+"}]}",
		)
		for b.Loop() {
			r.reportTime(b, "run", "run", "--yes", "Write the file.")
			r.reportInspectionTimes(b)
		}
	})
}
