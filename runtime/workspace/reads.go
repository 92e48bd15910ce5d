package workspace

import (
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// accessTimeWait is how long a file system gets to show that it records reads. Its clock may tick only every 10 ms.
const accessTimeWait = 30 * time.Millisecond

// readWatch finds out which tracked files a step reads, and which folders it lists. The usual file systems record the
// first read of a file after it was written, by giving it an access time that is later than its modification time.
type readWatch struct {
	dir    string
	layout *layout
	// started is a time on the file system's clock. It is zero if the file system does not record reads.
	started time.Time
	// seesListings says that the file system also records the listing of a folder.
	seesListings bool
	// opens notes the files that are opened. It may be nil.
	opens *openLog
	// staleIndexes says that the access times of some files were set back. That has also changed their ctimes, so git's
	// indexes are out of date.
	staleIndexes bool
}

// watchReads starts a watch in a pristine slot. It marks the tracked files as not read, by setting their access times
// back to 1970.
func (s *Slot) watchReads() (*readWatch, error) {
	w := &readWatch{dir: s.Dir, layout: s.pristineLayout, started: timeOfRecordedRead(s.Scratch)}
	w.seesListings = w.recordsReads() && recordsListing(s.Scratch)
	files, folders := w.collectReads() // Only what counts as read already needs its time set back.
	w.staleIndexes = len(files) > 0
	for _, name := range append(files, folders...) {
		if err := os.Chtimes(filepath.Join(w.dir, name), time.Unix(1, 0), keepTime); err != nil {
			return nil, err
		}
	}
	w.opens = logOpens(w.dir, w.layout)
	return w, nil
}

// recordsReads reports whether the file system records reads. If it does not, only the [openLog] shows any.
func (w *readWatch) recordsReads() bool { return !w.started.IsZero() }

// collectReads lists the tracked files and folders that were read, and ends the log of opened files. A file that was
// written since the watch started may have been read before the write, so it is listed too.
func (w *readWatch) collectReads() (files, folders []string) {
	opened := w.opens.end()
	w.opens = nil
	for name, mode := range w.layout.modes {
		info, err := os.Lstat(filepath.Join(w.dir, name))
		if err != nil {
			continue
		}
		writtenSinceStart := !info.ModTime().Before(w.started)
		timesShowRead := w.recordsReads() && (wasRead(info) || writtenSinceStart)
		// If the file system records reads but not listings, any folder may have been listed.
		listingsAreUnknown := w.recordsReads() && !w.seesListings
		switch {
		case mode.IsRegular() && (timesShowRead || opened[name]):
			files = append(files, name)
		case mode.IsDir() && (timesShowRead || listingsAreUnknown):
			folders = append(folders, name)
		}
	}
	return files, folders
}

// recordsListing lists a folder, and reports whether the file system has recorded that.
func recordsListing(dir string) bool {
	// The folder counts as not read while its access time is before its modification time.
	if err := os.Chtimes(dir, time.Unix(1, 0), time.Unix(2, 0)); err != nil {
		return false
	}
	_, _ = os.ReadDir(dir) // A listing that fails is not recorded.
	info, err := os.Lstat(dir)
	return err == nil && wasRead(info)
}

func wasRead(info fs.FileInfo) bool { return accessTime(info).After(info.ModTime()) }

// timeOfRecordedRead writes a file in a folder, and reads it until the file system has recorded that. From then on, a
// read of any older file is recorded too. It returns the zero time if the file system records no reads.
func timeOfRecordedRead(dir string) time.Time {
	probe := filepath.Join(dir, "read-probe")
	if err := os.WriteFile(probe, []byte("probe"), 0o600); err != nil {
		return time.Time{}
	}
	defer os.Remove(probe)
	for waited := time.Duration(0); waited < accessTimeWait; waited += time.Millisecond {
		_, _ = os.ReadFile(probe) // A read that fails is not recorded.
		if info, err := os.Lstat(probe); err == nil && wasRead(info) {
			return accessTime(info)
		}
		time.Sleep(time.Millisecond)
	}
	return time.Time{}
}
