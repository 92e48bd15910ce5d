package worker

import (
	"errors"
	"fmt"
	"os"
	"syscall"
)

// leastRoom is what a disk must be able to take before a failure on it is believed.
const leastRoom = 1 << 20

// machineError is a failure in a step of muster's own, for which no agent is to blame.
type machineError struct{ error }

func (e machineError) Unwrap() error { return e.error }

// providerError is a failure that lies in a provider's own program or settings, which no restart would mend.
type providerError struct{ error }

// obstacle names what muster could not do. It is nil if err is.
func obstacle(what string, err error) error {
	if err == nil {
		return nil
	}
	return machineError{fmt.Errorf("muster could not %s: %w", what, err)}
}

// full returns an error if the workspace's disk is full.
func (b *activeWorkspace) full() error {
	if DiskFull(b.slot.Scratch) {
		return machineError{fmt.Errorf("the disk is full: make room for %s", b.slot.Dir)}
	}
	return nil
}

// DiskFull reports whether the disk of a folder is full. It tries a write, because a quota and the blocks that are
// reserved for root make the disk's own figures misleading.
func DiskFull(dir string) bool {
	probe, err := os.CreateTemp(dir, "room")
	if err == nil {
		_, err = probe.Write(make([]byte, leastRoom))
		err = errors.Join(err, probe.Close(), os.Remove(probe.Name()))
	}
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}
