package storage

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	bolt "go.etcd.io/bbolt"
)

const (
	// compactStep is how many bytes compaction copies in one transaction, which bounds the memory that it takes.
	compactStep = 4 << 20
	// trimDelay is how long the pages that a transaction touched may stay resident.
	trimDelay = time.Second
)

// These are the values of the argument writable of begin and transact.
const (
	readTx  = false
	writeTx = true
)

// A file runs transactions on the bbolt file. The caller must not run update, compact and close at the same time.
type file struct {
	path        string
	releaseLock func()

	dbMu sync.RWMutex // dbMu guards db against compact and close.
	db   *bolt.DB     // db is nil once the file is closed.

	// On a damaged file, bbolt can panic in Begin while it holds its own lock. After that, any Begin, Rollback or Close
	// would block for ever. So transactions begin one at a time, and such a panic is kept in beginPanic.
	beginMu    sync.Mutex
	beginPanic atomic.Pointer[error]

	unsafeToWrite error       // unsafeToWrite says why all further writes are refused. It is usually nil.
	trimScheduled atomic.Bool // trimScheduled is set while the timer of trimSoon is running.
}

// view runs read in a read-only transaction.
func (f *file) view(read func(*bolt.Tx) error) error {
	f.dbMu.RLock()
	defer f.dbMu.RUnlock()
	if f.db == nil {
		return ErrClosed
	}
	f.trimSoon()
	return f.wrapError("read", f.transact(readTx, read))
}

// update runs change in a transaction, and commits it. If the file turns out to be damaged, or a change is visible
// although its commit failed, all later writes are refused.
func (f *file) update(change func(*bolt.Tx) error) error {
	if err := f.checkWritable(); err != nil {
		return err
	}
	f.trimSoon()
	txID := 0
	err := f.transact(writeTx, func(tx *bolt.Tx) error {
		txID = tx.ID()
		if err := change(tx); err != nil {
			return err
		}
		return tx.Commit()
	})
	if errors.Is(err, ErrDamaged) {
		f.unsafeToWrite = err
	} else if err != nil && f.tookEffect(txID) {
		f.unsafeToWrite = fmt.Errorf("the disk did not confirm a write, so restart muster: %w", err)
		err = f.unsafeToWrite
	}
	return f.wrapError("write", err)
}

func (f *file) begin(writable bool) (tx *bolt.Tx, err error) {
	f.beginMu.Lock()
	defer f.beginMu.Unlock()
	if panicked := f.beginPanic.Load(); panicked != nil {
		return nil, *panicked
	}
	panicked := recoverDamage(func() error {
		tx, err = f.db.Begin(writable)
		return nil
	})
	if panicked != nil {
		f.beginPanic.Store(&panicked)
		return nil, panicked
	}
	return tx, err
}

// tookEffect reports whether the changes of a failed transaction are visible to readers. That happens when only the
// transaction's last sync failed.
func (f *file) tookEffect(txID int) (visible bool) {
	_ = f.view(func(tx *bolt.Tx) error {
		visible = tx.ID() == txID
		return nil
	})
	return visible
}

// checkWritable returns nil if the file may be written, and otherwise the reason why not.
func (f *file) checkWritable() error {
	if f.db == nil {
		return ErrClosed
	}
	return f.wrapError("write", f.unsafeToWrite)
}

// wrapError adds the verb and the file's name to an error. It leaves ErrNoRun and ErrAmbiguous as they are, because
// they are about the run that was asked for, and not about the file.
func (f *file) wrapError(verb string, err error) error {
	if err == nil || errors.Is(err, ErrNoRun) || errors.Is(err, ErrAmbiguous) {
		return err
	}
	// The error may name the temporary path under which the file was created, so that path is dropped.
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok && strings.HasPrefix(pathErr.Path, f.path) {
		err = pathErr.Err
	}
	return fmt.Errorf("%s the store %s: %w", verb, f.path, err)
}

func (f *file) compact() error {
	if err := f.checkWritable(); err != nil {
		return err
	}
	// bolt.Compact begins its own transaction, without the guards of f.begin. An empty one tests that this is safe.
	if err := f.view(func(*bolt.Tx) error { return nil }); err != nil {
		return err
	}
	old := f.db
	db, err := createAtomically(f.path, func(db *bolt.DB) error { return bolt.Compact(db, old, compactStep) })
	if err != nil {
		return f.wrapError("compact", err)
	}
	f.dbMu.Lock()
	f.db = db
	f.dbMu.Unlock()
	// If the rename is not synced, a power cut could lose it and all later commits, so writes must then stop.
	f.unsafeToWrite = syncDir(filepath.Dir(f.path))
	return f.wrapError("compact", errors.Join(f.unsafeToWrite, old.Close()))
}

func (f *file) close() error {
	f.dbMu.Lock()
	defer f.dbMu.Unlock()
	defer f.releaseLock()
	db := f.db
	f.db = nil
	if panicked := f.beginPanic.Load(); panicked != nil {
		return f.wrapError("close", *panicked)
	}
	return f.wrapError("close", db.Close())
}

// trimSoon schedules the release of the file's mapped pages, so that a large file that was read does not count as the
// process's memory.
func (f *file) trimSoon() {
	if f.trimScheduled.Swap(true) {
		return
	}
	time.AfterFunc(trimDelay, func() {
		f.dbMu.RLock()
		defer f.dbMu.RUnlock()
		f.trimScheduled.Store(false)
		if f.db != nil {
			_ = f.transact(readTx, dropResidentPages)
		}
	})
}

// transact runs fn in a transaction, which is rolled back unless fn commits it. bbolt's own Update
// reads the file again to roll back, and on a damaged one would panic with its lock held.
func (f *file) transact(writable bool, fn func(*bolt.Tx) error) error {
	return recoverDamage(func() error {
		tx, err := f.begin(writable)
		if err != nil {
			return err
		}
		defer func() {
			if f.beginPanic.Load() == nil {
				_ = tx.Rollback()
			}
		}()
		return fn(tx)
	})
}

// recoverDamage turns a panic or a memory fault into ErrDamaged. That is how bbolt fails on a damaged page.
func recoverDamage(fn func() error) (err error) {
	previous := debug.SetPanicOnFault(true)
	defer debug.SetPanicOnFault(previous)
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case runtime.Error:
			err = damaged("a page is missing or makes no sense")
		default:
			err = damaged(fmt.Sprint(cause))
		}
	}()
	return fn()
}

func damaged(cause string) error { return fmt.Errorf("%w (%s)", ErrDamaged, cause) }
