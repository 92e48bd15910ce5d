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

// retained is what Retain has set up for Path.
var retained struct {
	sync.Mutex
	program    *os.File // program is this program's file, which Retain opened.
	path       string   // path is where Path puts the program.
	copyFailed bool     // copyFailed says that putting the program at path has failed before.
}

// Retain opens this program's file, so that [Path] can put it into dir even after it has been deleted. A long-lived
// process calls Retain at its start, and release at its end.
func Retain(dir string) (release func(), err error) {
	path := filepath.Join(dir, "bin", "muster")
	release = func() { _ = os.Remove(path) } // If this fails, the next process replaces the file.
	original, err := os.Executable()
	if err != nil {
		return release, err
	}
	program, err := os.Open(original)
	if err != nil {
		return release, err
	}
	retained.Lock()
	defer retained.Unlock()
	retained.program = program
	retained.path = path
	retained.copyFailed = false
	return release, os.RemoveAll(path) // A file that an earlier process left there may be another build.
}

// Path returns the path of a file that holds the same build as the running program. After [Retain], that is a hard link
// or a copy, which an upgrade does not touch. If neither can be made, it is the original file for as long as that is
// unchanged. Without Retain, Path returns the result of [os.Executable], which an upgrade may have replaced.
func Path() (string, error) {
	retained.Lock()
	defer retained.Unlock()
	if retained.program == nil {
		return os.Executable()
	}
	if _, err := os.Stat(retained.path); err == nil {
		return retained.path, nil
	}
	original := retained.program.Name()
	originalIntact := sameFile(retained.program, original)
	if retained.copyFailed && originalIntact {
		return original, nil
	}
	err := linkOrCopy(retained.program, retained.path)
	if err == nil {
		return retained.path, nil
	}
	_ = os.Remove(retained.path)
	retained.copyFailed = true
	if originalIntact {
		return original, nil
	}
	return "", fmt.Errorf("muster's program was replaced or deleted, and keeping a copy of it failed: %w", err)
}

// linkOrCopy puts the open program at path, as a hard link if it can and otherwise as a copy.
func linkOrCopy(program *os.File, path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	linkErr := os.Link(program.Name(), path)
	if linkErr == nil {
		if sameFile(program, path) {
			return nil
		}
		// The program has been replaced, so the link leads to another version.
		if err := os.Remove(path); err != nil {
			return err
		}
	}
	if _, err := program.Seek(0, io.SeekStart); err != nil {
		return err
	}
	// A child that is forked meanwhile would hold the copy open for writing, and such a file cannot be executed.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o700)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, program)
	return errors.Join(err, out.Close())
}

// sameFile reports whether path still names the open file.
func sameFile(file *os.File, path string) bool {
	opened, openedErr := file.Stat()
	current, err := os.Lstat(path)
	return openedErr == nil && err == nil && os.SameFile(opened, current)
}
