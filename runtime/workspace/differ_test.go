package workspace_test

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/muster/muster/runtime/core"
)

func TestADifferWritesWhatSingleDiffsDo(t *testing.T) {
	f := newFixture(t, "")
	ctx := t.Context()
	commits := []core.Commit{
		f.Head(),
		// The diff of this file is larger than the Differ's buffer.
		f.Commit("seq 40000 > long; printf 'no end' > short"),
		f.Commit(`mv long moved; printf '\0' > bin`),
	}
	diffs := f.repo.NewDiffer()
	edits := f.repo.NewEditsDiffer()
	defer diffs.Close()
	defer edits.Close()
	for _, from := range commits {
		for _, to := range commits {
			var got, want strings.Builder
			check(errors.Join(diffs.Write(ctx, &got, from, to), edits.Write(ctx, &got, from, to)))
			check(errors.Join(f.repo.Diff(ctx, &want, from, to), f.repo.Edits(ctx, &want, from, to)))
			equal(t, got.String(), want.String())
		}
	}
}

func TestADifferGoesOnAfterAFailure(t *testing.T) {
	f := newFixture(t, "")
	ctx := t.Context()
	base := f.Head()
	next := f.Commit("seq 40000 > long")
	absent := core.Commit(strings.Repeat("1", 40))
	diffs := f.repo.NewDiffer()
	defer diffs.Close()
	reader, closed := io.Pipe()
	reader.Close()
	for _, c := range []struct {
		out  io.Writer
		span core.Span
		says string
	}{
		{io.Discard, core.Span{From: base, To: absent}, string(absent)},
		{io.Discard, core.Span{From: absent, To: next}, string(absent)},
		{closed, core.Span{From: base, To: next}, "closed pipe"},
	} {
		err := diffs.Write(ctx, c.out, c.span.From, c.span.To)
		equal(t, err != nil && strings.Contains(err.Error(), c.says), true)
		var diff strings.Builder
		check(diffs.Write(ctx, &diff, next, base))
		equal(t, strings.HasPrefix(diff.String(), "diff --git") && strings.HasSuffix(diff.String(), "\n-40000\n"), true)
	}
}
