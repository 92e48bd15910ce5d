package policy

import (
	"slices"
	"strings"
)

// A readOnlyProgram has ordinary options, and only reads the files that it is given.
type readOnlyProgram struct {
	banned string // options that write or run something
	lists  string // options that read the files named in another file
	text   string // options whose value is not a path
	// query says that the first operand is not a path, unless one of the
	// options in instead is given.
	query   bool
	instead string
	single  bool // The program would write to a second operand.
}

func readOnlyProgramNamed(name string) (readOnlyProgram, bool) {
	switch name {
	case "cat", "head", "tail", "ls", "stat", "nl", "tac", "rev", "od", "hexdump", "strings":
		return readOnlyProgram{}, true
	case "cmp", "comm", "fold", "expand", "column", "realpath", "readlink", "diff", "join", "df", "cksum":
		return readOnlyProgram{}, true
	case "wc", "du":
		return readOnlyProgram{lists: "--files0-from"}, true
	case "md5sum", "sha1sum", "sha256sum", "sha512sum", "shasum":
		return readOnlyProgram{lists: "-c --check"}, true
	case "cut", "paste":
		return readOnlyProgram{text: "-d"}, true
	case "sort":
		return readOnlyProgram{
			banned: "-o -T --output --temporary-directory --compress-program",
			lists:  "--files0-from",
			text:   "-t -k",
		}, true
	case "uniq":
		return readOnlyProgram{single: true}, true
	case "tree":
		return readOnlyProgram{banned: "-o -R"}, true
	case "file":
		return readOnlyProgram{banned: "-C -z -Z --compile --uncompress", lists: "-f --files-from"}, true
	case "grep", "egrep", "fgrep":
		return readOnlyProgram{text: "-e -A -B -C -m", query: true, instead: "-e -f --regexp --file --exclude-from"}, true
	case "rg":
		return readOnlyProgram{
			banned: "-z --pre --hostname-bin --search-zip", text: "-e -A -B -C -m -g -t -T -r",
			query: true, instead: "-e -f --regexp --file --files --ignore-file",
		}, true
	case "fd", "fdfind":
		return readOnlyProgram{banned: "-x -X -l --exec --exec-batch --list-details"}, true
	case "jq":
		return readOnlyProgram{lists: "-L --library-path"}, true
	}
	return readOnlyProgram{}, false
}

// reads returns every word that could be a path. If in doubt, it includes the word. ok is false if the arguments could
// make the program do more than read.
func (r readOnlyProgram) reads(args []word) (files []word, ok bool) {
	query := r.query && !slices.ContainsFunc(args, func(w word) bool { return r.givesOption(r.instead, w) })
	operands, ended := 0, false
	for i, w := range args {
		if w.dynamic || r.givesOption(r.banned+" "+r.lists, w) || (r.banned != "" && mayBecomeOption(w)) ||
			(r.single && w.glob) {
			return nil, false
		}
		switch {
		case w.option() && !ended:
			files = append(files, r.attached(w)...)
			ended = w.text == "--"
		case !ended && w.fixed() && r.isText(args[:i]):
		case query && w.fixed():
			query = false
		default:
			files, query = append(files, w), false
			operands++
		}
	}
	return files, !r.single || operands <= 1
}

// isText reports whether the next word is the value of an option that takes no path. It answers no after a long
// option, because the short option may then be that one's value.
func (r readOnlyProgram) isText(before []word) bool {
	n := len(before)
	return n > 0 && inList(r.text, before[n-1].text) &&
		(n == 1 || (!inList(r.text, before[n-2].text) && !strings.HasPrefix(before[n-2].text, "--")))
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
		if option := "-" + string(letter); inList(options, option) || inList(r.text, option) {
			return inList(options, option)
		}
	}
	return false
}

// attached returns the path that may be joined to an option, as in -fFILE or --file=FILE.
func (r readOnlyProgram) attached(w word) []word {
	name, value, _ := strings.Cut(w.text, "=")
	if w.text[1] != '-' {
		name, value = w.text[:2], strings.TrimLeftFunc(
			w.text[1:],
			func(c rune) bool { return !strings.ContainsRune("/.~", c) },
		)
	}
	if value == "" || inList(r.text, name) {
		return nil
	}
	return []word{{text: value, glob: w.glob}}
}
