package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/internal/panics"
	"github.com/muster/muster/runtime/policy"
)

// ErrNotSynced means that a slot holds no work of its owner's, because no [Slot.Sync] has finished.
var ErrNotSynced = errors.New("it has not been filled")

// Snapshot is a commit of a slot's files. Nothing refers to it until the caller pins it.
type Snapshot struct {
	core.Point
	// LeftOut is the work that the commit cannot hold. Each finding says where that work is kept.
	LeftOut []policy.Finding
	// OtherBase is the commit that the agent has switched to, if it has left the one that the workspace began with. The
	// snapshot then holds the agent's changes to OtherBase, applied to the commit that the workspace began with.
	OtherBase core.Commit
	// Conflicts says where those changes could not be applied cleanly.
	Conflicts []policy.Finding
	// SideCommits are in the user's object store, but nothing refers to them until the caller pins them.
	SideCommits []SideCommit
	// ForceAdded are the ignored files that the agent has added to git's index. The commit does not hold them.
	ForceAdded []string
	// Ignored are the first few ignored files and folders that were written since Sync and setup.
	Ignored []string
}

// Snapshot commits the files on disk on top of parent, whether or not the agent has committed them.
// It leaves out ignored files, copied files, and new files that are still as a step made them.
func (s *Slot) Snapshot(ctx context.Context, parent core.Commit, message string) (snapshot Snapshot, err error) {
	err = s.withLock("commit", func() error {
		var background sync.WaitGroup
		defer background.Wait()
		background.Go(panics.Logged(func() { snapshot.Ignored = s.ignoredSincePrepared(ctx) }))
		// The slot now holds work, so its records must outlast a power cut. If the disk fails, git says so below.
		background.Go(func() { _ = s.folder.flushState() })
		staged, err := s.stage(ctx)
		if err != nil {
			return err
		}
		defer staged.done()
		snapshot.LeftOut, err = s.leftOut().keep(ctx, staged)
		if err != nil {
			return err
		}
		agent := s.agentGit()
		start := staged.lastSync.Head
		tree := staged.tree
		snapshot.OtherBase = agent.otherBase(ctx, start)
		if snapshot.OtherBase != "" {
			tree, snapshot.Conflicts, err = s.pool.repo.moveWork(ctx, tree, snapshot.OtherBase, start)
			if err != nil {
				return err
			}
		}
		snapshot.Point, err = s.pool.repo.commit(ctx, tree, message, time.Now(), parent)
		if err != nil {
			return err
		}
		background.Wait()
		if len(snapshot.Ignored) > 0 { // The agent cannot have added an ignored file of its own if it wrote none.
			snapshot.ForceAdded = agent.forceAdded(ctx, staged)
		}
		snapshot.SideCommits, err = agent.keepSideCommits(ctx, start)
		return err
	})
	return snapshot, err
}

// Notes returns a sentence for each thing that the commit leaves out, but that is no reason to reject the work.
func (s *Snapshot) Notes() (notes []string) {
	if s.OtherBase != "" {
		notes = append(notes, fmt.Sprintf("The agent checked out the commit %.12s, where the task did not begin. "+
			"Only its changes to that commit were taken, and were put on the task's own files.", s.OtherBase))
	}
	for _, side := range s.SideCommits {
		note := fmt.Sprintf("The agent left work %s. That is kept as the commit %.12s.", side.Where, side.Commit)
		notes = append(notes, note)
	}
	if len(s.ForceAdded) > 0 {
		notes = append(notes, "The agent added files that git ignores, and they are left out: "+quoted(s.ForceAdded)+".")
	}
	return notes
}

// Changes lists how a snapshot taken now would differ from base.
func (s *Slot) Changes(ctx context.Context, base core.Commit) (changes []core.Change, err error) {
	err = s.withLock("read", func() error {
		last, ok := s.folder.lastSync()
		if ok && last.Files == base && s.isUntouched(ctx, last) {
			return nil
		}
		staged, err := s.stage(ctx)
		if err != nil {
			return err
		}
		staged.done()
		changes, err = s.pool.repo.changes(ctx, string(base), string(staged.tree))
		return err
	})
	return changes, err
}

// staging is the slot's files in a temporary index, which lasts until done is called.
type staging struct {
	git        git
	done       func()
	lastSync   syncRecord
	tree       core.Tree
	unreadable []string // These files and folders are missing from the tree, because they could not be read.
}

// stage puts the slot's files into a temporary index, and writes their tree. It works on a copy of the slot's index, so
// that a file which one snapshot added does not count as tracked in the next.
func (s *Slot) stage(ctx context.Context) (*staging, error) {
	last, ok := s.folder.lastSync()
	if !ok {
		return nil, ErrNotSynced
	}
	index := s.folder.file(indexFile)
	if exists(index) {
		staged, err := s.stageOn(ctx, index, last)
		if err == nil || ctx.Err() != nil {
			return staged, err
		}
	}
	// A power cut may have damaged the index.
	if err := s.rebuildIndex(ctx, last.Files); err != nil {
		return nil, err
	}
	return s.stageOn(ctx, index, last)
}

// rebuildIndex replaces the slot's index with one that holds a commit. It does not change the slot's files.
func (s *Slot) rebuildIndex(ctx context.Context, commit core.Commit) error {
	g := s.git()
	if err := errors.Join(os.RemoveAll(g.index), os.RemoveAll(g.index+".lock")); err != nil {
		return err
	}
	if !s.pool.repo.Sparse() {
		return g.run(ctx, "read-tree", string(commit))
	}
	// Git marks the files that a sparse checkout lacks only when it writes the others, so it gets a temporary folder.
	tempDir, err := os.MkdirTemp(s.Scratch, "sparse")
	if err != nil {
		return err
	}
	g.workTree, g.dir = tempDir, tempDir
	return errors.Join(g.run(ctx, "read-tree", "--reset", "-u", string(commit)), removeAll(tempDir))
}

// stageOn does the work of [Slot.stage], on a copy of the given index file.
func (s *Slot) stageOn(ctx context.Context, index string, last syncRecord) (_ *staging, err error) {
	g, done, err := s.git().withIndexCopy(index)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			done()
		}
	}()
	changed, deniedFolders, err := s.changedFiles(ctx, g, last)
	if err != nil {
		return nil, err
	}
	readable, unreadable := makeReadable(s.Dir, changed)
	tree, err := g.writeTreeWith(ctx, readable)
	unreadable = append(deniedFolders, unreadable...)
	return &staging{git: g, done: done, lastSync: last, tree: tree, unreadable: unreadable}, err
}

// changedFiles drops from the index the files that are gone, and lists those to be added to it. If git cannot read a
// folder, it unlocks the folder and looks again. The folders that still cannot be read are returned in denied.
func (s *Slot) changedFiles(ctx context.Context, g git, last syncRecord) (changed, denied []string, err error) {
	for {
		edited, gone, err := editedFiles(ctx, g, last)
		if err != nil {
			return nil, nil, err
		}
		idLength := len(last.Files) // Files is a commit's id, and all object ids have the same length.
		if err := g.removeEntries(ctx, gone, idLength); err != nil {
			return nil, nil, err
		}
		var warnings strings.Builder
		listing := g
		listing.stderr = &warnings
		added, err := newFiles(ctx, listing, last.Files)
		if err != nil {
			return nil, nil, err
		}
		deniedBefore := denied
		denied = unreadableFolders(warnings.String())
		if len(denied) == 0 || slices.Equal(denied, deniedBefore) {
			return append(edited, s.withoutSetupFiles(added)...), denied, nil
		}
		for _, folder := range denied {
			unlockFolders(filepath.Join(s.Dir, folder))
		}
	}
}

// editedFiles lists the tracked files that may have changed, and those that are gone or have become a repository.
func editedFiles(ctx context.Context, g git, last syncRecord) (edited, gone []string, err error) {
	// Submodules are excluded. To look into one, git would run there with a configuration that the agent can write.
	var submodules []string
	for _, module := range last.Submodules {
		submodules = append(submodules, module.Path)
	}
	args := withPaths("exclude,literal", submodules, "diff-files", "-z", "--ignore-submodules=dirty")
	fields, err := g.list(ctx, args...)
	if err != nil {
		return nil, nil, err
	}
	// Each change has two fields: ":oldMode newMode oldID newID status", and the path.
	for change := range slices.Chunk(fields, 2) {
		newMode := strings.Fields(change[0])[1]
		name := change[1]
		if newMode == gitModeMissing || newMode == gitModeSubmodule {
			gone = append(gone, name)
		} else {
			edited = append(edited, name)
		}
	}
	return edited, gone, nil
}

// newFiles lists the untracked files that git does not ignore, including those inside nested repositories.
//
// Git looks into a nested repository only if the index has an entry below it, so newFiles adds a placeholder entry for
// each. An entry needs an object id, and anyID serves as that. The result includes the placeholders' paths. When the
// caller stages those, git removes them from the index, because no such files exist.
func newFiles(ctx context.Context, g git, anyID core.Commit) ([]string, error) {
	var placeholders []string
	hasPlaceholder := map[string]bool{}
	for {
		untracked, err := g.untracked(ctx, "--exclude-standard")
		files, repositories := splitFolders(untracked)
		if err != nil || len(repositories) == 0 {
			return append(placeholders, files...), err
		}
		var entries []string
		for _, folder := range repositories {
			if hasPlaceholder[folder] {
				return nil, fmt.Errorf("git cannot track files in %q: rename it", folder)
			}
			hasPlaceholder[folder] = true
			placeholder := folder + ".muster-placeholder" // The folder's name ends with a slash.
			placeholders = append(placeholders, placeholder)
			entries = append(entries, gitModeFile+" "+string(anyID)+"\t"+placeholder)
		}
		if err := g.setEntries(ctx, entries); err != nil {
			return nil, err
		}
	}
}

// ignoredSincePrepared lists the first few ignored files that are newer than the Sync and the steps.
// The list is only a hint for the agent, so errors are ignored.
func (s *Slot) ignoredSincePrepared(ctx context.Context) (written []string) {
	const maxListed = 10
	var prepared time.Time
	for _, record := range []string{syncedFile, copiedFile, string(InstallStep), string(SetupStep)} {
		if info, err := os.Stat(s.folder.file(record)); err == nil && info.ModTime().After(prepared) {
			prepared = info.ModTime()
		}
	}
	names, _ := s.git().untracked(ctx, "--exclude-standard", "--ignored", "--directory")
	for _, name := range s.withoutSetupFiles(names) {
		info, err := os.Lstat(filepath.Join(s.Dir, name))
		if err == nil && !info.ModTime().Before(prepared) && len(written) < maxListed {
			written = append(written, name)
		}
	}
	return written
}
