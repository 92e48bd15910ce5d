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

// A lineRun is a number of consecutive lines by one author.
type lineRun struct {
	lines int
	by    author
}

// blame says who wrote each line of each file. It follows the edits, so its cost grows with their size. `git blame`
// would walk every commit for every file.
type blame map[string][]lineRun

// A cursor reads through a file's runs of lines. Lines after the last run have no author.
type cursor struct {
	rest []lineRun
	used int // used counts the lines of rest[0] that have been read.
	line int // line counts all the lines that have been read.
}

// take advances to just after a line, and appends the runs of lines that it passes. With a nil slice and its result
// ignored, it skips those lines.
func (c *cursor) take(to []lineRun, line int) []lineRun {
	for c.line < line {
		s := lineRun{lines: line - c.line}
		if len(c.rest) > 0 {
			s = lineRun{lines: min(s.lines, c.rest[0].lines-c.used), by: c.rest[0].by}
			c.used += s.lines
			if c.used == c.rest[0].lines {
				c.rest, c.used = c.rest[1:], 0
			}
		}
		to, c.line = extend(to, s), c.line+s.lines
	}
	return to
}

// extend appends a run of lines, and joins it to the last run if that has the same author.
func extend(to []lineRun, s lineRun) []lineRun {
	if last := len(to) - 1; last >= 0 && to[last].by == s.by {
		to[last].lines += s.lines
	} else if s.lines > 0 {
		to = append(to, s)
	}
	return to
}

// edit is the change to one file.
type edit struct {
	from, to string // These are the file's old and new paths.
	hunks    []hunk
}

// A hunk replaces the old lines from oldAfter+1 to oldEnd with the new lines from newAfter+1 to newEnd.
type hunk struct{ oldAfter, oldEnd, newAfter, newEnd int }

// apply credits an edit's new lines to their authors in detailed. A line without an author there is credited to by.
func (b blame) apply(e edit, by author, detailed blame) {
	total := 0
	for _, s := range b[e.from] {
		total += s.lines
	}
	old, known := cursor{rest: b[e.from]}, cursor{rest: detailed[e.to]}
	var now []lineRun
	for _, h := range e.hunks {
		now = old.take(now, h.oldAfter)
		old.take(nil, h.oldEnd)
		known.take(nil, h.newAfter)
		for _, s := range known.take(nil, h.newEnd) {
			now = extend(now, lineRun{lines: s.lines, by: cmp.Or(s.by, by)})
		}
	}
	delete(b, e.from)
	b[e.to] = old.take(now, total)
}

// follow updates a blame with the changes between two commits. by and detailed are as for [blame.apply].
func (b blame) follow(ctx context.Context, differ *workspace.Differ, span core.Span, by author, detailed blame) error {
	r, w := io.Pipe()
	var writing sync.WaitGroup
	defer writing.Wait()
	defer r.Close()
	writing.Go(func() { w.CloseWithError(differ.Write(ctx, w, span.From, span.To)) })
	var e edit
	err := scanDiff(ctx, r, func(l diffLine) error {
		if l.sign == '@' {
			e.hunks = append(e.hunks, hunkOf(l.text))
		} else if !l.header {
			return nil
		}
		switch line := strings.TrimSuffix(string(l.text), "\n"); {
		case strings.HasPrefix(line, "diff --git "):
			b.apply(e, by, detailed)
			e = edit{from: l.path, to: l.path}
		case strings.HasPrefix(line, "rename from "):
			e.from = unquoted(line[len("rename from "):])
		case strings.HasPrefix(line, "rename to "):
			e.to = unquoted(line[len("rename to "):])
		}
		return nil
	})
	b.apply(e, by, detailed)
	return err
}

// hunkHeader captures the first line and the optional count of lines, of the old side and then of the new.
var hunkHeader = regexp.MustCompile(`^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@`)

func hunkOf(header []byte) (h hunk) {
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
	whole, tip, differ := blame{}, ex.run.Base.Commit, ex.Repo.ManyEdits()
	defer differ.Close()
	for _, update := range updates {
		detailed := blame{} // This tells apart the authors within one task.
		for i := 1; i < len(update.commits) && detailed != nil; i++ {
			// If git has pruned one of the commits, the task's lines are credited to its authors together.
			step := core.Span{From: update.commits[i-1].commit, To: update.commits[i].commit}
			if err := detailed.follow(ctx, differ, step, update.commits[i].by, nil); err != nil {
				detailed = nil
			}
		}
		if err := whole.follow(ctx, differ, core.Span{From: tip, To: update.to}, update.by, detailed); err != nil {
			return nil, err
		}
		tip = update.to
	}
	return whole, nil
}
