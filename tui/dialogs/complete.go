package dialogs

import (
	"cmp"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/tui/attach"
	"github.com/muster/muster/tui/draw"
	"github.com/muster/muster/tui/textbox"
	"github.com/muster/muster/tui/ui"
	"github.com/muster/muster/tui/watch"
)

const maxSuggestions = 50

// completer suggests files after @, and an agent's commands after a leading /.
type completer struct {
	host *ui.Host
	repo *watch.Repository
	run  *watch.Run // It is nil before a run has started.
	// commands returns the slash commands that are known so far.
	commands func() []core.SlashCommand

	requested bool     // The files have been asked for.
	files     []string // files are sorted. They are nil until they have been loaded.
	word      string   // word is what the matches were found for.
	matches   []textbox.Suggestion
}

func (c *completer) suggest(word string, first bool) []textbox.Suggestion {
	switch {
	case first && strings.HasPrefix(word, "/"):
		return suggestCommands(c.commands(), word[1:])
	case !strings.HasPrefix(word, "@"):
		return nil
	case word != c.word:
		c.word, c.matches = word, c.suggestFiles(word[1:])
	}
	return c.matches
}

func suggestCommands(commands []core.SlashCommand, typed string) []textbox.Suggestion {
	var starting, containing []textbox.Suggestion
	for _, command := range commands {
		suggestion := textbox.Suggestion{Word: "/" + command.Name, About: draw.Join("  ", command.Hint, command.Description)}
		switch at := strings.Index(command.Name, typed); {
		case at == 0:
			starting = append(starting, suggestion)
		case at > 0:
			containing = append(containing, suggestion)
		}
	}
	return append(starting, containing...)
}

// load asks for the repository's files, once.
func (c *completer) load() {
	if c.requested {
		return
	}
	c.requested = true
	ctx, client := c.host.Context, c.repo.Client
	list := func() ([]string, error) { return api.TrackedFiles.Do(ctx, client, api.None{}) }
	ui.Fetch(ctx, c.host, list, func(files []string, err error) {
		c.host.Fail(err)
		if c.run != nil && c.run.Chat != nil {
			files = append(files, c.run.Chat.Changed...)
		}
		slices.Sort(files)
		// The list is not nil even if it is empty. Clearing the word makes suggest look for matches again.
		c.files, c.word = append([]string{}, slices.Compact(files)...), ""
	})
}

// isTracked reports whether git tracks a path. Until the list of files is loaded, it says so of every path inside the
// repository.
func (c *completer) isTracked(name string) bool {
	if isOutside(name) {
		return false
	}
	c.load()
	_, found := slices.BinarySearch(c.files, name)
	return found || c.files == nil
}

// isOutside reports whether a path, as it is written, starts outside the repository.
func isOutside(name string) bool {
	return strings.HasPrefix(name, "/") || strings.HasPrefix(name, "~/") || strings.HasPrefix(name, "../")
}

// suggestFiles puts first the paths that start with what was typed, then those whose name does,
// and then those that contain it.
func (c *completer) suggestFiles(typed string) []textbox.Suggestion {
	if isOutside(typed) || strings.HasPrefix(typed, "./") {
		return c.suggestFromDisk(typed)
	}
	c.load()
	typed = strings.ToLower(typed)
	var ranked [3][]string
	for _, file := range c.files {
		switch lower := strings.ToLower(file); {
		case strings.HasPrefix(lower, typed):
			ranked[0] = append(ranked[0], file)
		case strings.HasPrefix(path.Base(lower), typed):
			ranked[1] = append(ranked[1], file)
		case strings.Contains(lower, typed):
			ranked[2] = append(ranked[2], file)
		}
	}
	var suggestions []textbox.Suggestion
	for _, files := range ranked {
		slices.SortStableFunc(files, func(a, b string) int { return cmp.Compare(len(a), len(b)) })
		for _, file := range files[:min(len(files), maxSuggestions-len(suggestions))] {
			suggestions = append(suggestions, textbox.Suggestion{Word: attach.Mention(file)})
		}
	}
	return suggestions
}

func (c *completer) suggestFromDisk(typed string) []textbox.Suggestion {
	dir, start := path.Split(typed)
	entries, _ := os.ReadDir(attach.Finder{Repo: c.repo.Client.Paths.Repo}.Resolve(dir)) // It may not exist.
	var suggestions []textbox.Suggestion
	for _, entry := range entries {
		name := entry.Name()
		hidden := strings.HasPrefix(name, ".") && start == ""
		if hidden || !strings.HasPrefix(name, start) || len(suggestions) == maxSuggestions {
			continue
		}
		if entry.IsDir() {
			name += "/"
		}
		suggestions = append(suggestions, textbox.Suggestion{Word: attach.Mention(dir + name)})
	}
	return suggestions
}
