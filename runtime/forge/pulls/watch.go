package pulls

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/forge"
	"github.com/muster/muster/runtime/internal/wait"
	"github.com/muster/muster/runtime/text"
)

// The pause between polls is a fifth of the time since the watch began, within these bounds.
const (
	shortestPause = time.Second
	longestPause  = time.Minute
)

// staleHeadLimit is how long a forge may take to notice a push.
const staleHeadLimit = time.Minute

// These limit what is taken from the forge into the run's log. An outside comment is one whose author has no write
// access.
const (
	maxFailedJobs          = 20
	maxLogs                = 5
	maxLogExcerptBytes     = 8 << 10
	maxJobSummaryBytes     = 2 << 10
	maxCommentBytes        = 16 << 10
	maxHunkBytes           = 1 << 10
	maxOutsideCommentBytes = 1 << 10
	maxOutsideComments     = 50
	maxLineChars           = 300
)

// watcher polls one pull request. It remembers the answers that are costly to ask for again.
type watcher struct {
	*job
	// fromWriter says of each comment that has been seen whether its author had write access then. Access can be taken
	// away, so it is asked about again for each new comment.
	fromWriter map[core.CommentID]bool

	// conflicts caches the files that conflict. It is valid while the pull request's merge state is conflictsFor.
	conflicts    []string
	conflictsFor mergeState
}

// mergeState is all that decides whether a pull request's conflicts must be worked out again.
type mergeState struct {
	head, base core.Commit
	mergeable  forge.Mergeability
}

func newWatcher(j *job) *watcher { return &watcher{job: j, fromWriter: map[core.CommentID]bool{}} }

// watch returns once the pull request differs from what the core last saw.
func (w *watcher) watch(ctx context.Context) (core.PullObserved, error) {
	start := time.Now()
	for {
		pause := min(max(time.Since(start)/5, shortestPause), longestPause)
		if err := wait.For(ctx, pause); err != nil {
			return core.PullObserved{}, err
		}
		seen, failed, err := w.observe(ctx)
		if err != nil {
			return seen, err
		}
		// Just after a push, the forge may still show the head that the push replaced.
		stale := seen.State == core.PullOpen && seen.Head == w.Watch.Replaced && time.Since(start) < staleHeadLimit
		if seen.Digest != w.Watch.Digest && !stale {
			seen.Job = w.ID
			return seen, w.addLogs(ctx, seen.Failed, failed)
		}
	}
}

// observe reads the pull request once. It also returns the failed jobs as the forge has them, in the same order.
func (w *watcher) observe(ctx context.Context) (seen core.PullObserved, failed []forge.Job, err error) {
	pull, err := w.forge.Pull(ctx, w.Number)
	if err != nil {
		return seen, nil, err
	}
	seen.PullFacts = core.PullFacts{State: pull.State, Head: pull.Head, Base: pull.Base}
	if pull.State == core.PullOpen {
		jobs, err := w.forge.Jobs(ctx, pull.Head)
		if err != nil {
			return seen, nil, err
		}
		seen.CI, failed = summarizeJobs(jobs)
		for _, job := range failed {
			seen.Failed = append(seen.Failed, w.boundedJob(job.CIJob))
		}
		seen.Comments, err = w.comments(ctx)
		if err != nil {
			return seen, nil, err
		}
		seen.Conflicts, err = w.findConflicts(ctx, pull)
		if err != nil {
			return seen, nil, err
		}
	}
	data, err := json.Marshal(seen)
	seen.Digest = fmt.Sprintf("%.12x", sha256.Sum256(data))
	return seen, failed, err
}

// summarizeJobs returns the state of CI, and up to maxFailedJobs failed jobs, sorted by name. Without jobs, the state
// is empty.
func summarizeJobs(jobs []forge.Job) (core.CIState, []forge.Job) {
	failed := slices.DeleteFunc(slices.Clone(jobs), func(job forge.Job) bool { return job.Result != forge.JobFailed })
	slices.SortStableFunc(failed, func(a, b forge.Job) int { return strings.Compare(a.Name, b.Name) })
	switch {
	case len(jobs) == 0:
		return "", nil
	case len(failed) > 0:
		return core.CIFailed, failed[:min(len(failed), maxFailedJobs)]
	case slices.ContainsFunc(jobs, func(job forge.Job) bool { return job.Result == forge.JobPending }):
		return core.CIPending, nil
	case slices.ContainsFunc(jobs, func(job forge.Job) bool { return job.Result == forge.JobCancelled }):
		return core.CICancelled, nil
	}
	return core.CIPassed, nil
}

func (w *watcher) boundedJob(job core.CIJob) core.CIJob {
	return core.CIJob{
		ID:      job.ID,
		Name:    text.Line(w.mask(job.Name), maxLineChars),
		Summary: w.bounded(job.Summary, maxJobSummaryBytes),
		URL:     text.Line(w.mask(job.URL), maxLineChars),
	}
}

// bounded returns text from the forge without the token, cleaned, and shortened to at most limit bytes.
func (w *watcher) bounded(s string, limit int) string {
	return text.Shorten(text.Clean(w.mask(s)), limit)
}

// addLogs reads the logs of the first few failed jobs, unless the core has them already. It puts the excerpt for
// failed[i] into observed[i]. If a log cannot be read, a note takes its place, so that the failure is still reported.
// Only a rate limit or the end of ctx is returned as an error.
func (w *watcher) addLogs(ctx context.Context, observed []core.CIJob, failed []forge.Job) error {
	for i, job := range failed[:min(len(failed), maxLogs)] {
		if slices.Contains(w.Watch.KnownJobs, job.ID) {
			continue
		}
		excerpt, err := w.readLog(ctx, job)
		temporary, isTemporary := errors.AsType[*forge.TemporaryError](err)
		rateLimited := isTemporary && !temporary.RetryAt.IsZero()
		if ctx.Err() != nil || rateLimited {
			return err
		}
		if err != nil {
			excerpt = "The log could not be read: " + text.Line(err.Error(), maxLineChars)
		}
		observed[i].Log = w.mask(excerpt)
	}
	return nil
}

func (w *watcher) readLog(ctx context.Context, job forge.Job) (string, error) {
	log, err := w.forge.Log(ctx, job)
	if err != nil {
		return "", err
	}
	defer log.Close()
	return excerptLog(log, maxLogExcerptBytes)
}

// comments returns the comments that are not known to be resolved, without muster's own replies. It says of each
// whether its author has write access. Of the outside comments, it returns only the last maxOutsideComments in the
// forge's list. It shortens those more, and drops their hunks.
func (w *watcher) comments(ctx context.Context) ([]core.ForgeComment, error) {
	listed, err := w.forge.Comments(ctx, w.Number)
	if err != nil {
		return nil, err
	}
	var comments []core.ForgeComment
	outsideCount := 0
	canWriteByLogin := map[string]bool{}
	for _, c := range slices.Backward(listed) {
		if c.Resolved || isReply(c) {
			continue
		}
		comment := c.ForgeComment
		comment.CanWrite, err = w.isFromWriter(ctx, c, canWriteByLogin)
		if err != nil {
			return nil, err
		}
		comment.Body, comment.Hunk = w.bounded(c.Body, maxCommentBytes), w.bounded(c.Hunk, maxHunkBytes)
		if !comment.CanWrite {
			comment.Body, comment.Hunk = w.bounded(c.Body, maxOutsideCommentBytes), ""
			outsideCount++
		}
		if comment.CanWrite || outsideCount <= maxOutsideComments {
			comments = append(comments, comment)
		}
	}
	slices.Reverse(comments)
	return comments, nil
}

// isFromWriter reports whether a comment's author has write access. An app counts as having none. canWriteByLogin
// caches the forge's answers during one poll.
func (w *watcher) isFromWriter(
	ctx context.Context, c forge.Comment, canWriteByLogin map[string]bool,
) (_ bool, err error) {
	if c.Bot || c.Author == "" {
		return false, nil
	}
	if canWrite, seen := w.fromWriter[c.ID]; seen {
		return canWrite, nil
	}
	if _, asked := canWriteByLogin[c.Author]; !asked {
		canWriteByLogin[c.Author], err = w.forge.CanWrite(ctx, c.Author)
	}
	w.fromWriter[c.ID] = canWriteByLogin[c.Author]
	return canWriteByLogin[c.Author], err
}

// findConflicts returns the files that conflict with the base branch. Unless the forge says that the merge is clean, it
// asks git. No forge's API names the files, and Gitea calls every draft unmergeable.
func (w *watcher) findConflicts(ctx context.Context, pull forge.Pull) ([]string, error) {
	state := mergeState{head: pull.Head, base: pull.BaseCommit, mergeable: pull.Mergeable}
	if state == w.conflictsFor {
		return w.conflicts, nil
	}
	w.conflicts, w.conflictsFor = nil, state
	if pull.Mergeable == forge.MergeClean {
		return nil, nil
	}
	head, err := w.fetchHead(ctx)
	if err != nil || head.Commit == "" {
		return nil, err
	}
	base, err := w.fetchBase(ctx, pull.Base)
	if err != nil {
		return nil, err
	}
	w.conflicts, err = w.Repo.Merger().Conflicts(ctx, head.Commit, base.Commit)
	return w.conflicts, err
}
