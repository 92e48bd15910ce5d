package textbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

const (
	maxHistory          = 200      // The history keeps this many texts.
	maxHistoryTextBytes = 16 << 10 // A longer text is not kept in the history.
)

// Store keeps drafts and the history of sent texts in a file, so that they outlast the UI.
// It reads the file before every change, because several UIs may share it.
type Store struct {
	path  string
	saved savedTexts
}

type savedTexts struct {
	Drafts  map[string]string `json:"drafts"`
	History []string          `json:"history"`
}

// NewStore returns a store in a file. With an empty path, the store is in memory only.
func NewStore(path string) *Store { return &Store{path: path} }

// Load returns a draft, and the history with its oldest text first.
func (s *Store) Load(name string) (draft string, history []string) {
	s.read()
	return s.saved.Drafts[name], slices.Clone(s.saved.History)
}

// Save keeps a draft. An empty text deletes it.
func (s *Store) Save(name, text string) error {
	s.read()
	if text == s.saved.Drafts[name] {
		return nil
	}
	if text == "" {
		delete(s.saved.Drafts, name)
	} else {
		s.saved.Drafts[name] = text
	}
	return s.write()
}

// Sent deletes a draft, and adds the text that was sent to the history, unless that text is empty or too long. An
// earlier copy of the text is removed from the history.
func (s *Store) Sent(name, text string) error {
	s.read()
	delete(s.saved.Drafts, name)
	if text != "" && len(text) <= maxHistoryTextBytes {
		history := slices.DeleteFunc(s.saved.History, func(old string) bool { return old == text })
		history = append(history, text)
		s.saved.History = history[max(len(history)-maxHistory, 0):]
	}
	return s.write()
}

// read loads the file. If it is missing or damaged, what is in memory is kept.
func (s *Store) read() {
	var stored savedTexts
	data, err := os.ReadFile(s.path)
	if err == nil && json.Unmarshal(data, &stored) == nil {
		s.saved = stored
	}
	if s.saved.Drafts == nil {
		s.saved.Drafts = map[string]string{}
	}
}

// write replaces the file in one step, so that another UI never reads half of it.
func (s *Store) write() error {
	if s.path == "" {
		return nil
	}
	file, err := os.CreateTemp(filepath.Dir(s.path), "drafts-*")
	if err != nil {
		return fmt.Errorf("saving your draft: %w", err)
	}
	defer os.Remove(file.Name())
	if err := errors.Join(json.NewEncoder(file).Encode(s.saved), file.Close()); err != nil {
		return fmt.Errorf("saving your draft: %w", err)
	}
	if err := os.Rename(file.Name(), s.path); err != nil {
		return fmt.Errorf("saving your draft: %w", err)
	}
	return nil
}
