package export

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/core/coretest"
	"github.com/muster/muster/runtime/transcript"
	"github.com/muster/muster/runtime/workspace"
	"github.com/muster/muster/storage"
)

var startTime = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

// harness is a real store and repository, with a run whose log the test writes.
type harness struct {
	testing.TB
	Source
	dir     string
	run     *core.Run
	pending []storage.Event
}

func newHarness(t testing.TB) *harness {
	h := &harness{TB: t, dir: t.TempDir(), Source: Source{Trace: "0af7651916cd43dd8448eb211c80319c", Version: "1.2.3"}}
	h.run = core.New(h.Trace)
	h.git("init", "-q")
	h.commit("", map[string]string{"old.txt": "1\n2\n3\n4\n5\n6\n7\n8\n"})
	var err error
	h.Repo, err = workspace.Open(t.Context(), h.dir)
	h.must(err)
	h.Store, err = storage.Open(filepath.Join(t.TempDir(), "store"))
	h.must(err)
	t.Cleanup(func() { h.must(h.Store.Close()) })
	return h
}

func (h *harness) must(err error) {
	h.Helper()
	if err != nil {
		h.Fatal(err)
	}
}

func (h *harness) git(args ...string) string {
	settings := []string{"-c", "user.name=Ada", "-c", "user.email=ada@example.com", "-c", "maintenance.auto=false"}
	cmd := exec.Command("git", append(settings, args...)...)
	cmd.Dir, cmd.Env = h.dir, []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	out, err := cmd.CombinedOutput()
	if err != nil {
		h.Fatalf("git %v: %v: %s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (h *harness) head() core.Point {
	commit, tree, _ := strings.Cut(h.git("rev-parse", "HEAD", "HEAD^{tree}"), "\n")
	return core.Point{Commit: core.Commit(commit), Tree: core.Tree(tree)}
}

// commit commits files on top of parent, or of HEAD if parent is empty. A file whose text is empty is removed.
func (h *harness) commit(parent core.Commit, files map[string]string) core.Point {
	if parent != "" {
		h.git("checkout", "-q", "--detach", string(parent))
	}
	for name, content := range files {
		if path := filepath.Join(h.dir, name); content == "" {
			h.must(os.Remove(path))
		} else {
			h.must(errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)))
		}
	}
	h.git("add", ".")
	h.git("commit", "-q", "--allow-empty", "-m", fmt.Sprint(h.run.Seq))
	return h.head()
}

// eventTypes gives the stored name of each fact that the tests use, by the name of its Go type.
var eventTypes = map[string]core.EventType{
	"ProofJudged":       "proof.judged",
	"ArtifactStored":    "artifact.stored",
	"RunStarted":        "run.started",
	"RunEnded":          "run.ended",
	"PlanApproved":      "plan.approved",
	"TaskStarted":       "task.started",
	"AgentCreated":      "agent.hired",
	"AttemptStarted":    "attempt.started",
	"TurnStarted":       "turn.started",
	"TurnEnded":         "turn.ended",
	"AttemptSubmitted":  "attempt.submitted",
	"MergeQueued":       "merge.queued",
	"TaskMerged":        "task.merged",
	"TaskEnded":         "task.ended",
	"BranchMoved":       "branch.moved",
	"TaskTakenOver":     "task.taken_over",
	"TaskHandedBack":    "task.handed_back",
	"JobStarted":        "job.started",
	"JobEnded":          "job.ended",
	"TaskRebased":       "task.rebased",
	"ReviewSubmitted":   "review.submitted",
	"MessageSent":       "message.sent",
	"MemoryWritten":     "memory.written",
	"DecisionRecorded":  "decision.recorded",
	"PermissionDecided": "permission.decided",
	"TaskUpdated":       "task.updated",
	"TaskStepped":       "task.stepped",
	"TaskCreated":       "task.created",
}

// event returns an event whose time is seq seconds after startTime.
func event(seq core.Seq, task core.TaskID, agent core.AgentID, f core.Fact) core.Event {
	return core.Event{
		Seq:   seq,
		Time:  startTime.Add(time.Duration(seq) * time.Second),
		Actor: core.Muster,
		Task:  task,
		Agent: agent,
		Data:  f,
		Type:  eventTypes[strings.TrimPrefix(fmt.Sprintf("%T", f), "core.")],
	}
}

func (h *harness) emit(task core.TaskID, agent core.AgentID, facts ...core.Fact) {
	for _, f := range facts {
		e := event(h.run.Seq+1, task, agent, f)
		e.Trace = h.Trace
		h.store(e)
	}
}

// store applies an event to h.run. The event reaches the store at the next flush.
func (h *harness) store(e core.Event) {
	data, err := json.Marshal(e)
	h.must(errors.Join(err, h.run.Apply(e)))
	h.pending = append(h.pending, storage.Event{Seq: uint64(e.Seq), Data: data})
}

func (h *harness) flush() {
	h.must(h.Store.Commit(storage.Batch{Trace: string(h.Trace), Events: h.pending}))
	h.pending = nil
}

func (h *harness) started(goal string) core.RunStarted {
	return core.RunStarted{
		Goal:     goal,
		Branch:   h.Trace.Branch(),
		Base:     core.Base{Point: h.head()},
		Settings: coretest.Settings("team"),
	}
}

func (h *harness) start(tasks ...core.TaskID) {
	h.emit("", "", h.started("A goal"))
	var plan core.Plan
	for _, id := range tasks {
		plan.Tasks = append(plan.Tasks, core.TaskSpec{ID: id, Title: "Do " + string(id)})
	}
	h.emit("", "", core.PlanApproved{Plan: plan})
	h.flush()
}

// startAttempt starts an attempt by a new agent, which is named after its model.
func (h *harness) startAttempt(task core.TaskID, model string) {
	t := h.run.Task(task)
	if t.Stage == core.TaskPending {
		h.emit(task, "", core.TaskStarted{Base: h.run.Tip.Commit})
	}
	h.emit(
		task,
		core.AgentID(model),
		core.AgentCreated{Name: "code", Role: core.Executor, Backend: core.Backend{Provider: "one", Model: model}},
		core.AttemptStarted{Attempt: len(t.Attempts) + 1},
	)
}

// turn has a task's latest agent change its workspace.
func (h *harness) turn(task core.TaskID, files map[string]string) {
	t := h.run.Task(task)
	h.emit(
		task,
		t.Attempt().Agent,
		core.TurnStarted{Turn: 1},
		core.TurnEnded{
			Turn:     1,
			Outcome:  core.Finished,
			Snapshot: &core.Snapshot{Point: h.commit(t.Workspace().Files, files)},
		},
	)
}

func (h *harness) attempt(task core.TaskID, model string, files map[string]string) {
	h.startAttempt(task, model)
	h.turn(task, files)
	h.emit(task, "", core.AttemptSubmitted{})
}

// merge puts a task's files on the branch, which has not moved since its base.
func (h *harness) merge(task core.TaskID) {
	tree := h.run.Task(task).Workspace().Snapshot.Tree
	merged := core.Point{
		Commit: core.Commit(h.git("commit-tree", "-m", "Merge", "-p", string(h.run.Tip.Commit), string(tree))),
		Tree:   tree,
	}
	h.emit(task, "", core.MergeQueued{}, core.TaskMerged{Point: merged}, core.TaskEnded{Status: core.TaskDone})
}

// say appends entries to a transcript, with a separate write for each.
func (h *harness) say(stream string, entries ...transcript.Entry) {
	for _, e := range entries {
		h.must(h.Store.Append(string(h.Trace), stream, transcript.Append(nil, e)))
	}
}

func (h *harness) export(format string) []byte {
	h.Helper()
	h.flush()
	var out bytes.Buffer
	h.must(Write(h.Context(), &out, format, h.Source))
	return out.Bytes()
}

func (h *harness) bundle() *Bundle {
	h.Helper()
	b, err := openBytes(h, h.export("bundle"))
	h.must(err)
	return b
}

func openBytes(t testing.TB, data []byte) (*Bundle, error) {
	path := filepath.Join(t.TempDir(), "run.muster")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	b, err := OpenBundle(path)
	if err == nil {
		t.Cleanup(func() { _ = b.Close() })
	}
	return b, err
}

// format1 is the bundle of a run of scripted agents. runtime/daemon/format1_make_test.go has their script, which is the
// origin of the texts that the tests expect.
const format1 = "testdata/format1/run.muster"

// harnessFromBundle returns a harness that holds the events of the run in the committed bundle, up to and including
// the first for which last is true. If last is nil, it holds them all.
func harnessFromBundle(t testing.TB, last func(core.Event) bool) *harness {
	h := newHarness(t)
	b, err := OpenBundle(format1)
	h.must(err)
	defer b.Close()
	for e, err := range b.Events(t.Context()) {
		h.must(err)
		h.Trace = e.Trace
		h.store(e)
		if last != nil && last(e) {
			break
		}
	}
	return h
}

func wantAll(t *testing.T, got string, want ...string) {
	t.Helper()
	for _, s := range want {
		if !strings.Contains(got, s) {
			t.Errorf("there is no %q in:\n%.6000s", s, got)
		}
	}
}
