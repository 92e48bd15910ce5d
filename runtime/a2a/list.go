package a2a

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"
)

const (
	defaultPageSize = 50
	maxPageSize     = 100
	cursorSize      = 16 + traceDigits // A cursor is a time in 16 hex digits, and a run's id.
	// A page gets no more tasks once its artifacts exceed maxPageArtifactBytes.
	maxPageArtifactBytes = maxPatch
)

// cursor returns a task's place in the list, which serves as a page token. A task whose status changed later has a
// cursor that sorts later as text. The list is in descending order.
func (r *record) cursor() string {
	return fmt.Sprintf("%016x%s", r.status.Timestamp.UnixNano(), r.run.Trace)
}

func (h *handler) ListTasks(ctx context.Context, req *sdk.ListTasksRequest) (*sdk.ListTasksResponse, error) {
	if err := checkList(ctx, req); err != nil {
		return nil, err
	}
	all, err := h.allRecords(ctx)
	if err != nil {
		return nil, err
	}
	records := slices.DeleteFunc(slices.Clone(all), func(r *record) bool { return !r.matches(req) })
	slices.SortFunc(records, func(a, b *record) int { return cmp.Compare(b.cursor(), a.cursor()) })
	page := &sdk.ListTasksResponse{
		Tasks:     []*sdk.Task{},
		TotalSize: len(records),
		PageSize:  cmp.Or(req.PageSize, defaultPageSize),
	}
	if req.PageToken != "" {
		wasOnEarlierPage := func(r *record) bool { return r.cursor() >= req.PageToken }
		records = slices.DeleteFunc(records, wasOnEarlierPage)
	}
	artifactBytes := 0
	for i, r := range records {
		if i == page.PageSize || artifactBytes > maxPageArtifactBytes {
			page.NextPageToken = records[i-1].cursor()
			break
		}
		task := r.task(req.HistoryLength)
		if req.IncludeArtifacts {
			task.Artifacts, err = h.artifacts(ctx, r, all)
			if err != nil {
				return nil, err
			}
		}
		for _, a := range task.Artifacts {
			part := a.Parts[0] // Each artifact has one part.
			artifactBytes += len(part.Text()) + len(part.Raw())
		}
		page.Tasks = append(page.Tasks, task)
	}
	return page, nil
}

// statusFilterKey is the key, in a context.Context, of the status filter as the request wrote it. The SDK would treat
// an unknown status as no filter.
type statusFilterKey struct{}

// anyStatus lists the values with which clients say that there is no filter. The last comes from protobuf's generator
// for TypeScript.
var anyStatus = []string{"", "TASK_STATE_UNSPECIFIED", "UNRECOGNIZED"}

func checkList(ctx context.Context, req *sdk.ListTasksRequest) error {
	switch status, _ := ctx.Value(statusFilterKey{}).(string); {
	case req.Status == sdk.TaskStateUnspecified && !slices.Contains(anyStatus, status):
		return refusal(sdk.ErrInvalidParams, "status %.64q is not a task's state, such as %s", status, sdk.TaskStateWorking)
	case req.PageSize < 0 || req.PageSize > maxPageSize:
		return refusal(sdk.ErrInvalidParams, "pageSize is from 1 to %d", maxPageSize)
	case req.PageToken != "" && !isHex(req.PageToken, cursorSize):
		return refusal(sdk.ErrInvalidParams, "pageToken is not the nextPageToken of a page")
	}
	return checkHistoryLength(req.HistoryLength)
}

// matches reports whether the task passes the request's filters. A filter that is empty matches every task.
func (r *record) matches(req *sdk.ListTasksRequest) bool {
	contextMatches := req.ContextID == "" || req.ContextID == r.contextID
	stateMatches := req.Status == "" || req.Status == r.status.State
	timeMatches := req.StatusTimestampAfter == nil || !r.status.Timestamp.Before(*req.StatusTimestampAfter)
	return contextMatches && stateMatches && timeMatches
}
