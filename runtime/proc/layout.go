package proc

import (
	"os"
	"path/filepath"
	"strings"
)

// maxLinks is how many symbolic links Linux follows in one path.
const maxLinks = 40

// A layout is a confinement's paths with their symbolic links resolved.
type layout struct {
	readOnly map[string]bool // true for a protected path, false for a writable one
	onTheWay map[string]bool // every folder and link that leads to a protected path
}

func newLayout(protected, writable []string) layout {
	l := layout{readOnly: map[string]bool{}, onTheWay: map[string]bool{}}
	for _, path := range writable {
		target, _ := resolve(path)
		l.readOnly[target] = false
	}
	for _, path := range protected {
		target, way := resolve(path)
		l.readOnly[target] = true
		for _, step := range way {
			l.onTheWay[step] = true
		}
	}
	return l
}

// protects reports whether the deepest path that covers this one is protected.
func (l layout) protects(path string) bool {
	for {
		if readOnly, listed := l.readOnly[path]; listed || path == "/" {
			return readOnly
		}
		path = filepath.Dir(path)
	}
}

// resolve returns where path leads, whether or not anything is there, and the
// folders and links passed on the way, which filepath.EvalSymlinks does not tell.
func resolve(path string) (target string, way []string) {
	target = "/"
	rest := strings.Split(path, "/")
	for links := 0; len(rest) > 0; {
		next := filepath.Join(target, rest[0])
		rest = rest[1:]
		if next == target {
			continue
		}
		way = append(way, target)
		link, err := os.Readlink(next)
		if err != nil || links == maxLinks {
			target = next
			continue
		}
		links++
		way = append(way, next)
		rest = append(strings.Split(link, "/"), rest...)
		if filepath.IsAbs(link) {
			target = "/"
		}
	}
	return target, way
}
