//go:build linux && !amd64

package supervisor

func withOlderFileChanges(calls map[uint32]FileArguments) map[uint32]FileArguments { return calls }
