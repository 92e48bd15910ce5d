//go:build linux && !amd64

package supervisor

// withOlderFileChanges adds nothing, because arm64 has only the newer calls, such as fchmodat in place of chmod.
// muster is released for no architecture other than amd64 and arm64.
func withOlderFileChanges(calls map[uint32]FileArguments) map[uint32]FileArguments { return calls }
