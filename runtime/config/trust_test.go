package config

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"testing"
)

func (w *fixture) pending() *UntrustedError {
	w.Helper()
	pending, err := Pending(w.Source)
	w.must(err)
	return pending
}

func TestWhatNeedsTrust(t *testing.T) {
	for text, needs := range map[string]bool{
		"providers: {claude: {command: x}}":                true,
		"providers: {claude: {env: {A: b}}}":               true,
		"providers: {far: {a2a: 'https://a.test'}}":        true,
		"providers: {mine: {preset: codex}}":               true,
		"checks: x":                                        true,
		"checks: []":                                       true,
		"x-a: &a {setup: x}\nWorkspace: {<<: *a}":          true,
		"workspace: {teardown: x}":                         true,
		"workspace: {copy: .env}":                          true,
		"notify: {command: x}":                             true,
		"agents: {gate: {mcp_servers: {a: {command: x}}}}": true,
		"agents: {gate: {tools: sh}}":                      true,
		"permissions: {allow: x}":                          true,
		"permissions: {default: allow}":                    true,
		"sandbox: {hosts: docs.rs}":                        true,
		"sandbox: false":                                   true,
		"pr: {auto: ci}":                                   true,
		"pr: {url: \"https://a.test\"}":                    true,
		"pr: {auto: []}":                                   false,
		"cluster: {nats: localhost}":                       true,
		"agents: {gate: {template: ../outside.md}}":        true,
		"agents: {gate: {template: ~/notes.md}}":           true,
		"agents: {gate: {template: link.md}}":              true,
		"agents: {gate: {template: up/outside.md}}":        true,
		"agents: {gate: {template: .env}}":                 true,
		"agents: {gate: {template: own.md}}":               false,
		"agents: {gate: {template: missing/own.md}}":       false,
		"providers: {other: {preset: codex}}":              false,
		"permissions: {default: ask, deny: x}":             false,
		"protected: x\nsandbox: auto\nlimits: {turns: 5}":  false,
		"provider: qwen\nworkflow: solo\n" + twoTiers:      false,
	} {
		w := newFixture(t).user("providers: {mine: {command: own}}").repo(text)
		w.write("shop/own.md", "")
		w.must(os.Symlink(w.write("outside.md", ""), w.Repo+"/link.md"))
		w.must(os.Symlink("..", w.Repo+"/up"))
		_, err := Load(w.Source)
		if _, refused := errors.AsType[*UntrustedError](err); refused != needs || (w.pending() != nil) != needs {
			t.Errorf("%s: got %v, want trust needed = %v", text, err, needs)
		}
	}
	newFixture(t).user("permissions: {default: deny}").repo("permissions: {default: ask}").refuses("muster trust")
}

func TestTrustIsByContent(t *testing.T) {
	w := newFixture(t).repo("checks: one")
	w.refuses("muster.yaml", "muster trust")
	shown := w.pending()
	equal(t, []string{shown.Path, shown.Text}, []string{w.repoFile(), "checks: one"})

	wantInvalid(t, Trust(w.repo("checks: two").Source, shown.Digest), "has changed")
	w.repo("checks: one").refuses("muster trust")
	w.must(Trust(w.Source, shown.Digest))
	equal(t, w.settings().Checks, []string{"one"})
	equal(t, w.pending(), nil)

	w.repo("checks: two").refuses("muster trust")
	equal(t, w.repo("checks: one").pending(), nil)
	w.State += "-of-another"
	w.refuses("muster trust")
	w.Options.Config = w.repoFile()
	equal(t, w.settings().Checks, []string{"one"})
}

func TestSaveAllowed(t *testing.T) {
	w := newFixture(t).user("permissions: {allow: ls}")
	awkward := []string{"make *", "echo a, b", "grep \"a: #b\t\\d\" 任务"}
	w.must(SaveAllowed(w.State, awkward))
	w.must(SaveAllowed(w.State, awkward[:1]))
	wantInvalid(t, SaveAllowed(w.State, []string{"fine", "a; b"}))
	equal(t, w.settings().Permissions.Allow, append([]string{"ls"}, awkward...))

	var savers sync.WaitGroup
	for i := range 8 {
		savers.Go(func() { equal(t, SaveAllowed(w.State, []string{fmt.Sprint("tool", i)}), nil) })
	}
	savers.Wait()
	equal(t, len(w.settings().Permissions.Allow), 12)
}

func TestLiftingTheUsersBudgetNeedsTrust(t *testing.T) {
	w := newFixture(t).user("limits: {budget_tokens: 1000}")
	equal(t, w.repo("limits: {budget_tokens: 500}").pending(), nil)
	w.repo("limits: {budget_tokens: 2000}").refuses("muster trust")
	w.repo("limits: {budget_tokens: 0}").refuses("muster trust")
}
