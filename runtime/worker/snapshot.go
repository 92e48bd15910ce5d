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
	w := ws.w
	trace := ws.currentRequest().Trace
	snapshot := &core.Snapshot{Point: made.Point, Notes: made.Notes(), Ignored: made.Ignored}
	var diffFindings, strayFindings []policy.Finding
	// Each of the following steps starts git, so they run at the same time.
	var group errgroup.Group
	inBackground := func(step func() error) { group.Go(panics.WithCatch(step)) }
	inBackground(func() error { return w.Repo.Pins().Set(ctx, trace, name, made.Commit) })
	for _, side := range made.SideCommits {
		inBackground(func() error { return w.Repo.Pins().KeepSideCommit(ctx, trace, side.Commit) })
	}
	inBackground(func() (err error) {
		diffFindings, err = w.inspectDiff(ctx, spec.Head, made.Commit)
		return err
	})
	inBackground(func() error {
		changes, err := w.Repo.Changes(ctx, spec.Head, made.Commit)
		if err != nil {
			return err
		}
		strayFindings, err = ws.slot.StrayFiles(ctx, core.Span{From: spec.Head, To: made.Commit}, changes)
		if err != nil {
			return err
		}
		snapshot.Changes, err = w.withManifests(ctx, spec.Head, made.Commit, changes)
		return err
	})
	snapshot.Unresolved = w.unresolvedConflicts(ctx, spec, made.Commit)
	if err := group.Wait(); err != nil {
		return nil, fmt.Errorf("reading the attempt: %w", err)
	}
	snapshot.Findings = slices.Concat(made.Conflicts, diffFindings, strayFindings, made.LeftOut)
	return snapshot, nil
}

// unresolvedConflicts returns those of a workspace's conflicting files that still have conflict markers in an attempt.
func (w *Worker) unresolvedConflicts(ctx context.Context, spec core.WorkspaceSpec, attempt core.Commit) []string {
	isResolved := func(path string) bool {
		// A file may always have had lines that look like markers, so only additional ones count. The parent of HEAD is
		// looked at too, because in a task that merges other commits, HEAD itself has the conflicts marked.
		inHead := w.countMarkers(ctx, spec.Head, path)
		inParent := w.countMarkers(ctx, spec.Head+"^", path)
		return w.countMarkers(ctx, attempt, path) <= min(inHead, inParent)
	}
	return slices.DeleteFunc(slices.Clone(spec.Conflicts), isResolved)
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
	marker := regexp.MustCompile(`(?m)^(<{7}|>{7}) `)
	return len(marker.FindAllIndex(data, -1))
}

// withManifests adds to each changed lockfile the manifests that it is generated from, in either of the two commits. It
// changes the list in place, and returns it.
func (w *Worker) withManifests(
	ctx context.Context,
	from, to core.Commit,
	changes []core.Change,
) ([]core.Change, error) {
	if !slices.ContainsFunc(changes, func(c core.Change) bool { return policy.IsLockfile(c.Path) }) {
		return changes, nil
	}
	for _, at := range slices.Compact([]core.Commit{from, to}) { // The two commits may be the same.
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
