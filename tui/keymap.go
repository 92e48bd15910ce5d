package tui

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"
	uv "github.com/charmbracelet/ultraviolet"

	"github.com/muster/muster/tui/draw"
)

// binding is one thing that a key can do.
type binding struct {
	action string // its name in the configuration
	keys   string // separated by spaces
	hint   string // for the footer, if it belongs there
	help   string
	when   func(*model) bool // nil: whenever its section is active
	do     func(*model)
}

// section is the bindings of one part of the UI. Earlier sections come first at a key.
type section struct {
	title  string
	active func(*model) bool
	// typing says that other keys are text, and reach no later section.
	typing   bool
	bindings []binding
}

// keymap is the table of keys, as the person has remapped it.
type keymap struct {
	sections []section
	pressed  int // which of its binding's keys the last one was
}

func newKeymap() keymap { return keymap{sections: keyTable()} }

func (k *keymap) find(action string) *binding {
	for _, s := range k.sections {
		if i := slices.IndexFunc(s.bindings, func(b binding) bool { return b.action == action }); i >= 0 {
			return &s.bindings[i]
		}
	}
	return nil
}

// remap replaces the keys of actions. It leaves out, and reports, what it does not know.
func (k *keymap) remap(keys map[string][]string) error {
	var errs []error
	for _, action := range slices.Sorted(maps.Keys(keys)) {
		b := k.find(action)
		if b == nil {
			errs = append(errs, fmt.Errorf("keys: there is no action %q; %s lists them", action, k.label("help")))
		} else if i := slices.IndexFunc(keys[action], unknownKey); i >= 0 {
			errs = append(
				errs,
				fmt.Errorf("keys: %s: %q is not a key; write one as in x, X, ctrl+x, enter or f2", action, keys[action][i]),
			)
		} else {
			b.keys = strings.Join(keys[action], " ")
		}
	}
	return errors.Join(errs...)
}

func unknownKey(name string) bool {
	for _, modifier := range []string{"ctrl+", "alt+", "shift+"} {
		name = strings.TrimPrefix(name, modifier)
	}
	named := strings.Fields(
		"enter esc tab space backspace delete insert up down left right home end pgup pgdown f1 f2 f3 f4 f5 f6 f7 f8 f9 f10 f11 f12",
	)
	return !slices.Contains(named, name) && utf8.RuneCountInString(draw.Line(name)) != 1
}

// nth is one of an action's keys, or nothing if it has fewer.
func (k *keymap) nth(action string, n int) string {
	if keys := strings.Fields(k.find(action).keys); n < len(keys) {
		return keys[n]
	}
	return ""
}

func (k *keymap) label(action string) string { return k.nth(action, 0) }

// reachable lists the bindings of the active sections, and reports whether other keys are text.
func (m *model) reachable() (bindings []*binding, typing bool) {
	for _, s := range m.keys.sections {
		if !s.active(m) {
			continue
		}
		bindings = slices.Grow(bindings, len(s.bindings))
		for i := range s.bindings {
			bindings = append(bindings, &s.bindings[i])
		}
		if s.typing {
			return bindings, true
		}
	}
	return bindings, false
}

func (b binding) enabled(m *model) bool { return b.when == nil || b.when(m) }

func (m *model) press(key tea.KeyPressMsg) {
	m.notice = notice{}
	bindings, typing := m.reachable()
	var off []*binding
	for _, b := range bindings {
		m.keys.pressed = slices.Index(strings.Fields(b.keys), key.String())
		if m.keys.pressed < 0 {
			continue
		}
		if b.enabled(m) {
			if b.action != "quit" {
				m.wake()
			}
			b.do(m)
			return
		}
		off = append(off, b)
	}
	// A slow link can deliver esc together with the next key, which then reads as alt and that key.
	if !typing && len(off) == 0 && key.Mod&^tea.ModShift == tea.ModAlt && unicode.IsPrint(key.Code) {
		key.Mod, key.Text = key.Mod&^tea.ModAlt, string(key.Code)
		if key.Mod == tea.ModShift {
			key.Text = strings.ToUpper(key.Text)
		}
		m.press(tea.KeyPressMsg{Code: tea.KeyEscape})
		m.press(key)
		return
	}
	m.wake()
	switch {
	case typing && m.dialog != nil:
		m.dialog.edit(key)
	case typing:
		m.desk.shell.Press(uv.KeyPressEvent(key))
	case len(off) == 1 && m.screen != onInbox:
		m.tell("Not available here: " + strings.ToLower(off[0].help[:1]) + off[0].help[1:] + ".")
	}
}
