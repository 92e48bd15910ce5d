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
	dir      string
	renaming sync.Mutex // renaming keeps Prune from removing a file that Put has just renewed.
}

// incoming returns the folder in which artifacts are written before they are renamed into place.
func (a *Artifacts) incoming() string { return filepath.Join(a.dir, "incoming") }

// Put stores all of r and syncs it, or else stores nothing. If r has more than limit bytes, it fails with ErrTooLarge.
func (a *Artifacts) Put(r io.Reader, limit int64) (id string, size int64, err error) {
	id, size, err = a.put(r, limit)
	if err != nil {
		return "", 0, fmt.Errorf("store an artifact: %w", err)
	}
	return id, size, nil
}

func (a *Artifacts) put(r io.Reader, limit int64) (id string, size int64, err error) {
	if err := os.MkdirAll(a.incoming(), 0o700); err != nil {
		return "", 0, err
	}
	temp, err := os.CreateTemp(a.incoming(), "")
	if err != nil {
		return "", 0, err
	}
	defer os.Remove(temp.Name())
	defer temp.Close()
	hash := sha256.New()
	// One byte more than the limit shows that r is too large. max guards against an overflow.
	size, err = io.Copy(io.MultiWriter(temp, hash), io.LimitReader(r, max(limit, limit+1)))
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
	a.renaming.Lock()
	defer a.renaming.Unlock()
	if err := os.Rename(temp.Name(), filepath.Join(a.dir, id)); err != nil {
		return "", 0, err
	}
	return id, size, errors.Join(syncDir(a.dir), syncDir(filepath.Dir(a.dir)))
}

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

// Prune removes the artifacts that are not in keep, and returns the bytes freed. It keeps those stored
// since a time, because a live run may not yet have recorded one that it has put.
func (a *Artifacts) Prune(keep map[string]bool, since time.Time) (freed int64, err error) {
	a.renaming.Lock()
	defer a.renaming.Unlock()
	entries, err := os.ReadDir(a.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return 0, fmt.Errorf("prune artifacts: %w", err)
	}
	for _, entry := range entries {
		if !validID(entry.Name()) || keep[entry.Name()] {
			continue
		}
		info, err := entry.Info()
		if err != nil || !info.ModTime().Before(since) {
			continue
		}
		if err := os.Remove(filepath.Join(a.dir, entry.Name())); err != nil {
			return freed, fmt.Errorf("prune artifacts: %w", err)
		}
		freed += info.Size()
	}
	return freed, nil
}
