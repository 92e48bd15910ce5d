package proc

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The rights that a ruleset withholds unless a rule grants them.
const (
	fileWrites = unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE
	allWrites  = fileWrites | unix.LANDLOCK_ACCESS_FS_REFER |
		unix.LANDLOCK_ACCESS_FS_REMOVE_DIR | unix.LANDLOCK_ACCESS_FS_REMOVE_FILE |
		unix.LANDLOCK_ACCESS_FS_MAKE_DIR | unix.LANDLOCK_ACCESS_FS_MAKE_REG | unix.LANDLOCK_ACCESS_FS_MAKE_SYM |
		unix.LANDLOCK_ACCESS_FS_MAKE_SOCK | unix.LANDLOCK_ACCESS_FS_MAKE_FIFO |
		unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK
)

// landlockSandbox builds the ruleset here, so that the supervisor has only to
// enter it. go-landlock would confine the calling process instead.
func landlockSandbox(l layout) (sandbox, error) {
	rights, err := landlockRights()
	if err != nil {
		return sandbox{}, err
	}
	attr := unix.LandlockRulesetAttr{Handled_access_fs: rights}
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return sandbox{}, fmt.Errorf("create a Landlock ruleset: %w", errno)
	}
	box := sandbox{confined: true, ruleset: os.NewFile(fd, "ruleset")}
	for _, path := range l.grants() {
		if err := grant(fd, path, rights); err != nil {
			box.close()
			return sandbox{}, fmt.Errorf("allow writing to %s: %w", path, err)
		}
	}
	return box, nil
}

func landlockRights() (uint64, error) {
	switch version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION); {
	case errno != 0:
		return 0, fmt.Errorf("ask for Landlock: %w", errno)
	case version < 2:
		return 0, errors.New("this kernel's Landlock forbids every rename between folders")
	case version == 2:
		return allWrites &^ unix.LANDLOCK_ACCESS_FS_TRUNCATE, nil
	default:
		return allWrites, nil
	}
}

// grants lists what may be written. Landlock can only allow whole trees, so
// these are the writable paths and every sibling on the way to a protected one.
func (l layout) grants() []string {
	candidates := []string{"/"}
	for path := range l.readOnly {
		candidates = append(candidates, path)
	}
	for step := range l.onTheWay {
		if info, err := os.Lstat(step); err != nil || !info.IsDir() || l.protects(step) {
			continue
		}
		entries, _ := os.ReadDir(step) // what cannot be listed stays read-only
		for _, entry := range entries {
			candidates = append(candidates, filepath.Join(step, entry.Name()))
		}
	}
	var grants []string
	for _, path := range candidates {
		if !l.onTheWay[path] && !l.protects(path) {
			grants = append(grants, path)
		}
	}
	return grants
}

// grant follows no link, since one may lead to a protected path. A path that
// has gone or is closed to this user needs no rule.
func grant(ruleset uintptr, path string, rights uint64) error {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if errors.Is(err, unix.EMFILE) || errors.Is(err, unix.ENFILE) {
		return err
	}
	if err != nil {
		return nil
	}
	defer unix.Close(fd)
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil || stat.Mode&unix.S_IFMT == unix.S_IFLNK {
		return nil
	}
	if stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		rights &= fileWrites
	}
	rule := unix.LandlockPathBeneathAttr{Allowed_access: rights, Parent_fd: int32(fd)}
	_, _, errno := unix.Syscall6(
		unix.SYS_LANDLOCK_ADD_RULE,
		ruleset,
		unix.LANDLOCK_RULE_PATH_BENEATH,
		uintptr(unsafe.Pointer(&rule)),
		0,
		0,
		0,
	)
	if errno != 0 && errno != unix.EBADFD { // EBADFD is for kernel objects that Landlock does not govern
		return errno
	}
	return nil
}
