package workspace

import (
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// accessTimeWait is how long a file system gets to show that it records reads. Its clock may tick only every 10 ms.
const accessTimeWait = 30 * time.Millisecond

// readWatch finds out which tracked files a step reads. The usual file systems record the first read of a file after
// it was written, by giving it an access time that is later than its modification time.
type readWatch struct {
	dir    string
	layout *layout
	// started is a time on the file system's clock. It is zero if the file system does not record reads.
	started time.Time
	// rewound says that some access times were set back. That makes git's indexes out of date.
	rewound bool
}

// watchReads marks the tracked files of a pristine slot as not read.
func (s *Slot) watchReads() (*readWatch, error) {
	w := &readWatch{dir: s.Dir, layout: s.pristine, started: timeOfRecordedRead(s.Scratch)}
	if !w.works() {
		return w, nil
	}
	for _, name := range w.read() {
		w.rewound = true
		if err := os.Chtimes(filepath.Join(w.dir, name), time.Unix(1, 0), time.Time{}); err != nil {
			return nil, err
		}
	}
	return w, nil
}

func (w *readWatch) works() bool { return !w.started.IsZero() }

// read lists the tracked files that were read. A file that was written since the start may have been read as well.
func (w *readWatch) read() (names []string) {
	for name, mode := range w.layout.modes {
		if !mode.IsRegular() {
			continue
		}
		info, err := os.Lstat(filepath.Join(w.dir, name))
		if err == nil && (wasRead(info) || !info.ModTime().Before(w.started)) {
			names = append(names, name)
		}
	}
	return names
}

func wasRead(info fs.FileInfo) bool { return accessTime(info).After(info.ModTime()) }

// timeOfRecordedRead writes a file in a folder, and reads it until the file system has recorded that. From then on, a
// read of any older file is recorded too. It returns the zero time if the file system records no reads.
func timeOfRecordedRead(dir string) time.Time {
	probe := filepath.Join(dir, "read-probe")
	if os.WriteFile(probe, []byte("probe"), 0o600) != nil {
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
