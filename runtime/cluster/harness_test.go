package cluster_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/cluster"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/sandbox"
	"github.com/muster/muster/runtime/workspace/gittest"
)

// approvingRules are the rules for scripted agents that approve of everything.
const approvingRules = `
- {role: reviewer, steps: [{call: {tool: submit_review, args: {verdict: approve, summary: Good., criteria: []}}}]}
- {role: guardian, steps: [{call: {tool: submit_review, args: {verdict: approve, summary: Good., criteria: []}}}]}
`

// reportStep is the step of a script with which an executor hands in its work.
const reportStep = `{call: {tool: report_to_parent, args: {summary: Done., success: true}}}`

// harness is a repository, its daemon and a pool of workers. Agents and checks find its folder in $HARNESS.
type harness struct {
	gittest.Dir
	t       testing.TB
	repo    gittest.Dir
	lease   time.Duration
	cluster core.Cluster
	broker  *broker
	daemon  *exec.Cmd
	client  *api.Client
	wrapper []string // Processes that start from now on run under this command.
	workers map[string]*workerProcess
}

type workerProcess struct {
	*exec.Cmd
	link *link
}

// newHarness returns a harness without workers. Its agents follow the given rules, in which @ stands for the harness's
// folder.
func newHarness(t testing.TB, lease time.Duration, rules string) *harness {
	h := &harness{Dir: gittest.Folder(t), t: t, lease: lease, broker: newBroker(t), workers: map[string]*workerProcess{}}
	h.cluster = core.Cluster{NATS: h.broker.link().url, TrustLocalUsers: true}
	h.Write("script.yaml", "rules:"+strings.ReplaceAll(rules, "@", h.Path)+approvingRules)
	h.Write("repo/README.md", "hello\n")
	h.repo = gittest.At(t, filepath.Join(h.Path, "repo"))
	h.git("init -q && git add . && git -c user.name=Ada -c user.email=ada@example.com commit -qm Start")
	paths := api.Paths{
		Repo:  h.repo.Path,
		Home:  filepath.Join(h.Path, "state"),
		State: filepath.Join(h.Path, "state", "repo"),
	}
	must(t, os.MkdirAll(paths.State, 0o700))
	h.client = api.NewClient(paths, filepath.Join(h.Path, "muster.yaml"))
	h.client.Caller.Env = h.env("coordinator")
	h.startDaemon()
	return h
}

func (h *harness) git(args string) string {
	h.t.Helper()
	return h.repo.Sh("export GIT_CONFIG_GLOBAL=/dev/null; git " + args)
}

func (h *harness) env(machine string) []string {
	home := filepath.Join(h.Path, "home-"+machine)
	must(h.t, os.MkdirAll(home, 0o700))
	return []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "MACHINE=" + machine, "HARNESS=" + h.Path,
		"LEASE=" + h.lease.String(), "GORACE=atexit_sleep_ms=0 halt_on_error=1"}
}

// spawn starts one of [programs] as if on the named machine, and waits until it prints that it is ready.
func (h *harness) spawn(machine, program string, arg []byte) *exec.Cmd {
	argv := slices.Concat(h.wrapper, []string{testBinary(h.t), program, string(arg)})
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Env, cmd.Stderr = h.env(machine), h.t.Output()
	out, err := cmd.StdoutPipe()
	must(h.t, err)
	must(h.t, cmd.Start())
	h.t.Cleanup(func() {
		signalAndWait(cmd, syscall.SIGTERM)
		if cmd.ProcessState.ExitCode() > 0 {
			h.t.Errorf("the %s on %s ended with %v", program, machine, cmd.ProcessState)
		}
	})
	_, err = bufio.NewReader(out).ReadString('\n')
	must(h.t, err)
	return cmd
}

func signalAndWait(cmd *exec.Cmd, signal syscall.Signal) {
	if cmd.Process.Signal(signal) == nil {
		_ = cmd.Wait() // The exit status is checked when the test ends.
	}
}

func (h *harness) startDaemon() {
	h.daemon = h.spawn("coordinator", "daemon", asJSON(h.t, h.client.Paths))
}

// addWorker adds a worker that has the provider "scripted".
func (h *harness) addWorker(name string, slots int) {
	link := h.broker.link()
	h.workers[name] = &workerProcess{
		Cmd:  h.addWorkerTo(core.Cluster{NATS: link.url, TrustLocalUsers: true}, name, slots, "scripted"),
		link: link,
	}
}

func (h *harness) addWorkerTo(pool core.Cluster, name string, slots int, provider string) *exec.Cmd {
	agent := core.Provider{Command: []string{testBinary(h.t), "agent", filepath.Join(h.Path, "script.yaml")}}
	machine := cluster.WorkerConfig{
		Name:      name,
		Slots:     slots,
		Cluster:   pool,
		Dir:       filepath.Join(h.Path, "state-"+name),
		Providers: map[string]core.Provider{provider: agent},
	}
	return h.spawn(name, "worker", asJSON(h.t, machine))
}

// start starts a run. settings are lines of muster.yaml, and tasks is a plan. Unless the settings say otherwise, the
// coordinator has no provider of its own.
func (h *harness) start(settings, tasks string) {
	h.t.Helper()
	if !strings.Contains(settings, "providers:") {
		settings += "\nproviders: {scripted: {command: [not-installed-here]}}"
	}
	// Agents write in the harness's folder. Landlock cannot allow that, since the checkout in it must stay hidden.
	const sandboxOff = false
	support, _ := sandbox.Probe(sandboxOff)
	switch {
	case strings.Contains(settings, "sandbox:"): // The test has chosen for itself.
	case support.Full():
		settings += fmt.Sprintf("\nsandbox: {write: [%q]}", h.Path)
	default:
		settings += "\nsandbox: off"
	}
	h.Write("muster.yaml", fmt.Sprintf("provider: scripted\ncluster: %s\n%s\n", asJSON(h.t, h.cluster), settings))
	_, err := api.Start.Do(
		h.t.Context(),
		h.client,
		api.StartRequest{Goal: "Write files", Plan: &api.File{Name: "plan.yaml", Data: []byte(tasks)}},
	)
	must(h.t, err)
}

func (h *harness) run() *core.Run {
	h.t.Helper()
	run, err := api.State.Do(h.t.Context(), h.client, api.RunRequest{})
	must(h.t, err)
	return run
}

func (h *harness) command(c core.Command) {
	h.t.Helper()
	_, err := h.client.Command(h.t.Context(), "", c)
	must(h.t, err)
}

func (h *harness) transcript() string {
	var all strings.Builder
	must(h.t, api.Transcript.Copy(h.t.Context(), h.client, api.TaskRequest{}, &all))
	return all.String()
}

func (h *harness) waitUntil(what string, holds func() bool) {
	h.t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			h.t.Fatalf("gave up waiting until %s:\n%s", what, h.transcript())
		}
	}
}

// awaitFile waits for an agent to write a file in the harness's folder, and returns the line in it.
func (h *harness) awaitFile(name string) (line string) {
	h.t.Helper()
	h.waitUntil(name+" is written", func() bool {
		content, _ := os.ReadFile(filepath.Join(h.Path, name))
		var whole bool
		line, whole = strings.CutSuffix(string(content), "\n")
		return whole
	})
	return line
}

func (h *harness) awaitItem() core.InboxEntry {
	h.t.Helper()
	var items []core.InboxEntry
	h.waitUntil("the inbox has an item", func() bool {
		items, _ = api.Inbox.Do(h.t.Context(), h.client, api.None{})
		return len(items) > 0
	})
	return items[0]
}

// finish waits for the run to be done. It checks that each task was merged once, and that there were no restarts and
// only the given number of extra attempts.
func (h *harness) finish(extraAttempts int) *core.Run {
	h.t.Helper()
	h.waitUntil("the run stops", func() bool {
		s, _ := api.Status.Do(h.t.Context(), h.client, api.RunRequest{})
		return s.State.Ended() || s.State == core.Blocked
	})
	status, err := api.Wait.Do(h.t.Context(), h.client, api.RunRequest{})
	must(h.t, err)
	if status.State != core.Done {
		h.t.Fatalf("the run is %s: %s\n%s", status.State, asJSON(h.t, h.run().Inbox), h.transcript())
	}
	run := h.run()
	for _, task := range run.Tasks {
		extraAttempts -= len(task.Attempts) - 1
	}
	restarted := slices.ContainsFunc(run.Agents, func(a *core.Agent) bool { return a.Restarts > 0 })
	if restarted || extraAttempts != 0 {
		h.t.Errorf("restarted: %v, want false; expected minus actual attempts: %d, want 0\n%s",
			restarted, extraAttempts, h.transcript())
	}
	equal(h.t, "commits", h.git("rev-list --count HEAD.."+run.Branch), fmt.Sprint(len(run.Tasks)))
	return run
}

// files returns each line that the run added, with the name of its file in front.
func (h *harness) files(run *core.Run) string {
	return strings.ReplaceAll(h.git("grep -I . "+run.Branch+" -- ':!README.md'"), run.Branch+":", "")
}

func testBinary(t testing.TB) string {
	path, err := os.Executable()
	must(t, err)
	return path
}

func asJSON[T any](t testing.TB, value T) []byte {
	data, err := json.Marshal(value)
	must(t, err)
	return data
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%.8000s", part, text)
		}
	}
}
