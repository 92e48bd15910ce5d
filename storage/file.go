package storage

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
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

// A file runs transactions on the bbolt file. The caller sees to it that update, compact and
// close run one at a time.
type file struct {
	path string
	lock *os.File

	swap sync.RWMutex // guards db against compact and close
	db   *bolt.DB     // nil once closed

	// On a damaged file bbolt can panic in Begin with its lock held. From then on, to begin,
	// end or close anything would wait for ever. So one begins at a time, and its panic is kept.
	beginning sync.Mutex
	wedged    atomic.Pointer[error]

	unsafeToWrite error
	trimDue       atomic.Bool
}

func (f *file) view(read func(*bolt.Tx) error) error {
	f.swap.RLock()
	defer f.swap.RUnlock()
	if f.db == nil {
		return ErrClosed
	}
	f.trimSoon()
	return f.explain("read", f.transact(false, read))
}

func (f *file) update(change func(*bolt.Tx) error) error {
	if err := f.writable(); err != nil {
		return err
	}
	f.trimSoon()
	id := 0
	err := f.transact(true, func(tx *bolt.Tx) error {
		id = tx.ID()
		if err := change(tx); err != nil {
			return err
		}
		return tx.Commit()
	})
	if errors.Is(err, ErrDamaged) {
		f.unsafeToWrite = err
	} else if err != nil && f.shows(id) {
		f.unsafeToWrite = fmt.Errorf("the disk did not confirm a write, so restart muster: %w", err)
		err = f.unsafeToWrite
	}
	return f.explain("write", err)
}

func (f *file) begin(writable bool) (tx *bolt.Tx, err error) {
	f.beginning.Lock()
	defer f.beginning.Unlock()
	if panicked := f.wedged.Load(); panicked != nil {
		return nil, *panicked
	}
	if panicked := guard(func() error { tx, err = f.db.Begin(writable); return nil }); panicked != nil {
		f.wedged.Store(&panicked)
		return nil, panicked
	}
	return tx, err
}

// shows reports whether a transaction took effect, as one that failed at its last sync has.
func (f *file) shows(id int) (shown bool) {
	_ = f.view(func(tx *bolt.Tx) error {
		shown = tx.ID() == id
		return nil
	})
	return shown
}

func (f *file) writable() error {
	if f.db == nil {
		return ErrClosed
	}
	return f.explain("write", f.unsafeToWrite)
}

// explain names the file in an error, unless the fault is in the request.
func (f *file) explain(verb string, err error) error {
	if err == nil || errors.Is(err, ErrNoRun) || errors.Is(err, ErrAmbiguous) {
		return err
	}
	// The system knows the file by the name that it was made under, which is gone.
	if onPath, ok := errors.AsType[*fs.PathError](err); ok && strings.HasPrefix(onPath.Path, f.path) {
		err = onPath.Err
	}
	return fmt.Errorf("%s the store %s: %w", verb, f.path, err)
}

func (f *file) compact() error {
	if err := f.writable(); err != nil {
		return err
	}
	if err := f.view(func(*bolt.Tx) error { return nil }); err != nil { // Compact does not go through begin
		return err
	}
	old := f.db
	db, err := install(f.path, func(db *bolt.DB) error { return bolt.Compact(db, old, compactStep) })
	if err != nil {
		return f.explain("compact", err)
	}
	f.swap.Lock()
	f.db = db
	f.swap.Unlock()
	// If the rename might not outlast a power cut, neither would later commits.
	f.unsafeToWrite = syncDir(filepath.Dir(f.path))
	return f.explain("compact", errors.Join(f.unsafeToWrite, old.Close()))
}

func (f *file) close() error {
	f.swap.Lock()
	defer f.swap.Unlock()
	defer unlock(f.lock)
	db := f.db
	f.db = nil
	if panicked := f.wedged.Load(); panicked != nil {
		return f.explain("close", *panicked)
	}
	return f.explain("close", db.Close())
}

// trimSoon keeps a large file that was read through from counting as the process's memory.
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
	return guard(func() error {
		tx, err := f.begin(writable)
		if err != nil {
			return err
		}
		defer func() {
			if f.wedged.Load() == nil {
				_ = tx.Rollback()
			}
		}()
		return fn(tx)
	})
}

// guard turns a panic or a memory fault, which is how bbolt meets a damaged page, into ErrDamaged.
func guard(fn func() error) (err error) {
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
