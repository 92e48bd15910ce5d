package workspace

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"
)

// copyTree copies a file or a folder from below the folder source to the same path below to. It keeps the files'
// times, which build tools compare. It leaves alone what exists already, and skips sockets and devices.
func copyTree(to *os.Root, source, name string) error {
	if err := to.MkdirAll(path.Dir(name), 0o777); err != nil {
		return err
	}
	var copying errgroup.Group
	copying.SetLimit(2 * runtime.NumCPU())
	err := walk(source, name, func(name string, info fs.FileInfo) (bool, error) {
		existing, err := to.Lstat(name)
		switch {
		case err == nil:
			return existing.IsDir(), nil
		case info.IsDir():
			return true, to.Mkdir(name, info.Mode().Perm()|0o700)
		case info.Mode().IsRegular() || info.Mode().Type() == fs.ModeSymlink:
			copying.Go(func() error { return copyFile(to, filepath.Join(source, name), name, stateOf(info)) })
		}
		return false, nil
	})
	return errors.Join(err, copying.Wait())
}

// copyFile copies a file or a link to a name that does not exist yet. On a file system with reflinks or clones,
// the copy shares the original's blocks.
func copyFile(to *os.Root, source, name string, state fileState) error {
	if !state.Mode.IsRegular() {
		target, err := os.Readlink(source)
		if err != nil {
			return err
		}
		return to.Symlink(target, name)
	}
	in, err := os.Open(source)
	if err != nil {
		return err
	}
	defer in.Close()
	if cloneFile(in, to, name) {
		return nil
	}
	out, err := to.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, state.Mode.Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	err = errors.Join(err, out.Close())
	if err != nil {
		_ = to.Remove(name) // A half-written file must not be mistaken for a copy.
		return err
	}
	return to.Chtimes(name, time.Time{}, time.Unix(0, state.ModTime))
}
