package main

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv"

	"github.com/muster/muster/runtime/core"
)

// delegator is a team whose executors are the agent at url, and whose plan.yaml is one task with these fields.
func delegator(t *testing.T, url, token, task string) *a2aTeam {
	m := newA2ATeam(
		t,
		"",
		fmt.Sprintf(
			"  far: {a2a: %q, env: {A2A_TOKEN: %q}}\nagents: {exec_code: {provider: far}}\nworkspace: {copy: [.env]}\n",
			url,
			token,
		),
	)
	check(t, m.write("plan.yaml", "tasks: [{id: a, title: Write a, acceptance_criteria: [It exists], "+task+"}]"))
	check(t, m.write("repo/.env", "KEY=hush\n"))
	return m
}

func (m *a2aTeam) runPlan() string {
	return "muster/" + m.sh("muster run --detach --plan ../plan.yaml 'Have a written' 2>/dev/null")[:8]
}

func TestA2AOneMusterDelegatesToAnother(t *testing.T) {
	t.Parallel()
	far := newA2ATeam(t, `
- role: planner
  contains: was sent back
  steps:
    - call:
        tool: submit_plan
        args: {tasks: [{id: tidy, title: Tidy, objective: Remove stray.txt., acceptance_criteria: [It is gone], verification_commands: [test ! -e stray.txt]}]}
- role: executor
  task: tidy
  steps: [{run: {command: "rm stray.txt"}, call: {tool: report_to_parent, args: {success: true, summary: Tidied.}}}]
- {role: executor, reason: assignment, steps: [{call: {tool: ask_human, args: {question: "Which colour?"}}}]}
- role: executor
  contains: "answered: teal"
  steps:
    - run: {command: "echo teal > a.txt; echo oops > stray.txt"}
      call: {tool: report_to_parent, args: {success: true, summary: Painted.}}
`, "")
	far.serve()
	near := delegator(t, far.url, far.token, "scope: [a.txt], verification_commands: [test -f a.txt]")
	branch := near.runPlan()

	plan := near.waiting(core.QuestionItem)
	mentions(t, plan.Detail, "Approve a plan", far.url)
	near.sh("muster daemon stop; muster resume")
	near.answer(plan, "approve")
	question := near.waiting(core.QuestionItem)
	mentions(t, question.Title, "Which colour?")
	near.answer(question, "reply", "--text", "teal")

	// The stray file is out of scope, so the task goes back, and the far team builds on its first result.
	near.answer(near.waiting(core.QuestionItem), "approve")
	near.sh("muster wait")
	if got := near.sh("git diff --name-only HEAD " + branch + "; git show " + branch + ":a.txt"); got != "a.txt\nteal\n" {
		t.Errorf("the result is %q", got)
	}
	mentions(t, near.sh("muster transcript"), "tidy: reported: Tidied.")
	list, err := far.caller(sdk.TransportProtocolJSONRPC).ListTasks(t.Context(), &sdk.ListTasksRequest{})
	check(t, err)
	if len(list.Tasks) != 2 || list.Tasks[0].ContextID != list.Tasks[1].ContextID {
		t.Fatalf("the far team has not two tasks in one context: %+v", list.Tasks)
	}
	mentions(
		t,
		list.Tasks[0].History[0].Parts[0].Text(),
		"a: Write a\n",
		"stray.txt",
		"+oops",
		strings.TrimSpace(near.sh("git rev-parse HEAD")),
		"!report_to_parent",
		"!role=",
		"!read-only commands",
		"!remember",
		"!hush",
	)
}

func TestA2AAnswerGoesOnlyToItsQuestion(t *testing.T) {
	t.Parallel()
	far := newA2ATeam(t, "", "")
	far.serve()
	near := delegator(t, far.url, far.token, "")
	near.runPlan()
	seen := near.waiting(core.QuestionItem)
	far.answer(far.waiting(core.PlanItem), "revise", "--text", "Something else")
	unseen := far.waiting(core.PlanItem)
	near.answer(seen, "approve")
	again := near.waiting(core.QuestionItem)
	mentions(t, again.Detail, string(unseen.ID))
	near.answer(again, "abort")
	mentions(t, near.waiting(core.HaltItem).Detail, "cancelled", "not approved")
}

func TestA2ASteeringReplacesTheRemoteTask(t *testing.T) {
	t.Parallel()
	far := newA2ATeam(t, "", "")
	far.serve()
	near := delegator(t, far.url, far.token, "")
	near.runPlan()
	near.waiting(core.QuestionItem)
	near.sh("muster send a 'Use tabs'")
	var tasks []*sdk.Task
	if !eventually(func() bool {
		list, err := far.caller(sdk.TransportProtocolJSONRPC).ListTasks(t.Context(), &sdk.ListTasksRequest{})
		check(t, err)
		tasks = list.Tasks
		return len(tasks) == 2
	}) || tasks[1].Status.State != sdk.TaskStateCanceled {
		t.Fatalf("want a new task and a cancelled one, got %+v", tasks)
	}
	mentions(t, tasks[0].History[0].Parts[0].Text(), "a: Write a\n", "# A message about the task", "Use tabs")
}

func TestA2ARemoteWaitsForItsOwner(t *testing.T) {
	t.Parallel()
	far := newA2ATeam(t, `
- steps:
    - run: {command: "rm README.md", ask: true}
      call: {tool: report_to_parent, args: {success: true, summary: Removed.}}
`, soloThatAsks)
	far.serve()
	near := delegator(t, far.url, far.token, "verification_commands: [test ! -e README.md]")
	near.runPlan()
	near.answer(near.waiting(core.QuestionItem), "reply", "--text", "allow")
	again := near.waiting(core.QuestionItem)
	mentions(t, again.Detail, "Only the person", "Your answer was not taken")
	far.answer(far.waiting(core.PermissionItem), "allow")
	near.answer(again, "look again")
	near.sh("muster wait")
}

func TestA2ARemoteTaskOutlivesACrashButNoCancel(t *testing.T) {
	t.Parallel()
	far := newA2ATeam(t, "- steps: [{await: never}]\n", solo)
	far.serve()
	near := delegator(t, far.url, far.token, "")
	near.runPlan()
	shown := func(times int) {
		if !eventually(func() bool { return strings.Count(near.sh("muster transcript"), "main: attempt 1") == times }) {
			t.Fatalf("the far team's progress never showed %d times", times)
		}
	}
	shown(1)
	near.crashDaemon()
	near.sh("muster resume")
	shown(2)
	near.sh("muster pause; muster resume")
	shown(3)
	near.sh("muster cancel")
	var runs []core.Status
	check(t, json.Unmarshal([]byte(far.sh("muster runs --json")), &runs))
	if len(runs) != 2 || runs[0].State != core.Cancelled || runs[1].State != core.Cancelled {
		t.Errorf("want one cancelled run for the pause and one for the end, got %+v", runs)
	}
}

// thirdPartyAgent is an agent that is not muster and cannot stream. For each task it plays the next of its acts.
type thirdPartyAgent struct {
	acts  []act
	tasks atomic.Int64
}

type act struct {
	state sdk.TaskState
	parts []*sdk.Part
}

func (s *thirdPartyAgent) Execute(_ context.Context, e *a2asrv.ExecutorContext) iter.Seq2[sdk.Event, error] {
	act := s.acts[s.tasks.Add(1)-1]
	return func(yield func(sdk.Event, error) bool) {
		_ = yield(sdk.NewSubmittedTask(e, e.Message), nil) &&
			(act.parts == nil || yield(sdk.NewArtifactEvent(e, act.parts...), nil)) &&
			yield(
				sdk.NewStatusUpdateEvent(e, act.state, sdk.NewMessage(sdk.MessageRoleAgent, sdk.NewTextPart("So it goes."))),
				nil,
			)
	}
}

func (*thirdPartyAgent) Cancel(_ context.Context, e *a2asrv.ExecutorContext) iter.Seq2[sdk.Event, error] {
	return func(yield func(sdk.Event, error) bool) {
		yield(sdk.NewStatusUpdateEvent(e, sdk.TaskStateCanceled, nil), nil)
	}
}

// listen serves the agent below a path, with its card at the top of the host, and returns the host's URL.
func (s *thirdPartyAgent) listen(t *testing.T) string {
	mux := http.NewServeMux()
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	mux.Handle("/agent", a2asrv.NewJSONRPCHandler(a2asrv.NewHandler(s)))
	mux.Handle(a2asrv.WellKnownAgentCardPath, a2asrv.NewStaticAgentCardHandler(&sdk.AgentCard{
		SupportedInterfaces: []*sdk.AgentInterface{
			sdk.NewAgentInterface(server.URL+"/agent", sdk.TransportProtocolJSONRPC),
		},
	}))
	mux.HandleFunc("/file", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "fetched") })
	mux.HandleFunc(
		"/moved",
		func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, r.URL.RawQuery, http.StatusFound) },
	)
	return server.URL
}

func document(name string, content sdk.PartContent) *sdk.Part {
	return &sdk.Part{Filename: name, Content: content}
}

func TestA2ADocumentsReplaceTheLastAttempt(t *testing.T) {
	t.Parallel()
	s := &thirdPartyAgent{}
	url := s.listen(t)
	var many strings.Builder
	for i := range 250 {
		fmt.Fprintf(
			&many,
			"diff --git a/%d b/%[1]d\nnew file mode 100644\n--- /dev/null\n+++ b/%[1]d\n@@ -0,0 +1 @@\n+x\n",
			i,
		)
	}
	s.acts = []act{
		{
			completes,
			[]*sdk.Part{sdk.NewTextPart(strings.TrimSpace(many.String())), document("README.md", sdk.Text("spoilt\n"))},
		},
		{
			completes,
			[]*sdk.Part{
				document(
					"docs/a b.md",
					sdk.Text("one, "),
				),
				document("docs/a b.md", sdk.Text("two\n")),
				sdk.NewTextPart("My findings."),
				document("./docs/far.txt", sdk.URL(url+"/file")),
				sdk.NewDataPart(map[string]any{"pages": 2}),
			},
		},
	}
	m := delegator(t, url+"/agent", "", "scope: [docs]")
	branch := m.runPlan()
	m.sh("muster wait")
	got := m.sh(
		"git diff --name-only HEAD " + branch + "; git show '" + branch + ":docs/a b.md' " + branch + ":docs/far.txt",
	)
	if got != "docs/a b.md\ndocs/far.txt\none, two\nfetched\n" {
		t.Errorf("the result is %q", got)
	}
	log := m.sh("muster log --json")
	if strings.Count(log, `"artifact.stored"`) != 2 ||
		!strings.Contains(log, "My findings.") {
		t.Errorf("the text and the data were not both kept:\n%s", log)
	}
}

func TestA2AFailureIsAHalt(t *testing.T) {
	t.Parallel()
	elsewhere := httptest.NewServer(
		http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("another origin was reached") }),
	)
	defer elsewhere.Close()
	s := &thirdPartyAgent{}
	url := s.listen(t)
	link := sdk.NewTextPart(
		"diff --git a/in b/in\nnew file mode 120000\n--- /dev/null\n+++ b/in\n@@ -0,0 +1 @@\n+.git\n\\ No newline at end of file\n",
	)
	var causes []string
	for _, c := range []struct {
		cause string
		act
	}{
		{"its task failed: So it goes.", act{state: sdk.TaskStateFailed}},
		{"rejected the task", act{state: sdk.TaskStateRejected}},
		{"leads out of the workspace", act{completes, []*sdk.Part{document("fine", sdk.Text("x")), document("../out", sdk.Text("x"))}}},
		{`".git/config" cannot be written`, act{completes, []*sdk.Part{document(".git/config", sdk.Text("x"))}}},
		{`"in/config" cannot be written`, act{completes, []*sdk.Part{link, document("in/config", sdk.Text("x"))}}},
		{"own origin", act{completes, []*sdk.Part{document("a", sdk.URL(elsewhere.URL))}}},
		{"own origin", act{completes, []*sdk.Part{document("a", sdk.URL(url+"/moved?"+elsewhere.URL))}}},
		{"does not apply", act{completes, []*sdk.Part{document("x.patch", sdk.Text("--- a/README.md\n+++ b/README.md\n@@ -1 +1 @@\n-no\n+yes\n"))}}},
		{"needs an authorization", act{state: sdk.TaskStateAuthRequired}},
	} {
		causes, s.acts = append(causes, c.cause), append(s.acts, c.act)
	}
	m := delegator(t, url+"/agent", "secret", "")
	m.runPlan()
	for i, cause := range causes {
		halt := m.waiting(core.HaltItem)
		mentions(t, halt.Detail, cause)
		if i < len(causes)-1 {
			m.answer(halt, "retry")
		}
	}
	var status core.Status
	check(t, json.Unmarshal([]byte(m.sh("muster status --json")), &status))
	m.sh("git diff --exit-code HEAD " + string(status.Tasks[0].Work))
}

func TestA2AUnreachableIsAHalt(t *testing.T) {
	t.Parallel()
	far := newA2ATeam(t, "", "")
	far.serve()
	m := delegator(t, far.url, "not-the-token", "")
	m.runPlan()
	halt := m.waiting(core.HaltItem)
	mentions(t, halt.Detail, far.url, "did not accept the token")
	far.stopServing()
	m.answer(halt, "retry")
	// The system's own words vary: the connection is refused, or the sandbox's forwarder resets or closes it.
	mentions(t, m.waiting(core.HaltItem).Detail, "reading its card")
}
