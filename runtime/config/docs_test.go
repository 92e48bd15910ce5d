package config

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v3"

	"github.com/muster/muster/runtime/config/internal/form"
	"github.com/muster/muster/runtime/core"
)

var update = flag.Bool("update", false, "rewrite the generated documents")

const docs = "../../docs/"

func (f *fixture) doc(name string) string {
	f.Helper()
	data, err := os.ReadFile(docs + name)
	f.must(err)
	return string(data)
}

func (f *fixture) checkGenerated(name, want string) {
	if *update {
		f.must(os.WriteFile(docs+name, []byte(want), 0o644))
	} else if f.doc(name) != want {
		f.Errorf("docs/%s is stale: run go test ./runtime/config -update", name)
	}
}

func TestGeneratedDocsAreFresh(t *testing.T) {
	const marker = "-update -->\n" // This ends the line below which configuration.md is generated.
	f := newFixture(t)
	f.checkGenerated("muster.schema.json", string(Schema()))
	prose, _, _ := strings.Cut(f.doc("configuration.md"), marker)
	f.checkGenerated(
		"configuration.md",
		prose+marker+"\n| Key | Meaning |\n| --- | --- |\n"+keyRows("", form.Schema[file]()),
	)
}

func keyRows(prefix string, s *jsonschema.Schema) (rows string) {
	for _, key := range s.PropertyOrder {
		property := s.Properties[key]
		rows += fmt.Sprintf("| `%s` | %s |\n", prefix+key, property.Description) + keyRows(prefix+key+".", property)
	}
	for _, choice := range s.AnyOf {
		if choice.Items != nil {
			rows += keyRows(strings.TrimSuffix(prefix, ".")+"[].", choice.Items)
		}
	}
	if s.AdditionalProperties != nil {
		rows += keyRows(prefix+"NAME.", s.AdditionalProperties)
	}
	return rows
}

// validate checks a configuration against the published JSON Schema, as an editor would.
func (f *fixture) validate(text string) error {
	var schema jsonschema.Schema
	f.must(json.Unmarshal(Schema(), &schema))
	resolved, err := schema.Resolve(nil)
	f.must(err)
	var value any
	f.must(yaml.Unmarshal([]byte(text), &value))
	return resolved.Validate(value)
}

func TestSchemaRefuses(t *testing.T) {
	for _, text := range []string{"chekcs: []", "limits: {parallel: 0}", "sandbox: maybe", "agents: {a: {tmp: 1}}", "workflow: [{agnt: a}]"} {
		if newFixture(t).validate(text) == nil {
			t.Errorf("the schema takes %q", text)
		}
	}
}

// checkPlanStarts checks that the core would start a run with the plan.
func (f *fixture) checkPlanStarts(plan string) {
	f.Helper()
	p, err := ParsePlan("plan", []byte(plan))
	f.must(err)
	f.must(core.Start{RunStarted: core.RunStarted{Goal: "goal", Settings: f.settings()}, Plan: &p}.Validate())
}

func TestEveryBlockOfTheManualLoads(t *testing.T) {
	var blocks [][]string
	pages, _ := filepath.Glob(docs + "*.md")
	yamlBlock := regexp.MustCompile("(?s)```yaml\n(.*?)```")
	for _, page := range pages {
		text := newFixture(t).doc(filepath.Base(page))
		blocks = append(blocks, yamlBlock.FindAllStringSubmatch(text, -1)...)
	}
	if len(blocks) == 0 {
		t.Fatal("found no YAML")
	}
	for _, block := range blocks {
		if f := newFixture(t); strings.HasPrefix(block[1], "tasks:") {
			f.checkPlanStarts(block[1])
		} else {
			f.given(block[1]).load()
			f.must(f.validate(block[1]))
		}
	}
}

func TestExamples(t *testing.T) {
	expectations := map[string]func(*fixture, core.Settings){
		"security-reviewer": func(f *fixture, s core.Settings) {
			const reviewStep = 1 // Steps has only the steps of a task, which are Build and Review.
			equal(f.T, s.Workflow.Steps[reviewStep].Agents, []string{"reviewer", "security"})
			equal(f.T, s.Profiles["security"].Template, f.doc("examples/security-reviewer/security.md"))
		},
		"cheap-executors": func(f *fixture, s core.Settings) {
			code := s.Profiles["exec_code"]
			equal(
				f.T,
				[]string{code.Backend.Tier, code.Escalated.Tier, s.Profiles["summarizer"].Backend.Tier},
				[]string{"cheap", "smart", "cheap"},
			)
		},
		"documents": func(f *fixture, _ core.Settings) { f.checkPlanStarts(f.doc("examples/documents/plan.yaml")) },
		"schema-per-executor": func(f *fixture, s core.Settings) {
			// The example's setup and teardown name the variable three times in all.
			equal(f.T, strings.Count(s.Workspace.Setup+s.Workspace.Teardown, "$MUSTER_SLOT"), 3)
			// Setup is written on several lines, which YAML must fold into one command.
			equal(f.T, strings.Contains(s.Workspace.Setup, "\n"), false)
		},
	}
	files, _ := filepath.Glob(docs + "examples/*/muster.yaml")
	equal(t, len(files), len(expectations))
	for name, expect := range expectations {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.must(os.CopyFS(f.Repo, os.DirFS(docs+"examples/"+name)))
			if pending := f.pending(); pending != nil {
				f.must(Trust(f.Source, pending.Digest))
			}
			f.must(f.validate(f.doc("examples/" + name + "/muster.yaml")))
			expect(f, f.settings())
		})
	}
}
