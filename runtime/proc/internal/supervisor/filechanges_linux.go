package supervisor

import "golang.org/x/sys/unix"

// FileArguments says how a system call names a file: by a descriptor, by a path, or by a descriptor and then a path.
type FileArguments struct {
	HasDescriptor, HasPath bool
	// NoFollow is set if the call changes a symbolic link, and not its target.
	NoFollow bool
	// FlagsIndex is the index of the argument that may hold AT_SYMLINK_NOFOLLOW. It is zero if there is none.
	FlagsIndex int
}

// FileChanges are the system calls that change a file although Landlock does not let the caller write it.
// Landlock covers truncate only from Linux 6.2.
var FileChanges = withOlderFileChanges(map[uint32]FileArguments{
	unix.SYS_FCHMOD:    {HasDescriptor: true},
	unix.SYS_FCHMODAT:  {HasDescriptor: true, HasPath: true},
	unix.SYS_FCHMODAT2: {HasDescriptor: true, HasPath: true, FlagsIndex: 3},
	unix.SYS_FCHOWN:    {HasDescriptor: true},
	unix.SYS_FCHOWNAT:  {HasDescriptor: true, HasPath: true, FlagsIndex: 4},
	unix.SYS_TRUNCATE:  {HasPath: true},
})
