package workspace

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// syncFileSystem writes out the file system that holds a folder. That is much quicker than a sync of each file in it.
func syncFileSystem(dir string) error {
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(unix.Syncfs(int(folder.Fd())), folder.Close())
}
