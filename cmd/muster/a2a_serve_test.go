package main

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/muster/muster/runtime/core"
)

const (
	asks      = sdk.TaskStateInputRequired
	completes = sdk.TaskStateCompleted

	solo         = "workflow: solo\n"
	soloThatAsks = solo + "permissions: {default: ask}\n"
)

var fresh sdk.TaskInfo

func refusedAs(t *testing.T, err, kind error) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Errorf("got %v, want %v", err, kind)
	}
}

func TestA2ARunOutlivesBothProcesses(t *testing.T) {
	t.Parallel()
	m := newA2ATeam(t, `
- {role: executor, reason: assignment, steps: [{call: {tool: ask_human, args: {question: "Which colour?", options: [red]}}}]}
- role: executor
  contains: teal
  steps:
    - run: {command: "until test -e $WORK/go; do sleep 0.02; done"}
    - run: {command: "printf 'caf\\351\\n' > a.txt; printf '\\0\\1' > a.bin"}
      call: {tool: report_to_parent, args: {success: true, summary: Done.}}
`, "")
	m.serve()
	task := m.tell(fresh, "Write a", asks)
	mentions(t, statusText(task), "Approve a plan", "test -f a.txt")
	task = m.tell(task, "approve of it, but be brief", asks)
	mentions(t, statusText(task), "Approve a plan")

	m.stopServing()
	m.crashDaemon()
	m.serve()
	mentions(t, statusText(m.tell(task, "Approve.", asks)), "Which colour?", "red")

	var states []sdk.TaskState
	var artifacts []*sdk.Artifact
	for event, err := range m.caller(sdk.TransportProtocolHTTPJSON).SubscribeToTask(t.Context(), &sdk.SubscribeToTaskRequest{ID: task.ID}) {
		check(t, err)
		switch e := event.(type) {
		case *sdk.Task:
			_, err := m.caller(sdk.TransportProtocolHTTPJSON).SendMessage(t.Context(), &sdk.SendMessageRequest{
				Message: sdk.NewMessageForTask(
					sdk.MessageRoleUser,
					task,
					sdk.NewTextPart("teal"),
				),
				Config: &sdk.SendMessageConfig{ReturnImmediately: true},
			})
			check(t, err)
			m.crashDaemon()
			check(t, m.write("go", ""))
		case *sdk.TaskStatusUpdateEvent:
			states = append(states, e.Status.State)
		case *sdk.TaskArtifactUpdateEvent:
			artifacts = append(artifacts, e.Artifact)
		}
	}
	states = slices.Compact(states)
	if !slices.Equal(states, []sdk.TaskState{sdk.TaskStateWorking, completes}) || len(artifacts) != 2 {
		t.Fatalf("the stream had the states %v and %d artifacts", states, len(artifacts))
	}
	check(t, m.write("result.patch", string(artifacts[1].Parts[0].Raw())))
	m.sh("git apply --index ../result.patch; git diff --cached --exit-code muster/" + string(task.ID[:8]))
	mentions(t, m.sh("muster log"), "a2a:"+task.ContextID+" answered")

	m.exits(exitNeedsPerson, "muster", "revise", "The person's own change")
	got, err := m.caller(sdk.TransportProtocolJSONRPC).
		GetTask(t.Context(), &sdk.GetTaskRequest{ID: task.ID, HistoryLength: new(2)})
	check(t, err)
	if got.Status.State != completes || len(got.History) != 2 || got.History[0].Parts[0].Text() != "teal" {
		t.Errorf("the task that had ended is now %s, with the history %v", got.Status.State, got.History)
	}
}

func TestA2ACallerCannotActForThePerson(t *testing.T) {
	t.Parallel()
	m := newA2ATeam(t, `
- role: developer
  steps:
    - write: {path: a.txt, text: "a\n"}
      run: {command: "rm -rf build", ask: true}
      call: {tool: report_to_parent, args: {success: false, summary: Stuck.}}
`, soloThatAsks)
	m.serve()
	task := m.tell(fresh, "Write a", asks)
	for _, c := range []struct {
		kind   core.ItemKind
		option string
	}{{core.PermissionItem, "allow"}, {core.HaltItem, "accept"}} {
		item := m.waiting(c.kind)
		task, err := m.caller(sdk.TransportProtocolJSONRPC).GetTask(t.Context(), &sdk.GetTaskRequest{ID: task.ID})
		check(t, err)
		mentions(t, statusText(task), string(c.kind), "Only the person")
		for _, part := range []*sdk.Part{sdk.NewTextPart(c.option), sdk.NewDataPart(map[string]string{"item": string(item.ID), "option": c.option})} {
			_, err = m.send(task, part)
			refusedAs(t, err, sdk.ErrUnauthorized)
		}
		m.answer(item, c.option)
	}
	m.sh("muster wait")
	task, err := m.caller(sdk.TransportProtocolJSONRPC).GetTask(t.Context(), &sdk.GetTaskRequest{ID: task.ID})
	check(t, err)
	mentions(t, task.Artifacts[0].Parts[0].Text(), "unchecked: ", "overridden: ada")
}

func TestA2ACallerSeesOnlyItsOwnRuns(t *testing.T) {
	t.Parallel()
	m := newA2ATeam(t, "", "")
	m.serve("--max-tasks", "2")
	c, ctx := m.caller(sdk.TransportProtocolJSONRPC), t.Context()
	private := sdk.TaskID(strings.TrimSpace(m.sh("muster run --detach Private 2>/dev/null")))
	plan := m.waiting(core.PlanItem)
	first, second := m.tell(fresh, "One", asks), m.tell(sdk.TaskInfo{ContextID: "mine"}, "Two", asks)
	_, err := m.send(fresh, sdk.NewTextPart("Three"))
	refusedAs(t, err, sdk.ErrServerError)

	for _, id := range []sdk.TaskID{private, first.ID[:8], "0123456789abcdef0123456789abcdef"} {
		_, err = c.GetTask(ctx, &sdk.GetTaskRequest{ID: id})
		refusedAs(t, err, sdk.ErrTaskNotFound)
		_, err = c.CancelTask(ctx, &sdk.CancelTaskRequest{ID: id})
		refusedAs(t, err, sdk.ErrTaskNotFound)
		_, err = m.send(sdk.TaskInfo{TaskID: id}, sdk.NewTextPart("approve"))
		refusedAs(t, err, sdk.ErrTaskNotFound)
	}
	_, err = m.send(first, sdk.NewDataPart(map[string]string{"item": string(plan.ID), "option": "approve"}))
	refusedAs(t, err, sdk.ErrInvalidParams)

	cancelled, err := c.CancelTask(ctx, &sdk.CancelTaskRequest{ID: first.ID})
	check(t, err)
	if cancelled.Status.State != sdk.TaskStateCanceled {
		t.Errorf("the cancelled task is %s", cancelled.Status.State)
	}
	_, err = m.send(first, sdk.NewTextPart("approve"))
	refusedAs(t, err, sdk.ErrUnsupportedOperation)

	for want, req := range map[[2]sdk.TaskID]sdk.ListTasksRequest{
		{first.ID, second.ID}: {PageSize: 1}, {second.ID}: {ContextID: "mine"}, {first.ID}: {Status: sdk.TaskStateCanceled},
	} {
		var got [2]sdk.TaskID
		for i := 0; i == 0 || req.PageToken != ""; i++ {
			page, err := c.ListTasks(ctx, &req)
			check(t, err)
			if len(page.Tasks) != 1 {
				t.Fatalf("a page has %d tasks", len(page.Tasks))
			}
			got[i], req.PageToken = page.Tasks[0].ID, page.NextPageToken
		}
		if got != want {
			t.Errorf("listed %v, want %v", got, want)
		}
	}
	m.tell(second, "abort", sdk.TaskStateCanceled)
}

func TestA2AFollowUpBuildsOnTheTaskThatItNames(t *testing.T) {
	t.Parallel()
	m := newA2ATeam(t, `
- steps:
    - run: {command: "echo work > $MUSTER_TRACE_ID"}
      call: {tool: report_to_parent, args: {success: true, summary: Done.}}
`, solo)
	m.serve()
	conversation := sdk.TaskInfo{ContextID: "ours"}
	first, second := m.tell(conversation, "One", completes), m.tell(conversation, "Two", completes)
	message := sdk.NewMessageForTask(sdk.MessageRoleUser, conversation, sdk.NewTextPart("Two, another way"))
	message.ReferenceTasks = []sdk.TaskID{first.ID}
	third, err := m.caller(sdk.TransportProtocolJSONRPC).
		SendMessage(t.Context(), &sdk.SendMessageRequest{Message: message})
	check(t, err)
	mentions(t, second.Artifacts[1].Parts[0].Text(), string(first.ID))
	mentions(t, third.(*sdk.Task).Artifacts[1].Parts[0].Text(), string(first.ID), "!"+string(second.ID))
}

func TestA2ATokenStaysFromAgents(t *testing.T) {
	t.Parallel()
	m := newA2ATeam(t, `
- steps:
    - run: {command: "export -p > seen.txt; cat $HOME/.local/state/muster/*/a2a* >> seen.txt"}
      call: {tool: report_to_parent, args: {success: true, summary: Looked.}}
`, solo)
	m.serve()
	made := m.token
	m.stopServing()
	m.sh("muster daemon stop")
	for variable, token := range map[string]string{"MUSTER_A2A_TOKEN": "one-of-my-own-choosing", "FOR_CURL": made} {
		m.extraEnv, m.token = []string{variable + "=" + token}, token
		m.serve()
		seen := m.tell(fresh, "Look around", completes).Artifacts[1].Parts[0].Text()
		mentions(t, seen, "MUSTER_TRACE_ID", "!"+token, "!"+made)
		m.stopServing()
	}
	m.extraEnv = []string{"MUSTER_A2A_TOKEN=one-of-my-own-choosing"}
	mentions(t, m.sh("muster run Look; muster diff"), "MUSTER_TRACE_ID", "!choosing")

	m.extraEnv = nil
	m.serve("--new-token")
	m.token = made
	_, err := m.send(fresh, sdk.NewTextPart("Look around"))
	mentions(t, err.Error(), "401")
}

func TestA2ABadRequests(t *testing.T) {
	t.Parallel()
	m := newA2ATeam(t, "", "")
	m.serve()
	message := func(fields string) string {
		return `{"jsonrpc":"2.0","id":1,"method":"SendMessage","params":{"message":{"messageId":"1","role":"ROLE_USER",` + fields + `}}}`
	}
	good := message(`"parts":[{"text":"Go"}]`)
	for _, c := range []struct{ without, body, want string }{
		{"Authorization", good, "send the server's token"},
		{"A2A-Version", good, "-32009"},
		{"Content-Type", good, "-32005"},
		{"", "{", "-32700"},
		{"", message(`"parts":[null]`), "at least one part"},
		{"", message(`"parts":[{"text":" "}]`), "holds some text"},
		{"", message(`"parts":[{"url":"` + m.url + `"}]`), "no files"},
		{"", message(`"context_id":"a\nb","parts":[{"text":"Go"}]`), "printable ASCII"},
		{"", message(`"parts":[{"text":"` + strings.Repeat("a", core.MaxText+1) + `"}]`), "at most 1 MiB"},
		{"", strings.Repeat(" ", 8<<20+1), "limit of 8 MiB"},
	} {
		req, err := http.NewRequest(http.MethodPost, m.url, strings.NewReader(c.body))
		check(t, err)
		for name, value := range map[string]string{"Authorization": "bearer " + m.token, "A2A-Version": "1.0", "Content-Type": "application/json"} {
			if name != c.without {
				req.Header.Set(name, value)
			}
		}
		mentions(t, bodyOf(t, http.DefaultClient, req), c.want)
	}
	mentions(t, m.sh("muster runs --json"), "[]", "!trace_id")
}

func bodyOf(t *testing.T, client *http.Client, req *http.Request) string {
	resp, err := client.Do(req)
	check(t, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	check(t, err)
	return string(body)
}

func TestA2AListening(t *testing.T) {
	t.Parallel()
	m := newA2ATeam(t, "", "")
	mentions(t, m.exits(exitUsage, "muster", "a2a", "serve", "--listen", ":0"), "not on loopback", "--tls-cert")
	mentions(
		t,
		m.exits(exitUsage, "sh", "-c", "MUSTER_A2A_TOKEN=short muster a2a serve --listen 127.0.0.1:0"),
		"too easy to guess",
	)

	tlsServer := httptest.NewTLSServer(nil)
	defer tlsServer.Close()
	key, err := x509.MarshalPKCS8PrivateKey(tlsServer.TLS.Certificates[0].PrivateKey)
	check(t, err)
	check(t, m.write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))))
	check(
		t,
		m.write("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: tlsServer.Certificate().Raw}))),
	)
	m.serve("--tls-cert", "../cert.pem", "--tls-key", "../key.pem")
	req, err := http.NewRequest(http.MethodGet, m.url+"/.well-known/agent-card.json", nil)
	check(t, err)
	mentions(t, bodyOf(t, tlsServer.Client(), req), `"url":"https://127.0.0.1:`, `"scheme":"Bearer"`)
}
