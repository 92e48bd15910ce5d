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
	// Files are the files and submodules whose content matters.
	Files map[string]bool
	// All says that the content of every tracked file matters.
	All bool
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

func (s sources) has(file string) bool { return s.All || isAtOrBelow(file, s.Files) }

// digest hashes the content of the source files among a commit's entries, and the names of the entries in the groups.
// For a symbolic link in a group, the target counts too.
func (s sources) digest(entries []treeEntry) string {
	hash := sha256.New()
	for _, entry := range entries {
		inGroup := s.Groups[groupOf(entry.path)]
		isLinkInGroup := inGroup && entry.mode == gitModeLink
		contentMatters := s.All || s.Files[entry.path] || isLinkInGroup
		switch {
		case contentMatters:
			fmt.Fprintf(hash, "%q %s %s\n", entry.path, entry.mode, entry.id)
		case inGroup:
			fmt.Fprintf(hash, "%q\n", entry.path)
		}
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

// unchangedIn reports whether a commit has the same sources.
func (s sources) unchangedIn(ctx context.Context, repo *Repo, commit core.Commit) (bool, error) {
	if s.Digest == "" {
		return true, nil
	}
	entries, err := repo.listTree(ctx, commit)
	return s.digest(entries) == s.Digest, err
}

// projectMetadataPattern matches the files that a package manager reads for a project's settings and description.
var projectMetadataPattern = regexp.MustCompile(`(?i)(?:^|/)(?:\.[^/]*|(?:readme|licen[cs]e|copying|notice)[^/]*)$`)

// dependencyFolderPattern matches the usual names of what a package manager makes.
var dependencyFolderPattern = regexp.MustCompile(
	`(?:^|/)(?:node_modules|\.?venv|\.?env|vendor|deps|Pods|__pycache__|[^/]*\.egg-info|\.pnp\.\w+|` +
		`\.(?:yarn|husky|bundle|dart_tool|pnpm-store))(?:/|$)`)

// findSources works out the sources of a step that has just run at a commit. readFiles and listedFolders are the
// tracked files and folders that the step looked at. madeFiles are the untracked files that it left.
func (st Steps) findSources(
	ctx context.Context,
	commit core.Commit,
	readFiles, listedFolders []string,
	madeFiles inventory,
) (sources, error) {
	entries, err := st.slot.pool.repo.listTree(ctx, commit)
	if err != nil {
		return sources{}, err
	}
	found := sources{Files: map[string]bool{}, Groups: map[string]bool{}}
	// Where reads are not recorded, anything but a package manager's own folders may be a build of any file.
	readsAreRecorded := st.slot.watch.recordsReads()
	mayBeBuild := func(root string) bool { return !dependencyFolderPattern.MatchString(root) }
	found.All = !readsAreRecorded && slices.ContainsFunc(madeFiles.roots(), mayBeBuild)
	copied := st.copiedFiles(entries, madeFiles)
	holdsCode := map[string]bool{} // The keys are the top-level folders and files from which the step took code.
	for _, file := range slices.Concat(readFiles, copied) {
		found.Files[file] = true
		if policy.IsManifest(file) || projectMetadataPattern.MatchString(file) {
			continue
		}
		holdsCode[topOf(file)] = true
		// The loop below adds the folders that were listed. That list never has the top folder, and it is empty where
		// reads are not recorded. In those two cases, the step is taken to have looked for code beside the file.
		isAtTop := !strings.Contains(file, "/")
		if isAtTop || !readsAreRecorded {
			found.Groups[groupOf(file)] = true
		}
	}
	for _, folder := range listedFolders {
		if holdsCode[topOf(folder)] {
			found.Groups[folder+"/"] = true
		}
	}
	// A submodule is a source if the step read any file in it.
	for _, entry := range entries {
		inside := func(file string) bool { return strings.HasPrefix(file, entry.path+"/") }
		if entry.isSubmodule() && slices.ContainsFunc(readFiles, inside) {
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
	byName := map[string][]string{} // The keys are results of [parentAndName], and the values are whole paths.
	for _, entry := range entries {
		if entry.kind == "blob" {
			name := parentAndName(entry.path)
			byName[name] = append(byName[name], entry.path)
		}
	}
	for installed, state := range made {
		if !state.Mode.IsRegular() || state.Size == 0 {
			continue
		}
		// The original has the same name. It is in a folder of the same name, or at the top.
		candidates := slices.Concat(byName[parentAndName(installed)], byName[path.Base(installed)])
		for _, tracked := range candidates {
			if sameContent(filepath.Join(st.slot.Dir, tracked), filepath.Join(st.slot.Dir, installed), state.Size) {
				copied = append(copied, tracked)
			}
		}
	}
	return copied
}

// parentAndName returns the last two elements of a path, such as "b/c.py" for "a/b/c.py".
func parentAndName(file string) string { return path.Join(path.Base(path.Dir(file)), path.Base(file)) }

// sameContent reports whether the files a and b hold the same bytes.
func sameContent(a, b string, sizeOfB int64) bool {
	if info, err := os.Lstat(a); err != nil || info.Size() != sizeOfB {
		return false
	}
	first, err := os.ReadFile(a)
	second, _ := os.ReadFile(b)
	return err == nil && bytes.Equal(first, second)
}
