package workspace

import (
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

// Kind says who works in a slot. A slot keeps its kind, so no file of an agent's reaches a check.
type Kind string

// The kinds.
const (
	ForAgent Kind = "agent"
	ForCheck Kind = "check"
)

// unfinished starts the name of a slot's folder while it is being made or removed.
const unfinished = ".slot-"

// Pool lends out recyclable workspaces. It is safe for concurrent use, but only one process may have it open.
type Pool struct {
	repo *Repo
	dir  string

	mu     sync.Mutex // guards places and their records
	places map[int]*place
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
	entries, err := os.ReadDir(dir)
	p := &Pool{repo: repo, dir: dir, places: map[int]*place{}}
	for _, entry := range entries {
		if number, _ := strconv.Atoi(entry.Name()); number > 0 && entry.IsDir() {
			at := p.newPlace(number)
			if record, ok := load[record](at.file(recordFile)); ok {
				at.record, p.places[number] = record, at
			}
		}
	}
	return p, err
}

// Acquire returns the slot of that kind which owner already has, with its files untouched; or else
// a free or new one, which holds anything until [Slot.Sync]. Ownership outlives the process.
func (p *Pool) Acquire(kind Kind, owner string) (*Slot, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	at := p.find(func(at *place) bool { return at.record == record{kind, owner} })
	if at == nil {
		at = p.find(func(at *place) bool { return at.record == record{Kind: kind} && at.checkShape() == nil })
	}
	if at == nil {
		var err error
		at, err = p.create(kind)
		if err != nil {
			return nil, fmt.Errorf("create a workspace in %s: %w", p.dir, err)
		}
	}
	return p.lend(at, owner)
}

func (p *Pool) lend(at *place, owner string) (*Slot, error) {
	if owner == "" {
		return nil, errors.New("a workspace needs an owner")
	}
	if err := at.checkShape(); err != nil {
		return nil, err
	}
	if at.record.Owner != owner {
		if err := at.setOwner(owner); err != nil {
			return nil, err
		}
	}
	return &Slot{
		Number: at.number, Dir: at.file(workFolder), Tmp: at.file(tmpFolder), Scratch: at.file(scratchFolder),
		pool: p, place: at, lease: at.record,
	}, nil
}

// find returns the lowest-numbered place that matches.
func (p *Pool) find(match func(*place) bool) *place {
	for _, number := range slices.Sorted(maps.Keys(p.places)) {
		if at := p.places[number]; match(at) {
			return at
		}
	}
	return nil
}

// create gives a folder its number only once it has a record, so that one without is never ours.
func (p *Pool) create(kind Kind) (*place, error) {
	at := p.newPlace(1)
	for p.places[at.number] != nil || exists(at.dir) {
		at = p.newPlace(at.number + 1)
	}
	at.record.Kind = kind
	draft, err := os.MkdirTemp(p.dir, unfinished)
	if err != nil {
		return nil, err
	}
	if err := save(filepath.Join(draft, recordFile), at.record); err != nil {
		return nil, err
	}
	if err := os.Rename(draft, at.dir); err != nil {
		return nil, err
	}
	p.places[at.number] = at
	return at, syncFolder(p.dir)
}

func (p *Pool) newPlace(number int) *place {
	return &place{number: number, dir: filepath.Join(p.dir, strconv.Itoa(number))}
}

// SlotInfo describes a slot.
type SlotInfo struct {
	Number int
	Kind   Kind
	Owner  string // empty if the slot is free
	Dir    string // the checkout
}

// List describes the slots, by number.
func (p *Pool) List() []SlotInfo {
	p.mu.Lock()
	defer p.mu.Unlock()
	var slots []SlotInfo
	for _, number := range slices.Sorted(maps.Keys(p.places)) {
		at := p.places[number]
		slots = append(slots, SlotInfo{number, at.record.Kind, at.record.Owner, at.file(workFolder)})
	}
	return slots
}

// Size walks the slot and adds up its files' bytes.
func (s SlotInfo) Size() int64 { return sizeOf(filepath.Dir(s.Dir)) }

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

// RemoveFree deletes the slots that have no owner, and says how many they were and how many bytes they held.
func (p *Pool) RemoveFree() (slots int, bytes int64, err error) {
	slots, folders, err := p.retireFree()
	var freed atomic.Int64
	var removing errgroup.Group
	removing.SetLimit(16) // each mostly waits for the disk
	for _, folder := range folders {
		removing.Go(func() error {
			freed.Add(sizeOf(folder))
			return removeAll(folder)
		})
	}
	err = errors.Join(err, removing.Wait())
	return slots, freed.Load(), err
}

// retireFree moves the free slots aside, and returns those folders with any that a crash left.
func (p *Pool) retireFree() (slots int, folders []string, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for number, at := range p.places {
		if at.record.Owner != "" || !isFolder(at.dir) {
			continue
		}
		aside, err := os.MkdirTemp(p.dir, unfinished)
		if err == nil {
			err = os.Rename(at.dir, filepath.Join(aside, "old"))
		}
		if err != nil {
			return slots, nil, err
		}
		delete(p.places, number)
		slots++
	}
	entries, err := os.ReadDir(p.dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), unfinished) {
			folders = append(folders, filepath.Join(p.dir, entry.Name()))
		}
	}
	return slots, folders, err
}
