package workspace

import (
	"cmp"
	"strings"
)

// filtersInCheckout returns git settings, each as "key=value", that make the user's git filters run in the user's
// checkout. A filter is a command that converts a file between its stored form and its form on disk.
//
// Git would start a filter in the workspace, and outside the sandbox. An agent could then rewrite a filter such as
// ./scripts/clean. Git LFS is the exception: it runs no file of the repository, and must run where the files are.
func (r *Repo) filtersInCheckout() (settings []string) {
	dir := cmp.Or(r.Root(), r.commonDir) // A bare repository has no checkout.
	changeDir := "cd '" + strings.ReplaceAll(dir, "'", `'\''`) + "' || exit; "
	for key, command := range r.settings() {
		driver, isFilter := strings.CutPrefix(key, "filter.")
		if !isFilter || command == "" || strings.HasPrefix(driver, "lfs.") {
			continue
		}
		switch key[strings.LastIndex(key, "."):] {
		case ".clean", ".smudge":
			// Git expands %f in these two commands, so a percent sign in the path must be doubled.
			settings = append(settings, key+"="+strings.ReplaceAll(changeDir, "%", "%%")+command)
		case ".process":
			settings = append(settings, key+"="+changeDir+command)
		}
	}
	return settings
}
