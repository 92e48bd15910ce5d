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

// This file finds the files in a repository that an agent reads as settings. The user must trust those files before an
// agent may read them, because they can make it start programs or loosen its rules.

// privilegedKey matches a YAML key for hooks, MCP servers or permissions. It also matches a quoted key with an escape,
// because that could spell any of them.
var privilegedKey = lazy.Regexp(
	`(?i)(\b(hooks|mcp[-_]?servers|allowed[-_]?tools|permission(Mode)?|approvalMode)["']?|\\[ux]\w+")\s*:`,
)

// hasPrivilegedHeader reports whether the YAML header of a skill, a command or a sub-agent has a [privilegedKey].
func hasPrivilegedHeader(markdown string) bool {
	trimmed := strings.TrimLeft(markdown, byteOrderMark+" \t\r\n")
	headerAndBody, hasHeader := strings.CutPrefix(trimmed, "---")
	header, _, _ := strings.Cut(headerAndBody, "\n---\n")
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

// RepositoryFiles returns globs of the files in a repository that any preset's agent reads as its instructions or its
// settings, apart from .env.
func RepositoryFiles() []string {
	globs := ProtectedFiles()
	for _, preset := range Presets() {
		globs = append(globs, preset.Repository.Instructions...)
		globs = slices.AppendSeq(globs, maps.Keys(preset.Repository.Mixed))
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

// Find returns the files in a checkout or a workspace that make the agent start programs, or loosen its rules. A file
// that cannot be read may do either, so it is returned too, with a Text that says what went wrong. If a glob has too
// many folders to search, the glob itself is returned as the Path of such a file.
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
			// A glob in Mixed is either the name of one file, such as .env, or matches a folder of skills or sub-agents.
			isInMixedFolder := r.Mixed[glob] != nil && path != glob
			if isInMixedFolder && filepath.Ext(path) != ".md" {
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
	foldersLeft int // foldersLeft is negative once a listing has been refused.
}

// Stat keeps fs.Stat from opening the file, which would block on a named pipe.
func (f *limitedFS) Stat(name string) (fs.FileInfo, error) { return fs.Stat(f.FS, name) }

func (f *limitedFS) ReadDir(name string) ([]fs.DirEntry, error) {
	f.foldersLeft--
	if f.foldersLeft < 0 {
		return nil, errors.New("too many folders")
	}
	return fs.ReadDir(f.FS, name)
}

// Includes reports whether the file is one that the agent may read as settings. It looks only at the file's path. That
// path may itself be one of the globs, as [Repository.Find] describes.
func (r Repository) Includes(file SettingsFile) bool {
	return slices.ContainsFunc(r.settingsGlobs(), func(glob string) bool {
		return glob == file.Path || doublestar.MatchUnvalidated(glob, file.Path)
	})
}

func (r Repository) settingsGlobs() []string {
	return slices.Concat(r.Settings, slices.Sorted(maps.Keys(r.Mixed)))
}

// isHarmless reports whether a file that glob has matched needs no trust.
func (r Repository) isHarmless(glob string, file SettingsFile) bool {
	if isSettings := r.Mixed[glob]; isSettings != nil {
		return !isSettings(file.Text)
	}
	settings, err := settingsAsJSON(file.Path, file.Text)
	return err == nil && r.hasOnlyHarmlessKeys("", gjson.Parse(settings))
}

// hasOnlyHarmlessKeys reports whether every value in an object is under a harmless key, or is an empty array or object.
// A key that muster does not know is not harmless. prefix is the object's own path with a dot after it, or empty at the
// top.
func (r Repository) hasOnlyHarmlessKeys(prefix string, object gjson.Result) bool {
	for key, value := range object.ForEach {
		name := prefix + key.Str
		isHarmlessKey := name == "$schema" || slices.Contains(r.HarmlessKeys, name)
		isEmptyArray := value.IsArray() && len(value.Array()) == 0
		if isHarmlessKey || isEmptyArray {
			continue
		}
		if !value.IsObject() || !r.hasOnlyHarmlessKeys(name+".", value) {
			return false
		}
	}
	return true
}
