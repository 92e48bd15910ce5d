package workspace

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/muster/muster/runtime/core"
)

// Hooks returns those of the named git hooks that the user's `git commit` would run.
func (r *Repo) Hooks(ctx context.Context, names ...string) ([]string, error) {
	dir, err := r.hooksDir(ctx)
	var found []string
	for _, name := range names {
		info, statErr := os.Stat(filepath.Join(dir, name))
		isExecutable := statErr == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
		if isExecutable {
			found = append(found, name)
		}
	}
	return found, err
}

// hooksDir returns the folder of the user's hooks. muster's own git commands override the setting core.hooksPath, so
// this asks git for all of that setting's values.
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
	err = s.withLock("put the git hooks into", func() error {
		last, ok := s.folder.lastSync()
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
		// Hooks inside the checkout, such as husky's, look for scripts relative to their own path, so they keep that path.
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
		from := filepath.Join(source, name)
		to := path.Join(hooksDir, name)
		if info.IsDir() {
			// If the hooks are at the top of the checkout, the folders beside them are the project's own.
			enter := name == "." || hooksDir != "."
			return enter, root.MkdirAll(to, 0o777)
		}
		return false, copyHook(root, from, to)
	})
}

// copyHook copies the file or link at the absolute path from, unless root has the path to already. A relative link that
// leads to something in root is copied as a link. Any other link is replaced by the file that it leads to.
func copyHook(root *os.Root, from, to string) error {
	if _, err := root.Lstat(to); err == nil {
		return nil
	}
	if target, err := os.Readlink(from); err == nil && !filepath.IsAbs(target) {
		if _, err := root.Stat(path.Join(path.Dir(to), target)); err == nil {
			return root.Symlink(target, to)
		}
	}
	info, err := os.Stat(from)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil // The link leads nowhere.
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return nil
	}
	return copyFile(root, from, to, stateOf(info))
}
