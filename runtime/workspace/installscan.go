package workspace

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/core"
)

// anyMentions reports whether a file or a link at or below one of the names holds a path. A file that cannot be read
// counts as one that does.
func anyMentions(dir string, names []string, mentioned string) bool {
	found := errors.New("the path is mentioned")
	buffer := make([]byte, 1<<20)
	for _, root := range names {
		err := walk(dir, root, func(name string, info fs.FileInfo) (bool, error) {
			full := filepath.Join(dir, name)
			if info.Mode().IsRegular() && fileContains(full, []byte(mentioned), buffer) {
				return false, found
			}
			if info.Mode().Type() == fs.ModeSymlink {
				if target, _ := os.Readlink(full); strings.Contains(target, mentioned) {
					return false, found
				}
			}
			return true, nil
		})
		if err != nil {
			return true
		}
	}
	return false
}

func fileContains(name string, wanted, buffer []byte) bool {
	file, err := os.Open(name)
	if err != nil {
		return true
	}
	defer file.Close()
	// The reads overlap, so that a match across two of them is found.
	for offset := int64(0); ; offset += int64(len(buffer) - len(wanted)) {
		n, err := file.ReadAt(buffer, offset)
		if bytes.Contains(buffer[:n], wanted) {
			return true
		}
		if err != nil {
			return !errors.Is(err, io.EOF)
		}
	}
}

// buildOutput matches the usual names of what a build makes from the project's own code.
var buildOutput = regexp.MustCompile(`(?:^|/)(?:dist|build|out|lib|esm|cjs|gen|_*generated_*)/?$|\.(?:so|dylib)$`)

// sources returns the tracked files and folders that a step's files were made from, with their object ids.
// A step that builds the project, as npm's prepare script does, may have read all of them.
func (st Steps) sources(
	ctx context.Context,
	commit core.Commit,
	roots []string,
	made inventory,
) (map[string]string, error) {
	if len(made) == 0 {
		return nil, nil
	}
	entries, err := st.slot.pool.repo.listTree(ctx, commit)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(roots, buildOutput.MatchString) {
		return st.copiedSources(entries, made), nil
	}
	sources := map[string]string{}
	for _, entry := range entries {
		// The commit of a submodule is not in this repository, so git could not confirm it.
		if !strings.Contains(entry.path, "/") && entry.kind != "commit" {
			sources[entry.path] = entry.id
		}
	}
	return sources, nil
}

// copiedSources finds the tracked files that a step copied, as `pip install .` does. A check would test those
// copies and not the commit, so the step must run again when they change. For a file in a folder the result
// names the folder, so that a new file in it counts as a change too.
func (st Steps) copiedSources(entries []treeEntry, made inventory) map[string]string {
	ids, byName := map[string]string{}, map[string][]string{}
	for _, entry := range entries {
		ids[entry.path] = entry.id
		if entry.kind == "blob" {
			byName[lastTwo(entry.path)] = append(byName[lastTwo(entry.path)], entry.path)
		}
	}
	sources := map[string]string{}
	for installed, state := range made {
		if !state.Mode.IsRegular() || state.Size == 0 {
			continue
		}
		for _, tracked := range append(byName[lastTwo(installed)], byName[path.Base(installed)]...) {
			source := path.Dir(tracked)
			if source == "." {
				source = tracked
			}
			if sources[source] == "" &&
				sameContent(filepath.Join(st.slot.Dir, tracked), filepath.Join(st.slot.Dir, installed), state.Size) {
				sources[source] = ids[source]
			}
		}
	}
	return sources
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

// hasObjects reports whether a commit has the given object at each path.
func hasObjects(ctx context.Context, g git, commit core.Commit, ids map[string]string) (bool, error) {
	if len(ids) == 0 {
		return true, nil
	}
	var names, wanted []string
	for name, id := range ids {
		names, wanted = append(names, string(commit)+":"+name), append(wanted, id)
	}
	out, err := g.input(nulTerminated(names)).text(ctx, "cat-file", "-z", "--batch-check=%(objectname)")
	return out == strings.Join(wanted, "\n"), err
}
