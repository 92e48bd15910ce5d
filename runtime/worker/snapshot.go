package worker

import (
	"context"
	"fmt"
	"io"
	"regexp"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/internal/panics"
	"github.com/muster/muster/runtime/policy"
)

// snapshot commits the workspace's files, pins the commit under name, and gathers the facts that the core's rules
// judge, such as the changed files.
func (ws *activeWorkspace) snapshot(ctx context.Context, spec core.WorkspaceSpec, name string) (*core.Snapshot, error) {
	ws.mu.Lock()
	made, err := ws.slot.Snapshot(ctx, spec.Head, "Work of "+name)
	ws.mu.Unlock()
	if err != nil {
		return nil, err
	}
	s, w := &core.Snapshot{Point: made.Point, Notes: made.Notes(), Ignored: made.Ignored}, ws.w
	var inDiff, stray []policy.Finding
	var facts errgroup.Group
	gather := func(fact func() error) { facts.Go(panics.Caught(fact)) }
	trace := ws.currentRequest().Trace
	gather(func() error { return w.Repo.Pins().Set(ctx, trace, name, s.Commit) })
	for _, side := range made.SideCommits {
		gather(func() error { return w.Repo.Pins().KeepSideCommit(ctx, trace, side.Commit) })
	}
	gather(func() (err error) {
		inDiff, err = w.inspectDiff(ctx, spec.Head, s.Commit)
		return err
	})
	gather(func() error {
		changes, err := w.Repo.Changes(ctx, spec.Head, s.Commit)
		if err != nil {
			return err
		}
		stray, err = ws.slot.StrayFiles(ctx, core.Span{From: spec.Head, To: s.Commit}, changes)
		if err != nil {
			return err
		}
		s.Changes, err = w.withManifests(ctx, spec.Head, s.Commit, changes)
		return err
	})
	s.Unresolved = slices.DeleteFunc(slices.Clone(spec.Conflicts), func(path string) bool {
		// A conflict is resolved if its file has no more markers than before, because a file may have had such lines all
		// along. A task that merges other commits starts from a commit that has the conflicts marked, so that commit's parent
		// is looked at too.
		before := min(w.countMarkers(ctx, spec.Head, path), w.countMarkers(ctx, spec.Head+"^", path))
		return w.countMarkers(ctx, s.Commit, path) <= before
	})
	if err := facts.Wait(); err != nil {
		return nil, fmt.Errorf("reading the attempt: %w", err)
	}
	s.Findings = slices.Concat(made.Conflicts, inDiff, stray, made.LeftOut)
	return s, nil
}

// inspectDiff returns what the policy finds wrong with the lines that differ between two commits.
func (w *Worker) inspectDiff(ctx context.Context, from, to core.Commit) ([]policy.Finding, error) {
	diff := panics.Pipe(func(out io.Writer) error { return w.Repo.Edits(ctx, out, from, to) })
	defer diff.Close()
	return policy.Inspect(diff)
}

// countMarkers counts the conflict markers in a file. A file that does not exist has none.
func (w *Worker) countMarkers(ctx context.Context, at core.Commit, path string) int {
	data, _ := w.Repo.ReadFile(ctx, at, path)
	return len(regexp.MustCompile(`(?m)^(<{7}|>{7}) `).FindAllIndex(data, -1))
}

// withManifests adds to each changed lockfile the manifests that it is generated from, before or after the change.
func (w *Worker) withManifests(
	ctx context.Context,
	from, to core.Commit,
	changes []core.Change,
) ([]core.Change, error) {
	if !slices.ContainsFunc(changes, func(c core.Change) bool { return policy.IsLockfile(c.Path) }) {
		return changes, nil
	}
	for _, at := range slices.Compact([]core.Commit{from, to}) {
		files, err := w.Repo.Files(ctx, at)
		if err != nil {
			return nil, err
		}
		var manifests []string
		for _, f := range files {
			if policy.IsManifest(f.Path) {
				manifests = append(manifests, f.Path)
			}
		}
		read := func(path string) []byte {
			data, _ := w.Repo.ReadFile(ctx, at, path) // A manifest that cannot be read declares no members.
			return data
		}
		for i, c := range changes {
			if policy.IsLockfile(c.Path) {
				all := slices.Concat(c.Manifests, policy.Manifests(c.Path, manifests, read))
				slices.Sort(all)
				changes[i].Manifests = slices.Compact(all)
			}
		}
	}
	return changes, nil
}
