package proc

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/runtime/proc/internal/supervisor"
)

func namespaceSandbox(l layout) (sandbox, error) {
	box := sandbox{confined: true, mounts: l.mounts()}
	box.attr.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS
	if uid, gid := os.Geteuid(), os.Getegid(); uid != 0 {
		box.attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
		box.attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
		box.attr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN} // or the supervisor's exec would lose it
		return box, nil
	}
	// Root keeps every id, or other users' files would be closed to it.
	setgroups, err := os.ReadFile("/proc/self/setgroups")
	box.attr.GidMappingsEnableSetgroups = strings.HasPrefix(string(setgroups), "allow")
	if err == nil {
		box.attr.UidMappings, err = sameIDs("/proc/self/uid_map")
	}
	if err == nil {
		box.attr.GidMappings, err = sameIDs("/proc/self/gid_map")
	}
	return box, err
}

// sameIDs maps each id that this process's own namespace has onto itself.
func sameIDs(file string) ([]syscall.SysProcIDMap, error) {
	text, err := os.ReadFile(file)
	var ids []syscall.SysProcIDMap
	for line := range strings.Lines(string(text)) {
		var first, outside, size int
		if _, err := fmt.Sscan(line, &first, &outside, &size); err != nil {
			return nil, fmt.Errorf("read %s: %w", file, err)
		}
		ids = append(ids, syscall.SysProcIDMap{ContainerID: first, HostID: first, Size: size})
	}
	return ids, err
}

// mounts binds each path whose access differs from its folder's. It also binds
// each writable step towards a protected path, since a mount point can be
// neither renamed nor removed.
func (l layout) mounts() []supervisor.Mount {
	paths := slices.AppendSeq(slices.Collect(maps.Keys(l.readOnly)), maps.Keys(l.onTheWay))
	slices.Sort(paths)
	var mounts []supervisor.Mount
	for _, path := range slices.Compact(paths) {
		readOnly := l.protects(path)
		needed := readOnly != l.protects(filepath.Dir(path)) || (!readOnly && l.onTheWay[path] && path != "/")
		if _, err := os.Lstat(path); needed && err == nil {
			mounts = append(mounts, supervisor.Mount{Path: path, ReadOnly: readOnly})
		}
	}
	return mounts
}
