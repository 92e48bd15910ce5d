package workspace

import "golang.org/x/sys/unix"

// syncFileSystem writes out every file system, because macOS has no system call for a single one.
func syncFileSystem(string) error { return unix.Sync() }
