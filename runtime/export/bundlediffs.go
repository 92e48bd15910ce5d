package export

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/workspace"
)

const (
	// No more intermediate diffs are added once either limit is reached. The last diff may take them past the limit in
	// bytes. Each diff repeats most of the one before, so together they grow quadratically.
	maxIntermediateDiffs = 200
	maxIntermediateBytes = 32 << 20
)

// diffSpans lists the diffs that a replay of a bundle can show.
type diffSpans struct {
	final        []core.Span // final holds every attempt, and the latest state of each task and of the run.
	intermediate []core.Span // intermediate holds earlier states of the tasks and of the run.
}

// note records the spans that an event has just added to a run.
func (s *diffSpans) note(r *core.Run, e core.Event) {
	s.intermediate = appendNew(s.intermediate, r.Diff())
	if t := r.Task(e.Task); t != nil {
		if span := t.Diff(); span != nil {
			s.intermediate = appendNew(s.intermediate, *span)
		}
		s.noteAttempt(t, len(t.Attempts)-1)
	}
}

// noteAttempt records the span of the attempt at index n, and the span to it from the last earlier attempt with work.
func (s *diffSpans) noteAttempt(t *core.Task, n int) {
	if n < 0 || t.Attempts[n].Work == nil {
		return
	}
	a := t.Attempts[n]
	s.final = appendNew(s.final, core.Span{From: a.Base, To: a.Work.Commit})
	for _, earlier := range slices.Backward(t.Attempts[:n]) {
		if before := earlier.Work; before != nil {
			s.final = append(s.final, core.Span{From: before.Commit, To: a.Work.Commit})
			return
		}
	}
}

// finish records the spans of a run's latest state.
func (s *diffSpans) finish(r *core.Run) {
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

// addDiffs adds the run's whole diff, all the final diffs, and as many intermediate ones as the limits allow.
func (b *bundler) addDiffs(ctx context.Context) error {
	b.diffSpans.finish(b.run)
	seen := map[core.Span]bool{}
	differ := b.Repo.NewDiffer()
	defer differ.Close()
	add := func(span core.Span) (int, error) {
		if seen[span] || span.From == span.To || span.From == "" {
			return 0, nil
		}
		seen[span] = true
		return b.addDiff(ctx, differ, span)
	}
	if _, err := add(b.run.Diff()); err != nil {
		return err
	}
	for _, span := range b.diffSpans.final {
		if _, err := add(span); err != nil {
			return err
		}
	}
	intermediateBytes, finalCount := 0, len(seen)
	for _, span := range b.diffSpans.intermediate {
		size, err := add(span)
		intermediateBytes += size
		if err != nil {
			return err
		}
		if intermediateBytes > maxIntermediateBytes || len(seen)-finalCount >= maxIntermediateDiffs {
			break
		}
	}
	return nil
}

// addDiff adds a span's diff and returns its size. If the diff is too large, or git cannot make it because its commits
// were pruned or for another reason, the index lists the span with that problem. The rest of the run still replays.
func (b *bundler) addDiff(ctx context.Context, differ *workspace.Differ, span core.Span) (int, error) {
	w, err := b.zip.Create(diffFile(len(b.index.Diffs)))
	if err != nil {
		return 0, err
	}
	limiter := &sizeLimiter{w: w}
	masked := b.mask.diff(limiter)
	diffErr := differ.Write(ctx, masked, span.From, span.To)
	closeErr := masked.Close()
	listed := diffIndex{Span: span}
	if limiter.size > maxDiff {
		listed.Problem = errLargeDiff.Error()
	} else if err := cmp.Or(diffErr, closeErr); err != nil {
		listed.Problem = b.mask.text(err.Error())
	}
	b.index.Diffs = append(b.index.Diffs, listed)
	return limiter.size, cmp.Or(ctx.Err(), limiter.writeErr)
}

var errLargeDiff = fmt.Errorf("it is past a bundle's limit of %d MiB", maxDiff>>20)

// A sizeLimiter counts the bytes that are written, and refuses more than maxDiff.
type sizeLimiter struct {
	w        io.Writer
	size     int
	writeErr error // writeErr is the error from the latest write to w.
}

func (l *sizeLimiter) Write(p []byte) (n int, err error) {
	l.size += len(p)
	if l.size > maxDiff {
		return 0, errLargeDiff
	}
	n, l.writeErr = l.w.Write(p)
	return n, l.writeErr
}
