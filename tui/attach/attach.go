// Package attach finds the files that a person names in a text for an agent, and reads them.
package attach

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/lazy"
)

// Finder resolves the paths that a text mentions.
type Finder struct {
	Repo string // Repo is the checkout. Relative paths start from it.
	// Tracked reports whether a path is one that the agent has in its own workspace. Find requires it.
	Tracked func(path string) bool
}

// word matches a word of a text, or a mention in quotes. A mention is a path after an @.
var word = lazy.Regexp(`@"[^"\n]+"|\S+`)

// Find lists the files to send with a text: images that it names, and files after an @ that the agent does not have.
// A tracked file that is not an image is only mentioned, because the agent's own copy may be newer.
func (f Finder) Find(text string) []string {
	var paths []string
	for _, found := range word().FindAllString(text, -1) {
		name, mentioned := strings.CutPrefix(found, "@")
		name = strings.TrimRight(name, ".,;:!?)") // The punctuation belongs to the sentence.
		name = strings.Trim(name, `"`)
		wanted := isImage(name) || (mentioned && !f.Tracked(filepath.Clean(name)))
		if !wanted {
			continue
		}
		if path := f.Resolve(name); isFile(path) && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// Resolve makes a path absolute.
func (f Finder) Resolve(name string) string {
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		home, _ := os.UserHomeDir() // Without a home, the path leads nowhere.
		return filepath.Join(home, rest)
	}
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(f.Repo, name)
}

func isImage(name string) bool {
	return slices.Contains([]string{".png", ".jpg", ".jpeg", ".gif", ".webp"}, strings.ToLower(filepath.Ext(name)))
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// Mention returns the words with which a text refers to a file.
func Mention(path string) string {
	if strings.ContainsAny(path, " \t") {
		return `@"` + path + `"`
	}
	return "@" + path
}

// RewritePaste turns the pasted absolute path or URL of an existing file into a mention, and returns any other text
// unchanged. A terminal pastes the path of a file that is dropped on it.
func RewritePaste(pasted string) string {
	path := strings.Trim(strings.TrimSpace(pasted), `'"`)
	if address, err := url.Parse(path); err == nil && address.Scheme == "file" {
		path = address.Path
	}
	// Some terminals escape the spaces of a dropped path with backslashes.
	for _, candidate := range []string{path, strings.ReplaceAll(path, `\`, "")} {
		if filepath.IsAbs(candidate) && isFile(candidate) {
			return Mention(candidate) + " "
		}
	}
	return pasted
}

// Read reads the files to attach.
func Read(paths []string) ([]api.File, error) {
	if len(paths) > api.MaxAttachments {
		return nil, fmt.Errorf("at most %d files can be attached at once, not %d", api.MaxAttachments, len(paths))
	}
	var files []api.File
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && info.Size() > api.MaxAttachmentSize {
			return nil, fmt.Errorf("%s is over the limit of %d MiB for an attachment", path, api.MaxAttachmentSize>>20)
		}
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("reading an attachment: %w", err)
		}
		files = append(files, api.File{Name: filepath.Base(path), Data: data})
	}
	return files, nil
}
