package worker

import (
	"context"
	"io"
	"strings"

	"github.com/muster/muster/prompts"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/internal/panics"
	"github.com/muster/muster/runtime/proof/filekind"
	"github.com/muster/muster/runtime/text"
)

const (
	// maxPromptDiff is the most bytes of a diff that a prompt holds.
	maxPromptDiff = 40 << 10
	// maxUnchangedLines is the most unchanged lines that a diff may have if it is to show whole functions.
	maxUnchangedLines = 150
	// maxWholeFunctionFiles is the most files that such a diff may have.
	maxWholeFunctionFiles = 30
)

// addDiff reads the diff for a reviewer's prompt. If the change is small, the diff shows the whole of each function
// that it changes in a source file, so that the reviewer need not open the file.
func (w *Worker) addDiff(ctx context.Context, extras *prompts.Extras, span core.Span) error {
	changes, err := w.Repo.Changes(ctx, span.From, span.To)
	if err != nil {
		return err
	}
	if mayFitWithWholeFunctions(changes) {
		wholeFunctions := func(out io.Writer) error { return w.writeWholeFunctions(ctx, out, span, changes) }
		page, cut, err := firstPage(wholeFunctions)
		if err != nil {
			return err
		}
		unchangedLines := strings.Count(page, "\n ") // In a diff, an unchanged line starts with a space.
		if !cut && unchangedLines <= maxUnchangedLines {
			extras.Diff = page
			extras.WholeFunctions = true
			return nil
		}
	}
	plain := func(out io.Writer) error { return w.Repo.Diff(ctx, out, span.From, span.To) }
	extras.Diff, extras.DiffCut, err = firstPage(plain)
	return err
}

// mayFitWithWholeFunctions reports whether a change is small enough that a diff with whole functions is worth trying.
func mayFitWithWholeFunctions(changes []core.Change) bool {
	const shortestLine = len("+\n")
	changedLines := 0
	for _, change := range changes {
		changedLines += change.Added + change.Removed
	}
	return len(changes) <= maxWholeFunctionFiles && changedLines*shortestLine <= maxPromptDiff
}

// writeWholeFunctions writes the diff of the source files with whole functions, and then the plain diff of the others.
// The others are mostly tests and documents, in which a change can be judged without the rest of a long table or page.
func (w *Worker) writeWholeFunctions(ctx context.Context, out io.Writer, span core.Span, changes []core.Change) error {
	var sources, others []string
	for _, change := range changes {
		if filekind.Of(change.Path) == filekind.Source {
			sources = append(sources, change.Path)
		} else {
			others = append(others, change.Path)
		}
	}
	// An empty list of paths would mean every file.
	if len(sources) > 0 {
		if err := w.Repo.FunctionDiff(ctx, out, span.From, span.To, sources...); err != nil {
			return err
		}
	}
	if len(others) == 0 {
		return nil
	}
	return w.Repo.Diff(ctx, out, span.From, span.To, others...)
}

// firstPage returns as much of a diff as a prompt holds, and whether there is more.
func firstPage(write func(io.Writer) error) (page string, cut bool, err error) {
	reader := panics.Pipe(write)
	defer reader.Close()
	page, nextOffset, err := text.Page(reader, 0, maxPromptDiff)
	return page, nextOffset > 0, err
}
