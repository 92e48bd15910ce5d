package footprint

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// dropProgramPages unmaps the pages of this program's code and constants. Most were read once, by code that has now
// finished. They stay in the kernel's file cache, from which those that are needed again come back at once.
func dropProgramPages() {
	maps, _ := os.ReadFile("/proc/self/smaps") // Without /proc, nothing is dropped.
	for _, m := range cleanMappings(string(maps)) {
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, m.start, m.end-m.start, unix.MADV_DONTNEED)
	}
}

type mapping struct{ start, end uintptr }

// cleanMappings returns the private, read-only mappings of files in which no page has been changed. Dropping a changed
// page would undo the change, such as a relocation or a debugger's breakpoint.
//
// In smaps, each mapping starts with a line "START-END PERMISSIONS OFFSET DEVICE INODE [PATH]". Lines of the form
// "NAME: SIZE kB" follow, of which "Anonymous:" counts the changed pages.
func cleanMappings(smaps string) (clean []mapping) {
	var (
		current  mapping
		eligible bool
	)
	for line := range strings.Lines(smaps) {
		fields := strings.Fields(line)
		switch {
		case len(fields) >= 5 && !strings.HasSuffix(fields[0], ":"):
			// This is the first line of a mapping.
			_, err := fmt.Sscanf(fields[0], "%x-%x", &current.start, &current.end)
			isFile := len(fields) > 5 && strings.HasPrefix(fields[5], "/")
			isPrivateReadOnly := fields[1] == "r--p" || fields[1] == "r-xp"
			eligible = err == nil && isFile && isPrivateReadOnly
		case eligible && len(fields) == 3 && fields[0] == "Anonymous:" && fields[1] == "0":
			clean = append(clean, current)
		}
	}
	return clean
}
