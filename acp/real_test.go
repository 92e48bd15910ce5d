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
var realModels = map[string][2]string{
	"claude":   {"claude-haiku-4-5", "claude-sonnet-4-5"},
	"codex":    {"two", "three"},
	"gemini":   {"gemini-2.5-flash", "gemini-2.5-pro"},
	"opencode": {"scripted/two", "scripted/one"},
	"qwen":     {"two", "three"},
	"copilot":  {"two", "three"},
	"kilo":     {"scripted/two", "scripted/one"},
	"pi":       {"scripted/two", "scripted/one"},
}

// TestRealAgent starts each agent twice: as an executor, and then as a planner
// that loads the executor's session.
func TestRealAgent(t *testing.T) {
	for _, preset := range Presets() {
		t.Run(preset.Name, func(t *testing.T) {
			r := newHarness(t, preset)
			r.on("cue-tools", model.MCP(Muster, "ping", "{}"), model.MCP("other", "ping", "{}"))
			r.on("cue-hello", model.Step{Text: "Hello."})
			r.on("cue-allowed", model.Shell("touch 'allowed (1).txt' && echo [made]"))
			r.on("cue-denied", model.Shell("touch denied.txt"))
			r.on("cue-edit", model.Write(filepath.Join(r.dir, "edited.txt"), "written"))
			r.on("cue-prose", model.Step{Text: "Error 429: rate limit exceeded; your credit balance is too low."})
			// The latest comes first, because Qwen joins an unanswered prompt to the next one.
			r.on("cue-logged-out", model.Step{Status: http.StatusUnauthorized, Text: "Invalid API key"})
			r.on("cue-broke", model.Step{Status: http.StatusBadRequest, Text: "Your credit balance is too low"})
			r.on("cue-hang", model.Step{Hang: true})

			first, second := realModels[preset.Name][1], realModels[preset.Name][0]
			executor := r.start(t, LaunchOptions{Edits: true, Runs: true, Model: first, Temperature: new(0.3)}, Setup{})
			r.checkTools(executor)
			r.checkWire(first, 0.3)
			r.checkShell(executor)
			r.checkEdit(executor)
			r.checkAccounts(executor)
			executor.stop()

			setup := Setup{Previous: executor.session.ID, PreviousCost: executor.spent()}
			if preset.quirks.costProbe != "" {
				setup.PreviousCost = 0.001 // This is less than one turn costs, so only the probe can show a restart.
			}
			planner := r.start(t, LaunchOptions{Model: second, Temperature: new(0.6)}, setup)
			r.checkLoaded(planner)
			r.checkWire(second, 0.6)
			r.checkPlanner(planner)
			r.checkFailures(planner)
			r.checkSettingsUnwritten(first, second)
			if preset.ReportsCost {
				// An agent that exits normally may save its total cost.
				planner.Close()
				<-planner.exited
				costs := all[Cost](&planner.recorder)
				setup.PreviousCost = costs[len(costs)-1].Total
				r.checkLoaded(r.start(t, LaunchOptions{Model: second}, setup))
			}
		})
	}
}

func (r *harness) exists(name string) bool {
	_, err := os.Stat(filepath.Join(r.dir, name))
	return err == nil
}

func (r *harness) checkTools(a *realAgent) {
	if r.preset.IgnoresMCP {
		a.play(r.t, "cue-hello")
		return
	}
	asked := a.play(r.t, "cue-tools")
	if r.preset.Name == "codex" {
		// Codex asks about every tool that is not annotated as harmless.
		asked = slices.DeleteFunc(asked, func(q Request) bool { return q.Server == Muster && q.Tool == "ping" })
	}
	if r.pings.Swap(0) != 2 || len(asked) != 1 || asked[0].Server != "other" || asked[0].Tool != "ping" ||
		asked[0].Kind != Other {
		r.t.Errorf("calling a tool of muster's and another asked %+v, and said %q", asked, a.said())
	}
}

func (r *harness) checkWire(name string, temperature float64) {
	request := r.lastRequest()
	if want := strings.TrimPrefix(name, "scripted/"); !strings.HasPrefix(request.Model, want) {
		r.t.Errorf("the model on the wire is %s, want %s", request.Model, want)
	}
	if got := request.Temperature; r.preset.TakesTemperature && (got == nil || *got != temperature) {
		r.t.Errorf("the temperature on the wire is not %g: %v", temperature, got)
	}
}

func (r *harness) checkShell(a *realAgent) {
	asked := a.play(r.t, "cue-allowed")
	if !r.exists("allowed (1).txt") {
		r.t.Error("an allowed command did not run")
	}
	if r.preset.Name == "codex" {
		return
	}
	var commands []string
	for _, q := range append(asked, a.play(r.t, "cue-denied")...) {
		if q.Kind == Execute && q.Dir == r.dir && q.Server == "" {
			commands = append(commands, q.Command)
		}
	}
	if want := []string{
		"touch 'allowed (1).txt' && echo [made]",
		"touch denied.txt",
	}; !slices.Equal(commands, want) ||
		r.exists("denied.txt") {
		r.t.Errorf("asked to run %q, want %q; the denied one ran: %t", commands, want, r.exists("denied.txt"))
	}
}

func (r *harness) checkEdit(a *realAgent) {
	asked := a.play(r.t, "cue-edit")
	if !r.exists("edited.txt") {
		r.t.Error("an allowed edit was not made")
	}
	if r.preset.Name != "codex" {
		r.checkEditAsked(asked)
	}
}

func (r *harness) checkEditAsked(asked []Request) {
	if len(asked) != 1 || asked[0].Kind != Edit ||
		!slices.Equal(asked[0].Paths, []string{filepath.Join(r.dir, "edited.txt")}) ||
		!strings.Contains(asked[0].Diff, "+written") {
		r.t.Errorf("an edit asked %+v", asked)
	}
}

// checkAccounts also shows that a model's prose is not taken for an error.
func (r *harness) checkAccounts(a *realAgent) {
	before := a.tokens()
	err := a.try(r.t, "cue-prose")
	must(r.t, err)
	want := Tokens{
		Input:  before.Input + model.InputTokens,
		Cached: before.Cached,
		Output: before.Output + model.OutputTokens,
	}
	if got := a.tokens(); got != want && r.preset.Name != "pi" { // pi's adapter reports no tokens.
		r.t.Errorf("one model call took the count from %+v to %+v", before, got)
	}
	if r.preset.ReportsCost != (a.spent() > 0) {
		r.t.Errorf("the costs reported are %v", all[Cost](&a.recorder))
	}
}

func (r *harness) checkLoaded(a *realAgent) {
	r.checkTools(a)
	remembered := slices.ContainsFunc(
		r.lastRequest().Messages,
		func(m model.Message) bool { return strings.Contains(m.Text, "cue-edit") },
	)
	if !a.session.Loaded || !remembered || strings.Contains(a.said(), "Error 429") {
		r.t.Errorf("after loading: %+v, remembered: %t, said %q", a.session, remembered, a.said())
	}
	// The turn made three model calls. They are free on OpenCode's second model, and have Haiku's prices on Claude's.
	want := map[string]float64{"claude": 3 * (model.InputTokens*1 + model.OutputTokens*5) / 1e6}[r.preset.Name]
	if math.Abs(a.spent()-want) > 1e-9 {
		r.t.Errorf("a turn after loading cost %v, want %g", all[Cost](&a.recorder), want)
	}
}

func (r *harness) checkPlanner(a *realAgent) {
	if r.preset.Name == "codex" {
		must(r.t, os.Remove(filepath.Join(r.dir, "edited.txt")))
		a.decide = nil
		r.checkEditAsked(a.play(r.t, "cue-edit"))
		a.play(r.t, "cue-denied")
		if r.exists("denied.txt") || r.exists("edited.txt") {
			r.t.Error("a planner wrote a file")
		}
		return
	}
	if r.preset.IgnoresMCP { // It keeps its tools, and asks before it uses them.
		return
	}
	request := r.lastRequest()
	for _, call := range slices.Concat(model.Shell("").Calls, model.Write("", "").Calls) {
		if slices.ContainsFunc(request.Tools, func(t model.Tool) bool { return t.Name == call.Tool }) {
			r.t.Errorf("a planner is offered %s", call.Tool)
		}
	}
}

func (r *harness) checkFailures(a *realAgent) {
	ctx, cancel := context.WithCancel(r.t.Context())
	before := len(r.model.Exchanges())
	go func() {
		defer cancel()
		eventually(r.t, "the model is asked", func() bool { return len(r.model.Exchanges()) > before })
	}()
	if turn, err := a.Prompt(ctx, "cue-hang"); err != nil || turn.Stop != Cancelled {
		r.t.Errorf("a cancelled turn ended with %+v, %v", turn, err)
	}
	if err := a.try(
		r.t,
		"cue-broke",
	); !errors.Is(err, failure.ErrOutOfCredit) ||
		!strings.Contains(err.Error(), "balance is too low") {
		r.t.Errorf("an empty account gave %v", err)
	}
	if err := a.try(r.t, "cue-logged-out"); !errors.Is(err, failure.ErrLoggedOut) {
		r.t.Errorf("a refused key gave %v", err)
	}
}

func (r *harness) checkSettingsUnwritten(models ...string) {
	for _, name := range []string{".claude/settings.json", ".codex/config.toml", ".gemini/settings.json", ".qwen/settings.json"} {
		settings, _ := os.ReadFile(filepath.Join(r.home, name)) // Nothing was written to a file that is absent.
		for _, word := range append(models, "temperature") {
			if strings.Contains(string(settings), `"`+word) {
				r.t.Errorf("%s was written into %s:\n%s", word, name, settings)
			}
		}
	}
}

func TestRealClaudePlannerAsksAndSearches(t *testing.T) {
	preset, _ := Lookup("claude")
	r := newHarness(t, preset)
	r.on(
		"cue-ask",
		model.Step{
			Calls: []model.Call{{Tool: "AskUserQuestion", Args: `{"questions":[{"question":"Which store?","header":"Store",` +
				`"multiSelect":false,"options":[{"label":"Bolt","description":"A file"},{"label":"Redis","description":"A server"}]}]}`}},
		},
	)
	a := r.start(t, LaunchOptions{}, Setup{})
	for _, answer := range []string{"Redis", "Neither of them"} {
		var asked []Question
		a.answer = func(q Question) (string, bool) { asked = append(asked, q); return answer, true }
		a.play(t, "cue-ask")
		heard := slices.ContainsFunc(
			r.lastRequest().Messages,
			func(m model.Message) bool { return m.Result && strings.Contains(m.Text, answer) },
		)
		if len(asked) != 1 || !slices.Equal(asked[0].Options, []string{"Bolt", "Redis", decline}) || !heard {
			t.Errorf("asked %q; the model heard %q: %t", asked, answer, heard)
		}
	}
	if request := r.lastRequest(); request.Tool("Glob") == nil || request.Tool("Grep") == nil {
		t.Errorf("it cannot search with %v", request.Tools)
	}
}

func TestRealOpenCodesShareAHome(t *testing.T) {
	preset, _ := Lookup("opencode")
	r := newHarness(t, preset)
	r.on("cue-tools", model.MCP(Muster, "ping", "{}"))
	r.start(t, LaunchOptions{}, Setup{}) // The first start creates the database. See Preset.MigratesAtStart.
	const agents = 3
	done := make(chan bool)
	for range agents {
		go func() {
			done <- t.Run("agent", func(t *testing.T) { r.start(t, LaunchOptions{}, Setup{}).play(t, "cue-tools") })
		}()
	}
	for range agents {
		<-done
	}
	if r.pings.Load() != agents {
		t.Errorf("%d of %d agents reached their tool", r.pings.Load(), agents)
	}
}

func TestRealAgentsAreSteeredWithinATurn(t *testing.T) {
	for _, name := range []string{"claude", "codex", "qwen"} {
		t.Run(name, func(t *testing.T) {
			preset, _ := Lookup(name)
			r := newHarness(t, preset)
			r.on("cue-work", model.MCP("other", "ping", "{}"))
			a := r.start(t, LaunchOptions{Edits: true, Runs: true}, Setup{})
			steered := make(chan func() (bool, error), 1)
			// The message is sent while the agent waits for permission, so that its turn is certainly in progress.
			a.decide = func(context.Context, Request) bool {
				result := later(func() (bool, error) { return a.Steer(t.Context(), "the other way") })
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
			heard := slices.ContainsFunc(r.lastRequest().Messages, func(m model.Message) bool {
				return strings.Contains(m.Text, "the other way")
			})
			if !taken || !heard {
				t.Errorf("taken: %t, %v; heard: %t", taken, err, heard)
			}
		})
	}
}
