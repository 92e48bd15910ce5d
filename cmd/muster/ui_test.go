package main

import (
	"path/filepath"
	"testing"

	"github.com/muster/muster/runtime/core"
)

// enterUI is the escape sequence that switches to the alternate screen.
const enterUI = "\x1b[?1049h"

func TestLeavingTheUIExitsWithTheRunsState(t *testing.T) {
	home := newParallelHome(t, "- {role: developer, steps: [{await: never}]}\n")
	for _, c := range []struct {
		flag  string
		state core.RunState
		code  exitCode
	}{
		{"--yes", core.Done, exitOK},
		{"--workflow=team", core.Blocked, exitNeedsPerson}, // The plan waits for approval.
		{"--workflow=solo", core.Executing, exitOK},        // The developer's turn never ends.
	} {
		term := home.open(t, "run", c.flag, "Write it.")
		term.shows(enterUI)
		eventually(func() bool { return home.status().State == c.state })
		term.press("q")
		term.shows("Run " + home.status().Trace.Short() + " is " + string(c.state))
		term.exits(c.code)
	}
}

func TestTheDemoOutlivesItsTerminal(t *testing.T) {
	home := newParallelHome(t, "")
	demoFolders := func() []string {
		found, _ := filepath.Glob(home.path("tmp/*"))
		return found
	}
	first := home.open(t, "demo")
	first.shows(enterUI)
	check(t, first.master.Close())
	if !eventually(func() bool { return exited(first.cmd.Process.Pid) }) || len(demoFolders()) != 1 {
		t.Fatalf("after a hang-up the demo's folders are %q", demoFolders())
	}

	second := home.open(t, "demo")
	second.shows("charged") // This word is in the planner's question.
	if len(demoFolders()) != 1 {
		t.Fatalf("it did not attach: the demo's folders are %q", demoFolders())
	}
	second.press("q")
	second.exits(exitOK)
	if len(demoFolders()) != 0 {
		t.Fatalf("it left %q", demoFolders())
	}
}
