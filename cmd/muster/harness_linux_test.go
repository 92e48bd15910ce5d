package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/workspace"
)

// harness is a scratch home for a test that is written in Go, and not as a script.
type harness struct {
	scratchHome
	tb testing.TB
}

// newHarness builds a scratch home. config is added to the user's configuration, and rules come before usualRules.
func newHarness(tb testing.TB, config, rules string) harness {
	tb.Helper()
	h := harness{scratchHome{tb.TempDir()}, tb}
	h.must(h.write("config.yaml", config))
	h.must(h.write("rules.yaml", rules))
	h.must(h.build())
	tb.Cleanup(func() {
		h.must(h.shutDown())
		// A killed daemon leaves overlays' work folders, which the testing package has no permission to open.
		h.must(workspace.RemoveFolder(h.dir))
	})
	return h
}

func (h harness) must(err error) {
	h.tb.Helper()
	if err != nil {
		h.tb.Fatal(err)
	}
}

// try runs a program from the scratch home's PATH, and returns its standard output.
func (h harness) try(program string, args ...string) (string, error) {
	cmd := h.command(h.path("bin/"+program), args...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s %.200q: %w\n%s%s", program, args, err, out[max(0, len(out)-3000):], &stderr)
	}
	return strings.TrimSpace(string(out)), err
}

// run is like try, but ends the test if the program fails.
func (h harness) run(program string, args ...string) string {
	h.tb.Helper()
	out, err := h.try(program, args...)
	h.must(err)
	return out
}

// runJSON runs muster with --json, and decodes its output into result.
func (h harness) runJSON(result any, args ...string) {
	h.tb.Helper()
	out := h.run("muster", append(args, "--json")...)
	h.must(json.Unmarshal([]byte(out), result))
}

// inbox returns the open items of every run.
func (h harness) inbox() (items []core.InboxEntry) {
	h.tb.Helper()
	h.runJSON(&items, "inbox")
	return items
}

// status returns the status of the newest run.
func (h harness) status() (s core.Status) {
	h.runJSON(&s, "status")
	return s
}

// events returns the log of the newest run.
func (h harness) events() (events []core.Event) {
	for line := range strings.Lines(h.run("muster", "log", "--json")) {
		var event core.Event
		h.must(json.Unmarshal([]byte(line), &event))
		events = append(events, event)
	}
	return events
}

// daemonPID returns the daemon's process id, or 0 if none is running.
func (h harness) daemonPID() int {
	var daemon api.Daemon
	h.runJSON(&daemon, "daemon", "status")
	return daemon.PID
}

// task returns a task whose check passes when ID.txt exists. The usual rules write that file.
func task(id string, dependsOn ...core.TaskID) core.TaskSpec {
	return core.TaskSpec{ID: core.TaskID(id), Title: "Write " + id, Objective: "Write the file.", DependsOn: dependsOn,
		Criteria: []string{"It exists"}, Verification: []string{"test -f " + id + ".txt"}}
}

// planJSON returns a plan of these tasks, as the arguments of the tool submit_plan.
func planJSON(tasks []core.TaskSpec) string {
	data, _ := json.Marshal(core.Plan{Tasks: tasks}) // A plan can always be marshalled.
	return string(data)
}

// planning is the rule of a planner that submits these tasks.
func planning(tasks ...core.TaskSpec) string {
	return "- {role: planner, steps: [{call: {tool: submit_plan, args: " + planJSON(tasks) + "}}]}\n"
}

// leftoverProcesses lists the processes that have this scratch home's environment.
func (h harness) leftoverProcesses() (commands []string) {
	environs, _ := filepath.Glob("/proc/[0-9]*/environ")
	for _, path := range environs {
		env, _ := os.ReadFile(path) // The process may have exited, or may be another user's.
		if bytes.Contains(env, []byte("WORK="+h.dir+"\x00")) {
			command, _ := os.ReadFile(filepath.Join(filepath.Dir(path), "cmdline"))
			commands = append(commands, string(command))
		}
	}
	return commands
}

// cpuTime returns the CPU time of all the threads of a process, without that of its children.
func cpuTime(pid int) (total time.Duration) {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	// The fields are counted from the end of the program's name, which is in parentheses and may hold spaces.
	afterName := stat[bytes.LastIndexByte(stat, ')')+1:]
	fields := strings.Fields(string(afterName))
	const userTimeField, systemTimeField = 11, 12
	const tick = 10 * time.Millisecond
	for _, field := range fields[userTimeField : systemTimeField+1] {
		ticks, _ := strconv.Atoi(field)
		total += time.Duration(ticks) * tick
	}
	return total
}

// megabytes returns the memory that a process uses, as its proportional set size.
func megabytes(pid int) float64 {
	rollup, _ := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid))
	match := regexp.MustCompile(`Pss:\s+(\d+)`).FindSubmatch(rollup)
	kB, _ := strconv.ParseFloat(string(match[1]), 64)
	return kB / 1024
}
