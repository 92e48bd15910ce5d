package tui

import (
	"context"
	"slices"
	"strings"
	"time"
	"unicode"

	tea "charm.land/bubbletea/v2"

	"github.com/muster/muster/tui/keys"
	"github.com/muster/muster/tui/ui"
)

// A person may start to type a sentence while no text box is open. Its letters must not run as commands, and above all
// must not answer an inbox item. These constants tell such typing from deliberate key presses. In this file, a
// letter is any key for which isTypingKey holds.
const (
	// typingPause is how long the person must stop typing before a key that answers an item counts again.
	typingPause = 1500 * time.Millisecond
	// wordPause is how long they must stop before any other letter counts again.
	wordPause = 450 * time.Millisecond
	// repeatPause tells a second, deliberate press of an ignored key from a key that is held down.
	repeatPause = 300 * time.Millisecond
	// straysInWord is how many letters outside a text box show that the person is typing a word.
	straysInWord = 2
)

// press runs a key's binding. If the key has none, it goes to the text box, or the person is told why it does nothing.
func (a *app) press(key tea.KeyPressMsg) {
	if !a.keyboard.inWord() { // While the person types a stray word, the notice that warns of it stays.
		a.host.Notice = ui.Notice{}
	}
	pendingRan := a.keyboard.settlePending(key)
	if pendingRan {
		a.render() // The key that was waiting may have opened a dialog, which is to get this key.
	}
	binding, nth, disabled := findBinding(a.bindings(), a.host.Keys, key.String())
	_, takesText := a.focused().(ui.TextScreen)
	quits := binding != nil && binding.Action == keys.Quit
	// Any key starts a daemon that was stopped, except the key with which the person leaves.
	if a.repo != nil && !quits {
		a.repo.StartIfStopped()
	}
	switch {
	case binding != nil:
		a.keyboard.run(*binding, nth, key)
	case takesText:
		a.focused().Update(ui.Key{KeyPressMsg: key})
	case len(disabled) == 0 && isAltWithCharacter(key):
		// A slow link can deliver esc together with the next key, which then reads as alt and that key.
		a.press(tea.KeyPressMsg{Code: tea.KeyEscape})
		a.render()
		a.press(withoutAlt(key))
	default:
		a.keyboard.noteStray(key)
		a.explainDisabled(disabled)
	}
}

// findBinding returns the first enabled binding of a key. The result nth is the key's position among the keys of that
// binding's action. If no binding is enabled, found is nil, and disabled has a binding for each action with the key.
func findBinding(
	bindings []keys.Binding,
	keymap keys.Map,
	key string,
) (found *keys.Binding, nth int, disabled []keys.Binding) {
	for i, binding := range bindings {
		nth = slices.Index(keymap.Of(binding.Action), key)
		if nth < 0 {
			continue
		}
		if binding.Enabled {
			return &bindings[i], nth, nil
		}
		sameAction := func(other keys.Binding) bool { return other.Action == binding.Action }
		if !slices.ContainsFunc(disabled, sameAction) {
			disabled = append(disabled, binding)
		}
	}
	return nil, 0, disabled
}

// isAltWithCharacter reports whether a key is a printable character with alt, and with no other modifier but shift.
func isAltWithCharacter(key tea.KeyPressMsg) bool {
	return key.Mod&^tea.ModShift == tea.ModAlt && unicode.IsPrint(key.Code)
}

func withoutAlt(key tea.KeyPressMsg) tea.KeyPressMsg {
	key.Mod &^= tea.ModAlt
	key.Text = string(key.Code)
	if key.Mod == tea.ModShift {
		key.Text = strings.ToUpper(key.Text)
	}
	return key
}

// explainDisabled says why a key did nothing, given the disabled bindings that have the key.
func (a *app) explainDisabled(bindings []keys.Binding) {
	for _, binding := range bindings {
		if binding.WhyNot != "" {
			a.host.ShowNoticeUntilKey("Not now: " + binding.WhyNot + ".")
			return
		}
	}
	// The general notice is left out in three cases. If several actions have the key, it is not known which one the
	// person meant. Back is disabled only when there is nothing to go back to, which needs no explanation. In the
	// inbox, a typed word often has letters of disabled answer keys, and the notice would replace the warning that
	// nothing was answered.
	inInbox := a.run != nil && a.screen == a.run.inbox
	if len(bindings) == 1 && bindings[0].Action != keys.Back && !inInbox {
		help := bindings[0].Action.Help
		a.host.ShowNotice("Not available here: " + strings.ToLower(help[:1]) + help[1:] + ".")
	}
}

// keyboard keeps a word that is typed in the wrong place from answering an inbox item. An answer key counts only when
// it is pressed alone. It does not count soon after a letter that is bound to nothing, or when another letter follows
// it at once.
type keyboard struct {
	host *ui.Host
	// lastTyped is when the latest letter of a stray word was typed. A stray word is one that is typed outside a text
	// box.
	lastTyped time.Time
	// strays counts that word's letters.
	strays int
	// ignored is the latest key, if that was an answer key that did not count.
	ignored string
	pending *pendingAnswer // pending is nil unless an answer key is waiting.
}

// pendingAnswer is an answer key that waits to see whether another letter follows.
type pendingAnswer struct {
	key    string
	run    func()
	cancel context.CancelFunc
}

// isTypingKey reports whether a key is one that is pressed while typing: a printable character or backspace.
func isTypingKey(key tea.KeyPressMsg) bool { return key.Text != "" || key.Code == tea.KeyBackspace }

// noteStray counts a key that ran no binding, if it could be part of a word.
func (k *keyboard) noteStray(key tea.KeyPressMsg) {
	if !isTypingKey(key) {
		return
	}
	if time.Since(k.lastTyped) > typingPause {
		k.strays = 0
	}
	k.lastTyped, k.ignored = time.Now(), ""
	k.strays++
}

// inWord reports whether the person is clearly typing a word, although no text box is open.
func (k *keyboard) inWord() bool {
	return k.strays >= straysInWord && time.Since(k.lastTyped) < wordPause
}

// forgetTyping makes the earlier keys no longer count as typing. It is called when another screen comes into view, and
// when an answer key has counted.
func (k *keyboard) forgetTyping() { k.lastTyped = time.Time{} }

// run carries out a binding, unless its key seems to be part of a typed word. If the binding is an answer, it first
// waits to see whether another letter follows.
func (k *keyboard) run(binding keys.Binding, nth int, key tea.KeyPressMsg) {
	sinceTyped := time.Since(k.lastTyped)
	typing := isTypingKey(key) && sinceTyped < typingPause
	pressedAgain := key.String() == k.ignored && sinceTyped > repeatPause
	isAnswer := binding.Delay != 0
	switch {
	case !isAnswer && k.inWord() && strings.ContainsFunc(key.Text, unicode.IsLetter):
		k.noteStray(key) // It is one more letter of the word, and so must not open another screen either.
	case !isAnswer:
		if typing {
			k.lastTyped, k.ignored = time.Now(), ""
		}
		binding.Run(nth)
	case typing && !pressedAgain:
		k.ignore(key.String())
	default:
		ctx, cancel := context.WithCancel(k.host.Context)
		k.pending = &pendingAnswer{key: key.String(), run: func() { binding.Run(nth) }, cancel: cancel}
		k.host.After(ctx, binding.Delay, k.runPending)
	}
}

// ignore records that an answer key did not count, and tells the person.
func (k *keyboard) ignore(key string) {
	k.lastTyped, k.ignored = time.Now(), key
	k.strays += straysInWord // The keys that follow at once belong to the same word.
	k.host.ShowNoticeUntilKey("That looked like typing, so nothing was answered. To answer, press " + key + " on its own.")
}

// settlePending runs or drops the answer key that is waiting, now that another key has followed it. A letter or esc
// drops the answer. It reports whether the answer ran.
func (k *keyboard) settlePending(next tea.KeyPressMsg) (ran bool) {
	if k.pending == nil {
		return false
	}
	if !isTypingKey(next) && next.Code != tea.KeyEscape {
		k.runPending()
		return true
	}
	k.ignore(k.pending.key)
	k.cancelPending()
	return false
}

func (k *keyboard) runPending() {
	run := k.pending.run
	k.cancelPending()
	k.forgetTyping()
	run()
}

func (k *keyboard) cancelPending() {
	if k.pending != nil {
		k.pending.cancel()
	}
	k.pending = nil
}
