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

	requested bool     // The repository's files have been asked for.
	files     []string // files is sorted. It is nil until it has been loaded.
	// matches caches the files that were suggested for matchedWord, because suggest is called for every frame.
	matches     []textbox.Suggestion
	matchedWord string
}

// suggest implements [textbox.Box.Suggest].
func (c *completer) suggest(word string, isFirstWord bool) []textbox.Suggestion {
	switch {
	case isFirstWord && strings.HasPrefix(word, "/"):
		return suggestCommands(c.commands(), word[1:])
	case !strings.HasPrefix(word, "@"):
		return nil
	case word != c.matchedWord:
		c.matchedWord = word
		c.matches = c.suggestFiles(word[1:])
	}
	return c.matches
}

// suggestCommands lists the commands whose names start with what was typed, and then those whose names contain it.
func suggestCommands(commands []core.SlashCommand, typed string) []textbox.Suggestion {
	var starting, containing []textbox.Suggestion
	for _, command := range commands {
		about := draw.Join("  ", command.Hint, command.Description)
		suggestion := textbox.Suggestion{Word: "/" + command.Name, About: about}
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
		// The agent also has the files that it has created in the conversation.
		if c.run != nil && c.run.Chat != nil {
			files = append(files, c.run.Chat.Changed...)
		}
		slices.Sort(files)
		c.files = append([]string{}, slices.Compact(files)...) // Even an empty list must not be nil.
		c.matchedWord = ""                                     // The cached matches are out of date.
	})
}

// isTracked reports whether the agent has a path, because git tracks it or the conversation has changed it. Until the
// list of files is loaded, it says so of every path inside the repository.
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

// suggestFiles lists the paths that start with what was typed, then those whose file name does, and then those that
// contain it. Within each group, shorter paths come first. A path that starts with "./" or outside the repository is
// completed from the disk instead.
func (c *completer) suggestFiles(typed string) []textbox.Suggestion {
	if isOutside(typed) || strings.HasPrefix(typed, "./") {
		return c.suggestFromDisk(typed)
	}
	c.load()
	typed = strings.ToLower(typed)
	var pathStarts, nameStarts, containing []string
	for _, file := range c.files {
		switch lower := strings.ToLower(file); {
		case strings.HasPrefix(lower, typed):
			pathStarts = append(pathStarts, file)
		case strings.HasPrefix(path.Base(lower), typed):
			nameStarts = append(nameStarts, file)
		case strings.Contains(lower, typed):
			containing = append(containing, file)
		}
	}
	var suggestions []textbox.Suggestion
	for _, files := range [][]string{pathStarts, nameStarts, containing} {
		slices.SortStableFunc(files, func(a, b string) int { return cmp.Compare(len(a), len(b)) })
		room := maxSuggestions - len(suggestions)
		for _, file := range files[:min(len(files), room)] {
			suggestions = append(suggestions, textbox.Suggestion{Word: attach.Mention(file)})
		}
	}
	return suggestions
}

// suggestFromDisk completes a path as a shell does, from the entries of its folder.
func (c *completer) suggestFromDisk(typed string) []textbox.Suggestion {
	dir, namePrefix := path.Split(typed)
	finder := attach.Finder{Repo: c.repo.Client.Paths.Repo}
	entries, _ := os.ReadDir(finder.Resolve(dir)) // A folder that does not exist has nothing to suggest.
	var suggestions []textbox.Suggestion
	for _, entry := range entries {
		name := entry.Name()
		hidden := strings.HasPrefix(name, ".") && namePrefix == ""
		if hidden || !strings.HasPrefix(name, namePrefix) || len(suggestions) == maxSuggestions {
			continue
		}
		if entry.IsDir() {
			name += "/"
		}
		suggestions = append(suggestions, textbox.Suggestion{Word: attach.Mention(dir + name)})
	}
	return suggestions
}
