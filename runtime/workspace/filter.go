package workspace

import (
	"cmp"
	"strings"
)

// filtersInCheckout returns settings that make the user's filters run in the user's checkout.
//
// Git would start a filter in the workspace, and outside the sandbox. An agent could then rewrite a filter such as
// ./scripts/clean. Git LFS is the exception: it runs no file of the repository, and must run where the files are.
func (r *Repo) filtersInCheckout() (settings []string) {
	quotedDir := "'" + strings.ReplaceAll(cmp.Or(r.Root(), r.commonDir), "'", `'\''`) + "'"
	for key, command := range r.settings() {
		driver, isFilter := strings.CutPrefix(key, "filter.")
		if !isFilter || command == "" || strings.HasPrefix(driver, "lfs.") {
			continue
		}
		switch key[strings.LastIndex(key, "."):] {
		case ".clean", ".smudge":
			// Git expands %f in these two commands, so a percent sign in the path must be doubled.
			settings = append(settings, key+"=cd "+strings.ReplaceAll(quotedDir, "%", "%%")+" || exit; "+command)
		case ".process":
			settings = append(settings, key+"=cd "+quotedDir+" || exit; "+command)
		}
	}
	return settings
}
