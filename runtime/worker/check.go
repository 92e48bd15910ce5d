package worker

import (
	"context"
	"crypto/rand"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/workspace"
)

// check runs a job's commands in a clean workspace. Each that fails is run
// once more, in a workspace cleaned again, so that it cannot pass on what its
// own failure left behind.
func (w *Worker) check(ctx context.Context, e errand) ([]core.CheckResult, error) {
	at := e.Job.Check.At.Commit
	place := core.Place{Owner: string(e.Trace) + " " + rand.Text(), Head: at, Files: at}
	b, err := w.occupy(e, workspace.ForCheck, place)
	if err != nil {
		return nil, err
	}
	defer b.vacate()
	rec := w.record(e.Trace, string(e.Job.ID))
	rec.open()

	results := make([]core.CheckResult, len(e.Job.Check.Commands))
	for try := range 2 {
		place.Epoch++
		broken, err := b.clean(ctx, e.Site, place, rec)
		if err != nil {
			return nil, err
		}
		if broken != nil {
			return []core.CheckResult{*broken}, nil
		}
		passed := true
		for i, line := range e.Job.Check.Commands {
			if !results[i].Passed {
				results[i], err = b.run(ctx, command{line: line, timeout: e.Site.Timeout, rec: rec})
				results[i].Flaky, passed = results[i].Passed && try > 0, passed && results[i].Passed
			}
			if err != nil {
				return nil, err
			}
		}
		if passed {
			break
		}
	}
	return results, nil
}

// clean fills and furnishes a check's workspace. Setup, like a check, gets a second try.
func (b *bench) clean(ctx context.Context, site core.Site, place core.Place, rec *recorder) (broken *core.CheckResult, err error) {
	if err = b.fill(ctx, place); err != nil {
		return nil, err
	}
	if broken, err = b.furnish(ctx, site, place.Files, rec); broken != nil && err == nil {
		return b.furnish(ctx, site, place.Files, rec)
	}
	return broken, err
}
