package worker

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/muster/muster/runtime/core"
)

// overlay makes one commit out of the files of several. It starts from the files of job.Onto. Each of the job's layers
// then replaces some paths with their content in the layer's commit. overlay pins the result, and gathers the facts
// that the core's rules judge.
func (w *Worker) overlay(ctx context.Context, e request) (*core.Snapshot, error) {
	job := e.Job.Overlay
	point, err := w.Repo.Resolve(ctx, string(job.Onto))
	if err != nil {
		return nil, err
	}
	for _, layer := range job.Layers {
		paths, err := w.layerPaths(ctx, layer)
		if err != nil {
			return nil, err
		}
		point, err = w.Repo.Derive(ctx, point.Commit, layer.From, paths, nil)
		if err != nil {
			return nil, err
		}
	}
	// Like every attempt, the commit must have its base as its only parent. This call changes the parent, and no file.
	point, err = w.Repo.Derive(ctx, point.Commit, job.Base, nil, nil)
	if err != nil {
		return nil, err
	}
	if err := w.Repo.Pins().Set(ctx, e.Trace, string(e.Job.ID), point.Commit); err != nil {
		return nil, err
	}
	snapshot := &core.Snapshot{Point: point}
	snapshot.Findings, err = w.inspectDiff(ctx, job.Base, point.Commit)
	if err != nil {
		return nil, err
	}
	changes, err := w.Repo.Changes(ctx, job.Base, point.Commit)
	if err != nil {
		return snapshot, err
	}
	snapshot.Changes, err = w.withManifests(ctx, job.Base, point.Commit, changes)
	return snapshot, err
}

// layerPaths returns a layer's paths, except those that differ between the two commits of layer.Unless.
func (w *Worker) layerPaths(ctx context.Context, layer core.Layer) ([]string, error) {
	if layer.Unless == nil {
		return layer.Paths, nil
	}
	changes, err := w.Repo.Changes(ctx, layer.Unless.From, layer.Unless.To)
	isChanged := func(path string) bool {
		return slices.ContainsFunc(changes, func(c core.Change) bool { return c.Path == path })
	}
	return slices.DeleteFunc(slices.Clone(layer.Paths), isChanged), err
}

// maxCreated is how many of a tester's or a reviewer's changed files are looked up to see whether they are new.
const maxCreated = 100

// trialSnapshot commits the files that a tester or a reviewer has written, so that its commands can be run on them.
func (ws *activeWorkspace) trialSnapshot(
	ctx context.Context,
	spec core.WorkspaceSpec,
	name string,
) (*core.Snapshot, error) {
	// Most reviewers write nothing, and looking is quicker than committing.
	changes, err := ws.slot.Changes(ctx, spec.Head)
	if err != nil {
		return nil, err
	}
	if len(changes) == 0 {
		return &core.Snapshot{Point: core.Point{Commit: spec.Head}}, nil
	}
	snapshot, err := ws.snapshot(ctx, spec, name)
	if err != nil {
		return nil, err
	}
	for _, c := range snapshot.Changes[:min(len(snapshot.Changes), maxCreated)] {
		_, err := ws.w.Repo.ReadFile(ctx, spec.Head, c.Path)
		if errors.Is(err, fs.ErrNotExist) {
			snapshot.Created = append(snapshot.Created, c.Path)
		}
	}
	return snapshot, nil
}
