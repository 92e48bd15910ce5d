package export

import (
	"cmp"
	"context"
	"io"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/workspace"
)

// A lineSegment is a number of consecutive lines by one author.
type lineSegment struct {
	lines  int
	author author
}

// blame says who wrote each line of each file, by the file's path. It is built from the diffs, so its cost grows with
// their size. `git blame` would walk every commit for every file.
type blame map[string][]lineSegment

// A cursor reads through a file's segments. Lines after the last segment have no author.
type cursor struct {
	unread      []lineSegment
	readOfFirst int // readOfFirst counts the lines of unread[0] that have been read.
	line        int // line counts all the lines that have been read.
}

// appendThrough advances to just after a line, and appends the segments that it passes to dst.
func (c *cursor) appendThrough(dst []lineSegment, line int) []lineSegment {
	for c.line < line {
		segment := lineSegment{lines: line - c.line}
		if len(c.unread) > 0 {
			first := c.unread[0]
			segment.lines = min(segment.lines, first.lines-c.readOfFirst)
			segment.author = first.author
			c.readOfFirst += segment.lines
			if c.readOfFirst == first.lines {
				c.unread, c.readOfFirst = c.unread[1:], 0
			}
		}
		dst = appendSegment(dst, segment)
		c.line += segment.lines
	}
	return dst
}

// skipThrough advances to just after a line.
func (c *cursor) skipThrough(line int) { c.appendThrough(nil, line) }

// appendSegment appends a segment, or joins it to the last one if that has the same author.
func appendSegment(dst []lineSegment, s lineSegment) []lineSegment {
	if last := len(dst) - 1; last >= 0 && dst[last].author == s.author {
		dst[last].lines += s.lines
	} else if s.lines > 0 {
		dst = append(dst, s)
	}
	return dst
}

// edit is the change to one file.
type edit struct {
	from, to string // These are the file's old and new paths.
	hunks    []hunk
}

// A hunk replaces the old lines from oldAfter+1 to oldEnd with the new lines from newAfter+1 to newEnd.
type hunk struct{ oldAfter, oldEnd, newAfter, newEnd int }

// apply updates the blame with one file's edit. detailed is a blame of the files after the edit, and may be nil. Each
// new line gets the author that detailed gives it, or else defaultAuthor.
func (b blame) apply(e edit, defaultAuthor author, detailed blame) {
	oldLines := 0
	for _, s := range b[e.from] {
		oldLines += s.lines
	}
	oldFile := cursor{unread: b[e.from]}
	newFile := cursor{unread: detailed[e.to]}
	var updated []lineSegment
	for _, h := range e.hunks {
		updated = oldFile.appendThrough(updated, h.oldAfter)
		oldFile.skipThrough(h.oldEnd)
		newFile.skipThrough(h.newAfter)
		added := newFile.appendThrough(nil, h.newEnd)
		for _, s := range added {
			s.author = cmp.Or(s.author, defaultAuthor)
			updated = appendSegment(updated, s)
		}
	}
	delete(b, e.from)
	b[e.to] = oldFile.appendThrough(updated, oldLines)
}

// applyDiff updates a blame with the changes between two commits. defaultAuthor and detailed are as for [blame.apply].
func (b blame) applyDiff(
	ctx context.Context, differ *workspace.Differ, span core.Span, defaultAuthor author, detailed blame,
) error {
	r, w := io.Pipe()
	var writing sync.WaitGroup
	defer writing.Wait()
	defer r.Close()
	writing.Go(func() { w.CloseWithError(differ.Write(ctx, w, span.From, span.To)) })
	var e edit // e is the file that is being read. It is applied when the next file starts, or the diff ends.
	err := scanDiff(ctx, r, func(l diffLine) error {
		if l.sign == '@' {
			e.hunks = append(e.hunks, parseHunkHeader(l.text))
		} else if !l.header {
			return nil
		}
		switch line := strings.TrimSuffix(string(l.text), "\n"); {
		case strings.HasPrefix(line, "diff --git "):
			b.apply(e, defaultAuthor, detailed)
			e = edit{from: l.path, to: l.path}
		case strings.HasPrefix(line, "rename from "):
			e.from = unquoted(line[len("rename from "):])
		case strings.HasPrefix(line, "rename to "):
			e.to = unquoted(line[len("rename to "):])
		}
		return nil
	})
	b.apply(e, defaultAuthor, detailed)
	return err
}

// hunkHeader captures the first line and the optional count of lines, of the old side and then of the new.
var hunkHeader = regexp.MustCompile(`^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@`)

func parseHunkHeader(header []byte) (h hunk) {
	side := func(first, count []byte) (after, end int) {
		after, _ = strconv.Atoi(string(first))
		lines, _ := strconv.Atoi(cmp.Or(string(count), "1"))
		if lines > 0 { // An empty side already names the line before it.
			after--
		}
		return after, after + lines
	}
	if m := hunkHeader.FindSubmatch(header); m != nil {
		h.oldAfter, h.oldEnd = side(m[1], m[2])
		h.newAfter, h.newEnd = side(m[3], m[4])
	}
	return h
}

// blame says who wrote the lines that some updates put on the branch.
func (ex *exporter) blame(ctx context.Context, updates []branchUpdate) (blame, error) {
	whole := blame{}
	tip := ex.run.Base.Commit
	differ := ex.Repo.NewEditsDiffer()
	defer differ.Close()
	for _, update := range updates {
		detailed := blame{} // This tells apart the authors within one task.
		for i := 1; i < len(update.commits) && detailed != nil; i++ {
			step := core.Span{From: update.commits[i-1].commit, To: update.commits[i].commit}
			if err := detailed.applyDiff(ctx, differ, step, update.commits[i].author, nil); err != nil {
				// If git has pruned one of the commits, the task's lines are credited to its authors together.
				detailed = nil
			}
		}
		span := core.Span{From: tip, To: update.to}
		if err := whole.applyDiff(ctx, differ, span, update.author, detailed); err != nil {
			return nil, err
		}
		tip = update.to
	}
	return whole, nil
}
