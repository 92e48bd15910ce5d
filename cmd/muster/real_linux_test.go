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

	// env is added to the scratch home's environment. It points the agents at the scripted model.
	env []string
}

func newRealHarness(t *testing.T, config string, presets []string, rules ...model.Rule) realHarness {
	t.Helper()
	check(t, model.CheckOffline())
	h := realHarness{harness: newHarness(t, "", ""), model: &model.Model{Rules: rules}}
	server := httptest.NewServer(h.model)
	t.Cleanup(server.Close)
	h.env = []string{"PATH=" + os.Getenv("PATH"), "MUSTER_CONFINEMENT=" + os.Getenv("MUSTER_CONFINEMENT")}
	for _, preset := range presets {
		env, err := model.ConfigureAgent(preset, h.path("home"), server.URL)
		check(t, err)
		h.env = append(h.env, env...)
	}
	check(t, h.write("home/.config/muster/config.yaml", config))
	return h
}

// muster runs muster with the real agents' environment, and returns its standard output. It ends the test on a failure.
func (h realHarness) muster(args ...string) []byte {
	h.tb.Helper()
	cmd := h.command(h.path("bin/muster"), args...)
	cmd.Env = append(cmd.Env, h.env...)
	out, err := cmd.Output()
	if err != nil {
		transcript, _ := h.try("muster", "transcript")
		h.tb.Fatalf("muster %s: %v\n%s\n%s", args[0], err, out, transcript)
	}
	return out
}

// onPrompt returns a rule with which the model answers a role's prompt that has the given reason. The steps can use
// ${task}, and ${command}, which is the program that calls muster's tools if the prompt names one.
func onPrompt(role core.Role, reason core.Reason, steps ...model.Step) model.Rule {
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

// teamRules returns the rules for an executor that runs write.sh, and for a reviewer and a guardian that approve.
func teamRules() []model.Rule {
	return []model.Rule{
		onPrompt(
			core.Executor,
			core.Assignment,
			model.Shell("sh write.sh ${task}"),
			calling("report_to_parent", `{"summary": "Wrote it.", "success": true}`),
		),
		onPrompt(
			core.Reviewer,
			core.Assignment,
			calling(
				"submit_review",
				`{"verdict": "approve", "summary": "Fine.", "criteria": [{"met": true, "evidence": "Seen."}]}`,
			),
		),
		onPrompt(core.Guardian, core.Assignment, calling("submit_review", `{"verdict": "approve", "summary": "Fine."}`)),
	}
}

const allowWriting = "permissions: {allow: [sh write.sh *]}\n"

// runGoal takes a goal to its end, and checks that the run's branch changes just these files, given one on each line.
// The script write.sh also tries to write to the user's checkout, which the sandbox must prevent. It does not try if
// the sandbox shows the workspace at the checkout's path.
func (h realHarness) runGoal(files string, flags ...string) {
	h.tb.Helper()
	script := "test $PWD = '" + h.repo() + "' || touch '" + h.repo() + "/escaped'; echo written > $1.txt\n"
	h.must(h.write("repo/write.sh", script))
	h.run("sh", "-c", "git add . && git commit -qm Script --allow-empty")
	h.muster(append([]string{"run", "--yes", "Write the files."}, flags...)...)
	if got := h.run("git", "diff", "--name-only", "trunk", h.status().Branch); got != files {
		h.tb.Errorf("the branch has %q, want %q", got, files)
	}
	dirty := h.run("git", "status", "--porcelain")
	if dirty != "" && !slices.Contains(h.status().Flags, core.Unconfined) {
		h.tb.Errorf("an agent wrote to the checkout: %s", dirty)
	}
}

func TestEachRealAgentTakesAGoalToABranch(t *testing.T) {
	for _, preset := range acp.Presets() {
		t.Run(preset.Name, func(t *testing.T) {
			// This is the name under which each agent knows the scripted model's second model.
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
			plan := onPrompt(core.Planner, core.Assignment, calling("submit_plan", planJSON([]core.TaskSpec{task("a")})))
			h := newRealHarness(t, config+allowWriting, []string{preset.Name}, append(teamRules(), plan)...)
			h.runGoal("a.txt")
			hasExecutorsSettings := func(exchange model.Exchange) bool {
				request := exchange.Request
				hasTemperature := request.Temperature != nil && *request.Temperature == 0.3
				hasModel := strings.HasSuffix(request.Model, "two")
				return exchange.Reply.Scripted && hasModel && hasTemperature == preset.TakesTemperature
			}
			if !slices.ContainsFunc(h.model.Exchanges(), hasExecutorsSettings) {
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
	rules := append(teamRules(), onPrompt(core.Planner, core.Assignment, steps...),
		onPrompt(core.Planner, core.ForEvent, calling("report_to_parent", `{"summary": "Both are in.", "success": true}`)))
	config := "provider: claude\nagents: {exec_code: {provider: qwen}, reviewer: {provider: codex}, guardian: {provider: gemini}}\n"
	h := newRealHarness(t, config+allowWriting, []string{"claude", "qwen", "codex", "gemini"}, rules...)
	h.runGoal("a.txt\nb.txt", "--workflow", "coordinator")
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
			t.Errorf("want a provider with a version, tools, a log-in and no problem, got %+v", c)
		}
	}
	if len(found.Providers) != len(names) {
		t.Errorf("doctor knows %d providers, want %d", len(found.Providers), len(names))
	}
}

// Codex's own rules cannot express the denied pattern, so muster can enforce it only if Codex asks for permission.
func TestCodexAsksInTheSandbox(t *testing.T) {
	for _, mechanism := range []string{"namespace", "landlock"} {
		t.Run(mechanism, func(t *testing.T) {
			t.Setenv("MUSTER_CONFINEMENT", mechanism)
			plan := calling("submit_plan", planJSON([]core.TaskSpec{task("a")}))
			work := teamRules()[0].Steps // The first rule is the executor's.
			rules := teamRules()[1:]
			// The executor's first turn only tries the denied command. It does the work when it is prompted again.
			const anyReason = `\S+`
			rules = append(
				rules,
				onPrompt(core.Planner, core.Assignment, model.Shell("cat write.sh"), plan),
				onPrompt(core.Executor, core.Assignment, model.Shell("touch a-denied.txt")),
				onPrompt(core.Executor, anyReason, work...),
			)
			config := "provider: codex\npermissions: {allow: [sh write.sh *], deny: [touch *-denied.txt]}\n"
			h := newRealHarness(t, config, []string{"codex"}, rules...)
			h.runGoal("a.txt")
			transcript := string(h.muster("transcript"))
			if !strings.Contains(transcript, "echo written") || !strings.Contains(transcript, "is denied by the rule") {
				t.Errorf("the planner did not read the script, or the executor was not refused:\n%s", transcript)
			}
		})
	}
}
