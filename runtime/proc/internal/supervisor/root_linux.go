package supervisor

import (
	"errors"
	"strings"

	"golang.org/x/sys/unix"
)

// stagingFolder is where the new root is put together. Any folder that every system has would do.
const stagingFolder = "/dev"

// A detachedMount is a mount that is ready to be attached.
type detachedMount struct {
	Mount
	fd       int // It is -1 for a symbolic link, and for an optional mount that failed.
	isFolder bool
}

// replaceRoot gives this process a file system that holds the mounts and nothing else.
func replaceRoot(mounts []Mount) Report {
	// Every source is opened before anything is attached, so that no mount can hide a later one's source.
	// The first mount is the new root.
	all := make([]detachedMount, 0, len(mounts)+1)
	for _, m := range append([]Mount{{Kind: EmptyFolder}}, mounts...) {
		detached, err := openMount(m)
		if err != nil && !m.Optional {
			return reportIfFailed("mount "+m.Path, err)
		}
		all = append(all, detached)
	}
	root := all[0]
	if err := unix.MoveMount(root.fd, "", unix.AT_FDCWD, stagingFolder, unix.MOVE_MOUNT_F_EMPTY_PATH); err != nil {
		return reportIfFailed("mount a new root", err)
	}
	attached := []detachedMount{root}
	for _, m := range all[1:] {
		err := m.attach(parentOf(m.Path, attached))
		if err != nil && !m.Optional {
			return reportIfFailed("mount "+m.Path, err)
		}
		if err == nil && m.fd >= 0 {
			attached = append(attached, m)
		}
	}
	// A project's tests often use /root as an example of a folder that they cannot read, so it gets the mode 0.
	// This fails if a mount has made the folder already.
	_ = unix.Mkdirat(root.fd, "root", 0)
	for _, m := range attached {
		if m.Kind != EmptyFolder {
			continue
		}
		if err := makeReadOnly(m.fd, 0); err != nil {
			return reportIfFailed("make "+m.Path+"/ read-only", err)
		}
	}
	defer func() {
		for _, m := range all {
			unix.Close(m.fd)
		}
	}()
	return reportIfFailed("enter the new root", pivotTo(root.fd))
}

// openMount creates a mount without attaching it anywhere.
func openMount(m Mount) (detachedMount, error) {
	var fd int
	var err error
	switch m.Kind {
	case Symlink:
		return detachedMount{Mount: m, fd: -1}, nil
	case EmptyFolder:
		fd, err = newFileSystem("tmpfs", "mode", "755")
	case Tmpfs:
		fd, err = newFileSystem("tmpfs", "mode", "1777")
	case Procfs:
		fd, err = newFileSystem("proc", "source", "proc")
	case Devpts:
		fd, err = newFileSystem("devpts", "ptmxmode", "666")
	default:
		fd, err = unix.OpenTree(unix.AT_FDCWD, m.Source, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
	}
	failed := detachedMount{Mount: m, fd: -1}
	if err != nil {
		return failed, err
	}
	if m.Kind == BindReadOnly {
		if err := makeReadOnly(fd, unix.AT_RECURSIVE); err != nil {
			return failed, err
		}
	}
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return failed, err
	}
	return detachedMount{Mount: m, fd: fd, isFolder: stat.Mode&unix.S_IFMT == unix.S_IFDIR}, nil
}

// newFileSystem creates a file system with one option, and returns the descriptor of a detached mount of it.
func newFileSystem(kind, option, value string) (int, error) {
	config, err := unix.Fsopen(kind, unix.FSOPEN_CLOEXEC)
	if err != nil {
		return -1, err
	}
	defer unix.Close(config)
	if err := unix.FsconfigSetString(config, option, value); err != nil {
		return -1, err
	}
	if err := unix.FsconfigCreate(config); err != nil {
		return -1, err
	}
	return unix.Fsmount(config, unix.FSMOUNT_CLOEXEC, unix.MOUNT_ATTR_NOSUID)
}

func makeReadOnly(mount int, flags uint) error {
	return unix.MountSetattr(mount, "", unix.AT_EMPTY_PATH|flags, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
}

// parentOf returns the mount that a path lies in. The first mount is the root, whose path is empty.
func parentOf(path string, attached []detachedMount) detachedMount {
	for i := len(attached) - 1; i > 0; i-- {
		if strings.HasPrefix(path, attached[i].Path+"/") {
			return attached[i]
		}
	}
	return attached[0]
}

// attach puts the mount at its path, and creates that path if it is missing. It walks down from the parent mount
// and follows no symbolic link, because an agent may have prepared the folders on the way.
func (m detachedMount) attach(parent detachedMount) error {
	names := strings.Split(strings.TrimPrefix(m.Path, parent.Path+"/"), "/")
	last := names[len(names)-1]
	dir := parent.fd
	for _, name := range names[:len(names)-1] {
		const isFolder = true
		next, err := openOrCreate(dir, name, isFolder)
		if err != nil {
			return err
		}
		defer unix.Close(next)
		dir = next
	}
	if m.Kind == Symlink {
		return unix.Symlinkat(m.Source, dir, last)
	}
	if m.fd < 0 {
		return unix.EBADF
	}
	target, err := openOrCreate(dir, last, m.isFolder)
	if err != nil {
		return err
	}
	defer unix.Close(target)
	return unix.MoveMount(m.fd, "", target, "", unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH)
}

// openOrCreate returns an O_PATH descriptor for an entry of dir. If the entry is missing, it first creates an empty
// folder or file.
func openOrCreate(dir int, name string, folder bool) (int, error) {
	flags := unix.O_PATH | unix.O_NOFOLLOW | unix.O_CLOEXEC
	if folder {
		flags |= unix.O_DIRECTORY
	}
	fd, err := unix.Openat(dir, name, flags, 0)
	if !errors.Is(err, unix.ENOENT) {
		return fd, err
	}
	if folder {
		err = unix.Mkdirat(dir, name, 0o755)
	} else {
		err = unix.Mknodat(dir, name, unix.S_IFREG|0o600, 0)
	}
	if err != nil && !errors.Is(err, unix.EEXIST) {
		return -1, err
	}
	return unix.Openat(dir, name, flags, 0)
}

// pivotTo makes a mount the root, and drops the host's file system from this mount namespace.
func pivotTo(root int) error {
	if err := unix.Fchdir(root); err != nil {
		return err
	}
	// With "." as both arguments, the old root ends up on top of the new one, and is what Unmount then removes.
	if err := unix.PivotRoot(".", "."); err != nil {
		return err
	}
	if err := unix.Unmount(".", unix.MNT_DETACH); err != nil {
		return err
	}
	return unix.Chdir("/")
}
