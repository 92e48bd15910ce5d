package workspace

import (
	"context"
	"path"
	"slices"
	"strings"
)

// OnlyUntracked returns those of the paths in a checkout that did not come from git. A path counts as tracked if git
// tracks it, or if it leads through a tracked symbolic link or a submodule. Letter case is ignored, because some file
// systems ignore it.
func OnlyUntracked(ctx context.Context, checkout string, paths []string) ([]string, error) {
	args := []string{"ls-files", "-z", "--"}
	for _, name := range paths {
		// Git lists everything below the path's first element, so that such a link or submodule is found too.
		args = append(args, ":(top,literal,icase)"+topOf(name))
	}
	tracked, err := git{dir: checkout}.list(ctx, args...)
	if err != nil {
		return nil, err
	}
	cameFromGit := func(name string) bool {
		for ; name != "."; name = path.Dir(name) {
			if slices.ContainsFunc(tracked, func(file string) bool { return strings.EqualFold(file, name) }) {
				return true
			}
		}
		return false
	}
	return slices.DeleteFunc(slices.Clone(paths), cameFromGit), nil
}
