package proc

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A ruleset withholds these rights unless one of its rules grants them.
const (
	fileReads  = unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	allReads   = fileReads | unix.LANDLOCK_ACCESS_FS_READ_DIR
	fileWrites = unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE
	allWrites  = fileWrites | unix.LANDLOCK_ACCESS_FS_REFER |
		unix.LANDLOCK_ACCESS_FS_REMOVE_DIR | unix.LANDLOCK_ACCESS_FS_REMOVE_FILE |
		unix.LANDLOCK_ACCESS_FS_MAKE_DIR | unix.LANDLOCK_ACCESS_FS_MAKE_REG | unix.LANDLOCK_ACCESS_FS_MAKE_SYM |
		unix.LANDLOCK_ACCESS_FS_MAKE_SOCK | unix.LANDLOCK_ACCESS_FS_MAKE_FIFO |
		unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK
)

// Each of these is the first version of Landlock's interface that has a feature which muster uses.
const (
	versionWithRenames  = 2
	versionWithTruncate = 3
	versionWithScopes   = 6
	versionWithSockets  = 9
)

// landlockVersion returns 0 if the kernel has no Landlock.
func landlockVersion() int {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return 0
	}
	return int(version)
}

// LandlockGuardsProcesses reports whether this kernel's Landlock alone keeps a child from signalling other processes
// and from connecting to their unix sockets.
func LandlockGuardsProcesses() bool { return landlockVersion() >= versionWithSockets }

// landlockScopesSignals reports whether this kernel's Landlock can keep a child from signalling outside its sandbox.
func landlockScopesSignals() bool { return landlockVersion() >= versionWithScopes }

// A ruleset is a Landlock ruleset that is being built.
type ruleset struct {
	fd      uintptr
	handled uint64   // These are the rights that this kernel can withhold. A rule may name no others.
	hidden  []string // These paths exist, and the child gets no right to them.
}

// landlockRuleset builds the ruleset in the daemon, so that the supervisor has only to enter it.
// The go-landlock library would confine the calling process instead.
func landlockRuleset(c *Confinement) (*os.File, error) {
	attr, err := landlockAttributes(landlockVersion())
	if err != nil {
		return nil, err
	}
	if c.interceptsSignals() {
		attr.Scoped &^= unix.LANDLOCK_SCOPE_SIGNAL
	}
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return nil, fmt.Errorf("create a Landlock ruleset: %w", errno)
	}
	file := os.NewFile(fd, "ruleset")
	rules := ruleset{fd: fd, handled: attr.Handled_access_fs}
	rights := rightsByPath(c.Mounts)
	for path, granted := range rights {
		if granted == 0 && exists(path) {
			rules.hidden = append(rules.hidden, path)
		}
	}
	for path, granted := range rights {
		if err := rules.allow(path, granted); err != nil {
			file.Close()
			return nil, fmt.Errorf("give access to %s: %w", path, err)
		}
	}
	return file, nil
}

// rightsByPath returns the child's rights on its mounts, on /proc and on the devices. A hidden path has no rights.
func rightsByPath(mounts []Mount) map[string]uint64 {
	rights := map[string]uint64{"/proc": allReads, "/dev/shm": allReads | allWrites}
	for _, device := range append([]string{"/dev/ptmx", "/dev/pts"}, devices...) {
		rights[ResolveSymlinks(device)] = allReads | fileWrites
	}
	rightsFor := map[Access]uint64{Hidden: 0, ReadOnly: allReads, Writable: allReads | allWrites}
	for _, m := range mounts {
		rights[ResolveSymlinks(m.source())] = rightsFor[m.Access]
	}
	return rights
}

// landlockAttributes returns the attributes of a ruleset, without the restrictions that this version does not know.
func landlockAttributes(version int) (unix.LandlockRulesetAttr, error) {
	attr := unix.LandlockRulesetAttr{Handled_access_fs: allReads | allWrites}
	if version < versionWithRenames {
		return attr, errors.New("this kernel has no Landlock, or one that is older than Linux 5.19")
	}
	if version < versionWithTruncate {
		attr.Handled_access_fs &^= unix.LANDLOCK_ACCESS_FS_TRUNCATE
	}
	if version < versionWithSockets {
		attr.Handled_access_fs &^= unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	}
	if version >= versionWithScopes {
		attr.Scoped = unix.LANDLOCK_SCOPE_SIGNAL | unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET
	}
	return attr, nil
}

// allow grants rights on a path, apart from what is hidden in it. A rule covers a whole tree, so a folder that holds
// something hidden can only be listed, and its other entries get rules of their own.
func (r ruleset) allow(path string, rights uint64) error {
	if slices.Contains(r.hidden, path) || rights == 0 {
		return nil
	}
	if !slices.ContainsFunc(r.hidden, func(hidden string) bool { return Contains(path, hidden) }) {
		return r.addRule(path, rights)
	}
	err := r.addRule(path, unix.LANDLOCK_ACCESS_FS_READ_DIR)
	entries, _ := os.ReadDir(path) // If the folder cannot be listed, its entries get no rights.
	for _, entry := range entries {
		err = errors.Join(err, r.allow(filepath.Join(path, entry.Name()), rights))
	}
	return err
}

// addRule grants rights on a path and all that is below it. It follows no symbolic link, because a link may lead to
// something hidden. A path that no longer exists, or that this user may not open, needs no rule.
func (r ruleset) addRule(path string, rights uint64) error {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if errors.Is(err, unix.EMFILE) || errors.Is(err, unix.ENFILE) {
		return err
	}
	if err != nil {
		return nil
	}
	defer unix.Close(fd)
	var stat unix.Stat_t
	err = unix.Fstat(fd, &stat)
	if err != nil || stat.Mode&unix.S_IFMT == unix.S_IFLNK {
		return nil
	}
	if stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		rights &= fileReads | fileWrites
	}
	rule := unix.LandlockPathBeneathAttr{Allowed_access: rights & r.handled, Parent_fd: int32(fd)}
	_, _, errno := unix.Syscall6(
		unix.SYS_LANDLOCK_ADD_RULE, r.fd, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0,
	)
	if errno != 0 && errno != unix.EBADFD { // EBADFD is for kernel objects that Landlock does not govern.
		return errno
	}
	return nil
}
