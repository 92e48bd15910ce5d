package a2a

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/muster/muster/runtime/a2a/internal/wire"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/workspace"
)

// maxPatch is the size in bytes of the largest patch that is returned as an artifact.
const maxPatch = 32 << 20

// taskWithArtifacts describes a run together with its artifacts.
func (h *handler) taskWithArtifacts(ctx context.Context, r *record, historyLength *int) (*sdk.Task, error) {
	task := r.task(historyLength)
	if !r.ended() {
		return task, nil
	}
	all, err := h.allRecords(ctx)
	if err != nil {
		return task, err
	}
	task.Artifacts, err = h.artifacts(ctx, r, all)
	return task, err
}

// artifacts returns the result of a task that has ended: a summary, and a patch unless that is empty or over maxPatch.
// The patch starts at [record.originalBase], so it includes the earlier tasks that this one builds on. all is the
// result of [handler.allRecords].
func (h *handler) artifacts(ctx context.Context, r *record, all []*record) ([]*sdk.Artifact, error) {
	if !r.ended() {
		return nil, nil
	}
	status := r.run.Status()
	base := r.originalBase(all)
	caveats := h.Caveats(status)
	diff, err := h.Repo.Patches().Between(ctx, base, status.Tip, maxPatch)
	if errors.Is(err, workspace.ErrTooLarge) {
		caveats = append(caveats, "no patch: it is over the limit of 32 MiB; fetch the branch "+status.Branch)
	} else if err != nil {
		return nil, err
	}
	metadata := map[string]any{wire.BaseKey: base, "tip": status.Tip, "flags": status.Flags}
	artifacts := []*sdk.Artifact{
		{ID: "summary", Name: "summary", Metadata: metadata, Parts: sdk.ContentParts{summaryPart(status, caveats)}},
	}
	if len(diff) > 0 {
		artifacts = append(artifacts, &sdk.Artifact{
			ID:          "patch",
			Name:        "patch",
			Description: fmt.Sprintf("For git apply, on commit %s.", base),
			Metadata:    metadata,
			Parts:       sdk.ContentParts{patchPart(diff)},
		})
	}
	return artifacts, nil
}

func summaryPart(s core.Status, caveats []string) *sdk.Part {
	lines := []string{s.Summary, "", fmt.Sprintf("Tasks merged: %d of %d.", s.Merged(), len(s.Tasks))}
	lines = append(lines, caveats...)
	part := sdk.NewTextPart(strings.TrimSpace(strings.Join(lines, "\n")))
	part.MediaType = "text/plain"
	return part
}

// patchPart returns a patch as a text part if JSON can carry it unchanged, and otherwise as bytes.
func patchPart(diff []byte) *sdk.Part {
	part := sdk.NewRawPart(diff)
	if utf8.Valid(diff) {
		part = sdk.NewTextPart(string(diff))
	}
	part.Filename, part.MediaType = "changes.patch", wire.PatchType
	return part
}

// originalBase returns the commit on which a series of tasks began. A task may start from the result of an earlier task
// in its context, which may do the same. This returns the base of the first of them. all must have the newest run
// first.
func (r *record) originalBase(all []*record) core.Commit {
	base := r.run.Base.Commit
	for _, earlier := range all {
		isEarlierInContext := earlier.isCompletedIn(r.contextID) && earlier.run.Started.Before(r.run.Started)
		if isEarlierInContext && earlier.run.Tip.Commit == base {
			base = earlier.run.Base.Commit
		}
	}
	return base
}

// isCompletedIn reports whether the task belongs to the context and has completed.
func (r *record) isCompletedIn(contextID string) bool {
	return r.contextID == contextID && r.status.State == sdk.TaskStateCompleted
}
