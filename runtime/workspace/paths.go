package workspace

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

func setOf(items []string) map[string]bool {
	set := make(map[string]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}

func intersect(a, b []string) []string {
	inB := setOf(b)
	return slices.DeleteFunc(slices.Clone(a), func(item string) bool { return !inB[item] })
}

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
