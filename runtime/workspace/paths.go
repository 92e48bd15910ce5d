package workspace

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// This file has the helpers for lists of paths.

func setOf(items []string) map[string]bool {
	set := make(map[string]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}

// intersect returns the items of a that are in b too, in their order.
func intersect(a, b []string) []string {
	inB := setOf(b)
	return slices.DeleteFunc(slices.Clone(a), func(item string) bool { return !inB[item] })
}

// subtract returns the items of a that are not in b, in their order.
func subtract(a, b []string) []string {
	inB := setOf(b)
	return slices.DeleteFunc(slices.Clone(a), func(item string) bool { return inB[item] })
}

// quoted returns the first few paths in quotes and separated by commas, for a message.
func quoted(paths []string) string {
	const maxNamed = 20
	var names []string
	for _, path := range paths[:min(len(paths), maxNamed)] {
		names = append(names, strconv.Quote(path))
	}
	if len(paths) > maxNamed {
		names = append(names, fmt.Sprintf("and %d more", len(paths)-maxNamed))
	}
	return strings.Join(names, ", ")
}
