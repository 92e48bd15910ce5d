package proof

import (
	"context"
	"io"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/internal/panics"
	"github.com/muster/muster/runtime/policy"
)

// NetDiff lists the files that a run has changed, over all of its tasks. It also updates the numbers of the untested
// lines, which later commits may have moved. It drops an untested line that a later commit has changed or removed.
func NetDiff(ctx context.Context, job core.NetDiffJob, repo Repository) (*core.NetDiff, error) {
	changes, err := repo.Changes(ctx, job.From, job.To)
	if err != nil {
		return nil, err
	}
	net := &core.NetDiff{Span: job.Span, Changes: changes}
	for _, untested := range job.Untested {
		laterChanges := map[string][]policy.ChangedLine{} // It holds the lines that were changed since, by their path.
		err := readChangedLines(ctx, repo, core.Span{From: untested.Commit, To: job.To}, func(line policy.ChangedLine) {
			line.Text = "" // Only the numbers are needed, and the diff may be large.
			laterChanges[line.Path] = append(laterChanges[line.Path], line)
		})
		if err != nil {
			return nil, err
		}
		for _, line := range untested.Lines {
			number, stillThere := followLine(line.Line, laterChanges[line.Path])
			if stillThere {
				line.Line = number
				net.Untested = append(net.Untested, line)
			}
		}
	}
	return net, nil
}

// followLine returns the number that a line has after the changes to its file, which are in the order of a diff.
func followLine(number int, changes []policy.ChangedLine) (newNumber int, stillThere bool) {
	newNumber = number
	for _, change := range changes {
		switch {
		case !change.Added && change.Number == number:
			return 0, false
		case !change.Added && change.Number < number:
			newNumber--
		case change.Added && change.Number <= newNumber:
			newNumber++
		}
	}
	return newNumber, true
}

// readChangedLines calls visit for each line that is added or removed between two commits.
func readChangedLines(ctx context.Context, repo Repository, span core.Span, visit func(policy.ChangedLine)) error {
	diff := panics.Pipe(func(out io.Writer) error { return repo.Edits(ctx, out, span.From, span.To) })
	defer diff.Close()
	return policy.ReadChangedLines(diff, visit)
}
