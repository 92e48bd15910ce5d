//go:build !linux

package storage

import bolt "go.etcd.io/bbolt"

// dropResidentPages does nothing on macOS, where a file's clean pages do not count towards a process's memory.
func dropResidentPages(*bolt.Tx) error { return nil }
