package storage

import (
	"syscall"

	bolt "go.etcd.io/bbolt"
)

// dropResidentPages removes the file's pages from the process's resident memory. They stay in the kernel's cache, and
// the mapping stays valid. The open transaction keeps bbolt from remapping the file meanwhile.
func dropResidentPages(tx *bolt.Tx) error {
	_, _, errno := syscall.Syscall(syscall.SYS_MADVISE, tx.DB().Info().Data, uintptr(tx.Size()), syscall.MADV_DONTNEED)
	if errno != 0 {
		return errno
	}
	return nil
}
