package workspace

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/muster/muster/runtime/internal/panics"
)

// A visitor is given a file or a folder, and says whether the walk goes into that folder.
type visitor func(name string, info fs.FileInfo) (enter bool, err error)

// walk visits the file or folder at a path below root, and what is in it, in no particular order. Names are relative
// to root. A file that disappears during the walk is skipped.
func walk(root, start string, visit visitor) error {
	return (&walker{root: root, visit: visit}).run(start, 0)
}

// walkConcurrently is like walk, but goes through several folders at once. The visitor must be safe for that.
func walkConcurrently(root, start string, visit visitor) error {
	return (&walker{root: root, visit: visit}).run(start, min(runtime.NumCPU(), maxWalkers))
}

// maxWalkers is how many goroutines a concurrent walk adds at most.
const maxWalkers = 8

type walker struct {
	root    string
	visit   visitor
	helpers errgroup.Group // helpers are the extra goroutines, each of which walks one folder.
}

func (w *walker) run(start string, extraGoroutines int) error {
	info, err := os.Lstat(filepath.Join(w.root, start))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	w.helpers.SetLimit(extraGoroutines)
	err = w.walkEntry(path.Clean(start), info)
	return errors.Join(err, w.helpers.Wait())
}

func (w *walker) walkEntry(name string, info fs.FileInfo) error {
	enter, err := w.visit(name, info)
	if err != nil || !enter || !info.IsDir() {
		return err
	}
	handedOver := name != "." && w.helpers.TryGo(panics.Caught(func() error { return w.walkFolder(name) }))
	if handedOver {
		return nil
	}
	return w.walkFolder(name)
}

func (w *walker) walkFolder(folder string) error {
	entries, err := readFolder(filepath.Join(w.root, folder))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	prefix := folder + "/"
	if folder == "." {
		prefix = ""
	}
	for _, entry := range entries {
		if err := w.walkEntry(prefix+entry.Name(), entry); err != nil {
			return err
		}
	}
	return nil
}

// readFolder is quicker than [os.ReadDir] followed by Info, because the system does not look up each whole path again.
func readFolder(dir string) ([]fs.FileInfo, error) {
	folder, err := os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	return folder.Readdir(0)
}
