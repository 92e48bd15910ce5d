package worker

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/workspace"
)

// check runs a job's commands in a clean workspace. Each that fails is run once
// more, in a workspace cleaned again, so that it cannot pass on what its own
// failure left behind. So are those before it, whose effects it may be judging.
func (w *Worker) check(ctx context.Context, e request) ([]core.CheckResult, error) {
	at := e.Job.Check.At.Commit
	place := core.WorkspaceSpec{Owner: string(e.Trace) + " " + rand.Text(), Head: at, Files: at}
	b, err := w.acquire(e, workspace.ForCheck, place)
	if err != nil {
		return nil, err
	}
	defer b.release()
	rec := w.record(e.Trace, string(e.Job.ID))
	rec.open()

	commands := e.Job.Check.Commands
	results := make([]core.CheckResult, len(commands))
	var temporary []os.DirEntry // as setup left it
	for try := range 2 {
		place.Epoch++
		if broken, err := b.clean(ctx, e.Environment, place, rec); err != nil {
			return nil, err
		} else if broken != nil {
			return []core.CheckResult{*broken}, nil
		}
		if try == 0 {
			temporary, _ = os.ReadDir(b.slot.Tmp) // what is not listed is not spared
		}
		upTo := 0
		for i, line := range commands {
			failed := try > 0 && !results[i].Passed
			results[i], err = b.run(ctx, command{line: line, timeout: e.Environment.Timeout, rec: rec})
			if err != nil {
				return nil, err
			}
			results[i].Flaky = failed && results[i].Passed
			if !results[i].Passed {
				upTo = i + 1
			}
		}
		// Where the leftovers cannot be removed, the failure stands.
		commands = commands[:upTo]
		if upTo == 0 || emptyBut(b.slot.Tmp, temporary) != nil {
			break
		}
	}
	return results, nil
}

// clean fills and furnishes a check's workspace. Setup, like a check, gets a second try.
func (b *activeWorkspace) clean(
	ctx context.Context,
	site core.Environment,
	place core.WorkspaceSpec,
	rec *recorder,
) (broken *core.CheckResult, err error) {
	done := b.w.fills.urgent()
	err = b.fill(ctx, place)
	done()
	if err != nil {
		return nil, err
	}
	broken, err = b.runSetup(ctx, site, place.Files, rec)
	if broken != nil && err == nil {
		return b.runSetup(ctx, site, place.Files, rec)
	}
	return broken, err
}

// emptyBut removes all that is in a folder but the spared.
func emptyBut(dir string, spared []os.DirEntry) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if !slices.ContainsFunc(spared, func(s os.DirEntry) bool { return s.Name() == entry.Name() }) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(dir, entry.Name())))
		}
	}
	return err
}
