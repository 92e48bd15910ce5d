package core

import (
	"fmt"
	"strings"
)

const maxListed = 40 // names in one message

func join[T ~string](list []T) string {
	parts := make([]string, len(list))
	for i, v := range list {
		parts[i] = string(v)
	}
	return strings.Join(parts, ", ")
}

// listed is join for a list that may be long.
func listed(names []string) string {
	if extra := len(names) - maxListed; extra > 0 {
		return fmt.Sprintf("%s and %d more", join(names[:maxListed]), extra)
	}
	return join(names)
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// only is s when something holds, and otherwise empty.
func only(when bool, s string) string {
	if when {
		return s
	}
	return ""
}

// field writes a labelled line for each value. Further lines of a value are
// indented past any label, so that text cannot pass for another field.
func field(b *strings.Builder, label string, values ...string) {
	for _, v := range values {
		if v != "" {
			b.WriteString(label + strings.ReplaceAll(strings.TrimRight(v, "\n"), "\n", "\n      ") + "\n")
		}
	}
}
