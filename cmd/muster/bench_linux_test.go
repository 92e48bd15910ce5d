package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/runtime/core"
)

// builtBinary builds the real binary once, and returns its path. The test binary could stand in for it, but starts more
// slowly.
var builtBinary = sync.OnceValues(func() (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	path := cache + "/muster-bench/muster"
	if out, err := exec.Command("go", "build", "-o", path, ".").CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, out)
	}
	return path, nil
})

// newBench returns a harness that runs the real binary. config is YAML settings, and rules are the scripted agent's.
func newBench(b *testing.B, config, rules string) harness {
	b.Helper()
	r := newHarness(b, config+"\nmachine: {agents: 500, checks: 50}\n", rules) // The benchmarks set their own limits.
	// With GOGC empty, the program sets up its garbage collector as it does for users.
	r.must(r.write("env", "GOGC="))
	binary, err := builtBinary()
	r.must(err)
	r.must(os.Remove(r.path("bin/muster")))
	r.must(os.Symlink(binary, r.path("bin/muster")))
	for _, name := range []string{"seq", "yes", "head"} {
		path, err := exec.LookPath(name)
		r.must(err)
		r.must(os.Symlink(path, r.path("bin/"+name)))
	}
	return r
}

// These are steps of the scripted agent. reportStep has no braces, so that it can be added to another step.
const (
	reportStep  = `call: {tool: report_to_parent, args: {success: true, summary: Done.}}`
	writeStep   = `{write: {path: "${task}.txt", text: x}, ` + reportStep + `}`
	approveStep = `{call: {tool: submit_review, args: {verdict: approve, summary: Fine., ` +
		`criteria: [{met: true, evidence: Seen.}]}}}`
)

func independentTasks(n int) (tasks []core.TaskSpec) {
	for i := range n {
		tasks = append(tasks, task(fmt.Sprint("t", i)))
	}
	return tasks
}

// timed runs muster, and returns how long that took.
func (r harness) timed(args ...string) time.Duration {
	began := time.Now()
	r.run("muster", args...)
	return time.Since(began)
}

func medianMilliseconds(times []time.Duration) float64 {
	slices.Sort(times)
	return times[len(times)/2].Seconds() * 1000
}

// BenchmarkIngest measures the CPU time in which the daemon receives and stores a burst of updates. For comparison, it
// measures the time in which acpx, another ACP client, prints the same burst. That needs acpx on the PATH.
func BenchmarkIngest(b *testing.B) {
	const updates = 1_000_000
	developerRule := fmt.Sprintf("- {role: developer, steps: [{flood: %d}, %s]}\n", updates, writeStep)
	peerRule := fmt.Sprintf("- {role: peer, steps: [{flood: %d}]}", updates)
	r := newBench(b, "", developerRule+peerRule)
	b.Run("muster", func(b *testing.B) {
		r.run("muster", "runs")
		pid := r.daemonPID()
		before := cpuTime(pid)
		for b.Loop() {
			r.run("muster", "run", "--workflow", "solo", "Talk.")
		}
		spent := cpuTime(pid) - before
		b.ReportMetric(float64(b.N*updates)/spent.Seconds(), "updates/cpu-s")
		b.ReportMetric(megabytes(pid), "MB")
	})
	b.Run("acpx", func(b *testing.B) {
		acpx, err := exec.LookPath("acpx")
		if err != nil {
			b.Skip("acpx is not on the PATH")
		}
		var spent time.Duration
		for b.Loop() {
			agent := fmt.Sprint(r.path("bin/muster"), " ", scriptedAgent, " ", r.path("script.yaml"))
			cmd := r.command(acpx, "--agent", agent, "exec", "muster: role=peer task=- attempt=1 reason=assignment")
			cmd.Env = append(cmd.Env, "PATH="+os.Getenv("PATH"))
			r.must(cmd.Start())
			// This waits for acpx to exit without reaping it, so that its CPU time can still be read apart from its
			// agent's.
			r.must(unix.Waitid(unix.P_PID, cmd.Process.Pid, new(unix.Siginfo), unix.WEXITED|unix.WNOWAIT, nil))
			spent += cpuTime(cmd.Process.Pid)
			r.must(cmd.Wait())
		}
		b.ReportMetric(float64(b.N*updates)/spent.Seconds(), "updates/cpu-s")
	})
}

// BenchmarkHandOver measures the time from one task's approval to the prompt of the task that waited for it.
func BenchmarkHandOver(b *testing.B) {
	chain := independentTasks(20)
	for i := 1; i < len(chain); i++ {
		chain[i].DependsOn = []core.TaskID{chain[i-1].ID}
	}
	r := newBench(b, "", planning(chain...)+"- {role: executor, steps: [{pause: 200ms}, "+writeStep+"]}")
	var gaps []time.Duration
	for b.Loop() {
		r.run("muster", "run", "--yes", "Write the files.")
		var approved time.Time
		for _, e := range r.events() {
			switch e.Data.(type) {
			case core.ReviewSubmitted:
				approved = e.Time
			case core.AgentStarted:
				isExecutor := strings.HasPrefix(string(e.Agent), "exec")
				if isExecutor && !approved.IsZero() {
					gaps = append(gaps, e.Time.Sub(approved))
				}
			}
		}
	}
	b.ReportMetric(medianMilliseconds(gaps), "ms/hand-over")
}

// BenchmarkMakespan runs 24 tasks of uneven length, with agents that take a second to start. It reports the run's wall
// time divided by the least possible time, which is one agent's start plus the longest chain of dependent tasks.
func BenchmarkMakespan(b *testing.B) {
	const (
		start  = time.Second
		review = 500 * time.Millisecond
		// The tasks are in rows of this width. Each task depends on two of the row before.
		width = 4
	)
	tasks := independentTasks(24)
	random := rand.New(rand.NewPCG(1, 1))
	ends := make([]time.Duration, len(tasks)) // This is the earliest time at which each task can end.
	rules := ""
	for i := range tasks {
		previousRow := i/width - 1
		for _, column := range random.Perm(width)[:2] {
			if previousRow >= 0 {
				earlier := previousRow*width + column
				tasks[i].DependsOn = append(tasks[i].DependsOn, tasks[earlier].ID)
				ends[i] = max(ends[i], ends[earlier])
			}
		}
		work := time.Second << max(0, random.IntN(4)-1) // This is 1, 2 or 4 seconds.
		ends[i] += work + review
		rules += fmt.Sprintf("- {role: executor, task: t%d, steps: [{pause: %s}, %s]}\n", i, work, writeStep)
	}
	rules += fmt.Sprintf("- {role: reviewer, steps: [{pause: %s}, %s]}", review, approveStep)
	r := newBench(b, "limits: {parallel: 12}", planning(tasks...)+rules)
	slowAgent := fmt.Sprintf("sleep %g; exec muster %s %s", start.Seconds(), scriptedAgent, r.path("script.yaml"))
	r.must(r.write("slow.yaml", "providers: {scripted: {command: [sh, -c, '"+slowAgent+"']}}"))
	for b.Loop() {
		r.run("muster", "--config", r.path("slow.yaml"), "run", "--yes", "Write the files.")
	}
	secondsPerRun := b.Elapsed().Seconds() / float64(b.N)
	leastPossible := start + slices.Max(ends)
	b.ReportMetric(secondsPerRun/leastPossible.Seconds(), "wall/limit")
}

// BenchmarkMergeQueue measures the time from the first report to the last merge, for twenty tasks that finish together
// and have a 5-second check.
func BenchmarkMergeQueue(b *testing.B) {
	r := newBench(b, "limits: {parallel: 20}\nchecks: [sleep 5]", planning(independentTasks(20)...))
	var first, last time.Time
	for b.Loop() {
		r.run("muster", "run", "--yes", "Write the files.")
		events := r.events()
		first = timeOfFirst(events, "report.submitted")
		slices.Reverse(events)
		last = timeOfFirst(events, "task.merged")
	}
	b.ReportMetric(last.Sub(first).Seconds(), "s-to-merge")
}

// timeOfFirst returns the time of the first event of a type in the list. There must be one.
func timeOfFirst(events []core.Event, eventType core.EventType) time.Time {
	index := slices.IndexFunc(events, func(e core.Event) bool { return e.Type == eventType })
	return events[index].Time
}

// startStreamingRun starts a run whose executors each print rate lines a second, without end. If rate is 0, they
// print nothing.
func startStreamingRun(b *testing.B, agents, rate int) harness {
	step := "pause: 1h"
	if rate > 0 {
		step = fmt.Sprintf(
			`stream: {text: "the quick brown fox jumps over the lazy dog ${now}\n", every: %s}`,
			time.Second/time.Duration(rate),
		)
	}
	r := newBench(
		b,
		fmt.Sprintf("limits: {parallel: %d}", agents),
		planning(independentTasks(agents)...)+"- {role: executor, steps: [{"+step+"}]}",
	)
	r.run("muster", "run", "--yes", "--detach", "Talk.")
	// The planner is started too, so there is one more start than there are executors.
	allStarted := func() bool { return strings.Count(r.run("muster", "log", "--json"), `"agent.started"`) > agents }
	if !eventually(allStarted) {
		b.Fatal("the agents did not start")
	}
	time.Sleep(2 * time.Second)
	return r
}

// BenchmarkWatching measures the daemon's CPU time and memory while agents run that nobody is looking at.
func BenchmarkWatching(b *testing.B) {
	for _, load := range []struct{ agents, rate int }{{10, 0}, {50, 60}, {200, 5}} {
		b.Run(fmt.Sprintf("%d agents at %d lines a second", load.agents, load.rate), func(b *testing.B) {
			pid := startStreamingRun(b, load.agents, load.rate).daemonPID()
			before := cpuTime(pid)
			for b.Loop() {
				time.Sleep(10 * time.Second)
			}
			b.ReportMetric(100*(cpuTime(pid)-before).Seconds()/b.Elapsed().Seconds(), "cpu-%")
			b.ReportMetric(megabytes(pid), "MB")
		})
	}
}

// BenchmarkCommands times whole commands, in a repository with few past runs and with many.
func BenchmarkCommands(b *testing.B) {
	for _, past := range []int{10, 1000} {
		b.Run(fmt.Sprint(past, " runs"), func(b *testing.B) {
			r := newBench(b, "", "- {role: planner, steps: [{call: {tool: ask_human, args: {question: Which}}}]}")
			for range past {
				r.run("muster", "run", "--workflow", "solo", "Write the file.")
			}
			r.run("muster", "run", "--detach", "Ask.")
			times := map[string][]time.Duration{}
			for b.Loop() {
				for range 15 {
					_, _ = r.try("muster", "wait") // It exits with status 3, because the planner's question is open.
					var items []core.InboxEntry
					r.must(json.Unmarshal([]byte(r.run("muster", "inbox", "--json")), &items))
					answer := []string{"answer", string(items[0].ID), "reply", "--text", "That."}
					for _, args := range [][]string{{"status"}, {"inbox"}, {"runs"}, answer} {
						times[args[0]] = append(times[args[0]], r.timed(args...))
					}
				}
				r.run("muster", "daemon", "stop")
				times["cold-status"] = append(times["cold-status"], r.timed("status"))
			}
			for name, all := range times {
				b.ReportMetric(medianMilliseconds(all), "ms/"+name)
			}
		})
	}
}
