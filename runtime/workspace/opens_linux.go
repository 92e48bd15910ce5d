package workspace

import (
	"bytes"
	"encoding/binary"
	"path"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// maxWatchedFolders leaves most of the user's inotify watches to their other programs.
const maxWatchedFolders = 4096

// openLog has the kernel note the files that are opened in some folders. Access times alone miss a file that is copied
// inside the kernel, as cp and cat do on overlayfs and on Btrfs.
type openLog struct {
	fd      int
	folders map[uint32]string // The key is the watch descriptor.
}

// logOpens starts a log for a checkout's tracked folders. It returns nil if that is not possible.
func logOpens(root string, l *layout) *openLog {
	folders := []string{"."}
	for name, mode := range l.modes {
		if mode.IsDir() {
			folders = append(folders, name)
		}
	}
	if len(folders) > maxWatchedFolders {
		return nil
	}
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil
	}
	log := &openLog{fd: fd, folders: map[uint32]string{}}
	for _, folder := range folders {
		// A sparse checkout lacks some of the folders.
		watch, err := unix.InotifyAddWatch(fd, filepath.Join(root, folder), unix.IN_OPEN|unix.IN_DONT_FOLLOW)
		if err == nil {
			log.folders[uint32(watch)] = folder
		}
	}
	return log
}

// end closes the log and returns the paths that were opened, as far as the kernel's queue had room for them. It may be
// called on nil.
func (o *openLog) end() map[string]bool {
	if o == nil {
		return nil
	}
	opened := map[string]bool{}
	buffer := make([]byte, 64<<10)
	for {
		n, err := unix.Read(o.fd, buffer)
		if err != nil {
			break // The read does not block, so it fails when the queue is empty.
		}
		for events := buffer[:n]; len(events) > 0; {
			// An event starts with four fields of four bytes: a watch descriptor, a mask, a cookie and the length of
			// the name. The name follows, padded with NULs.
			watch := binary.NativeEndian.Uint32(events)
			nameLength := binary.NativeEndian.Uint32(events[12:])
			eventLength := unix.SizeofInotifyEvent + nameLength
			name := bytes.TrimRight(events[unix.SizeofInotifyEvent:eventLength], "\x00")
			opened[path.Join(o.folders[watch], string(name))] = true
			events = events[eventLength:]
		}
	}
	go unix.Close(o.fd) // The kernel takes several milliseconds to remove the watches.
	return opened
}
