//go:build linux && !amd64

package supervisor

// withOlderFileChanges adds nothing, because these architectures have only the newer calls, such as fchmodat in place
// of chmod.
func withOlderFileChanges(calls map[uint32]FileArguments) map[uint32]FileArguments { return calls }
