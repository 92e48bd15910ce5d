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

var epoch = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

// harness is a real store and repository, with a run whose log the test writes.
type harness struct {
	testing.TB
	Source
	dir     string
	run     *core.Run
	pending []storage.Event
}

func newHarness(t testing.TB) *harness {
	g := &harness{TB: t, dir: t.TempDir(), Source: Source{Trace: "0af7651916cd43dd8448eb211c80319c", Version: "1.2.3"}}
	g.run = core.New(g.Trace)
	g.git("init", "-q")
	g.commit("", map[string]string{"old.txt": "1\n2\n3\n4\n5\n6\n7\n8\n"})
	var err, failed error
	g.Repo, err = workspace.Open(t.Context(), g.dir)
	g.Store, failed = storage.Open(filepath.Join(t.TempDir(), "store"))
	g.check(errors.Join(err, failed))
	t.Cleanup(func() { g.check(g.Store.Close()) })
	return g
}

func (g *harness) check(err error) {
	g.Helper()
	if err != nil {
		g.Fatal(err)
	}
}

func (g *harness) git(args ...string) string {
	cmd := exec.Command(
		"git",
		append(
			[]string{"-c", "user.name=Ada", "-c", "user.email=ada@example.com", "-c", "maintenance.auto=false"},
			args...)...)
	cmd.Dir, cmd.Env = g.dir, []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	out, err := cmd.CombinedOutput()
	if err != nil {
		g.Fatalf("git %v: %v: %s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (g *harness) head() core.Point {
	commit, tree, _ := strings.Cut(g.git("rev-parse", "HEAD", "HEAD^{tree}"), "\n")
	return core.Point{Commit: core.Commit(commit), Tree: core.Tree(tree)}
}

// commit writes files on top of a commit. An empty text removes one.
func (g *harness) commit(parent core.Commit, files map[string]string) core.Point {
	if parent != "" {
		g.git("checkout", "-q", "--detach", string(parent))
	}
	for name, content := range files {
		if path := filepath.Join(g.dir, name); content == "" {
			g.check(os.Remove(path))
		} else {
			g.check(errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)))
		}
	}
	g.git("add", ".")
	g.git("commit", "-q", "--allow-empty", "-m", fmt.Sprint(g.run.Seq))
	return g.head()
}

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

func event(seq core.Seq, task core.TaskID, agent core.AgentID, f core.Fact) core.Event {
	return core.Event{
		Seq:   seq,
		Time:  epoch.Add(time.Duration(seq) * time.Second),
		Actor: core.Muster,
		Task:  task,
		Agent: agent,
		Data:  f,
		Type:  eventTypes[strings.TrimPrefix(fmt.Sprintf("%T", f), "core.")],
	}
}

func (g *harness) emit(task core.TaskID, agent core.AgentID, facts ...core.Fact) {
	for _, f := range facts {
		e := event(g.run.Seq+1, task, agent, f)
		e.Trace = g.Trace
		g.store(e)
	}
}

func (g *harness) store(e core.Event) {
	data, err := json.Marshal(e)
	g.check(errors.Join(err, g.run.Apply(e)))
	g.pending = append(g.pending, storage.Event{Seq: uint64(e.Seq), Data: data})
}

func (g *harness) flush() {
	g.check(g.Store.Commit(storage.Batch{Trace: string(g.Trace), Events: g.pending}))
	g.pending = nil
}

func (g *harness) started(goal string) core.RunStarted {
	return core.RunStarted{
		Goal:     goal,
		Branch:   g.Trace.Branch(),
		Base:     core.Base{Point: g.head()},
		Settings: coretest.Settings("team"),
	}
}

func (g *harness) start(tasks ...core.TaskID) {
	g.emit("", "", g.started("A goal"))
	var plan core.Plan
	for _, id := range tasks {
		plan.Tasks = append(plan.Tasks, core.TaskSpec{ID: id, Title: "Do " + string(id)})
	}
	g.emit("", "", core.PlanApproved{Plan: plan})
	g.flush()
}

// startAttempt starts an attempt by a new agent, which is named after its model.
func (g *harness) startAttempt(task core.TaskID, model string) {
	t := g.run.Task(task)
	if t.Stage == core.TaskPending {
		g.emit(task, "", core.TaskStarted{Base: g.run.Tip.Commit})
	}
	g.emit(
		task,
		core.AgentID(model),
		core.AgentCreated{Name: "code", Role: core.Executor, Backend: core.Backend{Provider: "one", Model: model}},
		core.AttemptStarted{Attempt: len(t.Attempts) + 1},
	)
}

// turn has a task's latest agent change its workspace.
func (g *harness) turn(task core.TaskID, files map[string]string) {
	t := g.run.Task(task)
	g.emit(
		task,
		t.Attempt().Agent,
		core.TurnStarted{Turn: 1},
		core.TurnEnded{
			Turn:     1,
			Outcome:  core.Finished,
			Snapshot: &core.Snapshot{Point: g.commit(t.Workspace().Files, files)},
		},
	)
}

func (g *harness) attempt(task core.TaskID, model string, files map[string]string) {
	g.startAttempt(task, model)
	g.turn(task, files)
	g.emit(task, "", core.AttemptSubmitted{})
}

// merge puts a task's files on the branch, which has not moved since its base.
func (g *harness) merge(task core.TaskID) {
	tree := g.run.Task(task).Workspace().Snapshot.Tree
	merged := core.Point{
		Commit: core.Commit(g.git("commit-tree", "-m", "Merge", "-p", string(g.run.Tip.Commit), string(tree))),
		Tree:   tree,
	}
	g.emit(task, "", core.MergeQueued{}, core.TaskMerged{Point: merged}, core.TaskEnded{Status: core.TaskDone})
}

// say appends each entry on its own.
func (g *harness) say(stream string, entries ...transcript.Entry) {
	for _, e := range entries {
		g.check(g.Store.Append(string(g.Trace), stream, transcript.Append(nil, e)))
	}
}

func (g *harness) export(format string) []byte {
	g.Helper()
	g.flush()
	var out bytes.Buffer
	g.check(Write(g.Context(), &out, format, g.Source))
	return out.Bytes()
}

func (g *harness) bundle() *Bundle {
	g.Helper()
	b, err := openBytes(g, g.export("bundle"))
	g.check(err)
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

const format1 = "testdata/format1/run.muster"

// harnessFromBundle returns a harness that holds the events of the run in the committed bundle, up to the first for
// which last is true.
func harnessFromBundle(t testing.TB, last func(core.Event) bool) *harness {
	g := newHarness(t)
	b, err := OpenBundle(format1)
	g.check(err)
	defer b.Close()
	for e, err := range b.Events(t.Context()) {
		g.check(err)
		g.Trace = e.Trace
		g.store(e)
		if last != nil && last(e) {
			break
		}
	}
	return g
}

func wantAll(t *testing.T, got string, want ...string) {
	t.Helper()
	for _, s := range want {
		if !strings.Contains(got, s) {
			t.Errorf("there is no %q in:\n%.6000s", s, got)
		}
	}
}
