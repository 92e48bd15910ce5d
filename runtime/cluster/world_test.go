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

// These are the rules for scripted agents that approve of everything.
const approving = `
- {role: reviewer, steps: [{call: {tool: submit_review, args: {verdict: approve, summary: Good., criteria: []}}}]}
- {role: guardian, steps: [{call: {tool: submit_review, args: {verdict: approve, summary: Good., criteria: []}}}]}
`

const report = `{call: {tool: report_to_parent, args: {summary: Done., success: true}}}`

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
	w := &harness{Dir: gittest.Folder(t), t: t, lease: lease, broker: newBroker(t), workers: map[string]*workerProcess{}}
	w.cluster = core.Cluster{NATS: w.broker.link().url, TrustLocalUsers: true}
	w.Write("script.yaml", "rules:"+strings.ReplaceAll(rules, "@", w.Path)+approving)
	w.Write("repo/README.md", "hello\n")
	w.repo = gittest.At(t, filepath.Join(w.Path, "repo"))
	w.git("init -q && git add . && git -c user.name=Ada -c user.email=ada@example.com commit -qm Start")
	paths := api.Paths{
		Repo:  w.repo.Path,
		Home:  filepath.Join(w.Path, "state"),
		State: filepath.Join(w.Path, "state", "repo"),
	}
	check(t, os.MkdirAll(paths.State, 0o700))
	w.client = api.NewClient(paths, filepath.Join(w.Path, "muster.yaml"))
	w.client.Caller.Env = w.env("coordinator")
	w.startDaemon()
	return w
}

func (w *harness) git(args string) string {
	w.t.Helper()
	return w.repo.Sh("export GIT_CONFIG_GLOBAL=/dev/null; git " + args)
}

func (w *harness) env(machine string) []string {
	home := filepath.Join(w.Path, "home-"+machine)
	check(w.t, os.MkdirAll(home, 0o700))
	return []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "MACHINE=" + machine, "WORLD=" + w.Path,
		"LEASE=" + w.lease.String(), "GORACE=atexit_sleep_ms=0 halt_on_error=1"}
}

func (w *harness) spawn(machine, part string, arg []byte) *exec.Cmd {
	argv := slices.Concat(w.wrapper, []string{self(w.t), part, string(arg)})
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Env, cmd.Stderr = w.env(machine), w.t.Output()
	out, err := cmd.StdoutPipe()
	check(w.t, err)
	check(w.t, cmd.Start())
	w.t.Cleanup(func() {
		end(cmd, syscall.SIGTERM)
		if cmd.ProcessState.ExitCode() > 0 {
			w.t.Errorf("the %s on %s ended with %v", part, machine, cmd.ProcessState)
		}
	})
	_, err = bufio.NewReader(out).ReadString('\n')
	check(w.t, err)
	return cmd
}

func end(cmd *exec.Cmd, signal syscall.Signal) {
	if cmd.Process.Signal(signal) == nil {
		_ = cmd.Wait() // The exit status is checked when the test ends.
	}
}

func (w *harness) startDaemon() {
	w.daemon = w.spawn("coordinator", "daemon", asJSON(w.t, w.client.Paths))
}

// addWorker adds a worker that has the provider "scripted".
func (w *harness) addWorker(name string, slots int) {
	link := w.broker.link()
	w.workers[name] = &workerProcess{
		w.addWorkerTo(core.Cluster{NATS: link.url, TrustLocalUsers: true}, name, slots, "scripted"),
		link,
	}
}

func (w *harness) addWorkerTo(pool core.Cluster, name string, slots int, provider string) *exec.Cmd {
	agent := core.Provider{Command: []string{self(w.t), "agent", filepath.Join(w.Path, "script.yaml")}}
	return w.spawn(name, "worker", asJSON(w.t, cluster.Machine{Name: name, Slots: slots, Cluster: pool,
		Dir: filepath.Join(w.Path, "state-"+name), Providers: map[string]core.Provider{provider: agent}}))
}

// start starts a run of some tasks. Unless the settings say otherwise, the coordinator has no provider of its own.
func (w *harness) start(settings, tasks string) {
	w.t.Helper()
	if !strings.Contains(settings, "providers:") {
		settings += "\nproviders: {scripted: {command: [not-installed-here]}}"
	}
	// Agents write in the harness's folder. Landlock cannot allow that, since the checkout in it must stay hidden.
	support, _ := sandbox.Probe(false)
	switch {
	case strings.Contains(settings, "sandbox:"):
	case support.Full():
		settings += fmt.Sprintf("\nsandbox: {write: [%q]}", w.Path)
	default:
		settings += "\nsandbox: off"
	}
	w.Write("muster.yaml", fmt.Sprintf("provider: scripted\ncluster: %s\n%s\n", asJSON(w.t, w.cluster), settings))
	_, err := api.Start.Do(
		w.t.Context(),
		w.client,
		api.StartRequest{Goal: "Write files", Plan: &api.File{Name: "plan.yaml", Data: []byte(tasks)}},
	)
	check(w.t, err)
}

func (w *harness) run() *core.Run {
	w.t.Helper()
	run, err := api.State.Do(w.t.Context(), w.client, api.RunRequest{})
	check(w.t, err)
	return run
}

func (w *harness) command(c core.Command) {
	w.t.Helper()
	_, err := w.client.Command(w.t.Context(), "", c)
	check(w.t, err)
}

func (w *harness) transcript() string {
	var all strings.Builder
	check(w.t, api.Transcript.Copy(w.t.Context(), w.client, api.TaskRequest{}, &all))
	return all.String()
}

func (w *harness) until(what string, holds func() bool) {
	w.t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.t.Fatalf("gave up waiting until %s:\n%s", what, w.transcript())
		}
	}
}

// awaitFile waits for an agent to write a file in the harness's folder, and returns the line in it.
func (w *harness) awaitFile(name string) (line string) {
	w.t.Helper()
	w.until(name+" is written", func() bool {
		content, _ := os.ReadFile(filepath.Join(w.Path, name))
		var whole bool
		line, whole = strings.CutSuffix(string(content), "\n")
		return whole
	})
	return line
}

func (w *harness) awaitItem() core.InboxEntry {
	w.t.Helper()
	var items []core.InboxEntry
	w.until("the inbox has an item", func() bool {
		items, _ = api.Inbox.Do(w.t.Context(), w.client, api.None{})
		return len(items) > 0
	})
	return items[0]
}

// finish waits for the run to be done. It checks that each task was merged once, and that there were no restarts and
// only the given number of extra attempts.
func (w *harness) finish(extraAttempts int) *core.Run {
	w.t.Helper()
	w.until("the run stops", func() bool {
		s, _ := api.Status.Do(w.t.Context(), w.client, api.RunRequest{})
		return s.State.Ended() || s.State == core.Blocked
	})
	status, err := api.Wait.Do(w.t.Context(), w.client, api.RunRequest{})
	check(w.t, err)
	if status.State != core.Done {
		w.t.Fatalf("the run is %s: %s\n%s", status.State, asJSON(w.t, w.run().Inbox), w.transcript())
	}
	run := w.run()
	for _, task := range run.Tasks {
		extraAttempts -= len(task.Attempts) - 1
	}
	if restarted := slices.ContainsFunc(
		run.Agents,
		func(a *core.Agent) bool { return a.Restarts > 0 },
	); restarted ||
		extraAttempts != 0 {
		w.t.Errorf("restarted: %v; attempts unspent: %d\n%s", restarted, extraAttempts, w.transcript())
	}
	equal(w.t, "commits", w.git("rev-list --count HEAD.."+run.Branch), fmt.Sprint(len(run.Tasks)))
	return run
}

// files returns each line that the run added, with the name of its file in front.
func (w *harness) files(run *core.Run) string {
	return strings.ReplaceAll(w.git("grep -I . "+run.Branch+" -- ':!README.md'"), run.Branch+":", "")
}

func self(t testing.TB) string {
	path, err := os.Executable()
	check(t, err)
	return path
}

func asJSON[T any](t testing.TB, value T) []byte {
	data, err := json.Marshal(value)
	check(t, err)
	return data
}

func check(t testing.TB, err error) {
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
