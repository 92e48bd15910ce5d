package supervisor

import "golang.org/x/sys/unix"

// withOlderFileChanges adds the calls that newer architectures do not have.
func withOlderFileChanges(calls map[uint32]FileArguments) map[uint32]FileArguments {
	calls[unix.SYS_CHMOD] = FileArguments{HasPath: true}
	calls[unix.SYS_CHOWN] = FileArguments{HasPath: true}
	calls[unix.SYS_LCHOWN] = FileArguments{HasPath: true, NoFollow: true}
	return calls
}
