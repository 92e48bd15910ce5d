package config

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"testing"
)

func (f *fixture) pending() *UntrustedError {
	f.Helper()
	pending, err := PendingTrust(f.Source)
	f.must(err)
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
		f := newFixture(t).user("providers: {mine: {command: own}}").repo(text)
		f.write("shop/own.md", "")
		f.must(os.Symlink(f.write("outside.md", ""), f.Repo+"/link.md"))
		f.must(os.Symlink("..", f.Repo+"/up"))
		_, err := Load(f.Source)
		if _, refused := errors.AsType[*UntrustedError](err); refused != needs || (f.pending() != nil) != needs {
			t.Errorf("%s: got %v, want trust needed = %v", text, err, needs)
		}
	}
	newFixture(t).user("permissions: {default: deny}").repo("permissions: {default: ask}").refuses("muster trust")
}

func TestTrustIsByContent(t *testing.T) {
	f := newFixture(t).repo("checks: one")
	f.refuses("muster.yaml", "muster trust")
	shown := f.pending()
	equal(t, []string{shown.Path, shown.Text}, []string{f.repoFile(), "checks: one"})

	wantInvalid(t, Trust(f.repo("checks: two").Source, shown.Digest), "has changed")
	f.repo("checks: one").refuses("muster trust")
	f.must(Trust(f.Source, shown.Digest))
	equal(t, f.settings().Checks, []string{"one"})
	equal(t, f.pending(), nil)

	f.repo("checks: two").refuses("muster trust")
	equal(t, f.repo("checks: one").pending(), nil)
	// Trust is recorded in the state folder, so it does not hold with another one.
	f.State += "-of-another"
	f.refuses("muster trust")
	// A file that the user names in the options needs no trust.
	f.Options.Config = f.repoFile()
	equal(t, f.settings().Checks, []string{"one"})
}

func TestSaveAllowed(t *testing.T) {
	f := newFixture(t).user("permissions: {allow: ls}")
	awkward := []string{"make *", "echo a, b", "grep \"a: #b\t\\d\" 任务"}
	f.must(SaveAllowed(f.State, awkward))
	f.must(SaveAllowed(f.State, awkward[:1]))
	wantInvalid(t, SaveAllowed(f.State, []string{"fine", "a; b"}))
	equal(t, f.settings().Permissions.Allow, append([]string{"ls"}, awkward...))

	const saverCount = 8
	var savers sync.WaitGroup
	for i := range saverCount {
		savers.Go(func() { equal(t, SaveAllowed(f.State, []string{fmt.Sprint("tool", i)}), nil) })
	}
	savers.Wait()
	equal(t, len(f.settings().Permissions.Allow), 1+len(awkward)+saverCount) // The first pattern is the user's "ls".
}

func TestLiftingTheUsersBudgetNeedsTrust(t *testing.T) {
	f := newFixture(t).user("limits: {budget_tokens: 1000}")
	equal(t, f.repo("limits: {budget_tokens: 500}").pending(), nil)
	f.repo("limits: {budget_tokens: 2000}").refuses("muster trust")
	f.repo("limits: {budget_tokens: 0}").refuses("muster trust")
}
