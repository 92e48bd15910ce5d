// Package patch carries a change between repositories that share no objects:
// it writes one as a patch, and makes a checkout hold one that has arrived.
package patch

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// ErrTooLarge says that a patch is over the size that was allowed.
var ErrTooLarge = errors.New("the patch is too large")

// Repo is the top folder of a checkout.
type Repo string

// File is a whole file, by its path from the top of the checkout.
type File struct {
	Name string
	Data []byte
}

// Has reports whether the repository holds a commit.
func (r Repo) Has(ctx context.Context, commit string) bool {
	_, err := git{repo: r}.run(ctx, nil, "cat-file", "-e", "--end-of-options", commit+"^{commit}")
	return err == nil
}

// Between is the patch, binary files included, that turns one commit or tree into another.
func (r Repo) Between(ctx context.Context, from, to string, limit int) ([]byte, error) {
	cmd := git{repo: r}.command(ctx, "diff-tree", "-r", "--binary", "--full-index", "--no-renames", "--no-ext-diff", "--no-textconv", from, to, "--")
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	patch, err := io.ReadAll(io.LimitReader(out, int64(limit)+1))
	out.Close()
	if err = errors.Join(err, cmd.Wait()); len(patch) > limit {
		return nil, ErrTooLarge
	} else if err != nil {
		return nil, fmt.Errorf("git diff-tree %.12s %.12s: %w", from, to, err)
	}
	return patch, nil
}

// Work is a checkout's change. Files that are not named, such as a copied .env, are no part of it.
type Work struct {
	Base    string   `json:"base"`
	Changed []string `json:"changed"`
}

// SoFar is a checkout's change as a patch.
func (r Repo) SoFar(ctx context.Context, w Work, limit int) (patch []byte, err error) {
	err = r.withIndex(ctx, w.Base, func(g git) error {
		tree, err := g.stage(ctx, w.Changed)
		if err == nil {
			patch, err = r.Between(ctx, w.Base, tree, limit)
		}
		return err
	})
	return patch, err
}

// Build makes the tree of base with the patches applied and the files written.
// It works in an index, where git refuses a path that leaves the checkout,
// enters .git or passes through a link.
func (r Repo) Build(ctx context.Context, base string, patches, files []File) (tree string, err error) {
	err = r.withIndex(ctx, base, func(g git) (err error) {
		for _, p := range patches {
			if err := g.apply(ctx, p.Data); err != nil {
				return fmt.Errorf("the patch does not apply to %.12s: %w", base, err)
			}
		}
		for _, f := range files {
			if err := g.put(ctx, f); err != nil {
				return fmt.Errorf("the file %q cannot be written: %w", f.Name, err)
			}
		}
		tree, err = g.run(ctx, nil, "write-tree")
		return err
	})
	return tree, err
}

// Replace makes the checkout hold a tree in place of its change. It writes only the files that differ.
func (r Repo) Replace(ctx context.Context, w Work, tree string) error {
	return r.withIndex(ctx, w.Base, func(g git) error {
		now, err := g.stage(ctx, w.Changed)
		if err == nil {
			_, err = g.run(context.WithoutCancel(ctx), nil, "read-tree", "--reset", "-u", now, tree)
		}
		return err
	})
}

// withIndex gives use an index of its own, which holds base.
func (r Repo) withIndex(ctx context.Context, base string, use func(git) error) error {
	dir, err := os.MkdirTemp("", "muster-index")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	g := git{r, filepath.Join(dir, "index")}
	if _, err := g.run(ctx, nil, "read-tree", base); err != nil {
		return err
	}
	return use(g)
}

type git struct {
	repo  Repo
	index string // empty: the repository's own
}

// stage brings the index up to date at these paths. They are removed and found
// again, since one may have turned from a file into a folder or a link.
func (g git) stage(ctx context.Context, paths []string) (tree string, err error) {
	if len(paths) > 0 {
		present := ""
		if _, err = g.run(ctx, nil, append([]string{"update-index", "--force-remove", "--"}, paths...)...); err == nil {
			present, err = g.run(ctx, nil, append([]string{"ls-files", "-z", "--others", "--"}, paths...)...)
		}
		if err == nil {
			_, err = g.run(ctx, []byte(present), "update-index", "--add", "-z", "--stdin")
		}
		if err != nil {
			return "", err
		}
	}
	return g.run(ctx, nil, "write-tree")
}

func (g git) apply(ctx context.Context, patch []byte) error {
	if len(bytes.TrimSpace(patch)) == 0 {
		return nil
	}
	// Text often loses its last newline on the way, and one too many does no harm.
	_, err := g.run(ctx, append(slices.Clip(patch), '\n'), "apply", "--cached", "--3way", "--whitespace=nowarn")
	return err
}

func (g git) put(ctx context.Context, f File) error {
	if !filepath.IsLocal(f.Name) {
		return errors.New("its name leads out of the workspace")
	}
	name, mode := path.Clean(f.Name), "100644"
	if old, err := os.Lstat(filepath.Join(string(g.repo), name)); err == nil && old.Mode().IsRegular() && old.Mode()&0o100 != 0 {
		mode = "100755"
	}
	blob, err := g.run(ctx, f.Data, "hash-object", "-w", "--stdin", "--path="+name)
	if err == nil {
		_, err = g.run(ctx, nil, "update-index", "--add", "--cacheinfo", mode+","+blob+","+name)
	}
	return err
}

func (g git) command(ctx context.Context, args ...string) *exec.Cmd {
	settings := []string{"--literal-pathspecs", "-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false", "-c", "core.protectHFS=true", "-c", "core.safecrlf=false",
		"-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false", "-c", "submodule.recurse=false"}
	cmd := exec.CommandContext(ctx, "git", append(settings, args...)...)
	cmd.Dir = string(g.repo)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "GIT_") && !strings.HasPrefix(v, "GIT_CONFIG_") })
	if g.index != "" {
		cmd.Env = append(cmd.Env, "GIT_INDEX_FILE="+g.index)
	}
	return cmd
}

func (g git) run(ctx context.Context, input []byte, args ...string) (string, error) {
	var complaint strings.Builder
	cmd := g.command(ctx, args...)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), &complaint
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %s", args[0], cmp.Or(strings.TrimSpace(complaint.String()), err.Error()))
	}
	return strings.TrimSuffix(string(out), "\n"), nil
}
