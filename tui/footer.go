package tui

import (
	"cmp"
	"slices"
	"strings"

	"github.com/muster/muster/tui/draw"
	"github.com/muster/muster/tui/keys"
)

// From this width on, the footer has room for the keys of rank [keys.Extra].
const wideFooter = 140

// hintSpacing counts the space between a hint's key and its words, and the two spaces between hints.
const hintSpacing = 3

// hint is a key as the footer shows it.
type hint struct {
	key, words string
	rank       keys.Rank
}

// drawFooter shows the keys that work now. Urgent keys come first, and then those that a newcomer needs. Both stand
// out. Other keys follow in faint text, and any that does not fit is left out. The keys for leaving and for help are
// on the right.
func drawFooter(bindings []keys.Binding, keymap keys.Map, width int) string {
	hints := hintsOf(bindings, keymap)
	slices.SortStableFunc(hints, func(a, b hint) int { return cmp.Compare(b.rank, a.rank) })
	var left, right []string
	room := width
	for _, h := range hints {
		needed := draw.Width(h.key) + draw.Width(h.words) + hintSpacing
		isFirst := room == width // The first hint is shown even if it has to be cut.
		fits := needed <= room || isFirst
		needsWiderScreen := h.rank == keys.Extra && width < wideFooter
		if !fits || needsWiderScreen {
			continue
		}
		room -= needed
		if h.rank == keys.Essential {
			right = append(right, h.draw())
		} else {
			left = append(left, h.draw())
		}
	}
	if len(left) == 0 {
		left, right = right, nil
	}
	return draw.Spread(" "+strings.Join(left, "  "), strings.Join(right, "  ")+" ", width)
}

// hintsOf returns the hints of the enabled bindings. It leaves out a hidden binding, and a binding whose first key is
// taken by an earlier one.
func hintsOf(bindings []keys.Binding, keymap keys.Map) []hint {
	hints := make([]hint, 0, 16)
	takenKeys := make([]string, 0, 128)
	for _, binding := range bindings {
		firstKey := keymap.First(binding.Action)
		if firstKey == "" || !binding.Enabled {
			continue
		}
		if binding.Rank != keys.Hidden && !slices.Contains(takenKeys, firstKey) {
			hints = append(hints, hint{key: cmp.Or(binding.Label, firstKey), words: binding.Hint, rank: binding.Rank})
		}
		takenKeys = append(takenKeys, keymap.Of(binding.Action)...)
	}
	return hints
}

func (h hint) draw() string {
	switch h.rank {
	case keys.Urgent:
		return draw.Attention.Paint(h.key) + " " + draw.Yellow.Paint(h.words)
	case keys.Main:
		return draw.Heading.Paint(h.key) + " " + draw.Bold.Paint(h.words)
	}
	return h.key + " " + draw.Faint.Paint(h.words)
}
