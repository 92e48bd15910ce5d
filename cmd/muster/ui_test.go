package main

import (
	"path/filepath"
	"testing"

	"github.com/muster/muster/runtime/core"
)

const enterUI = "\x1b[?1049h" // the alternate screen

func TestLeavingTheUIExitsWithTheRunsState(t *testing.T) {
	w := newWorld(t, "- {role: developer, steps: [{await: never}]}\n")
	for _, c := range []struct {
		flag  string
		state core.RunState
		code  exitCode
	}{
		{"--yes", core.Done, exitOK},
		{"--workflow=team", core.Blocked, exitNeedsPerson},
		{"--workflow=solo", core.Executing, exitOK},
	} {
		term := w.open(t, "run", c.flag, "Write it.")
		term.shows(enterUI)
		eventually(func() bool { return w.status().State == c.state })
		term.press("q")
		term.shows("Run " + w.status().Trace.Short() + " is " + string(c.state))
		term.exits(c.code)
	}
}

func TestTheDemoOutlivesItsTerminal(t *testing.T) {
	w := newWorld(t, "")
	stages := func() []string {
		found, _ := filepath.Glob(w.path("tmp/*"))
		return found
	}
	first := w.open(t, "demo")
	first.shows(enterUI)
	check(t, first.master.Close())
	if !eventually(func() bool { return exited(first.cmd.Process.Pid) }) || len(stages()) != 1 {
		t.Fatalf("after a hang-up the stages are %q", stages())
	}

	second := w.open(t, "demo")
	second.shows("charged") // the planner's question
	if len(stages()) != 1 {
		t.Fatalf("it did not attach: the stages are %q", stages())
	}
	second.press("q")
	second.exits(exitOK)
	if len(stages()) != 0 {
		t.Fatalf("it left %q", stages())
	}
}
