package policy

import "io"

// ChangedLine is a line that a diff adds or removes.
type ChangedLine struct {
	Path   string
	Added  bool
	Number int // Number counts in the new file for an added line, and in the old file for a removed one.
	Text   string
	Hunk   int // Hunk counts through the whole diff.
}

// ReadChangedLines calls visit for each added or removed line of a diff in the format that [Inspect] reads.
func ReadChangedLines(diff io.Reader, visit func(ChangedLine)) error {
	return readDiff(diff, func(diffFile) {}, func(l diffLine) {
		visit(ChangedLine{Path: l.path(), Added: l.added, Number: l.number, Text: l.text, Hunk: l.hunk})
	})
}
