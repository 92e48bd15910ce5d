package proc

import "golang.org/x/sys/unix"

// These are the ioctl requests that read and change a terminal's modes.
const getTermios, setTermios = unix.TCGETS, unix.TCSETS

// ownBinaryPath returns a path by which the running program can be started again, even after its file is replaced or
// deleted.
func ownBinaryPath() (string, error) { return "/proc/self/exe", nil }

func peerCredentials(socket int) (pid, uid int, err error) {
	peer, err := unix.GetsockoptUcred(socket, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return 0, 0, err
	}
	return int(peer.Pid), int(peer.Uid), nil
}
