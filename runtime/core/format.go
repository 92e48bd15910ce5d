package core

import (
	"fmt"
	"strings"
)

// This file has small helpers that format text for people and agents.

const (
	// maxListed is the most names that shortList lists.
	maxListed = 40
	// maxItemTitle is the number of characters at which a question or a request is cut short in an inbox item's title.
	maxItemTitle = 160
	// maxCauseInTitle is the number of characters at which an error or a summary is cut short as a part of such a title.
	maxCauseInTitle = 120
)

// commaList joins values with commas.
func commaList[T ~string](list []T) string {
	parts := make([]string, len(list))
	for i, v := range list {
		parts[i] = string(v)
	}
	return strings.Join(parts, ", ")
}

// shortList is like commaList, but lists at most maxListed names, and then says how many more there are.
func shortList(names []string) string {
	if extra := len(names) - maxListed; extra > 0 {
		return fmt.Sprintf("%s and %d more", commaList(names[:maxListed]), extra)
	}
	return commaList(names)
}

// textIf returns s if the condition holds, and otherwise an empty string.
func textIf(condition bool, s string) string {
	if condition {
		return s
	}
	return ""
}

// writeField writes a labelled line for each value that is not empty. Later lines of a value are indented more than
// any label is, so that an agent's text cannot look like another field.
func writeField(b *strings.Builder, label string, values ...string) {
	for _, v := range values {
		if v != "" {
			indented := strings.ReplaceAll(strings.TrimRight(v, "\n"), "\n", "\n      ")
			b.WriteString(label + indented + "\n")
		}
	}
}

func firstLine(s string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(s), "\n")
	return line
}
