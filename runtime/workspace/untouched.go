package workspace

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"sync/atomic"
)

// isUntouched reports whether the slot certainly holds the files of its last Sync and nothing else. Many checks and
// most reviewers write nothing, and this is much quicker than asking git what they wrote.
func (s *Slot) isUntouched(ctx context.Context, last syncRecord) bool {
	recordInfo, err := os.Stat(s.folder.file(syncedFile))
	if err != nil || len(last.Submodules) > 0 {
		return false
	}
	synced, err := readLayout(ctx, s.pool.repo, last.Files)
	if err != nil {
		return false
	}
	var found atomic.Int64
	err = walkConcurrently(s.Dir, ".", func(name string, info fs.FileInfo) (enter bool, err error) {
		switch name {
		case ".":
			return true, nil
		case ".git":
			return false, nil
		}
		// Sync writes its record last. No program can set a file's change time, so any later change shows in it.
		changedSinceSync := !changeTime(info).Before(recordInfo.ModTime())
		_, tracked := synced.modes[name]
		if !tracked || changedSinceSync {
			return false, errTouched
		}
		found.Add(1)
		return true, nil
	})
	noneIsMissing := int(found.Load()) == len(synced.modes)
	return err == nil && noneIsMissing
}

// errTouched stops the walk at the first file that is new or has changed.
var errTouched = errors.New("a file was written")
