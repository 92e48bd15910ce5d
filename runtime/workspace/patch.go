package workspace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/muster/muster/runtime/core"
)

// Between repositories that share no objects, a change is sent as a patch or as whole files.
// [Patches.SoFar] and [Patches.Replace] go through a checkout's own .git, so only the agent that
// works there may call them, from inside its sandbox.

// pathsPerCommand keeps a command line within every system's limit.
const pathsPerCommand = 100

// ErrTooLarge says that a patch is over the size that was allowed.
var ErrTooLarge = errors.New("the patch is too large")

// Document is a whole file, or a patch. For a file, Name is its path from the top of the checkout.
type Document struct {
	Name string
	Data []byte
}

// Work is a checkout's change: the paths in Changed, compared with the commit Base. Any other file, such as a copied
// .env, is not part of it.
type Work struct {
	Base    core.Commit
	Changed []string
}

// Patches makes and applies the patches that carry a change between repositories that share no objects.
type Patches struct{ repo *Repo }

// Patches returns the operations on patches.
func (r *Repo) Patches() Patches { return Patches{repo: r} }

// Between returns the patch, binary files included, that turns one commit into another. If the patch has more than
// limit bytes, the error is [ErrTooLarge].
func (ps Patches) Between(ctx context.Context, from, to core.Commit, limit int) ([]byte, error) {
	return ps.repo.git.patch(ctx, from, string(to), limit)
}

// SoFar returns the checkout's change as a patch. The limit is as for [Patches.Between].
func (ps Patches) SoFar(ctx context.Context, w Work, limit int) (patch []byte, err error) {
	err = withTempIndex(ctx, ps.repo.git, w.Base, func(g git) error {
		tree, err := g.restage(ctx, w.Changed)
		if err != nil {
			return err
		}
		patch, err = g.patch(ctx, w.Base, string(tree), limit)
		return err
	})
	return patch, err
}

// Build makes the tree of base with the patches applied and the files written. It works in
// an index, where git refuses a path that leaves the checkout, enters .git or passes through a link.
func (ps Patches) Build(ctx context.Context, base core.Commit, patches, files []Document) (tree core.Tree, err error) {
	err = withTempIndex(ctx, ps.repo.git, base, func(g git) (err error) {
		for _, p := range patches {
			if err := g.applyPatch(ctx, p.Data); err != nil {
				return fmt.Errorf("the patch does not apply to %.12s: %w", base, err)
			}
		}
		for _, f := range files {
			if err := g.putFile(ctx, f); err != nil {
				return fmt.Errorf("the file %q cannot be written: %w", f.Name, err)
			}
		}
		tree, err = g.writeTree(ctx)
		return err
	})
	return tree, err
}

// Replace makes the checkout hold a tree in place of its change. It writes only the files that differ.
func (ps Patches) Replace(ctx context.Context, w Work, tree core.Tree) error {
	return withTempIndex(ctx, ps.repo.git, w.Base, func(g git) error {
		current, err := g.restage(ctx, w.Changed)
		if err != nil {
			return err
		}
		// A cancellation must not leave the files half replaced.
		return g.run(context.WithoutCancel(ctx), "read-tree", "--reset", "-u", string(current), string(tree))
	})
}

// withTempIndex calls use with a git whose index is a temporary one that holds the files of base.
func withTempIndex(ctx context.Context, repoGit git, base core.Commit, use func(git) error) error {
	// With core.protectHFS, git also refuses a path that macOS would read as .git.
	g, done, err := repoGit.withSettings(ownIndexSettings...).withSettings("core.protectHFS=true").withEmptyIndex()
	if err != nil {
		return err
	}
	defer done()
	if err := g.run(ctx, "read-tree", string(base)); err != nil {
		return err
	}
	return use(g)
}

// restage brings the index up to date at these paths, and returns its tree. The paths are removed from the index and
// then looked for on disk, because a file may have become a folder or a link.
func (g git) restage(ctx context.Context, paths []string) (core.Tree, error) {
	if err := g.withStdin(nulTerminated(paths)).run(ctx, "update-index", "--force-remove", "-z", "--stdin"); err != nil {
		return "", err
	}
	var present []string
	for batch := range slices.Chunk(paths, pathsPerCommand) {
		found, err := g.untracked(ctx, withPaths("literal", batch)...)
		if err != nil {
			return "", err
		}
		present = append(present, found...)
	}
	return g.writeTreeWith(ctx, present)
}

func (g git) applyPatch(ctx context.Context, patch []byte) error {
	if len(bytes.TrimSpace(patch)) == 0 {
		return nil
	}
	// A patch that is sent as text often loses its last newline, and an extra one does no harm.
	return g.withStdin(string(patch)+"\n").run(ctx, "apply", "--cached", "--3way", "--whitespace=nowarn")
}

// putFile stores a file's content and adds it to the index. The file is executable if the one at its path on disk is.
func (g git) putFile(ctx context.Context, f Document) error {
	if !filepath.IsLocal(f.Name) {
		return errors.New("its name leads out of the workspace")
	}
	name := path.Clean(f.Name)
	mode := gitModeFile
	old, err := os.Lstat(filepath.Join(g.workTree, name))
	if err == nil && old.Mode().IsRegular() && old.Mode()&0o100 != 0 {
		mode = gitModeExecutable
	}
	blob, err := g.withStdin(string(f.Data)).text(ctx, "hash-object", "-w", "--stdin", "--path="+name)
	if err != nil {
		return err
	}
	return g.run(ctx, "update-index", "--add", "--cacheinfo", mode+","+blob+","+name)
}

// patch returns the patch between two revisions, of which the second may be a commit or a tree. The patch names every
// blob by its full id, so that another repository can use it for a three-way merge.
func (g git) patch(ctx context.Context, from core.Commit, to string, limit int) ([]byte, error) {
	out := limitedBuffer{limit: limit}
	err := g.stream(ctx, &out, diffTree("--binary", "--full-index", string(from), to, "--")...)
	if len(out.data) > limit {
		return nil, ErrTooLarge
	}
	return out.data, err
}

// limitedBuffer fails the write that takes it past its limit.
type limitedBuffer struct {
	data  []byte
	limit int
}

func (b *limitedBuffer) Write(p []byte) (int, error) {
	b.data = append(b.data, p...)
	if len(b.data) > b.limit {
		return 0, ErrTooLarge
	}
	return len(p), nil
}
