package acp

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/tidwall/gjson"

	"github.com/muster/muster/runtime/lazy"
)

// privilegedKey matches a YAML key for hooks, MCP servers or permissions. It also matches a quoted key with an escape,
// because that could spell any of them.
var privilegedKey = lazy.Regexp(
	`(?i)(\b(hooks|mcp[-_]?servers|allowed[-_]?tools|permission(Mode)?|approvalMode)["']?|\\[ux]\w+")\s*:`,
)

// hasPrivilegedHeader reports whether the YAML header of a skill, a command or a sub-agent has a [privilegedKey].
func hasPrivilegedHeader(markdown string) bool {
	rest, hasHeader := strings.CutPrefix(strings.TrimLeft(markdown, "\uFEFF \t\r\n"), "---")
	header, _, _ := strings.Cut(rest, "\n---\n")
	return hasHeader && privilegedKey().MatchString(header)
}

// SettingsFile is a file in a repository that makes an agent start programs, or that loosens the agent's rules.
type SettingsFile struct {
	Path string // Path is relative to the top of the repository.
	Text string
}

// Digest identifies the file's path and content.
func (f SettingsFile) Digest() string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(f.Path+"\x00"+f.Text)))
}

// RepositoryFiles returns globs of all the files in a repository that any preset's agent reads as its
// instructions or its settings.
func RepositoryFiles() []string {
	globs := ProtectedFiles()
	for _, preset := range Presets() {
		globs = slices.AppendSeq(append(globs, preset.Repository.Instructions...), maps.Keys(preset.Repository.Mixed))
	}
	// A .env file belongs to the project rather than to an agent, and usually holds secrets.
	globs = slices.DeleteFunc(globs, func(glob string) bool { return glob == ".env" })
	slices.Sort(globs)
	return slices.Compact(globs)
}

// ProtectedFiles returns globs of the files in a repository that are settings of any preset's agent.
func ProtectedFiles() []string {
	var globs []string
	for _, preset := range Presets() {
		globs = append(globs, preset.Repository.Settings...)
	}
	slices.Sort(globs)
	return slices.Compact(globs)
}

// Find returns the files in a checkout or a workspace that make the agent start programs, or loosen its rules. What
// cannot be read is returned too, with a text that says so, because it may do either.
func (r Repository) Find(dir string) []SettingsFile {
	var found []SettingsFile
	for _, glob := range r.settingsGlobs() {
		files := &limitedFS{FS: os.DirFS(dir), foldersLeft: maxSearchedFolders}
		paths, _ := doublestar.Glob(files, glob, doublestar.WithFilesOnly()) // Only a malformed glob is an error.
		if files.foldersLeft < 0 {
			found = append(found, SettingsFile{Path: glob, Text: "(There are too many folders here to search.)"})
			continue
		}
		for _, path := range paths {
			if r.Mixed[glob] != nil && path != glob && filepath.Ext(path) != ".md" {
				continue // Only the Markdown files of a skill or a sub-agent have a header.
			}
			text, err := readRegularFile(filepath.Join(dir, path))
			file := SettingsFile{Path: path, Text: text}
			switch {
			case errors.Is(err, fs.ErrNotExist): // It is a link that leads nowhere.
			case err != nil:
				found = append(found, SettingsFile{Path: path, Text: "(This is not a file that muster can read.)"})
			case !r.isHarmless(glob, file):
				found = append(found, file)
			}
		}
	}
	return found
}

// maxSearchedFolders ends a search that a symbolic link has led into a loop, or into the rest of the disk.
const maxSearchedFolders = 5000

// limitedFS is a file system that stops listing folders after a given number of them.
type limitedFS struct {
	fs.FS
	foldersLeft int
}

func (f *limitedFS) Stat(name string) (fs.FileInfo, error) { return fs.Stat(f.FS, name) }

func (f *limitedFS) ReadDir(name string) ([]fs.DirEntry, error) {
	f.foldersLeft--
	if f.foldersLeft < 0 {
		return nil, errors.New("too many folders")
	}
	return fs.ReadDir(f.FS, name)
}

// Includes reports whether the file is one that the agent may read as settings.
func (r Repository) Includes(file SettingsFile) bool {
	return slices.ContainsFunc(r.settingsGlobs(), func(glob string) bool {
		return glob == file.Path || doublestar.MatchUnvalidated(glob, file.Path)
	})
}

func (r Repository) settingsGlobs() []string {
	return slices.Concat(r.Settings, slices.Sorted(maps.Keys(r.Mixed)))
}

func (r Repository) isHarmless(glob string, file SettingsFile) bool {
	if isSettings := r.Mixed[glob]; isSettings != nil {
		return !isSettings(file.Text)
	}
	settings, err := settingsAsJSON(file.Path, file.Text)
	return err == nil && r.hasOnlyHarmlessKeys("", gjson.Parse(settings))
}

// hasOnlyHarmlessKeys reports whether every value in an object is under a harmless key, or is empty. A key that
// muster does not know is not harmless.
func (r Repository) hasOnlyHarmlessKeys(prefix string, object gjson.Result) bool {
	for key, value := range object.ForEach {
		name := prefix + key.Str
		switch {
		case name == "$schema" || slices.Contains(r.HarmlessKeys, name):
		case value.IsArray() && len(value.Array()) == 0:
		case !value.IsObject() || !r.hasOnlyHarmlessKeys(name+".", value):
			return false
		}
	}
	return true
}

// folderName returns the name that Claude and Qwen give the folder in which they keep a project's files.
func folderName(project string) string {
	return strings.Map(func(r rune) rune {
		if ('a' <= r && r <= 'z') || ('A' <= r && r <= 'Z') || ('0' <= r && r <= '9') {
			return r
		}
		return '-'
	}, project)
}
