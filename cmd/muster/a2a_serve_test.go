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
	inputRequired = sdk.TaskStateInputRequired
	completed     = sdk.TaskStateCompleted

	solo         = "workflow: solo\n"
	soloThatAsks = solo + "permissions: {default: ask}\n"
)

// These are the positions of the artifacts of a task that has ended.
const (
	summaryIndex = 0
	patchIndex   = 1
)

// newTask names no task and no context, so a message about it starts a new task.
var newTask sdk.TaskInfo

// refusedAs checks that err is of the given kind.
func refusedAs(t *testing.T, err, kind error) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Errorf("got %v, want %v", err, kind)
	}
}

func TestA2ARunOutlivesBothProcesses(t *testing.T) {
	t.Parallel()
	team := newA2ATeam(t, `
- {role: executor, reason: assignment, steps: [{call: {tool: ask_human, args: {question: "Which colour?", options: [red]}}}]}
- role: executor
  contains: teal
  steps:
    - run: {command: "until test -e $WORK/go; do sleep 0.02; done"}
    - run: {command: "printf 'caf\\351\\n' > a.txt; printf '\\0\\1' > a.bin"}
      call: {tool: report_to_parent, args: {success: true, summary: Done.}}
`, "")
	team.serve()
	task := team.tell(newTask, "Write a", inputRequired)
	mentions(t, statusText(task), "Approve a plan", "test -f a.txt")
	// A text that only starts with "approve" does not approve the plan.
	task = team.tell(task, "approve of it, but be brief", inputRequired)
	mentions(t, statusText(task), "Approve a plan")

	team.stopServing()
	team.crashDaemon()
	team.serve()
	mentions(t, statusText(team.tell(task, "Approve.", inputRequired)), "Which colour?", "red")

	var states []sdk.TaskState
	var artifacts []*sdk.Artifact
	subscriber := team.caller(sdk.TransportProtocolHTTPJSON)
	for event, err := range subscriber.SubscribeToTask(t.Context(), &sdk.SubscribeToTaskRequest{ID: task.ID}) {
		check(t, err)
		switch e := event.(type) {
		case *sdk.Task: // This is the first event. The subscription is open now, so the run may go on.
			_, err := team.caller(sdk.TransportProtocolHTTPJSON).SendMessage(t.Context(), &sdk.SendMessageRequest{
				Message: sdk.NewMessageForTask(sdk.MessageRoleUser, task, sdk.NewTextPart("teal")),
				Config:  &sdk.SendMessageConfig{ReturnImmediately: true},
			})
			check(t, err)
			team.crashDaemon()
			check(t, team.write("go", ""))
		case *sdk.TaskStatusUpdateEvent:
			states = append(states, e.Status.State)
		case *sdk.TaskArtifactUpdateEvent:
			artifacts = append(artifacts, e.Artifact)
		}
	}
	states = slices.Compact(states)
	if !slices.Equal(states, []sdk.TaskState{sdk.TaskStateWorking, completed}) || len(artifacts) != 2 {
		t.Fatalf("the stream had the states %v and %d artifacts, want working, completed and 2", states, len(artifacts))
	}
	// The executor's a.txt is not valid UTF-8, so the patch comes as bytes.
	check(t, team.write("result.patch", string(artifacts[patchIndex].Parts[0].Raw())))
	team.sh("git apply --index ../result.patch; git diff --cached --exit-code muster/" + string(task.ID[:8]))
	mentions(t, team.sh("muster log"), "a2a:"+task.ContextID+" answered")

	team.exits(exitNeedsPerson, "muster", "revise", "The person's own change")
	got, err := team.caller(sdk.TransportProtocolJSONRPC).
		GetTask(t.Context(), &sdk.GetTaskRequest{ID: task.ID, HistoryLength: new(2)})
	check(t, err)
	if got.Status.State != completed || len(got.History) != 2 || got.History[0].Parts[0].Text() != "teal" {
		t.Errorf("the task that had ended is now %s, with the history %v", got.Status.State, got.History)
	}
}

func TestA2ACallerCannotActForThePerson(t *testing.T) {
	t.Parallel()
	team := newA2ATeam(t, `
- role: developer
  steps:
    - write: {path: a.txt, text: "a\n"}
      run: {command: "rm -rf build", ask: true}
      call: {tool: report_to_parent, args: {success: false, summary: Stuck.}}
`, soloThatAsks)
	team.serve()
	task := team.tell(newTask, "Write a", inputRequired)
	for _, c := range []struct {
		kind   core.ItemKind
		option string
	}{{core.PermissionItem, "allow"}, {core.HaltItem, "accept"}} {
		item := team.awaitItem(c.kind)
		task, err := team.caller(sdk.TransportProtocolJSONRPC).GetTask(t.Context(), &sdk.GetTaskRequest{ID: task.ID})
		check(t, err)
		mentions(t, statusText(task), string(c.kind), "Only the person")
		asText := sdk.NewTextPart(c.option)
		asData := sdk.NewDataPart(map[string]string{"item": string(item.ID), "option": c.option})
		for _, part := range []*sdk.Part{asText, asData} {
			_, err = team.send(task, part)
			refusedAs(t, err, sdk.ErrUnauthorized)
		}
		team.answer(item, c.option)
	}
	team.sh("muster wait")
	task, err := team.caller(sdk.TransportProtocolJSONRPC).GetTask(t.Context(), &sdk.GetTaskRequest{ID: task.ID})
	check(t, err)
	mentions(t, task.Artifacts[summaryIndex].Parts[0].Text(), "unchecked: ", "overridden: ada")
}

func TestA2ACallerSeesOnlyItsOwnRuns(t *testing.T) {
	t.Parallel()
	team := newA2ATeam(t, "", "")
	team.serve("--max-tasks", "2")
	c, ctx := team.caller(sdk.TransportProtocolJSONRPC), t.Context()
	private := sdk.TaskID(strings.TrimSpace(team.sh("muster run --detach Private 2>/dev/null")))
	plan := team.awaitItem(core.PlanItem)
	first := team.tell(newTask, "One", inputRequired)
	second := team.tell(sdk.TaskInfo{ContextID: "mine"}, "Two", inputRequired)
	_, err := team.send(newTask, sdk.NewTextPart("Three"))
	refusedAs(t, err, sdk.ErrServerError)

	for _, id := range []sdk.TaskID{private, first.ID[:8], "0123456789abcdef0123456789abcdef"} {
		_, err = c.GetTask(ctx, &sdk.GetTaskRequest{ID: id})
		refusedAs(t, err, sdk.ErrTaskNotFound)
		_, err = c.CancelTask(ctx, &sdk.CancelTaskRequest{ID: id})
		refusedAs(t, err, sdk.ErrTaskNotFound)
		_, err = team.send(sdk.TaskInfo{TaskID: id}, sdk.NewTextPart("approve"))
		refusedAs(t, err, sdk.ErrTaskNotFound)
	}
	_, err = team.send(first, sdk.NewDataPart(map[string]string{"item": string(plan.ID), "option": "approve"}))
	refusedAs(t, err, sdk.ErrInvalidParams)

	cancelled, err := c.CancelTask(ctx, &sdk.CancelTaskRequest{ID: first.ID})
	check(t, err)
	if cancelled.Status.State != sdk.TaskStateCanceled {
		t.Errorf("the cancelled task is %s", cancelled.Status.State)
	}
	_, err = team.send(first, sdk.NewTextPart("approve"))
	refusedAs(t, err, sdk.ErrUnsupportedOperation)

	// Each key holds the tasks that its request must list, one on each page.
	listings := map[[2]sdk.TaskID]sdk.ListTasksRequest{
		{first.ID, second.ID}: {PageSize: 1},
		{second.ID}:           {ContextID: "mine"},
		{first.ID}:            {Status: sdk.TaskStateCanceled},
	}
	for want, req := range listings {
		var got [2]sdk.TaskID
		for i := 0; i == 0 || req.PageToken != ""; i++ {
			page, err := c.ListTasks(ctx, &req)
			check(t, err)
			if len(page.Tasks) != 1 {
				t.Fatalf("a page has %d tasks, want 1", len(page.Tasks))
			}
			got[i], req.PageToken = page.Tasks[0].ID, page.NextPageToken
		}
		if got != want {
			t.Errorf("listed %v, want %v", got, want)
		}
	}
	team.tell(second, "abort", sdk.TaskStateCanceled)
}

func TestA2AFollowUpBuildsOnTheTaskThatItNames(t *testing.T) {
	t.Parallel()
	team := newA2ATeam(t, `
- steps:
    - run: {command: "echo work > $MUSTER_TRACE_ID"}
      call: {tool: report_to_parent, args: {success: true, summary: Done.}}
`, solo)
	team.serve()
	conversation := sdk.TaskInfo{ContextID: "ours"}
	first := team.tell(conversation, "One", completed)
	second := team.tell(conversation, "Two", completed)
	message := sdk.NewMessageForTask(sdk.MessageRoleUser, conversation, sdk.NewTextPart("Two, another way"))
	message.ReferenceTasks = []sdk.TaskID{first.ID}
	third, err := team.caller(sdk.TransportProtocolJSONRPC).
		SendMessage(t.Context(), &sdk.SendMessageRequest{Message: message})
	check(t, err)
	mentions(t, second.Artifacts[patchIndex].Parts[0].Text(), string(first.ID))
	mentions(t, third.(*sdk.Task).Artifacts[patchIndex].Parts[0].Text(), string(first.ID), "!"+string(second.ID))
}

func TestA2ATokenStaysFromAgents(t *testing.T) {
	t.Parallel()
	team := newA2ATeam(t, `
- steps:
    - run: {command: "export -p > seen.txt; cat $HOME/.local/state/muster/*/a2a* >> seen.txt"}
      call: {tool: report_to_parent, args: {success: true, summary: Looked.}}
`, solo)
	team.serve()
	generatedToken := team.token
	team.stopServing()
	team.sh("muster daemon stop")
	tokens := map[string]string{"MUSTER_A2A_TOKEN": "one-of-my-own-choosing", "FOR_CURL": generatedToken}
	for variable, token := range tokens {
		team.extraEnv, team.token = []string{variable + "=" + token}, token
		team.serve()
		seen := team.tell(newTask, "Look around", completed).Artifacts[patchIndex].Parts[0].Text()
		mentions(t, seen, "MUSTER_TRACE_ID", "!"+token, "!"+generatedToken)
		team.stopServing()
	}
	team.extraEnv = []string{"MUSTER_A2A_TOKEN=one-of-my-own-choosing"}
	mentions(t, team.sh("muster run Look; muster diff"), "MUSTER_TRACE_ID", "!choosing")

	team.extraEnv = nil
	team.serve("--new-token")
	team.token = generatedToken
	_, err := team.send(newTask, sdk.NewTextPart("Look around"))
	mentions(t, err.Error(), "401")
}

func TestA2ABadRequests(t *testing.T) {
	t.Parallel()
	team := newA2ATeam(t, "", "")
	team.serve()
	message := func(fields string) string {
		return `{"jsonrpc":"2.0","id":1,"method":"SendMessage","params":{"message":{"messageId":"1","role":"ROLE_USER",` + fields + `}}}`
	}
	good := message(`"parts":[{"text":"Go"}]`)
	headers := map[string]string{
		"Authorization": "bearer " + team.token,
		"A2A-Version":   "1.0",
		"Content-Type":  "application/json",
	}
	// The negative numbers are the error codes of JSON-RPC and A2A.
	for _, c := range []struct{ withoutHeader, body, want string }{
		{"Authorization", good, "send the server's token"},
		{"A2A-Version", good, "-32009"},
		{"Content-Type", good, "-32005"},
		{"", "{", "-32700"},
		{"", message(`"parts":[null]`), "at least one part"},
		{"", message(`"parts":[{"text":" "}]`), "holds some text"},
		{"", message(`"parts":[{"url":"` + team.url + `"}]`), "no files"},
		{"", message(`"context_id":"a\nb","parts":[{"text":"Go"}]`), "printable ASCII"},
		{"", message(`"parts":[{"text":"` + strings.Repeat("a", core.MaxText+1) + `"}]`), "at most 1 MiB"},
		{"", strings.Repeat(" ", 8<<20+1), "limit of 8 MiB"},
	} {
		req, err := http.NewRequest(http.MethodPost, team.url, strings.NewReader(c.body))
		check(t, err)
		for name, value := range headers {
			if name != c.withoutHeader {
				req.Header.Set(name, value)
			}
		}
		mentions(t, bodyOf(t, http.DefaultClient, req), c.want)
	}
	mentions(t, team.sh("muster runs --json"), "[]", "!trace_id")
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
	team := newA2ATeam(t, "", "")
	mentions(t, team.exits(exitUsage, "muster", "a2a", "serve", "--listen", ":0"), "not on loopback", "--tls-cert")
	mentions(
		t,
		team.exits(exitUsage, "sh", "-c", "MUSTER_A2A_TOKEN=short muster a2a serve --listen 127.0.0.1:0"),
		"too easy to guess",
	)

	tlsServer := httptest.NewTLSServer(nil)
	defer tlsServer.Close()
	key, err := x509.MarshalPKCS8PrivateKey(tlsServer.TLS.Certificates[0].PrivateKey)
	check(t, err)
	keyPEM := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})
	certPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: tlsServer.Certificate().Raw})
	check(t, team.write("key.pem", string(keyPEM)))
	check(t, team.write("cert.pem", string(certPEM)))
	team.serve("--tls-cert", "../cert.pem", "--tls-key", "../key.pem")
	req, err := http.NewRequest(http.MethodGet, team.url+"/.well-known/agent-card.json", nil)
	check(t, err)
	mentions(t, bodyOf(t, tlsServer.Client(), req), `"url":"https://127.0.0.1:`, `"scheme":"Bearer"`)
}
