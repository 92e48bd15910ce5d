package workspace

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// Kind says who works in a slot. A slot keeps its kind, so that nothing an agent made can reach a check.
type Kind string

// The kinds of slot.
const (
	ForAgent   Kind = "agent"
	ForCheck   Kind = "check"
	ForInstall Kind = "install"
	ForUser    Kind = "user"
)

// tempFolderPrefix starts the name of a folder while it is being made or removed.
const tempFolderPrefix = ".slot-"

// Pool hands out workspaces and recycles them. It is safe for concurrent use, but only one process may have it open.
type Pool struct {
	// AgentFiles may be set before the pool is first used.
	AgentFiles AgentFiles

	repo *Repo
	dir  string

	mu      sync.Mutex // mu guards folders and their records.
	folders map[int]*slotFolder
}

// OpenPool opens or creates the pool in dir, which must be outside the checkout.
// Whatever else is in that folder is left alone.
func OpenPool(repo *Repo, dir string) (*Pool, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	dir, err = filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, err
	}
	p := &Pool{repo: repo, dir: dir, folders: map[int]*slotFolder{}}
	// The repository may have been moved since the existing workspaces were filled.
	if _, err := p.linkObjects(repo, ""); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if number, _ := strconv.Atoi(entry.Name()); number > 0 && entry.IsDir() {
			folder := p.newFolder(number)
			if record, ok := load[ownership](folder.file(recordFile)); ok {
				folder.record, p.folders[number] = record, folder
			} else if info, err := os.Lstat(folder.file(recordFile)); err == nil && info.Size() == 0 {
				// A power cut has emptied the record. An agent may have worked in this slot, so no check may use it.
				folder.record, p.folders[number] = ownership{Kind: ForAgent}, folder
			}
		}
	}
	return p, err
}

// Acquire returns the slot of that kind which owner already has, with its files untouched. Otherwise it returns
// a free or a new slot, which may hold anything until [Slot.Sync]. Ownership outlives the process.
func (p *Pool) Acquire(kind Kind, owner string) (*Slot, error) {
	if owner == "" {
		return nil, errors.New("a workspace needs an owner")
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if folder := p.existing(kind, owner); folder != nil {
		return p.assign(folder, owner)
	}
	folder, err := p.create(ownership{Kind: kind, Owner: owner})
	if err != nil {
		return nil, fmt.Errorf("create a workspace in %s: %w", p.dir, err)
	}
	return p.assign(folder, owner)
}

// WouldExceed reports whether [Pool.Acquire] would make the pool hold more than limit slots of a kind.
func (p *Pool) WouldExceed(limit int, kind Kind, owner string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	count := 0
	for _, folder := range p.folders {
		if folder.record.Kind == kind {
			count++
		}
	}
	return count >= limit && p.existing(kind, owner) == nil
}

// existing returns the owner's slot, or else the free slot with the lowest number, or nil.
func (p *Pool) existing(kind Kind, owner string) *slotFolder {
	for _, wanted := range []ownership{{Kind: kind, Owner: owner}, {Kind: kind}} {
		for _, number := range slices.Sorted(maps.Keys(p.folders)) {
			folder := p.folders[number]
			// A free slot whose folders cannot be repaired is passed over.
			if folder.record == wanted && (wanted.Owner != "" || folder.ensureFolders() == nil) {
				return folder
			}
		}
	}
	return nil
}

// assign gives a folder to an owner. The caller holds p.mu.
func (p *Pool) assign(folder *slotFolder, owner string) (*Slot, error) {
	if err := folder.ensureFolders(); err != nil {
		return nil, err
	}
	if folder.record.Owner != owner {
		if err := folder.setOwner(owner); err != nil {
			return nil, err
		}
	}
	return &Slot{
		Number:       folder.number,
		ID:           folder.id,
		Dir:          folder.file(workFolder),
		Tmp:          folder.file(tmpFolder),
		Scratch:      folder.file(scratchFolder),
		SandboxState: folder.file(sandboxFolder),
		pool:         p,
		folder:       folder,
		owner:        folder.record,
	}, nil
}

// create makes a slot's folder. The folder gets its number only once it has a record, so a numbered folder without a
// record is not muster's.
func (p *Pool) create(record ownership) (*slotFolder, error) {
	folder := p.newFolder(1)
	for p.folders[folder.number] != nil || exists(folder.dir) {
		folder = p.newFolder(folder.number + 1)
	}
	folder.record = record
	draft, err := os.MkdirTemp(p.dir, tempFolderPrefix)
	if err != nil {
		return nil, err
	}
	if err := saveState(filepath.Join(draft, recordFile), folder.record.Kind, folder.record); err != nil {
		return nil, err
	}
	if err := os.Rename(draft, folder.dir); err != nil {
		return nil, err
	}
	p.folders[folder.number] = folder
	if folder.record.Kind == ForUser {
		return folder, syncPath(p.dir)
	}
	return folder, nil
}

func (p *Pool) newFolder(number int) *slotFolder {
	return &slotFolder{id: rand.Text(), number: number, dir: filepath.Join(p.dir, strconv.Itoa(number))}
}

// SlotInfo describes a slot.
type SlotInfo struct {
	Number int
	Kind   Kind
	Owner  string // Owner is empty if the slot is free.
	Dir    string // Dir is the path of the slot's checkout.
}

// List describes the slots in the order of their numbers.
func (p *Pool) List() []SlotInfo {
	p.mu.Lock()
	defer p.mu.Unlock()
	var slots []SlotInfo
	for _, number := range slices.Sorted(maps.Keys(p.folders)) {
		f := p.folders[number]
		slots = append(slots, SlotInfo{Number: number, Kind: f.record.Kind, Owner: f.record.Owner, Dir: f.file(workFolder)})
	}
	return slots
}

// Size walks the slot and adds up the bytes of its files.
func (s SlotInfo) Size() int64 { return sizeOf(filepath.Dir(s.Dir)) }

// sizeOf adds up the bytes of the files below a folder. It skips what it cannot read.
func sizeOf(dir string) (size int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			if info, err := entry.Info(); err == nil {
				size += info.Size()
			}
		}
		return nil
	})
	return size
}

// RemoveFree deletes the slots that have no owner, and the installs that no other slot uses.
// It returns the number of slots and the bytes that it freed.
func (p *Pool) RemoveFree() (slots int, bytes int64, err error) {
	slots, err = p.setAsideFree()
	err = errors.Join(err, p.setAsideInstalls(0))
	bytes, removeErr := p.removeSetAside()
	return slots, bytes, errors.Join(err, removeErr)
}

func (p *Pool) setAsideFree() (slots int, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for number, folder := range p.folders {
		if folder.record.Owner != "" || !isFolder(folder.dir) {
			continue
		}
		if err := p.setAside(folder.dir); err != nil {
			return slots, err
		}
		delete(p.folders, number)
		slots++
	}
	return slots, nil
}

// setAside takes a folder out of use at once, so that it can be removed without holding the pool's lock.
func (p *Pool) setAside(dir string) error {
	aside, err := os.MkdirTemp(p.dir, tempFolderPrefix)
	if err != nil {
		return err
	}
	return os.Rename(dir, filepath.Join(aside, "old"))
}

// removeSetAside removes the folders that were set aside, and those that a crash left unfinished.
func (p *Pool) removeSetAside() (bytes int64, err error) {
	p.mu.Lock()
	entries, err := os.ReadDir(p.dir)
	p.mu.Unlock()
	var freed atomic.Int64
	var removing errgroup.Group
	removing.SetLimit(16) // A removal mostly waits for the disk, so many can run at once.
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), tempFolderPrefix) {
			removing.Go(func() error {
				dir := filepath.Join(p.dir, entry.Name())
				freed.Add(sizeOf(dir))
				return removeAll(dir)
			})
		}
	}
	err = errors.Join(err, removing.Wait())
	return freed.Load(), err
}
