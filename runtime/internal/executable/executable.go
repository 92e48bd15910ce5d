// Package executable keeps the running program available to its children after an upgrade has replaced or deleted its
// file.
package executable

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"syscall"
)

var retained struct {
	sync.Mutex
	file     *os.File // this program, open since Retain
	copyPath string
	copied   bool
}

// Retain opens this program's file, so that [Path] can still copy it into dir if it goes away. A long-lived process
// calls it at its start. It removes the copy that an earlier process made in dir.
func Retain(dir string) error {
	path, err := os.Executable()
	if err != nil {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	retained.Lock()
	defer retained.Unlock()
	retained.file, retained.copyPath, retained.copied = file, filepath.Join(dir, "bin", "muster"), false
	return os.RemoveAll(retained.copyPath)
}

// Path returns a file that holds this very program. That is its own file while that is unchanged, and else a copy.
func Path() (string, error) {
	retained.Lock()
	defer retained.Unlock()
	path, err := os.Executable()
	if retained.file == nil || (err == nil && sameFile(retained.file, path)) {
		return path, err
	}
	if !retained.copied {
		if err := writeCopy(retained.copyPath, retained.file); err != nil {
			return "", fmt.Errorf("muster's program was replaced or deleted, and keeping a copy of it failed: %w", err)
		}
		retained.copied = true
	}
	return retained.copyPath, nil
}

func sameFile(file *os.File, path string) bool {
	opened, openedErr := file.Stat()
	current, err := os.Stat(path)
	return openedErr == nil && err == nil && os.SameFile(opened, current)
}

func writeCopy(path string, program *os.File) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if _, err := program.Seek(0, io.SeekStart); err != nil {
		return err
	}
	// A child that is forked meanwhile would hold the copy open for writing, and such a file cannot be executed.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o700)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, program)
	return errors.Join(err, out.Close())
}
