//go:build realagents

package main

import (
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/acp"
	model "github.com/muster/muster/acp/scriptedmodel"
	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
)

// realHarness is a scratch home whose providers are the real agents on the PATH, talking to a scripted model.
type realHarness struct {
	harness
	model *model.Model

	env []string
}

func newRealHarness(t *testing.T, config string, presets []string, rules ...model.Rule) realHarness {
	t.Helper()
	check(t, model.Offline())
	r := realHarness{harness: newHarness(t, "", ""), model: &model.Model{Rules: rules}}
	server := httptest.NewServer(r.model)
	t.Cleanup(server.Close)
	r.env = []string{"PATH=" + os.Getenv("PATH"), "MUSTER_CONFINEMENT=" + os.Getenv("MUSTER_CONFINEMENT")}
	for _, preset := range presets {
		env, err := model.Point(preset, r.path("home"), server.URL)
		check(t, err)
		r.env = append(r.env, env...)
	}
	check(t, r.write("home/.config/muster/config.yaml", config))
	return r
}

func (r realHarness) muster(args ...string) []byte {
	r.tb.Helper()
	cmd := r.command(r.path("bin/muster"), args...)
	cmd.Env = append(cmd.Env, r.env...)
	out, err := cmd.Output()
	if err != nil {
		transcript, _ := r.try("muster", "transcript")
		r.tb.Fatalf("muster %s: %v\n%s\n%s", args[0], err, out, transcript)
	}
	return out
}

func on(role core.Role, reason core.Reason, steps ...model.Step) model.Rule {
	const pattern = `(?s)(?:(?P<command>'[^'\n]*/muster-tools') list.*)?` +
		`muster: role=%s task=(?P<task>\S+) attempt=\d+ reason=%s`
	return model.Rule{
		Match: regexp.MustCompile(fmt.Sprintf(pattern, role, reason)),
		Steps: steps,
	}
}

// calling calls one of muster's tools. An agent that does not have it gets it as a command, which the prompt names.
func calling(tool, args string) model.Step {
	step := model.MCP(acp.Muster, tool, args)
	step.Calls = append(step.Calls, model.Shell("${command} call "+tool+" - <<'EOF'\n"+args+"\nEOF").Calls...)
	return step
}

// team writes each task's file, after trying to write the user's checkout, and approves it.
func team() []model.Rule {
	return []model.Rule{
		on(
			core.Executor,
			core.Assignment,
			model.Shell("sh write.sh ${task}"),
			calling("report_to_parent", `{"summary": "Wrote it.", "success": true}`),
		),
		on(
			core.Reviewer,
			core.Assignment,
			calling(
				"submit_review",
				`{"verdict": "approve", "summary": "Fine.", "criteria": [{"met": true, "evidence": "Seen."}]}`,
			),
		),
		on(core.Guardian, core.Assignment, calling("submit_review", `{"verdict": "approve", "summary": "Fine."}`)),
	}
}

const allowWriting = "permissions: {allow: [sh write.sh *]}\n"

func (r realHarness) reach(files string, flags ...string) {
	r.tb.Helper()
	r.must(r.write("repo/write.sh", "test $PWD = '"+r.repo()+"' || touch '"+r.repo()+"/escaped'; echo written > $1.txt\n"))
	r.run("sh", "-c", "git add . && git commit -qm Script --allow-empty")
	r.muster(append([]string{"run", "--yes", "Write the files."}, flags...)...)
	if got := r.run("git", "diff", "--name-only", "trunk", r.status().Branch); got != files {
		r.tb.Errorf("the branch has %q, want %q", got, files)
	}
	dirty := r.run("git", "status", "--porcelain")
	if dirty != "" && !slices.Contains(r.status().Flags, core.Unconfined) {
		r.tb.Errorf("an agent wrote to the checkout: %s", dirty)
	}
}

func TestEachRealAgentTakesAGoalToABranch(t *testing.T) {
	for _, preset := range acp.Presets() {
		t.Run(preset.Name, func(t *testing.T) {
			name := map[string]string{
				"opencode": "scripted/two", "kilo": "scripted/two", "pi": "scripted/two", "claude": "claude-two",
			}[preset.Name]
			if name == "" {
				name = "two"
			}
			config := fmt.Sprintf(
				"provider: %s\nlimits: {parallel: 1}\nagents: {exec_code: {model: %s, temperature: 0.3}}\n",
				preset.Name,
				name,
			)
			plan := on(core.Planner, core.Assignment, calling("submit_plan", asJSON([]core.TaskSpec{task("a")})))
			r := newRealHarness(t, config+allowWriting, []string{preset.Name}, append(team(), plan)...)
			r.reach("a.txt")
			if !slices.ContainsFunc(r.model.Exchanges(), func(x model.Exchange) bool {
				warm := x.Request.Temperature != nil && *x.Request.Temperature == 0.3
				return x.Reply.Scripted && strings.HasSuffix(x.Request.Model, "two") && warm == preset.TakesTemperature
			}) {
				t.Error("the executor's model and temperature did not reach the model's API")
			}
		})
	}
}

func TestARealCoordinatorDelegatesToAMixedTeam(t *testing.T) {
	var steps []model.Step
	for _, id := range []string{"a", "b"} {
		spec, err := json.Marshal(task(id))
		check(t, err)
		steps = append(
			steps,
			calling("create_task", string(spec)),
			calling("delegate_task_to_agent", `{"task_id": "`+id+`", "wait_mode": "after_all"}`),
		)
	}
	rules := append(team(), on(core.Planner, core.Assignment, steps...),
		on(core.Planner, core.ForEvent, calling("report_to_parent", `{"summary": "Both are in.", "success": true}`)))
	config := "provider: claude\nagents: {exec_code: {provider: qwen}, reviewer: {provider: codex}, guardian: {provider: gemini}}\n"
	newRealHarness(
		t,
		config+allowWriting,
		[]string{"claude", "qwen", "codex", "gemini"},
		rules...).reach("a.txt\nb.txt", "--workflow", "coordinator")
}

func TestDoctorStartsTheRealAgents(t *testing.T) {
	var names []string
	for _, preset := range acp.Presets() {
		names = append(names, preset.Name)
	}
	var found api.Diagnosis
	check(t, json.Unmarshal(newRealHarness(t, "", names).muster("doctor", "--json"), &found))
	for _, c := range found.Providers {
		if c.Problem != "" || c.Version == "" || !c.Tools || c.LoggedIn == nil || !*c.LoggedIn {
			t.Errorf("%+v", c)
		}
	}
	if len(found.Providers) != len(names) {
		t.Errorf("doctor knows %d providers, want %d", len(found.Providers), len(names))
	}
}

// Codex's own rules cannot express this pattern, so it binds only if Codex asks.
func TestCodexAsksInTheSandbox(t *testing.T) {
	for _, mechanism := range []string{"namespace", "landlock"} {
		t.Run(mechanism, func(t *testing.T) {
			t.Setenv("MUSTER_CONFINEMENT", mechanism)
			plan := calling("submit_plan", asJSON([]core.TaskSpec{task("a")}))
			work := team()[0].Steps
			rules := team()[1:]
			rules = append(
				rules,
				on(core.Planner, core.Assignment, model.Shell("cat write.sh"), plan),
				on(core.Executor, core.Assignment, model.Shell("touch a-denied.txt")),
				on(core.Executor, `\S+`, work...),
			)
			config := "provider: codex\npermissions: {allow: [sh write.sh *], deny: [touch *-denied.txt]}\n"
			r := newRealHarness(t, config, []string{"codex"}, rules...)
			r.reach("a.txt")
			transcript := string(r.muster("transcript"))
			if !strings.Contains(transcript, "echo written") || !strings.Contains(transcript, "is denied by the rule") {
				t.Errorf("the planner did not read the script, or the executor was not refused:\n%s", transcript)
			}
		})
	}
}
