package daemon

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/muster/muster/acp/scripted"
	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/workspace/gittest"
)

// TestMain runs the tests, and checks that they leave no goroutine behind. With the arguments "agent" and a script's
// file, the binary acts as a scripted agent instead.
func TestMain(m *testing.M) {
	if len(os.Args) != 3 || os.Args[1] != "agent" {
		goleak.VerifyTestMain(m) // This exits.
	}
	script, err := scripted.Load(os.Args[2])
	if err == nil {
		err = scripted.Serve(context.Background(), script, os.Stdin, os.Stdout)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

const (
	// reportStep is a step of the scripted agent, in which it reports that it has finished.
	reportStep = "{call: {tool: report_to_parent, args: {summary: Done., success: true}}}"
	// writeAndReport is a rule with which a developer writes the file "work", and reports.
	writeAndReport = "- {role: developer, steps: [{write: {path: work, text: x}}, " + reportStep + "]}"
)

// harness is a repository with its daemon, in this process.
type harness struct {
	t      *testing.T
	repo   gittest.Dir
	out    gittest.Dir // Every child process finds this folder in $OUT.
	client *api.Client
	stop   func() // stop returns when the daemon has stopped.
}

// newHarness starts a daemon with the given settings, whose agents follow the given rules.
func newHarness(t *testing.T, settings, rules string) *harness {
	h := newHarnessWithoutDaemon(t, settings, rules)
	h.serve()
	return h
}

// newHarnessWithoutDaemon is like newHarness, but leaves it to the test to start the daemon.
func newHarnessWithoutDaemon(t *testing.T, settings, rules string) *harness {
	h := &harness{t: t, repo: gittest.New(t), out: gittest.Folder(t)}
	self, err := os.Executable()
	h.must(err)
	settings += fmt.Sprintf("\nproviders: {scripted: {command: [%q, agent, %q]}}", self, h.out.Path+"/script.yaml")
	h.out.Write("muster.yaml", "provider: scripted\nworkflow: solo\nsandbox: off\n"+settings)
	h.out.Write("script.yaml", "rules:\n"+rules)
	home := t.TempDir()
	state := home + "/repo"
	h.must(os.Mkdir(state, 0o700))
	h.client = api.NewClient(api.Paths{Repo: h.repo.Path, Home: home, State: state}, h.out.Path+"/muster.yaml")
	// With only these programs, no preset can be found.
	h.out.Sh("mkdir bin; for name in sh sleep touch; do ln -s $(command -v $name) bin; done")
	h.client.Caller.Env = []string{
		"PATH=" + h.out.Path + "/bin",
		"HOME=" + os.Getenv("HOME"),
		"OUT=" + h.out.Path,
		"GORACE=atexit_sleep_ms=0",
	}
	return h
}

// serve starts the daemon, and returns once it is ready.
func (h *harness) serve() {
	ctx, cancel := context.WithCancel(context.Background())
	ready, served := make(chan error, 1), make(chan error)
	go func() { served <- Serve(ctx, h.client.Paths, "test", func(err error) { ready <- err }) }()
	h.stop = sync.OnceFunc(func() {
		cancel()
		h.must(<-served)
	})
	h.t.Cleanup(h.stop)
	h.must(<-ready)
}

func (h *harness) must(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

// finishRun starts a run and waits until it is done. It then adds a commit to the person's branch, so that apply has to
// run the checks.
func (h *harness) finishRun() {
	h.t.Helper()
	_, err := api.Start.Do(h.t.Context(), h.client, api.StartRequest{Goal: "Write a file"})
	h.must(err)
	h.awaitDone()
	h.repo.Commit("touch mine")
}

// awaitDone waits for the newest run, which must end as done, and returns its status.
func (h *harness) awaitDone() core.Status {
	h.t.Helper()
	status, err := api.Wait.Do(h.t.Context(), h.client, api.RunRequest{})
	h.must(err)
	if status.State != core.Done {
		h.t.Fatalf("the run is not done: %+v", status)
	}
	return status
}

// until waits until a condition holds for the newest run. The test fails if that takes more than a minute.
func (h *harness) until(holds func(*core.Run) bool) {
	h.t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		run, err := api.State.Do(h.t.Context(), h.client, api.RunRequest{})
		h.must(err)
		if holds(run) {
			return
		}
	}
	h.t.Fatal("the condition did not hold within a minute")
}

// hasOutFile reports whether a file exists in $OUT.
func (h *harness) hasOutFile(file string) bool {
	_, err := os.Stat(h.out.Path + "/" + file)
	return err == nil
}

func TestNothingThatSetupStartedOutlivesARunOrAnApply(t *testing.T) {
	const settings = "checks: [test -f README.md]\nworkspace: {setup: 'sleep 600 & echo $! >> $OUT/servers'}"
	h := newHarness(t, settings, writeAndReport)
	const survivors = "for pid in $(cat servers); do ! kill -0 $pid 2>/dev/null || echo $pid; done"
	h.finishRun()
	if h.out.Sh(survivors) != "" {
		t.Error("a server outlived the run")
	}
	applied, err := api.Apply.Do(t.Context(), h.client, api.ApplyRequest{})
	h.must(err)
	if !applied.Checked || h.out.Sh(survivors) != "" {
		t.Errorf("the apply ran no checks, or a server outlived it: %+v", applied)
	}
}

func TestAnApplyWithNoCheckToRunIsNotReportedAsChecked(t *testing.T) {
	h := newHarness(t, "checks: []", writeAndReport)
	h.finishRun()
	applied, err := api.Apply.Do(t.Context(), h.client, api.ApplyRequest{})
	h.must(err)
	if applied.Checked {
		t.Errorf("the apply is reported as checked, although the run has no checks: %+v", applied)
	}
}

func TestTheDaemonDoesNotLeaveInTheMiddleOfAnApply(t *testing.T) {
	h := newHarness(t, `checks: ['test ! -f mine || { touch $OUT/checking; sleep 600; }']
workspace: {teardown: 'test ! -f mine || { sleep 0.3; touch $OUT/torn-down; }'}`, writeAndReport)
	h.finishRun()
	applied := make(chan error, 1)
	go func() {
		_, err := api.Apply.Do(t.Context(), h.client, api.ApplyRequest{})
		applied <- err
	}()
	h.until(func(*core.Run) bool { return h.hasOutFile("checking") })
	h.stop()
	tornDown := h.hasOutFile("torn-down")
	err := <-applied
	checkoutIsClean := h.repo.Sh("git status --short") == ""
	if !tornDown || !errors.Is(err, api.ErrGone) || !checkoutIsClean {
		t.Errorf("torn down: %v, clean: %v, apply: %v; want true, true and ErrGone", tornDown, checkoutIsClean, err)
	}
}

func TestASummarizerReadsOnlyThePresentConversation(t *testing.T) {
	// This step reports a context that is full enough to call for a summary.
	const fullContext = "{usage: {used: 90, size: 100}}"
	h := newHarness(t, "", `
- {role: summarizer, contains: second words, steps: [{write: {path: "../tmp/prompt", text: "${prompt}"}},
   {run: {command: 'while read -r line; do echo "$line"; done < ../tmp/prompt > $OUT/prompt'}},
   {call: {tool: report_to_parent, args: {summary: The later summary., success: true}}}]}
- {role: summarizer, steps: [{call: {tool: report_to_parent, args: {summary: The earlier summary., success: true}}}]}
- {contains: The later summary., steps: [{write: {path: work, text: x}}, `+reportStep+`]}
- {contains: The earlier summary., steps: [{say: second words}, `+fullContext+`]}
- {steps: [{say: first words}, `+fullContext+`]}`)
	h.finishRun()
	got := h.out.Read("prompt")
	if strings.Contains(got, "first words") || !strings.Contains(got, "The earlier summary.") {
		t.Errorf("the second summarizer must get the earlier summary in place of the first words, but got:\n%s", got)
	}
}

// The agent freezes its own process, so that the take-over is still waiting for it when the run is cancelled.
func TestAWorkspaceCannotBeTakenOverOnceItsTaskHasEnded(t *testing.T) {
	h := newHarness(
		t,
		"",
		"- steps: [{run: {command: 'echo $PPID > $OUT/agent; kill -STOP $PPID; touch $OUT/frozen'}}, {await: never}]",
	)
	_, err := api.Start.Do(t.Context(), h.client, api.StartRequest{Goal: "Write a file"})
	h.must(err)
	h.until(func(*core.Run) bool { return h.hasOutFile("frozen") })
	var calls sync.WaitGroup
	var opened api.OpenedWorkspace
	calls.Go(func() { opened, err = api.TakeOver.Do(t.Context(), h.client, api.TaskRequest{Task: "main"}) })
	h.until(func(r *core.Run) bool { return r.Task("main").TakenOver })
	calls.Go(func() { _, _ = h.client.Command(t.Context(), "", core.Cancel{}) })
	h.until(func(r *core.Run) bool { return r.State.Ended() })
	h.out.Sh("kill -CONT $(cat agent)")
	calls.Wait()
	if err == nil {
		t.Errorf("the take-over was not refused, so edits in %s would be lost", opened.Dir)
	}
}

func TestResumeLooksForTheProvidersThatTheRunWasMovedTo(t *testing.T) {
	h := newHarness(t, "", "- steps: [{await: never}]")
	// Both programs can be found, but neither can be started. So the run begins, and then halts.
	h.out.Sh("echo '#!/no/such/node' > bin/broken; chmod +x bin/broken; ln -s broken bin/other")
	h.out.Write(
		"muster.yaml",
		"provider: one\nworkflow: solo\nsandbox: off\nproviders: {one: {command: [broken]}, two: {command: [other]}}",
	)
	started, err := api.Start.Do(t.Context(), h.client, api.StartRequest{Goal: "Write a file"})
	h.must(err)
	h.until(func(r *core.Run) bool { return len(r.Inbox) > 0 })
	halt := core.ItemID(started.Trace.Short() + "-1") // This is the id of the run's first inbox item.
	moveToTwo := core.Answer{Item: halt, Option: core.Retry, Agent: "two"}
	for _, c := range []core.Command{core.Pause{}, moveToTwo} {
		_, err = h.client.Command(t.Context(), "", c)
		h.must(err)
	}
	h.out.Sh("mv bin/broken bin/spare") // The program "other" is a link to it, so both programs are now missing.
	if _, err := h.client.Command(t.Context(), "", core.Resume{}); !strings.Contains(fmt.Sprint(err), `provider "two"`) {
		t.Errorf("with neither program, got %v, want an error about the provider two", err)
	}
	h.out.Sh("mv bin/spare bin/other")
	_, err = h.client.Command(t.Context(), "", core.Resume{})
	h.must(err)
}

func TestMergingAnotherHistoryIntoARunConflictsOnlyInWhatBothChanged(t *testing.T) {
	h := newHarness(t, "", writeAndReport)
	h.finishRun()
	h.repo.Sh("git checkout -q --orphan other")
	h.repo.Commit("echo amended > README.md; echo mine > work")
	_, err := api.Apply.Do(t.Context(), h.client, api.ApplyRequest{})
	if !strings.Contains(fmt.Sprint(err), "conflict in work,") {
		t.Fatalf("apply gave %v, want a conflict in the file work alone", err)
	}
	_, err = api.Revise.Do(t.Context(), h.client, api.ReviseRequest{Text: "Keep both changes.", Merge: true})
	h.must(err)
	h.until(func(r *core.Run) bool {
		if conflicts := r.Task("merge").Join.Conflicts; !slices.Equal(conflicts, []string{"work"}) {
			t.Fatalf("the agent is to resolve %q, want only the file work", conflicts)
		}
		return r.Settled()
	})
	_, err = api.Apply.Do(t.Context(), h.client, api.ApplyRequest{})
	h.must(err)
	if h.repo.Read("README.md")+h.repo.Read("work") != "amended\nx" {
		t.Errorf("want the person's README.md and the run's work, got %q and %q",
			h.repo.Read("README.md"), h.repo.Read("work"))
	}
}
