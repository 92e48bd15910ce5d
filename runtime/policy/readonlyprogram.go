package policy

import (
	"slices"
	"strings"
)

// A readOnlyProgram has ordinary options, and only reads the files that it is given.
type readOnlyProgram struct {
	// unsafeOptions make the program write or run something. In each list, spaces separate the options.
	unsafeOptions string
	// fileListOptions make the program read the files that another file names.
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
			unsafeOptions: "-z --pre --hostname-bin --search-zip", textOptions: "-e -A -B -C -m -g -t -T -r",
			takesQuery: true, queryOptions: "-e -f --regexp --file --files --ignore-file",
		}, true
	case "fd", "fdfind":
		return readOnlyProgram{unsafeOptions: "-x -X -l --exec --exec-batch --list-details"}, true
	case "jq":
		return readOnlyProgram{fileListOptions: "-L --library-path"}, true
	}
	return readOnlyProgram{}, false
}

// reads returns every word that could be a path. If in doubt, it includes the word. ok is false if the arguments could
// make the program do more than read.
func (r readOnlyProgram) reads(args []word) (files []word, ok bool) {
	isQueryOption := func(w word) bool { return r.givesOption(r.queryOptions, w) }
	awaitsQuery := r.takesQuery && !slices.ContainsFunc(args, isQueryOption)
	operands, optionsEnded := 0, false
	for i, w := range args {
		if w.dynamic || r.givesOption(r.unsafeOptions+" "+r.fileListOptions, w) ||
			(r.unsafeOptions != "" && mayBecomeOption(w)) ||
			(r.oneOperand && w.glob) {
			return nil, false
		}
		switch {
		case w.option() && !optionsEnded:
			files = append(files, r.attachedPath(w)...)
			optionsEnded = w.text == "--"
		case !optionsEnded && w.fixed() && r.nextIsTextValue(args[:i]):
			// The word is text and not a path, so it is skipped.
		case awaitsQuery && w.fixed():
			awaitsQuery = false
		default:
			files, awaitsQuery = append(files, w), false
			operands++
		}
	}
	return files, !r.oneOperand || operands <= 1
}

// nextIsTextValue reports whether the next word is the value of an option that takes no path. In `grep -e X`, X is
// text. In `grep --label -e X` or `grep -e -e X`, the last -e may itself be a value, so X may be a path.
func (r readOnlyProgram) nextIsTextValue(before []word) bool {
	n := len(before)
	return n > 0 && inList(r.textOptions, before[n-1].text) &&
		(n == 1 || (!inList(r.textOptions, before[n-2].text) && !strings.HasPrefix(before[n-2].text, "--")))
}

// givesOption reports whether a word gives one of the options. The option may be in a cluster of letters, or be
// shortened as getopt and git allow.
func (r readOnlyProgram) givesOption(options string, w word) bool {
	if !w.option() || w.text == "--" {
		return false
	}
	if w.text[1] == '-' {
		name, _, _ := strings.Cut(w.text, "=")
		return strings.Contains(" "+options, " "+name)
	}
	for _, letter := range w.text[1:] {
		if option := "-" + string(letter); inList(options, option) || inList(r.textOptions, option) {
			return inList(options, option)
		}
	}
	return false
}

// attachedPath returns the path that may be joined to an option, as in -fFILE or --file=FILE.
func (r readOnlyProgram) attachedPath(w word) []word {
	name, value, _ := strings.Cut(w.text, "=")
	if w.text[1] != '-' {
		// Other options may be clustered before the path, so it is taken to start at the first slash, dot or tilde.
		name = w.text[:2]
		value = strings.TrimLeftFunc(w.text[1:], func(c rune) bool { return !strings.ContainsRune("/.~", c) })
	}
	if value == "" || inList(r.textOptions, name) {
		return nil
	}
	return []word{{text: value, glob: w.glob}}
}
