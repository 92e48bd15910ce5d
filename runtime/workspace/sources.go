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

// sources are the tracked files that a step's result was made from. A check would test that result and not the
// commit, so the result is good only for commits that have the same sources.
type sources struct {
	// Files are the files and submodules whose content matters. All says that every one does.
	Files map[string]bool
	All   bool
	// Groups are where a new file matters too, because the step has looked for code there. See [groupOf].
	Groups map[string]bool
	// Digest stands for all of that in the commit at which the step ran. It is empty if there are no sources.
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

func topOf(file string) string {
	top, _, _ := strings.Cut(file, "/")
	return top
}

func (s sources) has(file string) bool { return s.All || isBelow(file, s.Files) }

func (s sources) digest(entries []treeEntry) string {
	hash := sha256.New()
	for _, entry := range entries {
		inGroup := s.Groups[groupOf(entry.path)]
		switch {
		case s.All, s.Files[entry.path], inGroup && entry.mode == "120000":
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

// findSources works out the sources of a step that has just run at a commit, from the files that it read and made.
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
	found.All = !st.slot.watch.works() &&
		slices.ContainsFunc(made.roots(), func(root string) bool { return !holdsDependencies.MatchString(root) })
	copied, holdsCode := st.copiedFiles(entries, made), map[string]bool{}
	for _, file := range slices.Concat(read, copied) {
		found.Files[file] = true
		if policy.IsManifest(file) || describesProject.MatchString(file) {
			continue
		}
		holdsCode[topOf(file)] = true
		if !strings.Contains(file, "/") || !st.slot.watch.works() {
			found.Groups[groupOf(file)] = true
		}
	}
	for _, folder := range listed {
		if holdsCode[topOf(folder)] {
			found.Groups[folder+"/"] = true
		}
	}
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
			byName[lastTwo(entry.path)] = append(byName[lastTwo(entry.path)], entry.path)
		}
	}
	for installed, state := range made {
		if !state.Mode.IsRegular() || state.Size == 0 {
			continue
		}
		for _, tracked := range slices.Concat(byName[lastTwo(installed)], byName[path.Base(installed)]) {
			if sameContent(filepath.Join(st.slot.Dir, tracked), filepath.Join(st.slot.Dir, installed), state.Size) {
				copied = append(copied, tracked)
			}
		}
	}
	return copied
}

// lastTwo returns a file's name with the name of its folder.
func lastTwo(file string) string { return path.Join(path.Base(path.Dir(file)), path.Base(file)) }

func sameContent(a, b string, size int64) bool {
	if info, err := os.Lstat(a); err != nil || info.Size() != size {
		return false
	}
	first, err := os.ReadFile(a)
	second, _ := os.ReadFile(b)
	return err == nil && bytes.Equal(first, second)
}
