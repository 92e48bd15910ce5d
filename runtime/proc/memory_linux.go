package proc

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
)

// A cgroupVersion says where one version of cgroups keeps its memory figures.
type cgroupVersion struct{ controller, root, limit, usage, reclaimable string }

var cgroupVersions = []cgroupVersion{
	{"", "sys/fs/cgroup", "memory.max", "memory.current", "inactive_file "},
	{"memory", "sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file "},
}

// AvailableMemory returns how many bytes new processes could use, if known:
// what the system has available, or what this process's cgroups allow if less.
func AvailableMemory() (bytes uint64, known bool) {
	return availableMemory(os.DirFS("/"))
}

func availableMemory(system fs.FS) (uint64, bool) {
	kibibytes, known := readFigure(system, "proc/meminfo", "MemAvailable:")
	available := kibibytes << 10
	groups, _ := fs.ReadFile(system, "proc/self/cgroup")
	for line := range strings.Lines(string(groups)) {
		_, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		controllers, group, _ := strings.Cut(rest, ":")
		for _, v := range cgroupVersions {
			if slices.Contains(strings.Split(controllers, ","), v.controller) {
				available = v.limitTo(available, system, group)
			}
		}
	}
	return available, known
}

// limitTo lowers available to the room left in group and in each group above.
func (v cgroupVersion) limitTo(available uint64, system fs.FS, group string) uint64 {
	for dir := path.Join(v.root, group); strings.HasPrefix(dir, v.root); dir = path.Dir(dir) {
		if limit, limited := readFigure(system, path.Join(dir, v.limit), ""); limited {
			usage, _ := readFigure(system, path.Join(dir, v.usage), "")
			cache, _ := readFigure(system, path.Join(dir, "memory.stat"), v.reclaimable)
			used := usage - min(cache, usage)
			available = min(available, limit-min(used, limit))
		}
	}
	return available
}

// readFigure returns the number on the first line of a file that starts with label.
func readFigure(system fs.FS, name, label string) (uint64, bool) {
	text, _ := fs.ReadFile(system, name)
	for line := range strings.Lines(string(text)) {
		if rest, ok := strings.CutPrefix(line, label); ok {
			figure, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
			n, err := strconv.ParseUint(figure, 10, 64)
			return n, err == nil
		}
	}
	return 0, false
}
