package export

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/runtime/core"
)

// credits says who is credited with each line of each file: a model, a kind of contributor, or "-" for nobody.
func credits(h *harness) map[string]string {
	var rec record
	h.must(json.Unmarshal(h.export("agent-trace"), &rec))
	all := map[string]string{}
	for _, f := range rec.Files {
		var lines []string
		for _, c := range f.Conversations {
			for _, r := range c.Ranges {
				lines = append(lines, slices.Repeat([]string{"-"}, max(r.End-len(lines), 0))...)
				// An agent's type and model join to "aione/MODEL", since its provider is called "one".
				who := strings.TrimPrefix(c.Contributor.Type+c.Contributor.Model, "aione/")
				copy(lines[r.Start-1:], slices.Repeat([]string{who}, r.End-r.Start+1))
			}
		}
		all[f.Path] = strings.Join(lines, " ")
	}
	return all
}

func wantCredits(h *harness, want map[string]string) {
	h.Helper()
	if got := credits(h); fmt.Sprint(got) != fmt.Sprint(want) {
		h.Errorf("the credits are\n%q, not\n%q", got, want)
	}
}

func TestAgentTraceHasTheSpecificationsFields(t *testing.T) {
	h := newHarness(t)
	started := h.started("A goal")
	started.Settings.Providers["one"] = core.Provider{Preset: "claude"}
	h.emit("", "", started, core.PlanApproved{Plan: core.Plan{Tasks: []core.TaskSpec{{ID: "a"}}}})
	wantAll(t, string(h.export("agent-trace")), `"files": []`)
	// The file image is binary, so the trace leaves it out.
	h.attempt("a", "opus", map[string]string{"new.txt": "a\nb\n", "image": "\x00"})
	h.merge("a")
	got := strings.Join(strings.Fields(string(h.export("agent-trace"))), "")
	url := "muster:" + string(h.Trace) + "/opus/one"
	wantAll(
		t,
		got,
		`{"version":"0.1.0",`,
		`"timestamp":"2026-03-01T12:00:11Z"`, // This is the time of the last event, which is the eleventh.
		`"vcs":{"type":"git","revision":"`+string(h.run.Tip.Commit),
		`"tool":{"name":"muster","version":"1.2.3"}`,
		`"files":[{"path":"new.txt","conversations":[{"url":"`+url+
			`","contributor":{"type":"ai","model_id":"anthropic/opus"},"ranges":[{"start_line":1,"end_line":2}]}]}]`,
		`"`+url+`":{"trace_id":"`+string(h.Trace)+`","task_id":"a","agent_id":"opus","provider":"one","model":"opus"}`,
	)
	uuidVersion8 := regexp.MustCompile(`"id":"[0-9a-f]{8}-[0-9a-f]{4}-8[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}"`)
	if !uuidVersion8.MatchString(got) {
		t.Errorf("its id is no UUID: %s", got)
	}
}

func TestAPersonsLinesAreNotCreditedToAModel(t *testing.T) {
	h := newHarness(t)
	h.start("submitted", "handed back")
	h.startAttempt("submitted", "m1")
	h.turn("submitted", map[string]string{"a": "agent\n"})
	edited := h.commit("", map[string]string{"a": "person\nagent\n"})
	h.emit("submitted", "", core.TaskTakenOver{}, core.TaskHandedBack{}, core.AttemptSubmitted{},
		core.JobStarted{ID: "j", Task: "submitted", Snapshot: &core.SnapshotJob{}},
		core.JobEnded{Job: "j", Snapshot: &core.Snapshot{Point: edited}})
	h.merge("submitted")

	// A turn that a take-over cuts short is credited to the agent. The work of the next turn cannot be told apart
	// from the person's.
	h.startAttempt("handed back", "m2")
	h.emit(
		"handed back",
		"m2",
		core.TurnStarted{},
		core.TaskTakenOver{},
		core.TurnEnded{
			Snapshot: &core.Snapshot{Point: h.commit(h.run.Tip.Commit, map[string]string{"b": "agent\n"})},
		},
		core.TaskHandedBack{},
	)
	h.turn("handed back", map[string]string{"b": "agent\neither\n"})
	h.turn("handed back", map[string]string{"b": "agent\neither\nagent again\n"})
	h.merge("handed back")

	// The person renames the file a on the branch, and adds a line to it.
	renamed := h.commit(h.run.Tip.Commit, map[string]string{"a": "", "re named": "person\nagent\nown\n"})
	h.emit("", "", core.BranchMoved{Point: renamed})
	want := map[string]string{"re named": "human m1 human", "b": "m2 mixed m2"}
	wantCredits(h, want)

	// A fork has the credits of the run that it came from, until that run is deleted.
	fork := h.run.Fork(core.Options{}, h.run.Settings)
	h.emit("", "", core.BranchMoved{Point: h.commit("", map[string]string{"after the fork": "x\n"})})
	h.flush()
	h.Trace, h.run = "1af7651916cd43dd8448eb211c80319c", core.New("")
	h.emit("", "", fork)
	wantCredits(h, want)
	h.must(h.Store.Delete(string(fork.Fork.From)))
	wantCredits(h, map[string]string{"re named": "unknown unknown unknown", "b": "unknown unknown unknown"})
}

func TestARebaseCreditsNobody(t *testing.T) {
	h := newHarness(t)
	h.start("a", "b")
	// In the harness's first commit, old.txt has the lines 1 to 8.
	h.attempt("b", "m2", map[string]string{"old.txt": "1\n2\n3\n4\n5\n6\n7\n8\nb\n"})
	h.attempt("a", "m1", map[string]string{"old.txt": "a\n1\n2\n3\n4\n5\n6\n7\n8\n"})
	h.merge("a")
	h.emit(
		"b",
		"",
		core.TaskRebased{
			Base:  h.run.Tip.Commit,
			Files: h.commit("", map[string]string{"old.txt": "a\n1\n2\n3\n4\n5\n6\n7\n8\nb\n"}).Commit,
		},
	)
	h.attempt("b", "m3", map[string]string{"old.txt": "a\n1\nc\n3\n4\n5\n6\n7\n8\nb\n"})
	h.merge("b")
	wantCredits(h, map[string]string{"old.txt": "m1 - m3 - - - - - - m2"})
}

// Each line names its own author, so the file says what the credits should be.
func TestCreditsFollowRandomEdits(t *testing.T) {
	h, rng := newHarness(t), rand.New(rand.NewPCG(5, 6))
	tasks := []core.TaskID{"a", "b", "c", "d", "e"}
	h.start(tasks...)
	lines, n := []string{"- 0"}, 0
	for _, task := range tasks {
		for attempt := range 1 + rng.IntN(3) {
			model := fmt.Sprint(task, attempt)
			for range 12 {
				at := rng.IntN(len(lines) + 1)
				end := min(at+rng.IntN(3), len(lines))
				lines = slices.Replace(lines, at, end, fmt.Sprint(model, " ", n), fmt.Sprint(model, " ", n+1))
				n += 2
			}
			h.attempt(task, model, map[string]string{"f": strings.Join(lines, "\n") + "\n"})
		}
		h.merge(task)
	}
	// The first attempt, by the model a0, creates the file, so it is credited with the line that the test began with.
	for i, line := range lines {
		lines[i] = strings.Replace(strings.Fields(line)[0], "-", "a0", 1)
	}
	wantCredits(h, map[string]string{"f": strings.Join(lines, " ")})
}
