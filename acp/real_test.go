//go:build realagents

package acp

import (
	"context"
	"errors"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/acp/failure"
	model "github.com/muster/muster/acp/scriptedmodel"
)

// realModels names two models for each agent. Where there is a choice, neither is the agent's default.
var realModels = map[string]struct{ first, second string }{
	"claude":   {first: "claude-sonnet-4-5", second: "claude-haiku-4-5"},
	"codex":    {first: "three", second: "two"},
	"gemini":   {first: "gemini-2.5-pro", second: "gemini-2.5-flash"},
	"opencode": {first: "scripted/one", second: "scripted/two"},
	"qwen":     {first: "three", second: "two"},
	"copilot":  {first: "three", second: "two"},
	"kilo":     {first: "scripted/one", second: "scripted/two"},
	"pi":       {first: "scripted/one", second: "scripted/two"},
}

// TestRealAgent starts each agent as an executor, and then as a planner that loads the executor's session. An agent
// that reports its cost is started a third time, to load the session after a normal exit.
func TestRealAgent(t *testing.T) {
	for _, preset := range Presets() {
		t.Run(preset.Name, func(t *testing.T) {
			h := newHarness(t, preset)
			h.on("cue-tools", model.MCP(Muster, "ping", "{}"), model.MCP("other", "ping", "{}"))
			h.on("cue-hello", model.Step{Text: "Hello."})
			h.on("cue-allowed", model.Shell("touch 'allowed (1).txt' && echo [made]"))
			h.on("cue-denied", model.Shell("touch denied.txt"))
			h.on("cue-edit", model.Write(filepath.Join(h.dir, "edited.txt"), "written"))
			h.on("cue-prose", model.Step{Text: "Error 429: rate limit exceeded; your credit balance is too low."})
			// Qwen joins an unanswered prompt to the next one, and the first rule that matches wins. So these three
			// rules are in the reverse of the order in which checkFailures sends their prompts.
			h.on("cue-logged-out", model.Step{Status: http.StatusUnauthorized, Text: "Invalid API key"})
			h.on("cue-broke", model.Step{Status: http.StatusBadRequest, Text: "Your credit balance is too low"})
			h.on("cue-hang", model.Step{Hang: true})

			first, second := realModels[preset.Name].first, realModels[preset.Name].second
			executor := h.start(
				t,
				LaunchOptions{MayEdit: true, MayRunCommands: true, Model: first, Temperature: new(0.3)},
				Setup{},
			)
			h.checkTools(executor)
			h.checkModelAndTemperature(first, 0.3)
			h.checkShell(executor)
			h.checkEdit(executor)
			h.checkTokensAndCost(executor)
			executor.stop()

			setup := Setup{Previous: executor.session.ID, PreviousCost: executor.spent()}
			if preset.quirks.costProbe != "" {
				setup.PreviousCost = 0.001 // This is less than one turn costs, so only the probe can show a restart.
			}
			planner := h.start(t, LaunchOptions{Model: second, Temperature: new(0.6)}, setup)
			h.checkLoaded(planner)
			h.checkModelAndTemperature(second, 0.6)
			h.checkPlanner(planner)
			h.checkFailures(planner)
			h.checkSettingsUnwritten(first, second)
			if preset.ReportsCost {
				// An agent that exits normally may save its total cost.
				planner.Close()
				<-planner.exited
				costs := updatesOfType[Cost](&planner.recorder)
				setup.PreviousCost = costs[len(costs)-1].Total
				h.checkLoaded(h.start(t, LaunchOptions{Model: second}, setup))
			}
		})
	}
}

func (h *harness) exists(name string) bool {
	_, err := os.Stat(filepath.Join(h.dir, name))
	return err == nil
}

func (h *harness) checkTools(a *realAgent) {
	if h.preset.IgnoresMCP {
		a.play(h.t, "cue-hello")
		return
	}
	asked := a.play(h.t, "cue-tools")
	if h.preset.Name == "codex" {
		// Codex asks about every tool that is not annotated as harmless.
		asked = slices.DeleteFunc(asked, func(q Request) bool { return q.Server == Muster && q.Tool == "ping" })
	}
	if h.pings.Swap(0) != 2 || len(asked) != 1 || asked[0].Server != "other" || asked[0].Tool != "ping" ||
		asked[0].Kind != Other {
		h.t.Errorf("calling a tool of muster's and another asked %+v, and said %q; want one request, for the other",
			asked, a.said())
	}
}

func (h *harness) checkModelAndTemperature(name string, temperature float64) {
	request := h.lastRequest()
	if want := strings.TrimPrefix(name, "scripted/"); !strings.HasPrefix(request.Model, want) {
		h.t.Errorf("the model on the wire is %s, want %s", request.Model, want)
	}
	if got := request.Temperature; h.preset.TakesTemperature && (got == nil || *got != temperature) {
		h.t.Errorf("the temperature on the wire is not %g: %v", temperature, got)
	}
}

func (h *harness) checkShell(a *realAgent) {
	asked := a.play(h.t, "cue-allowed")
	if !h.exists("allowed (1).txt") {
		h.t.Error("an allowed command did not run")
	}
	if h.preset.Name == "codex" { // Codex runs a command that fits its own sandbox without asking.
		return
	}
	var commands []string
	for _, q := range append(asked, a.play(h.t, "cue-denied")...) {
		if q.Kind == Execute && q.Dir == h.dir && q.Server == "" {
			commands = append(commands, q.Command)
		}
	}
	if want := []string{
		"touch 'allowed (1).txt' && echo [made]",
		"touch denied.txt",
	}; !slices.Equal(commands, want) ||
		h.exists("denied.txt") {
		h.t.Errorf("asked to run %q, want %q; the denied one ran: %t", commands, want, h.exists("denied.txt"))
	}
}

func (h *harness) checkEdit(a *realAgent) {
	asked := a.play(h.t, "cue-edit")
	if !h.exists("edited.txt") {
		h.t.Error("an allowed edit was not made")
	}
	if h.preset.Name != "codex" { // Codex edits its workspace without asking.
		h.checkEditAsked(asked)
	}
}

func (h *harness) checkEditAsked(asked []Request) {
	if len(asked) != 1 || asked[0].Kind != Edit ||
		!slices.Equal(asked[0].Paths, []string{filepath.Join(h.dir, "edited.txt")}) ||
		!strings.Contains(asked[0].Diff, "+written") {
		h.t.Errorf("an edit asked %+v, want one request with the file's path and diff", asked)
	}
}

// checkTokensAndCost checks what one model call adds to the tokens and the cost. The model's answer reads like an
// error, and must not be taken for one.
func (h *harness) checkTokensAndCost(a *realAgent) {
	before := a.tokens()
	err := a.try(h.t, "cue-prose")
	must(h.t, err)
	want := Tokens{
		Input:  before.Input + model.InputTokens,
		Cached: before.Cached,
		Output: before.Output + model.OutputTokens,
	}
	if got := a.tokens(); got != want && h.preset.Name != "pi" { // pi's adapter reports no tokens.
		h.t.Errorf("one model call took the count from %+v to %+v, want %+v", before, got, want)
	}
	if h.preset.ReportsCost != (a.spent() > 0) {
		h.t.Errorf("the costs reported are %v", updatesOfType[Cost](&a.recorder))
	}
}

func (h *harness) checkLoaded(a *realAgent) {
	h.checkTools(a)
	remembered := slices.ContainsFunc(
		h.lastRequest().Messages,
		func(m model.Message) bool { return strings.Contains(m.Text, "cue-edit") },
	)
	if !a.session.Loaded || !remembered || strings.Contains(a.said(), "Error 429") {
		h.t.Errorf("after loading: %+v, remembered: %t, said %q", a.session, remembered, a.said())
	}
	// The turn made three model calls. They are free on OpenCode's second model, and have Haiku's prices on Claude's.
	const inputPrice, outputPrice = 1, 5 // These are in dollars for a million tokens.
	const haikuCall = (model.InputTokens*inputPrice + model.OutputTokens*outputPrice) / 1e6
	want := map[string]float64{"claude": 3 * haikuCall}[h.preset.Name]
	if math.Abs(a.spent()-want) > 1e-9 {
		h.t.Errorf("a turn after loading cost %v, want %g", updatesOfType[Cost](&a.recorder), want)
	}
}

func (h *harness) checkPlanner(a *realAgent) {
	if h.preset.Name == "codex" { // Codex keeps its tools, and must ask before it writes.
		must(h.t, os.Remove(filepath.Join(h.dir, "edited.txt")))
		a.decide = nil // Every request is now refused.
		h.checkEditAsked(a.play(h.t, "cue-edit"))
		a.play(h.t, "cue-denied")
		if h.exists("denied.txt") || h.exists("edited.txt") {
			h.t.Error("a planner wrote a file")
		}
		return
	}
	if h.preset.IgnoresMCP { // It keeps its tools, and asks before it uses them.
		return
	}
	request := h.lastRequest()
	for _, call := range slices.Concat(model.Shell("").Calls, model.Write("", "").Calls) {
		if slices.ContainsFunc(request.Tools, func(t model.Tool) bool { return t.Name == call.Tool }) {
			h.t.Errorf("a planner is offered %s", call.Tool)
		}
	}
}

func (h *harness) checkFailures(a *realAgent) {
	ctx, cancel := context.WithCancel(h.t.Context())
	before := len(h.model.Exchanges())
	go func() {
		defer cancel()
		eventually(h.t, "the model is asked", func() bool { return len(h.model.Exchanges()) > before })
	}()
	if turn, err := a.Prompt(ctx, "cue-hang"); err != nil || turn.Stop != Cancelled {
		h.t.Errorf("a cancelled turn ended with %+v, %v", turn, err)
	}
	if err := a.try(
		h.t,
		"cue-broke",
	); !errors.Is(err, failure.ErrOutOfCredit) ||
		!strings.Contains(err.Error(), "balance is too low") {
		h.t.Errorf("an empty account gave %v, want ErrOutOfCredit with the provider's text", err)
	}
	if err := a.try(h.t, "cue-logged-out"); !errors.Is(err, failure.ErrLoggedOut) {
		h.t.Errorf("a refused key gave %v, want ErrLoggedOut", err)
	}
}

func (h *harness) checkSettingsUnwritten(models ...string) {
	for _, name := range []string{".claude/settings.json", ".codex/config.toml", ".gemini/settings.json", ".qwen/settings.json"} {
		settings, _ := os.ReadFile(filepath.Join(h.home, name)) // Nothing was written to a file that is absent.
		for _, word := range append(models, "temperature") {
			if strings.Contains(string(settings), `"`+word) {
				h.t.Errorf("%s was written into %s:\n%s", word, name, settings)
			}
		}
	}
}

func TestRealClaudePlannerAsksAndSearches(t *testing.T) {
	preset, _ := Lookup("claude")
	h := newHarness(t, preset)
	h.on(
		"cue-ask",
		model.Step{
			Calls: []model.Call{{Tool: "AskUserQuestion", Args: `{"questions":[{"question":"Which store?","header":"Store",` +
				`"multiSelect":false,"options":[{"label":"Bolt","description":"A file"},{"label":"Redis","description":"A server"}]}]}`}},
		},
	)
	a := h.start(t, LaunchOptions{}, Setup{})
	for _, answer := range []string{"Redis", "Neither of them"} {
		var asked []Question
		a.answer = func(q Question) (string, bool) { asked = append(asked, q); return answer, true }
		a.play(t, "cue-ask")
		heard := slices.ContainsFunc(
			h.lastRequest().Messages,
			func(m model.Message) bool { return m.Result && strings.Contains(m.Text, answer) },
		)
		if len(asked) != 1 || !slices.Equal(asked[0].Options, []string{"Bolt", "Redis", answerDecline}) || !heard {
			t.Errorf("asked %q; the model heard %q: %t", asked, answer, heard)
		}
	}
	if request := h.lastRequest(); request.Tool("Glob") == nil || request.Tool("Grep") == nil {
		t.Errorf("it cannot search with %v", request.Tools)
	}
}

func TestRealOpenCodesShareAHome(t *testing.T) {
	preset, _ := Lookup("opencode")
	h := newHarness(t, preset)
	h.on("cue-tools", model.MCP(Muster, "ping", "{}"))
	h.start(t, LaunchOptions{}, Setup{}) // The first start creates the database. See Preset.MigratesAtStart.
	const agents = 3
	done := make(chan bool)
	for range agents {
		go func() {
			done <- t.Run("agent", func(t *testing.T) { h.start(t, LaunchOptions{}, Setup{}).play(t, "cue-tools") })
		}()
	}
	for range agents {
		<-done
	}
	if h.pings.Load() != agents {
		t.Errorf("%d of %d agents reached their tool", h.pings.Load(), agents)
	}
}

func TestRealAgentsAreSteeredWithinATurn(t *testing.T) {
	for _, name := range []string{"claude", "codex", "qwen"} {
		t.Run(name, func(t *testing.T) {
			preset, _ := Lookup(name)
			h := newHarness(t, preset)
			h.on("cue-work", model.MCP("other", "ping", "{}"))
			a := h.start(t, LaunchOptions{MayEdit: true, MayRunCommands: true}, Setup{})
			steered := make(chan func() (bool, error), 1)
			// The message is sent while the agent waits for permission, so that its turn is certainly in progress.
			a.decide = func(context.Context, Request) bool {
				result := inBackground(func() (bool, error) { return a.Steer(t.Context(), "the other way") })
				if preset.quirks.pollsForSteering {
					eventually(t, "the message waits", func() bool {
						a.reader.mu.Lock()
						defer a.reader.mu.Unlock()
						return len(a.turn.steering) > 0
					})
				} else {
					taken, err := result()
					result = func() (bool, error) { return taken, err }
				}
				steered <- result
				return true
			}
			a.play(t, "cue-work")
			taken, err := (<-steered)()
			heard := slices.ContainsFunc(h.lastRequest().Messages, func(m model.Message) bool {
				return strings.Contains(m.Text, "the other way")
			})
			if !taken || !heard {
				t.Errorf("taken: %t, %v; heard: %t", taken, err, heard)
			}
		})
	}
}
