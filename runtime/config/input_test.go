package config

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
)

// plainConfig is a configuration in its plainest spelling. Other spellings of it must load the same.
const plainConfig = `context: Größe 任务 😀 a/b
agents:
  planner: {model: opus, timeout: 2m}
  reviewer: {model: opus, timeout: 2m}
checks: ["true", "1.10"]
protected: [.github]
limits: {max_rejections: 3, budget_tokens: 2000000}
sandbox: "off"
`

// A configuration may say routa for planner and gate for reviewer, as the tests in this file do.
func TestEncodingsAndSpellings(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plainConfig)
	if err != nil {
		t.Fatal(err)
	}
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(plainConfig) }
	want := newFixture(t).given(plainConfig).settings()
	for name, text := range map[string]string{
		"BOM":       "\ufeff" + plainConfig,
		"CRLF":      with("\n", "\r\n"),
		"UTF-16":    utf16,
		"comments":  "# Hello!\n---\n" + with("\n", "  # why\n\n") + "---\n",
		"case":      with("planner", "Planner", "agents", "AGENTS", "max_rejections", "maxRejections", "off", "Off"),
		"spellings": with("planner", "routa", "reviewer", "Gate", "model", "llm"),
		"seconds":   with("2m", "120"),
		"units":     with("2m", "1 min 60 seconds"),
		"bare":      with(`"`, "", "[.github]", ".github", "2000000", "2_000_000"),
		"false":     with(`"off"`, "false", "3", `"3"`),
		"blanks":    plainConfig + "tiers:\nnotify: ~\n",
		"anchors": "x-base: &base {model: opus, timeout: 9m}\n" +
			with("planner: {model: opus,", "planner: &p {<<: *base,", "reviewer: {model: opus, timeout: 2m}", "reviewer: *p"),
		"JSON": `{"context": "Gr\u00f6ße 任务 \ud83d\ude00 a\/b", "checks": [true, 1.10], "protected": ".github", "sandbox": false, "tiers": null,
			"agents": {"planner": {"model": "opus", "timeout": 120}, "reviewer": {"model": "opus", "timeout": "2m"}},
			"limits": {"max_rejections": 3, "budget_tokens": 2e6}}`,
	} {
		t.Run(name, func(t *testing.T) { equal(t, newFixture(t).given(text).settings(), want) })
	}
	for _, empty := range []string{"", "\n", "# nothing\n", "---\n", "{}", "\ufeff"} {
		equal(t, newFixture(t).repo(empty).settings(), newFixture(t).settings())
	}
	equal(t, want.Profiles["planner"].Timeout, 2*time.Minute)
	equal(t, want.Checks, []string{"true", "1.10"})
}

func TestRefusals(t *testing.T) {
	// Each case is the text after a file's first line, and the start of the error, from its line number on.
	for _, c := range [][2]string{
		{"chekcs: [a]", `2: unknown key "chekcs": did you mean "checks"?`},
		{"agents:\n  planner:\n    temprature: 1", `4: agents.planner: unknown key "temprature": did you mean "temperature"?`},
		{"limits:\n  zzz: 1", `3: limits: unknown key "zzz": the nearest is "ack", of parallel,`},
		{"\"\\e[2J\": 1", `2: unknown key "\x1b[2J"`},
		{"Project: b", `2: "Project" repeats "project" on line 1`},
		{"agents:\n  gate: {}\n  reviewer: {}", `4: agents: "reviewer" repeats "gate" on line 3`},
		{"limits: 4", "2: limits: expected a mapping with keys such as parallel"},
		{"limits: {parallel: 0}", "2: limits.parallel: expected at least 1"},
		{"limits: {parallel: 1.5}", "2: limits.parallel: expected a whole number"},
		{"limits: {budget_usd: .nan}", "2: limits.budget_usd: expected a number"},
		{"limits: {budget_usd: Inf}", "2: limits.budget_usd: expected at most"},
		{"limits:\n  budget_usd: 1,500", "3: limits.budget_usd: expected a number in plain digits"},
		{"limits: {stall: soon}", "2: limits.stall: expected a time above zero"},
		{"limits: {stall: -5m}", "2: limits.stall: expected a time above zero"},
		{"sandbox: maybe", "2: sandbox: expected auto, off, or a mapping"},
		{"sandbox: {hosts: localhost}", `2: sandbox.hosts: "localhost" needs a port`},
		{"sandbox: {hosts: ['https://docs.rs/']}", `2: sandbox.hosts: "https://docs.rs/" is not a host`},
		{"sandbox: {hosts: '*example.com'}", `2: sandbox.hosts: "*example.com" is not a host`},
		{"sandbox: {hosts: '*'}", `2: sandbox.hosts: "*" is not a host`},
		{"sandbox: {hosts: '*.'}", `2: sandbox.hosts: "*." is not a host`},
		{"sandbox: {env: A=b}", `2: sandbox.env: "A=b" is not the name of a variable`},
		{"sandbox: {raed: a}", `2: sandbox: unknown key "raed"`},
		{"checks:\n  - echo a: b", "3: checks: expected text, found a mapping: give one value, in quotes"},
		{"checks:\n  - a\n  -", "4: checks: an entry is empty"},
		{"checks:\n  - ! grep TODO x", `3: YAML drops a leading "!"`},
		{"checks: [é, ! grep TODO x]", `2: YAML drops a leading "!"`},
		{"checks:\n  - !grep TODO x", `3: YAML drops a leading "!"`},
		{"checks: git push\npermissions: {deny: git push}", `2: the check "git push" is forbidden`},
		{"protected: a, b", `2: protected: "a, b" reads as one path`},
		{"protected: ../x", `2: protected: path "../x" goes through`},
		{"permissions:\n  deny: curl, wget", `3: permissions.deny: "curl, wget" reads as one pattern`},
		{"permissions: {allow: a; b}", "2: permissions.allow:"},
		{"provider: claud", `2: unknown provider "claud": did you mean "claude"?`},
		{"providers:\n  mine:", `3: the provider "mine" needs a command`},
		{"providers: {mine: {preset: gpt}}", `2: unknown preset "gpt"`},
		{"providers: {mine: {command: []}}", "2: providers.mine.command: the command is empty"},
		{"providers: {mine: {command: a | b}}", "2: providers.mine.command: \"a | b\" is more than words"},
		{"providers: {mine: {command: a $KEY}}", "2: providers.mine.command: \"a $KEY\" is more than words"},
		{"providers: {mine: {command: 'a {1..999999999}'}}", "2: providers.mine.command:"},
		{"providers: {mine: {command: a, a2a: 'https://a.test'}}", `2: the provider "mine" is both`},
		{"providers: {mine: {a2a: 'https://u:p@a.test'}}", "2: providers.mine.a2a: the URL holds a login"},
		{"providers: {mine: {a2a: a.test}}", "2: providers.mine.a2a: expected a URL"},
		{"providers: {mine: {command: a, env: {A=1}}}", `2: providers.mine.env: "A=1" is not a name`},
		{"providers: {far: {a2a: 'https://a.test'}}\nagents: {gate: {provider: far}}", `2: the a2a provider "far" can serve only executors`},
		{"tiers: {t: {provider: nope}}", `2: unknown provider "nope"`},
		{"tiers:\n  t:\n    price: {input: 1}", `4: the price of the tier "t" needs both`},
		{"agents:\n  planer:", `3: unknown agent "planer": did you mean "planner"? (a new agent needs a ` + "`role`"},
		{"agents: {a/b: {role: gate}}", `2: agents: the name "a/b" must be`},
		{"agents: {x: {role: boss}}", `2: unknown role "boss"`},
		{"agents: {planner: {role: gate}}", `2: the built-in agent "planner" has the role planner`},
		{"agents: {planner: {tier: t}}", `2: unknown tier "t": none is defined`},
		{"agents: {planner: {temperature: 3}}", "2: agents.planner.temperature: expected at most 2"},
		{"agents: {planner: {tier: fast, provider: qwen}}\n" + twoTiers, "2: an agent takes a tier or a provider"},
		{"agents: {gate: {escalate_to: fast}}\n" + twoTiers, "2: escalate_to is for executors"},
		{"agents:\n  executor:\n    tools: go, git", `4: agents.executor.tools: "go, git" is not one program`},
		{"agents: {gate: {mcp_servers: {muster: {command: a}}}}", `2: "muster" is the name`},
		{"agents: {gate: {mcp_servers: {db: {}}}}", `2: the MCP server "db" needs either`},
		{"cluster:\n  nats: nats://a.test", "3: cluster: the NATS server"},
		{"permissions:\n  deny: git\u00a0push", `3: permissions.deny: "git\u00a0push" holds a no-break space`},
		{"workspace:\n  setup: npm\u00a0ci", `3: workspace.setup: "npm\u00a0ci" holds a no-break space`},
		{"context:\u00a0a\nsandbox: off", "2: not valid YAML: replace the no-break space"},
		{"```", "2: not valid YAML: remove the Markdown fence"},
		{"// why\nsandbox: off", "2: not valid YAML: a comment starts with #"},
		{"context: |\n  // code\nchecks: a: b", "4: not valid YAML: mapping values"},
		// The 101st check is on line 103, after the lines with the keys project and checks.
		{"checks:" + strings.Repeat("\n- a", 101), "103: at most 100 checks"},
		{"---\nproject: b", "3: a second document"},
		{"checks:\n\t- a", "3: not valid YAML: found character that cannot start any token: indent with spaces"},
		{"protected:\n  - a\n  - *_go", "4: not valid YAML: unknown anchor"},
		{"protected:\n  - **/x", "3: not valid YAML: did not find expected alphabetic or numeric character: put a value that starts with *"},
		{"agents:\n  planner:\n    model: a\n    tier: b\n   timeout: 1\nchecks: a", "6: not valid YAML"},
		{"checks: [a\nsandbox: off\nkeys: {}", "2: not valid YAML"},
		{"context: a\nchecks: \x00", "3: not valid YAML: control characters are not allowed: save the file as UTF-8 text"},
	} {
		t.Run(c[1], func(t *testing.T) { newFixture(t).given("project: a\n" + c[0]).refuses("c.yaml:" + c[1]) })
	}
	newFixture(t).given("just words").refuses("c.yaml:1: expected a mapping")
	newFixture(t).given("{\n\"project\": \"a\",\n\"chekcs\": []\n}").refuses("c.yaml:3: unknown key")
	newFixture(t).given("{\n\"project\": \"a\",\n\"context\": \"b\"\n\"checks\": []\n}").
		refuses("c.yaml:4: not valid JSON")
}

func TestOversizedAndDeeplyNestedFiles(t *testing.T) {
	bomb := "x-0: &a0 [x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 14; i++ {
		bomb += fmt.Sprintf("x-%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	for text, want := range map[string]string{
		bomb:                          "aliases expand past the limit",
		"checks: &a [*a]":             "nested past the limit",
		strings.Repeat("[", 500_000):  "nested past the limit",
		strings.Repeat("- ", 500_000): "nested past the limit",
		strings.Repeat("[", 99) + strings.Repeat("]", 99):                    "nested past the limit",
		strings.Repeat("#", 1<<20+1):                                         "over the limit of 1 MiB",
		"providers: {p: {command: '" + strings.Repeat("$(", 400_000) + "'}}": "more than words",
	} {
		newFixture(t).repo(text).refuses(want)
	}
}

func TestFilesThatNeverEnd(t *testing.T) {
	f := newFixture(t)
	f.must(syscall.Mkfifo(f.Repo+"/pipe.md", 0o600))
	f.must(os.Symlink("pipe.md", f.repoFile()))
	f.refuses("muster.yaml", "not a regular file")
	f.must(os.Remove(f.repoFile()))
	f.repo("agents: {planner: {template: pipe.md}}").refuses("pipe.md", "not a regular file")
}

func TestMisnamedFile(t *testing.T) {
	f := newFixture(t)
	f.write("shop/muster.yml", "")
	f.refuses("rename it to muster.yaml")
}
