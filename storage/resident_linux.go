package storage

import (
	"syscall"

	bolt "go.etcd.io/bbolt"
)

// dropResidentPages takes the file's pages out of the process. They stay in the kernel's cache, and
// the mapping, which tx holds in place, stays valid.
func dropResidentPages(tx *bolt.Tx) error {
	_, _, errno := syscall.Syscall(syscall.SYS_MADVISE, tx.DB().Info().Data, uintptr(tx.Size()), syscall.MADV_DONTNEED)
	if errno != 0 {
		return errno
	}
	return nil
}
