package workspace

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
)

// notInName matches the characters that are replaced when a text becomes a project's or a folder's name.
var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// Name returns the slot's name for tools such as Docker Compose. No other slot on the machine has it.
func (s *Slot) Name() string {
	const fallback = "muster"
	folder := filepath.Base(cmp.Or(s.pool.repo.Root(), fallback)) // A bare repository has no root.
	project := notInName.ReplaceAllString(strings.ToLower(folder), "-")
	project = cmp.Or(strings.Trim(project, "-"), fallback)
	return fmt.Sprintf("%.24s-%s", project, s.shortID())
}

// shortID returns a hash of the pool's folder, followed by the slot's number.
func (s *Slot) shortID() string {
	return fmt.Sprintf("%.4x-%d", sha256.Sum256([]byte(s.pool.dir)), s.Number)
}

// ShortTmp returns a short path that leads to Tmp. The path of a unix socket may have only about 100 bytes,
// and Tmp's own path leaves too few of them. If no link can be made, the result is Tmp.
func (s *Slot) ShortTmp() string {
	links := fmt.Sprintf("/tmp/muster-%d", os.Getuid())
	_ = os.Mkdir(links, 0o700) // The folder usually exists already.
	// Anyone can make a folder in /tmp, so this one is used only if it is the user's own and is private.
	if !isOwnPrivateFolder(links) {
		return s.Tmp
	}
	link := filepath.Join(links, s.shortID())
	if !exists(link) {
		removeDanglingLinks(links)
	}
	if err := ensureLink(link, s.Tmp); err != nil {
		return s.Tmp
	}
	return link
}

func isOwnPrivateFolder(dir string) bool {
	info, err := os.Lstat(dir)
	if err != nil {
		return false
	}
	owner := int(info.Sys().(*syscall.Stat_t).Uid)
	return info.Mode() == os.ModeDir|0o700 && owner == os.Getuid()
}

func removeDanglingLinks(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		link := filepath.Join(dir, entry.Name())
		if _, err := os.Stat(link); os.IsNotExist(err) {
			_ = os.Remove(link) // Another process may have removed it first.
		}
	}
}
