package worker

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/muster/muster/acp/scripted"
	"github.com/muster/muster/runtime/agenthome"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/tools"
	"github.com/muster/muster/runtime/workspace"
	"github.com/muster/muster/runtime/workspace/gittest"
)

// TestMain runs the tests. With the arguments "agent" and a script, the binary acts as a scripted agent instead.
func TestMain(m *testing.M) {
	if len(os.Args) != 3 || os.Args[1] != "agent" {
		goleak.VerifyTestMain(m) // This exits the process.
	}
	script, err := scripted.Parse([]byte(os.Args[2]))
	if err == nil {
		err = scripted.Serve(context.Background(), script, io.TeeReader(os.Stdin, writerFunc(ignoreCancel)), os.Stdout)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// ignoreCancel makes an agent with IGNORE_CANCEL in its environment close its output when it is cancelled, and
// keep running.
func ignoreCancel(heard []byte) {
	if os.Getenv("IGNORE_CANCEL") != "" && bytes.Contains(heard, []byte("session/cancel")) {
		os.Stdout.Close()
		time.Sleep(time.Hour)
	}
}

const trace core.TraceID = "0123456789abcdef0123456789abcdef"

// harness is a worker on a real repository, and the coordinator that it reports to.
type harness struct {
	tools.Backend // This stays nil, because no script here calls a tool.

	t           testing.TB
	worker      *Worker
	repo        gittest.Dir
	out         gittest.Dir // Every child process finds this folder in $OUT.
	environment core.Environment
	workspace   core.WorkspaceSpec // workspace describes a task's workspace.
	tools       *tools.Server
	url         string
	ask         func(context.Context, core.Command) core.Option
}

func newHarness(t testing.TB) *harness {
	h := &harness{
		t:           t,
		repo:        gittest.New(t),
		out:         gittest.Folder(t),
		environment: core.Environment{Timeout: time.Minute, Unconfined: true},
	}
	repo, err := workspace.Open(t.Context(), h.repo.Path)
	must(t, err)
	pool, err := workspace.OpenPool(repo, t.TempDir())
	must(t, err)
	h.worker = New(Config{Repo: repo, Pool: pool, Host: h, Homes: agenthome.NewStore(t.TempDir())})
	h.tools = tools.NewServer(h, "test")
	h.workspace = core.WorkspaceSpec{
		Owner:         string(trace) + " task-1",
		Head:          h.repo.Head(),
		Files:         h.repo.Head(),
		Epoch:         1,
		BelongsToTask: true,
	}
	server := httptest.NewServer(h.tools)
	h.url = server.URL
	t.Cleanup(server.Close)
	t.Cleanup(func() { h.worker.StopServices(trace) })
	return h
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (h *harness) Do(context.Context, core.TraceID, core.Input) (core.Reply, error) {
	return core.Reply{}, nil
}

func (h *harness) Ask(ctx context.Context, _ core.TraceID, in core.Input) (core.Answer, error) {
	return core.Answer{Option: h.ask(ctx, in.Command)}, nil
}

func (h *harness) RegisterAgent(caller tools.Caller) (ToolAccess, error) {
	pass := h.tools.Register(caller)
	return ToolAccess{h.url, pass.Token, pass.Listed, pass.Revoke}, nil
}

func (h *harness) Append(core.TraceID, string, []byte) error { return nil }

func (h *harness) Watched(core.TraceID, string) bool { return true }

func (h *harness) PutArtifact(from io.Reader) (core.ArtifactID, int64, error) {
	size, err := io.Copy(io.Discard, from)
	return "log", size, err
}

func (h *harness) perform(ctx context.Context, e core.Effect) core.Command {
	e.Trace, e.Environment = trace, h.environment
	env := []string{
		"PATH=" + os.Getenv("PATH"),
		"HOME=" + os.Getenv("HOME"),
		"OUT=" + h.out.Path,
		// Without this, the race detector makes each scripted agent sleep for a second before it exits.
		"GORACE=atexit_sleep_ms=0",
	}
	return h.worker.Perform(ctx, env, e)
}

// executor describes the process of an agent that takes these steps at every prompt.
func (h *harness) executor(steps string) *core.Process {
	self, err := os.Executable()
	must(h.t, err)
	return &core.Process{Key: steps, Agent: "exec-1", Role: core.Executor, Workspace: h.workspace,
		Provider: core.Provider{Command: []string{self, "agent", "rules: [{steps: [" + steps + "]}]"}}}
}

func (h *harness) turn(s *core.Process, timeout, stall time.Duration) core.TurnEnded {
	prompt := &core.Prompt{Turn: 1, Timeout: timeout, Stall: stall, Brief: core.Brief{Role: s.Role, Reason: core.Reminder}}
	return h.perform(h.t.Context(), core.Effect{Process: s, Prompt: prompt}).(core.TurnEnded)
}

// keepRunning keeps an agent's process alive until stop is called, as a run does between turns.
func (h *harness) keepRunning(s *core.Process) (stop func()) {
	ctx, cancel := context.WithCancel(h.t.Context())
	var running sync.WaitGroup
	running.Go(func() { h.perform(ctx, core.Effect{Process: s}) })
	h.until(func() bool { return h.worker.sessions[s.Key] != nil })
	stop = func() { cancel(); running.Wait() }
	h.t.Cleanup(stop)
	return stop
}

// until waits until a condition on the worker is true. It calls holds with the worker's lock held.
func (h *harness) until(holds func() bool) {
	h.t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		h.worker.mu.Lock()
		held := holds()
		h.worker.mu.Unlock()
		if held {
			return
		}
	}
	h.t.Fatal("the condition on the worker did not become true within a minute")
}

func (h *harness) job(ctx context.Context, job core.Job) core.JobEnded {
	h.t.Helper()
	end, ok := h.perform(ctx, core.Effect{Job: &job}).(core.JobEnded)
	if !ok || end.Error != "" {
		h.t.Fatalf("want a job that ends without an error, got %+v", end)
	}
	return end
}

func (h *harness) check(commands ...string) []core.CheckResult {
	h.t.Helper()
	return h.job(
		h.t.Context(),
		core.Job{ID: "check.1", Check: &core.CheckJob{At: core.Point{Commit: h.repo.Head()}, Commands: commands}},
	).Checks
}

func (h *harness) release(ctx context.Context) *core.Snapshot {
	h.t.Helper()
	return h.job(
		ctx,
		core.Job{ID: "release.1", Snapshot: &core.SnapshotJob{Workspace: h.workspace, Release: true}},
	).Snapshot
}

func (h *harness) openForUser(ctx context.Context) (string, error) {
	dir, _, err := h.worker.OpenForUser(ctx, core.Effect{Trace: trace, Environment: h.environment}, h.workspace)
	return dir, err
}

// alive reports whether the process that wrote its id in a file of $OUT is still running.
func (h *harness) alive(file string) bool {
	return h.out.Sh("kill -0 "+strings.TrimSpace(h.out.Read(file))+" 2>/dev/null && echo yes || true") == "yes"
}
