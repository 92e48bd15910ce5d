package agenthome

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/bmatcuk/doublestar/v4"
)

// A folder that exceeds one of these limits is mounted read-only, because copying it would slow every start.
const (
	maxCopiedFiles = 500
	maxCopiedBytes = 16 << 20
)

// copyFromUser copies the user's files and folders that match a glob into the home. A folder that is too large is
// mounted read-only instead.
func (h *Home) copyFromUser(spec Spec, glob string) error {
	base, pattern := doublestar.SplitPattern(glob)
	names, err := doublestar.Glob(os.DirFS(spec.Layout.UserPath(spec.UserEnv, base)), pattern)
	if err != nil {
		return err
	}
	isPlainName := !strings.ContainsAny(pattern, "*?[{")
	if isPlainName {
		// A variable can have moved this file out of its usual folder, where the glob does not find it.
		names = []string{pattern}
	}
	for _, name := range names {
		name = filepath.Join(base, name)
		source := spec.Layout.UserPath(spec.UserEnv, name)
		files, fits := listFiles(source, maxCopiedFiles, maxCopiedBytes)
		if !fits {
			h.mountReadOnly(spec, name, source)
			continue
		}
		if err := copyFiles(source, filepath.Join(h.Dir, name), files); err != nil {
			return err
		}
	}
	return nil
}

// listFiles returns the regular files at or under a path, relative to it, and reports whether they are within the
// limits. If they are not, it returns no files. It leaves out .git folders. It follows symbolic links, because people
// often link their settings to a repository of dotfiles. A single file is always within the limits.
func listFiles(root string, maxFiles int, maxBytes int64) (files []string, fits bool) {
	var size int64
	visited := 0 // Folders count too, so that a loop of links ends.
	for pending := []string{"."}; len(pending) > 0; pending = pending[1:] {
		name := pending[0]
		info, err := os.Stat(filepath.Join(root, name))
		switch {
		case err != nil: // It does not exist, or it is a link that leads nowhere.
		case info.Mode().IsRegular():
			files = append(files, name)
			size += info.Size()
		case info.IsDir() && info.Name() != ".git":
			entries, _ := os.ReadDir(filepath.Join(root, name)) // A folder that cannot be read is left out.
			for _, entry := range entries {
				pending = append(pending, filepath.Join(name, entry.Name()))
			}
		}
		visited++
		if name != "." && (visited > maxFiles || size > maxBytes) {
			return nil, false
		}
	}
	return files, true
}

func copyFiles(from, to string, names []string) error {
	for _, name := range names {
		err := copyFile(filepath.Join(from, name), filepath.Join(to, name))
		// The user's own client may have deleted the file since it was listed.
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func copyFile(from, to string) error {
	// O_NONBLOCK prevents a wait if the file has been replaced with a named pipe since it was listed.
	source, err := os.OpenFile(from, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	ownerMayExecute := info.Mode() & 0o100
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600|ownerMayExecute)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}
