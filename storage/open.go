package storage

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

const (
	formatVersion = 1

	// mapSize is how much of the file is mapped at first. It takes address space, and not memory. Until the file
	// outgrows it, no commit waits for a reader.
	mapSize = 256 << 20
	// growthStep is the step by which the file is extended. Each step costs one more sync.
	growthStep = 1 << 20
)

var (
	metaBucket   = []byte("meta")
	runsBucket   = []byte("runs")
	openBucket   = []byte("open")
	tracesBucket = []byte("traces")
	formatKey    = []byte("format")
)

// Lock keeps every other process from opening the store at path, until release is called. It fails with ErrLocked if
// one has it open.
func Lock(path string) (release func(), err error) {
	// bbolt's own lock is not enough, because it stays with a file that compaction has replaced.
	lock, err := os.OpenFile(path+".lock", os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	err = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if err == nil {
		return func() { unlock(lock) }, nil
	}
	unlock(lock)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, ErrLocked
	}
	return nil, err
}

func openFile(path string) (*file, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	release, err := Lock(path)
	if err != nil {
		return nil, err
	}
	db, err := openOrCreate(path)
	if err == nil {
		return &file{path: path, releaseLock: release, db: db}, nil
	}
	release()
	if errors.Is(err, syscall.EWOULDBLOCK) || errors.Is(err, bolterrors.ErrTimeout) {
		return nil, ErrLocked
	}
	return nil, err
}

// unlock releases the lock before it closes the file. Closing is not enough, because a memory mapping or a forked
// child may share the lock.
func unlock(f *os.File) {
	_ = syscall.Flock(int(f.Fd()), syscall.LOCK_UN)
	_ = f.Close()
}

func openOrCreate(path string) (*bolt.DB, error) {
	if err := os.RemoveAll(tempPathOf(path)); err != nil {
		return nil, err
	}
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return create(path)
	case err != nil:
		return nil, err
	case info.Size() == 0: // muster never leaves an empty file, because it renames a finished one into place.
		return nil, damaged("it is empty")
	}
	if err := checkFile(path, info.Size()); err != nil {
		return nil, err
	}
	return openBolt(path, openReadWrite)
}

func create(path string) (*bolt.DB, error) {
	db, err := createAtomically(path, func(db *bolt.DB) error { return db.Update(initialize) })
	if err != nil {
		return nil, err
	}
	dir := filepath.Dir(path)
	// The parent folder is synced too, because the store's folder may have been created just now.
	err = errors.Join(syncDir(dir), syncDir(filepath.Dir(dir)))
	if err != nil && !errors.Is(err, fs.ErrPermission) { // A folder that the user may not read cannot be synced.
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

func initialize(tx *bolt.Tx) error {
	for _, name := range [][]byte{metaBucket, runsBucket, openBucket, tracesBucket} {
		if _, err := tx.CreateBucket(name); err != nil {
			return err
		}
	}
	return tx.Bucket(metaBucket).Put(formatKey, []byte(strconv.Itoa(formatVersion)))
}

// checkFile checks a file in read-only mode, because opening it for writing could already change it.
func checkFile(path string, size int64) error {
	db, err := openBolt(path, openReadOnly)
	var errno syscall.Errno
	if errors.As(err, &errno) || errors.Is(err, bolterrors.ErrTimeout) {
		return err // These errors say nothing about what is in the file.
	}
	if err != nil {
		return damaged(err.Error())
	}
	defer db.Close()
	f := &file{db: db}
	return f.transact(readTx, func(tx *bolt.Tx) error {
		if tx.Size() > size {
			return damaged(fmt.Sprintf("it is cut short, at %d of %d bytes", size, tx.Size()))
		}
		return checkFormat(tx)
	})
}

func checkFormat(tx *bolt.Tx) error {
	version := 0
	if meta := tx.Bucket(metaBucket); meta != nil {
		version, _ = strconv.Atoi(string(meta.Get(formatKey)))
	}
	switch {
	case version > formatVersion:
		return fmt.Errorf("its format is %d, not %d: %w", version, formatVersion, ErrNewer)
	case version < 1:
		return damaged("it names no format")
	case tx.Bucket(runsBucket) == nil, tx.Bucket(openBucket) == nil, tx.Bucket(tracesBucket) == nil:
		return damaged("its list of runs is missing")
	}
	return nil
}

// lockWait is how long to wait for bbolt's lock. A child that was forked while the file was open shares that lock
// until it calls exec.
const lockWait = 2 * time.Second

// These are the values of the argument readOnly.
const (
	openReadWrite = false
	openReadOnly  = true
)

func openBolt(path string, readOnly bool) (db *bolt.DB, err error) {
	var opened *os.File
	err = recoverDamage(func() error {
		db, err = bolt.Open(path, 0o600, &bolt.Options{
			ReadOnly: readOnly, Timeout: lockWait, InitialMmapSize: mapSize, NoStatistics: true,
			OpenFile: func(name string, flag int, mode os.FileMode) (*os.File, error) {
				opened, err = os.OpenFile(name, flag, mode)
				return opened, err
			},
		})
		return err
	})
	if errors.Is(err, ErrDamaged) && opened != nil {
		unlock(opened) // bbolt panicked before it could release its lock.
	}
	if err != nil {
		return nil, err
	}
	db.AllocSize = growthStep
	return db, nil
}

// tempPathOf returns the path at which a new or compacted store is written before it is renamed to path.
func tempPathOf(path string) string { return path + ".new" }

// createAtomically fills a new database, syncs it, renames it to path and returns it open. The caller must sync the
// folder.
func createAtomically(path string, fill func(*bolt.DB) error) (*bolt.DB, error) {
	temp := tempPathOf(path)
	defer os.Remove(temp)
	db, err := openBolt(temp, openReadWrite)
	if err != nil {
		return nil, err
	}
	db.NoSync = true
	err = recoverDamage(func() error { return fill(db) })
	db.NoSync = false
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	if err := db.Sync(); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	if err := os.Rename(temp, path); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

func syncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}
