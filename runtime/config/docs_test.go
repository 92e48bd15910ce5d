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

func (w *fixture) doc(name string) string {
	w.Helper()
	data, err := os.ReadFile(docs + name)
	w.must(err)
	return string(data)
}

func (w *fixture) checkGenerated(name, want string) {
	if *update {
		w.must(os.WriteFile(docs+name, []byte(want), 0o644))
	} else if w.doc(name) != want {
		w.Errorf("docs/%s is stale: run go test ./runtime/config -update", name)
	}
}

func TestGeneratedDocsAreFresh(t *testing.T) {
	const marker = "-update -->\n"
	w := newFixture(t)
	w.checkGenerated("muster.schema.json", string(Schema()))
	prose, _, _ := strings.Cut(w.doc("configuration.md"), marker)
	w.checkGenerated(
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
func (w *fixture) validate(text string) error {
	var schema jsonschema.Schema
	w.must(json.Unmarshal(Schema(), &schema))
	resolved, err := schema.Resolve(nil)
	w.must(err)
	var value any
	w.must(yaml.Unmarshal([]byte(text), &value))
	return resolved.Validate(value)
}

func TestSchemaRefuses(t *testing.T) {
	for _, text := range []string{"chekcs: []", "limits: {parallel: 0}", "sandbox: maybe", "agents: {a: {tmp: 1}}", "workflow: [{agnt: a}]"} {
		if newFixture(t).validate(text) == nil {
			t.Errorf("the schema takes %q", text)
		}
	}
}

// starts checks that the core would start a run with the plan.
func (w *fixture) starts(plan string) {
	w.Helper()
	p, err := ParsePlan("plan", []byte(plan))
	w.must(err)
	w.must(core.Start{RunStarted: core.RunStarted{Goal: "goal", Settings: w.settings()}, Plan: &p}.Validate())
}

func TestEveryBlockOfTheManualLoads(t *testing.T) {
	var blocks [][]string
	pages, _ := filepath.Glob(docs + "*.md")
	for _, page := range pages {
		blocks = append(
			blocks,
			regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(newFixture(t).doc(filepath.Base(page)), -1)...)
	}
	if len(blocks) == 0 {
		t.Fatal("found no YAML")
	}
	for _, block := range blocks {
		if w := newFixture(t); strings.HasPrefix(block[1], "tasks:") {
			w.starts(block[1])
		} else {
			w.given(block[1]).load()
			w.must(w.validate(block[1]))
		}
	}
}

func TestExamples(t *testing.T) {
	expectations := map[string]func(*fixture, core.Settings){
		"security-reviewer": func(w *fixture, s core.Settings) {
			equal(w.T, s.Workflow.Steps[1].Agents, []string{"reviewer", "security"})
			equal(w.T, s.Profiles["security"].Template, w.doc("examples/security-reviewer/security.md"))
		},
		"cheap-executors": func(w *fixture, s core.Settings) {
			code := s.Profiles["exec_code"]
			equal(
				w.T,
				[]string{code.Backend.Tier, code.Escalated.Tier, s.Profiles["summarizer"].Backend.Tier},
				[]string{"cheap", "smart", "cheap"},
			)
		},
		"documents": func(w *fixture, _ core.Settings) { w.starts(w.doc("examples/documents/plan.yaml")) },
		"schema-per-executor": func(w *fixture, s core.Settings) {
			equal(w.T, strings.Count(s.Workspace.Setup+s.Workspace.Teardown, "$MUSTER_SLOT"), 3)
			equal(w.T, strings.Contains(s.Workspace.Setup, "\n"), false)
		},
	}
	files, _ := filepath.Glob(docs + "examples/*/muster.yaml")
	equal(t, len(files), len(expectations))
	for name, expect := range expectations {
		t.Run(name, func(t *testing.T) {
			w := newFixture(t)
			w.must(os.CopyFS(w.Repo, os.DirFS(docs+"examples/"+name)))
			if pending := w.pending(); pending != nil {
				w.must(Trust(w.Source, pending.Digest))
			}
			w.must(w.validate(w.doc("examples/" + name + "/muster.yaml")))
			expect(w, w.settings())
		})
	}
}
