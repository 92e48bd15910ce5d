package workspace

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/muster/muster/runtime/core"
)

// BranchTips holds the commit at which each of some branches should be.
type BranchTips map[string]core.Commit

// Moved returns the branches that are at another commit in the repository of the folder checkout. A branch that is gone
// has not moved. It starts at most one process, and none if git's files show that every branch is in its place.
func (tips BranchTips) Moved(ctx context.Context, checkout string) map[string]bool {
	inPlace := true
	for branch, tip := range tips {
		inPlace = inPlace && readTrimmed(filepath.Join(checkout, ".git", branchRefPrefix, branch)) == string(tip)
	}
	if inPlace {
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
