package workspace

import (
	"os"
	"path/filepath"
)

// The functions in this file work on a pool without opening it, because its repository may have been deleted.

// PoolInUse reports whether any workspace of the pool in dir has an owner. Unlike [OpenPool], it needs no repository.
func PoolInUse(dir string) bool {
	entries, _ := os.ReadDir(dir) // A pool that does not exist is not in use.
	for _, entry := range entries {
		record, _ := load[ownership](filepath.Join(dir, entry.Name(), recordFile))
		if record.Owner != "" {
			return true
		}
	}
	return false
}

// FolderSize adds up the bytes of the files in a folder.
func FolderSize(dir string) int64 { return sizeOf(dir) }

// RemoveFolder deletes a folder that holds workspaces, even if a tool has made parts of it read-only.
func RemoveFolder(dir string) error { return removeAll(dir) }
