package ui

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/muster/muster/tui/keys"
	"github.com/muster/muster/tui/textbox"
)

func TestADraftIsSavedAfterAKeyThatHasABinding(t *testing.T) {
	for name, test := range map[string]struct {
		text    string
		actions []*keys.Action
		want    string
	}{
		"completing a word":             {"see @ma", []*keys.Action{keys.Complete}, "see @main.go"},
		"picking a completion":          {"see @ma", []*keys.Action{keys.Submit}, "see @main.go"},
		"recalling into an empty box":   {"", []*keys.Action{keys.Earlier}, "sent"},
		"recalling over an unsent text": {"unsent", []*keys.Action{keys.Earlier}, "unsent"},
		"returning to the unsent text":  {"unsent", []*keys.Action{keys.Earlier, keys.Later}, "unsent"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				host := NewHost(t.Context())
				host.Fail(host.Drafts.Sent("draft", "sent")) // This puts "sent" in the history.
				box := textbox.New("")
				box.Suggest = func(word string, _ bool) []textbox.Suggestion {
					if word != "@ma" {
						return nil
					}
					return []textbox.Suggestion{{Word: "@main.go"}}
				}
				box.SetText(test.text)
				dialog := host.Open(&Dialog{Input: box, Draft: "draft"})
				for _, action := range test.actions {
					dialog.Update(Layout{Area: Rect{W: 80, H: 24}})
					bindings := dialog.Keys()
					bindings[slices.IndexFunc(bindings, func(b keys.Binding) bool { return b.Action == action })].Run(0)
				}
				select {
				case result := <-host.Results():
					result()
				case <-time.After(2 * draftDelay):
				}
				if got, _ := host.Drafts.Load("draft"); got != test.want {
					t.Errorf("the draft is %q, want %q", got, test.want)
				}
			})
		})
	}
}
