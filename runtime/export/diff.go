package export

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/muster/muster/runtime/core"
)

// Changes lists the files that differ in a span.
func (b *Bundle) Changes(ctx context.Context, span core.Span) (changes []core.Change, err error) {
	size := 0 // size estimates the memory that changes takes.
	err = b.eachLine(ctx, span, func(l diffLine) error {
		// A file that becomes a symbolic link has two sections in the diff, but is listed once.
		if len(changes) == 0 || changes[len(changes)-1].Path != l.path {
			size += len(l.path) + objectSize
			if size > maxRecord {
				return tooLarge("the list of changed files", maxRecord)
			}
			changes = append(changes, core.Change{Path: l.path})
		}
		switch last := &changes[len(changes)-1]; l.sign {
		case '+':
			last.Added++
		case '-':
			last.Removed++
		}
		return nil
	})
	return changes, err
}

// Diff writes a span's unified diff. If paths are given it covers those files and folders only.
func (b *Bundle) Diff(ctx context.Context, span core.Span, paths []string, w io.Writer) error {
	wanted := map[string]bool{}
	for _, path := range paths {
		wanted[strings.TrimSuffix(path, "/")] = true
	}
	out := bufio.NewWriter(w)
	currentPath := ""
	isWanted := len(paths) == 0
	err := b.eachLine(ctx, span, func(l diffLine) (err error) {
		if l.path != currentPath && len(paths) > 0 {
			currentPath = l.path
			isWanted = within(wanted, l.path)
		}
		if isWanted {
			_, err = out.Write(l.text)
		}
		return err
	})
	return cmp.Or(err, out.Flush())
}

// within reports whether a path, or a folder above it, is among the wanted ones.
func within(wanted map[string]bool, path string) bool {
	for !wanted[path] {
		slash := strings.LastIndexByte(path, '/')
		if slash < 0 {
			return wanted["."]
		}
		path = path[:slash]
	}
	return true
}

// diffLine is a line of a diff, or a piece of a long one.
type diffLine struct {
	path   string
	text   []byte
	sign   byte // sign is the first byte, if this piece begins a line of a hunk.
	header bool // header says that the line comes before the file's first hunk.
}

// eachLine visits each line of a span's diff.
func (b *Bundle) eachLine(ctx context.Context, span core.Span, visit func(diffLine) error) error {
	n, ok := b.diffs[span]
	switch {
	case span.From == span.To:
		return nil
	case !ok:
		return fmt.Errorf("the bundle lacks the diff from %.8s to %.8s; the run's repository has it", span.From, span.To)
	case b.index.Diffs[n].Problem != "":
		return fmt.Errorf("the bundle lacks the diff from %.8s to %.8s: %s", span.From, span.To, b.index.Diffs[n].Problem)
	}
	r, err := b.open(diffFile(n), maxDiff)
	if err != nil {
		return err
	}
	defer r.Close()
	return scanDiff(ctx, r, visit)
}

// scanDiff visits each line of a unified diff. A line's text is valid only until visit returns.
func scanDiff(ctx context.Context, r io.Reader, visit func(diffLine) error) error {
	var line diffLine
	lines := bufio.NewReaderSize(r, 64<<10) // Any header fits, since a path has at most 4 KiB before quoting.
	atLineStart := true                     // This is false after a piece that filled the buffer.
	inHunk := false
	for ctx.Err() == nil {
		text, err := lines.ReadSlice('\n')
		if len(text) == 0 && errors.Is(err, io.EOF) {
			break
		} else if len(text) == 0 {
			return err
		}
		line.text, line.sign = text, 0
		if names, ok := bytes.CutPrefix(text, []byte("diff --git ")); atLineStart && ok {
			line.path = pathOf(string(names))
			inHunk = false
		} else if atLineStart && (inHunk || text[0] == '@') {
			inHunk = true
			line.sign = text[0]
		}
		line.header = !inHunk
		if err := visit(line); err != nil {
			return err
		}
		atLineStart = err == nil
	}
	return ctx.Err()
}

// pathOf returns the path in "a/PATH b/PATH\n". A path may hold spaces, so the text is split in the middle. That works
// if both paths are the same, as they are in a bundle, where a rename is a deletion and an addition. For a diff that
// shows renames, the caller must take the paths from the lines "rename from" and "rename to".
func pathOf(names string) string {
	firstHalf := names[:max(len(names)/2-1, 0)]
	return strings.TrimPrefix(unquoted(firstHalf), "a/")
}

// unquoted removes the quotes and escapes that git puts on an unusual path.
func unquoted(name string) string {
	if plain, err := strconv.Unquote(name); err == nil && name[0] == '"' {
		return plain
	}
	return name
}
