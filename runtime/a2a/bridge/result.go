package bridge

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"mime"
	"path"
	"strings"
	"unicode/utf8"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/muster/muster/runtime/a2a/internal/wire"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/text"
	"github.com/muster/muster/runtime/workspace"
)

// maxItems is how many patches, files and reports one result may have.
const maxItems = 1000

// failureMessages explains each state in which a remote task has stopped without a result.
var failureMessages = map[a2a.TaskState]string{
	a2a.TaskStateFailed:   "its task failed",
	a2a.TaskStateRejected: "it rejected the task",
	a2a.TaskStateCanceled: "its task was cancelled",
	a2a.TaskStateAuthRequired: "it needs an authorization that muster cannot give; " +
		"arrange it with the agent's owner, then retry",
}

// result holds the output of a completed task, sorted by how each part is used.
type result struct {
	patches, files, reports []workspace.Document
}

// collectResult puts the result of a completed task into the workspace. It returns an error for a task in one of the
// states of failureMessages. If the result cannot be applied, it returns an error together with a report that has the
// patches as artifacts.
func (t *turn) collectResult(ctx context.Context) (report core.Report, err error) {
	statusText := wire.Text(t.task.Status.Message)
	if failure, failed := failureMessages[t.task.Status.State]; failed {
		return report, errors.New(strings.TrimSuffix(failure+": "+statusText, ": "))
	}
	r, err := t.readResult(ctx)
	if err != nil {
		return report, err
	}
	if len(r.patches)+len(r.files) > 0 {
		if err := t.applyResult(ctx, r); err != nil {
			var storeErr error
			report.Artifacts, storeErr = t.store(ctx, r.patches)
			return report, errors.Join(err, storeErr)
		}
	}
	report.Success, report.Summary = true, summarize(statusText, r.reports)
	report.Artifacts, err = t.store(ctx, r.reports)
	return report, err
}

// applyResult replaces the workspace's changes with a result. The changes stay if the result is unusable.
func (t *turn) applyResult(ctx context.Context, r result) error {
	work, err := t.tools.work(ctx)
	if err != nil {
		return err
	}
	tree, err := t.repo.Patches().Build(ctx, work.Base, r.patches, r.files)
	if err != nil {
		return err
	}
	return t.repo.Patches().Replace(ctx, work, tree)
}

// summarize joins the reports into one summary. The text of the task's last status comes first, unless a report has it.
func summarize(statusText string, reports []workspace.Document) string {
	var all []string
	for _, report := range reports {
		all = append(all, string(report.Data))
	}
	summary := strings.Join(all, "\n\n")
	if !strings.Contains(summary, statusText) {
		summary = statusText + "\n\n" + summary
	}
	return text.Shorten(
		cmp.Or(strings.TrimSpace(summary), "The remote agent completed the task, and gave no report."),
		maxSummary,
	)
}

// store saves the documents that are not blank as artifacts of the run.
func (t *turn) store(ctx context.Context, items []workspace.Document) (ids []core.ArtifactID, err error) {
	for _, item := range items {
		if len(bytes.TrimSpace(item.Data)) == 0 {
			continue
		}
		name := cmp.Or(text.Line(item.Name, 200), "result")
		args := stringMap{"name": name, "text": string(item.Data)}
		artifact, err := callToolJSON[stringMap](ctx, t.tools, "put_artifact", args)
		if err != nil {
			return nil, err
		}
		ids = append(ids, core.ArtifactID(artifact["id"]))
	}
	return ids, nil
}

// readResult fetches the content of the task's artifacts, and sorts it into patches, files and reports.
func (t *turn) readResult(ctx context.Context) (r result, err error) {
	size, count := 0, 0
	for _, artifact := range t.task.Artifacts {
		for _, chunks := range groupChunks(artifact.Parts) {
			count++
			if count > maxItems {
				return r, fmt.Errorf("its result is over the limit of %d files; a patch may hold more", maxItems)
			}
			var data []byte
			for _, part := range chunks {
				chunk, err := t.content(ctx, part)
				size += len(chunk)
				if err != nil {
					return r, err
				}
				if size > maxResponse {
					return r, errTooLarge
				}
				data = append(data, chunk...)
			}
			if err := r.add(artifact.Name, chunks[0], data); err != nil {
				return r, err
			}
		}
	}
	return r, nil
}

// groupChunks joins the parts that are chunks of one thing, as a stream appends them.
func groupChunks(parts []*a2a.Part) (groups [][]*a2a.Part) {
	for _, part := range parts {
		switch last := len(groups) - 1; {
		case part == nil: // It is skipped.
		case last >= 0 && continues(groups[last][0], part):
			groups[last] = append(groups[last], part)
		default:
			groups = append(groups, []*a2a.Part{part})
		}
	}
	return groups
}

// continues reports whether a part is the next chunk of a group. It must have the same filename as the group's first
// part, and the same media type or none. Any other part may be a remark beside a file. Structured data and URLs are
// never chunks.
func continues(first, part *a2a.Part) bool {
	neverChunked := first.Data() != nil || part.Data() != nil || first.URL() != "" || part.URL() != ""
	sameType := part.MediaType == "" || part.MediaType == first.MediaType
	return !neverChunked && part.Filename == first.Filename && sameType
}

func (t *turn) content(ctx context.Context, part *a2a.Part) ([]byte, error) {
	switch c := part.Content.(type) {
	case a2a.URL:
		return t.remote.fetch(ctx, string(c))
	case a2a.Data:
		return json.MarshalIndent(c.Value, "", "  ")
	case a2a.Raw:
		return c, nil
	}
	return []byte(part.Text()), nil
}

// add records one item as a patch, a file or a report. part is the item's first chunk, and data is its whole content.
func (r *result) add(artifactName string, part *a2a.Part, data []byte) error {
	switch {
	case isPatch(part, data):
		r.patches = append(r.patches, workspace.Document{Name: cmp.Or(part.Filename, artifactName), Data: data})
	case part.Filename != "":
		r.files = append(r.files, workspace.Document{Name: part.Filename, Data: data})
	case utf8.Valid(data):
		r.reports = append(r.reports, workspace.Document{Name: artifactName, Data: data})
	default:
		return fmt.Errorf("its artifact %q is a binary file with no filename", artifactName)
	}
	return nil
}

// isPatch reports whether a part is a patch to apply. It decides by the media type or the file's extension, and by the
// content for a part with no name. A patch whose name has a folder is an ordinary file.
func isPatch(part *a2a.Part, data []byte) bool {
	media, _, _ := mime.ParseMediaType(part.MediaType)
	folder, name := path.Split(part.Filename)
	if folder != "" {
		return false
	}
	hasPatchType := media == wire.PatchType || media == "text/x-patch"
	hasPatchExtension := path.Ext(name) == ".patch" || path.Ext(name) == ".diff"
	isUnnamedDiff := name == "" && bytes.HasPrefix(data, []byte("diff --git "))
	return hasPatchType || hasPatchExtension || isUnnamedDiff
}
