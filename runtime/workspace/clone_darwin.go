package workspace

import (
	"os"
	"path"

	"golang.org/x/sys/unix"
)

// cloneFile makes an APFS clone of a file, and reports whether it could.
func cloneFile(source *os.File, to *os.Root, name string) bool {
	folder, err := to.Open(path.Dir(name))
	if err != nil {
		return false
	}
	defer folder.Close()
	return unix.Fclonefileat(int(source.Fd()), int(folder.Fd()), path.Base(name), 0) == nil
}
