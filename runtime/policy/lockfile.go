package policy

import (
	"bytes"
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
	"github.com/bmatcuk/doublestar/v4"
	"go.yaml.in/yaml/v3"
)

// manifestOf names the manifest from which a lockfile is generated.
func manifestOf(lockfile string) string {
	switch path.Base(lockfile) {
	case "package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb":
		return "package.json"
	case "go.sum":
		return "go.mod"
	case "go.work.sum":
		return "go.work"
	case "Cargo.lock":
		return "Cargo.toml"
	case "uv.lock", "poetry.lock":
		return "pyproject.toml"
	}
	return ""
}

// IsLockfile reports whether a file is a package manager's generated lockfile.
func IsLockfile(path string) bool { return manifestOf(path) != "" }

// IsManifest reports whether a change to a file means that setup must run
// again. Lockfiles count.
func IsManifest(file string) bool {
	name := path.Base(file)
	requirements := strings.Contains(name, "requirements") || path.Base(path.Dir(file)) == "requirements"
	return IsLockfile(file) || (requirements && inList(".txt .in", path.Ext(name))) ||
		inList(".gemspec .csproj .fsproj", path.Ext(name)) ||
		inList(`package.json pnpm-workspace.yaml .npmrc .yarnrc.yml deno.json deno.lock go.mod go.work Cargo.toml
			pyproject.toml setup.py setup.cfg Pipfile Pipfile.lock pdm.lock environment.yml Gemfile Gemfile.lock
			composer.json composer.lock pom.xml build.gradle build.gradle.kts settings.gradle settings.gradle.kts
			libs.versions.toml mix.exs mix.lock pubspec.yaml pubspec.lock Package.swift Package.resolved`, name)
}

// Manifests returns those of the files that a lockfile is generated from. They are the manifest beside it, and the
// manifests of the workspace members which that one declares. A manifest that cannot be parsed declares no members.
func Manifests(lockfile string, files []string, read func(path string) []byte) []string {
	name, dir := manifestOf(lockfile), path.Dir(lockfile)
	if name == "" {
		return nil
	}
	// The last of the lockfile's own manifests declares the members. memberManifest is the file that each member has.
	own, memberManifest := []string{path.Join(dir, name)}, name
	if path.Base(lockfile) == "pnpm-lock.yaml" {
		own = append(own, path.Join(dir, "pnpm-workspace.yaml"))
	}
	if name == "go.work" {
		memberManifest = "go.mod"
	}
	var globs []string
	if declaring := own[len(own)-1]; slices.Contains(files, declaring) {
		globs = members(path.Base(declaring), bytes.TrimPrefix(read(declaring), []byte("\uFEFF")))
	}
	return slices.DeleteFunc(slices.Clone(files), func(file string) bool {
		if slices.Contains(own, file) {
			return false
		}
		return path.Base(file) != memberManifest || !isMember(globs, dir, path.Dir(file))
	})
}

// isMember reports whether a folder matches globs that are relative to root. A glob that starts with "!" excludes.
func isMember(globs []string, root, dir string) bool {
	found := false
	for _, glob := range globs {
		glob, excludes := strings.CutPrefix(glob, "!")
		if doublestar.MatchUnvalidated(path.Join(literalBrackets(root), glob), dir) {
			if excludes {
				return false
			}
			found = true
		}
	}
	return found
}

// members returns globs for the folders of the workspace members that a manifest declares.
func members(name string, data []byte) []string {
	switch name {
	case "package.json":
		return npmMembers(data)
	case "pnpm-workspace.yaml":
		var file struct{ Packages []string }
		if yaml.Unmarshal(data, &file) != nil {
			return nil
		}
		return file.Packages
	case "go.work":
		return goMembers(string(data))
	case "Cargo.toml", "pyproject.toml":
		return tomlMembers(data)
	}
	return nil
}

// npmMembers reads "workspaces", which is a list or, for Yarn, an object with one.
func npmMembers(data []byte) []string {
	var list struct{ Workspaces []string }
	if json.Unmarshal(data, &list) == nil {
		return list.Workspaces
	}
	var object struct{ Workspaces struct{ Packages []string } }
	if json.Unmarshal(data, &object) != nil {
		return nil
	}
	return object.Workspaces.Packages
}

// goMembers returns the folders in the use directives of a go.work file.
func goMembers(work string) (dirs []string) {
	inBlock := false
	for line := range strings.Lines(work) {
		line, _, _ = strings.Cut(line, "//")
		dir, uses := strings.CutPrefix(strings.TrimSpace(line), "use")
		if inBlock {
			dir = line
		}
		dir = strings.TrimSpace(dir)
		switch {
		case dir == "(" || dir == ")":
			inBlock = uses && dir == "("
		case (uses || inBlock) && dir != "":
			dirs = append(dirs, strings.Trim(dir, "\"`"))
		}
	}
	return dirs
}

// tomlMembers reads Cargo's and uv's workspaces, which have the same shape.
func tomlMembers(data []byte) []string {
	type workspace struct{ Members, Exclude []string }
	var file struct {
		Workspace workspace
		Tool      struct{ UV struct{ Workspace workspace } }
	}
	if toml.Unmarshal(data, &file) != nil {
		return nil
	}
	globs := slices.Concat(file.Workspace.Members, file.Tool.UV.Workspace.Members)
	for _, excluded := range slices.Concat(file.Workspace.Exclude, file.Tool.UV.Workspace.Exclude) {
		globs = append(globs, "!"+excluded)
	}
	return globs
}
