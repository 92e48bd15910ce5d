package config

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/muster/muster/runtime/core"
)

func TestPlanReadsWhatTheCoreWrites(t *testing.T) {
	want := core.Plan{
		Tasks: []core.TaskSpec{
			{
				ID:          "任务一",
				Title:       "$(x) {{",
				Objective:   "a\nb",
				Constraints: "c",
				Scope:       []string{"**/*.go"},
				Criteria:    []string{"d"},
				Verification: []string{
					"! grep e",
				},
				DependsOn: []core.TaskID{"A"},
				Agent:     "exec_doc",
				Group:     "g",
			},
			{ID: "A", Title: "t"},
			{ID: "a", Title: "t"},
		},
		Risks: []string{
			"r",
		},
		Questions: []string{"q"},
		Setup:     "s",
		Checks:    []string{"c"},
		Commands:  []string{"npm install *"},
	}
	data, err := json.Marshal(want)
	equal(t, err, nil)
	got, err := ParsePlan("p", data)
	equal(t, err, nil)
	equal(t, got, want)
}

// The plan has a byte order mark, CRLF line ends, numbers as ids, and other names for its keys and for the executor.
func TestPlanAsTyped(t *testing.T) {
	got, err := ParsePlan(
		"p",
		[]byte(
			"\ufeff- {id: 1.10, desc: One}\r\n- ID: 2\r\n  title: Two\r\n  dependsOn: 1.10\r\n  agent: Crafter\r\n  checks: true\r\n",
		),
	)
	equal(t, err, nil)
	equal(t, got.Tasks, []core.TaskSpec{{ID: "1.10", Title: "One"},
		{ID: "2", Title: "Two", DependsOn: []core.TaskID{"1.10"}, Agent: "executor", Verification: []string{"true"}}})
}

// bigPlan returns a plan with the given number of tasks. In YAML, each task takes four lines.
func bigPlan(tasks int, asJSON bool) []byte {
	lines := make([]string, tasks)
	for i := range lines {
		lines[i] = fmt.Sprintf("- id: t%d\n  title: Write part %[1]d\n  scope: [part/%[1]d]\n  constraints:\n", i)
		if asJSON {
			lines[i] = fmt.Sprintf(`{"id": "t%d", "title": "Write part %[1]d", "scope": ["part/%[1]d"], "constraints": null}`, i)
		}
	}
	if asJSON {
		return []byte("[" + strings.Join(lines, ",") + "]")
	}
	return []byte(strings.Join(lines, ""))
}

func TestBadPlans(t *testing.T) {
	const asJSON = false
	tooManyTasks := string(bigPlan(core.MaxTasks+1, asJSON)) // The last task starts on line 4*MaxTasks+1.
	for text, want := range map[string]string{
		"": "p:1: the plan has no tasks",
		"tasks:\n- {id: a, title: t}\n- title: u": "p:3: a task has no id",
		"- id: a": `p:1: the task "a" has no title`,
		"- {id: a, title: t}\n- {id: a, title: u}": `p:2: the id "a" is also used on line 1`,
		"- id: a\n  titel: t":                      `p:2: unknown key "titel": did you mean "title"?`,
		"- id: a\n  scope: /etc":                   "p:2: scope: path \"/etc\" is absolute",
		"{\"tasks\": [\n{\"id\": \"a\"":            "p:2: not valid JSON",
		tooManyTasks:                               "p:20001: a run holds at most 5,000 tasks",
		strings.Repeat(" ", MaxPlan+1):             "16 MiB",
		"[" + strings.Repeat("a,", MaxPlan/4):      "a million lines and commas",
	} {
		_, err := ParsePlan("p", []byte(text))
		wantInvalid(t, err, want)
	}
}

func BenchmarkParsePlan(b *testing.B) {
	for _, asJSON := range []bool{false, true} {
		for _, tasks := range []int{500, core.MaxTasks} {
			b.Run(fmt.Sprintf("json=%v/tasks=%d", asJSON, tasks), func(b *testing.B) {
				data := bigPlan(tasks, asJSON)
				for b.Loop() {
					if _, err := ParsePlan("p", data); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}

func TestAmendments(t *testing.T) {
	for text, want := range map[string]string{
		"go test ./...\n":             `{"checks":["go test ./..."]}`,
		`grep -q "a: b" f`:            `{"checks":["grep -q \"a: b\" f"]}`,
		"npm run test:unit":           `{"checks":["npm run test:unit"]}`,
		"{ a; b; }":                   `{"checks":["{ a; b; }"]}`,
		"[ -f x ]":                    `{"checks":["[ -f x ]"]}`,
		"! grep x":                    `{"checks":["! grep x"]}`,
		`{"checks": [], "setup": ""}`: `{"checks":[],"setup":""}`,
		"# Edit.\r\nverification_commands: true\r\nScope: [a]\r\nacceptance_criteria:\r\n- b": `{"checks":["true"],"scope":["a"],"criteria":["b"]}`,
	} {
		change, err := ParseAmendment(text)
		equal(t, err, nil)
		got, _ := json.Marshal(change)
		equal(t, string(got), want)
	}
	for text, want := range map[string]string{" ": "changes nothing", "{}": "changes nothing", "chekcs: [a]": `did you mean "checks"`, "checks: [a": "not valid YAML"} {
		_, err := ParseAmendment(text)
		wantInvalid(t, err, want)
	}
}
