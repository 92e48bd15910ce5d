package worker

import (
	"context"
	"io"
	"strings"

	"github.com/muster/muster/prompts"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/internal/panics"
	"github.com/muster/muster/runtime/text"
)

const (
	// maxPromptDiff is the most bytes of a diff that a prompt holds.
	maxPromptDiff = 40 << 10
	// maxContextLines is the most unchanged lines that a diff may have if it is to show whole functions.
	maxContextLines = 200
)

// addDiff reads the diff for a reviewer's prompt. It shows whole functions if they are short, so that the reviewer of a
// small change need not open the files.
func (w *Worker) addDiff(ctx context.Context, extras *prompts.Extras, span core.Span) error {
	page, cut, err := firstPage(func(out io.Writer) error { return w.Repo.FunctionDiff(ctx, out, span.From, span.To) })
	if err != nil {
		return err
	}
	// In a diff, an unchanged line starts with a space.
	if !cut && strings.Count(page, "\n ") <= maxContextLines {
		extras.Diff, extras.WholeFunctions = page, true
		return nil
	}
	plain := func(out io.Writer) error { return w.Repo.Diff(ctx, out, span.From, span.To) }
	extras.Diff, extras.DiffCut, err = firstPage(plain)
	return err
}

// firstPage returns as much of a diff as a prompt holds, and whether there is more.
func firstPage(write func(io.Writer) error) (page string, cut bool, err error) {
	reader := panics.Pipe(write)
	defer reader.Close()
	page, next, err := text.Page(reader, 0, maxPromptDiff)
	return page, next > 0, err
}
