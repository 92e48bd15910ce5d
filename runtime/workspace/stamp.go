package workspace

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
)

// fileState is enough to tell that a file was written. It has no change time, which a hard link made
// elsewhere would move.
type fileState struct {
	Size, ModTime int64
	Mode          fs.FileMode
}

func stateOf(info fs.FileInfo) fileState {
	return fileState{info.Size(), info.ModTime().UnixNano(), info.Mode()}
}

// inventory holds files by their path from the top of a checkout.
type inventory map[string]fileState

// NeedsSetup reports whether the recorded stamp is not this one. If so the caller runs setup and then
// [Slot.SetStamp]; until then the slot has no stamp, and a check's has lost what an earlier setup made.
// Call it after Sync and Copy, which drop the stamp when they find that setup has been undone.
func (s *Slot) NeedsSetup(ctx context.Context, stamp string) (needed bool, err error) {
	err = s.use("prepare", func() error {
		needed = s.place.stamp() != stamp
		if !needed {
			return nil
		}
		if err := s.place.clearStamp(); err != nil {
			return err
		}
		if s.lease.Kind == ForAgent {
			s.beforeSetup, err = s.ownFiles(ctx)
			return err
		}
		strays, err := s.straysNow(ctx)
		if err != nil {
			return err
		}
		if err := s.remove(strays); err != nil {
			return err
		}
		copied, _ := load[copies](s.place.file(copiedFile))
		return s.copy(ctx, copied.Patterns)
	})
	return needed, err
}

// SetStamp records that setup has run, and which untracked files it left.
func (s *Slot) SetStamp(ctx context.Context, stamp string) error {
	return s.use("record the setup of", func() error {
		strays, err := s.straysNow(ctx)
		if err != nil {
			return err
		}
		made := inventory{}
		err = s.walk(strays, func(name string, state fileState) (bool, error) {
			made[name] = state
			return s.lease.Kind == ForCheck, nil
		})
		if err != nil {
			return err
		}
		err = save(s.place.file(madeFile), made)
		if err == nil && s.lease.Kind == ForAgent {
			err = s.recordByproducts(ctx)
		}
		if err != nil {
			return err
		}
		return save(s.place.file(stampFile), stamp)
	})
}

// ClearStamp forgets the setup, as after teardown.
func (s *Slot) ClearStamp() error { return s.use("forget the setup of", s.place.clearStamp) }

func (p *place) stamp() string {
	stamp, _ := load[string](p.file(stampFile))
	return stamp
}

func (p *place) clearStamp() error {
	return errors.Join(os.RemoveAll(p.file(stampFile)), os.RemoveAll(p.file(madeFile)))
}

// verifySetup drops the stamp if what setup made is no longer there. In a check's slot it also removes
// every other untracked file, and setup's too if any of them was changed.
func (s *Slot) verifySetup(ctx context.Context, submodules []submodule) error {
	made, stamped := load[inventory](s.place.file(madeFile))
	if s.lease.Kind != ForCheck {
		for name := range made {
			if !exists(filepath.Join(s.Dir, name)) {
				return s.place.clearStamp()
			}
		}
		return nil
	}
	strays, err := s.strays(ctx, submodules)
	if err != nil {
		return err
	}
	intact := 0
	err = s.walk(strays, func(name string, state fileState) (bool, error) {
		if was, ok := made[name]; ok && was == state {
			intact++
			return true, nil
		}
		return false, s.remove([]string{name})
	})
	if err == nil && stamped && intact == len(made) {
		return nil
	}
	return errors.Join(s.place.clearStamp(), s.remove(strays))
}

// strays lists what is not tracked, ignored or not. A folder with nothing tracked is one entry.
func (s *Slot) strays(ctx context.Context, submodules []submodule) ([]string, error) {
	var strays []string
	for _, checkout := range append([]submodule{{GitDir: s.pool.repo.git.gitDir}}, submodules...) {
		if checkout.GitDir == "" {
			continue
		}
		names, err := s.gitIn(checkout.GitDir, checkout.Path).untracked(ctx, "--directory")
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			strays = append(strays, path.Join(checkout.Path, name))
		}
	}
	return strays, nil
}

func (s *Slot) straysNow(ctx context.Context) ([]string, error) {
	last, ok := load[synced](s.place.file(syncedFile))
	if !ok {
		return nil, ErrNotSynced
	}
	return s.strays(ctx, last.Submodules)
}

// walk visits the named files and folders, and goes into a folder if visit says so.
func (s *Slot) walk(names []string, visit func(name string, state fileState) (bool, error)) error {
	for _, name := range names {
		err := filepath.WalkDir(filepath.Join(s.Dir, name), func(full string, entry fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			state := fileState{Mode: fs.ModeDir}
			if !entry.IsDir() {
				info, err := entry.Info()
				if err != nil {
					return err
				}
				state = stateOf(info)
			}
			enter, err := visit(full[len(s.Dir)+1:], state)
			if err == nil && entry.IsDir() && !enter {
				return fs.SkipDir
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Slot) remove(names []string) error {
	var err error
	for _, name := range names {
		err = errors.Join(err, removeAll(filepath.Join(s.Dir, name)))
	}
	return err
}
