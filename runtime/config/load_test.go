package config

import (
	"testing"
	"time"

	"github.com/muster/muster/acp"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/policy"
)

func TestDefaults(t *testing.T) {
	c := newFixture(t).install("qwen", "gemini").load()
	s := c.Settings
	equal(t, s.Project, "shop")
	equal(t, c.Files, nil)
	equal(t, s.Permissions, core.Permissions{Default: policy.Auto})
	equal(
		t,
		s.Limits,
		core.Limits{
			Parallel:      4,
			MaxRejections: 2,
			Turns:         30,
			Reminder:      5 * time.Second,
			Stall:         10 * time.Minute,
			Ack:           2 * time.Minute,
			Check:         30 * time.Minute,
			Proof:         time.Minute,
		},
	)
	equal(t, len(s.Providers), len(acp.Presets()))
	equal(t, s.Providers["codex"].Preset, "codex")
	equal(
		t,
		sortedKeys(s.Profiles),
		[]string{"developer", "exec_code", "exec_doc", "executor", "guardian", "planner", "reviewer", "summarizer", "tester"},
	)
	equal(
		t,
		s.Profiles["exec_doc"],
		core.Profile{Role: core.Executor, Backend: core.Backend{Provider: "gemini"}, Timeout: 30 * time.Minute},
	)
}

func TestDir(t *testing.T) {
	equal(t, Dir([]string{"HOME=/h"}), "/h/.config/muster")
	equal(t, Dir([]string{"HOME=/h", "XDG_CONFIG_HOME=/x"}), "/x/muster")
	equal(t, Dir([]string{"HOME=/h", "XDG_CONFIG_HOME=x"}), "/h/.config/muster")
	equal(t, Dir(nil), "")
}

func TestLayers(t *testing.T) {
	f := newFixture(t).user(`
provider: codex
providers: {mine: {command: [a], env: {A: 1, B: 2}}}
agents: {exec_code: {deny: curl, tools: go, timeout: 5m, temperature: 1}}
checks: [one]
protected: [secrets]
workspace: {setup: prepare, copy: .env}
permissions: {deny: [git push], allow: [ls], default: deny}
limits: {parallel: 2, turns: 9, budget_tokens: 100}
sandbox: off
keys: {quit: x, Help: [h, H]}
`).given(`
providers: {mine: {env: {B: 3}}}
agents: {exec_code: {deny: [], tools: git, temperature: 0}}
checks: [two]
protected: []
workspace: {setup: ""}
permissions: {deny: [rm, git push], allow: [make]}
limits: {parallel: 3, budget_tokens: 0}
sandbox: auto
keys: {quit: Q}
`)
	f.Options.Provider = "Mine"
	f.Options.Parallel = 7
	f.Options.Permissions = policy.Allow
	f.Options.BudgetUSD = 5
	c := f.load()
	s := c.Settings
	equal(t, s.Providers["mine"], core.Provider{Command: []string{"a"}, Env: map[string]string{"A": "1", "B": "3"}})
	equal(t, s.Profiles["exec_code"], core.Profile{Role: core.Executor, Backend: core.Backend{Provider: "mine"},
		Deny: []string{"curl"}, Tools: []string{"git"}, Timeout: 5 * time.Minute, Temperature: new(0.0)})
	equal(t, s.Checks, []string{"two"})
	equal(t, s.Protected, []string{"secrets"})
	equal(t, s.Workspace, core.WorkspaceSettings{Copy: []string{".env"}})
	equal(
		t,
		s.Permissions,
		core.Permissions{Default: policy.Allow, Allow: []string{"ls", "make"}, Deny: []string{"git push", "rm"}},
	)
	equal(t, s.Limits.Parallel, 7)
	equal(t, s.Limits.Turns, 9)
	equal(t, s.Limits.BudgetTokens, 0)
	equal(t, s.Limits.BudgetUSD, 5)
	equal(t, s.Unconfined, false)
	equal(t, c.Keys, map[string][]string{"quit": {"Q"}, "help": {"h", "H"}})
	equal(t, c.Files, []string{f.root + "/home/.config/muster/config.yaml", f.Options.Config})
}

func TestBadFlags(t *testing.T) {
	for want, options := range map[string]core.Options{
		`--provider: unknown provider "claud": did you mean "claude"?`: {Provider: "claud"},
		`--workflow: unknown workflow "sole"`:                          {Workflow: "sole"},
		"--permissions: expected auto, ask, allow or deny":             {Permissions: "yes"},
		"--parallel": {Parallel: -1},
		"--budget":   {BudgetUSD: -1},
		"cannot read the configuration file /no/such.yaml": {Config: "/no/such.yaml"},
	} {
		f := newFixture(t)
		f.Options = options
		f.refuses(want)
	}
}

const twoTiers = "tiers: {smart: {provider: claude, model: opus, price: {input: 5, output: 25}}, fast: {provider: codex, model: mini}}\n"

func TestBackends(t *testing.T) {
	smart := core.Backend{Tier: "smart", Provider: "claude", Model: "opus", Price: &core.Price{Input: 5, Output: 25}}
	for _, c := range []struct {
		earlier, later string
		want           core.Backend
	}{
		{"{tier: smart}", "{}", smart},
		{"{provider: qwen, model: q}", "{tier: smart}", smart},
		{"{tier: smart}", "{provider: qwen}", core.Backend{Provider: "qwen"}},
		{"{tier: smart}", "{llm: haiku}", core.Backend{Provider: "claude", Model: "haiku"}},
		{"{provider: qwen, model: q}", "{provider: gemini}", core.Backend{Provider: "gemini"}},
		{"{provider: qwen, model: q}", "{provider: qwen}", core.Backend{Provider: "qwen", Model: "q"}},
	} {
		layered := newFixture(t).user(twoTiers + "agents: {exec_doc: " + c.earlier + "}").
			given("agents: {exec_doc: " + c.later + "}")
		equal(t, layered.settings().Profiles["exec_doc"].Backend, c.want)
		inherited := newFixture(t).given(twoTiers + "agents: {executor: " + c.earlier + ", exec_doc: " + c.later + "}")
		equal(t, inherited.settings().Profiles["exec_doc"].Backend, c.want)
	}
	repriced := newFixture(t).user(twoTiers).given("tiers: {smart: {model: sonnet}}\nagents: {planner: {tier: smart}}")
	equal(
		t,
		repriced.settings().Profiles["planner"].Backend,
		core.Backend{Tier: "smart", Provider: "claude", Model: "sonnet"},
	)
}

func TestExecutorsInherit(t *testing.T) {
	// The name crafter is a synonym for executor.
	all := newFixture(t).given(twoTiers + `
agents:
  crafter: {escalate_to: fast, allow_parallel: no, deny: curl, vars: {a: 1}, mcp_servers: {db: {command: serve --ro}}}
  sql: {role: executor, deny: wget, vars: {b: 2}, allow_parallel: yes}
`).settings().Profiles
	equal(t, all["sql"], core.Profile{
		Role:       core.Executor,
		Backend:    core.Backend{Provider: "claude"},
		Escalated:  &core.Backend{Tier: "fast", Provider: "codex", Model: "mini"},
		Deny:       []string{"curl", "wget"},
		Vars:       map[string]string{"a": "1", "b": "2"},
		Timeout:    defaultTimeout,
		MCPServers: []core.MCPServer{{Name: "db", Command: []string{"serve", "--ro"}}},
	})
	equal(t, all["exec_code"], all["executor"])
	equal(t, []bool{all["exec_code"].Serial, all["developer"].Serial}, []bool{true, false})
	equal(t, all["exec_code"].Vars, map[string]string{"a": "1"})
}

func TestSummarizerIsCheap(t *testing.T) {
	for text, want := range map[string]string{
		"tiers: {a: {price: {input: 3, output: 9}}, b: {price: {input: 0, output: 0}}, fast: {}}": "b",
		"tiers: {a: {}, fast: {}}": "fast",
		"tiers: {a: {}}":           "",
		"tiers: {fast: {}}\nagents: {summarizer: {model: m}}":                          "",
		"tiers: {cheap: {provider: far}}\nproviders: {far: {a2a: 'https://far.test'}}": "",
	} {
		equal(t, newFixture(t).given(text).settings().Profiles["summarizer"].Backend.Tier, want)
	}
}

func TestTemplates(t *testing.T) {
	f := newFixture(t).user("agents: {planner: {template: p.md}}").given("agents: {planner: {vars: {mode: careful}}}")
	f.refuses("config.yaml:1: cannot read the template", "muster/p.md")
	file := f.write("home/.config/muster/p.md", "\ufeffBe {{mode}}.\r\n")
	equal(t, f.settings().Profiles["planner"].Template, "Be {{mode}}.\n")
	equal(t, f.load().Files[2], file) // The two configuration files come first.
	f.write("home/.config/muster/p.md", "Fine.\nBe {{.mood}}.")
	f.refuses("config.yaml:1", "p.md", "line 2", "mood")
}

func TestProviders(t *testing.T) {
	f := newFixture(t).given(`
providers:
  claude: {env: {KEY: "${MY_KEY}"}}
  work: {preset: Codex, command: ./bin/wrap 'two words' "a\"b" c\ d ~/x *.go}
  home: {command: [~/agent]}
  far: {a2a: "https://far.test/a", env: {A2A_TOKEN: "${T}"}}
`)
	all := f.settings().Providers
	equal(t, all["claude"], core.Provider{Preset: "claude", Env: map[string]string{"KEY": "${MY_KEY}"}})
	equal(
		t,
		all["work"],
		core.Provider{
			Preset:  "codex",
			Command: []string{f.root + "/given/bin/wrap", "two words", `a"b`, "c d", f.root + "/home/x", "*.go"},
		},
	)
	equal(t, all["home"].Command, []string{f.root + "/home/agent"})
	equal(t, all["far"], core.Provider{A2A: "https://far.test/a", Env: map[string]string{"A2A_TOKEN": "${T}"}})
}

func TestCheckProviders(t *testing.T) {
	// An empty want stands for no error. The developer is not checked, because the default workflow has none.
	for text, want := range map[string]string{
		"provider: codex": "muster providers add codex",
		"provider: mine\nproviders: {mine: {command: no-such-agent}}":                      "no-such-agent",
		"tiers: {t: {provider: gemini}}\nagents: {exec_doc: {escalate_to: t}}":             `"exec_doc" runs on the provider "gemini"`,
		"tiers: {cheap: {provider: gemini}}":                                               `"summarizer"`,
		"agents: {developer: {provider: gemini}}":                                          "",
		"provider: codex\ncluster: {nats: 'localhost:4222'}":                               "",
		"providers: {far: {a2a: 'https://far.test'}}\nagents: {executor: {provider: far}}": "",
	} {
		f := newFixture(t).install("qwen").given(text)
		if err := f.load().CheckProviders(f.Env); want == "" {
			f.must(err)
		} else {
			wantInvalid(t, err, want)
		}
	}
	f := newFixture(t)
	wantInvalid(t, f.load().CheckProviders(f.Env), "muster demo", "muster providers add gemini")
	f.must(f.install("own").given("providers: {mine: {command: own}}").load().CheckProviders(f.Env))
}

func TestDollarBudget(t *testing.T) {
	const budget = "limits: {budget_usd: 5}\n"
	newFixture(t).given(budget+"agents: {reviewer: {provider: codex}}").
		refuses(`"reviewer"`, "codex reports no cost", "price")
	for _, text := range []string{
		"agents: {developer: {provider: codex}}",
		"agents: {reviewer: {tier: t}}\ntiers: {t: {provider: codex, price: {input: 1, output: 2}}}",
		"provider: mine\nproviders: {mine: {command: own}}",
		"provider: claude\nproviders: {claude: {fallback: codex}}",
	} {
		equal(t, newFixture(t).given(budget+text).settings().Limits.BudgetUSD, 5)
	}
}

func TestCluster(t *testing.T) {
	f := newFixture(t).given("cluster: {nats: 'tls://a.test, tls://b.test', credentials: ~/n.creds, ca: ca.pem}")
	equal(
		t,
		f.settings().Cluster,
		core.Cluster{NATS: "tls://a.test, tls://b.test", Credentials: f.root + "/home/n.creds", CA: f.root + "/given/ca.pem"},
	)
	for _, local := range []string{"nats://127.0.0.1:4222", "localhost:4222", "nats://[::1]:4222"} {
		f.must(CheckCluster(core.Cluster{NATS: local}))
	}
	for c, want := range map[core.Cluster]string{
		{NATS: "nats://me:pw@localhost"}:                    "password or token",
		{NATS: "token@localhost"}:                           "password or token",
		{NATS: "tls://a.test"}:                              "credentials",
		{NATS: "nats://a.test", Credentials: "c"}:           "tls://",
		{NATS: "nats://localhost,a.test", Credentials: "c"}: `"a.test" is not on loopback`,
		{NATS: "localhost.a.test"}:                          "not on loopback",
		{NATS: "http://localhost"}:                          "expected a NATS URL",
		{Credentials: "c"}:                                  "expected a NATS URL",
	} {
		wantInvalid(t, CheckCluster(c), want)
	}
}
