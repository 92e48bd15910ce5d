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
	// compactStep bounds the memory that compaction takes.
	compactStep = 4 << 20
	// trimDelay is how long the pages that a transaction touched may stay resident.
	trimDelay = time.Second
)

// A file runs transactions on the bbolt file. The caller must not run update, compact and close at the same time.
type file struct {
	path        string
	releaseLock func()

	swap sync.RWMutex // swap guards db against compact and close.
	db   *bolt.DB     // db is nil once the file is closed.

	// On a damaged file, bbolt can panic in Begin while it holds its own lock. After that, any Begin, Rollback or Close
	// would block for ever. So transactions begin one at a time, and such a panic is kept in beginPanic.
	beginning  sync.Mutex
	beginPanic atomic.Pointer[error]

	unsafeToWrite error       // unsafeToWrite says why all further writes are refused. It is usually nil.
	trimDue       atomic.Bool // trimDue is set while the timer of trimSoon is running.
}

func (f *file) view(read func(*bolt.Tx) error) error {
	f.swap.RLock()
	defer f.swap.RUnlock()
	if f.db == nil {
		return ErrClosed
	}
	f.trimSoon()
	return f.wrapError("read", f.transact(false, read))
}

func (f *file) update(change func(*bolt.Tx) error) error {
	if err := f.writable(); err != nil {
		return err
	}
	f.trimSoon()
	txID := 0
	err := f.transact(true, func(tx *bolt.Tx) error {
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
	f.beginning.Lock()
	defer f.beginning.Unlock()
	if panicked := f.beginPanic.Load(); panicked != nil {
		return nil, *panicked
	}
	if panicked := recoverDamage(func() error { tx, err = f.db.Begin(writable); return nil }); panicked != nil {
		f.beginPanic.Store(&panicked)
		return nil, panicked
	}
	return tx, err
}

// tookEffect reports whether a transaction's changes are visible. They are if only its last sync failed.
func (f *file) tookEffect(txID int) (visible bool) {
	_ = f.view(func(tx *bolt.Tx) error {
		visible = tx.ID() == txID
		return nil
	})
	return visible
}

// writable returns nil if the file may be written, and otherwise the reason why not.
func (f *file) writable() error {
	if f.db == nil {
		return ErrClosed
	}
	return f.wrapError("write", f.unsafeToWrite)
}

// wrapError adds the file's name to an error, unless the request itself was wrong.
func (f *file) wrapError(verb string, err error) error {
	if err == nil || errors.Is(err, ErrNoRun) || errors.Is(err, ErrAmbiguous) {
		return err
	}
	// The error may name the temporary path under which the file was created, so that path is dropped.
	if onPath, ok := errors.AsType[*fs.PathError](err); ok && strings.HasPrefix(onPath.Path, f.path) {
		err = onPath.Err
	}
	return fmt.Errorf("%s the store %s: %w", verb, f.path, err)
}

func (f *file) compact() error {
	if err := f.writable(); err != nil {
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
	f.swap.Lock()
	f.db = db
	f.swap.Unlock()
	// If the rename is not synced, a power cut could lose it and all later commits, so writes must then stop.
	f.unsafeToWrite = syncDir(filepath.Dir(f.path))
	return f.wrapError("compact", errors.Join(f.unsafeToWrite, old.Close()))
}

func (f *file) close() error {
	f.swap.Lock()
	defer f.swap.Unlock()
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
	if f.trimDue.Swap(true) {
		return
	}
	time.AfterFunc(trimDelay, func() {
		f.swap.RLock()
		defer f.swap.RUnlock()
		f.trimDue.Store(false)
		if f.db != nil {
			_ = f.transact(false, dropResidentPages)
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
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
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
