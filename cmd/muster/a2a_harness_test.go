package main

import (
	"bufio"
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
)

// An a2aTeam is a scratch home that may serve its agents over A2A. A method that does not return an error ends
// the test if it fails.
type a2aTeam struct {
	scratchHome
	t          *testing.T
	extraEnv   []string  // extraEnv is added to the environment of each command.
	server     *exec.Cmd // server is `muster a2a serve`, or nil if that is not running.
	url, token string    // These are the server's address, and the token that requests are sent with.
}

// newA2ATeam builds a scratch home. rules come before usualRules, and config is added to the user's configuration.
func newA2ATeam(t *testing.T, rules, config string) *a2aTeam {
	team := &a2aTeam{scratchHome: scratchHome{t.TempDir()}, t: t}
	check(t, team.write("rules.yaml", rules))
	check(t, team.write("config.yaml", config))
	check(t, team.build())
	t.Cleanup(func() {
		team.stopServing()
		check(t, team.shutDown())
	})
	return team
}

func (team *a2aTeam) cmd(name string, args ...string) *exec.Cmd {
	cmd := team.command(team.path("bin/"+name), args...)
	cmd.Env = append(cmd.Env, team.extraEnv...)
	return cmd
}

// exits runs a command that must end with a code, and returns all that it printed.
func (team *a2aTeam) exits(code exitCode, name string, args ...string) string {
	team.t.Helper()
	cmd := team.cmd(name, args...)
	out, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != int(code) {
		team.t.Fatalf("%s %q: %s, not %d:\n%s", name, args, cmd.ProcessState, code, out)
	}
	return string(out)
}

func (team *a2aTeam) sh(script string) string {
	team.t.Helper()
	return team.exits(exitOK, "sh", "-ec", script)
}

// awaitItem waits for the run to need a person, and returns the one item, which must be of this kind.
func (team *a2aTeam) awaitItem(kind core.ItemKind) core.InboxEntry {
	team.t.Helper()
	team.exits(exitNeedsPerson, "muster", "wait")
	var items []core.InboxEntry
	check(team.t, json.Unmarshal([]byte(team.sh("muster inbox --json")), &items))
	if len(items) != 1 || items[0].Kind != kind {
		team.t.Fatalf("the inbox does not hold just one %s: %+v", kind, items)
	}
	return items[0]
}

func (team *a2aTeam) answer(item core.InboxEntry, args ...string) {
	team.t.Helper()
	team.exits(exitOK, "muster", append([]string{"answer", string(item.ID)}, args...)...)
}

func (team *a2aTeam) crashDaemon() {
	var daemon api.Daemon
	check(team.t, json.Unmarshal([]byte(team.sh("muster daemon status --json")), &daemon))
	if daemon.PID <= 0 {
		team.t.Fatal("no daemon is running")
	}
	check(team.t, syscall.Kill(daemon.PID, syscall.SIGKILL))
	if !eventually(func() bool { return exited(daemon.PID) }) {
		team.t.Fatal("the daemon did not exit")
	}
}

// serve starts the server, on its previous address if it had one. It keeps the token, if the server prints one.
func (team *a2aTeam) serve(args ...string) {
	team.t.Helper()
	addr := "127.0.0.1:0"
	if team.url != "" {
		_, addr, _ = strings.Cut(team.url, "//")
	}
	team.server = team.cmd("muster", append([]string{"a2a", "serve", "--listen", addr}, args...)...)
	team.server.Stderr = os.Stderr
	out, err := team.server.StdoutPipe()
	check(team.t, err)
	check(team.t, team.server.Start())
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if token, ok := strings.CutPrefix(lines.Text(), "Token: "); ok {
			team.token = token
		}
		if url, ok := strings.CutPrefix(lines.Text(), "Serving A2A at "); ok {
			team.url = url
			return
		}
	}
	team.t.Fatal("the server did not start")
}

func (team *a2aTeam) stopServing() {
	if team.server != nil {
		check(team.t, team.server.Process.Kill())
		_ = team.server.Wait() // The error only says that it was killed.
		team.server = nil
	}
}

// RoundTrip sends a request with the team's token.
func (team *a2aTeam) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.Header.Set("Authorization", "Bearer "+team.token)
	req.Close = true // The server may be killed between requests.
	return http.DefaultTransport.RoundTrip(req)
}

// caller returns an A2A client of the team's server. It uses the team as its HTTP transport, which adds the token.
func (team *a2aTeam) caller(binding sdk.TransportProtocol) *a2aclient.Client {
	client := &http.Client{Transport: team}
	endpoints := []*sdk.AgentInterface{sdk.NewAgentInterface(team.url, binding)}
	c, err := a2aclient.NewFromEndpoints(team.t.Context(), endpoints,
		a2aclient.WithJSONRPCTransport(client), a2aclient.WithRESTTransport(client))
	check(team.t, err)
	return c
}

// send sends a message about a task or a context, and waits for the reply.
func (team *a2aTeam) send(about sdk.TaskInfoProvider, part *sdk.Part) (*sdk.Task, error) {
	req := &sdk.SendMessageRequest{Message: sdk.NewMessageForTask(sdk.MessageRoleUser, about, part)}
	result, err := team.caller(sdk.TransportProtocolJSONRPC).SendMessage(team.t.Context(), req)
	task, _ := result.(*sdk.Task)
	return task, err
}

// tell sends a text, and checks that the task is then in the given state.
func (team *a2aTeam) tell(about sdk.TaskInfoProvider, said string, state sdk.TaskState) *sdk.Task {
	team.t.Helper()
	task, err := team.send(about, sdk.NewTextPart(said))
	check(team.t, err)
	if task.Status.State != state {
		team.t.Fatalf("after %q the task is %s: %s", said, task.Status.State, statusText(task))
	}
	return task
}

func statusText(task *sdk.Task) string { return task.Status.Message.Parts[0].Text() }

// mentions checks that text contains each wanted string. One that starts with "!" must be absent instead.
func mentions(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		part, mustBeAbsent := strings.CutPrefix(want, "!")
		switch found := strings.Contains(text, part); {
		case found && mustBeAbsent:
			t.Errorf("want no %q in:\n%s", part, text)
		case !found && !mustBeAbsent:
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}
