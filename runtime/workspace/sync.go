package workspace

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/muster/muster/runtime/core"
)

// syncRecord holds the arguments of a finished Sync, and the submodules that it found.
type syncRecord struct {
	Epoch string
	// Head is the commit that became HEAD.
	Head core.Commit
	// Files is the commit whose files were written to disk.
	Files core.Commit
	// Submodules includes the nested ones.
	Submodules []submodule
}

// Sync fills the slot from two commits. The commit head becomes HEAD, and the commit files says what is on disk. Where
// the two differ, that shows as uncommitted changes. Earlier edits are lost.
//
// For a new owner the result equals a fresh clone, apart from what the install and setup steps made. An owner that has
// worked in the slot also keeps the files that git ignores, such as its build output.
//
// The epoch is any text that the caller changes when it wants the files replaced. If the owner's last Sync had the same
// epoch, the files stay as they are. That is how work outlives a restart. Only the edits of a step that a crash
// interrupted are undone.
func (s *Slot) Sync(ctx context.Context, head, files core.Commit, epoch string) error {
	return s.withLock("fill", func() error {
		last, ownerHasSynced := s.folder.lastSync()
		if ownerHasSynced && last.Epoch == epoch {
			return s.Steps().recoverStep(ctx)
		}
		ownerHasWorked := ownerHasSynced && s.pristineLayout == nil
		s.pristineLayout = nil
		if err := s.folder.removeRecords(syncedFile, checkpointFile); err != nil {
			return err
		}
		layout, err := readLayout(ctx, s.pool.repo, files)
		if err != nil {
			return err
		}
		if ownerHasWorked {
			err = s.removeUnignored(ctx, layout)
		} else {
			agentMayBeRunning := ownerHasSynced // A process starts in a slot only after the slot has been filled.
			err = s.removeLeftovers(layout, agentMayBeRunning)
		}
		if err != nil {
			return err
		}
		if err := s.checkOutAll(ctx, layout, head); err != nil {
			return err
		}
		if !ownerHasWorked {
			s.pristineLayout = layout
		}
		record := syncRecord{Epoch: epoch, Head: head, Files: files, Submodules: layout.submodules}
		return saveState(s.folder.file(syncedFile), s.owner.Kind, record)
	})
}

// Head returns the commit that the owner's last Sync made HEAD. It is empty if there was no Sync.
func (s *Slot) Head() core.Commit {
	last, _ := s.folder.lastSync()
	return last.Head
}

// gitIn returns a git for the submodule at path, or for the slot's checkout if path is [topLevelPath]. gitDir is one
// of the user's git directories. The index is muster's own, and is kept in the slot's folder.
func (s *Slot) gitIn(gitDir, path string) git {
	index := s.folder.file(indexFile)
	settings := slices.Concat(ownIndexSettings, s.pool.repo.filtersInCheckout())
	if path != topLevelPath {
		index += fmt.Sprintf("-%x", sha256.Sum256([]byte(path)))
	} else if s.pool.repo.Sparse() {
		settings = append(settings, "core.sparseCheckout=true")
	}
	dir := filepath.Join(s.Dir, path)
	return git{gitDir: gitDir, workTree: dir, dir: dir, index: index, settings: settings}
}

func (s *Slot) git() git { return s.gitIn(s.pool.repo.git.gitDir, topLevelPath) }

// removeLeftovers leaves only the tracked files and what the steps made. A step whose files were changed or removed no
// longer counts as done, and its files go too. If an agent's process may be running in the slot, the folders that may
// be its mount points stay. If permissions keep a file from being removed, the whole checkout is moved to where work is
// kept.
func (s *Slot) removeLeftovers(l *layout, agentMayBeRunning bool) error {
	// Setup's inventory includes the installed files, so it is tried first.
	for _, step := range []Step{SetupStep, InstallStep} {
		made, hasInventory := load[inventory](s.folder.file(step.inventoryFile()))
		if hasInventory && s.folder.step(step).Reusable {
			intact, err := s.keepOnly(l, made, agentMayBeRunning)
			if intact && err == nil {
				return nil
			}
		}
		if err := s.folder.forgetStep(step); err != nil {
			return err
		}
	}
	_, err := s.keepOnly(l, inventory{}, agentMayBeRunning)
	if errors.Is(err, fs.ErrPermission) {
		// Another user's files cannot be removed. A container that runs as root leaves such files.
		return s.leftOut().moveCheckoutToKept()
	}
	return err
}

// keepOnly removes the untracked files that are not as an inventory has them. It reports whether all of the inventory's
// files were there, unchanged. The argument agentMayBeRunning is as for [Slot.removeLeftovers].
func (s *Slot) keepOnly(l *layout, made inventory, agentMayBeRunning bool) (intact bool, err error) {
	var found atomic.Int64
	err = l.prune(s.Dir, func(name string, info fs.FileInfo) (keep, lookInside bool) {
		if !made.hasUnchanged(name, info) {
			return agentMayBeRunning && s.mayBeMountPoint(name, info), true
		}
		found.Add(1)
		return true, true
	})
	return int(found.Load()) == len(made), err
}

// removeUnignored leaves only the tracked files, the ignored files, and what the steps made. It also leaves the files
// that the last snapshot could not read, and the folders that may be mount points. A step no longer counts as done if
// one of its topmost files or folders is gone.
func (s *Slot) removeUnignored(ctx context.Context, l *layout) error {
	// If the index is damaged, the ignored files are removed too.
	kept, _ := s.git().untracked(ctx, "--exclude-standard", "--ignored", "--directory")
	unreadable, _ := load[[]string](s.folder.file(unreadableFile))
	kept = append(kept, unreadable...)
	for _, step := range []Step{SetupStep, InstallStep} {
		roots := s.folder.step(step).Roots
		kept = append(kept, roots...)
		if slices.ContainsFunc(roots, func(name string) bool { return !exists(filepath.Join(s.Dir, name)) }) {
			if err := s.folder.invalidate(step); err != nil {
				return err
			}
		}
	}
	isKept := setOf(kept)
	return l.prune(s.Dir, func(name string, info fs.FileInfo) (keep, lookInside bool) {
		if isKept[name] || isKept[name+"/"] {
			return true, false
		}
		return s.mayBeMountPoint(name, info), true
	})
}

// mayBeMountPoint reports whether a sandbox may have mounted a folder of the user's checkout here, such as a virtual
// environment. Removing the folder would take that mount from the running processes.
func (s *Slot) mayBeMountPoint(name string, info fs.FileInfo) bool {
	checkout := s.pool.repo.Root()
	return info.IsDir() && checkout != "" && isFolder(filepath.Join(checkout, name))
}

// checkOutAll writes the tracked files and the git directory of the repository and of each submodule.
func (s *Slot) checkOutAll(ctx context.Context, l *layout, head core.Commit) error {
	// Getting the template brings the settings up to date.
	if _, err := s.pool.repo.template.get(ctx, s.pool.repo); err != nil {
		return err
	}
	// Git does not write a file again when only its line endings or its filter should change. So every file is written
	// again when the settings for those have changed.
	digest := l.conversionDigest()
	previousDigest, _ := load[string](s.folder.file(conversionFile))
	conversionChanged := digest != previousDigest
	for _, c := range l.checkouts {
		g := s.gitIn(c.repo.git.gitDir, c.path)
		if err := checkOut(ctx, g, c.commit, conversionChanged); err != nil {
			return err
		}
		if c.path == topLevelPath {
			if err := s.widenSparse(ctx, c.commit); err != nil {
				return err
			}
		}
		checkoutHead := c.head(head)
		indexCommit := checkoutHead
		if err := s.writeGitDir(ctx, c, checkoutHead, indexCommit); err != nil {
			return err
		}
	}
	if !conversionChanged {
		return nil
	}
	return saveUnsynced(s.folder.file(conversionFile), digest)
}

// checkOut makes g's index and work tree equal to a commit. With rewriteAll, it also writes the files that git takes to
// be up to date.
func checkOut(ctx context.Context, g git, commit core.Commit, rewriteAll bool) error {
	// Only muster writes this index, so a lock on it was left by a crash.
	if err := errors.Join(os.RemoveAll(g.index+".lock"), os.MkdirAll(g.dir, 0o777)); err != nil {
		return err
	}
	if rewriteAll {
		if err := os.RemoveAll(g.index); err != nil {
			return err
		}
	}
	err := g.run(ctx, "read-tree", "--reset", "-u", string(commit))
	if err != nil && ctx.Err() == nil && !rewriteAll {
		rewriteAll = true // A power cut may have damaged the index, so the second try starts without it.
		return checkOut(ctx, g, commit, rewriteAll)
	}
	return err
}

// widenSparse adds to a sparse workspace the files that differ from the user's HEAD, so that a check sees all of
// the run's work.
func (s *Slot) widenSparse(ctx context.Context, commit core.Commit) error {
	repo := s.pool.repo
	if !repo.Sparse() {
		return nil
	}
	changed, err := repo.git.list(ctx, diffTree("-z", "--name-only", "--diff-filter=d", "HEAD", string(commit), "--")...)
	if err != nil || len(changed) == 0 {
		return err
	}
	paths := nulTerminated(changed)
	if err := s.git().withStdin(paths).run(ctx, "update-index", "--no-skip-worktree", "-z", "--stdin"); err != nil {
		return err
	}
	return s.git().withStdin(paths).run(ctx, "checkout-index", "--force", "--index", "-z", "--stdin")
}

// skippedFiles lists the files that a sparse index keeps off the disk.
func (g git) skippedFiles(ctx context.Context) (paths []string, err error) {
	entries, err := g.list(ctx, "ls-files", "-z", "-t")
	for _, entry := range entries {
		if path, ok := strings.CutPrefix(entry, "S "); ok { // The tag S stands for skip-worktree.
			paths = append(paths, path)
		}
	}
	return paths, err
}
