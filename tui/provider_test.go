package tui

import (
	"testing"
	"time"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
)

func TestAUsageLimitShowsAndOneKeyMovesTheWork(t *testing.T) {
	d := busy(t, 1) // The run has the providers "one" and "two", and its agents use "one".
	end := d.ending("code-1", core.UsageLimited)
	end.RetryAt = epoch.Add(10 * time.Hour) // That is 20:00.
	d.do("code-1", end)
	ui := openAt(t, d, 80, 24)
	ui.sees("waiting for one until 20:0", "W move the work")
	ui.press("W", enter)
	equal(t, gets[core.MoveProvider](ui, d), core.MoveProvider{From: "one", To: "two"})
	ui.stopsSeeing("waiting for one")
}

func TestInstallingAnAdapterFromTheWelcome(t *testing.T) {
	d := newFakeDaemon(t)
	d.ready.Providers = []api.Provider{
		{Name: "mine", Installed: true},
		{Name: "other", Packages: []string{"other@1"}},
		{Name: "half", OnlyClient: true, Packages: []string{"half-acp@2"}},
	}
	ui := open(t, d)
	ui.sees("✓ mine", "needs its adapter. Press D")
	ui.press("D")
	ui.sees("This downloads half-acp@2")
	ui.press(enter)
	ui.sees("half is installed.", "✓ half")
}

func TestAPullRequestIsReadBeforeItIsPushed(t *testing.T) {
	d := done(t)
	ui := open(t, d)
	ui.press("P")
	ui.sees("Limit requests", "This pushes to origin.")
	equal(t, len(received[api.OpenPullParams](d)), 0)
	ui.press("y")
	equal(t, gets[api.OpenPullParams](ui, d).Commit, "seen") // The fake daemon's preview names this commit.
}
