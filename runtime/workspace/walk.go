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
	w := &walker{root: root, visit: visit}
	w.helpers.SetLimit(0) // The calling goroutine does all the work.
	return w.run(start)
}

// walkConcurrently is like walk, but goes through several folders at once. The visitor must be safe for that.
func walkConcurrently(root, start string, visit visitor) error {
	w := &walker{root: root, visit: visit}
	w.helpers.SetLimit(min(runtime.NumCPU(), maxWalkers))
	return w.run(start)
}

// maxWalkers is how many goroutines a concurrent walk adds at most.
const maxWalkers = 8

type walker struct {
	root    string
	visit   visitor
	helpers errgroup.Group // helpers are the extra goroutines, each of which walks one folder.
}

func (w *walker) run(start string) error {
	info, err := os.Lstat(filepath.Join(w.root, start))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	err = w.walkEntry(path.Clean(start), info)
	return errors.Join(err, w.helpers.Wait())
}

func (w *walker) walkEntry(name string, info fs.FileInfo) error {
	enter, err := w.visit(name, info)
	if err != nil || !enter || !info.IsDir() {
		return err
	}
	// Another goroutine takes the folder if one is free. The root itself is never handed over, because this goroutine
	// would then have nothing to do.
	if name != "." {
		handedOver := w.helpers.TryGo(panics.WithCatch(func() error { return w.walkFolder(name) }))
		if handedOver {
			return nil
		}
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
