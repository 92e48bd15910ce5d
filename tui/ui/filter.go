package ui

import (
	"strings"

	"github.com/muster/muster/tui/textbox"
)

// AskFilter opens a dialog to change the words that filter a list. An empty text clears the filter.
func (h *Host) AskFilter(title, placeholder, words string, set func(words string)) {
	input := textbox.New(placeholder)
	input.SetText(words)
	h.Open(&Dialog{Title: title, Verb: "filter", Input: input, Submit: set})
}

// Matches reports whether a text contains every one of the words. Case does not count.
func Matches(words, text string) bool {
	text = strings.ToLower(text)
	for word := range strings.FieldsSeq(strings.ToLower(words)) {
		if !strings.Contains(text, word) {
			return false
		}
	}
	return true
}
