package policy

import (
	"path"
	"slices"
	"strings"
)

// dirs are the folders that a command may run in. There can be several, because any cd before it may have failed. Nil
// means that it could be any folder.
type dirs []string

const maxDirs = 16

// or returns the union of two sets of folders. It is nil, for any folder, if either is nil or there are too many.
func (d dirs) or(other dirs) dirs {
	all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(d, other))))
	if d == nil || other == nil || len(all) > maxDirs {
		return nil
	}
	return all
}

// resolve returns the paths that a word may name, or nil if it could name any path.
func (d dirs) resolve(w word) []string {
	switch {
	case w.dynamic || (w.glob && mayExpandToParent(w.text)):
		return nil
	case path.IsAbs(w.text):
		return []string{path.Clean(w.text)}
	case strings.HasPrefix(w.text, "~"):
		return []string{w.text}
	}
	var paths []string
	for _, dir := range d {
		paths = append(paths, path.Join(dir, w.text))
	}
	return paths
}

// mayExpandToParent reports whether a glob could expand to "..", as ".*" does in sh.
func mayExpandToParent(glob string) bool {
	for segment := range strings.SplitSeq(glob, "/") {
		if segment == ".." || !strings.HasPrefix(segment, ".") {
			continue
		}
		if ok, _ := path.Match(segment, ".."); ok || strings.Contains(segment, "[") {
			return true
		}
	}
	return false
}

// isOwnPath reports whether a clean path is in the agent's workspace or TMPDIR.
func (r Request) isOwnPath(p string) bool {
	return path.IsAbs(p) && (within(path.Clean(r.Root), p) || within(path.Clean(r.Temp), p))
}

// inside reports whether a word can name only the agent's own files, or a device such as /dev/null.
func (r Request) inside(at dirs, w word) bool {
	if isHarmlessDevice(w) {
		return true
	}
	paths := at.resolve(w)
	return paths != nil && !slices.ContainsFunc(paths, func(p string) bool { return !r.isOwnPath(p) })
}

// outside reports whether a word can name none of the agent's own files.
func (r Request) outside(at dirs, w word) bool {
	paths := at.resolve(w)
	return paths != nil && !slices.ContainsFunc(paths, r.isOwnPath)
}

func isHarmlessDevice(w word) bool {
	return inList("/dev/null /dev/stdin /dev/stdout /dev/stderr /dev/fd/1 /dev/fd/2", w.text)
}
