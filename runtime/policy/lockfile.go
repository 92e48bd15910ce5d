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

// This file knows package managers' manifests, such as package.json, and the lockfiles that are generated from them.

// manifestOf names the manifest from which a lockfile is generated. It returns "" for any other file.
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

// IsLockfile reports whether a file is a lockfile of JavaScript, Go, Cargo, uv or Poetry. Others, such as
// Gemfile.lock, do not count.
func IsLockfile(path string) bool { return manifestOf(path) != "" }

// IsManifest reports whether a file says which dependencies are installed, so that a change to it calls for a new
// install. Lockfiles count.
func IsManifest(file string) bool {
	name := path.Base(file)
	saysRequirements := strings.Contains(name, "requirements") || path.Base(path.Dir(file)) == "requirements"
	isPipRequirements := saysRequirements && inList(".txt .in", path.Ext(name))
	return IsLockfile(file) || isPipRequirements ||
		inList(".gemspec .csproj .fsproj", path.Ext(name)) ||
		inList(`package.json pnpm-workspace.yaml .npmrc .yarnrc.yml deno.json deno.lock go.mod go.work Cargo.toml
			pyproject.toml setup.py setup.cfg Pipfile Pipfile.lock pdm.lock environment.yml Gemfile Gemfile.lock
			composer.json composer.lock pom.xml build.gradle build.gradle.kts settings.gradle settings.gradle.kts
			libs.versions.toml mix.exs mix.lock pubspec.yaml pubspec.lock Package.swift Package.resolved`, name)
}

// Manifests picks from files the manifests that a lockfile is generated from. One is the manifest beside the lockfile.
// In a monorepo, that manifest declares member packages, and their manifests count too. For pnpm, the members are
// declared in pnpm-workspace.yaml, which also counts. A file that cannot be parsed declares no members. read returns
// the content of a file.
func Manifests(lockfile string, files []string, read func(path string) []byte) []string {
	name, dir := manifestOf(lockfile), path.Dir(lockfile)
	if name == "" {
		return nil
	}
	rootManifest := path.Join(dir, name)
	membersFile := rootManifest // It is the file that declares the members.
	if path.Base(lockfile) == "pnpm-lock.yaml" {
		membersFile = path.Join(dir, "pnpm-workspace.yaml")
	}
	memberManifest := name // It is the name of each member's manifest.
	if name == "go.work" {
		memberManifest = "go.mod"
	}
	var globs []string
	if slices.Contains(files, membersFile) {
		const byteOrderMark = "\uFEFF"
		content := bytes.TrimPrefix(read(membersFile), []byte(byteOrderMark))
		globs = members(path.Base(membersFile), content)
	}
	return slices.DeleteFunc(slices.Clone(files), func(file string) bool {
		if file == rootManifest || file == membersFile {
			return false
		}
		isMemberManifest := path.Base(file) == memberManifest && isMember(globs, dir, path.Dir(file))
		return !isMemberManifest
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

// members returns globs for the folders of the member packages that a monorepo's manifest declares.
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
	inBlock := false // The line is between "use (" and ")".
	for line := range strings.Lines(work) {
		line, _, _ = strings.Cut(line, "//")
		dir, startsWithUse := strings.CutPrefix(strings.TrimSpace(line), "use")
		if inBlock {
			dir = line
		}
		dir = strings.TrimSpace(dir)
		switch {
		case dir == "(" || dir == ")":
			inBlock = startsWithUse && dir == "("
		case (startsWithUse || inBlock) && dir != "":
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
