//go:build !linux

package footprint

// dropProgramPages has nothing to do on macOS, where a file's clean pages do not count as a process's memory.
func dropProgramPages() {}
