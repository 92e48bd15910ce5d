package export

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/workspace"
)

const (
	// The budget for passing diffs. Each repeats most of the one before, so all of them would grow as the square of the run.
	passingDiffs = 200
	passingBytes = 32 << 20
)

// spans are the changes that a replay can show.
type spans struct {
	lasting []core.Span // every attempt, and how each task and the run now stand
	passing []core.Span // how a task or the run stood at some moment
}

// note takes the spans that an event has just given a run.
func (s *spans) note(r *core.Run, e core.Event) {
	s.passing = appendNew(s.passing, r.Diff())
	if t := r.Task(e.Task); t != nil {
		if span := t.Diff(); span != nil {
			s.passing = appendNew(s.passing, *span)
		}
		s.noteAttempt(t, len(t.Attempts)-1)
	}
}

func (s *spans) noteAttempt(t *core.Task, n int) {
	if n < 0 || t.Attempts[n].Work == nil {
		return
	}
	a := t.Attempts[n]
	s.lasting = appendNew(s.lasting, core.Span{From: a.Base, To: a.Work.Commit})
	for n--; n >= 0; n-- {
		if before := t.Attempts[n].Work; before != nil {
			s.lasting = append(s.lasting, core.Span{From: before.Commit, To: a.Work.Commit})
			return
		}
	}
}

// finish takes the spans of a run as it now stands.
func (s *spans) finish(r *core.Run) {
	for _, t := range r.Tasks {
		for n := range t.Attempts {
			s.noteAttempt(t, n)
		}
		if span := t.Diff(); span != nil {
			s.lasting = append(s.lasting, *span)
		}
	}
}

func appendNew(list []core.Span, span core.Span) []core.Span {
	if len(list) > 0 && list[len(list)-1] == span {
		return list
	}
	return append(list, span)
}

func (b *bundler) diffs(ctx context.Context) error {
	b.spans.finish(b.run)
	seen, differ := map[core.Span]bool{}, b.Repo.ManyDiffs()
	defer differ.Close()
	add := func(span core.Span) (int, error) {
		if seen[span] || span.From == span.To || span.From == "" {
			return 0, nil
		}
		seen[span] = true
		return b.diff(ctx, differ, span)
	}
	if _, err := add(b.run.Diff()); err != nil {
		return err
	}
	for _, span := range b.spans.lasting {
		if _, err := add(span); err != nil {
			return err
		}
	}
	spent, lasting := 0, len(seen)
	for _, span := range b.spans.passing {
		size, err := add(span)
		spent += size
		if err != nil || spent > passingBytes || len(seen)-lasting >= passingDiffs {
			return err
		}
	}
	return nil
}

// diff adds a span and returns its size. One that git cannot make, as when its
// commits were pruned, is listed with the reason, so that the rest still replays.
func (b *bundler) diff(ctx context.Context, differ *workspace.Differ, span core.Span) (int, error) {
	w, err := b.zip.Create(diffFile(len(b.index.Diffs)))
	if err != nil {
		return 0, err
	}
	counted := &meter{w: w}
	masked, listed := b.mask.diff(counted), diffIndex{Span: span}
	if err := cmp.Or(differ.Write(ctx, masked, span.From, span.To), masked.Close()); counted.size > maxDiff {
		listed.Problem = errLargeDiff.Error()
	} else if err != nil {
		listed.Problem = b.mask.text(err.Error())
	}
	b.index.Diffs = append(b.index.Diffs, listed)
	return counted.size, cmp.Or(ctx.Err(), counted.failed)
}

var errLargeDiff = fmt.Errorf("it is past a bundle's limit of %d MiB", maxDiff>>20)

// meter counts what is written, and takes no more than maxDiff.
type meter struct {
	w      io.Writer
	size   int
	failed error // of w
}

func (m *meter) Write(p []byte) (n int, err error) {
	m.size += len(p)
	if m.size > maxDiff {
		return 0, errLargeDiff
	}
	n, m.failed = m.w.Write(p)
	return n, m.failed
}
