package acp

import "path/filepath"

// PathTranslator converts between real paths and the paths that an agent sees. They differ when a sandbox mounts
// the workspace at another path.
type PathTranslator interface {
	// Inside returns the path that a file has inside the sandbox.
	Inside(realPath string) string
	// Outside returns the real path of a file, given its path inside the sandbox.
	Outside(pathInSandbox string) string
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

// toAgent returns the path at which the agent finds a file, given its real path. An empty path stays empty.
func (m pathMap) toAgent(path string) string {
	if m.translator == nil || path == "" {
		return path
	}
	return m.translator.Inside(path)
}
