package policy

import (
	"slices"
	"strings"
)

// gitSubcommand returns the index of the first word after git's own options, or the number of words.
func gitSubcommand(words []word) int {
	i := 1
	for ; i < len(words) && words[i].option(); i++ {
		if inList("-C -c --git-dir --work-tree --namespace --config-env --attr-source", words[i].text) {
			i++
		}
	}
	return min(i, len(words))
}

// gitReads is [readsOf] for the arguments of git. It accepts one -C, whose folder counts among the files.
func gitReads(args []word) (files []word, ok bool) {
	for len(args) > 1 && args[0].option() {
		switch {
		case args[0].text == "-C" && files == nil && args[1].fixed() && countParentSteps(args[1].text) == 0:
			files, args = args[1:2:2], args[2:]
		case inList("--no-pager -P --no-optional-locks", args[0].text):
			args = args[1:]
		default:
			return nil, false
		}
	}
	if len(args) == 0 || !gitOnlyShows(args[0].text, args[1:]) {
		return nil, false
	}
	r := readOnlyProgram{
		unsafeOptions: "-O --output --ext-diff --open-files-in-pager --textconv --filters --show-signature --help",
	}
	if inList("log show diff", args[0].text) {
		r.textOptions = "-S -G --grep"
	}
	more, ok := r.reads(args[1:])
	// After -C, ".." no longer starts from the folder that the shell is in.
	if files != nil && slices.ContainsFunc(more, func(w word) bool { return countParentSteps(w.text) > 0 }) {
		return nil, false
	}
	return append(files, more...), ok
}

// gitOnlyShows reports whether a subcommand changes nothing when it gets these arguments.
func gitOnlyShows(sub string, args []word) bool {
	first := ""
	if len(args) > 0 {
		first = args[0].text
	}
	switch sub {
	case "branch", "tag":
		const listOptions = "-l --list --contains --merged --no-merged --points-at"
		isListing := inList(listOptions, first)
		return !slices.ContainsFunc(args, func(w word) bool {
			shows := inList(listOptions+" --show-current --all --remotes -r -v -vv", w.text) ||
				(sub == "branch" && inList("-a -av -avv", w.text)) || strings.HasPrefix(w.text, "--sort=") ||
				strings.HasPrefix(w.text, "--format=")
			return !shows && (w.option() || !isListing)
		})
	case "remote":
		return len(args) == 0 || (len(args) == 1 && first == "-v") || first == "get-url"
	case "stash":
		return inList("list show", first)
	case "worktree":
		return first == "list"
	case "reflog":
		return len(args) == 0 || first == "show"
	}
	return inList(`status diff log show blame grep ls-files ls-tree cat-file rev-parse rev-list merge-base describe
		shortlog show-ref for-each-ref name-rev diff-tree diff-files diff-index check-ignore check-attr count-objects`, sub)
}
