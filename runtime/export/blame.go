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

// stretch is some lines in a row by one author.
type stretch struct {
	lines int
	by    author
}

// blame says who wrote each file's lines, from the first on. Following the edits
// costs what they hold, where `git blame` would walk every commit for every file.
type blame map[string][]stretch

// cursor reads through a file's stretches, past whose end lines have no author.
type cursor struct {
	rest []stretch
	used int // lines of rest[0]
	line int // how many are behind it
}

// take moves on to just after a line, and appends what it passes.
func (c *cursor) take(to []stretch, line int) []stretch {
	for c.line < line {
		s := stretch{lines: line - c.line}
		if len(c.rest) > 0 {
			s = stretch{min(s.lines, c.rest[0].lines-c.used), c.rest[0].by}
			c.used += s.lines
			if c.used == c.rest[0].lines {
				c.rest, c.used = c.rest[1:], 0
			}
		}
		to, c.line = extend(to, s), c.line+s.lines
	}
	return to
}

func extend(to []stretch, s stretch) []stretch {
	if last := len(to) - 1; last >= 0 && to[last].by == s.by {
		to[last].lines += s.lines
	} else if s.lines > 0 {
		to = append(to, s)
	}
	return to
}

// edit is the change to one file.
type edit struct {
	from, to string
	hunks    []hunk
}

// hunk says which lines go and which come: those after a line, up to a line.
type hunk struct{ oldAfter, oldEnd, newAfter, newEnd int }

// apply credits an edit's new lines to whoever finer says wrote them, or else to by.
func (b blame) apply(e edit, by author, finer blame) {
	total := 0
	for _, s := range b[e.from] {
		total += s.lines
	}
	old, known := cursor{rest: b[e.from]}, cursor{rest: finer[e.to]}
	var now []stretch
	for _, h := range e.hunks {
		now = old.take(now, h.oldAfter)
		old.take(nil, h.oldEnd)
		known.take(nil, h.newAfter)
		for _, s := range known.take(nil, h.newEnd) {
			now = extend(now, stretch{s.lines, cmp.Or(s.by, by)})
		}
	}
	delete(b, e.from)
	b[e.to] = old.take(now, total)
}

// follow brings a blame from one commit to another.
func (b blame) follow(ctx context.Context, edits *workspace.Differ, span core.Span, by author, finer blame) error {
	r, w := io.Pipe()
	var writing sync.WaitGroup
	defer writing.Wait()
	defer r.Close()
	writing.Go(func() { w.CloseWithError(edits.Write(ctx, w, span.From, span.To)) })
	var e edit
	err := scanDiff(ctx, r, func(l diffLine) error {
		if l.sign == '@' {
			e.hunks = append(e.hunks, hunkOf(l.text))
		} else if !l.header {
			return nil
		}
		switch line := strings.TrimSuffix(string(l.text), "\n"); {
		case strings.HasPrefix(line, "diff --git "):
			b.apply(e, by, finer)
			e = edit{from: l.path, to: l.path}
		case strings.HasPrefix(line, "rename from "):
			e.from = unquoted(line[len("rename from "):])
		case strings.HasPrefix(line, "rename to "):
			e.to = unquoted(line[len("rename to "):])
		}
		return nil
	})
	b.apply(e, by, finer)
	return err
}

var hunkHeader = regexp.MustCompile(`^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@`)

func hunkOf(header []byte) (h hunk) {
	side := func(first, count []byte) (after, end int) {
		after, _ = strconv.Atoi(string(first))
		lines, _ := strconv.Atoi(cmp.Or(string(count), "1"))
		if lines > 0 { // an empty side gives the line before it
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

// blame says who wrote the lines that some moves put on the branch.
func (x *exporter) blame(ctx context.Context, moves []move) (blame, error) {
	whole, tip, edits := blame{}, x.run.Base.Commit, x.Repo.ManyEdits()
	defer edits.Close()
	for _, m := range moves {
		finer := blame{}
		for i := 1; i < len(m.drafts) && finer != nil; i++ {
			// If git has pruned a draft, the task's lines go to its authors together.
			if finer.follow(
				ctx,
				edits,
				core.Span{From: m.drafts[i-1].commit, To: m.drafts[i].commit},
				m.drafts[i].by,
				nil,
			) != nil {
				finer = nil
			}
		}
		if err := whole.follow(ctx, edits, core.Span{From: tip, To: m.to}, m.by, finer); err != nil {
			return nil, err
		}
		tip = m.to
	}
	return whole, nil
}
