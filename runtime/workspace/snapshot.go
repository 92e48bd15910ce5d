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
	// OtherBase is set if the agent has left the workspace's commit for another. The snapshot then holds only the changes
	// that the agent made to that one. Conflicts says where they do not fit.
	OtherBase core.Commit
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
	err = s.use("commit", func() error {
		var background sync.WaitGroup
		defer background.Wait()
		background.Go(panics.Logged(func() { snapshot.Ignored = s.ignoredSincePrepared(ctx) }))
		background.Go(func() { _ = s.folder.syncState() }) // If the disk fails, git says so below.
		staged, err := s.stage(ctx)
		if err != nil {
			return err
		}
		defer staged.done()
		snapshot.LeftOut, err = s.leftOut().keep(ctx, staged)
		if err != nil {
			return err
		}
		agent, start, tree := s.agentGit(), staged.last.Head, staged.tree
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
		if len(snapshot.Ignored) > 0 {
			snapshot.ForceAdded = agent.forceAdded(ctx, staged)
		}
		snapshot.SideCommits, err = agent.keepSideCommits(ctx, start)
		return err
	})
	return snapshot, err
}

// Notes returns sentences about what the commit leaves out without harm.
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
	err = s.use("read", func() error {
		last, ok := load[syncRecord](s.folder.file(syncedFile))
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
	last       syncRecord
	tree       core.Tree
	unreadable []string // These files and folders are missing from the tree, because they could not be read.
}

// stage puts the slot's files into a temporary index, and writes their tree. It works on a copy of the slot's index, so
// that a file which one snapshot added does not count as tracked in the next.
func (s *Slot) stage(ctx context.Context) (*staging, error) {
	last, ok := load[syncRecord](s.folder.file(syncedFile))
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
	return &staging{git: g, done: done, last: last, tree: tree, unreadable: append(deniedFolders, unreadable...)}, err
}

// changedFiles drops from the index the files that are gone, and lists those to be added to it. If git cannot read a
// folder, it unlocks the folder and looks again. The folders that still cannot be read are returned in denied.
func (s *Slot) changedFiles(ctx context.Context, g git, last syncRecord) (changed, denied []string, err error) {
	for {
		edited, gone, err := editedFiles(ctx, g, last)
		if err != nil {
			return nil, nil, err
		}
		if err := g.removeEntries(ctx, gone, len(last.Files)); err != nil {
			return nil, nil, err
		}
		var warnings strings.Builder
		listing := g
		listing.stderr = &warnings
		added, err := newFiles(ctx, listing, last.Files)
		if err != nil {
			return nil, nil, err
		}
		before := denied
		denied = unreadableFolders(warnings.String())
		if len(denied) == 0 || slices.Equal(denied, before) {
			return append(edited, s.withoutSetupFiles(added)...), denied, nil
		}
		for _, folder := range denied {
			unlockFolders(filepath.Join(s.Dir, folder))
		}
	}
}

// editedFiles lists the tracked files that may have changed, and those that are gone or have become a repository.
func editedFiles(ctx context.Context, g git, last syncRecord) (edited, gone []string, err error) {
	// To look into a submodule, git would run there with a configuration that the agent can write.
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
		if mode := strings.Fields(change[0])[1]; mode == gitModeMissing || mode == gitModeSubmodule {
			gone = append(gone, change[1])
		} else {
			edited = append(edited, change[1])
		}
	}
	return edited, gone, nil
}

// newFiles lists the files to add. Git looks into a nested repository only if the index has an entry below it, so each
// nested repository gets a placeholder entry. The placeholders are listed too, and git drops them again because there
// is no such file. An entry needs an object id, and anyID serves as that.
func newFiles(ctx context.Context, g git, anyID core.Commit) ([]string, error) {
	var placeholders []string
	opened := map[string]bool{}
	for {
		untracked, err := g.untracked(ctx, "--exclude-standard")
		files, repositories := splitFolders(untracked)
		if err != nil || len(repositories) == 0 {
			return append(placeholders, files...), err
		}
		var entries []string
		for _, folder := range repositories {
			if opened[folder] {
				return nil, fmt.Errorf("git cannot track files in %q: rename it", folder)
			}
			opened[folder] = true
			placeholders = append(placeholders, folder+".muster-placeholder")
			entries = append(entries, "100644 "+string(anyID)+"\t"+folder+".muster-placeholder")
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
