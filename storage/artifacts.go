package storage

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

// idDigits is how many hex digits of the SHA-256 make an id. An id is short so that a model can copy it.
const idDigits = 16

// Artifacts is a folder of files, each named by the hash of its content.
type Artifacts struct {
	dir string
	mu  sync.Mutex // mu keeps Prune from removing an old file that Put has just stored again.
}

// incomingDir returns the folder in which artifacts are written before they are renamed into place.
func (a *Artifacts) incomingDir() string { return filepath.Join(a.dir, "incoming") }

// Put stores all of r and syncs it. It never stores only a part. If r has more than limit bytes, it fails with
// ErrTooLarge.
func (a *Artifacts) Put(r io.Reader, limit int64) (id string, size int64, err error) {
	id, size, err = a.put(r, limit)
	if err != nil {
		return "", 0, fmt.Errorf("store an artifact: %w", err)
	}
	return id, size, nil
}

func (a *Artifacts) put(r io.Reader, limit int64) (id string, size int64, err error) {
	if err := os.MkdirAll(a.incomingDir(), 0o700); err != nil {
		return "", 0, err
	}
	temp, err := os.CreateTemp(a.incomingDir(), "")
	if err != nil {
		return "", 0, err
	}
	defer os.Remove(temp.Name())
	defer temp.Close()
	hash := sha256.New()
	// Reading one byte more than the limit shows whether r is too large. max guards against an overflow.
	limited := io.LimitReader(r, max(limit, limit+1))
	size, err = io.Copy(io.MultiWriter(temp, hash), limited)
	if err != nil {
		return "", 0, err
	}
	if size > limit {
		return "", 0, fmt.Errorf("%w: the limit is %s", ErrTooLarge, sizeText(limit))
	}
	if err := temp.Sync(); err != nil {
		return "", 0, err
	}
	id = hex.EncodeToString(hash.Sum(nil))[:idDigits]
	a.mu.Lock()
	defer a.mu.Unlock()
	if err := os.Rename(temp.Name(), filepath.Join(a.dir, id)); err != nil {
		return "", 0, err
	}
	// The parent folder is synced too, because the artifacts' folder may have been created just now.
	return id, size, errors.Join(syncDir(a.dir), syncDir(filepath.Dir(a.dir)))
}

// sizeText formats a size in MiB if it is a whole number of them, and otherwise in bytes.
func sizeText(bytes int64) string {
	if bytes > 0 && bytes%(1<<20) == 0 {
		return fmt.Sprintf("%d MiB", bytes>>20)
	}
	return fmt.Sprintf("%d bytes", bytes)
}

// Open opens an artifact for reading, or fails with ErrNoArtifact. The id may be untrusted.
func (a *Artifacts) Open(id string) (*os.File, error) {
	if !validID(id) {
		return nil, fmt.Errorf("%w: %.40q is not %d hex digits in lower case", ErrNoArtifact, id, idDigits)
	}
	f, err := os.Open(filepath.Join(a.dir, id))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w: %s", ErrNoArtifact, id)
	}
	return f, err
}

func validID(id string) bool {
	return len(id) == idDigits && strings.Trim(id, "0123456789abcdef") == ""
}

// Prune removes the artifacts that were written before the given time and whose ids are not in keep. It returns the
// number of bytes freed. Newer artifacts stay, because a live run may not have recorded their ids yet.
func (a *Artifacts) Prune(keep map[string]bool, before time.Time) (freed int64, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	entries, err := os.ReadDir(a.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return 0, fmt.Errorf("prune artifacts: %w", err)
	}
	for _, entry := range entries {
		if !validID(entry.Name()) || keep[entry.Name()] {
			continue
		}
		info, err := entry.Info()
		if err != nil || !info.ModTime().Before(before) {
			continue
		}
		if err := os.Remove(filepath.Join(a.dir, entry.Name())); err != nil {
			return freed, fmt.Errorf("prune artifacts: %w", err)
		}
		freed += info.Size()
	}
	return freed, nil
}
