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

	"github.com/muster/muster/runtime/core"
)

// This file writes the .git folder that agents and people use in a workspace.

// writeGitDir gives a checkout a repository of its own, with a detached HEAD. The index is filled from indexCommit.
// The repository is built out of the agent's reach and then moved in.
func (s *Slot) writeGitDir(ctx context.Context, c checkout, head, indexCommit core.Commit) error {
	draft := s.folder.file("git")
	g := s.gitIn(c.repo.git.gitDir, c.path)
	if err := errors.Join(removeAll(draft), removeAll(filepath.Join(g.dir, ".git"))); err != nil {
		return err
	}
	files, err := s.gitDirFiles(ctx, c.repo, c.path)
	if err != nil {
		return err
	}
	files["HEAD"] = []byte(head + "\n")
	if err := writeFiles(draft, files); err != nil {
		return err
	}
	index := filepath.Join(draft, "index")
	if err := copyIndex(g.index, index); err != nil {
		return err
	}
	if indexCommit != c.commit { // The copied index holds the files of c.commit.
		g.index = index
		if err := g.run(ctx, "read-tree", "--reset", string(indexCommit)); err != nil {
			return err
		}
	}
	return os.Rename(draft, filepath.Join(g.dir, ".git"))
}

// gitDirFiles returns the contents of a workspace's git directory by name, apart from HEAD and the index.
func (s *Slot) gitDirFiles(ctx context.Context, repo *Repo, path string) (map[string][]byte, error) {
	files, err := repo.template.get(ctx, repo)
	if err != nil {
		return nil, err
	}
	objects, err := s.pool.linkObjects(repo, path)
	if err != nil {
		return nil, err
	}
	files["objects/info/alternates"] = []byte(objects + "\n")
	return files, nil
}

// writeFiles writes files into a git directory. It always makes the folder refs, without which git sees no repository.
func writeFiles(gitDir string, files map[string][]byte) error {
	if err := os.MkdirAll(filepath.Join(gitDir, "refs"), 0o755); err != nil {
		return err
	}
	for name, content := range files {
		file := filepath.Join(gitDir, name)
		if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(file, content, 0o600); err != nil {
			return err
		}
	}
	return nil
}

// borrowedFolder is the folder of the pool that holds a link to each object store which workspaces read.
const borrowedFolder = "borrowed"

// linkObjects returns a path outside the checkout that leads to the objects of the repository, or of the submodule at
// path. A sandbox mounts the workspace over the user's checkout, and that hides the objects' real path.
func (p *Pool) linkObjects(repo *Repo, path string) (string, error) {
	link := p.objectsLink(path)
	if err := os.MkdirAll(filepath.Dir(link), 0o700); err != nil {
		return "", err
	}
	return link, ensureLink(link, filepath.Join(repo.commonDir, "objects"))
}

// objectsLink returns where [Pool.linkObjects] puts the link for the repository, or for the submodule at path.
func (p *Pool) objectsLink(path string) string {
	pathHash := sha256.Sum256([]byte(path))
	return filepath.Join(p.dir, borrowedFolder, fmt.Sprintf("%.8x", pathHash))
}

// Borrowed lists the object stores outside a workspace that its git reads. Most are named by symbolic links.
func (p *Pool) Borrowed() []string {
	var stores []string
	entries, _ := os.ReadDir(filepath.Join(p.dir, borrowedFolder)) // Without the folder, nothing is borrowed.
	for _, entry := range entries {
		stores = append(stores, filepath.Join(p.dir, borrowedFolder, entry.Name()))
	}
	// A store may borrow from others in turn, as after `git clone --reference`. So the list grows during the loop.
	for i := 0; i < len(stores); i++ {
		alternates := readTrimmed(filepath.Join(stores[i], "info/alternates"))
		for other := range strings.SplitSeq(alternates, "\n") {
			if filepath.IsAbs(other) && !slices.Contains(stores, other) {
				stores = append(stores, other)
			}
		}
	}
	return stores
}

// historyEntries are the entries of a git directory that hold history, and cannot make git run a program.
var historyEntries = []string{"HEAD", "index", "logs", "objects", "packed-refs", "refs", "lfs"}

// RestoreGitSettings undoes what an agent did to the configuration and the hooks of every repository in the
// workspace. A person's git and shell prompt run outside the sandbox, and would run the programs that those name.
// The agent's own commits, branches and stash are kept.
func (s *Slot) RestoreGitSettings(ctx context.Context) error {
	return s.withLock("restore the git settings of", func() error {
		last, ok := s.folder.lastSync()
		if !ok {
			return ErrNotSynced
		}
		if err := stripGitDirs(s.Dir); err != nil {
			return err
		}
		layout, err := readLayout(ctx, s.pool.repo, last.Files)
		if err != nil {
			return err
		}
		for _, c := range layout.checkouts {
			if err := s.restoreGitDir(ctx, c, last); err != nil {
				return err
			}
		}
		return nil
	})
}

// restoreGitDir writes muster's settings into the .git folder of one checkout. If the agent has removed that folder or
// its HEAD, the whole repository is made again.
func (s *Slot) restoreGitDir(ctx context.Context, c checkout, last syncRecord) error {
	dir := filepath.Join(s.Dir, c.path)
	if !existsWithoutLinks(dir) {
		return nil // The submodule was deleted, or replaced by a link.
	}
	if !exists(filepath.Join(dir, ".git/HEAD")) {
		head := c.head(last.Head)
		return s.writeGitDir(ctx, c, head, head)
	}
	files, err := c.repo.template.get(ctx, c.repo)
	if err != nil {
		return err
	}
	for name := range files {
		if slices.Contains(historyEntries, topOf(name)) {
			delete(files, name)
		}
	}
	return writeFiles(filepath.Join(dir, ".git"), files)
}

// stripGitDirs leaves only the history in each .git below root. A .git that is a file or a link is removed.
func stripGitDirs(root string) error {
	unlockFolders(root)
	return filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrPermission):
			return nil // The person's git cannot read it either.
		case err != nil:
			return err
		case !strings.EqualFold(entry.Name(), ".git"):
			return nil
		case !entry.IsDir():
			return os.Remove(name)
		}
		if err := emptyFolder(name, historyEntries...); err != nil {
			return err
		}
		return fs.SkipDir
	})
}
