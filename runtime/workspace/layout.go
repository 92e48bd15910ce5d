package workspace

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/runtime/core"
)

// A layout says what a fresh checkout of a commit holds, with its submodules.
type layout struct {
	// modes holds the mode of every tracked file and folder, by its path from the top.
	modes      map[string]fs.FileMode
	checkouts  []checkout // The repository itself comes first.
	submodules []submodule
	attributes string // attributes lists the paths and ids of the .gitattributes files.
}

// A checkout is the repository itself or one of its submodules.
type checkout struct {
	repo   *Repo
	path   string      // path is relative to the top of the workspace. It is topLevelPath for the repository itself.
	commit core.Commit // commit has the files that are checked out.
}

// topLevelPath stands for the repository itself wherever a submodule's path could be given.
const topLevelPath = ""

// head returns the checkout's HEAD. For the repository itself that is workspaceHead. A submodule is at its own commit.
func (c checkout) head(workspaceHead core.Commit) core.Commit {
	if c.path == topLevelPath {
		return workspaceHead
	}
	return c.commit
}

// umask is read when the program starts, because it can only be read by changing it.
var umask = func() fs.FileMode {
	mask := syscall.Umask(0)
	syscall.Umask(mask)
	return fs.FileMode(mask)
}()

func readLayout(ctx context.Context, r *Repo, commit core.Commit) (*layout, error) {
	l := &layout{}
	return l, l.add(ctx, checkout{repo: r, commit: commit})
}

// add adds the files of a checkout, and those of the submodules in it.
func (l *layout) add(ctx context.Context, c checkout) error {
	entries, err := c.repo.listTree(ctx, c.commit)
	if err != nil {
		return err
	}
	if l.modes == nil {
		l.modes = make(map[string]fs.FileMode, len(entries))
	}
	l.checkouts = append(l.checkouts, c)
	for _, entry := range entries {
		name := entry.path
		if c.path != topLevelPath {
			name = c.path + "/" + name
		}
		l.modes[name] = modeOnDisk(entry)
		if path.Base(name) == ".gitattributes" {
			l.attributes += name + " " + entry.id + "\n"
		}
		if !entry.isSubmodule() {
			continue
		}
		repo := c.repo.findSubmoduleRepo(ctx, entry.path, core.Commit(entry.id))
		if repo == nil { // The user has no copy of the submodule with that commit, so its folder stays empty.
			l.submodules = append(l.submodules, submodule{Path: name})
			continue
		}
		l.submodules = append(l.submodules, submodule{Path: name, GitDir: repo.git.gitDir})
		if err := l.add(ctx, checkout{repo: repo, path: name, commit: core.Commit(entry.id)}); err != nil {
			return err
		}
	}
	return nil
}

// modeOnDisk returns the mode that an entry has when git has just checked it out.
func modeOnDisk(entry treeEntry) fs.FileMode {
	switch {
	case entry.kind != "blob":
		return fs.ModeDir | (0o777 &^ umask)
	case entry.mode == gitModeLink:
		return fs.ModeSymlink
	case entry.mode == gitModeExecutable:
		return 0o777 &^ umask
	}
	return 0o666 &^ umask
}

// conversionDigest returns a digest of the settings and attributes that decide what git writes to disk for a file, such
// as line endings and filters.
func (l *layout) conversionDigest() string {
	repo := l.checkouts[0].repo
	relevant := gitConfig{}
	for key, value := range repo.settings() {
		if conversionSettings.MatchString(key) {
			relevant[key] = value
		}
	}
	privateAttributes := readTrimmed(filepath.Join(repo.commonDir, "info/attributes"))
	inputs := fmt.Append(relevant.encode(), l.attributes, privateAttributes, repo.Sparse())
	return fmt.Sprintf("%x", sha256.Sum256(inputs))
}

// A keepRule says whether an untracked file or folder stays, and whether the rule also applies inside the folder.
// It is called from several goroutines at once.
type keepRule func(name string, info fs.FileInfo) (keep, lookInside bool)

// prune removes everything below root that a fresh checkout would not have, unless the rule keeps it. That includes a
// tracked file with the wrong type or permissions, which git then writes again. Git itself overlooks some of these,
// such as a socket, a read-only file, or a repository inside a tracked folder. The .git of each checkout stays, because
// [Slot.writeGitDir] replaces it.
func (l *layout) prune(root string, rule keepRule) error {
	gitDirs := map[string]bool{}
	for _, c := range l.checkouts {
		gitDirs[path.Join(c.path, ".git")] = true
	}
	if err := os.Chmod(root, 0o700); err != nil {
		return err
	}
	return walkConcurrently(root, ".", func(name string, info fs.FileInfo) (bool, error) {
		wantedMode, tracked := l.modes[name]
		switch {
		case name == ".":
			return true, nil
		case gitDirs[name]:
			return false, nil
		case wantedMode.IsDir() && info.IsDir():
			return true, resetFolder(filepath.Join(root, name), info.Mode(), wantedMode)
		case tracked && isFreshFile(info, wantedMode):
			return false, nil
		case !tracked:
			if keep, lookInside := rule(name, info); keep {
				return lookInside, nil
			}
		}
		full := filepath.Join(root, name)
		err := removeAll(full)
		if errors.Is(err, fs.ErrPermission) {
			unlockFolders(filepath.Dir(full))
			err = removeAll(full)
		}
		return false, err
	})
}

// isFreshFile reports whether a file has the type and the permissions that a checkout would give it, and has no second
// hard link. It does not look at the content.
func isFreshFile(info fs.FileInfo, wanted fs.FileMode) bool {
	if wanted == fs.ModeSymlink {
		return info.Mode().Type() == wanted
	}
	return info.Mode() == wanted && info.Sys().(*syscall.Stat_t).Nlink == 1
}

// resetFolder gives a tracked folder the permissions that a checkout would give it.
func resetFolder(dir string, mode, wanted fs.FileMode) error {
	// Overlayfs marks a folder that was deleted and made again, and then hides the installed files beneath it.
	// The call fails for the usual folder, which has no such mark.
	_ = unix.Lremovexattr(dir, "user.overlay.opaque")
	if mode.Perm() == wanted.Perm() {
		return nil
	}
	return os.Chmod(dir, wanted.Perm())
}
