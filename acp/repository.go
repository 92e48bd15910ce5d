package acp

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/tidwall/gjson"
)

// powerfulKey matches a YAML key for hooks, MCP servers or permissions. A quoted key with an escape could be any.
var powerfulKey = regexp.MustCompile(
	`(?i)(\b(hooks|mcp[-_]?servers|allowed[-_]?tools|permission(Mode)?|approvalMode)["']?|\\[ux]\w+")\s*:`,
)

// hasPowerfulHeader reports whether the YAML header of a skill, a command or a sub-agent has such a key.
func hasPowerfulHeader(markdown string) bool {
	rest, hasHeader := strings.CutPrefix(strings.TrimLeft(markdown, "\uFEFF \t\r\n"), "---")
	header, _, _ := strings.Cut(rest, "\n---\n")
	return hasHeader && powerfulKey.MatchString(header)
}

// SettingsFile is a file in a repository that makes an agent start programs, or that loosens the agent's rules.
type SettingsFile struct {
	Path string // relative to the top of the repository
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

// Find returns the files in a checkout or a workspace that make the agent start programs, or loosen its rules.
func (r Repository) Find(dir string) ([]SettingsFile, error) {
	var found []SettingsFile
	for _, glob := range r.settingsGlobs() {
		paths, err := doublestar.Glob(os.DirFS(dir), glob, doublestar.WithFilesOnly())
		if err != nil {
			return nil, err
		}
		for _, path := range paths {
			text, err := readRegularFile(filepath.Join(dir, path))
			if errors.Is(err, fs.ErrNotExist) {
				continue // It is a link that leads nowhere.
			}
			if err != nil {
				return nil, fmt.Errorf("read the agent's settings in the repository: %w", err)
			}
			if file := (SettingsFile{Path: path, Text: text}); !r.isHarmless(glob, file) {
				found = append(found, file)
			}
		}
	}
	return found, nil
}

// Includes reports whether the agent reads the file.
func (r Repository) Includes(file SettingsFile) bool {
	return slices.ContainsFunc(r.settingsGlobs(), func(glob string) bool {
		return doublestar.MatchUnvalidated(glob, file.Path)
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
