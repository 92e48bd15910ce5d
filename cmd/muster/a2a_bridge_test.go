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

// These tests have a local team hand its tasks to a remote A2A agent. That is another muster, or a thirdPartyAgent.

// newDelegatingTeam returns a team whose executors are the agent at url. Its plan.yaml has one task, to which
// taskFields adds fields in YAML.
func newDelegatingTeam(t *testing.T, url, token, taskFields string) *a2aTeam {
	// The configuration starts inside the section for providers.
	config := fmt.Sprintf(
		"  far: {a2a: %q, env: {A2A_TOKEN: %q}}\nagents: {exec_code: {provider: far}}\nworkspace: {copy: [.env]}\n",
		url,
		token,
	)
	team := newA2ATeam(t, "", config)
	plan := "tasks: [{id: a, title: Write a, acceptance_criteria: [It exists], " + taskFields + "}]"
	check(t, team.write("plan.yaml", plan))
	check(t, team.write("repo/.env", "KEY=hush\n")) // This secret must not reach the remote agent.
	return team
}

// runPlan starts a run of plan.yaml, and returns the name of its branch.
func (team *a2aTeam) runPlan() string {
	trace := team.sh("muster run --detach --plan ../plan.yaml 'Have a written' 2>/dev/null")
	return "muster/" + trace[:8]
}

func TestA2AOneMusterDelegatesToAnother(t *testing.T) {
	t.Parallel()
	remote := newA2ATeam(t, `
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
	remote.serve()
	local := newDelegatingTeam(t, remote.url, remote.token, "scope: [a.txt], verification_commands: [test -f a.txt]")
	branch := local.runPlan()

	// The remote team's plan reaches the local team as a question.
	plan := local.awaitItem(core.QuestionItem)
	mentions(t, plan.Detail, "Approve a plan", remote.url)
	local.sh("muster daemon stop; muster resume")
	local.answer(plan, "approve")
	question := local.awaitItem(core.QuestionItem)
	mentions(t, question.Title, "Which colour?")
	local.answer(question, "reply", "--text", "teal")

	// The stray file is out of scope, so the task goes back, and the remote team builds on its first result.
	local.answer(local.awaitItem(core.QuestionItem), "approve")
	local.sh("muster wait")
	got := local.sh("git diff --name-only HEAD " + branch + "; git show " + branch + ":a.txt")
	if want := "a.txt\nteal\n"; got != want {
		t.Errorf("the result is %q, want %q", got, want)
	}
	mentions(t, local.sh("muster transcript"), "tidy: reported: Tidied.")
	list, err := remote.caller(sdk.TransportProtocolJSONRPC).ListTasks(t.Context(), &sdk.ListTasksRequest{})
	check(t, err)
	if len(list.Tasks) != 2 || list.Tasks[0].ContextID != list.Tasks[1].ContextID {
		t.Fatalf("want the remote team to have two tasks in one context, got %+v", list.Tasks)
	}
	newestTask := list.Tasks[0]
	mentions(
		t,
		newestTask.History[0].Parts[0].Text(),
		"a: Write a\n",
		"stray.txt",
		"+oops",
		strings.TrimSpace(local.sh("git rev-parse HEAD")),
		"!report_to_parent",
		"!role=",
		"!read-only commands",
		"!remember",
		"!hush",
	)
}

func TestA2AAnswerGoesOnlyToItsQuestion(t *testing.T) {
	t.Parallel()
	remote := newA2ATeam(t, "", "")
	remote.serve()
	local := newDelegatingTeam(t, remote.url, remote.token, "")
	local.runPlan()
	seen := local.awaitItem(core.QuestionItem)
	remote.answer(remote.awaitItem(core.PlanItem), "revise", "--text", "Something else")
	unseen := remote.awaitItem(core.PlanItem)
	local.answer(seen, "approve")
	again := local.awaitItem(core.QuestionItem)
	mentions(t, again.Detail, string(unseen.ID))
	local.answer(again, "abort")
	mentions(t, local.awaitItem(core.HaltItem).Detail, "cancelled", "not approved")
}

func TestA2ASteeringReplacesTheRemoteTask(t *testing.T) {
	t.Parallel()
	remote := newA2ATeam(t, "", "")
	remote.serve()
	local := newDelegatingTeam(t, remote.url, remote.token, "")
	local.runPlan()
	local.awaitItem(core.QuestionItem)
	local.sh("muster send a 'Use tabs'")
	var tasks []*sdk.Task
	hasTwoTasks := eventually(func() bool {
		list, err := remote.caller(sdk.TransportProtocolJSONRPC).ListTasks(t.Context(), &sdk.ListTasksRequest{})
		check(t, err)
		tasks = list.Tasks
		return len(tasks) == 2
	})
	// The list has the newest task first.
	if !hasTwoTasks || tasks[1].Status.State != sdk.TaskStateCanceled {
		t.Fatalf("want a new task and a cancelled one, got %+v", tasks)
	}
	mentions(t, tasks[0].History[0].Parts[0].Text(), "a: Write a\n", "# A message about the task", "Use tabs")
}

func TestA2ARemoteWaitsForItsOwner(t *testing.T) {
	t.Parallel()
	remote := newA2ATeam(t, `
- steps:
    - run: {command: "rm README.md", ask: true}
      call: {tool: report_to_parent, args: {success: true, summary: Removed.}}
`, soloThatAsks)
	remote.serve()
	local := newDelegatingTeam(t, remote.url, remote.token, "verification_commands: [test ! -e README.md]")
	local.runPlan()
	local.answer(local.awaitItem(core.QuestionItem), "reply", "--text", "allow")
	again := local.awaitItem(core.QuestionItem)
	mentions(t, again.Detail, "Only the person", "Your answer was not taken")
	remote.answer(remote.awaitItem(core.PermissionItem), "allow")
	local.answer(again, "look again")
	local.sh("muster wait")
}

func TestA2ARemoteTaskOutlivesACrashButNotAPauseOrACancel(t *testing.T) {
	t.Parallel()
	remote := newA2ATeam(t, "- steps: [{await: never}]\n", solo)
	remote.serve()
	local := newDelegatingTeam(t, remote.url, remote.token, "")
	local.runPlan()
	awaitProgress := func(times int) {
		if !eventually(func() bool { return strings.Count(local.sh("muster transcript"), "main: attempt 1") == times }) {
			t.Fatalf("the remote team's progress never showed %d times", times)
		}
	}
	awaitProgress(1)
	local.crashDaemon()
	local.sh("muster resume")
	awaitProgress(2)
	local.sh("muster pause; muster resume")
	awaitProgress(3)
	local.sh("muster cancel")
	var runs []core.Status
	check(t, json.Unmarshal([]byte(remote.sh("muster runs --json")), &runs))
	if len(runs) != 2 || runs[0].State != core.Cancelled || runs[1].State != core.Cancelled {
		t.Errorf("want one cancelled run for the pause and one for the end, got %+v", runs)
	}
}

// thirdPartyAgent is an agent that is not muster and cannot stream. It answers each task with the next of its
// results.
type thirdPartyAgent struct {
	results []taskResult
	tasks   atomic.Int64
}

// taskResult is the state in which a task ends, and the parts of its artifact, if it has one.
type taskResult struct {
	state sdk.TaskState
	parts []*sdk.Part
}

func (s *thirdPartyAgent) Execute(_ context.Context, e *a2asrv.ExecutorContext) iter.Seq2[sdk.Event, error] {
	index := s.tasks.Add(1) - 1
	result := s.results[index]
	return func(yield func(sdk.Event, error) bool) {
		if !yield(sdk.NewSubmittedTask(e, e.Message), nil) {
			return
		}
		if result.parts != nil && !yield(sdk.NewArtifactEvent(e, result.parts...), nil) {
			return
		}
		message := sdk.NewMessage(sdk.MessageRoleAgent, sdk.NewTextPart("So it goes."))
		yield(sdk.NewStatusUpdateEvent(e, result.state, message), nil)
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
	// A request for /moved?URL is redirected to URL.
	mux.HandleFunc(
		"/moved",
		func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, r.URL.RawQuery, http.StatusFound) },
	)
	return server.URL
}

// document returns a part that is a named file.
func document(name string, content sdk.PartContent) *sdk.Part {
	return &sdk.Part{Filename: name, Content: content}
}

func TestA2ADocumentsReplaceTheLastAttempt(t *testing.T) {
	t.Parallel()
	s := &thirdPartyAgent{}
	url := s.listen(t)
	// The patch has more files than workspace's pathsPerCommand, so undoing it takes several git commands.
	var largePatch strings.Builder
	for i := range 250 {
		fmt.Fprintf(
			&largePatch,
			"diff --git a/%d b/%[1]d\nnew file mode 100644\n--- /dev/null\n+++ b/%[1]d\n@@ -0,0 +1 @@\n+x\n",
			i,
		)
	}
	// The first result is outside the task's scope, so it is sent back. Nothing of it may be left after the second.
	s.results = []taskResult{
		{
			completed,
			[]*sdk.Part{sdk.NewTextPart(strings.TrimSpace(largePatch.String())), document("README.md", sdk.Text("spoilt\n"))},
		},
		{
			completed,
			[]*sdk.Part{
				document("docs/a b.md", sdk.Text("one, ")),
				document("docs/a b.md", sdk.Text("two\n")),
				sdk.NewTextPart("My findings."),
				document("./docs/far.txt", sdk.URL(url+"/file")),
				sdk.NewDataPart(map[string]any{"pages": 2}),
			},
		},
	}
	team := newDelegatingTeam(t, url+"/agent", "", "scope: [docs]")
	branch := team.runPlan()
	team.sh("muster wait")
	got := team.sh(
		"git diff --name-only HEAD " + branch + "; git show '" + branch + ":docs/a b.md' " + branch + ":docs/far.txt",
	)
	if want := "docs/a b.md\ndocs/far.txt\none, two\nfetched\n"; got != want {
		t.Errorf("the result is %q, want %q", got, want)
	}
	log := team.sh("muster log --json")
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
	// This patch adds a symbolic link, "in", that points to .git.
	link := sdk.NewTextPart(
		"diff --git a/in b/in\nnew file mode 120000\n--- /dev/null\n+++ b/in\n@@ -0,0 +1 @@\n+.git\n\\ No newline at end of file\n",
	)
	stalePatch := sdk.Text("--- a/README.md\n+++ b/README.md\n@@ -1 +1 @@\n-no\n+yes\n")
	completedWith := func(parts ...*sdk.Part) taskResult { return taskResult{state: completed, parts: parts} }
	var causes []string
	for _, c := range []struct {
		cause string
		taskResult
	}{
		{"its task failed: So it goes.", taskResult{state: sdk.TaskStateFailed}},
		{"rejected the task", taskResult{state: sdk.TaskStateRejected}},
		{"leads out of the workspace", completedWith(document("fine", sdk.Text("x")), document("../out", sdk.Text("x")))},
		{`".git/config" cannot be written`, completedWith(document(".git/config", sdk.Text("x")))},
		{`"in/config" cannot be written`, completedWith(link, document("in/config", sdk.Text("x")))},
		{"own origin", completedWith(document("a", sdk.URL(elsewhere.URL)))},
		{"own origin", completedWith(document("a", sdk.URL(url+"/moved?"+elsewhere.URL)))},
		{"does not apply", completedWith(document("x.patch", stalePatch))},
		{"needs an authorization", taskResult{state: sdk.TaskStateAuthRequired}},
	} {
		causes = append(causes, c.cause)
		s.results = append(s.results, c.taskResult)
	}
	team := newDelegatingTeam(t, url+"/agent", "secret", "")
	team.runPlan()
	for i, cause := range causes {
		halt := team.awaitItem(core.HaltItem)
		mentions(t, halt.Detail, cause)
		if i < len(causes)-1 {
			team.answer(halt, "retry")
		}
	}
	var status core.Status
	check(t, json.Unmarshal([]byte(team.sh("muster status --json")), &status))
	// None of the refused results has left a file behind.
	team.sh("git diff --exit-code HEAD " + string(status.Tasks[0].Work))
}

func TestA2AUnreachableIsAHalt(t *testing.T) {
	t.Parallel()
	remote := newA2ATeam(t, "", "")
	remote.serve()
	team := newDelegatingTeam(t, remote.url, "not-the-token", "")
	team.runPlan()
	halt := team.awaitItem(core.HaltItem)
	mentions(t, halt.Detail, remote.url, "did not accept the token")
	remote.stopServing()
	team.answer(halt, "retry")
	// The system's own words vary: the connection is refused, or the sandbox's forwarder resets or closes it.
	mentions(t, team.awaitItem(core.HaltItem).Detail, "reading its card")
}
