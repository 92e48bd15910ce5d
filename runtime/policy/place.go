package policy

import (
	"path"
	"slices"
	"strings"
)

// dirs are the folders in which a command may find itself, given that any cd
// before it may have failed. Nil means that it could be anywhere.
type dirs []string

const maxDirs = 16

func (d dirs) or(other dirs) dirs {
	all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(d, other))))
	if d == nil || other == nil || len(all) > maxDirs {
		return nil
	}
	return all
}

// resolve gives the paths that a word may name, or nil if it could name any.
func (d dirs) resolve(w word) []string {
	switch {
	case w.dynamic || (w.glob && mayClimb(w.text)):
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

// mayClimb reports whether a glob could expand to "..", as ".*" does in sh.
func mayClimb(glob string) bool {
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

// holds reports whether a clean path is in the agent's workspace or TMPDIR.
func (r Request) holds(p string) bool {
	return path.IsAbs(p) && (within(path.Clean(r.Root), p) || within(path.Clean(r.Temp), p))
}

// inside reports whether a word can only name the agent's own files, or a
// device that is nobody's.
func (r Request) inside(at dirs, w word) bool {
	paths := at.resolve(w)
	return device(w) || (paths != nil && !slices.ContainsFunc(paths, func(p string) bool { return !r.holds(p) }))
}

// outside reports whether a word can name none of the agent's own files.
func (r Request) outside(at dirs, w word) bool {
	paths := at.resolve(w)
	return paths != nil && !slices.ContainsFunc(paths, r.holds)
}

func device(w word) bool {
	return among("/dev/null /dev/stdin /dev/stdout /dev/stderr /dev/fd/1 /dev/fd/2", w.text)
}
