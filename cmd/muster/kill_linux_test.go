package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
)

var (
	kills    = flag.Int("kills", 8, "how many times each TestKillAtAnyMoment test kills the daemon")
	killSeed = flag.Uint64("kill-seed", 1, "the seed of their moments")
)

// killRules make a plan with parallel work, a rejection, a failing check, and a task whose proof puts faults into its
// code. What each task writes does not depend on how often it is asked.
func killRules() string {
	proven := task("d", "a")
	proven.Verification = []string{"sh limit_test.sh"}
	return planning(task("a"), task("b", "a"), task("c", "a"), proven, task("e", "b", "c", "d")) + `
- role: executor
  task: d
  steps:
    - write: {path: limit.sh, text: "limit=$((40 + 2))\n"}
    - write: {path: limit_test.sh, text: ". ./limit.sh\nsleep 0.05\ntest $limit = 42\n"}
      call: {tool: report_to_parent, args: {success: true, summary: Done.}}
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
	// The check fails on an install that was cut short.
	r := newHarness(t, `
checks: ['test "$(cat deps/state)" = whole']
workspace: {install: 'mkdir -p deps; echo half > deps/state; sleep 0.1; echo whole > deps/state'}`, killRules())
	r.must(r.write("repo/.gitignore", "deps\n"))
	r.run("sh", "-c", "git add . && git commit -qm Ignore")
	began := time.Now()
	r.run("muster", "run", "--yes", "Write the files.")
	undisturbed, want := time.Since(began), r.run("git", "rev-parse", r.status().Branch+"^{tree}")

	moments := rand.New(rand.NewPCG(*killSeed, 0))
	for left := *kills; left > 0; {
		r.run("muster", "gc") // This removes the stored install, so that the run must install again.
		r.run("muster", "run", "--yes", "--detach", "Write the files.")
		for ; left > 0 && !r.status().State.Ended(); left-- {
			r.killWithin(moments, undisturbed/2)
			if r.status().State == core.Paused {
				r.run("muster", "resume")
			}
		}
		r.run("muster", "wait")
		r.verifyOnce(want)
	}
}

// killWithin kills the daemon at a random moment, and checks that nothing outlives it.
func (r harness) killWithin(moments *rand.Rand, limit time.Duration) {
	r.tb.Helper()
	pid := r.daemon()
	if pid == 0 {
		r.tb.Fatal("no daemon is running")
	}
	<-time.After(time.Duration(moments.Int64N(int64(limit))))
	r.must(syscall.Kill(pid, syscall.SIGKILL))
	if !eventually(func() bool { return len(r.leftoverProcesses()) == 0 }) {
		r.tb.Fatalf("these outlived the daemon: %q", r.leftoverProcesses())
	}
}

func TestKillAtAnyMomentOfAConversation(t *testing.T) {
	t.Parallel()
	r := newHarness(t, "", `
- role: developer
  steps: [{run: {command: 'touch "$(cat $WORK/message)"'}}, {say: Written.}]
`)
	r.must(r.write("message", "first"))
	began := time.Now()
	r.run("muster", "chat", "first")
	undisturbed, run := time.Since(began), r.status().Trace
	client := r.client()

	moments, sent := rand.New(rand.NewPCG(*killSeed, 0)), []string{"first"}
	for n := range *kills / 2 {
		message := fmt.Sprint("message-", n)
		sent = append(sent, message)
		r.must(r.write("message", message))
		_, err := api.Say.Do(t.Context(), client, api.SayRequest{Run: string(run), Text: message})
		r.must(err)
		r.killWithin(moments, undisturbed/2)
		if r.status().State == core.Paused {
			r.run("muster", "resume")
		}
		_, _ = r.try("muster", "wait") // It exits with 3 when it is the person's turn.
	}

	state, err := api.State.Do(t.Context(), client, api.RunRequest{})
	r.must(err)
	var said []string
	for _, turn := range state.Chat.Turns {
		if turn.Said != "" {
			said = append(said, turn.Said)
		}
	}
	files := strings.Fields(r.run("muster", "diff", "--stat"))
	lost := slices.DeleteFunc(slices.Clone(sent), func(name string) bool { return slices.Contains(files, name) })
	if !slices.Equal(said, sent) || len(lost) > 0 {
		t.Errorf("the turns were for %q, and the files %q are lost\n%s", said, lost, r.run("muster", "log"))
	}
}

// client returns a client of the repository's daemon, with the scratch home's environment.
func (r harness) client() *api.Client {
	client := api.NewClient(api.Checkouts(r.path("home/.local/state/muster"))[0].Paths, "")
	client.Caller.Env = r.env()
	return client
}

func TestKillAtAnyMomentOfAWaitForALimit(t *testing.T) {
	t.Parallel()
	const limited = "- {role: executor, task: b, steps: [{write: {path: half.txt, text: half}}, " +
		"{fail: {message: 'You have hit your usage limit. Try again in 5 hours.'}}]}\n"
	r := newHarness(t, "", planning(task("a"), task("b", "a"))+"\n"+limited)
	began := time.Now()
	r.run("muster", "run", "--yes", "--detach", "Write the files.")
	waits := func() bool { return len(r.status().ProviderWaits) > 0 }
	if !eventually(waits) {
		t.Fatal(r.run("muster", "log"))
	}
	undisturbed, until := time.Since(began), r.status().ProviderWaits[0].Until

	moments := rand.New(rand.NewPCG(*killSeed, 0))
	for range *kills / 2 {
		r.killWithin(moments, undisturbed/10)
		status := r.status()
		if status.State.NeedsPerson() || len(status.ProviderWaits) != 1 || !status.ProviderWaits[0].Until.Equal(until) {
			t.Fatalf("after a kill, the run is %+v", status)
		}
	}

	r.must(r.write("script.yaml", "rules:\n"+usualRules))
	r.run("muster", "move", "scripted")
	r.run("muster", "wait")
	status := r.status()
	if files := r.run("git", "ls-tree", "--name-only", status.Branch); files != "README.md\na.txt\nb.txt\nhalf.txt" ||
		status.Tasks[1].Attempts != 1 {
		t.Errorf("after %d attempts, the branch has\n%s", status.Tasks[1].Attempts, files)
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
	if proof := status.Tasks[3].Proof; proof == nil || proof.State != core.ProofProven {
		r.tb.Fatalf("the proof of task d is %+v\n%s", proof, r.run("muster", "log"))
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
