package core

import (
	"fmt"
	"strings"
)

// maxListed is the most names that one message lists.
const maxListed = 40

// commaList joins values with commas.
func commaList[T ~string](list []T) string {
	parts := make([]string, len(list))
	for i, v := range list {
		parts[i] = string(v)
	}
	return strings.Join(parts, ", ")
}

// shortList is like commaList, but only counts the names after the first maxListed.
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

// writeField writes a labelled line for each value that is not empty. Further lines of a value are indented beyond any
// label, so that an agent's text cannot look like another field.
func writeField(b *strings.Builder, label string, values ...string) {
	for _, v := range values {
		if v != "" {
			b.WriteString(label + strings.ReplaceAll(strings.TrimRight(v, "\n"), "\n", "\n      ") + "\n")
		}
	}
}

func firstLine(s string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(s), "\n")
	return line
}
