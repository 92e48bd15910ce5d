package ui

import (
	"fmt"

	"github.com/muster/muster/tui/draw"
	"github.com/muster/muster/tui/keys"
)

// A setting with more choices than this shows only the one that is picked.
const maxListedChoices = 12

// choiceMargin is the room that a setting leaves for the colon after its name, its arrows and its position.
const choiceMargin = 14

// Setting is a choice in a [Dialog].
type Setting struct {
	Name    string   // Name is shown when the dialog has several settings.
	Choices []string // Choices are untrusted text. There must be at least one.
	Chosen  int      // Chosen is an index in Choices.
	// Entered is called when the focus moves to the setting. It may be nil.
	Entered func()
	// Changed is called after the person picks another choice. It may be nil.
	Changed func()
}

// AddChoice adds an unnamed setting to the dialog, and returns it.
func (d *Dialog) AddChoice(choices ...string) *Setting {
	setting := &Setting{Choices: choices}
	d.Settings = append(d.Settings, setting)
	return setting
}

// Value returns the choice that is picked. The first choice stands for the default, and gives the empty string.
func (s *Setting) Value() string {
	if s.Chosen == 0 {
		return ""
	}
	return s.Choices[s.Chosen]
}

func (s *Setting) step(by int) {
	s.Chosen = (s.Chosen + by + len(s.Choices)) % len(s.Choices)
	if s.Changed != nil {
		s.Changed()
	}
}

func (d *Dialog) settingKeys() []keys.Binding {
	if len(d.Settings) == 0 {
		return nil
	}
	several := len(d.Settings) > 1
	next := func(by int) func() {
		if several {
			return func() {
				d.moveFocus(by)
				if setting := d.focused(); !d.inText() && setting.Entered != nil {
					setting.Entered()
				}
			}
		}
		return func() { d.Settings[0].step(by) }
	}
	change := func(by int) func() { return func() { d.focused().step(by) } }
	return []keys.Binding{
		keys.NextChoice.Does(next(1)).HintIf(several, "next setting"),
		keys.PreviousChoice.Does(next(-1)),
		keys.ChoiceOn.Does(change(1)).If(!d.inText()).RankIf(!several, keys.Hidden),
		keys.ChoiceBack.Does(change(-1)).If(!d.inText()),
	}
}

// focused returns the setting that the arrow keys change.
func (d *Dialog) focused() *Setting { return d.Settings[min(max(d.focus, 1), len(d.Settings))-1] }

// moveFocus moves the focus through the text, if there is one, and the settings, and wraps around.
func (d *Dialog) moveFocus(by int) {
	if d.Input == nil {
		d.focus = (max(d.focus, 1)-1+by+len(d.Settings))%len(d.Settings) + 1
		return
	}
	stops := len(d.Settings) + 1
	d.focus = (d.focus + by + stops) % stops
}

func (d *Dialog) drawSettings(width int) []string {
	var cells []string
	if len(d.Settings) == 1 && len(d.Settings[0].Choices) > maxListedChoices {
		return []string{d.Settings[0].draw(true, width)}
	}
	if len(d.Settings) == 1 {
		for i, choice := range d.Settings[0].Choices {
			cells = append(cells, drawChoice(choice, i == d.Settings[0].Chosen))
		}
		return draw.Flow(cells, width)
	}
	for _, setting := range d.Settings {
		cells = append(cells, setting.draw(!d.inText() && setting == d.focused(), width))
	}
	return draw.Flow(cells, width)
}

func drawChoice(choice string, chosen bool) string {
	if chosen {
		return draw.Blue.Paint("● ") + draw.Bold.Paint(draw.Line(choice))
	}
	return draw.Faint.Paint("○ " + draw.Line(choice))
}

func (s *Setting) draw(focused bool, width int) string {
	name, choice := "", draw.Cut(draw.Line(s.Choices[s.Chosen]), width-draw.Width(s.Name)-choiceMargin)
	if s.Name != "" {
		name = draw.Faint.Paint(s.Name + ": ")
	}
	if !focused {
		return name + choice
	}
	position := fmt.Sprintf(" %d/%d", s.Chosen+1, len(s.Choices))
	return name + draw.Reverse.Paint("‹ "+choice+" ›") + draw.Faint.Paint(position)
}
