package proc

import (
	"fmt"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// holderCapabilities are what the holder of an ordinary user's namespaces needs inside them: to mount, to let
// overlayfs copy files up, to set up and watch the loopback, and to join a supervisor's PID namespace.
var holderCapabilities = []uintptr{
	unix.CAP_SYS_ADMIN, unix.CAP_DAC_OVERRIDE, unix.CAP_DAC_READ_SEARCH, unix.CAP_FOWNER, unix.CAP_CHOWN,
	unix.CAP_NET_ADMIN, unix.CAP_NET_RAW, unix.CAP_SYS_PTRACE,
}

// holderAttributes returns the attributes that start a process in new namespaces. The user and group ids are the same
// inside them as outside.
func holderAttributes() (*syscall.SysProcAttr, error) {
	attr := &syscall.SysProcAttr{
		Setsid:     true,
		Cloneflags: unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWNET | unix.CLONE_NEWIPC,
	}
	uid, gid := os.Geteuid(), os.Getegid()
	if uid != 0 {
		attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
		attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
		attr.AmbientCaps = holderCapabilities
		return attr, nil
	}
	// For root, every id is mapped. Otherwise it could not open the files of other users.
	setgroups, err := os.ReadFile("/proc/self/setgroups")
	if err != nil {
		return attr, err
	}
	attr.GidMappingsEnableSetgroups = strings.HasPrefix(string(setgroups), "allow")
	attr.UidMappings, err = identityIDMap("/proc/self/uid_map")
	if err != nil {
		return attr, err
	}
	attr.GidMappings, err = identityIDMap("/proc/self/gid_map")
	return attr, err
}

// identityIDMap maps each id of this process's own user namespace onto itself.
func identityIDMap(file string) ([]syscall.SysProcIDMap, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	var ids []syscall.SysProcIDMap
	for line := range strings.Lines(string(text)) {
		var first, outside, size int
		_, err := fmt.Sscan(line, &first, &outside, &size)
		if err != nil {
			return nil, fmt.Errorf("read %s: %w", file, err)
		}
		ids = append(ids, syscall.SysProcIDMap{ContainerID: first, HostID: first, Size: size})
	}
	return ids, nil
}

// keepOnlyRefusals makes a raw TCP socket drop every packet but those that refuse a connection.
// Such a packet has the flags RST and ACK, and the sequence number 0. tcpOffset is where its TCP header starts.
func keepOnlyRefusals(socket int, tcpOffset uint32) error {
	const sequenceOffset, flagsOffset, resetAndAck, keptBytes = 4, 13, 0x14, 64
	// Each comparison that fails jumps to the last instruction, which keeps no byte of the packet.
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_B | unix.BPF_ABS, K: tcpOffset + flagsOffset},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: resetAndAck, Jf: 3},
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: tcpOffset + sequenceOffset},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: 0, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: keptBytes},
		{Code: unix.BPF_RET | unix.BPF_K, K: 0},
	}
	program := &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	return unix.SetsockoptSockFprog(socket, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, program)
}
