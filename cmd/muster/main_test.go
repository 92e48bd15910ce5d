package main

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/sandbox"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"muster": main})
}

// TestScripts runs each script in testdata in the repository of a scratch home of its own.
func TestScripts(t *testing.T) {
	demoDir, err := filepath.Abs("demo")
	check(t, err)
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata",
		RequireExplicitExec: true,
		Setup: func(e *testscript.Env) error {
			home := scratchHome{e.WorkDir}
			e.Defer(func() {
				if err := home.shutDown(); err != nil {
					e.T().Fatal(err)
				}
			})
			e.Vars = append(e.Vars, home.env()...)
			e.Cd = home.repo()
			e.Setenv("DEMO", demoDir)
			return home.build()
		},
		Condition: func(name string) (bool, error) {
			if name != "fullsandbox" {
				return false, errors.New("unknown condition")
			}
			const unconfined = false
			support, err := sandbox.Probe(unconfined)
			return support.Full(), err
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "keep": keep, "item": item, "until": until, "crash": crash, "json": isJSON, "fill": fill,
		},
	})
}

// The functions from exits to fill are the commands that the scripts can use. If a command takes arguments, its
// comment starts with its usage.

// exits CODE COMMAND... runs a command that must end with that exit code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("the exit code is %d, not %s", code, args[0])
	}
}

// keep NAME REGEXP sets a variable to the first group of a match in the last standard output.
func keep(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile("(?m)" + args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
	if match == nil {
		ts.Fatalf("nothing matches %s", args[1])
	}
	ts.Setenv(args[0], match[1])
}

// item KIND sets $ITEM to the inbox's only item of that kind.
func item(ts *testscript.TestScript, _ bool, args []string) {
	var items []core.InboxEntry
	execJSON(ts, &items, "inbox")
	items = slices.DeleteFunc(items, func(item core.InboxEntry) bool { return string(item.Kind) != args[0] })
	if len(items) != 1 {
		ts.Fatalf("the inbox does not hold just one %s", args[0])
	}
	ts.Setenv("ITEM", string(items[0].ID))
}

// until REGEXP COMMAND... runs a command again and again until its output matches.
func until(ts *testscript.TestScript, _ bool, args []string) {
	pattern := regexp.MustCompile("(?m)" + args[0])
	outputMatches := func() bool {
		err := ts.Exec(args[1], args[2:]...)
		return err == nil && pattern.MatchString(ts.ReadFile("stdout"))
	}
	if !eventually(outputMatches) {
		ts.Fatalf("the output never matched %s", args[0])
	}
}

// crash kills the script's daemon with SIGKILL.
func crash(ts *testscript.TestScript, _ bool, _ []string) {
	var daemon api.Daemon
	execJSON(ts, &daemon, "daemon", "status")
	if daemon.PID <= 0 {
		ts.Fatalf("no daemon is running")
	}
	ts.Check(syscall.Kill(daemon.PID, syscall.SIGKILL))
	if !eventually(func() bool { return exited(daemon.PID) }) {
		ts.Fatalf("the daemon did not exit")
	}
}

// isJSON is the command json. It checks that the last standard output is not empty, and that each of its lines is JSON.
func isJSON(ts *testscript.TestScript, _ bool, _ []string) {
	for line := range strings.SplitSeq(strings.TrimSuffix(ts.ReadFile("stdout"), "\n"), "\n") {
		if !json.Valid([]byte(line)) {
			ts.Fatalf("not JSON: %s", line)
		}
	}
}

// fill FILE BYTES makes a file of that many zero bytes, which takes no room.
func fill(ts *testscript.TestScript, _ bool, args []string) {
	size, err := strconv.ParseInt(args[1], 10, 64)
	ts.Check(err)
	path := ts.MkAbs(args[0])
	ts.Check(os.WriteFile(path, nil, 0o644))
	ts.Check(os.Truncate(path, size))
}

// execJSON runs muster with --json, and decodes its output into reply.
func execJSON[T any](ts *testscript.TestScript, reply *T, args ...string) {
	ts.Check(ts.Exec("muster", append(args, "--json")...))
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), reply))
}

// eventually reports whether a condition holds within a minute. It asks less and less often, because many conditions
// start a process.
func eventually(holds func() bool) bool {
	for began := time.Now(); !holds(); {
		waited := time.Since(began)
		if waited > time.Minute {
			return false
		}
		time.Sleep(min(2*time.Millisecond+waited/4, 100*time.Millisecond))
	}
	return true
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
