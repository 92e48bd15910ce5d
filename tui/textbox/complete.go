package textbox

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"

	"github.com/muster/muster/tui/draw"
)

// maxSuggestions is how many suggestions show at a time.
const maxSuggestions = 6

// Suggestion is a completion of a word. Both of its texts are untrusted.
type Suggestion struct{ Word, About string }

// completion is the list of suggestions for the word before the cursor.
type completion struct {
	word    string
	offered []Suggestion
	chosen  int
}

// wordBeforeCursor returns the word that ends at the cursor, and whether it is the text's first word.
func (b *Box) wordBeforeCursor() (word string, first bool) {
	lines := strings.Split(b.area.Value(), "\n")
	line := []rune(lines[b.area.Line()])
	end := min(b.area.Column(), len(line))
	start := end
	for start > 0 && !unicode.IsSpace(line[start-1]) {
		start--
	}
	return string(line[start:end]), start == 0 && b.area.Line() == 0
}

// suggest updates the completions for the word before the cursor.
func (b *Box) suggest() {
	if b.Suggest == nil {
		return
	}
	word, first := b.wordBeforeCursor()
	c := &b.completion
	c.offered = b.Suggest(word, first)
	if word != c.word || c.chosen >= len(c.offered) {
		c.word, c.chosen = word, 0
	}
}

// Completing reports whether the completion key should complete the word before the cursor. For a word that starts with
// @, that is true even if no file matches, so that the key never changes a setting by surprise.
func (b *Box) Completing() bool {
	word, _ := b.wordBeforeCursor()
	return len(b.completion.offered) > 0 || strings.HasPrefix(word, "@")
}

// HalfTyped reports whether the key that submits should first complete the word before the cursor. That is so if the
// person has moved to another suggestion, or if the word is the start of the first suggestion and is not itself
// offered. It is not so if the chosen suggestion is the word, or while a text from the history shows unchanged.
func (b *Box) HalfTyped() bool {
	b.suggest()
	c := b.completion
	if !b.browsingCompletions() || c.offered[c.chosen].Word == c.word {
		return false
	}
	isWhole := slices.ContainsFunc(c.offered, func(s Suggestion) bool { return s.Word == c.word })
	return c.chosen > 0 || (!isWhole && strings.HasPrefix(c.offered[0].Word, c.word))
}

// Complete replaces the word before the cursor with the chosen suggestion.
func (b *Box) Complete() {
	b.suggest() // Keys may have come since the box was last laid out.
	c := b.completion
	if len(c.offered) == 0 {
		return
	}
	for range utf8.RuneCountInString(c.word) {
		b.Press(tea.KeyPressMsg{Code: tea.KeyBackspace})
	}
	word := c.offered[c.chosen].Word
	if !strings.HasSuffix(word, "/") { // After a folder, the person goes on with the same path.
		word += " "
	}
	b.insert(word, longestPaste)
}

func (c *completion) step(by int) { c.chosen = (c.chosen + by + len(c.offered)) % len(c.offered) }

func (c *completion) draw(width, height int) []string {
	height = min(height, maxSuggestions)
	var rows []string
	first := max(c.chosen-height+1, 0) // The chosen suggestion must be in view.
	for i := first; i < len(c.offered) && len(rows) < height; i++ {
		word := "    " + draw.Line(c.offered[i].Word)
		if i == c.chosen {
			word = draw.Heading.Paint("  ▸ " + draw.Line(c.offered[i].Word))
		}
		about := draw.Faint.Paint(draw.Line(c.offered[i].About))
		rows = append(rows, draw.Cut(draw.Join("  ", word, about), width))
	}
	return rows
}
