package policy

import (
	"slices"
	"strings"
)

// This file finds the subcommand of a git command, and decides whether that command only reads.

// gitSubcommandIndex returns the index of the subcommand, which is the first word after git and its own options.
// It returns len(words) if there is none.
func gitSubcommandIndex(words []word) int {
	i := 1
	for ; i < len(words) && words[i].isOption(); i++ {
		if inList("-C -c --git-dir --work-tree --namespace --config-env --attr-source", words[i].text) {
			i++ // The next word is the option's value.
		}
	}
	return min(i, len(words))
}

// gitReads returns the words among git's arguments that may name files which it reads. onlyReads says that git clearly
// does nothing else. One -C is accepted if its folder is fixed and has no "..". That folder counts among the files.
func gitReads(args []word) (files []word, onlyReads bool) {
	changesFolder := false
	for len(args) > 1 && args[0].isOption() {
		option, next := args[0].text, args[1]
		switch {
		case option == "-C" && !changesFolder && next.isFixed() && countParentSteps(next.text) == 0:
			changesFolder = true
			files = []word{next}
			args = args[2:]
		case inList("--no-pager -P --no-optional-locks", option):
			args = args[1:]
		default:
			return nil, false
		}
	}
	if len(args) == 0 || !gitOnlyShows(args[0].text, args[1:]) {
		return nil, false
	}
	subcommand := readOnlyProgram{
		unsafeOptions: "-O --output --ext-diff --open-files-in-pager --textconv --filters --show-signature --help",
	}
	if inList("log show diff", args[0].text) {
		subcommand.textOptions = "-S -G --grep"
	}
	subcommandFiles, onlyReads := subcommand.reads(args[1:])
	// After -C, ".." no longer starts from the folder that the shell is in.
	hasParentStep := func(w word) bool { return countParentSteps(w.text) > 0 }
	if changesFolder && slices.ContainsFunc(subcommandFiles, hasParentStep) {
		return nil, false
	}
	return append(files, subcommandFiles...), onlyReads
}

// gitOnlyShows reports whether a subcommand changes nothing when it gets these arguments.
func gitOnlyShows(subcommand string, args []word) bool {
	first := ""
	if len(args) > 0 {
		first = args[0].text
	}
	switch subcommand {
	case "branch", "tag":
		return gitOnlyListsRefs(subcommand, args)
	case "remote":
		return len(args) == 0 || (len(args) == 1 && first == "-v") || first == "get-url"
	case "stash":
		return inList("list show", first)
	case "worktree":
		return first == "list"
	case "reflog":
		return len(args) == 0 || first == "show"
	}
	const alwaysShow = `status diff log show blame grep ls-files ls-tree cat-file rev-parse rev-list merge-base describe
		shortlog show-ref for-each-ref name-rev diff-tree diff-files diff-index check-ignore check-attr count-objects`
	return inList(alwaysShow, subcommand)
}

// gitOnlyListsRefs reports whether `git branch` or `git tag` only lists when it gets these arguments.
func gitOnlyListsRefs(subcommand string, args []word) bool {
	// After one of these options, an operand filters the list. Otherwise it names a branch or a tag to create.
	const filterOptions = "-l --list --contains --merged --no-merged --points-at"
	operandsAreFilters := len(args) > 0 && inList(filterOptions, args[0].text)
	for _, w := range args {
		switch {
		case inList(filterOptions, w.text):
		case inList("--show-current --all --remotes -r -v -vv", w.text):
		case subcommand == "branch" && inList("-a -av -avv", w.text): // For `git tag`, -a creates an annotated tag.
		case strings.HasPrefix(w.text, "--sort=") || strings.HasPrefix(w.text, "--format="):
		case operandsAreFilters && !w.isOption():
		default:
			return false
		}
	}
	return true
}
