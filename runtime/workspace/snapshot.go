package workspace

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/muster/muster/runtime/core"
)

// ErrNotSynced means that a slot holds no work of its owner's, since no [Slot.Sync] has finished.
var ErrNotSynced = errors.New("it has not been filled")

// Snapshot is a commit of a slot's files. Nothing refers to it until the caller pins it.
type Snapshot struct {
	core.Point
	// Notes are sentences about work that was left out.
	Notes []string
	// Ignored are the first few ignored files and folders that were written since Sync and setup.
	Ignored []string
}

// Snapshot commits the files on disk on top of parent, whatever was done with git in the slot.
// Ignored and copied files are left out, and new ones that are as setup made them.
func (s *Slot) Snapshot(ctx context.Context, parent core.Commit, message string) (snapshot Snapshot, err error) {
	err = s.use("commit", func() error {
		var listing sync.WaitGroup
		defer listing.Wait()
		listing.Go(func() { snapshot.Ignored = s.ignoredSincePrepared(ctx) })
		tree, last, err := s.tree(ctx)
		if err != nil {
			return err
		}
		snapshot.Notes = s.leftOut(ctx, last)
		snapshot.Point, err = s.pool.repo.commit(ctx, tree, message, time.Now(), parent)
		return err
	})
	return snapshot, err
}

// Changes lists how a snapshot taken now would differ from base.
func (s *Slot) Changes(ctx context.Context, base core.Commit) (changes []core.Change, err error) {
	err = s.use("read", func() error {
		tree, _, err := s.tree(ctx)
		if err == nil {
			changes, err = s.pool.repo.changes(ctx, string(base), string(tree))
		}
		return err
	})
	return changes, err
}

func (s *Slot) tree(ctx context.Context) (core.Tree, synced, error) {
	last, ok := load[synced](s.place.file(syncedFile))
	if !ok {
		return "", last, ErrNotSynced
	}
	tree, err := s.stage(ctx, last, false)
	if err != nil && ctx.Err() == nil { // a power cut may have torn the index
		tree, err = s.stage(ctx, last, true)
	}
	return tree, last, err
}

// stage works on a copy of the index, so that what one snapshot took in does not bind the next.
func (s *Slot) stage(ctx context.Context, last synced, rebuild bool) (core.Tree, error) {
	index := s.place.file(indexFile)
	rebuild = rebuild || !exists(index)
	if rebuild {
		index = ""
	}
	g, done, err := s.git().onCopyOf(index)
	if err != nil {
		return "", err
	}
	defer done()
	if rebuild {
		if err := g.run(ctx, "read-tree", string(last.Files)); err != nil {
			return "", err
		}
	}
	edited, err := editedFiles(ctx, g, last)
	if err != nil {
		return "", err
	}
	added, err := newFiles(ctx, g, last.Files)
	if err != nil {
		return "", err
	}
	copied, _ := load[copies](s.place.file(copiedFile))
	return g.writeTreeWith(
		ctx,
		append(edited, subtract(s.withoutByproducts(added), slices.Collect(maps.Keys(copied.Sources)))...),
	)
}

// editedFiles lists the tracked files that may have changed, and drops from the index those that are
// gone or have become a repository.
func editedFiles(ctx context.Context, g git, last synced) ([]string, error) {
	// To look into a submodule git would run there, with configuration that the agent can write.
	var submodules []string
	for _, module := range last.Submodules {
		submodules = append(submodules, module.Path)
	}
	fields, err := g.list(
		ctx,
		withPaths("exclude,literal", submodules, "diff-files", "-z", "--ignore-submodules=dirty")...)
	if err != nil {
		return nil, err
	}
	var edited, gone []string
	for change := range slices.Chunk(fields, 2) {
		if mode := strings.Fields(change[0])[1]; mode == "000000" || mode == "160000" {
			gone = append(gone, "0 "+string(last.Files)+"\t"+change[1])
		} else {
			edited = append(edited, change[1])
		}
	}
	return edited, g.setEntries(ctx, gone)
}

// newFiles lists the files to add. Git looks into a nested repository only if the index has an entry
// below it, so each gets a placeholder with any id; those are listed too, and go since no file backs them.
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

func (s *Slot) leftOut(ctx context.Context, last synced) []string {
	var notes []string
	if exists(filepath.Join(s.Dir, ".git/refs/stash")) || exists(filepath.Join(s.Dir, ".git/logs/refs/stash")) {
		notes = append(notes, "Changes in the workspace's git stash were left out.")
	}
	for _, module := range last.Submodules {
		if s.edited(ctx, module) {
			notes = append(notes, fmt.Sprintf("Edits in the submodule %q were left out.", module.Path))
		}
	}
	return notes
}
