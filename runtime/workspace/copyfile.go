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

// copyTree copies the file or folder source/name to the path name in the destination. It keeps the files' modification
// times, which build tools compare. It leaves alone what exists already, and skips sockets and devices.
func copyTree(destination *os.Root, source, name string) error {
	if err := destination.MkdirAll(path.Dir(name), 0o777); err != nil {
		return err
	}
	var copying errgroup.Group
	copying.SetLimit(2 * runtime.NumCPU())
	err := walk(source, name, func(name string, info fs.FileInfo) (enter bool, err error) {
		existing, err := destination.Lstat(name)
		switch {
		case err == nil: // The destination has this path already.
			return existing.IsDir(), nil
		case info.IsDir():
			return true, destination.Mkdir(name, info.Mode().Perm()|0o700)
		case info.Mode().IsRegular() || info.Mode().Type() == fs.ModeSymlink:
			copying.Go(func() error { return copyFile(destination, filepath.Join(source, name), name, stateOf(info)) })
		}
		return false, nil
	})
	return errors.Join(err, copying.Wait())
}

// copyFile copies a file or a link to a name that does not exist yet. On a file system with reflinks or clones,
// the copy shares the original's blocks.
func copyFile(destination *os.Root, source, name string, state fileState) error {
	if !state.Mode.IsRegular() {
		target, err := os.Readlink(source)
		if err != nil {
			return err
		}
		return destination.Symlink(target, name)
	}
	in, err := os.Open(source)
	if err != nil {
		return err
	}
	defer in.Close()
	if cloneFile(in, destination, name) {
		return nil
	}
	out, err := destination.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, state.Mode.Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	err = errors.Join(err, out.Close())
	if err != nil {
		_ = destination.Remove(name) // A half-written file must not be mistaken for a copy.
		return err
	}
	return destination.Chtimes(name, keepTime, time.Unix(0, state.ModTime))
}
