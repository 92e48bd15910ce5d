package workspace

import (
	"bytes"
	"crypto/rand"
	"encoding/gob"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/runtime/internal/atomicfile"
)

// This file has the package's helpers for files and folders.

// keepTime is the argument of [os.Chtimes] that leaves a time as it is.
var keepTime time.Time

// exists is true for a link too, even if the link leads nowhere.
func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// isFolder is false for a link to a folder.
func isFolder(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}

// isRegularFile is false for a link to a file.
func isRegularFile(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode().IsRegular()
}

// existsWithoutLinks reports whether a path exists, and no part of it is a symbolic link. The path must be clean.
func existsWithoutLinks(path string) bool {
	resolved, _ := filepath.EvalSymlinks(path)
	return resolved == path
}

// readTrimmed returns a small file's text without the space around it, or "" if the file cannot be read.
func readTrimmed(path string) string {
	data, _ := os.ReadFile(path)
	return strings.TrimSpace(string(data))
}

// syncPath waits until a file or a folder is on the disk.
func syncPath(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// writeDurably replaces a file so that a power cut leaves the old content or the new.
func writeDurably(path string, data []byte) error {
	if err := atomicfile.WriteSynced(path, data); err != nil {
		return err
	}
	return syncPath(filepath.Dir(path))
}

// save stores a value in a file, and waits for the disk.
func save[T any](path string, value T) error { return saveWith(writeDurably, path, value) }

// saveUnsynced is like save, but does not wait for the disk. A power cut may leave the file empty.
func saveUnsynced[T any](path string, value T) error { return saveWith(atomicfile.Write, path, value) }

// saveWith uses gob, because file names need not be UTF-8.
func saveWith[T any](write func(path string, data []byte) error, path string, value T) error {
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(value); err != nil {
		return err
	}
	return write(path, data.Bytes())
}

// load returns what save wrote, and false if that is missing or unreadable.
func load[T any](path string) (T, bool) {
	var value, zero T
	data, err := os.ReadFile(path)
	if err != nil {
		return zero, false
	}
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&value); err != nil {
		return zero, false
	}
	return value, true
}

// removeAll also removes read-only folders, such as Go's module cache. It follows no link.
func removeAll(path string) error {
	if err := os.RemoveAll(path); err == nil {
		return nil
	}
	unlockFolders(path)
	return os.RemoveAll(path)
}

// unlockFolders gives the owner full access to root and the folders below it. It ignores errors, because the
// operation that follows reports them.
func unlockFolders(root string) {
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			if info, err := entry.Info(); err == nil && info.Mode()&0o700 != 0o700 {
				_ = os.Chmod(path, info.Mode()|0o700)
			}
		}
		return nil
	})
}

// emptyFolder removes a folder's entries, except the named ones. It keeps the folder itself, which may be a process's
// working directory or a mount point, and sets its mode to 0700. It does nothing if dir is not a folder.
func emptyFolder(dir string, except ...string) error {
	if !isFolder(dir) {
		return nil
	}
	if err := os.Chmod(dir, 0o700); err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if !slices.Contains(except, entry.Name()) {
			err = errors.Join(err, removeAll(filepath.Join(dir, entry.Name())))
		}
	}
	return err
}

// ensureLink makes link a symbolic link to target, unless it is one already. It replaces an old link atomically.
func ensureLink(link, target string) error {
	if current, _ := os.Readlink(link); current == target {
		return nil
	}
	draft := link + "." + rand.Text()
	if err := os.Symlink(target, draft); err != nil {
		return err
	}
	return os.Rename(draft, link)
}
