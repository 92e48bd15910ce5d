package cluster_test

import (
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/muster/muster/runtime/cluster"
	"github.com/muster/muster/runtime/core"
)

const (
	shortLease = 3 * time.Second // A test that waits for a lease to expire uses this.
	longLease  = 30 * time.Second
)

// The first executor of task a says where it is, reports, and then stays in its turn until it is let go.
// An executor that resumes writes its file only if that is missing.
const faultRules = `
- role: executor
  task: a
  reason: assignment
  steps:
  - run: {command: "echo a >> a.txt; echo $PPID > @/pid"}
  - ` + report + `
  - run: {command: "echo $MACHINE > @/holder"}
  - await: "@/go"
  - call: {tool: write_note, args: {name: late, text: Late.}}
- role: executor
  steps:
  - run: {command: "test -e ${task}.txt && echo kept > @/kept || echo ${task} > ${task}.txt"}
  - ` + report

const faultTasks = "[{id: a, title: A}, {id: b, title: B, depends_on: [a], verification_commands: [test -e a.txt]}]"

// afterFault starts a run on a pool, and causes a fault in the middle of a turn. The run's result must be the same for
// every fault.
func afterFault(t *testing.T, lease time.Duration, fault func(w *harness, holder string)) (*harness, *core.Run) {
	t.Parallel()
	w := newHarness(t, lease, faultRules)
	w.addWorker("one", 2)
	w.addWorker("two", 2)
	w.start(sharedPIDs, faultTasks)
	fault(w, w.awaitFile("holder"))
	run := w.finish(0)
	equal(t, "files", w.files(run), "a.txt:a\nb.txt:b")
	return w, run
}

// sharedPIDs are the settings under which the pid that an agent writes down is the one that the test sees.
const sharedPIDs = "sandbox: off"

func (w *harness) awaitAgentGone() {
	pid, err := strconv.Atoi(w.awaitFile("pid"))
	check(w.t, err)
	w.until("the agent has been stopped", func() bool { return syscall.Kill(pid, 0) != nil })
}

func TestWorkerKilled(t *testing.T) {
	var killed string
	w, run := afterFault(t, shortLease, func(w *harness, holder string) {
		killed = holder
		end(w.workers[holder].Cmd, syscall.SIGKILL)
		w.awaitAgentGone()
	})
	contains(t, w.transcript(), "The worker "+killed+" lost its lease")
	if host := run.Agent("exec_code-1").Host; host == killed || host == "" {
		t.Errorf("the task was finished on %q", host)
	}
}

func TestLinkCut(t *testing.T) {
	_, run := afterFault(t, shortLease, func(w *harness, holder string) {
		link := w.workers[holder].link
		link.cut.Lock()
		defer link.cut.Unlock()
		w.Write("go", "") // The agent's tool call is sent now, and arrives after the lease is lost.
		w.awaitAgentGone()
		w.until("task a is merged", func() bool { return w.run().Task("a").Merged != nil })
	})
	equal(t, "notes", len(run.Notes), 0)
}

func TestServerRestarted(t *testing.T) {
	_, run := afterFault(t, longLease, func(w *harness, _ string) {
		w.broker.stop()
		w.Write("go", "")
		w.broker.start()
	})
	equal(t, "turns", run.Agent("exec_code-1").Turns, 1)
	equal(t, "notes", len(run.Notes), 1)
}

func TestCoordinatorKilled(t *testing.T) {
	w, _ := afterFault(t, longLease, func(w *harness, _ string) {
		end(w.daemon, syscall.SIGKILL)
		w.startDaemon()
		w.command(core.Resume{})
		w.awaitAgentGone()
	})
	equal(t, "the edits of the interrupted turn", w.Read("kept"), "kept\n")
}

func TestLeavingWorkerHandsItsWorkBack(t *testing.T) {
	_, run := afterFault(t, longLease, func(w *harness, holder string) { end(w.workers[holder].Cmd, syscall.SIGTERM) })
	equal(t, "turns", run.Agent("exec_code-1").Turns, 1)
}

// The task goes from one worker to another and back, and its workspace is never filled anew meanwhile.
func TestWorkspaceThatComesBackIsNotStale(t *testing.T) {
	t.Parallel()
	w := newHarness(t, shortLease, `
- role: executor
  steps:
  - run: {command: "echo $MACHINE >> a.txt; echo $MACHINE > @/on-$MACHINE"}
  - await: "@/go"
  - `+report)
	w.addWorker("one", 1)
	w.start("", "[{id: a, title: A}]")
	w.awaitFile("on-one")
	w.workers["one"].link.cut.Lock()
	w.addWorker("two", 1)
	w.awaitFile("on-two")
	w.workers["one"].link.cut.Unlock()
	end(w.workers["two"].Cmd, syscall.SIGTERM)
	w.Write("go", "")
	equal(t, "lines", strings.ReplaceAll(w.files(w.finish(0)), "a.txt:", ""), "two\none")
}

func TestNoWorkerHasTheProvider(t *testing.T) {
	t.Parallel()
	w := newHarness(t, shortLease/2, "\n- {role: executor, steps: [{write: {path: a.txt, text: a}}, "+report+"]}")
	w.start(`checks: ['echo $MACHINE >> "$WORLD/checked"']`, "[{id: a, title: A}]")
	w.awaitFile("checked")
	w.addWorkerTo(w.cluster, "other", 1, "another")
	item := w.awaitItem()
	equal(t, "cause", item.Cause, core.HaltProvider)
	contains(t, item.Detail, "no worker has the provider scripted", "muster worker --nats "+w.cluster.NATS)
	contains(t, w.transcript(), "Waiting for a worker: no worker has the provider scripted")
	contains(t, w.Read("checked"), "coordinator")
}

func TestAHaltNamesTheWorkerThatIsAtFault(t *testing.T) {
	t.Parallel()
	w := newHarness(t, longLease, "")
	w.addWorker("one", 1)
	w.Sh("echo '#!/no/such/node' > broken; chmod +x broken")
	w.start(
		"providers: {scripted: {command: [sh]}, other: {command: ["+w.Path+"/broken]}}\nagents: {exec_code: {provider: other}}",
		"[{id: a, title: A}]",
	)
	contains(t, w.awaitItem().Title, "on the worker one")
}

func TestAFullDiskStopsOnlyItsWorker(t *testing.T) {
	t.Parallel()
	smallDisk := func(dir string) []string {
		return []string{"unshare", "-rm", "sh", "-c", `mount -t tmpfs -o size=8m none "$0" && exec "$@"`, dir}
	}
	if err := exec.Command("env", append(smallDisk(t.TempDir()), "true")...).Run(); err != nil {
		t.Skip("a small disk cannot be mounted here:", err)
	}
	w := newHarness(t, longLease, `
- role: executor
  steps: [{run: {command: "test $MACHINE = roomy || head -c 9000000 /dev/urandom > big; echo $MACHINE > a.txt"}}, `+report+`]`)
	w.Sh("mkdir state-small")
	w.wrapper = smallDisk(w.Path + "/state-small")
	w.addWorker("small", 1)
	w.start("sandbox: off", "[{id: a, title: A}]")
	w.until("the worker is listed as full", func() bool {
		members, _ := cluster.Members(t.Context(), w.cluster)
		return len(members) == 1 && members[0].DiskFull
	})
	w.wrapper = nil
	w.addWorker("roomy", 1)
	equal(t, "files", w.files(w.finish(0)), "a.txt:roomy")
	contains(t, w.transcript(), "The disk of the worker small is full.")
}
