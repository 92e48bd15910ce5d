package main

import (
	"flag"
	"math/rand/v2"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/muster/muster/runtime/core"
)

var (
	kills    = flag.Int("kills", 8, "how many times TestKillAtAnyMoment kills the daemon")
	killSeed = flag.Uint64("kill-seed", 1, "the seed of its moments")
)

// The plan has parallel work, a rejection and a failing check, and what each task writes does not depend on how often it is asked.
func killRules() string {
	return planning(task("a"), task("b", "a"), task("c", "a"), task("d", "a"), task("e", "b", "c", "d")) + `
- role: reviewer
  task: b
  attempt: 1
  steps: [{call: {tool: submit_review, args: {verdict: reject, summary: Again., findings: [{problem: Too short.}]}}}]
- role: executor
  task: c
  attempt: 1
  steps: [{write: {path: draft.txt, text: draft}, call: {tool: report_to_parent, args: {success: true, summary: Not really.}}}]
- role: executor
  steps:
    - run: {command: "sleep 600 >/dev/null 2>&1 & echo ${attempt} > ${task}.txt"}
      call: {tool: report_to_parent, args: {success: true, summary: Done.}}
`
}

func TestKillAtAnyMoment(t *testing.T) {
	t.Parallel()
	r := newHarness(t, "checks: [test -f README.md]", killRules())
	began := time.Now()
	r.run("muster", "run", "--yes", "Write the files.")
	undisturbed, want := time.Since(began), r.run("git", "rev-parse", r.status().Branch+"^{tree}")

	moments := rand.New(rand.NewPCG(*killSeed, 0))
	for left := *kills; left > 0; {
		r.run("muster", "run", "--yes", "--detach", "Write the files.")
		for ; left > 0 && !r.status().State.Ended(); left-- {
			pid := r.daemon()
			<-time.After(time.Duration(moments.Int64N(int64(undisturbed / 2))))
			r.must(syscall.Kill(pid, syscall.SIGKILL))
			if !eventually(func() bool { return len(r.leftoverProcesses()) == 0 }) {
				t.Fatalf("these outlived the daemon: %q", r.leftoverProcesses())
			}
			if r.status().State == core.Paused {
				r.run("muster", "resume")
			}
		}
		r.run("muster", "wait")
		r.verifyOnce(want)
	}
}

// verifyOnce checks that the newest run made this tree, merged each task once and paid for one plan.
func (r harness) verifyOnce(tree string) {
	r.tb.Helper()
	status, plans := r.status(), 0
	for _, e := range r.events() {
		if _, ok := e.Data.(core.PlanSubmitted); ok {
			plans++
		}
	}
	commits := strings.Fields(r.run("git", "rev-list", "trunk.."+status.Branch))
	got := r.run("git", "rev-parse", status.Branch+"^{tree}")
	if got != tree || len(commits) != len(status.Tasks) ||
		plans != 1 {
		r.tb.Fatalf(
			"got tree %s with %d commits from %d plans, want tree %s\n%s",
			got,
			len(commits),
			plans,
			tree,
			r.run("muster", "log"),
		)
	}
}
