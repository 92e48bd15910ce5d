// Package forge talks to the service that hosts a repository. GitHub and Gitea (or Forgejo) are behind one interface.
// GitLab is reached only through git's push options.
//
// Nothing here can merge a pull request, and nothing here stores a token.
package forge

import (
	"context"
	"fmt"
	"io"

	"github.com/muster/muster/runtime/core"
)

// Forge is one repository on a forge. Lists are read to their last page. A failure that is worth retrying is a
// [*TemporaryError].
type Forge interface {
	// Issue returns an issue with its comments.
	Issue(ctx context.Context, number int) (Issue, error)

	// FindPull returns the number of the open pull request from a branch of this repository, or 0 if there is none.
	FindPull(ctx context.Context, branch string) (int, error)
	// Pull returns a pull request, whatever its state.
	Pull(ctx context.Context, number int) (Pull, error)
	// OpenPull opens a pull request. If a repository on GitHub cannot have drafts, a draft is opened as an ordinary
	// pull request whose title starts with "Draft: ".
	OpenPull(ctx context.Context, pull NewPull) (Pull, error)
	// EditPull replaces the description, and the title unless that is empty. A draft stays a draft.
	EditPull(ctx context.Context, pull Pull, title, body string) error

	// Jobs returns the latest result of each CI job on a commit.
	Jobs(ctx context.Context, commit core.Commit) ([]Job, error)
	// Log returns a job's log. The log is empty for a job that did not run on GitHub Actions or Gitea Actions.
	Log(ctx context.Context, job Job) (io.ReadCloser, error)

	// Comments returns a pull request's comments. It leaves out reviews that are not submitted yet. Of an approval or a
	// dismissed review, it returns only the line comments. It does not fill in a comment's field CanWrite.
	Comments(ctx context.Context, number int) ([]Comment, error)
	// CanWrite reports whether a user has write access to the repository.
	CanWrite(ctx context.Context, login string) (bool, error)
	// Reply answers a line comment in its thread, unless a review that is not submitted yet prevents that. Any other
	// reply is a new comment on the pull request, with a link to the comment that it answers.
	Reply(ctx context.Context, number int, to Comment, body string) error
}

// Connect returns the client for a repository. It makes no request.
func Connect(repo core.ForgeRepo, token string) (Forge, error) {
	switch repo.Kind {
	case core.GitHub:
		return newGitHub(repo, token)
	case core.Gitea:
		return newGitea(repo, token), nil
	}
	return nil, fmt.Errorf("muster does not use the API of %s", repo.Kind)
}

// Issue is an issue. All of its text is untrusted.
type Issue struct {
	Number   int
	URL      string
	Title    string
	Author   string
	Body     string
	Comments []Comment
}

// NewPull is a pull request to open.
type NewPull struct {
	Head, Base  string // Head and Base are the names of branches.
	Title, Body string
	Draft       bool
}

// Pull is a pull request as the forge has it.
type Pull struct {
	Number      int
	URL         string
	Title, Body string
	State       core.PullState // State is open, merged or closed.
	Head        core.Commit
	Base        string // Base is the name of a branch.
	BaseCommit  core.Commit
	Mergeable   Mergeability
}

// Mergeability is what a forge says about merging a pull request.
type Mergeability int

// These are the answers that a forge gives. It works out mergeability in the background, so it may not know yet.
const (
	MergeUnknown Mergeability = iota
	MergeClean
	MergeConflicts
)

func pullState(state string, merged bool) core.PullState {
	switch {
	case merged:
		return core.PullMerged
	case state == "closed":
		return core.PullClosed
	}
	return core.PullOpen
}

// JobResult is the state of a CI job.
type JobResult int

// These are the results of a job. A job that waits for an approval is still pending.
const (
	JobPending JobResult = iota
	JobPassed
	JobFailed
	JobCancelled
)

// Job is a CI job on a commit. Its field Log is empty: [Forge.Log] reads the log.
type Job struct {
	core.CIJob
	Result JobResult

	commit    core.Commit // commit is set only on Gitea, where it is needed to find the log.
	actionsID int64       // actionsID is the id of a GitHub Actions job, or 0.
}

// statusResult reads the state of a commit status, which GitHub and Gitea spell alike.
func statusResult(state string) JobResult {
	switch state {
	case "success", "skipped", "warning":
		return JobPassed
	case "failure", "error":
		return JobFailed
	}
	return JobPending
}

// Comment is a comment, with what is needed to answer it.
type Comment struct {
	core.ForgeComment
	Bot      bool // An app wrote the comment. This is set only on GitHub.
	Resolved bool // Someone has marked its thread as resolved. This is set only on Gitea.

	replyToID int64 // replyToID is the forge's id of the comment that a reply must name.
}

func newComment(kind core.CommentKind, id int64, author, body, url string) Comment {
	comment := core.ForgeComment{
		ID:     core.CommentID(fmt.Sprintf("%s-%d", kind, id)),
		Kind:   kind,
		Author: author,
		Body:   body,
		URL:    url,
	}
	return Comment{ForgeComment: comment, replyToID: id}
}

// replyOutsideThread returns the text of a reply that is not in the comment's thread, and so must link to the comment.
func replyOutsideThread(to Comment, body string) string {
	return fmt.Sprintf("In reply to %s:\n\n%s", to.URL, body)
}
