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

func newHarness(tb testing.TB, config, rules string) harness {
	tb.Helper()
	r := harness{scratchHome{tb.TempDir()}, tb}
	r.must(r.write("config.yaml", config))
	r.must(r.write("rules.yaml", rules))
	r.must(r.build())
	tb.Cleanup(func() {
		r.must(r.end())
		// A killed daemon leaves overlays' work folders, which the testing package has no permission to open.
		r.must(workspace.RemoveFolder(r.dir))
	})
	return r
}

func (r harness) must(err error) {
	r.tb.Helper()
	if err != nil {
		r.tb.Fatal(err)
	}
}

// try runs a program from the scratch home's PATH, and returns its standard output.
func (r harness) try(program string, args ...string) (string, error) {
	cmd := r.command(r.path("bin/"+program), args...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s %.200q: %w\n%s%s", program, args, err, out[max(0, len(out)-3000):], &stderr)
	}
	return strings.TrimSpace(string(out)), err
}

func (r harness) run(program string, args ...string) string {
	r.tb.Helper()
	out, err := r.try(program, args...)
	r.must(err)
	return out
}

func (r harness) status() (s core.Status) {
	r.must(json.Unmarshal([]byte(r.run("muster", "status", "--json")), &s))
	return s
}

func (r harness) events() (events []core.Event) {
	for line := range strings.Lines(r.run("muster", "log", "--json")) {
		events = append(events, core.Event{})
		r.must(json.Unmarshal([]byte(line), &events[len(events)-1]))
	}
	return events
}

func (r harness) daemon() int {
	var daemon api.Daemon
	r.must(json.Unmarshal([]byte(r.run("muster", "daemon", "status", "--json")), &daemon))
	return daemon.PID
}

// task returns a task whose check passes when ID.txt exists. The usual rules write that file.
func task(id string, after ...core.TaskID) core.TaskSpec {
	return core.TaskSpec{ID: core.TaskID(id), Title: "Write " + id, Objective: "Write the file.", DependsOn: after,
		Criteria: []string{"It exists"}, Verification: []string{"test -f " + id + ".txt"}}
}

func asJSON(tasks []core.TaskSpec) string {
	data, _ := json.Marshal(core.Plan{Tasks: tasks}) // A plan can always be marshalled.
	return string(data)
}

// planning is the rule of a planner that submits these tasks.
func planning(tasks ...core.TaskSpec) string {
	return "- {role: planner, steps: [{call: {tool: submit_plan, args: " + asJSON(tasks) + "}}]}\n"
}

// leftoverProcesses lists the processes that have this scratch home's environment.
func (r harness) leftoverProcesses() (commands []string) {
	environs, _ := filepath.Glob("/proc/[0-9]*/environ")
	for _, path := range environs {
		if env, _ := os.ReadFile(path); bytes.Contains(env, []byte("WORK="+r.dir+"\x00")) {
			command, _ := os.ReadFile(filepath.Join(filepath.Dir(path), "cmdline"))
			commands = append(commands, string(command))
		}
	}
	return commands
}

// cpuTime returns the CPU time of all the threads of a process, without that of its children.
func cpuTime(pid int) (total time.Duration) {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	const userField, tick = 11, 10 * time.Millisecond
	for _, field := range strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))[userField : userField+2] {
		ticks, _ := strconv.Atoi(field)
		total += time.Duration(ticks) * tick
	}
	return total
}

// megabytes is a process's proportional set size.
func megabytes(pid int) float64 {
	rollup, _ := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid))
	kB, _ := strconv.ParseFloat(string(regexp.MustCompile(`Pss:\s+(\d+)`).FindSubmatch(rollup)[1]), 64)
	return kB / 1024
}
