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

// Under faultRules, the first executor of task a writes its machine's name to the file "holder". It has reported by
// then, but stays in its turn until the test creates the file "go". In any other turn, an executor writes its task's
// file if that is missing, and otherwise creates the file "kept".
const faultRules = `
- role: executor
  task: a
  reason: assignment
  steps:
  - run: {command: "echo a >> a.txt; echo $PPID > @/pid"}
  - ` + reportStep + `
  - run: {command: "echo $MACHINE > @/holder"}
  - await: "@/go"
  - call: {tool: write_note, args: {name: late, text: Late.}}
- role: executor
  steps:
  - run: {command: "test -e ${task}.txt && echo kept > @/kept || echo ${task} > ${task}.txt"}
  - ` + reportStep

const faultTasks = "[{id: a, title: A}, {id: b, title: B, depends_on: [a], verification_commands: [test -e a.txt]}]"

// afterFault starts a run on a pool, and causes a fault in the middle of a turn. holder is the worker that has that
// turn. The run's result must be the same for every fault.
func afterFault(t *testing.T, lease time.Duration, fault func(h *harness, holder string)) (*harness, *core.Run) {
	t.Parallel()
	h := newHarness(t, lease, faultRules)
	h.addWorker("one", 2)
	h.addWorker("two", 2)
	h.start(sharedPIDs, faultTasks)
	fault(h, h.awaitFile("holder"))
	run := h.finish(0)
	equal(t, "files", h.files(run), "a.txt:a\nb.txt:b")
	return h, run
}

// sharedPIDs are the settings under which the pid that an agent writes down is the one that the test sees.
const sharedPIDs = "sandbox: off"

func (h *harness) awaitAgentGone() {
	pid, err := strconv.Atoi(h.awaitFile("pid"))
	must(h.t, err)
	h.waitUntil("the agent has been stopped", func() bool { return syscall.Kill(pid, 0) != nil })
}

func TestWorkerKilled(t *testing.T) {
	var killed string
	h, run := afterFault(t, shortLease, func(h *harness, holder string) {
		killed = holder
		signalAndWait(h.workers[holder].Cmd, syscall.SIGKILL)
		h.awaitAgentGone()
	})
	contains(t, h.transcript(), "The worker "+killed+" lost its lease")
	if host := run.Agent("exec_code-1").Host; host == killed || host == "" {
		t.Errorf("the task was finished on %q, want the worker that was not killed", host)
	}
}

func TestLinkCut(t *testing.T) {
	_, run := afterFault(t, shortLease, func(h *harness, holder string) {
		link := h.workers[holder].link
		link.cut.Lock()
		defer link.cut.Unlock()
		h.Write("go", "") // The agent's tool call is sent now, and arrives after the lease is lost.
		h.awaitAgentGone()
		h.waitUntil("task a is merged", func() bool { return h.run().Task("a").Merged != nil })
	})
	equal(t, "notes", len(run.Notes), 0)
}

func TestServerRestarted(t *testing.T) {
	_, run := afterFault(t, longLease, func(h *harness, _ string) {
		h.broker.stop()
		h.Write("go", "")
		h.broker.start()
	})
	equal(t, "turns", run.Agent("exec_code-1").Turns, 1)
	equal(t, "notes", len(run.Notes), 1)
}

func TestCoordinatorKilled(t *testing.T) {
	h, _ := afterFault(t, longLease, func(h *harness, _ string) {
		signalAndWait(h.daemon, syscall.SIGKILL)
		h.startDaemon()
		h.command(core.Resume{})
		h.awaitAgentGone()
	})
	equal(t, "the edits of the interrupted turn", h.Read("kept"), "kept\n")
}

func TestLeavingWorkerHandsItsWorkBack(t *testing.T) {
	_, run := afterFault(
		t,
		longLease,
		func(h *harness, holder string) { signalAndWait(h.workers[holder].Cmd, syscall.SIGTERM) },
	)
	equal(t, "turns", run.Agent("exec_code-1").Turns, 1)
}

// The task goes from one worker to another and back, and its workspace is never filled anew meanwhile.
func TestWorkspaceThatComesBackIsNotStale(t *testing.T) {
	t.Parallel()
	h := newHarness(t, shortLease, `
- role: executor
  steps:
  - run: {command: "echo $MACHINE >> a.txt; echo $MACHINE > @/on-$MACHINE"}
  - await: "@/go"
  - `+reportStep)
	h.addWorker("one", 1)
	h.start("", "[{id: a, title: A}]")
	h.awaitFile("on-one")
	h.workers["one"].link.cut.Lock()
	h.addWorker("two", 1)
	h.awaitFile("on-two")
	h.workers["one"].link.cut.Unlock()
	signalAndWait(h.workers["two"].Cmd, syscall.SIGTERM)
	h.Write("go", "")
	// The first line that "one" wrote was lost with its lease. It wrote another after "two" had left.
	equal(t, "lines", strings.ReplaceAll(h.files(h.finish(0)), "a.txt:", ""), "two\none")
}

func TestNoWorkerHasTheProvider(t *testing.T) {
	t.Parallel()
	h := newHarness(t, shortLease/2, "\n- {role: executor, steps: [{write: {path: a.txt, text: a}}, "+reportStep+"]}")
	h.start(`checks: ['echo $MACHINE >> "$HARNESS/checked"']`, "[{id: a, title: A}]")
	h.awaitFile("checked")
	h.addWorkerTo(h.cluster, "other", 1, "another")
	item := h.awaitItem()
	equal(t, "cause", item.Cause, core.HaltProvider)
	contains(t, item.Detail, "no worker has the provider scripted", "muster worker --nats "+h.cluster.NATS)
	contains(t, h.transcript(), "Waiting for a worker: no worker has the provider scripted")
	contains(t, h.Read("checked"), "coordinator")
}

func TestAHaltNamesTheWorkerThatIsAtFault(t *testing.T) {
	t.Parallel()
	h := newHarness(t, longLease, "")
	h.addWorker("one", 1)
	h.Sh("echo '#!/no/such/node' > broken; chmod +x broken")
	h.start(
		"providers: {scripted: {command: [sh]}, other: {command: ["+h.Path+"/broken]}}\nagents: {exec_code: {provider: other}}",
		"[{id: a, title: A}]",
	)
	contains(t, h.awaitItem().Title, "on the worker one")
}

func TestAFullDiskStopsOnlyItsWorker(t *testing.T) {
	t.Parallel()
	smallDisk := func(dir string) []string {
		return []string{"unshare", "-rm", "sh", "-c", `mount -t tmpfs -o size=8m none "$0" && exec "$@"`, dir}
	}
	if err := exec.Command("env", append(smallDisk(t.TempDir()), "true")...).Run(); err != nil {
		t.Skip("a small disk cannot be mounted here:", err)
	}
	h := newHarness(t, longLease, `
- role: executor
  steps: [{run: {command: "test $MACHINE = roomy || head -c 9000000 /dev/urandom > big; echo $MACHINE > a.txt"}}, `+reportStep+`]`)
	h.Sh("mkdir state-small")
	h.wrapper = smallDisk(h.Path + "/state-small")
	h.addWorker("small", 1)
	h.start("sandbox: off", "[{id: a, title: A}]")
	h.waitUntil("the worker is listed as full", func() bool {
		members, _ := cluster.Members(t.Context(), h.cluster)
		return len(members) == 1 && members[0].DiskFull
	})
	h.wrapper = nil
	h.addWorker("roomy", 1)
	equal(t, "files", h.files(h.finish(0)), "a.txt:roomy")
	contains(t, h.transcript(), "The disk of the worker small is full.")
}
