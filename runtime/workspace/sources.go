package workspace

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/policy"
)

// sources are the tracked files from which an install or a setup made its result. That result may be used only for a
// commit that has the same sources. Otherwise a check would test a build of other code.
type sources struct {
	// Files are the files and submodules whose content matters. All says that every one does.
	Files map[string]bool
	All   bool
	// Groups are the places where the step has looked for code, so that adding or removing a file there matters too. The
	// keys are results of [groupOf].
	Groups map[string]bool
	// Digest is the hash of those files and names in the commit at which the step ran. It is empty if there are no
	// sources.
	Digest string
}

// groupOf returns a file's folder. For a file at the top, it returns a pattern for its extension, because nearly
// every command lists the top folder.
func groupOf(file string) string {
	if folder := path.Dir(file); folder != "." {
		return folder + "/"
	}
	return "*" + path.Ext(file)
}

// topOf returns the first element of a path.
func topOf(file string) string {
	top, _, _ := strings.Cut(file, "/")
	return top
}

func (s sources) has(file string) bool { return s.All || isBelow(file, s.Files) }

// digest hashes the content of the source files among a commit's entries, and the names of the entries in the groups.
// For a symbolic link in a group, the target counts too.
func (s sources) digest(entries []treeEntry) string {
	hash := sha256.New()
	for _, entry := range entries {
		inGroup := s.Groups[groupOf(entry.path)]
		switch {
		case s.All, s.Files[entry.path], inGroup && entry.mode == gitModeLink:
			fmt.Fprintf(hash, "%q %s %s\n", entry.path, entry.mode, entry.id)
		case inGroup:
			fmt.Fprintf(hash, "%q\n", entry.path)
		}
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

// fit reports whether a commit has the same sources.
func (s sources) fit(ctx context.Context, repo *Repo, commit core.Commit) (bool, error) {
	if s.Digest == "" {
		return true, nil
	}
	entries, err := repo.listTree(ctx, commit)
	return s.digest(entries) == s.Digest, err
}

// describesProject matches the files that a package manager reads for a project's settings and description.
var describesProject = regexp.MustCompile(`(?i)(?:^|/)(?:\.[^/]*|(?:readme|licen[cs]e|copying|notice)[^/]*)$`)

// holdsDependencies matches the usual names of what a package manager makes.
var holdsDependencies = regexp.MustCompile(
	`(?:^|/)(?:node_modules|\.?venv|\.?env|vendor|deps|Pods|__pycache__|[^/]*\.egg-info|\.pnp\.\w+|` +
		`\.(?:yarn|husky|bundle|dart_tool|pnpm-store))(?:/|$)`)

// findSources works out the sources of a step that has just run at a commit. The step read the tracked files in read,
// listed the tracked folders in listed, and left the untracked files in made.
func (st Steps) findSources(
	ctx context.Context,
	commit core.Commit,
	read, listed []string,
	made inventory,
) (sources, error) {
	entries, err := st.slot.pool.repo.listTree(ctx, commit)
	if err != nil {
		return sources{}, err
	}
	found := sources{Files: map[string]bool{}, Groups: map[string]bool{}}
	// Where reads are not recorded, anything but a package manager's own folders may be a build of any file.
	found.All = !st.slot.watch.recordsReads() &&
		slices.ContainsFunc(made.roots(), func(root string) bool { return !holdsDependencies.MatchString(root) })
	copied := st.copiedFiles(entries, made)
	holdsCode := map[string]bool{} // The keys are the top-level folders and files from which the step took code.
	for _, file := range slices.Concat(read, copied) {
		found.Files[file] = true
		if policy.IsManifest(file) || describesProject.MatchString(file) {
			continue
		}
		holdsCode[topOf(file)] = true
		if !strings.Contains(file, "/") || !st.slot.watch.recordsReads() {
			found.Groups[groupOf(file)] = true
		}
	}
	for _, folder := range listed {
		if holdsCode[topOf(folder)] {
			found.Groups[folder+"/"] = true
		}
	}
	// A submodule is a source if the step read any file in it.
	for _, entry := range entries {
		inside := func(file string) bool { return strings.HasPrefix(file, entry.path+"/") }
		if entry.kind == "commit" && slices.ContainsFunc(read, inside) {
			found.Files[entry.path] = true
		}
	}
	if found.All || len(found.Files) > 0 {
		found.Digest = found.digest(entries)
	}
	return found, nil
}

// copiedFiles finds the tracked files that a step copied, as `pip install .` does. A copy that is a clone or a hard
// link is made without reading the file.
func (st Steps) copiedFiles(entries []treeEntry, made inventory) (copied []string) {
	byName := map[string][]string{}
	for _, entry := range entries {
		if entry.kind == "blob" {
			byName[parentAndName(entry.path)] = append(byName[parentAndName(entry.path)], entry.path)
		}
	}
	for installed, state := range made {
		if !state.Mode.IsRegular() || state.Size == 0 {
			continue
		}
		for _, tracked := range slices.Concat(byName[parentAndName(installed)], byName[path.Base(installed)]) {
			if sameContent(filepath.Join(st.slot.Dir, tracked), filepath.Join(st.slot.Dir, installed), state.Size) {
				copied = append(copied, tracked)
			}
		}
	}
	return copied
}

// parentAndName returns a file's name with the name of its folder.
func parentAndName(file string) string { return path.Join(path.Base(path.Dir(file)), path.Base(file)) }

func sameContent(a, b string, size int64) bool {
	if info, err := os.Lstat(a); err != nil || info.Size() != size {
		return false
	}
	first, err := os.ReadFile(a)
	second, _ := os.ReadFile(b)
	return err == nil && bytes.Equal(first, second)
}
