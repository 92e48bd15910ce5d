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

func launched(t *testing.T, name string, w LaunchOptions) (launch Launch, getenv func(string) string) {
	preset, _ := Lookup(name)
	w.Scratch, w.Env = t.TempDir(), append([]string{"HOME=" + t.TempDir()}, w.Env...)
	launch, err := preset.Launch(w)
	must(t, err)
	_, err = preset.Launch(w) // as after a restart
	must(t, err)
	return launch, (&launchBuilder{out: launch}).getenv
}

func readFile(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

func TestEachRoleLosesItsTools(t *testing.T) {
	for name, denials := range map[string][2]string{
		"claude":   {`"Write"`, `"Bash"`},
		"gemini":   {`"write_file"`, `"run_shell_command"`},
		"opencode": {`"edit *":{"*":"deny"}`, `"bash *":{"*":"deny"}`},
		"qwen":     {"write_file", "run_shell_command"},
	} {
		for _, w := range []LaunchOptions{{}, {Runs: true}, {Edits: true, Runs: true}} {
			launch, _ := launched(t, name, w)
			text := fmt.Sprintf("%s %s %s", launch.Args, launch.Env, launch.meta)
			if i := slices.Index(launch.Args, "--policy"); i >= 0 {
				text += readFile(t, launch.Args[i+1])
			}
			if strings.Contains(text, denials[0]) == w.Edits || strings.Contains(text, denials[1]) == w.Runs ||
				launch.mode == "" {
				t.Errorf("%s with %+v is launched with %s", name, w, text)
			}
		}
	}
}

func TestATemperatureThatCannotBeGivenIsReported(t *testing.T) {
	for _, preset := range append(Presets(), Preset{}) {
		launch, _ := launched(t, preset.Name, LaunchOptions{Temperature: new(0.0)})
		if (len(launch.Notices) == 0) != preset.TakesTemperature {
			t.Errorf("%q gave the notices %q", preset.Name, launch.Notices)
		}
	}
}

func TestTheUsersOpenCodeSettingsStayInOrder(t *testing.T) {
	const name = "OPENCODE_CONFIG_CONTENT"
	env := []string{
		name + `={"theme":"x", /* mine */ "permission":{"bash":{"*":"allow","z *":"deny","a *":"deny"},},} // end`,
	}
	before := slices.Clone(env)
	_, getenv := launched(t, "opencode", LaunchOptions{Runs: true, Env: env})
	got := gjson.Parse(getenv(name))
	rules := got.Get(`agent.build.permission.bash \*`).Raw
	if got.Get("theme").Str != "x" || rules != `{"*":"ask","z *":"deny","a *":"deny"}` ||
		!slices.Equal(env, before) {
		t.Errorf("got %s", got.Raw)
	}
	preset, _ := Lookup("opencode")
	if _, err := preset.Launch(
		LaunchOptions{Env: []string{name + "=[1"}},
	); err == nil ||
		!strings.Contains(err.Error(), name) {
		t.Errorf("broken settings gave %v", err)
	}
}

func TestGeminiGetsItsTemperatureInAMirrorOfItsHome(t *testing.T) {
	const settings = "\uFEFF{\r\n// mine\r\n\"modelConfigs\":{\"customOverrides\":[{\"match\":{}}]}}"
	home := t.TempDir()
	must(t, os.Mkdir(filepath.Join(home, ".gemini"), 0o700))
	must(t, os.WriteFile(filepath.Join(home, ".gemini/settings.json"), []byte(settings), 0o600))
	must(t, os.WriteFile(filepath.Join(home, ".gemini/GEMINI.md"), []byte("Be brief."), 0o600))
	_, getenv := launched(t, "gemini", LaunchOptions{Temperature: new(0.3), Env: []string{"HOME=" + home}})
	mirror := filepath.Join(getenv("GEMINI_CLI_HOME"), ".gemini")
	amended := readFile(t, filepath.Join(mirror, "settings.json"))
	if gjson.Get(amended, "modelConfigs.customOverrides.1.modelConfig.generateContentConfig.temperature").Num != 0.3 ||
		readFile(
			t,
			filepath.Join(mirror, "GEMINI.md"),
		) != "Be brief." || readFile(t, filepath.Join(home, ".gemini/settings.json")) != settings {
		t.Errorf("the mirror has the settings %s", amended)
	}
}
