package workspace

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
)

// What a slot's folder holds. Only the three folders may be opened to an agent.
const (
	workFolder    = "work"
	tmpFolder     = "tmp"
	scratchFolder = "scratch"

	recordFile     = "record"     // kind and owner
	syncedFile     = "synced"     // the last Sync, if it finished
	indexFile      = "index"      // the files as that Sync left them
	stampFile      = "stamp"      // the last setup
	madeFile       = "made"       // the untracked files as that setup left them
	byproductsFile = "byproducts" // those of them that git does not ignore
	copiedFile     = "copied"     // what Copy brought
)

// ErrReleased means that a slot was used after its release.
var ErrReleased = errors.New("the workspace was released")

// Slot is a workspace on loan to one owner. Its folders stay in place for as long as the slot exists.
type Slot struct {
	// Number is MUSTER_SLOT: small, from 1, and no other slot's.
	Number int
	// Dir is the checkout.
	Dir string
	// Tmp is the slot's TMPDIR.
	Tmp string
	// Scratch is for the owner's own files, beside the checkout.
	Scratch string

	pool  *Pool
	place *place
	lease record

	beforeSetup []string // the new files that were there when setup was last found to be needed
}

type record struct {
	Kind  Kind
	Owner string
}

// place is a slot's folder, whoever owns it.
type place struct {
	number int
	dir    string
	record record
	busy   sync.Mutex // held while the files are worked on; taken before the pool's lock
}

func (p *place) file(name string) string { return filepath.Join(p.dir, name) }

func (p *place) setOwner(owner string) error {
	if err := os.RemoveAll(p.file(syncedFile)); err != nil {
		return err
	}
	next := record{p.record.Kind, owner}
	if err := save(p.file(recordFile), next); err != nil {
		return err
	}
	p.record = next
	return nil
}

// checkShape makes the folders that are missing, and refuses anything else in their place.
func (p *place) checkShape() error {
	for _, name := range []string{".", workFolder, tmpFolder, scratchFolder} {
		dir := p.file(name)
		if isFolder(dir) {
			continue
		}
		if exists(dir) {
			return fmt.Errorf("%s is not the folder that muster made: move it away", dir)
		}
		if err := os.Mkdir(dir, 0o700); err != nil {
			return err
		}
		if name == workFolder { // an empty checkout must not pass for one whose files were deleted
			if err := os.RemoveAll(p.file(syncedFile)); err != nil {
				return err
			}
		}
	}
	return nil
}

// use runs work while nothing else works on the slot, provided that it is still the owner's and sound.
func (s *Slot) use(what string, work func() error) error {
	s.place.busy.Lock()
	defer s.place.busy.Unlock()
	err := ErrReleased
	if s.held() {
		err = s.place.checkShape()
		if err == nil {
			err = work()
		}
	}
	if err != nil {
		return fmt.Errorf("%s workspace %d: %w", what, s.Number, err)
	}
	return nil
}

func (s *Slot) held() bool {
	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	return s.place.record == s.lease
}

// Release frees the slot and empties Tmp and Scratch. The checkout stays, to be recycled.
// It is safe to repeat.
func (s *Slot) Release() error {
	s.place.busy.Lock()
	defer s.place.busy.Unlock()
	if !s.held() {
		return nil
	}
	if !isFolder(s.place.dir) {
		return fmt.Errorf("release workspace %d: %s is not the folder that muster made", s.Number, s.place.dir)
	}
	err := errors.Join(emptyFolder(s.Tmp), emptyFolder(s.Scratch))
	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	return errors.Join(err, s.place.setOwner(""))
}

// OpenRoot opens the checkout so that neither ".." nor a link leads out of it. The caller closes it.
func (s *Slot) OpenRoot() (root *os.Root, err error) {
	err = s.use("open", func() error {
		root, err = os.OpenRoot(s.Dir)
		return err
	})
	return root, err
}
