package proc

import (
	"errors"
	"io"
	"math"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/runtime/proc/internal/tree"
)

// These are the ioctl requests that read and change a terminal's modes.
const getTermios, setTermios = unix.TIOCGETA, unix.TIOCSETA

var errLinuxOnly = errors.New("macOS does not have it")

// executable is this program's file. It is held open from the start, in case the file is replaced or deleted.
var executable, errExecutable = openExecutable()

func openExecutable() (*os.File, error) {
	path, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return os.Open(path)
}

// ownBinaryPath returns a path by which the running program can be started again. macOS cannot execute an open file.
// So once the file is replaced or deleted, a copy in the temporary folder is used.
func ownBinaryPath() (string, error) {
	if errExecutable != nil {
		return "", errExecutable
	}
	running, err := executable.Stat()
	if err != nil {
		return "", err
	}
	if onDisk, err := os.Stat(executable.Name()); err == nil && os.SameFile(running, onDisk) {
		return executable.Name(), nil
	}
	return executableCopy()
}

var executableCopy = sync.OnceValues(func() (string, error) {
	f, err := os.CreateTemp("", "muster-")
	if err != nil {
		return "", err
	}
	_, err = io.Copy(f, io.NewSectionReader(executable, 0, math.MaxInt64))
	return f.Name(), errors.Join(err, f.Chmod(0o700), f.Close())
})

func peerCredentials(socket int) (pid, uid int, err error) {
	peer, err := unix.GetsockoptXucred(socket, unix.SOL_LOCAL, unix.LOCAL_PEERCRED)
	if err != nil {
		return 0, 0, err
	}
	pid, err = unix.GetsockoptInt(socket, unix.SOL_LOCAL, unix.LOCAL_PEERPID)
	return pid, int(peer.Uid), err
}

func holderAttributes() (*syscall.SysProcAttr, error) { return nil, errLinuxOnly }

func keepOnlyRefusals(int, uint32) error { return errLinuxOnly }

func landlockRuleset(*Confinement) (*os.File, error) { return nil, errLinuxOnly }

func landlockScopesSignals() bool { return false }

func startGuard(*Confinement, tree.Mark) (*os.File, error) { return nil, errLinuxOnly }

// LandlockGuardsProcesses is false, because macOS has no Landlock.
func LandlockGuardsProcesses() bool { return false }

// AvailableMemory returns how many bytes new processes could use, if known.
func AvailableMemory() (bytes uint64, known bool) {
	total, err := unix.SysctlUint64("hw.memsize")
	if err != nil {
		return 0, false
	}
	percent, err := unix.SysctlUint32("kern.memorystatus_level")
	return total / 100 * uint64(percent), err == nil
}
