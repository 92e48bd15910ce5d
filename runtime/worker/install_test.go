package worker

import (
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/sandbox"
)

// inEachSandbox runs a test with the sandbox off, and in the sandbox that this machine offers.
func inEachSandbox(t *testing.T, test func(t *testing.T, h *harness)) {
	for name, off := range map[string]bool{"off": true, "on": false} {
		t.Run("sandbox "+name, func(t *testing.T) {
			if _, err := sandbox.Probe(off); err != nil {
				t.Skip(err)
			}
			h := newHarness(t)
			h.environment.Unconfined, h.environment.Sandbox.Write = off, []string{h.out.Path}
			h.repo.Commit("echo deps > .gitignore; mkdir app; echo 1 | tee package.json app/main")
			test(t, h)
		})
	}
}

func (h *harness) passes(commands ...string) {
	h.t.Helper()
	if got := h.check(commands...); anyFailed(got) {
		h.t.Errorf("want every command to pass, got %+v", got)
	}
}

// wantInstalls checks how often an install or a setup has run. The command adds a line to $OUT/installs each time.
func (h *harness) wantInstalls(count int) {
	h.t.Helper()
	if got := strings.Count(h.out.Read("installs"), "\n"); got != count {
		h.t.Errorf("install ran %d times, not %d", got, count)
	}
}

func TestInstallRunsOnceForEachStateOfTheManifests(t *testing.T) {
	inEachSandbox(t, func(t *testing.T, h *harness) {
		h.environment.Install = "echo >> $OUT/installs; mkdir deps app/deps; sed s/^/v/ package.json | tee deps/lib app/deps/lib"
		const intact = "grep -x v1 deps/lib && grep -x v1 app/deps/lib && test ! -e deps/extra"
		var checks sync.WaitGroup
		for range 3 {
			checks.Go(func() { h.passes(intact) })
		}
		checks.Wait()
		for _, spoil := range []string{"echo x | tee deps/lib deps/extra", "rm -rf deps", "rm -rf app && mkdir app && echo 1 > app/main"} {
			h.passes(spoil)
			h.passes(intact)
		}
		h.repo.Commit("echo 2 > app/main")
		h.passes(intact, "git diff --quiet HEAD^ -- package.json")
		h.wantInstalls(1)

		h.repo.Commit("echo 2 > package.json")
		h.passes("grep -x v2 deps/lib")
		h.wantInstalls(2)

		_, _, err := h.worker.Pool.RemoveFree() // This deletes the installs too.
		must(t, err)
		h.passes("true") // The slots' numbers and folders are used again.
		h.wantInstalls(3)
		h.environment.Install = ""
		h.passes("test ! -e deps")
	})
}

func TestAnInstallNeverLeadsToOtherCode(t *testing.T) {
	for name, c := range map[string]struct{ install, check string }{
		"it names its workspace": {install: "mkdir deps; echo $PWD > deps/path", check: `grep 2 "$(cat deps/path)/app/main"`},
		"it builds the sources":  {install: "mkdir deps; sed s/^/v/ app/* > deps/all", check: "grep v2 deps/all"},
		"it links the sources":   {install: "mkdir -p deps/app; ln app/main deps/app", check: "grep 2 deps/app/main"},
		"it copies the sources":  {install: "mkdir deps; cp -r app deps", check: "grep 2 deps/app/main"},
	} {
		t.Run(name, func(t *testing.T) {
			inEachSandbox(t, func(_ *testing.T, h *harness) {
				h.environment.Install = c.install
				h.passes("true")
				h.repo.Commit("echo 2 > app/main")
				h.passes(c.check)
			})
		})
	}
}

func TestASetupThatBuildsOrCopiesTheSourcesRunsAgainWhenTheyChange(t *testing.T) {
	for setup, check := range map[string]string{
		"sed s/^/v/ app/* > bundle":  "grep v2 bundle",
		"cat app/* > $TMPDIR/schema": "grep 2 $TMPDIR/schema",
		"mkdir deps; cp -r app deps": "grep 2 deps/app/main",
	} {
		h := newHarness(t)
		h.repo.Commit("mkdir app; echo 1 > app/main")
		h.environment.Setup = "echo >> $OUT/installs; " + setup
		h.passes("true")
		h.repo.Commit("echo 2 > app/main")
		h.passes(check)
		h.passes(check)
		h.wantInstalls(2)
	}
}

func TestABuildFollowsNewSourcesAndIgnoresOtherFiles(t *testing.T) {
	inEachSandbox(t, func(_ *testing.T, h *harness) {
		h.repo.Commit("mkdir tools; echo 1 > tools/named")
		h.environment.Install = "mkdir deps; cat tools/named > deps/lib"
		h.environment.Setup = "echo >> $OUT/installs; cat app/* tools/named > bundle"
		h.passes("cat README.md app/main")
		h.repo.Commit("echo new > app/new")
		h.passes("grep new bundle", "git diff-index --quiet HEAD", "test ! app/main -nt bundle")
		h.repo.Commit("echo more >> README.md; mkdir docs; touch docs/page tools/other")
		h.passes("grep new bundle")
		h.wantInstalls(2) // The setup ran for the first check, and again for app/new.
	})
}

func TestTheProofRunsTheOldCodeThatAStepBuilds(t *testing.T) {
	const build, check = "mkdir deps; cat app/*.py > deps/all", "sh tests/limit.sh"
	for _, step := range []string{"install", "setup"} {
		t.Run(step, func(t *testing.T) {
			inEachSandbox(t, func(t *testing.T, h *harness) {
				h.environment.Setup = build
				if step == "install" {
					h.environment.Install, h.environment.Setup = build, ""
				}
				base := h.repo.Commit("echo 'limit = 10' > app/limit.py")
				at := h.repo.Commit("echo 'limit = 50' > app/limit.py; mkdir tests; echo 'grep 50 deps/all' > tests/limit.sh")
				job := &core.ProofJob{Base: base, At: core.Point{Commit: at}, NewBehaviour: true, FaultTime: time.Minute}
				job.Verification = []string{check}
				got := h.job(t.Context(), core.Job{ID: "proof.1", Proof: job}).Proof
				if len(got.FailedOnOldCode) != 1 || len(got.Faults.Untested) > 0 {
					t.Errorf("want the check to fail on the old code, and no untested fault, got %+v", got)
				}
			})
		})
	}
}

func TestAnAgentThatStartedEarlyGetsTheInstall(t *testing.T) {
	inEachSandbox(t, func(t *testing.T, h *harness) {
		h.workspace.Head, h.workspace.Files = h.repo.Head(), h.repo.Head()
		h.environment.Install = "mkdir deps; echo lib > deps/lib; echo built >> README.md"
		agent := h.executor(`{run: {command: "cp deps/lib copied"}}`)
		h.keepRunning(agent)
		h.until(func() bool { return h.worker.workspaces[h.workspace.Owner] != nil })
		end := h.turn(agent, time.Minute, time.Minute)
		if end.Snapshot == nil || len(end.Snapshot.Changes) != 1 || end.Snapshot.Changes[0].Path != "copied" {
			t.Errorf("want a snapshot whose only change is the file copied, got %+v", end)
		}
	})
}

func TestATeardownThatWasCutShortIsRunByTheNextWorker(t *testing.T) {
	h := newHarness(t)
	t.Setenv("OUT", h.out.Path)
	h.environment.Setup, h.environment.Teardown = "true", "echo $MUSTER_TRACE_ID > $OUT/torn-down"
	h.worker.Close() // A worker that is closed cuts the teardown of the next check short.
	h.passes("true")
	h.out.Sh("rm -f torn-down")

	next := New(h.worker.Config)
	must(t, next.Sweep(func(string) bool { return false }))
	next.sweeping.Wait()
	if got := h.out.Read("torn-down"); got != string(trace)+"\n" || next.Pool.List()[0].Owner != "" {
		t.Errorf("want the run's id and a free slot, but the teardown wrote %q and the pool is %+v",
			got, next.Pool.List())
	}
}

// The harness has no sandbox, so its checks share the machine's network.
func TestChecksOnTheMachinesNetworkRunOneAtATime(t *testing.T) {
	h := newHarness(t)
	var checks sync.WaitGroup
	for range 3 {
		// The folder stands for a port, which only one process can have. The git commands take long enough for the
		// checks to overlap if there were no lock.
		checks.Go(func() { h.passes("mkdir $OUT/port && git log >/dev/null && git status && rmdir $OUT/port") })
	}
	checks.Wait()
}

func TestHooksJudgeTheStagedChange(t *testing.T) {
	inEachSandbox(t, func(t *testing.T, h *harness) {
		h.repo.Sh(`git config core.hooksPath .hooks/_; mkdir -p .hooks/_; echo '*' > .hooks/_/.gitignore
			printf '#!/bin/sh\n. "$(dirname "$0")/../$(basename "$0")"' | tee .hooks/_/pre-commit .hooks/_/commit-msg
			chmod +x .hooks/_/*; echo '! git diff --cached | grep INTERNAL' > .hooks/pre-commit
			echo 'grep ^Start "$1"' > .hooks/commit-msg; git add .; git commit -qn -m Hooks`)
		base := h.repo.Head()
		h.repo.Sh("echo INTERNAL > a; git add a; git commit -qn -m Work")
		for _, c := range []struct {
			at      core.Commit
			message string
			want    [2]bool // want says whether pre-commit and commit-msg pass.
		}{
			{at: base, want: [2]bool{true, true}},
			{at: base, message: "Wrong", want: [2]bool{true, false}},
			{at: h.repo.Head(), message: "Start it", want: [2]bool{false, true}},
		} {
			got := h.job(t.Context(), core.Job{ID: "check.1", Check: &core.CheckJob{
				At:       core.Point{Commit: c.at},
				Commands: []string{"git hook run pre-commit", "git hook run commit-msg"},
				Hooks:    &core.HookInput{Parent: base, Message: c.message},
			}}).Checks
			if [2]bool{got[0].Passed, got[1].Passed} != c.want {
				t.Errorf("with the message %q, want the passes %v, got %+v", c.message, c.want, got)
			}
		}
	})
}
