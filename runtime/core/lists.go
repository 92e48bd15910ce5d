package core

import "slices"

// This file has small generic helpers for slices, maps and pointers.

// put sets a key in a map that may not exist yet.
func put[M ~map[K]V, K comparable, V any](m *M, key K, value V) {
	if *m == nil {
		*m = M{}
	}
	(*m)[key] = value
}

// without removes a value from a slice, and returns the shorter slice. It overwrites the slice that it is given.
func without[T comparable](list []T, v T) []T {
	return slices.DeleteFunc(list, func(x T) bool { return x == v })
}

// find returns the first element that matches, or nil.
func find[T any](list []*T, match func(*T) bool) *T {
	if i := slices.IndexFunc(list, match); i >= 0 {
		return list[i]
	}
	return nil
}

// filter returns a new slice of the elements that match.
func filter[T any](list []T, match func(T) bool) (kept []T) {
	for _, v := range list {
		if match(v) {
			kept = append(kept, v)
		}
	}
	return kept
}

// except returns a new slice of the elements that are not among the others.
func except[T comparable](list, others []T) []T {
	return filter(list, func(v T) bool { return !slices.Contains(others, v) })
}

// nonEmpty returns the strings that are not empty.
func nonEmpty(list ...string) []string { return filter(list, func(s string) bool { return s != "" }) }

// distinct returns a new slice with the first occurrence of each element.
func distinct[T comparable](list []T) []T { return union(list) }

// union joins lists in order, without repeats.
func union[T comparable](lists ...[]T) []T {
	seen := map[T]bool{}
	return filter(slices.Concat(lists...), func(v T) bool {
		first := !seen[v]
		seen[v] = true
		return first
	})
}

// oneIf returns 1 for true and 0 for false, to be added to a total.
func oneIf(b bool) int {
	if b {
		return 1
	}
	return 0
}

// valueOr returns the value that p points to, or fallback if p is nil.
func valueOr[T any](p *T, fallback T) T {
	if p == nil {
		return fallback
	}
	return *p
}
