package policy

import (
	"bufio"
	"errors"
	"io"
	"strconv"
	"strings"
)

// diffFile is one file of a diff. A new file has no old name, and a deleted file has no new name.
type diffFile struct{ old, new string }

// diffLine is one added or removed line.
type diffLine struct {
	file    diffFile
	added   bool
	number  int // An added line is numbered as in the new file, and a removed line as in the old one.
	text    string
	hunk    int    // Hunks are numbered through the whole diff.
	heading string // heading is the nearest unindented line above the hunk.
}

func (l diffLine) path() string {
	if l.added {
		return l.file.new
	}
	return l.file.old
}

// readDiff parses the output of git diff. It calls moved for each file that was renamed or deleted, and changed for
// each line that was added or removed. It misses the deletion of an empty or binary file, which has no "+++" line.
func readDiff(r io.Reader, moved func(diffFile), changed func(diffLine)) error {
	in := bufio.NewReaderSize(r, 64<<10)
	d := diffReader{moved: moved, changed: changed}
	for {
		text, err := in.ReadString('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if text == "" {
			return nil
		}
		d.read(strings.TrimRight(text, "\r\n"))
	}
}

// A diffReader holds the state of readDiff from one line to the next.
type diffReader struct {
	moved   func(diffFile)
	changed func(diffLine)
	line    diffLine // line keeps the file, the hunk and the heading from one line to the next.
	inHunk  bool     // In a hunk, "--- x" is a removed line and not a header.
	nextOld int      // It is the number of the next line in the old file.
	nextNew int      // It is the number of the next line in the new file.
}

func (d *diffReader) read(text string) {
	switch {
	case strings.HasPrefix(text, "diff --git "):
		d.line.file = diffFile{}
		d.inHunk = false
	case strings.HasPrefix(text, "@@ "):
		d.startHunk(text[len("@@ "):])
	case !d.inHunk:
		d.readFileHeader(text)
	case strings.HasPrefix(text, "+"):
		d.line.added = true
		d.line.number = d.nextNew
		d.line.text = text[1:]
		d.changed(d.line)
		d.nextNew++
	case strings.HasPrefix(text, "-"):
		d.line.added = false
		d.line.number = d.nextOld
		d.line.text = text[1:]
		d.changed(d.line)
		d.nextOld++
	case !strings.HasPrefix(text, `\`): // This is an unchanged line, and not "\ No newline at end of file".
		d.nextOld++
		d.nextNew++
	}
}

// readFileHeader takes the file's names from a line that comes before its first hunk.
func (d *diffReader) readFileHeader(text string) {
	file := &d.line.file
	if name, ok := strings.CutPrefix(text, "--- "); ok {
		file.old = strings.TrimPrefix(diffName(name), "a/")
	} else if name, ok := strings.CutPrefix(text, "+++ "); ok {
		file.new = strings.TrimPrefix(diffName(name), "b/")
		if file.new == "" {
			d.moved(*file)
		}
	} else if name, ok := strings.CutPrefix(text, "rename from "); ok {
		file.old = diffName(name)
	} else if name, ok := strings.CutPrefix(text, "rename to "); ok {
		file.new = diffName(name)
		d.moved(*file)
	}
}

// diffName removes git's quoting from a name, and the tab that git puts after a name with a space in it.
// It returns "" for /dev/null, which git writes for a file that does not exist.
func diffName(name string) string {
	name = strings.TrimSuffix(name, "\t")
	if name == "/dev/null" {
		return ""
	}
	if unquoted, err := strconv.Unquote(name); err == nil && name[0] == '"' {
		return unquoted
	}
	return name
}

// startHunk reads a hunk's header without its first "@@ ", such as "-12,3 +14,5 @@ func main() {".
func (d *diffReader) startHunk(text string) {
	ranges, heading, _ := strings.Cut(text, " @@")
	before, after, _ := strings.Cut(ranges, " ")
	d.nextOld = firstLineNumber(before)
	d.nextNew = firstLineNumber(after)
	d.inHunk = true
	d.line.heading = strings.TrimPrefix(heading, " ")
	d.line.hunk++
}

// firstLineNumber returns the 12 of "-12,3".
func firstLineNumber(span string) int {
	start, _, _ := strings.Cut(strings.TrimLeft(span, "+-"), ",")
	n, _ := strconv.Atoi(start)
	return n
}
