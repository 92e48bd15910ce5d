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
	// These bound the intermediate diffs. Each repeats most of the one before, so together they grow quadratically.
	maxIntermediateDiffs = 200
	maxIntermediateBytes = 32 << 20
)

// spans lists the diffs that a replay can show.
type spans struct {
	final        []core.Span // final holds every attempt, and the latest state of each task and of the run.
	intermediate []core.Span // intermediate holds earlier states of the tasks and of the run.
}

// note records the spans that an event has just added to a run.
func (s *spans) note(r *core.Run, e core.Event) {
	s.intermediate = appendNew(s.intermediate, r.Diff())
	if t := r.Task(e.Task); t != nil {
		if span := t.Diff(); span != nil {
			s.intermediate = appendNew(s.intermediate, *span)
		}
		s.noteAttempt(t, len(t.Attempts)-1)
	}
}

// noteAttempt records the span of the attempt at index n, and the span to it from the last earlier attempt with work.
func (s *spans) noteAttempt(t *core.Task, n int) {
	if n < 0 || t.Attempts[n].Work == nil {
		return
	}
	a := t.Attempts[n]
	s.final = appendNew(s.final, core.Span{From: a.Base, To: a.Work.Commit})
	for n--; n >= 0; n-- {
		if before := t.Attempts[n].Work; before != nil {
			s.final = append(s.final, core.Span{From: before.Commit, To: a.Work.Commit})
			return
		}
	}
}

// finish records the spans of a run's latest state.
func (s *spans) finish(r *core.Run) {
	for _, t := range r.Tasks {
		for n := range t.Attempts {
			s.noteAttempt(t, n)
		}
		if span := t.Diff(); span != nil {
			s.final = append(s.final, *span)
		}
	}
}

// appendNew appends a span, unless it is already the last in the list.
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
	for _, span := range b.spans.final {
		if _, err := add(span); err != nil {
			return err
		}
	}
	spent, finalCount := 0, len(seen)
	for _, span := range b.spans.intermediate {
		size, err := add(span)
		spent += size
		if err != nil {
			return err
		}
		if spent > maxIntermediateBytes || len(seen)-finalCount >= maxIntermediateDiffs {
			break
		}
	}
	return nil
}

// diff adds a span's diff and returns its size. If git cannot make the diff, as when its commits
// were pruned, the span is listed with the reason, so that the rest of the run still replays.
func (b *bundler) diff(ctx context.Context, differ *workspace.Differ, span core.Span) (int, error) {
	w, err := b.zip.Create(diffFile(len(b.index.Diffs)))
	if err != nil {
		return 0, err
	}
	counted := &sizeLimiter{w: w}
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

// A sizeLimiter counts the bytes that are written, and refuses more than maxDiff.
type sizeLimiter struct {
	w      io.Writer
	size   int
	failed error // failed is the error from the latest write to w.
}

func (l *sizeLimiter) Write(p []byte) (n int, err error) {
	l.size += len(p)
	if l.size > maxDiff {
		return 0, errLargeDiff
	}
	n, l.failed = l.w.Write(p)
	return n, l.failed
}
