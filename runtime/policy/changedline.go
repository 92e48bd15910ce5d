package policy

import "io"

// ChangedLine is a line that a diff adds or removes.
type ChangedLine struct {
	Path  string
	Added bool
	// Number is the line's number in the new file if it is added, and in the old file if it is removed.
	Number int
	Text   string
	// Hunk is the number of the line's hunk. The numbers do not start again with each file.
	Hunk int
}

// ReadChangedLines calls visit for each added or removed line of a diff in the format that [Inspect] reads.
func ReadChangedLines(diff io.Reader, visit func(ChangedLine)) error {
	return readDiff(diff, func(diffFile) {}, func(l diffLine) {
		visit(ChangedLine{Path: l.path(), Added: l.added, Number: l.number, Text: l.text, Hunk: l.hunk})
	})
}
