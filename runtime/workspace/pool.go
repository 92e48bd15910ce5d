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

	mu      sync.Mutex          // mu guards folders and their records.
	folders map[int]*slotFolder // The key is the slot's number.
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
	if _, err := p.linkObjects(repo, topLevelPath); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if number, _ := strconv.Atoi(entry.Name()); number > 0 && entry.IsDir() {
			p.loadFolder(number)
		}
	}
	return p, err
}

// loadFolder adds the slot with a number to the pool. It skips a folder that has no record, which is not muster's. It
// also skips one whose record cannot be read, unless the record is an empty file.
func (p *Pool) loadFolder(number int) {
	folder := p.newFolder(number)
	record, ok := load[ownership](folder.file(recordFile))
	if !ok {
		info, err := os.Lstat(folder.file(recordFile))
		if err != nil || info.Size() != 0 {
			return
		}
		// A power cut has emptied the record. An agent may have worked in this slot, so no check may use it.
		record = ownership{Kind: ForAgent}
	}
	folder.record = record
	p.folders[number] = folder
}

// Acquire gives owner a slot of a kind. If owner has one already, it returns that slot with its files untouched.
// Otherwise it returns a free or a new slot, which may hold anything until [Slot.Sync]. Ownership outlives the process.
func (p *Pool) Acquire(kind Kind, owner string) (*Slot, error) {
	if owner == "" {
		return nil, errors.New("a workspace needs an owner")
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if folder := p.ownedOrFree(kind, owner); folder != nil {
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
	return count >= limit && p.ownedOrFree(kind, owner) == nil
}

// ownedOrFree returns the owner's slot of a kind, or else the free one with the lowest number, or nil. The caller holds
// p.mu.
func (p *Pool) ownedOrFree(kind Kind, owner string) *slotFolder {
	owned := ownership{Kind: kind, Owner: owner}
	free := ownership{Kind: kind}
	for _, wanted := range []ownership{owned, free} {
		for _, number := range slices.Sorted(maps.Keys(p.folders)) {
			folder := p.folders[number]
			if folder.record != wanted {
				continue
			}
			if wanted != free {
				return folder
			}
			// A free slot whose folders cannot be repaired is passed over.
			if err := folder.ensureFolders(); err == nil {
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
	if folder.record.Kind == ForUser { // See [saveState] for why only this kind waits for the disk.
		return folder, syncPath(p.dir)
	}
	return folder, nil
}

// newFolder describes the folder of the slot with a number. It does not touch the disk.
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
		folder := p.folders[number]
		slots = append(slots, SlotInfo{
			Number: number,
			Kind:   folder.record.Kind,
			Owner:  folder.record.Owner,
			Dir:    folder.file(workFolder),
		})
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
	slots, err = p.trashFreeSlots()
	err = errors.Join(err, p.trashUnusedInstalls(0))
	bytes, removeErr := p.emptyTrash()
	return slots, bytes, errors.Join(err, removeErr)
}

// trashFreeSlots moves the slots that have no owner to the trash, and returns how many it moved.
func (p *Pool) trashFreeSlots() (slots int, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for number, folder := range p.folders {
		if folder.record.Owner != "" || !isFolder(folder.dir) {
			continue
		}
		if err := p.moveToTrash(folder.dir); err != nil {
			return slots, err
		}
		delete(p.folders, number)
		slots++
	}
	return slots, nil
}

// moveToTrash renames a folder, which takes it out of use at once. [Pool.emptyTrash] then removes it without holding
// the pool's lock. The trash is all of the pool's folders whose names start with tempFolderPrefix.
func (p *Pool) moveToTrash(dir string) error {
	trash, err := os.MkdirTemp(p.dir, tempFolderPrefix)
	if err != nil {
		return err
	}
	return os.Rename(dir, filepath.Join(trash, "old"))
}

// emptyTrash removes the folders that were moved to the trash, and those that a crash left unfinished. It returns the
// bytes that it freed.
func (p *Pool) emptyTrash() (bytes int64, err error) {
	p.mu.Lock() // The lock keeps a folder that is just being made out of the listing.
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
