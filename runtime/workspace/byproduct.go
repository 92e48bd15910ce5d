package workspace

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// Setup may make files that git does not ignore, such as a lockfile in a
// repository that has none. Until the agent changes one, it is not the agent's work.

// ownFiles lists the new files that a snapshot would take in.
func (s *Slot) ownFiles(ctx context.Context) ([]string, error) {
	names, err := s.git().untracked(ctx, "--exclude-standard")
	return s.withoutByproducts(names), err
}

func (s *Slot) withoutByproducts(names []string) []string {
	byproducts, _ := load[inventory](s.place.file(byproductsFile))
	return slices.DeleteFunc(names, func(name string) bool {
		was, made := byproducts[name]
		if !made {
			return false
		}
		info, err := os.Lstat(filepath.Join(s.Dir, name))
		return err == nil && stateOf(info) == was
	})
}

// recordByproducts notes the files that have appeared since [Slot.NeedsSetup].
func (s *Slot) recordByproducts(ctx context.Context) error {
	names, err := s.git().untracked(ctx, "--exclude-standard")
	if err != nil {
		return err
	}
	byproducts := inventory{}
	err = s.walk(subtract(names, s.beforeSetup), func(name string, state fileState) (bool, error) {
		byproducts[name] = state
		return true, nil
	})
	if err != nil {
		return err
	}
	return save(s.place.file(byproductsFile), byproducts)
}

// ignoredSincePrepared is only a hint, so what cannot be read is left out.
func (s *Slot) ignoredSincePrepared(ctx context.Context) (written []string) {
	const most = 10
	var prepared time.Time
	for _, record := range []string{syncedFile, stampFile} {
		if info, err := os.Stat(s.place.file(record)); err == nil && info.ModTime().After(prepared) {
			prepared = info.ModTime()
		}
	}
	names, _ := s.git().untracked(ctx, "--exclude-standard", "--ignored", "--directory")
	for _, name := range names {
		if info, err := os.Lstat(
			filepath.Join(s.Dir, name),
		); err == nil && !info.ModTime().Before(prepared) &&
			len(written) < most {
			written = append(written, name)
		}
	}
	return written
}
