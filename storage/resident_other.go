//go:build !linux

package storage

import bolt "go.etcd.io/bbolt"

// dropResidentPages has no work on macOS, where a file's clean pages are no part of a process's footprint.
func dropResidentPages(*bolt.Tx) error { return nil }
