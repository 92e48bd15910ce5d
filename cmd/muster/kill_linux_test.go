package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
)

var (
	kills = flag.Int(
		"kills",
		8,
		"how many times TestKillAtAnyMoment kills the daemon; the two other kill tests do half as many",
	)
	killSeed = flag.Uint64("kill-seed", 1, "the seed that chooses the moments of the kills")
)

// holdScript makes a command wait at a named point until it is killed, if the test has asked for that with
// [killer.holdAt]. The point's name is the script's argument.
const holdScript = `test ! -e "$WORK/hold/$1" || { echo "$1" > "$WORK/hold/reached"; sleep 600; }`

// killer kills a scratch home's daemon, at random moments and at points that the test names.
type killer struct {
	harness
	client *api.Client
	// moments chooses the random moments.
	moments *rand.Rand
	// holds are the named points at which a kill is still due.
	holds []string
	// during counts the kills by what they interrupted. The key "anything" counts them all.
	during map[string]int
}

func newKiller(t *testing.T, config, rules string) *killer {
	k := &killer{
		harness: newHarness(t, config, rules),
		moments: rand.New(rand.NewPCG(*killSeed, 0)),
		during:  map[string]int{},
	}
	k.must(k.write("hold/here", holdScript))
	k.run("muster", "runs") // The first command makes the state folder, which the client needs.
	k.client = k.harness.client()
	t.Cleanup(func() { t.Logf("the kills came during %v", k.during) })
	return k
}

// holdAt makes sure that one kill comes at each of these points.
func (k *killer) holdAt(points ...string) {
	for _, point := range points {
		k.must(k.write("hold/"+point, ""))
	}
	k.holds = points
}

// heldAt returns the point at which a command is being held, or "".
func (k *killer) heldAt() string {
	point, _ := os.ReadFile(k.path("hold/reached"))
	return strings.TrimSpace(string(point))
}

// state returns the newest run's status. It asks the daemon directly, which is far cheaper than starting a command. It
// does not start a daemon.
func (k *killer) state() core.Status {
	k.tb.Helper()
	status, err := api.Status.Do(k.tb.Context(), k.client, api.RunRequest{})
	k.must(err)
	return status
}

// awaitMoment waits for a random number of events, fewer than limit, and then for a moment more. Counting events keeps
// the moments spread over the run on a slow machine too. It reports false if the run has stopped before then. The
// wait for events ends early if a command is being held.
func (k *killer) awaitMoment(limit int) bool {
	k.tb.Helper()
	status := k.state()
	target := status.Seq + core.Seq(k.moments.IntN(limit))
	stopped := func() bool { return status.State.Ended() || status.State.NeedsPerson() }
	reached := eventually(func() bool {
		if status.Seq >= target || k.heldAt() != "" {
			return true
		}
		status = k.state()
		return stopped()
	})
	if !reached {
		k.tb.Fatalf("the run makes no progress:\n%s", k.run("muster", "log"))
	}
	delay := k.moments.Int64N(int64(30 * time.Millisecond))
	<-time.After(time.Duration(delay))
	return !stopped()
}

// kill kills the daemon, checks that nothing outlives it, and starts the next one. It returns the run's status then.
func (k *killer) kill() core.Status {
	k.tb.Helper()
	daemon, err := describeDaemon(k.tb.Context(), k.client)
	k.must(err)
	if !daemon.Running {
		k.tb.Fatal("no daemon is running")
	}
	k.must(syscall.Kill(daemon.PID, syscall.SIGKILL))
	if !eventually(func() bool { return exited(daemon.PID) && len(k.leftoverProcesses()) == 0 }) {
		k.tb.Fatalf("these outlived the daemon: %q", k.leftoverProcesses())
	}
	if point := k.heldAt(); point != "" {
		k.during[point]++
		k.holds = slices.DeleteFunc(k.holds, func(other string) bool { return other == point })
		k.must(os.Remove(k.path("hold/" + point)))
	}
	k.must(os.RemoveAll(k.path("hold/reached")))
	k.during["anything"]++
	return k.status()
}

func (k *killer) killAndResume() {
	k.tb.Helper()
	status := k.kill()
	if status.State == core.Paused {
		k.during["a run that was in progress"]++
		_, err := k.client.Command(k.tb.Context(), "", core.Resume{})
		k.must(err)
	}
}

// client returns a client of the repository's daemon, with the scratch home's environment.
func (h harness) client() *api.Client {
	checkouts := api.Checkouts(h.path("home/.local/state/muster"))
	client := api.NewClient(checkouts[0].Paths, "")
	client.Caller.Env = h.env()
	return client
}

// killConfig has a check that fails after an install that was cut short.
const killConfig = `
checks: ['test "$(cat deps/state)" = whole']
workspace: {install: 'mkdir -p deps; echo half > deps/state; sh $WORK/hold/here install; echo whole > deps/state'}`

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
    - write: {path: limit_test.sh, text: "test -e limit.sh || sh $WORK/hold/here proof\n. ./limit.sh\ntest $limit = 42\n"}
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

// killFiles is each line of the branch that killRules make, after the name of its file. The file that is named
// after a task holds the number of the attempt that wrote it.
const killFiles = `.gitignore:deps
README.md:hello
a.txt:1
b.txt:2
c.txt:2
draft.txt:draft
e.txt:1
limit.sh:limit=$((40 + 2))
limit_test.sh:test -e limit.sh || sh $WORK/hold/here proof
limit_test.sh:. ./limit.sh
limit_test.sh:test $limit = 42`

// In each run, one kill comes while the install is half done, and one while the proof runs a test on the old code.
func TestKillAtAnyMoment(t *testing.T) {
	t.Parallel()
	k := newKiller(t, killConfig, killRules())
	k.must(k.write("repo/.gitignore", "deps\n"))
	k.run("sh", "-c", "git add . && git commit -qm Ignore")

	// A run has about 250 events. If there are few kills, they usually come in one run. If there are many, each run
	// gets about twenty.
	maxEventsBetweenKills := max(20, 300 / *kills)
	for k.during["anything"] < *kills {
		k.run("muster", "gc") // This removes the stored install, so that the run must install again.
		k.holdAt("install", "proof")
		k.run("muster", "run", "--yes", "--detach", "Write the files.")
		for k.during["anything"] < *kills || len(k.holds) > 0 {
			if stillRunning := k.awaitMoment(maxEventsBetweenKills); !stillRunning {
				break
			}
			k.killAndResume()
		}
		k.run("muster", "wait")
		if len(k.holds) > 0 {
			t.Fatalf("no kill came during %q\n%s", k.holds, k.run("muster", "log"))
		}
		k.verifyNothingLostOrDoubled()
	}
}

// verifyNothingLostOrDoubled checks that the newest run made killFiles, merged each task once and had only one plan
// submitted. It also checks that task d was proven.
func (k *killer) verifyNothingLostOrDoubled() {
	k.tb.Helper()
	status, plans := k.state(), 0
	for _, e := range k.events() {
		if _, ok := e.Data.(core.PlanSubmitted); ok {
			plans++
		}
	}
	taskD := status.Tasks[3]
	if proof := taskD.Proof; proof == nil || proof.State != core.ProofProven {
		k.tb.Fatalf("task d is not proven: %+v\n%s", proof, k.run("muster", "log"))
	}
	commits := strings.Fields(k.run("git", "rev-list", "trunk.."+status.Branch))
	files := strings.ReplaceAll(k.run("git", "grep", "-e", "", status.Branch), status.Branch+":", "")
	if files != killFiles || len(commits) != len(status.Tasks) || plans != 1 {
		k.tb.Fatalf("want killFiles from %d commits and 1 plan, but %d commits and %d plans have made\n%s\n%s",
			len(status.Tasks), len(commits), plans, files, k.run("muster", "log"))
	}
}

// Every other kill comes in the middle of the agent's turn.
func TestKillAtAnyMomentOfAConversation(t *testing.T) {
	t.Parallel()
	k := newKiller(t, "", `
- role: developer
  steps: [{run: {command: 'touch "$(cat $WORK/message)"; sh $WORK/hold/here turn'}}, {say: Written.}]
`)
	k.must(k.write("message", "first"))
	k.run("muster", "chat", "first")
	run, sent := k.state().Trace, []string{"first"}

	for n := range *kills / 2 {
		message := fmt.Sprint("message-", n)
		sent = append(sent, message)
		k.must(k.write("message", message))
		if n%2 == 0 {
			k.holdAt("turn")
		}
		_, err := api.Say.Do(t.Context(), k.client, api.SayRequest{Run: string(run), Text: message})
		k.must(err)
		if !eventually(func() bool { return len(k.holds) == 0 || k.heldAt() != "" }) {
			t.Fatalf("the turn does not start\n%s", k.run("muster", "log"))
		}
		k.awaitMoment(4)
		k.killAndResume()
		_, err = api.Wait.Do(t.Context(), k.client, api.RunRequest{})
		k.must(err)
	}

	state, err := api.State.Do(t.Context(), k.client, api.RunRequest{})
	k.must(err)
	var said []string
	for _, turn := range state.Chat.Turns {
		if turn.Said != "" {
			said = append(said, turn.Said)
		}
	}
	files := strings.Fields(k.run("muster", "diff", "--stat"))
	lost := slices.DeleteFunc(slices.Clone(sent), func(name string) bool { return slices.Contains(files, name) })
	if !slices.Equal(said, sent) || len(lost) > 0 {
		t.Errorf("the turns were for %q, want %q; the files %q are lost\n%s", said, sent, lost, k.run("muster", "log"))
	}
}

func TestKillAtAnyMomentOfAWaitForALimit(t *testing.T) {
	t.Parallel()
	const limited = "- {role: executor, task: b, steps: [{write: {path: half.txt, text: half}}, " +
		"{fail: {message: 'You have hit your usage limit. Try again in 5 hours.'}}]}\n"
	k := newKiller(t, "", planning(task("a"), task("b", "a"))+"\n"+limited)
	k.run("muster", "run", "--yes", "--detach", "Write the files.")
	if !eventually(func() bool { return len(k.state().ProviderWaits) > 0 }) {
		t.Fatal(k.run("muster", "log"))
	}
	until := k.state().ProviderWaits[0].Until

	for range *kills / 2 {
		k.awaitMoment(1) // No event comes during the wait.
		status := k.kill()
		if status.State.NeedsPerson() || len(status.ProviderWaits) != 1 || !status.ProviderWaits[0].Until.Equal(until) {
			t.Fatalf("after a kill, the run does not go on with the same wait: %+v", status)
		}
		k.during["the wait"]++
	}

	// The provider no longer hits its limit, and `muster move` without a target tries it again at once.
	k.must(k.write("script.yaml", "rules:\n"+usualRules))
	k.run("muster", "move", "scripted")
	k.run("muster", "wait")
	status := k.state()
	files := k.run("git", "ls-tree", "--name-only", status.Branch)
	taskB := status.Tasks[1]
	if files != "README.md\na.txt\nb.txt\nhalf.txt" || taskB.Attempts != 1 {
		t.Errorf("want a.txt, b.txt and half.txt after 1 attempt; after %d, the branch has\n%s",
			taskB.Attempts, files)
	}
}
