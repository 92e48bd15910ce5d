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

// built is the real binary. The test binary can stand in for it, but starts more slowly.
var built = sync.OnceValues(func() (string, error) {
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

func newBench(b *testing.B, config, rules string) harness {
	b.Helper()
	r := newHarness(b, config+"\nmachine: {agents: 500, checks: 50}\n", rules) // The benchmarks set their own limits.
	r.must(
		r.write("env", "GOGC="),
	) // The program sets up its collector as it does for users.
	binary, err := built()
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

const (
	reporting = `call: {tool: report_to_parent, args: {success: true, summary: Done.}}`
	writing   = `{write: {path: "${task}.txt", text: x}, ` + reporting + `}`
	approving = `{call: {tool: submit_review, args: {verdict: approve, summary: Fine., criteria: [{met: true, evidence: Seen.}]}}}`
)

func independent(n int) (tasks []core.TaskSpec) {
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

func median(times []time.Duration) float64 {
	slices.Sort(times)
	return times[len(times)/2].Seconds() * 1000
}

// BenchmarkIngest is the CPU that receiving and storing a burst costs the
// daemon, beside what printing it costs acpx, if that is on the PATH.
func BenchmarkIngest(b *testing.B) {
	const updates = 1_000_000
	r := newBench(
		b,
		"",
		fmt.Sprintf(
			"- {role: developer, steps: [{flood: %d}, %s]}\n- {role: peer, steps: [{flood: %d}]}",
			updates,
			writing,
			updates,
		),
	)
	b.Run("muster", func(b *testing.B) {
		r.run("muster", "runs")
		pid := r.daemon()
		before := cpuTime(pid)
		for b.Loop() {
			r.run("muster", "run", "--workflow", "solo", "Talk.")
		}
		b.ReportMetric(float64(b.N*updates)/(cpuTime(pid)-before).Seconds(), "updates/cpu-s")
		b.ReportMetric(megabytes(pid), "MB")
	})
	b.Run("acpx", func(b *testing.B) {
		acpx, err := exec.LookPath("acpx")
		if err != nil {
			b.Skip("acpx is not on the PATH")
		}
		var spent time.Duration
		for b.Loop() {
			cmd := r.command(acpx, "--agent", fmt.Sprint(r.path("bin/muster"), " ", scriptedAgent, " ", r.path("script.yaml")),
				"exec", "muster: role=peer task=- attempt=1 reason=assignment")
			cmd.Env = append(cmd.Env, "PATH="+os.Getenv("PATH"))
			r.must(cmd.Start())
			// Until it is reaped, its own time can be read apart from its agent's.
			r.must(unix.Waitid(unix.P_PID, cmd.Process.Pid, new(unix.Siginfo), unix.WEXITED|unix.WNOWAIT, nil))
			spent += cpuTime(cmd.Process.Pid)
			r.must(cmd.Wait())
		}
		b.ReportMetric(float64(b.N*updates)/spent.Seconds(), "updates/cpu-s")
	})
}

// BenchmarkHandOver is the time from one task's approval to the prompt of the task that waited for it.
func BenchmarkHandOver(b *testing.B) {
	chain := independent(20)
	for i := 1; i < len(chain); i++ {
		chain[i].DependsOn = []core.TaskID{chain[i-1].ID}
	}
	r := newBench(b, "", planning(chain...)+"- {role: executor, steps: [{pause: 200ms}, "+writing+"]}")
	var gaps []time.Duration
	for b.Loop() {
		r.run("muster", "run", "--yes", "Write the files.")
		var approved time.Time
		for _, e := range r.events() {
			switch e.Data.(type) {
			case core.ReviewSubmitted:
				approved = e.Time
			case core.AgentStarted:
				if strings.HasPrefix(string(e.Agent), "exec") && !approved.IsZero() {
					gaps = append(gaps, e.Time.Sub(approved))
				}
			}
		}
	}
	b.ReportMetric(median(gaps), "ms/hand-over")
}

// BenchmarkMakespan is a run's wall time over its critical path and one start,
// for 24 tasks of uneven length and agents that take a second to start.
func BenchmarkMakespan(b *testing.B) {
	const start, review, width = time.Second, 500 * time.Millisecond, 4
	tasks, random := independent(24), rand.New(rand.NewPCG(1, 1))
	ends, rules := make([]time.Duration, len(tasks)), ""
	for i := range tasks {
		for _, j := range random.Perm(width)[:2] {
			if earlier := (i/width-1)*width + j; earlier >= 0 {
				tasks[i].DependsOn, ends[i] = append(tasks[i].DependsOn, tasks[earlier].ID), max(ends[i], ends[earlier])
			}
		}
		work := time.Second << max(0, random.IntN(4)-1)
		ends[i] += work + review
		rules += fmt.Sprintf("- {role: executor, task: t%d, steps: [{pause: %s}, %s]}\n", i, work, writing)
	}
	r := newBench(
		b,
		"limits: {parallel: 12}",
		planning(tasks...)+rules+fmt.Sprintf("- {role: reviewer, steps: [{pause: %s}, %s]}", review, approving),
	)
	r.must(
		r.write(
			"slow.yaml",
			fmt.Sprintf(
				"providers: {scripted: {command: [sh, -c, 'sleep 1; exec muster %s %s']}}",
				scriptedAgent,
				r.path("script.yaml"),
			),
		),
	)
	for b.Loop() {
		r.run("muster", "--config", r.path("slow.yaml"), "run", "--yes", "Write the files.")
	}
	b.ReportMetric(b.Elapsed().Seconds()/float64(b.N)/(start+slices.Max(ends)).Seconds(), "wall/limit")
}

// BenchmarkMergeQueue is the time from the first report to the last merge, for twenty tasks that finish together under
// a 5-second check.
func BenchmarkMergeQueue(b *testing.B) {
	r := newBench(b, "limits: {parallel: 20}\nchecks: [sleep 5]", planning(independent(20)...))
	var first, last time.Time
	for b.Loop() {
		r.run("muster", "run", "--yes", "Write the files.")
		events := r.events()
		first = events[slices.IndexFunc(events, func(e core.Event) bool { return e.Type == "report.submitted" })].Time
		slices.Reverse(events)
		last = events[slices.IndexFunc(events, func(e core.Event) bool { return e.Type == "task.merged" })].Time
	}
	b.ReportMetric(last.Sub(first).Seconds(), "s-to-merge")
}

// streaming starts a run whose executors each say so many lines a second, for ever.
func streaming(b *testing.B, agents, rate int) harness {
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
		planning(independent(agents)...)+"- {role: executor, steps: [{"+step+"}]}",
	)
	r.run("muster", "run", "--yes", "--detach", "Talk.")
	if !eventually(func() bool { return strings.Count(r.run("muster", "log", "--json"), `"agent.started"`) > agents }) {
		b.Fatal("the agents did not start")
	}
	time.Sleep(2 * time.Second)
	return r
}

// BenchmarkWatching is what agents that nobody is looking at cost the daemon.
func BenchmarkWatching(b *testing.B) {
	for _, load := range []struct{ agents, rate int }{{10, 0}, {50, 60}, {200, 5}} {
		b.Run(fmt.Sprintf("%d agents at %d lines a second", load.agents, load.rate), func(b *testing.B) {
			pid := streaming(b, load.agents, load.rate).daemon()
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
					_, _ = r.try("muster", "wait") // It exits with 3.
					var items []core.InboxEntry
					r.must(json.Unmarshal([]byte(r.run("muster", "inbox", "--json")), &items))
					for _, args := range [][]string{{"status"}, {"inbox"}, {"runs"}, {"answer", string(items[0].ID), "reply", "--text", "That."}} {
						times[args[0]] = append(times[args[0]], r.timed(args...))
					}
				}
				r.run("muster", "daemon", "stop")
				times["cold-status"] = append(times["cold-status"], r.timed("status"))
			}
			for name, all := range times {
				b.ReportMetric(median(all), "ms/"+name)
			}
		})
	}
}
