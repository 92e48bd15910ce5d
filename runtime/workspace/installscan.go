package workspace

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// anyMentions searches installed files for a path. It reports whether wantedPath is in the content of any file, or in
// the target of any link. It searches the roots, which are files and folders relative to dir. A file that cannot be
// read counts as a match. An install that mentions its own folder would not work in another, so it cannot be shared.
func anyMentions(dir string, roots []string, wantedPath string) bool {
	errFound := errors.New("the path is mentioned")
	buffer := make([]byte, 1<<20)
	for _, root := range roots {
		err := walk(dir, root, func(name string, info fs.FileInfo) (bool, error) {
			full := filepath.Join(dir, name)
			if info.Mode().IsRegular() && fileContains(full, []byte(wantedPath), buffer) {
				return false, errFound
			}
			if info.Mode().Type() == fs.ModeSymlink {
				if target, _ := os.Readlink(full); strings.Contains(target, wantedPath) {
					return false, errFound
				}
			}
			return true, nil
		})
		if err != nil {
			return true
		}
	}
	return false
}

// fileContains reports whether a file holds wanted, or cannot be read. The buffer must be longer than wanted.
func fileContains(name string, wanted, buffer []byte) bool {
	file, err := os.Open(name)
	if err != nil {
		return true
	}
	defer file.Close()
	// The reads overlap, so that a match across two of them is found.
	for offset := int64(0); ; offset += int64(len(buffer) - len(wanted)) {
		n, err := file.ReadAt(buffer, offset)
		if bytes.Contains(buffer[:n], wanted) {
			return true
		}
		if err != nil {
			return !errors.Is(err, io.EOF)
		}
	}
}
