package ui

import (
	"fmt"

	"github.com/muster/muster/tui/draw"
	"github.com/muster/muster/tui/keys"
)

// A dialog with a single setting lists all its choices, unless there are more than this many.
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

// step picks the next (1) or the previous (-1) choice.
func (s *Setting) step(by int) {
	s.Chosen = Cycle(s.Chosen, by, len(s.Choices))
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
			return func() { d.moveFocus(by) }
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
func (d *Dialog) focused() *Setting { return d.Settings[d.focusedIndex()] }

// focusedIndex returns the index of the focused setting. Before the focus has moved to any, that is the first.
func (d *Dialog) focusedIndex() int {
	index := max(d.focus-1, 0)
	return min(index, len(d.Settings)-1)
}

// moveFocus moves the focus through the text, if there is one, and the settings, and wraps around.
func (d *Dialog) moveFocus(by int) {
	if d.Input == nil {
		d.focus = Cycle(d.focusedIndex(), by, len(d.Settings)) + 1
	} else {
		d.focus = Cycle(d.focus, by, len(d.Settings)+1)
	}
	if setting := d.focused(); !d.inText() && setting.Entered != nil {
		setting.Entered()
	}
}

func (d *Dialog) drawSettings(width int) []string {
	if len(d.Settings) == 1 {
		return d.Settings[0].drawAlone(width)
	}
	var cells []string
	for _, setting := range d.Settings {
		if !d.inText() && setting == d.focused() {
			cells = append(cells, setting.drawFocused(width))
		} else {
			cells = append(cells, setting.drawName()+setting.drawChosen(width))
		}
	}
	return draw.Flow(cells, width)
}

// drawAlone draws the only setting of a dialog.
func (s *Setting) drawAlone(width int) []string {
	if len(s.Choices) > maxListedChoices {
		return []string{s.drawFocused(width)}
	}
	var cells []string
	for i, choice := range s.Choices {
		cells = append(cells, drawChoice(choice, i == s.Chosen))
	}
	return draw.Flow(cells, width)
}

func drawChoice(choice string, chosen bool) string {
	if chosen {
		return draw.Blue.Paint("● ") + draw.Bold.Paint(draw.Line(choice))
	}
	return draw.Faint.Paint("○ " + draw.Line(choice))
}

func (s *Setting) drawName() string {
	if s.Name == "" {
		return ""
	}
	return draw.Faint.Paint(s.Name + ": ")
}

// drawChosen draws the choice that is picked, cut so that the whole setting fits in width.
func (s *Setting) drawChosen(width int) string {
	room := width - draw.Width(s.Name) - choiceMargin
	return draw.Cut(draw.Line(s.Choices[s.Chosen]), room)
}

func (s *Setting) drawFocused(width int) string {
	position := fmt.Sprintf(" %d/%d", s.Chosen+1, len(s.Choices))
	return s.drawName() + draw.Reverse.Paint("‹ "+s.drawChosen(width)+" ›") + draw.Faint.Paint(position)
}
