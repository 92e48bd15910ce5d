//go:build realagents

package acp

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/acp/failure"
	"github.com/muster/muster/acp/scriptedmodel"
)

var classOfFault = map[scriptedmodel.Fault]error{
	scriptedmodel.BurstLimit:        failure.ErrBusy,
	scriptedmodel.UsedUpPlan:        failure.ErrUsageLimit,
	scriptedmodel.ServerError:       failure.ErrBusy,
	scriptedmodel.DroppedConnection: failure.ErrBusy,
	scriptedmodel.ExpiredLogIn:      failure.ErrLoggedOut,
}

// Agents retry by themselves for up to several minutes, so this test is run by hand and with much parallelism.
// It does not cover Copilot, Kilo and pi.
func TestFaultsOfVendorsAreClassified(t *testing.T) {
	for _, name := range []string{"claude", "codex", "gemini", "opencode", "qwen"} {
		preset, _ := Lookup(name)
		for fault, class := range classOfFault {
			t.Run(name+"/"+string(fault), func(t *testing.T) {
				t.Parallel()
				checkFault(t, preset, fault, class)
			})
		}
	}
}

func checkFault(t *testing.T, preset Preset, fault scriptedmodel.Fault, class error) {
	h := newHarness(t, preset)
	if preset.Name == "claude" && fault == scriptedmodel.UsedUpPlan {
		// Claude has a subscription only when it is logged in, and not with an API key.
		h.env = slices.DeleteFunc(h.env, func(v string) bool { return strings.HasPrefix(v, "ANTHROPIC_API_KEY=") })
		h.env = append(h.env, "CLAUDE_CODE_OAUTH_TOKEN=scripted-not-a-real-token")
	}
	a := h.start(t, LaunchOptions{}, Setup{})
	h.model.SetFault(fault)
	started := time.Now()
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
	defer cancel()
	_, err := a.Prompt(ctx, "Hello")
	t.Logf("after %s: %v", time.Since(started).Round(time.Second), err)
	reported, ok := errors.AsType[*failure.Error](err)
	if !ok || !errors.Is(err, class) {
		t.Fatalf("the failure is not of the class %q", class)
	}
	wait := reported.RetryAt.Sub(started)
	deviation := (wait - scriptedmodel.PlanResetsAfter).Abs()
	if fault == scriptedmodel.UsedUpPlan && deviation > 5*time.Minute {
		t.Errorf("the usage limit is said to reset after %s, want about %s", wait, scriptedmodel.PlanResetsAfter)
	}
}
