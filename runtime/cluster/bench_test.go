package cluster_test

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
)

// waitingRules returns the rules for an agent that mostly waits, as a real one waits for its model. It prints two lines
// a second, and reports after the given number of lines. If that is 0, it prints until it is cancelled.
func waitingRules(lines int) string {
	return fmt.Sprintf(`
- role: executor
  steps:
  - run: {command: "echo $MACHINE > ${task}.txt; echo > @/started-${task}"}
  - stream: {text: "Line ${n} of what an agent says while it works.\n", every: 500ms, count: %d}
  - `+reportStep, lines)
}

func tasks(n int) string {
	var plan strings.Builder
	for i := range n {
		fmt.Fprintf(&plan, "- {id: t%d, title: Task}\n", i)
	}
	return plan.String()
}

// BenchmarkThroughput gives each worker one slot and two tasks of 30 seconds,
// and times the whole run: agents, reviews and merges. Use -benchtime 1x.
func BenchmarkThroughput(b *testing.B) {
	const linesIn30Seconds = 60
	var oneWorkerRate float64
	for _, workers := range []int{1, 2, 4, 8} {
		b.Run(fmt.Sprint("workers=", workers), func(b *testing.B) {
			h := newHarness(b, longLease, waitingRules(linesIn30Seconds))
			n := 2 * workers
			for i := range workers {
				h.addWorker(fmt.Sprint("w", i), 1)
			}
			for b.Loop() {
				h.start(fmt.Sprintf("limits: {parallel: %d}", workers), tasks(n))
				status, err := api.Wait.Do(b.Context(), h.client, api.RunRequest{})
				must(b, err)
				equal(b, "state", status.State, core.Done)
			}
			rate := float64(n*b.N) / b.Elapsed().Minutes()
			if workers == 1 {
				oneWorkerRate = rate
			}
			b.ReportMetric(rate, "tasks/min")
			if oneWorkerRate > 0 {
				b.ReportMetric(100*rate/oneWorkerRate/float64(workers), "%linear")
			}
			signalAndWait(h.daemon, syscall.SIGTERM)
			// This includes the time of the daemon's git processes.
			spent := h.daemon.ProcessState.UserTime() + h.daemon.ProcessState.SystemTime()
			b.ReportMetric(float64(spent.Milliseconds())/float64(n*b.N), "coordinator-cpu-ms/task")
		})
	}
}

// BenchmarkCoordinator measures what agents in the middle of a turn cost the coordinator. The difference between two
// sizes is the cost of one more agent. Use -benchtime 20x.
func BenchmarkCoordinator(b *testing.B) {
	if _, err := os.Stat("/proc/self/stat"); err != nil {
		b.Skip("it reads a process's use of CPU and memory from /proc")
	}
	for _, agents := range []int{8, 64} {
		b.Run(fmt.Sprint("agents=", agents), func(b *testing.B) {
			h := newHarness(b, longLease, waitingRules(0))
			const workers = 4
			for i := range workers {
				h.addWorker(fmt.Sprint("w", i), agents/workers)
			}
			h.start(fmt.Sprintf("limits: {parallel: %d}", agents), tasks(agents))
			for i := range agents {
				h.awaitFile(fmt.Sprint("started-t", i))
			}
			before, _ := h.usage()
			for b.Loop() {
				time.Sleep(time.Second)
			}
			after, resident := h.usage()
			b.ReportMetric(100*(after-before).Seconds()/b.Elapsed().Seconds(), "%cpu")
			b.ReportMetric(float64(resident)/(1<<20), "MiB")
		})
	}
}

// usage returns the daemon's CPU time so far, and its resident bytes.
func (h *harness) usage() (time.Duration, int) {
	// These are indexes of fields in /proc/PID/stat, counted from after the program's name.
	const userTicks, systemTicks, residentPages = 11, 12, 21
	const tick = 10 * time.Millisecond
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", h.daemon.Process.Pid))
	must(h.t, err)
	_, numbers, _ := strings.Cut(string(stat), ") ")
	field := func(i int) int {
		n, err := strconv.Atoi(strings.Fields(numbers)[i])
		must(h.t, err)
		return n
	}
	return time.Duration(field(userTicks)+field(systemTicks)) * tick, field(residentPages) * os.Getpagesize()
}
