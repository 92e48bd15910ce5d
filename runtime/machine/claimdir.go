package machine

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// ownerPrefix starts the name of the file that a daemon keeps locked for as long as it lives.
const ownerPrefix = "owner-"

// claimDir is the folder that holds every daemon's claims for one kind of slot.
type claimDir struct {
	path      string
	owner     string // owner is the random id of this daemon.
	ownerLock *os.File
}

func newClaimDir(path string) *claimDir { return &claimDir{path: path, owner: rand.Text()} }

// lock keeps all other daemons out of the folder until unlock is called. The other methods, except close, need this
// lock.
func (d *claimDir) lock() (unlock func(), err error) {
	if err := os.MkdirAll(d.path, 0o700); err != nil {
		return nil, err
	}
	folder, err := openLocked(d.path, os.O_RDONLY, syscall.LOCK_EX)
	if err != nil {
		return nil, err
	}
	if err := d.lockOwnerFile(); err != nil {
		closeLocked(folder)
		return nil, err
	}
	return func() { closeLocked(folder) }, nil
}

// lockOwnerFile creates and locks this daemon's owner file, unless that is there already.
func (d *claimDir) lockOwnerFile() (err error) {
	path := filepath.Join(d.path, ownerPrefix+d.owner)
	if _, err := os.Stat(path); err == nil && d.ownerLock != nil {
		return nil
	}
	d.close()
	d.ownerLock, err = openLocked(path, os.O_RDONLY|os.O_CREATE, syscall.LOCK_EX)
	return err
}

// close removes this daemon's owner file, so that its claims no longer count. It does not need the folder's lock.
func (d *claimDir) close() {
	if d.ownerLock != nil {
		_ = os.Remove(d.ownerLock.Name()) // If this fails, another daemon removes the file.
		closeLocked(d.ownerLock)
		d.ownerLock = nil
	}
}

// claims returns the claims of the daemons that are alive, and removes the files of the others.
func (d *claimDir) claims() []claim {
	entries, _ := os.ReadDir(d.path) // If the folder cannot be read, there are no claims.
	alive := map[string]bool{}
	for _, entry := range entries {
		if owner, ok := strings.CutPrefix(entry.Name(), ownerPrefix); ok {
			alive[owner] = owner == d.owner || d.isLocked(entry.Name())
		}
	}
	var claims []claim
	for _, entry := range entries {
		c, isClaim := parseClaim(entry.Name())
		if isClaim && alive[c.owner] {
			claims = append(claims, c)
			continue
		}
		isLiveOwnerFile := alive[strings.TrimPrefix(entry.Name(), ownerPrefix)]
		if !isLiveOwnerFile {
			_ = os.Remove(filepath.Join(d.path, entry.Name())) // If this fails, the file is ignored again next time.
		}
	}
	return claims
}

// isLocked reports whether another daemon holds the lock on an owner file. It also returns true if the file exists and
// cannot be tested, so that the claims of a living daemon are never removed.
func (d *claimDir) isLocked(name string) bool {
	file, err := openLocked(filepath.Join(d.path, name), os.O_RDONLY, syscall.LOCK_SH|syscall.LOCK_NB)
	if err == nil {
		closeLocked(file)
	}
	return err != nil && !errors.Is(err, fs.ErrNotExist)
}

func (d *claimDir) add(c claim) error { return os.WriteFile(d.file(c), nil, 0o600) }

func (d *claimDir) replace(old, c claim) error { return os.Rename(d.file(old), d.file(c)) }

func (d *claimDir) remove(c claim) error { return os.Remove(d.file(c)) }

func (d *claimDir) file(c claim) string { return filepath.Join(d.path, c.fileName()) }

// openLocked opens a file with os.OpenFile's flag, and locks it with flock's operation.
func openLocked(path string, flag, operation int) (*os.File, error) {
	file, err := os.OpenFile(path, flag, 0o600)
	if err != nil {
		return nil, err
	}
	for {
		err = syscall.Flock(int(file.Fd()), operation)
		if err == nil {
			return file, nil
		}
		if !errors.Is(err, syscall.EINTR) {
			return nil, errors.Join(err, file.Close())
		}
	}
}

// closeLocked unlocks a file before it closes it, because a child that is being forked shares the lock.
func closeLocked(file *os.File) {
	_ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN)
	_ = file.Close()
}
