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
	h := newHarness(t, false)
	planner := h.admit("planner", core.Planner)
	planner.refused(
		"submit_plan",
		`{"tasks":[`+taskA+`,{"id":"b","title":7,"objective":null,"acceptance_criteria":[],"after":["a"],"scope":[null]}]}`,
		`tasks[1](id "b").title must be of type string, not integer`,
		`(id "b").objective is missing`,
		"acceptance_criteria needs at least 1",
		".after is not a field",
		"depends_on",
		"scope[0] must be of type string, not null",
	)
	planner.refused("submit_plan", `{}`, "tasks is missing")
	if len(h.run.Inbox) != 0 {
		t.Fatal("halted after two refusals")
	}
	planner.refused("submit_plan", `{"tasks":[`+strings.Repeat("1,", 99)+`1]}`, "and 88 more")
	if len(h.run.Inbox) != 1 || h.run.Inbox[0].Kind != core.HaltItem {
		t.Fatalf("no halt after three refusals: %+v", h.run.Inbox)
	}
}

func TestPlanning(t *testing.T) {
	h := newHarness(t, false)
	planner := h.admit("planner", core.Planner)
	planner.ok("submit_plan", `{"questions":["Which store?"]}`, "End your turn")
	planner.ok("submit_plan", `{"tasks":[],"questions":["Which store?"]}`)
	planner.ok("submit_plan", `{"tasks":[`+taskA+`],"risks":null,"setup":"npm ci"}`, "valid")
	if p := h.run.Proposal; len(p.Tasks) != 1 || p.Setup != "npm ci" || p.Questions != nil {
		t.Errorf("the proposal is %+v", p)
	}
	planner.refused("ask_human", `{"question":"Why?","holds":true}`, "holds is not a field")
	planner.refused("ask_human", `{"question":"Why?","Holds":true}`, "Holds is not a field")
	planner.ok("ask_human", `{"question":"Why?","options":["because"]}`, "End your turn")
	if item := h.run.Inbox[0]; item.Kind != core.QuestionItem || item.Turn != 0 {
		t.Errorf("the item is %+v", item)
	}
}

func TestDelegating(t *testing.T) {
	h := newHarness(t, true)
	planner := h.admit("planner", core.Planner)
	planner.ok("create_task", taskA, "delegate_task_to_agent")
	planner.ok("update_task", `{"id":"a","title":"Renamed","objective":null}`)
	planner.ok("list_tasks", `{}`, "a (pending, not delegated): Renamed")
	planner.ok("list_tasks", `{"id":"a"}`, "Do a.")
	planner.refused("list_tasks", `{"id":"z"}`, `no task "z"`)
	planner.refused("delegate_task_to_agent", `{"task_id":"a","wait_mode":"later"}`, "wait_mode", "after_all")
	planner.refused("subscribe_to_events", `{"types":["task.done"]}`, "types[0]", "task.ended")
	id := planner.ok("subscribe_to_events", `{"types":["task.merged"]}`, `{"id":"s1"}`)
	planner.ok("unsubscribe_from_events", id)
	planner.ok("delegate_task_to_agent", `{"task_id":"a","wait_mode":"after_all"}`, "end your turn")
	planner.ok("list_agents", `{}`, "executor-1 (working): role=executor task=a parent=planner")
	planner.ok("read_agent_conversation", `{"agent_id":"executor-1"}`, "executor-1 spoke")
	planner.refused("read_agent_conversation", `{"agent_id":"nobody"}`, "list_agents")
	planner.ok("cancel_task", `{"id":"a"}`)
	planner.ok("list_tasks", `{}`, "a (cancelled)")
}

func TestWorkAndReview(t *testing.T) {
	h := newHarness(t, false, task("a"), task("b"))
	h.changes = []core.Change{{Path: "src/a"}, {Path: "stray"}}
	h.diff = strings.Repeat("+an added line, with <é> in it\n", 5000)
	executor := h.admit("executor-1", core.Executor)
	executor.ok("get_my_task", `{}`, "Create the file.", "Write the files.")
	executor.ok(
		"get_workspace",
		`{}`,
		`{"base":"base","scope":["src"],"changed":["src/a","stray"],"outside_scope":["stray"]}`,
	)
	executor.ok("request_scope", `{"paths":["src/b"],"reason":"It is needed."}`, "Go on")
	h.admit("executor-2", core.Executor).ok("request_scope", `{"paths":["lib"],"reason":"It is needed."}`, "End your turn")
	executor.refused("report_to_parent", `{"summary":"Done."}`, "success is missing")
	executor.ok("report_to_parent", `{"summary":"Done.","success":true}`)
	h.do(
		"executor-1",
		core.TurnEnded{
			Turn:     1,
			Outcome:  core.Finished,
			Snapshot: &core.Snapshot{Point: core.Point{Commit: "work", Tree: "new"}},
		},
	)

	reviewer := h.admit("reviewer-1", core.Reviewer)
	if diff, pages := reviewer.all("get_diff", ""); diff != "base..work []\n"+h.diff || pages < 5 || h.diffs.Load() != 1 {
		t.Errorf("%d bytes in %d pages took %d diffs", len(diff), pages, h.diffs.Load())
	}
	reviewer.ok("get_diff", `{"offset":14}`, `{"text":"+an added`)
	reviewer.ok("get_diff", `{"task_id":"a","path":"./src/"}`, "base..work [src]")
	reviewer.refused("get_diff", `{"path":"/src"}`, "relative")
	reviewer.refused("get_diff", `{"task_id":"z"}`, `no task "z"`)
	reviewer.refused("get_diff", `{"offset":1.5}`, "integer")
	reviewer.refused("submit_review", `{"verdict":"approve","summary":"Good."}`, "criteria")
	reviewer.ok("submit_review", `{"verdict":"approve","summary":"Good.","criteria":[{"met":true,"evidence":"src/a:1"}]}`)
}

func TestACallAcknowledgesMessages(t *testing.T) {
	h := newHarness(t, false, task("a"), task("b"))
	a, b := h.admit("executor-1", core.Executor), h.admit("executor-2", core.Executor)
	b.refused("send_message_to_agent", `{"to":"a","type":"notice","payload":"renamed"}`, "payload must be of type object")
	b.ok(
		"send_message_to_agent",
		`{"to":"a","type":"notice","payload":{"n":12345678901234567890,"x":null},"requires_ack":true}`,
		"m1",
	)
	h.do("executor-1", core.TurnEnded{Turn: 1, Outcome: core.Finished})
	m := h.run.Messages[0]
	if m.Acknowledged || string(m.Payload) != `{"n":12345678901234567890,"x":null}` {
		t.Fatalf("the message is %+v", m)
	}
	a.ok("list_notes", `{}`)
	if !m.Acknowledged {
		t.Error("a tool call did not acknowledge the message")
	}
}

func TestNotesAndMemory(t *testing.T) {
	h := newHarness(t, false, task("a"), task("b"))
	a, b := h.admit("executor-1", core.Executor), h.admit("executor-2", core.Executor)
	a.ok("write_note", `{"name":"api","text":"a && b"}`)
	b.ok("list_notes", `{}`, `{"text":"api"}`)
	b.ok("read_note", `{"name":"api"}`, `{"text":"a && b"}`)
	b.refused("read_note", `{"name":"db"}`, "list_notes")
	a.ok("remember", `{"key":"db","value":"sqlite"}`)
	a.ok("recall", `{"key":"db"}`, `{"text":"sqlite"}`)
	a.ok("recall", `{}`, `{"db":"sqlite"}`)
	b.refused("recall", `{"key":"db"}`, "nothing")
}

func TestArtifacts(t *testing.T) {
	h := newHarness(t, false, task("a"))
	a, content := h.admit("executor-1", core.Executor), strings.Repeat("任务", 20_000)
	if err := os.WriteFile(filepath.Join(h.dir, "survey.md"), []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	id := decode[struct{ ID string }](t, a.ok("put_artifact", `{"name":"survey","path":"survey.md"}`)).ID
	if got, pages := a.all("get_artifact", fmt.Sprintf(`"id":%q,`, id)); got != content || pages < 2 {
		t.Errorf("read %d bytes of %d, in %d pages", len(got), len(content), pages)
	}
	a.ok("get_artifact", a.ok("put_artifact", `{"name":"short","text":"three routes"}`), `{"text":"three routes"}`)
	a.refused("put_artifact", `{"name":"n","path":"../elsewhere"}`, "inside your workspace")
	a.refused("put_artifact", `{"name":"n"}`, "either path or text")
	a.refused("put_artifact", `{"name":"n","path":"survey.md","text":"x"}`, "either path or text")
	foreign, _, _ := h.PutArtifact(strings.NewReader("of another run"))
	a.refused("get_artifact", fmt.Sprintf(`{"id":%q}`, foreign), "not an artifact of this run")
}

func TestThousandsOfTasksComeInPages(t *testing.T) {
	h := newHarness(t, false)
	var plan core.Plan
	for i := range core.MaxTasks {
		plan.Tasks = append(plan.Tasks, task(core.TaskID(fmt.Sprint("t", i))))
	}
	args, _ := asJSON(plan)
	h.admit("planner", core.Planner).ok("submit_plan", args)

	h = newHarness(t, false, plan.Tasks...)
	list, pages := h.admit("executor-1", core.Planner).all("list_tasks", "")
	if lines := strings.Split(list, "\n"); len(lines) != core.MaxTasks || pages < 2 {
		t.Errorf("%d lines in %d pages", len(lines), pages)
	}
}
