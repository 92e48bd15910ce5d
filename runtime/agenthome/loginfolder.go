package agenthome

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/acp"
)

const (
	// staleLockAge is the age at which a lock counts as left behind by a process that died. A live holder renews
	// its lock every few seconds. A lock that is dated this far in the future counts as left behind too.
	staleLockAge = time.Minute
	maxLoginSize = 1 << 20
)

// loginFolder is one side of a [loginMirror]: a folder with a log-in file and its lock.
type loginFolder struct {
	dir            string
	layout         acp.RotatingLogin
	followsLinks   bool // The log-in file may be a symbolic link. This is set only for the user's side.
	lockedByMirror bool
}

// lockPath returns the path of the lock. The lock is a folder, which exists for as long as the lock is held.
func (f *loginFolder) lockPath() string { return filepath.Join(f.dir, f.layout.Lock) }

// lockedByClient reports whether anything other than this mirror holds the lock. That may be an agent, the user's
// client, or the mirror of another daemon. An abandoned lock does not count.
func (f *loginFolder) lockedByClient() bool {
	if f.layout.Lock == "" || f.lockedByMirror {
		return false
	}
	info, err := os.Lstat(f.lockPath())
	return err == nil && time.Since(info.ModTime()).Abs() < staleLockAge
}

// lock takes the lock if it is free or abandoned, or renews it if the mirror holds it already.
func (f *loginFolder) lock() {
	if f.lockedByMirror {
		now := unix.NsecToTimeval(time.Now().UnixNano())
		// Lutimes does not follow a symbolic link, which an agent may have put in the lock's place.
		f.lockedByMirror = unix.Lutimes(f.lockPath(), []unix.Timeval{now, now}) == nil
		return
	}
	if info, err := os.Lstat(f.lockPath()); err == nil && time.Since(info.ModTime()).Abs() >= staleLockAge {
		_ = os.Remove(f.lockPath()) // If this fails, so does the next step.
	}
	f.lockedByMirror = os.Mkdir(f.lockPath(), 0o700) == nil
}

func (f *loginFolder) unlock() {
	if f.lockedByMirror {
		_ = os.Remove(f.lockPath()) // If this fails, the lock counts as abandoned after staleLockAge.
		f.lockedByMirror = false
	}
}

// read returns the log-in file's content, or nil if there is no such file. On the agents' side it follows no symbolic
// link, because an agent could point one to a file that it may not read.
func (f *loginFolder) read() ([]byte, error) {
	file, err := os.OpenFile(f.filePath(), os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOFOLLOW, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", file.Name())
	}
	return io.ReadAll(io.LimitReader(file, maxLoginSize))
}

// isBeingWritten guesses whether content was read while a client was rewriting the file in place. It takes content that
// is not valid JSON, in a file that has just changed, as a sign of that.
func (f *loginFolder) isBeingWritten(content []byte) bool {
	if content == nil || json.Valid(content) {
		return false
	}
	info, err := os.Stat(f.filePath())
	return err == nil && time.Since(info.ModTime()).Abs() < mirrorInterval
}

// write replaces the log-in file in one step. If content is nil, it deletes the file.
func (f *loginFolder) write(content []byte) error {
	path := f.filePath()
	if content == nil {
		return os.RemoveAll(path)
	}
	if info, err := os.Lstat(path); err == nil && info.IsDir() { // A rename cannot replace a folder with a file.
		if err := os.RemoveAll(path); err != nil {
			return err
		}
	}
	temporary := path + ".muster-" + rand.Text()
	file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer os.Remove(temporary)
	_, err = file.Write(content)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(temporary, path)
}

// filePath returns the path of the log-in file. The user's may be a link, which is followed and kept.
func (f *loginFolder) filePath() string {
	path := filepath.Join(f.dir, filepath.Base(f.layout.File))
	if target, err := filepath.EvalSymlinks(path); err == nil && f.followsLinks {
		return target
	}
	return path
}
