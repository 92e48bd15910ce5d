package acp

import "path/filepath"

// PathTranslator converts between real paths and the paths that an agent sees. They differ when a sandbox mounts
// the workspace at another path.
type PathTranslator interface {
	Inside(realPath string) string
	Outside(seen string) string
}

// pathMap resolves the paths of a session.
type pathMap struct {
	dir        string         // dir is the real path of the session's folder.
	translator PathTranslator // translator is nil if the agent sees the real paths.
}

// fromAgent returns the real, absolute path for a path that the agent named. An empty path is the session's folder.
// The path is not cleaned, because what ".." means depends on the symbolic links before it.
func (m pathMap) fromAgent(path string) string {
	switch {
	case path == "":
		return m.dir
	case !filepath.IsAbs(path):
		return m.dir + "/" + path
	case m.translator == nil:
		return path
	}
	return m.translator.Outside(path)
}

// toAgent returns the path at which the agent finds a file.
func (m pathMap) toAgent(path string) string {
	if m.translator == nil || path == "" {
		return path
	}
	return m.translator.Inside(path)
}
