package acp

import (
	"cmp"
	"path/filepath"
	"strings"
)

// pathMap translates between the paths that muster uses and the paths that an agent sees. They differ when the
// sandbox mounts the workspace at another path.
//
// No path is cleaned, because what ".." means depends on the symbolic links before it.
type pathMap struct {
	dir       string // the session's folder, as muster sees it
	mountedAt string // the same folder as the agent sees it, or empty if the paths are the same
}

// fromAgent returns muster's absolute path for a path that the agent named. An empty path is the session's folder.
func (m pathMap) fromAgent(path string) string {
	switch {
	case path == "":
		return m.dir
	case !filepath.IsAbs(path):
		return m.dir + "/" + path
	}
	return replaceFolder(path, cmp.Or(m.mountedAt, m.dir), m.dir)
}

// toAgent returns the path at which the agent finds a file.
func (m pathMap) toAgent(path string) string {
	return replaceFolder(path, m.dir, cmp.Or(m.mountedAt, m.dir))
}

func replaceFolder(path, from, to string) string {
	rest, found := strings.CutPrefix(path, from)
	if found && (rest == "" || rest[0] == '/') {
		return to + rest
	}
	return path
}
