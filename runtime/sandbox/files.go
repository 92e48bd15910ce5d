package sandbox

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// This file has the package's small helpers for the file system.

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func hasEntries(dir string) bool {
	if !isFolder(dir) {
		return false
	}
	f, err := os.Open(dir)
	if err != nil {
		return false
	}
	defer f.Close()
	names, _ := f.Readdirnames(1)
	return len(names) > 0
}

// maxSettingsFile is the size of the largest settings file or manifest that is read.
const maxSettingsFile = 1 << 20

// readText returns the text of a plain file. It is empty if the file is missing, unreadable or very large.
func readText(path string) string {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxSettingsFile {
		return ""
	}
	text, _ := os.ReadFile(path)
	return string(text)
}

// writeText writes a file atomically. It does not replace a file that already has the text,
// because a running process may have it mounted.
func writeText(path, text string) error {
	if exists(path) && readText(path) == text {
		return nil
	}
	draft := path + "." + rand.Text()
	folderErr := makeFolders(filepath.Dir(path))
	writeErr := os.WriteFile(draft, []byte(text), 0o600)
	renameErr := os.Rename(draft, path)
	return errors.Join(folderErr, writeErr, renameErr)
}

func makeFolders(paths ...string) (err error) {
	for _, path := range paths {
		err = errors.Join(err, os.MkdirAll(path, 0o700))
	}
	return err
}

// removeTree removes a folder even if the permissions of folders in it forbid that. overlayfs and Go's module cache
// make such folders.
func removeTree(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	_ = fs.WalkDir(root.FS(), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = root.Chmod(path, 0o700) // If this fails, so does the removal.
		}
		return nil
	})
	return os.RemoveAll(dir)
}
