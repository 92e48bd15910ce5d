package main

import (
	"bufio"
	"cmp"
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

// An a2aTeam is a scratch home whose methods end the test if they fail, and which may serve A2A.
type a2aTeam struct {
	scratchHome
	t          *testing.T
	extraEnv   []string
	server     *exec.Cmd
	url, token string
}

func newA2ATeam(t *testing.T, rules, config string) *a2aTeam {
	m := &a2aTeam{scratchHome: scratchHome{t.TempDir()}, t: t}
	check(t, cmp.Or(m.write("rules.yaml", rules), m.write("config.yaml", config), m.build()))
	t.Cleanup(func() {
		m.stopServing()
		check(t, m.end())
	})
	return m
}

func (m *a2aTeam) cmd(name string, args ...string) *exec.Cmd {
	cmd := m.command(m.path("bin/"+name), args...)
	cmd.Env = append(cmd.Env, m.extraEnv...)
	return cmd
}

// exits runs a command that must end with a code, and returns all that it printed.
func (m *a2aTeam) exits(code exitCode, name string, args ...string) string {
	m.t.Helper()
	cmd := m.cmd(name, args...)
	out, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != int(code) {
		m.t.Fatalf("%s %q: %s, not %d:\n%s", name, args, cmd.ProcessState, code, out)
	}
	return string(out)
}

func (m *a2aTeam) sh(script string) string {
	m.t.Helper()
	return m.exits(exitOK, "sh", "-ec", script)
}

// waiting waits for the run to need a person, and returns the one item, which must be of this kind.
func (m *a2aTeam) waiting(kind core.ItemKind) core.InboxEntry {
	m.t.Helper()
	m.exits(exitNeedsPerson, "muster", "wait")
	var items []core.InboxEntry
	check(m.t, json.Unmarshal([]byte(m.sh("muster inbox --json")), &items))
	if len(items) != 1 || items[0].Kind != kind {
		m.t.Fatalf("the inbox does not hold just one %s: %+v", kind, items)
	}
	return items[0]
}

func (m *a2aTeam) answer(item core.InboxEntry, args ...string) {
	m.t.Helper()
	m.exits(exitOK, "muster", append([]string{"answer", string(item.ID)}, args...)...)
}

func (m *a2aTeam) crashDaemon() {
	var daemon api.Daemon
	check(m.t, json.Unmarshal([]byte(m.sh("muster daemon status --json")), &daemon))
	if daemon.PID <= 0 {
		m.t.Fatal("no daemon is running")
	}
	check(m.t, syscall.Kill(daemon.PID, syscall.SIGKILL))
	eventually(func() bool { return exited(daemon.PID) })
}

// serve starts the server, on its previous address if it had one. It keeps the token, if the server prints one.
func (m *a2aTeam) serve(args ...string) {
	m.t.Helper()
	_, addr, _ := strings.Cut(cmp.Or(m.url, "//127.0.0.1:0"), "//")
	m.server = m.cmd("muster", append([]string{"a2a", "serve", "--listen", addr}, args...)...)
	m.server.Stderr = os.Stderr
	out, err := m.server.StdoutPipe()
	check(m.t, err)
	check(m.t, m.server.Start())
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if token, ok := strings.CutPrefix(lines.Text(), "Token: "); ok {
			m.token = token
		}
		if url, ok := strings.CutPrefix(lines.Text(), "Serving A2A at "); ok {
			m.url = url
			return
		}
	}
	m.t.Fatal("the server did not start")
}

func (m *a2aTeam) stopServing() {
	if m.server != nil {
		check(m.t, m.server.Process.Kill())
		_ = m.server.Wait() // The error only says that it was killed.
		m.server = nil
	}
}

// RoundTrip sends a request with the team's token.
func (m *a2aTeam) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.Header.Set("Authorization", "Bearer "+m.token)
	req.Close = true // The server may be killed between requests.
	return http.DefaultTransport.RoundTrip(req)
}

func (m *a2aTeam) caller(binding sdk.TransportProtocol) *a2aclient.Client {
	client := &http.Client{Transport: m}
	c, err := a2aclient.NewFromEndpoints(m.t.Context(), []*sdk.AgentInterface{sdk.NewAgentInterface(m.url, binding)},
		a2aclient.WithJSONRPCTransport(client), a2aclient.WithRESTTransport(client))
	check(m.t, err)
	return c
}

// send sends a message about a task or a context, and waits for the reply.
func (m *a2aTeam) send(about sdk.TaskInfoProvider, part *sdk.Part) (*sdk.Task, error) {
	req := &sdk.SendMessageRequest{Message: sdk.NewMessageForTask(sdk.MessageRoleUser, about, part)}
	result, err := m.caller(sdk.TransportProtocolJSONRPC).SendMessage(m.t.Context(), req)
	task, _ := result.(*sdk.Task)
	return task, err
}

// tell sends a text, and checks that the task is then in the given state.
func (m *a2aTeam) tell(about sdk.TaskInfoProvider, said string, state sdk.TaskState) *sdk.Task {
	m.t.Helper()
	task, err := m.send(about, sdk.NewTextPart(said))
	check(m.t, err)
	if task.Status.State != state {
		m.t.Fatalf("after %q the task is %s: %s", said, task.Status.State, statusText(task))
	}
	return task
}

func statusText(task *sdk.Task) string { return task.Status.Message.Parts[0].Text() }

func mentions(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if unwanted, not := strings.CutPrefix(want, "!"); strings.Contains(text, unwanted) == not {
			t.Errorf("want %q in:\n%s", want, text)
		}
	}
}
