package workspace

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/muster/muster/runtime/core"
)

// Hooks returns those of the named git hooks that the user's `git commit` would run.
func (r *Repo) Hooks(ctx context.Context, names ...string) ([]string, error) {
	dir, err := r.hooksDir(ctx)
	var found []string
	for _, name := range names {
		if info, err := os.Stat(filepath.Join(dir, name)); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			found = append(found, name)
		}
	}
	return found, err
}

// hooksDir asks git for core.hooksPath by name, because muster's own git commands override that setting.
func (r *Repo) hooksDir(ctx context.Context) (string, error) {
	values, err := r.git.list(ctx, "config", "-z", "--type=path", "--get-all", "core.hooksPath")
	// The last value is muster's override, so the user's is the one before it.
	if err != nil || len(values) < 2 {
		return filepath.Join(r.commonDir, "hooks"), err
	}
	dir := values[len(values)-2]
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(r.Root(), dir)
	}
	return dir, nil
}

// PrepareHooks makes the slot look as the user's checkout does during `git commit`: HEAD is parent, the slot's files
// are staged, and the user's hooks are in place. It returns the folder of the hooks, relative to the slot's top.
func (s *Slot) PrepareHooks(ctx context.Context, parent core.Commit) (hooksDir string, err error) {
	err = s.use("put the git hooks into", func() error {
		last, ok := load[syncRecord](s.folder.file(syncedFile))
		if !ok {
			return ErrNotSynced
		}
		repo := s.pool.repo
		source, err := repo.hooksDir(ctx)
		if err != nil {
			return err
		}
		if err := s.writeGitDir(ctx, checkout{repo: repo, commit: last.Files}, parent, last.Files); err != nil {
			return err
		}
		// Hooks inside the checkout, such as husky's, find their scripts by their own place.
		hooksDir, _ = filepath.Rel(repo.Root(), source)
		if !filepath.IsLocal(hooksDir) || strings.HasPrefix(hooksDir+"/", ".git/") {
			hooksDir = ".git/hooks"
		}
		return copyHooks(s.Dir, source, hooksDir)
	})
	return hooksDir, err
}

// copyHooks copies the files of the folder source that the slot lacks. hooksDir is where they go, relative to
// checkoutDir. A link within the checkout stays a link, so that a hook which is a link to a tracked script finds the
// files beside that script.
func copyHooks(checkoutDir, source, hooksDir string) error {
	source, err := filepath.EvalSymlinks(source)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(checkoutDir)
	if err != nil {
		return err
	}
	defer root.Close()
	return walk(source, ".", func(name string, info fs.FileInfo) (bool, error) {
		from, to := filepath.Join(source, name), path.Join(hooksDir, name)
		if info.IsDir() {
			// If the hooks are at the top of the checkout, the folders beside them are the project's own.
			enter := name == "." || hooksDir != "."
			return enter, root.MkdirAll(to, 0o777)
		}
		if _, err := root.Lstat(to); err == nil {
			return false, nil
		}
		if target, err := os.Readlink(from); err == nil && !filepath.IsAbs(target) {
			if _, err := root.Stat(path.Join(path.Dir(to), target)); err == nil {
				return false, root.Symlink(target, to)
			}
		}
		info, err := os.Stat(from)
		if errors.Is(err, fs.ErrNotExist) || (err == nil && !info.Mode().IsRegular()) {
			return false, nil
		} else if err != nil {
			return false, err
		}
		return false, copyFile(root, from, to, stateOf(info))
	})
}

// RecentMessages returns the messages of the latest commits up to at, newest first. It leaves out merges.
func (r *Repo) RecentMessages(ctx context.Context, at core.Commit, count int) ([]string, error) {
	entries, err := r.log(ctx, "--no-merges", "--max-count="+strconv.Itoa(count), string(at))
	var messages []string
	for _, entry := range slices.Backward(entries) {
		messages = append(messages, entry.Message)
	}
	return messages, err
}
