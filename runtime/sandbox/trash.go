package sandbox

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"sync"
)

// A trash removes folders in the background. Removing the few dozen empty folders that a sandbox leaves takes as
// long as starting a process in it, and nobody needs to wait for that.
type trash struct {
	dir      string
	emptying sync.Mutex // emptying is held during empty.
}

// add moves a folder into the trash, and starts to remove it. A folder that cannot be moved is removed at once.
func (t *trash) add(folder string) error {
	if !exists(folder) {
		return nil
	}
	err := makeFolders(t.dir)
	if err == nil {
		err = os.Rename(folder, filepath.Join(t.dir, rand.Text()))
	}
	if err != nil {
		return removeTree(folder)
	}
	go t.empty()
	return nil
}

// empty removes everything in the trash, including what an earlier daemon left there.
func (t *trash) empty() {
	t.emptying.Lock()
	defer t.emptying.Unlock()
	entries, _ := os.ReadDir(t.dir)
	for _, entry := range entries {
		_ = removeTree(filepath.Join(t.dir, entry.Name())) // The next call tries again.
	}
}
