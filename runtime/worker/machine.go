package worker

import (
	"errors"
	"fmt"
	"os"
	"syscall"
)

// This file has the errors that say who is at fault when it is not the agent, and the test for a full disk.

// diskProbeSize is how many bytes a disk must still accept. If it accepts fewer, it counts as full.
const diskProbeSize = 1 << 20

// machineError is a failure in a step of muster's own, for which no agent is to blame.
type machineError struct{ error }

func (e machineError) Unwrap() error { return e.error }

// providerError is a failure that lies in a provider's own program or settings, which a restart would not fix.
type providerError struct{ error }

// machineFailure wraps an error in a machineError that says what muster could not do. It returns nil for nil.
func machineFailure(what string, err error) error {
	if err == nil {
		return nil
	}
	return machineError{fmt.Errorf("muster could not %s: %w", what, err)}
}

// checkDisk returns an error if the workspace's disk is full.
func (ws *activeWorkspace) checkDisk() error {
	if DiskFull(ws.slot.Scratch) {
		return machineError{fmt.Errorf("the disk is full: make room for %s", ws.slot.Dir)}
	}
	return nil
}

// DiskFull reports whether the disk of a folder is full. It tries a write, because a quota and the blocks that are
// reserved for root make the disk's own figures misleading.
func DiskFull(dir string) bool {
	probe, err := os.CreateTemp(dir, "room")
	if err == nil {
		_, err = probe.Write(make([]byte, diskProbeSize))
		closeErr := probe.Close()
		removeErr := os.Remove(probe.Name())
		err = errors.Join(err, closeErr, removeErr)
	}
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}
