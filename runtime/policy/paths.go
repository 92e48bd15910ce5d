package policy

import (
	"path"
	"slices"
	"strings"
)

// dirs are the folders that a command may run in. There can be several, because any cd before it may have failed. Nil
// means that it could be any folder.
type dirs []string

// maxDirs is the most folders that are tracked. If there could be more, the folder counts as not known.
const maxDirs = 16

// union returns the folders of both sets. It is nil, for any folder, if either is nil or there are too many.
func (d dirs) union(other dirs) dirs {
	all := slices.Concat(d, other)
	slices.Sort(all)
	all = slices.Compact(all)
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
		return []string{w.text} // The home folder is not known here. The path stays as it is, and counts as outside.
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
		matchesParent, _ := path.Match(segment, "..")
		// path.Match does not read brackets exactly as a shell does, so a segment that has them is assumed to match.
		if matchesParent || strings.Contains(segment, "[") {
			return true
		}
	}
	return false
}

// isOwnPath reports whether a clean path is in the agent's workspace or TMPDIR.
func (r Request) isOwnPath(p string) bool {
	return path.IsAbs(p) && (within(path.Clean(r.Root), p) || within(path.Clean(r.Temp), p))
}

// isCertainlyInside reports whether a word can name only files in the agent's workspace or TMPDIR, or a device such as
// /dev/null. A relative path starts at one of the folders.
func (r Request) isCertainlyInside(folders dirs, w word) bool {
	if isHarmlessDevice(w) {
		return true
	}
	paths := folders.resolve(w)
	return paths != nil && !slices.ContainsFunc(paths, func(p string) bool { return !r.isOwnPath(p) })
}

// isCertainlyOutside reports whether a word can name no file in the agent's workspace or TMPDIR. A word whose value is
// not known is neither certainly inside nor certainly outside.
func (r Request) isCertainlyOutside(folders dirs, w word) bool {
	paths := folders.resolve(w)
	return paths != nil && !slices.ContainsFunc(paths, r.isOwnPath)
}

// isHarmlessDevice reports whether a word names a device that any command may read and write.
func isHarmlessDevice(w word) bool {
	return inList("/dev/null /dev/stdin /dev/stdout /dev/stderr /dev/fd/1 /dev/fd/2", w.text)
}
