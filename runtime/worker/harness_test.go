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
		goleak.VerifyTestMain(m)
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
	r := &harness{
		t:           t,
		repo:        gittest.New(t),
		out:         gittest.Folder(t),
		environment: core.Environment{Timeout: time.Minute, Unconfined: true},
	}
	repo, err := workspace.Open(t.Context(), r.repo.Path)
	must(t, err)
	pool, err := workspace.OpenPool(repo, t.TempDir())
	must(t, err)
	r.worker, r.tools = New(
		Config{Repo: repo, Pool: pool, Host: r, Homes: agenthome.NewStore(t.TempDir())},
	), tools.NewServer(
		r,
		"test",
	)
	r.workspace = core.WorkspaceSpec{
		Owner: string(trace) + " task-1",
		Head:  r.repo.Head(),
		Files: r.repo.Head(),
		Epoch: 1,
		Kept:  true,
	}
	server := httptest.NewServer(r.tools)
	r.url = server.URL
	t.Cleanup(server.Close)
	t.Cleanup(func() { r.worker.StopServices(trace) })
	return r
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (r *harness) Do(context.Context, core.TraceID, core.Input) (core.Reply, error) {
	return core.Reply{}, nil
}

func (r *harness) Ask(ctx context.Context, _ core.TraceID, in core.Input) (core.Answer, error) {
	return core.Answer{Option: r.ask(ctx, in.Command)}, nil
}

func (r *harness) RegisterAgent(caller tools.Caller) (ToolAccess, error) {
	pass := r.tools.Register(caller)
	return ToolAccess{r.url, pass.Token, pass.Listed, pass.Revoke}, nil
}

func (r *harness) Append(core.TraceID, string, []byte) error { return nil }

func (r *harness) Watched(core.TraceID, string) bool { return true }

func (r *harness) PutArtifact(from io.Reader) (core.ArtifactID, int64, error) {
	size, err := io.Copy(io.Discard, from)
	return "log", size, err
}

func (r *harness) perform(ctx context.Context, e core.Effect) core.Command {
	e.Trace, e.Environment = trace, r.environment
	env := []string{
		"PATH=" + os.Getenv("PATH"),
		"HOME=" + os.Getenv("HOME"),
		"OUT=" + r.out.Path,
		"GORACE=atexit_sleep_ms=0",
	}
	return r.worker.Perform(ctx, env, e)
}

// executor describes the process of an agent that takes these steps at every prompt.
func (r *harness) executor(steps string) *core.Process {
	self, err := os.Executable()
	must(r.t, err)
	return &core.Process{Key: steps, Agent: "exec-1", Role: core.Executor, Workspace: r.workspace,
		Provider: core.Provider{Command: []string{self, "agent", "rules: [{steps: [" + steps + "]}]"}}}
}

func (r *harness) turn(s *core.Process, timeout, stall time.Duration) core.TurnEnded {
	prompt := &core.Prompt{Turn: 1, Timeout: timeout, Stall: stall, Brief: core.Brief{Role: s.Role, Reason: core.Reminder}}
	return r.perform(r.t.Context(), core.Effect{Process: s, Prompt: prompt}).(core.TurnEnded)
}

// keepRunning keeps an agent's process alive until stop is called, as a run does between turns.
func (r *harness) keepRunning(s *core.Process) (stop func()) {
	ctx, cancel := context.WithCancel(r.t.Context())
	var running sync.WaitGroup
	running.Go(func() { r.perform(ctx, core.Effect{Process: s}) })
	r.until(func() bool { return r.worker.sessions[s.Key] != nil })
	stop = func() { cancel(); running.Wait() }
	r.t.Cleanup(stop)
	return stop
}

// until waits until a condition on the worker is true.
func (r *harness) until(holds func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		r.worker.mu.Lock()
		held := holds()
		r.worker.mu.Unlock()
		if held {
			return
		}
	}
	r.t.Fatal("it did not happen")
}

func (r *harness) job(ctx context.Context, job core.Job) core.JobEnded {
	r.t.Helper()
	end, ok := r.perform(ctx, core.Effect{Job: &job}).(core.JobEnded)
	if !ok || end.Error != "" {
		r.t.Fatalf("the job ended with %+v", end)
	}
	return end
}

func (r *harness) check(commands ...string) []core.CheckResult {
	r.t.Helper()
	return r.job(
		r.t.Context(),
		core.Job{ID: "check.1", Check: &core.CheckJob{At: core.Point{Commit: r.repo.Head()}, Commands: commands}},
	).Checks
}

func (r *harness) release(ctx context.Context) *core.Snapshot {
	r.t.Helper()
	return r.job(
		ctx,
		core.Job{ID: "release.1", Snapshot: &core.SnapshotJob{Workspace: r.workspace, Release: true}},
	).Snapshot
}

func (r *harness) openForUser(ctx context.Context) (string, error) {
	dir, _, err := r.worker.OpenForUser(ctx, core.Effect{Trace: trace, Environment: r.environment}, r.workspace)
	return dir, err
}

// alive reports whether the process that wrote its id in a file of $OUT is still running.
func (r *harness) alive(file string) bool {
	return r.out.Sh("kill -0 "+strings.TrimSpace(r.out.Read(file))+" 2>/dev/null && echo yes || true") == "yes"
}
