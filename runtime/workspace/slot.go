package workspace

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/muster/muster/runtime/core"
)

// These are the main entries of a slot's folder. It also has the records of each [Step], and an index for each
// submodule. An agent may write in these subfolders, but the files are muster's own.
const (
	workFolder    = "work"
	tmpFolder     = "tmp"
	scratchFolder = "scratch"
	sandboxFolder = "sandbox"

	recordFile     = "record"     // It holds the slot's kind and owner.
	syncedFile     = "synced"     // It describes the owner's last Sync, if that finished.
	indexFile      = "index"      // It lists the tracked files as that Sync left them.
	conversionFile = "conversion" // It holds a digest of the settings with which git wrote those files.
	checkpointFile = "checkpoint" // It is an index of the files from before the step that is running.
	copiedFile     = "copied"     // It lists the files that Copy brought.
	teardownFile   = "teardown"   // It holds the teardown that is still to be run.
	unreadableFile = "unreadable" // It lists the paths that the last snapshot could not read.
)

// ErrReleased means that a slot was used after its release.
var ErrReleased = errors.New("the workspace was released")

// Slot is a workspace while one owner has it. Its folders stay in place for as long as the slot exists.
type Slot struct {
	// Number is small, starts at 1, and is unique in the pool. Processes get it as the variable MUSTER_SLOT.
	Number int
	// ID distinguishes the slot from a removed one that had the same number and folder. It is not stored, so the next
	// process gives the slot another.
	ID string
	// Dir is the checkout.
	Dir string
	// Tmp holds the temporary files of the slot's processes.
	Tmp string
	// Scratch is for the owner's own files.
	Scratch string
	// SandboxState is for the sandbox's private home and caches.
	SandboxState string

	pool   *Pool
	folder *slotFolder
	owner  ownership

	// pristineLayout is the layout of the last Sync while the slot is [Slot.Pristine], and is nil otherwise.
	// It is guarded by folder.mu.
	pristineLayout *layout
	// watch is set while a step runs in a pristine slot. It is guarded by folder.mu.
	watch *readWatch
}

// ownership is the content of a slot's record. Owner is empty while the slot is free.
type ownership struct {
	Kind  Kind
	Owner string
}

// slotFolder is a slot's folder, whoever owns it.
type slotFolder struct {
	id     string
	number int
	dir    string
	mu     sync.Mutex // mu is held while the files are worked on. It is taken before the pool's lock.

	// These are guarded by the pool's lock.
	record         ownership
	claimedInstall string // claimedInstall names the Install that the slot last looked up, which must not be removed.
}

func (f *slotFolder) file(name string) string { return filepath.Join(f.dir, name) }

// lastSync returns the record of the owner's last Sync, and false if none has finished.
func (f *slotFolder) lastSync() (syncRecord, bool) { return load[syncRecord](f.file(syncedFile)) }

// lastCopy returns the record of the last Copy. It is the zero value if there was none.
func (f *slotFolder) lastCopy() copyRecord {
	record, _ := load[copyRecord](f.file(copiedFile))
	return record
}

// setOwner stores the slot's new owner. An empty owner frees the slot. The caller holds the pool's lock.
func (f *slotFolder) setOwner(owner string) error {
	// With these records, the next owner's Sync could take the last owner's files for its own work.
	if err := f.removeRecords(syncedFile, checkpointFile); err != nil {
		return err
	}
	next := ownership{Kind: f.record.Kind, Owner: owner}
	if err := saveState(f.file(recordFile), next.Kind, next); err != nil {
		return err
	}
	f.record = next
	return nil
}

// saveState stores who owns a slot, or what it was filled with. Only a person's slot waits for the disk here, because
// a person may save an edit at any moment. An agent's slot waits at each snapshot, and a check's holds no work.
func saveState[T any](path string, kind Kind, value T) error {
	if kind == ForUser {
		return save(path, value)
	}
	return saveUnsynced(path, value)
}

// flushState waits until the disk has what [saveState] stored.
func (f *slotFolder) flushState() error {
	var syncing errgroup.Group
	for _, path := range []string{f.file(recordFile), f.file(syncedFile), f.dir, filepath.Dir(f.dir)} {
		syncing.Go(func() error { return syncPath(path) })
	}
	return syncing.Wait()
}

// removeRecords removes the named files from the slot's folder. A file that does not exist is not an error.
func (f *slotFolder) removeRecords(names ...string) (err error) {
	for _, name := range names {
		err = errors.Join(err, os.RemoveAll(f.file(name)))
	}
	return err
}

// ensureFolders makes the folders that are missing, and refuses anything else in their place.
func (f *slotFolder) ensureFolders() error {
	for _, name := range []string{".", workFolder, tmpFolder, scratchFolder} {
		dir := f.file(name)
		if isFolder(dir) {
			continue
		}
		if exists(dir) {
			return fmt.Errorf("%s is not the folder that muster made: move it away", dir)
		}
		if err := os.Mkdir(dir, 0o700); err != nil {
			return err
		}
		// A checkout that was lost must not be taken for one in which the agent deleted every file.
		if name == workFolder {
			if err := f.removeRecords(syncedFile); err != nil {
				return err
			}
		}
	}
	return nil
}

// withLock runs work while nothing else works on the slot, provided that the owner still has it. An error starts with
// verb, as in "fill workspace 3".
func (s *Slot) withLock(verb string, work func() error) error {
	s.folder.mu.Lock()
	defer s.folder.mu.Unlock()
	describe := func(err error) error { return fmt.Errorf("%s workspace %d: %w", verb, s.Number, err) }
	if !s.stillOwned() {
		return describe(ErrReleased)
	}
	if err := s.folder.ensureFolders(); err != nil {
		return describe(err)
	}
	if err := work(); err != nil {
		return describe(err)
	}
	return nil
}

// stillOwned reports whether the slot still belongs to the owner that acquired it.
func (s *Slot) stillOwned() bool {
	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	return s.folder.record == s.owner
}

// MarkUsed says that an agent, a check or a person is about to work in the slot. From then on [Slot.Sync] keeps
// the files that git ignores, and what a step makes is not passed on to the next owner.
func (s *Slot) MarkUsed() {
	s.folder.mu.Lock()
	defer s.folder.mu.Unlock()
	s.pristineLayout = nil
}

// Pristine reports whether the slot holds nothing but a commit's files and what the install and setup steps made.
func (s *Slot) Pristine() bool {
	s.folder.mu.Lock()
	defer s.folder.mu.Unlock()
	return s.pristineLayout != nil
}

// Release frees the slot. The checkout stays, to be recycled, and so does what setup put in Tmp. The exception is a
// checkout with files that the last snapshot could not read, which is moved to where work is kept. Release is safe to
// repeat.
func (s *Slot) Release() error {
	s.folder.mu.Lock()
	defer s.folder.mu.Unlock()
	if !s.stillOwned() {
		return nil
	}
	if !isFolder(s.folder.dir) {
		return fmt.Errorf("release workspace %d: %s is not the folder that muster made", s.Number, s.folder.dir)
	}
	if exists(s.folder.file(unreadableFile)) {
		if err := s.leftOut().moveCheckoutToKept(); err != nil {
			return err
		}
	}
	madeBySetup := s.folder.step(SetupStep).Tmp
	err := errors.Join(emptyFolder(s.Tmp, madeBySetup...), emptyFolder(s.Scratch))
	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	return errors.Join(err, s.folder.setOwner(""))
}

// EmptyTmp removes everything from Tmp, including what setup put there.
func (s *Slot) EmptyTmp() error {
	return s.withLock("empty the temporary folder of", func() error { return emptyFolder(s.Tmp) })
}

// OpenRoot opens the checkout so that neither ".." nor a link leads out of it. The caller closes it.
func (s *Slot) OpenRoot() (root *os.Root, err error) {
	err = s.withLock("open", func() error {
		root, err = os.OpenRoot(s.Dir)
		return err
	})
	return root, err
}

// Teardown is a teardown command that a slot is waiting for, with the run that it belongs to.
type Teardown struct {
	Trace core.TraceID
	// Environment is a [core.Environment] as JSON.
	Environment []byte
}

// ExpectTeardown records a teardown before setup runs, so that it is not lost if muster crashes.
func (s *Slot) ExpectTeardown(t Teardown) error { return save(s.folder.file(teardownFile), t) }

// PendingTeardown returns the teardown that has yet to be run, if there is one.
func (s *Slot) PendingTeardown() (Teardown, bool) { return load[Teardown](s.folder.file(teardownFile)) }

// FinishTeardown records that the teardown has run, so that the slot's next owner runs setup again.
func (s *Slot) FinishTeardown() error {
	return s.withLock("record the teardown of", func() error {
		return errors.Join(s.folder.invalidate(SetupStep), s.folder.removeRecords(teardownFile))
	})
}
