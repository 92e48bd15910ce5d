package workspace

import (
	"bytes"
	"context"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/runtime/core"
)

// BranchTips holds the commit at which each of some branches should be.
type BranchTips map[string]core.Commit

// Moved returns the branches that are at another commit in the repository of the folder checkout. A branch that is gone
// has not moved. It starts at most one process, and none if git's files show that every branch is in its place.
func (tips BranchTips) Moved(ctx context.Context, checkout string) map[string]bool {
	if tips.matchRefFiles(checkout) {
		return nil
	}
	// If git fails, no branch is known to have moved.
	out, _ := git{dir: checkout}.text(ctx, "for-each-ref", "--format=%(objectname) %(refname:lstrip=2)", branchRefPrefix)
	moved := map[string]bool{}
	for line := range strings.SplitSeq(out, "\n") {
		id, branch, _ := strings.Cut(line, " ")
		if tip, wanted := tips[branch]; wanted && string(tip) != id {
			moved[branch] = true
		}
	}
	return moved
}

// matchRefFiles reports whether every branch has a ref file of its own, which names the expected commit. There can be
// thousands of branches, so it makes the system calls itself. os.ReadFile takes three times as long for each.
func (tips BranchTips) matchRefFiles(checkout string) bool {
	const readOnly = unix.O_RDONLY | unix.O_CLOEXEC
	folder, err := unix.Open(filepath.Join(checkout, ".git", branchRefPrefix), readOnly|unix.O_DIRECTORY, 0)
	if err != nil {
		return len(tips) == 0
	}
	defer unix.Close(folder)
	var content [128]byte // The longest commit id has 64 characters.
	for branch, tip := range tips {
		file, err := unix.Openat(folder, branch, readOnly, 0)
		if err != nil {
			return false
		}
		n, err := unix.Read(file, content[:])
		_ = unix.Close(file)
		if err != nil || string(bytes.TrimSpace(content[:n])) != string(tip) {
			return false
		}
	}
	return true
}
