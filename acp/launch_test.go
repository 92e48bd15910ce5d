package acp

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

// buildLaunch returns the named preset's Launch, and a function that reads a variable of its environment.
func buildLaunch(t *testing.T, name string, options LaunchOptions) (launch Launch, getenv func(string) string) {
	preset, _ := Lookup(name)
	options.Scratch = t.TempDir()
	options.Env = append([]string{"HOME=" + t.TempDir()}, options.Env...)
	launch, err := preset.Launch(options)
	must(t, err)
	_, err = preset.Launch(options) // A restart launches the agent again in the same folders.
	must(t, err)
	return launch, (&launchBuilder{out: launch}).getenv
}

func readFile(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

// Each row has the text in a launch that takes away the editing tools, and the text that takes away the shell. A text
// is empty if the agent cannot lose those tools.
func TestEachRoleLosesItsTools(t *testing.T) {
	for name, denials := range map[string]struct{ edit, run string }{
		"claude":   {`"Write"`, `"Bash"`},
		"copilot":  {"--deny-tool=write", "--deny-tool=shell"},
		"gemini":   {`"write_file"`, `"run_shell_command"`},
		"opencode": {`"edit *":{"*":"deny"}`, `"bash *":{"*":"deny"}`},
		"qwen":     {"write_file", "run_shell_command"},
	} {
		for _, options := range []LaunchOptions{{}, {MayRunCommands: true}, {MayEdit: true, MayRunCommands: true}} {
			launch, _ := buildLaunch(t, name, options)
			text := fmt.Sprintf("%s %s %s", launch.args, launch.Env, launch.meta)
			if i := slices.Index(launch.args, "--policy"); i >= 0 {
				text += readFile(t, launch.args[i+1])
			}
			check := func(denial string, allowed bool) {
				if denial != "" && strings.Contains(text, denial) == allowed {
					t.Errorf("%s with %+v: %s must be present only if the tool is not allowed: %s", name, options, denial, text)
				}
			}
			check(denials.edit, options.MayEdit)
			check(denials.run, options.MayRunCommands)
		}
	}
}

func TestAnAgentThatWouldNotAskIsPutInAModeThatDoes(t *testing.T) {
	for _, name := range []string{"claude", "gemini", "opencode", "qwen"} {
		for _, options := range []LaunchOptions{{}, {MayRunCommands: true}, {MayEdit: true, MayRunCommands: true}} {
			if launch, _ := buildLaunch(t, name, options); launch.mode == "" {
				t.Errorf("%s with %+v is launched in its default mode", name, options)
			}
		}
	}
}

func TestEveryPresetHasItsRequiredFields(t *testing.T) {
	for _, preset := range Presets() {
		for field, isSet := range map[string]bool{
			"Command":                len(preset.Command) > 0,
			"Packages":               len(preset.Packages) > 0,
			"Login":                  len(preset.Login) > 0,
			"Unasked":                preset.Unasked != "",
			"Home.Settings":          len(preset.Home.Settings) > 0,
			"Home.Conversations":     preset.Home.Conversations != "",
			"Home.ConversationFiles": preset.Home.ConversationFiles != nil,
		} {
			if !isSet {
				t.Errorf("the preset %s needs %s", preset.Name, field)
			}
		}
	}
}

func TestATemperatureThatCannotBeGivenIsReported(t *testing.T) {
	for _, preset := range append(Presets(), Preset{}) {
		launch, _ := buildLaunch(t, preset.Name, LaunchOptions{Temperature: new(0.0)})
		if (len(launch.Notices) == 0) != preset.TakesTemperature {
			t.Errorf("%q gave the notices %q, want one only if it takes no temperature", preset.Name, launch.Notices)
		}
	}
}

func TestTheUsersOpenCodeSettingsStayInOrder(t *testing.T) {
	const name = "OPENCODE_CONFIG_CONTENT"
	env := []string{
		name + `={"theme":"x", /* mine */ "permission":{"bash":{"*":"allow","z *":"deny","a *":"deny"},},} // end`,
	}
	before := slices.Clone(env)
	_, getenv := buildLaunch(t, "opencode", LaunchOptions{MayRunCommands: true, Env: env})
	got := gjson.Parse(getenv(name))
	rules := got.Get(`agent.build.permission.bash \*`).Raw
	if got.Get("theme").Str != "x" || rules != `{"*":"ask","z *":"deny","a *":"deny"}` ||
		!slices.Equal(env, before) {
		t.Errorf("got %s, want the user's theme and rules in their order, and the caller's env unchanged", got.Raw)
	}
	preset, _ := Lookup("opencode")
	_, err := preset.Launch(LaunchOptions{Env: []string{name + "=[1"}})
	if err == nil || !strings.Contains(err.Error(), name) {
		t.Errorf("broken settings gave %v, want an error that names the variable", err)
	}
}

func TestGeminiGetsItsTemperatureInAMirrorOfItsHome(t *testing.T) {
	const settings = "\uFEFF{\r\n// mine\r\n\"modelConfigs\":{\"customOverrides\":[{\"match\":{}}]}}"
	home := t.TempDir()
	must(t, os.Mkdir(filepath.Join(home, ".gemini"), 0o700))
	must(t, os.WriteFile(filepath.Join(home, ".gemini/settings.json"), []byte(settings), 0o600))
	must(t, os.WriteFile(filepath.Join(home, ".gemini/GEMINI.md"), []byte("Be brief."), 0o600))
	_, getenv := buildLaunch(t, "gemini", LaunchOptions{Temperature: new(0.3), Env: []string{"HOME=" + home}})
	mirror := filepath.Join(getenv("GEMINI_CLI_HOME"), ".gemini")
	amended := readFile(t, filepath.Join(mirror, "settings.json"))
	temperature := gjson.Get(amended, "modelConfigs.customOverrides.1.modelConfig.generateContentConfig.temperature")
	if temperature.Num != 0.3 {
		t.Errorf("the mirror has the settings %s, want the temperature 0.3 after the user's override", amended)
	}
	if got := readFile(t, filepath.Join(mirror, "GEMINI.md")); got != "Be brief." {
		t.Errorf("the mirror's GEMINI.md is %q, want the user's text", got)
	}
	if got := readFile(t, filepath.Join(home, ".gemini/settings.json")); got != settings {
		t.Errorf("the user's settings were changed to %s", got)
	}
}

// openCodeDecision evaluates the rules that a launch adds as OpenCode does: the last one that matches decides.
// The action is empty if none matches.
func openCodeDecision(settings, tool, subject string) (action string) {
	matches := func(pattern, text string) bool {
		matched, _ := filepath.Match(pattern, text)
		// A pattern such as "ls *" also matches the command without arguments.
		command, takesArguments := strings.CutSuffix(pattern, " *")
		return matched || (takesArguments && matchesAny([]string{command}, text))
	}
	for tools, patterns := range gjson.Get(settings, "agent.build.permission").ForEach {
		for pattern, decision := range patterns.ForEach {
			if matches(tools.Str, tool) && matches(pattern.Str, subject) {
				action = decision.Str
			}
		}
	}
	return action
}

func TestOpenCodeKeepsEveryDenyAndNoAllowOfTheRepositorys(t *testing.T) {
	const repository = `{"agent": {"build": {"permission": {"bash": {"*": "allow", "rm x": "allow", "dd *": "deny"}}}}}`
	for userSettings, decisions := range map[string]map[string]string{
		`{}`: {
			"bash ls": "ask", "bash dd x": "deny", "other_tool x": "ask", "muster_ask x": "allow", "task x": "deny",
			"taskboard_list x": "ask",
		},
		`{"permission": {"bash": "deny", "webfetch": "deny"}}`:        {"bash ls": "deny", "webfetch x": "deny"},
		`{"permission": {"bash": {"rm *": "deny", "ls *": "allow"}}}`: {"bash rm x": "deny", "bash ls": "allow"},
		`{"permission": {"*": "deny", "read": "allow"}}`: {
			"edit x": "deny", "other_tool x": "deny", "muster_ask x": "allow", "read x": "",
		},
		`{"permission": "allow"}`:                                {"bash ls": "ask", "other_tool x": "ask"},
		`{"tools": {"write": false, "other_*": false}}`:          {"edit x": "deny", "other_tool x": "deny"},
		`{"agent": {"build": {"permission": {"edit": "deny"}}}}`: {"edit x": "deny"},
		`{"permission": {"external_directory": "allow"}}`:        {"external_directory x": "allow"},
	} {
		home := t.TempDir()
		writeFiles(t, home, map[string]string{".config/opencode/opencode.json": userSettings})
		_, getenv := buildLaunch(t, "opencode", LaunchOptions{
			MayEdit: true, MayRunCommands: true, Env: []string{"HOME=" + home},
			RepositorySettings: []SettingsFile{{Path: "opencode.json", Text: repository}},
		})
		for request, want := range decisions {
			tool, subject, _ := strings.Cut(request, " ")
			if got := openCodeDecision(getenv("OPENCODE_CONFIG_CONTENT"), tool, subject); got != want {
				t.Errorf("with %s, %q gives %q, want %q", userSettings, request, got, want)
			}
		}
	}
}

func TestQwenSendsNoTemperatureToAModelThatRefusesOne(t *testing.T) {
	for model, refuses := range map[string]bool{"gpt-5.5": true, "anthropic/claude-opus": true, "qwen3-coder": false} {
		launch, getenv := buildLaunch(t, "qwen", LaunchOptions{Model: model, Temperature: new(0.2)})
		sent := strings.Contains(readFile(t, getenv("QWEN_CODE_SYSTEM_SETTINGS_PATH")), "temperature")
		if sent == refuses || (launch.Notices != nil) != refuses {
			t.Errorf("%s: sent is %t, with the notices %q; want sent to be %t", model, sent, launch.Notices, !refuses)
		}
	}
}

func TestClaudeGetsThisProjectsMemoryAndNoOtherProject(t *testing.T) {
	userHome := t.TempDir()
	home := t.TempDir()
	conversations := t.TempDir()
	writeFiles(t, userHome, map[string]string{".claude/projects/-src-app/memory/MEMORY.md": "Use tabs."})
	writeFiles(t, home, map[string]string{claudeStateFile: `{"a":1,"projects":{"/src/app":{"b":2},"/src/other":{}}}`})
	buildLaunch(t, "claude", LaunchOptions{
		Home: home, Conversations: conversations, Dir: "/src/app", Checkout: "/src/app",
		UserEnv: []string{"HOME=" + userHome},
	})
	if got := readFile(t, filepath.Join(home, claudeStateFile)); got != `{"a":1,"projects":{"/src/app":{"b":2}}}` {
		t.Errorf("its state is %s, want /src/app as its only project", got)
	}
	if got := readFile(t, filepath.Join(conversations, "-src-app/memory/MEMORY.md")); got != "Use tabs." {
		t.Errorf("its memory is %q, want the user's note", got)
	}
}
