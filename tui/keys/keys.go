// Package keys lists every action of the UI with its default keys. The list drives the dispatch of keys,
// the footer, the help screen and docs/keys.md. A screen says what an action does there with a [Binding].
package keys

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/muster/muster/tui/draw"
)

// Rank says how much an action deserves a place in the footer.
type Rank int

// The ranks. When the footer is short of room, it leaves out the lowest first.
const (
	Hidden    Rank = iota // The action is never in the footer.
	Extra                 // It is shown in faint text, on a wide screen only.
	Common                // It is shown in faint text.
	Main                  // It is what a newcomer needs here, and is shown in bold.
	Essential             // It is shown on the right, as the keys for leaving and for the help are.
	Urgent                // The run is waiting for it, so it is shown first and in yellow.
)

// Action is something that a key can do.
type Action struct {
	Name     string   // Name is what the user writes under `keys` in the configuration.
	Defaults []string // Defaults are the action's keys unless the configuration changes them.
	Hint     string   // Hint is a word or two for the footer.
	Rank     Rank
	Help     string // Help is the action's description on the help screen and in the manual. It is never empty.
}

// Section is a titled group of actions.
type Section struct {
	Title   string
	Actions []*Action
}

// add declares an action in the section. Its keys are separated by spaces.
func (s *Section) add(name, keys, hint string, rank Rank, help string) *Action {
	action := &Action{Name: name, Defaults: strings.Fields(keys), Hint: hint, Rank: rank, Help: help}
	s.Actions = append(s.Actions, action)
	return action
}

// Binding is what an action does on a screen at this moment.
type Binding struct {
	Action  *Action
	Enabled bool
	// WhyNot tells a person who presses the key of a disabled binding why it does nothing. It may be empty.
	WhyNot string
	// Hint and Rank start as those of the action, and a screen may change them.
	Hint string
	Rank Rank
	// Label replaces the key's name in the footer.
	Label string
	// Delay is how long the key waits before it runs. If another character is typed in that time, the key is taken to
	// be part of a word, and does nothing. If Delay is zero, the key runs at once.
	Delay time.Duration
	// Run is given the position of the pressed key among the action's keys.
	Run func(nth int)
}

// Does binds the action to a function.
func (a *Action) Does(run func()) Binding { return a.DoesNth(func(int) { run() }) }

// DoesNth binds an action whose keys each mean something else, such as the digits.
func (a *Action) DoesNth(run func(nth int)) Binding {
	return Binding{Action: a, Enabled: true, Hint: a.Hint, Rank: a.Rank, Run: run}
}

// If disables the binding unless the condition holds.
func (b Binding) If(condition bool) Binding {
	b.Enabled = b.Enabled && condition
	return b
}

// Unless disables the binding if the reason is not empty. The person is shown the reason when they press the key.
func (b Binding) Unless(reason string) Binding {
	if reason != "" {
		b.WhyNot = reason
	}
	return b.If(reason == "")
}

// WithHint changes the footer's words.
func (b Binding) WithHint(hint string) Binding {
	b.Hint = hint
	return b
}

// WithRank changes the rank.
func (b Binding) WithRank(rank Rank) Binding {
	b.Rank = rank
	return b
}

// HintIf changes the footer's words while the condition holds.
func (b Binding) HintIf(condition bool, hint string) Binding {
	if condition {
		b.Hint = hint
	}
	return b
}

// RankIf changes the rank while the condition holds.
func (b Binding) RankIf(condition bool, rank Rank) Binding {
	if condition {
		b.Rank = rank
	}
	return b
}

// Answers marks a key that decides something without asking again. It gives the binding a Delay, so that the key does
// nothing as part of a typed word.
func (b Binding) Answers() Binding {
	b.Delay = 350 * time.Millisecond
	return b
}

// OpensAnswer is [Binding.Answers] for a key that only opens a dialog. Its wait is shorter.
func (b Binding) OpensAnswer() Binding {
	b.Delay = 200 * time.Millisecond
	return b
}

// Map holds the keys that the person has changed. The zero value has the defaults.
type Map struct{ changed map[*Action][]string }

// NewMap applies the configuration's `keys`. It skips the entries that it does not understand, and reports them.
func NewMap(configured map[string][]string) (Map, error) {
	m := Map{changed: map[*Action][]string{}}
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(configured)) {
		action, keyNames := actionNamed(name), configured[name]
		firstInvalid := slices.IndexFunc(keyNames, func(key string) bool { return !Valid(key) })
		switch {
		case action == nil:
			errs = append(errs, fmt.Errorf("keys: there is no action %q; the help screen lists them", name))
		case firstInvalid >= 0:
			key := keyNames[firstInvalid]
			errs = append(errs, fmt.Errorf("keys: %s: %q is not a key; write one as in x, X, ctrl+x, enter or f2", name, key))
		default:
			m.changed[action] = keyNames
		}
	}
	return m, errors.Join(errs...)
}

func actionNamed(name string) *Action {
	for _, section := range Sections {
		for _, action := range section.Actions {
			if action.Name == name {
				return action
			}
		}
	}
	return nil
}

// Of returns an action's keys.
func (m Map) Of(action *Action) []string {
	if keys, ok := m.changed[action]; ok {
		return keys
	}
	return action.Defaults
}

// Nth returns one of an action's keys, or the empty string if it has too few.
func (m Map) Nth(action *Action, n int) string {
	if keys := m.Of(action); n < len(keys) {
		return keys[n]
	}
	return ""
}

// First returns the key that the screen shows for an action.
func (m Map) First(action *Action) string { return m.Nth(action, 0) }

const namedKeys = "enter esc tab space backspace delete insert up down left right home end pgup pgdown " +
	"f1 f2 f3 f4 f5 f6 f7 f8 f9 f10 f11 f12"

// Valid reports whether a name in the configuration is that of a key.
func Valid(name string) bool {
	for _, modifier := range []string{"ctrl+", "alt+", "shift+"} {
		name = strings.TrimPrefix(name, modifier)
	}
	isCharacter := utf8.RuneCountInString(draw.Line(name)) == 1
	return isCharacter || slices.Contains(strings.Fields(namedKeys), name)
}
