package policy

import (
	"slices"
	"strings"
)

// A readOnlyProgram describes a program, such as cat or grep, that only reads the files that it is given, unless it
// gets certain options. Its options follow the conventions of getopt.
type readOnlyProgram struct {
	// unsafeOptions make the program write or run something. In each list, spaces separate the options.
	unsafeOptions string
	// fileListOptions make the program read files that the command does not name, such as those in a list.
	fileListOptions string
	// textOptions take a value that is not a path.
	textOptions string
	// takesQuery says that the first operand is a search pattern and not a path, unless one of queryOptions is given.
	takesQuery   bool
	queryOptions string
	// oneOperand says that only one operand is safe, because the program would write to a second.
	oneOperand bool
}

func readOnlyProgramNamed(name string) (readOnlyProgram, bool) {
	switch name {
	case "cat", "head", "tail", "ls", "stat", "nl", "tac", "rev", "od", "hexdump", "strings":
		return readOnlyProgram{}, true
	case "cmp", "comm", "fold", "expand", "column", "realpath", "readlink", "diff", "join", "df", "cksum":
		return readOnlyProgram{}, true
	case "wc", "du":
		return readOnlyProgram{fileListOptions: "--files0-from"}, true
	case "md5sum", "sha1sum", "sha256sum", "sha512sum", "shasum":
		return readOnlyProgram{fileListOptions: "-c --check"}, true
	case "cut", "paste":
		return readOnlyProgram{textOptions: "-d"}, true
	case "sort":
		return readOnlyProgram{
			unsafeOptions:   "-o -T --output --temporary-directory --compress-program",
			fileListOptions: "--files0-from",
			textOptions:     "-t -k",
		}, true
	case "uniq":
		return readOnlyProgram{oneOperand: true}, true
	case "tree":
		return readOnlyProgram{unsafeOptions: "-o -R"}, true
	case "file":
		return readOnlyProgram{unsafeOptions: "-C -z -Z --compile --uncompress", fileListOptions: "-f --files-from"}, true
	case "grep", "egrep", "fgrep":
		return readOnlyProgram{
			textOptions:  "-e -A -B -C -m",
			takesQuery:   true,
			queryOptions: "-e -f --regexp --file --exclude-from",
		}, true
	case "rg":
		return readOnlyProgram{
			unsafeOptions: "-z --pre --hostname-bin --search-zip",
			textOptions:   "-e -A -B -C -m -g -t -T -r",
			takesQuery:    true,
			queryOptions:  "-e -f --regexp --file --files --ignore-file",
		}, true
	case "fd", "fdfind":
		return readOnlyProgram{unsafeOptions: "-x -X -l --exec --exec-batch --list-details"}, true
	case "jq":
		return readOnlyProgram{fileListOptions: "-L --library-path"}, true
	}
	return readOnlyProgram{}, false
}

// reads returns every word that could be a path. If in doubt, it includes the word. onlyReads is false if the arguments
// could make the program do more than read those paths.
func (r readOnlyProgram) reads(args []word) (files []word, onlyReads bool) {
	if slices.ContainsFunc(args, r.isUnsafeArgument) {
		return nil, false
	}
	isQueryOption := func(w word) bool { return r.givesOption(r.queryOptions, w) }
	awaitsQuery := r.takesQuery && !slices.ContainsFunc(args, isQueryOption)
	operands := 0
	optionsEnded := false
	for i, w := range args {
		switch {
		case w.isOption() && !optionsEnded:
			files = append(files, r.attachedPath(w)...)
			optionsEnded = w.text == "--"
		case !optionsEnded && w.isFixed() && r.nextIsTextValue(args[:i]):
			// The word is text and not a path, so it is skipped.
		case awaitsQuery && w.isFixed():
			awaitsQuery = false
		default:
			files = append(files, w)
			awaitsQuery = false
			operands++
		}
	}
	return files, !r.oneOperand || operands <= 1
}

// isUnsafeArgument reports whether an argument could make the program write, run something, or read files that the
// command does not name.
func (r readOnlyProgram) isUnsafeArgument(w word) bool {
	isUnsafeOption := r.givesOption(r.unsafeOptions+" "+r.fileListOptions, w)
	// A glob may also become one of the fileListOptions, if a file has a name such as --files0-from=x.go. That is
	// accepted, because `wc -l *.go` and `du -sh *` would otherwise ask, and those options only read.
	mayBecomeUnsafeOption := r.unsafeOptions != "" && mayBecomeOption(w)
	mayBecomeTwoOperands := r.oneOperand && w.glob
	return w.dynamic || isUnsafeOption || mayBecomeUnsafeOption || mayBecomeTwoOperands
}

// nextIsTextValue reports whether the next word is the value of an option that takes no path. In `grep -e X`, X is
// text. In `grep --label -e X` or `grep -e -e X`, the last -e may itself be a value, so X may be a path.
func (r readOnlyProgram) nextIsTextValue(before []word) bool {
	n := len(before)
	if n == 0 || !inList(r.textOptions, before[n-1].text) {
		return false
	}
	if n == 1 {
		return true
	}
	beforeOption := before[n-2].text
	optionMayBeValue := inList(r.textOptions, beforeOption) || strings.HasPrefix(beforeOption, "--")
	return !optionMayBeValue
}

// givesOption reports whether a word gives one of the options. The option may be in a cluster of letters, or be
// shortened as getopt and git allow.
func (r readOnlyProgram) givesOption(options string, w word) bool {
	if !w.isOption() || w.text == "--" {
		return false
	}
	if !w.isShortOption() {
		name, _, _ := strings.Cut(w.text, "=")
		return strings.Contains(" "+options, " "+name) // This finds any option that starts with name.
	}
	for _, letter := range w.text[1:] {
		option := "-" + string(letter)
		if inList(options, option) {
			return true
		}
		if inList(r.textOptions, option) {
			return false // The remaining letters are this option's value.
		}
	}
	return false
}

// attachedPath returns the path that may be joined to an option, as in -fFILE or --file=FILE. The result has one word,
// or is nil.
func (r readOnlyProgram) attachedPath(w word) []word {
	name, value, _ := strings.Cut(w.text, "=")
	if w.isShortOption() {
		// Other options may be clustered before the path, so it is taken to start at the first slash, dot or tilde.
		name = w.text[:2]
		value = strings.TrimLeftFunc(w.text[1:], func(c rune) bool { return !strings.ContainsRune("/.~", c) })
	}
	if value == "" || inList(r.textOptions, name) {
		return nil
	}
	return []word{{text: value, glob: w.glob}}
}
