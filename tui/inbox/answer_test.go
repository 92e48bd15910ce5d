package inbox

import (
	"slices"
	"testing"
	"time"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/view"
	"github.com/muster/muster/tui/keys"
	"github.com/muster/muster/tui/ui"
	"github.com/muster/muster/tui/watch"
)

func TestRetryWaitsLongerWhenItOpensNoDialog(t *testing.T) {
	retryDelay := func(pull *core.PullQuestion) time.Duration {
		item := view.Item{Allowed: []core.Option{core.Retry}}
		item.ID, item.Pull = "1", pull
		run := &watch.Run{Run: &view.Run{}, Repo: &watch.Repository{}}
		run.Inbox = []view.Item{item}
		screen := New(ui.NewHost(t.Context()), run, nil)
		screen.Enter(item.ID)
		bindings := screen.Keys()
		return bindings[slices.IndexFunc(bindings, func(b keys.Binding) bool { return b.Action == keys.Retry })].Delay
	}
	// On a pull request's item, the key sends the answer at once. On another item, it opens a dialog.
	if got, want := retryDelay(&core.PullQuestion{}), new(keys.Binding).Answers().Delay; got != want {
		t.Errorf("on a pull request's item, the key waits %v, want %v", got, want)
	}
	if got, want := retryDelay(nil), new(keys.Binding).OpensAnswer().Delay; got != want {
		t.Errorf("on another item, the key waits %v, want %v", got, want)
	}
}
