package tools

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/muster/muster/runtime/core"
)

const taskA = `{"id":"a","title":"A","objective":"Do a.","acceptance_criteria":["Done"],"scope":null,"agent":null}`

func TestMalformedPlansCountTowardTheHalt(t *testing.T) {
	h := newHarness(t, planningWorkflow)
	planner := h.register("planner", core.Planner)
	planner.callRefused(
		"submit_plan",
		`{"tasks":[`+taskA+`,{"id":"b","title":7,"objective":null,"acceptance_criteria":[],"after":["a"],"scope":[null]}]}`,
		`tasks[1](id "b").title must be of type string, not integer`,
		`(id "b").objective is missing`,
		"acceptance_criteria needs at least 1",
		".after is not a field",
		"depends_on",
		"scope[0] must be of type string, not null",
	)
	planner.callRefused("submit_plan", `{}`, "tasks is missing")
	if len(h.run.Inbox) != 0 {
		t.Fatal("halted after two refusals")
	}
	// Each of the 100 entries is a fault, and the refusal describes only the first maxProblems of them.
	leftOut := fmt.Sprintf("and %d more", 100-maxProblems)
	planner.callRefused("submit_plan", `{"tasks":[`+strings.Repeat("1,", 99)+`1]}`, leftOut)
	if len(h.run.Inbox) != 1 || h.run.Inbox[0].Kind != core.HaltItem {
		t.Fatalf("no halt after three refusals: %+v", h.run.Inbox)
	}
}

func TestPlanning(t *testing.T) {
	h := newHarness(t, planningWorkflow)
	planner := h.register("planner", core.Planner)
	planner.callOK("submit_plan", `{"questions":["Which store?"]}`, "End your turn")
	planner.callOK("submit_plan", `{"tasks":[],"questions":["Which store?"]}`)
	planner.callOK("submit_plan", `{"tasks":[`+taskA+`],"risks":null,"setup":"npm ci"}`, "valid")
	if p := h.run.Proposal; len(p.Tasks) != 1 || p.Setup != "npm ci" || p.Questions != nil {
		t.Errorf("the proposal is %+v, want one task, the setup command and no questions", p)
	}
	planner.callRefused("ask_human", `{"question":"Why?","holds":true}`, "holds is not a field")
	planner.callRefused("ask_human", `{"question":"Why?","Holds":true}`, "Holds is not a field")
	planner.callOK("ask_human", `{"question":"Why?","options":["because"]}`, "End your turn")
	if item := h.run.Inbox[0]; item.Kind != core.QuestionItem || item.Turn != 0 {
		t.Errorf("the item is %+v, want a question that no turn waits for", item)
	}
}

func TestDelegating(t *testing.T) {
	h := newHarness(t, delegatingWorkflow)
	planner := h.register("planner", core.Planner)
	planner.callOK("create_task", taskA, "delegate_task_to_agent")
	planner.callOK("update_task", `{"id":"a","title":"Renamed","objective":null}`)
	planner.callOK("list_tasks", `{}`, "a (pending, not delegated): Renamed")
	planner.callOK("list_tasks", `{"id":"a"}`, "Do a.")
	planner.callRefused("list_tasks", `{"id":"z"}`, `no task "z"`)
	planner.callRefused("delegate_task_to_agent", `{"task_id":"a","wait_mode":"later"}`, "wait_mode", "after_all")
	planner.callRefused("subscribe_to_events", `{"types":["task.done"]}`, "types[0]", "task.ended")
	idAsJSON := planner.callOK("subscribe_to_events", `{"types":["task.merged"]}`, `{"id":"s1"}`)
	planner.callOK("unsubscribe_from_events", idAsJSON)
	planner.callOK("delegate_task_to_agent", `{"task_id":"a","wait_mode":"after_all"}`, "end your turn")
	planner.callOK("list_agents", `{}`, "executor-1 (working): role=executor task=a parent=planner")
	planner.callOK("read_agent_conversation", `{"agent_id":"executor-1"}`, "executor-1 spoke")
	planner.callRefused("read_agent_conversation", `{"agent_id":"nobody"}`, "list_agents")
	planner.callOK("cancel_task", `{"id":"a"}`)
	planner.callOK("list_tasks", `{}`, "a (cancelled)")
}

func TestWorkAndReview(t *testing.T) {
	h := newHarness(t, planningWorkflow, task("a"), task("b"))
	h.changes = []core.Change{{Path: "src/a"}, {Path: "stray"}}
	h.diff = strings.Repeat("+an added line, with <é> in it\n", 5000)
	executor := h.register("executor-1", core.Executor)
	executor.callOK("get_my_task", `{}`, "Create the file.", "Write the files.")
	executor.callOK(
		"get_workspace",
		`{}`,
		`{"base":"base","scope":["src"],"changed":["src/a","stray"],"outside_scope":["stray"]}`,
	)
	executor.callOK("request_scope", `{"paths":["src/b"],"reason":"It is needed."}`, "Go on")
	other := h.register("executor-2", core.Executor)
	other.callOK("request_scope", `{"paths":["lib"],"reason":"It is needed."}`, "End your turn")
	executor.callRefused("report_to_parent", `{"summary":"Done."}`, "success is missing")
	executor.callOK("report_to_parent", `{"summary":"Done.","success":true}`)
	h.do(
		"executor-1",
		core.TurnEnded{
			Turn:     1,
			Outcome:  core.Finished,
			Snapshot: &core.Snapshot{Point: core.Point{Commit: "work", Tree: "new"}},
		},
	)

	reviewer := h.register("reviewer-1", core.Reviewer)
	diff, pages := reviewer.readAllPages("get_diff", "")
	if diff != "base..work []\n"+h.diff || pages < 5 || h.diffCalls.Load() != 1 {
		t.Errorf("%d bytes in %d pages took %d diffs, want all of one diff in at least 5 pages",
			len(diff), pages, h.diffCalls.Load())
	}
	reviewer.callOK("get_diff", `{"offset":14}`, `{"text":"+an added`) // The first line, "base..work []\n", has 14 bytes.
	reviewer.callOK("get_diff", `{"task_id":"a","path":"./src/"}`, "base..work [src]")
	reviewer.callRefused("get_diff", `{"path":"/src"}`, "relative")
	reviewer.callRefused("get_diff", `{"task_id":"z"}`, `no task "z"`)
	reviewer.callRefused("get_diff", `{"offset":1.5}`, "integer")
	reviewer.callRefused("submit_review", `{"verdict":"approve","summary":"Good."}`, "criteria")
	reviewer.callOK("submit_review",
		`{"verdict":"approve","summary":"Good.","criteria":[{"met":true,"evidence":"src/a:1"}]}`)
}

func TestACallAcknowledgesMessages(t *testing.T) {
	h := newHarness(t, planningWorkflow, task("a"), task("b"))
	a, b := h.register("executor-1", core.Executor), h.register("executor-2", core.Executor)
	b.callRefused("send_message_to_agent", `{"to":"a","type":"notice","payload":"renamed"}`,
		"payload must be of type object")
	b.callOK(
		"send_message_to_agent",
		`{"to":"a","type":"notice","payload":{"n":12345678901234567890,"x":null},"requires_ack":true}`,
		"m1",
	)
	h.do("executor-1", core.TurnEnded{Turn: 1, Outcome: core.Finished})
	m := h.run.Messages[0]
	if m.Acknowledged || string(m.Payload) != `{"n":12345678901234567890,"x":null}` {
		t.Fatalf("the message is %+v, want it unacknowledged and with its payload unchanged", m)
	}
	a.callOK("list_notes", `{}`)
	if !m.Acknowledged {
		t.Error("a tool call did not acknowledge the message")
	}
}

func TestNotesAndMemory(t *testing.T) {
	h := newHarness(t, planningWorkflow, task("a"), task("b"))
	a, b := h.register("executor-1", core.Executor), h.register("executor-2", core.Executor)
	a.callOK("write_note", `{"name":"api","text":"a && b"}`)
	b.callOK("list_notes", `{}`, `{"text":"api"}`)
	b.callOK("read_note", `{"name":"api"}`, `{"text":"a && b"}`)
	b.callRefused("read_note", `{"name":"db"}`, "list_notes")
	a.callOK("remember", `{"key":"db","value":"sqlite"}`)
	a.callOK("recall", `{"key":"db"}`, `{"text":"sqlite"}`)
	a.callOK("recall", `{}`, `{"db":"sqlite"}`)
	b.callRefused("recall", `{"key":"db"}`, "nothing")
}

func TestArtifacts(t *testing.T) {
	h := newHarness(t, planningWorkflow, task("a"))
	a := h.register("executor-1", core.Executor)
	content := strings.Repeat("任务", 20_000)
	if err := os.WriteFile(filepath.Join(h.dir, "survey.md"), []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	id := decode[struct{ ID string }](t, a.callOK("put_artifact", `{"name":"survey","path":"survey.md"}`)).ID
	if got, pages := a.readAllPages("get_artifact", fmt.Sprintf(`"id":%q,`, id)); got != content || pages < 2 {
		t.Errorf("read %d bytes of %d, in %d pages", len(got), len(content), pages)
	}
	// The result of put_artifact is {"id": …}, which is also the argument of get_artifact.
	stored := a.callOK("put_artifact", `{"name":"short","text":"three routes"}`)
	a.callOK("get_artifact", stored, `{"text":"three routes"}`)
	a.callRefused("put_artifact", `{"name":"n","path":"../elsewhere"}`, "inside your workspace")
	a.callRefused("put_artifact", `{"name":"n"}`, "either path or text")
	a.callRefused("put_artifact", `{"name":"n","path":"survey.md","text":"x"}`, "either path or text")
	foreign, _, _ := h.PutArtifact(strings.NewReader("of another run"))
	a.callRefused("get_artifact", fmt.Sprintf(`{"id":%q}`, foreign), "not an artifact of this run")
}

func TestThousandsOfTasksComeInPages(t *testing.T) {
	h := newHarness(t, planningWorkflow)
	var plan core.Plan
	for i := range core.MaxTasks {
		plan.Tasks = append(plan.Tasks, task(core.TaskID(fmt.Sprint("t", i))))
	}
	args, _ := asJSON(plan)
	h.register("planner", core.Planner).callOK("submit_plan", args)

	h = newHarness(t, planningWorkflow, plan.Tasks...)
	// A run that starts with a plan has no planner, so an executor is given a planner's tools.
	list, pages := h.register("executor-1", core.Planner).readAllPages("list_tasks", "")
	if lines := strings.Split(list, "\n"); len(lines) != core.MaxTasks || pages < 2 {
		t.Errorf("got %d lines in %d pages, want %d lines in several pages", len(lines), pages, core.MaxTasks)
	}
}
