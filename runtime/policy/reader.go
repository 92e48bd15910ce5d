package policy

import (
	"slices"
	"strings"
)

// reader describes a program with ordinary options that only reads the files it is given.
type reader struct {
	banned string // options that write or run something
	lists  string // options that read the files named in another file
	text   string // options whose value is not a path
	// query says that the first operand is not a path, unless one of the
	// options in instead is given.
	query   bool
	instead string
	single  bool // a second operand would be written
}

func readerNamed(name string) (reader, bool) {
	switch name {
	case "cat",
		"head",
		"tail",
		"ls",
		"stat",
		"nl",
		"tac",
		"rev",
		"od",
		"hexdump",
		"strings",
		"cmp",
		"comm",
		"fold",
		"expand",
		"column",
		"realpath",
		"readlink",
		"diff",
		"join",
		"df",
		"cksum":
		return reader{}, true
	case "wc", "du":
		return reader{lists: "--files0-from"}, true
	case "md5sum", "sha1sum", "sha256sum", "sha512sum", "shasum":
		return reader{lists: "-c --check"}, true
	case "cut", "paste":
		return reader{text: "-d"}, true
	case "sort":
		return reader{
			banned: "-o -T --output --temporary-directory --compress-program",
			lists:  "--files0-from",
			text:   "-t -k",
		}, true
	case "uniq":
		return reader{single: true}, true
	case "tree":
		return reader{banned: "-o -R"}, true
	case "file":
		return reader{banned: "-C -z -Z --compile --uncompress", lists: "-f --files-from"}, true
	case "grep", "egrep", "fgrep":
		return reader{text: "-e -A -B -C -m", query: true, instead: "-e -f --regexp --file --exclude-from"}, true
	case "rg":
		return reader{
			banned: "-z --pre --hostname-bin --search-zip", text: "-e -A -B -C -m -g -t -T -r",
			query: true, instead: "-e -f --regexp --file --files --ignore-file",
		}, true
	case "fd", "fdfind":
		return reader{banned: "-x -X -l --exec --exec-batch --list-details"}, true
	case "jq":
		return reader{lists: "-L --library-path"}, true
	}
	return reader{}, false
}

// reads gives every word that could be a path, erring toward too many.
func (r reader) reads(args []word) (files []word, ok bool) {
	query := r.query && !slices.ContainsFunc(args, func(w word) bool { return r.names(r.instead, w) })
	operands, ended := 0, false
	for i, w := range args {
		if w.dynamic || r.names(r.banned+" "+r.lists, w) || (r.banned != "" && mayBecomeOption(w)) || (r.single && w.glob) {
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

// isText reports whether the word after these is the value of an option that
// takes no path. After a long option, that option may itself be a value.
func (r reader) isText(before []word) bool {
	n := len(before)
	return n > 0 && among(r.text, before[n-1].text) &&
		(n == 1 || (!among(r.text, before[n-2].text) && !strings.HasPrefix(before[n-2].text, "--")))
}

// names reports whether a word gives one of the options: in a cluster of
// letters, or cut short as getopt and git allow.
func (r reader) names(options string, w word) bool {
	if !w.option() || w.text == "--" {
		return false
	}
	if w.text[1] == '-' {
		name, _, _ := strings.Cut(w.text, "=")
		return strings.Contains(" "+options, " "+name)
	}
	for _, letter := range w.text[1:] {
		if option := "-" + string(letter); among(options, option) || among(r.text, option) {
			return among(options, option)
		}
	}
	return false
}

// attached gives the path that may be joined to an option.
func (r reader) attached(w word) []word {
	name, value, _ := strings.Cut(w.text, "=")
	if w.text[1] != '-' {
		name, value = w.text[:2], strings.TrimLeftFunc(
			w.text[1:],
			func(c rune) bool { return !strings.ContainsRune("/.~", c) },
		)
	}
	if value == "" || among(r.text, name) {
		return nil
	}
	return []word{{text: value, glob: w.glob}}
}
