package workspace

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"syscall"
)

// A visitor is given a file or a folder, and says whether the walk goes into that folder.
type visitor func(name string, info fs.FileInfo) (enter bool, err error)

// walk visits the file or folder at a path below root, and what is in it, in no particular order. Names are relative
// to root. A file that disappears during the walk is skipped.
func walk(root, start string, visit visitor) error {
	info, err := os.Lstat(filepath.Join(root, start))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return walkFrom(root, path.Clean(start), info, visit)
}

func walkFrom(root, name string, info fs.FileInfo, visit visitor) error {
	enter, err := visit(name, info)
	if err != nil || !enter || !info.IsDir() {
		return err
	}
	entries, err := readFolder(filepath.Join(root, name))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	prefix := name + "/"
	if name == "." {
		prefix = ""
	}
	for _, entry := range entries {
		if err := walkFrom(root, prefix+entry.Name(), entry, visit); err != nil {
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
