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
type cgroupVersion struct {
	controller       string // This is the controller's name in /proc/self/cgroup. It is empty for version 2.
	root             string // This is the folder of the top group.
	limitFile        string // This file in a group's folder holds the group's limit.
	usageFile        string // This file in a group's folder holds how much the group uses.
	reclaimableLabel string // This is the label in memory.stat of the cache that the kernel can free.
}

var cgroupVersions = []cgroupVersion{
	{
		root:             "sys/fs/cgroup",
		limitFile:        "memory.max",
		usageFile:        "memory.current",
		reclaimableLabel: "inactive_file ",
	},
	{
		controller:       "memory",
		root:             "sys/fs/cgroup/memory",
		limitFile:        "memory.limit_in_bytes",
		usageFile:        "memory.usage_in_bytes",
		reclaimableLabel: "total_inactive_file ",
	},
}

// AvailableMemory returns how many bytes new processes could use, if that is known. It is what the system has
// available, or what this process's cgroups still allow if that is less.
func AvailableMemory() (bytes uint64, known bool) {
	return availableMemory(os.DirFS("/"))
}

func availableMemory(system fs.FS) (uint64, bool) {
	kibibytes, known := readNumber(system, "proc/meminfo", "MemAvailable:")
	available := kibibytes << 10
	for _, group := range limitedGroups(system) {
		unused := group.limit - min(group.used, group.limit) // A group can be over its limit.
		available = min(available, unused)
	}
	return available, known
}

// TotalMemory returns the bytes of memory that the system has, or that this process's cgroups allow if that is less.
// It returns zero if that is unknown.
func TotalMemory() uint64 {
	system := os.DirFS("/")
	kibibytes, _ := readNumber(system, "proc/meminfo", "MemTotal:")
	total := kibibytes << 10
	for _, group := range limitedGroups(system) {
		total = min(total, group.limit)
	}
	return total
}

// groupMemory is the limit of a cgroup, and how much of it is in use and cannot be reclaimed.
type groupMemory struct{ limit, used uint64 }

// limitedGroups lists the cgroups that limit this process's memory.
func limitedGroups(system fs.FS) (limited []groupMemory) {
	groups, _ := fs.ReadFile(system, "proc/self/cgroup")
	for line := range strings.Lines(string(groups)) {
		// A line has the form "ID:CONTROLLERS:PATH".
		_, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		controllers, group, _ := strings.Cut(rest, ":")
		for _, v := range cgroupVersions {
			if slices.Contains(strings.Split(controllers, ","), v.controller) {
				limited = append(limited, v.limits(system, group)...)
			}
		}
	}
	return limited
}

// limits returns the figures of a group and of each group above it, if they have a limit.
func (v cgroupVersion) limits(system fs.FS, group string) (found []groupMemory) {
	for dir := path.Join(v.root, group); strings.HasPrefix(dir, v.root); dir = path.Dir(dir) {
		limit, limited := readNumber(system, path.Join(dir, v.limitFile), "")
		if limited {
			usage, _ := readNumber(system, path.Join(dir, v.usageFile), "")
			cache, _ := readNumber(system, path.Join(dir, "memory.stat"), v.reclaimableLabel)
			found = append(found, groupMemory{limit: limit, used: usage - min(cache, usage)})
		}
	}
	return found
}

// readNumber finds the first line of a file that starts with label, and returns the number after the label.
func readNumber(system fs.FS, name, label string) (uint64, bool) {
	text, _ := fs.ReadFile(system, name)
	for line := range strings.Lines(string(text)) {
		if rest, ok := strings.CutPrefix(line, label); ok {
			number, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
			n, err := strconv.ParseUint(number, 10, 64)
			return n, err == nil
		}
	}
	return 0, false
}
