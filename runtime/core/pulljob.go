package core

import "time"

// This file has the jobs that act on a run's pull request, and their results. The package forge/pulls performs them.

// The results of a [PullJob] are commands. They are left out of the registry in command.go on purpose, so that no
// client or remote worker can send one.
var _ = []Command{PullBranchUpdated{}, PullCompared{}, PullPublished{}, PullObserved{}, PullJobFailed{}}

// PullTarget is where a run's pull request goes.
type PullTarget struct {
	Repo   ForgeRepo `json:"repo"`
	Remote string    `json:"remote"` // Remote is the name of the git remote.
	Base   string    `json:"base"`   // Base is the branch that the pull request is to be merged into.
}

// PullJob is an effect on a run's pull request. Exactly one of its pointers is set. Each kind has a result of its own,
// and any may end in a [PullJobFailed]. A job that was interrupted is safe to do again.
type PullJob struct {
	// ID is a copy of PullRequest.JobID. The job's result must repeat it in its field Job.
	ID int
	// NotBefore is the earliest time at which a job that has failed is tried again.
	NotBefore time.Time
	Target    PullTarget
	Number    int    // Number is 0 until the pull request is open.
	Branch    string // Branch is the run's branch.
	Head      string // Head is that branch's name on the remote.
	Tip, Base Commit // These are the run's newest commit and its base.
	// Pushed is the newest commit that was known to be both on the run's branch and on the remote one.
	Pushed Commit

	Update  *UpdateBranchJob
	Compare *CompareJob
	Publish *PublishJob
	Watch   *WatchJob
}

// UpdateBranchJob brings the run's branch up to the remote one, if no work is lost by that.
type UpdateBranchJob struct {
	// MergeBase also asks for a [Join] with the pull request's base branch, if the two branches conflict.
	MergeBase bool
}

// PullBranchUpdated is the result of an [UpdateBranchJob].
type PullBranchUpdated struct {
	Job int `json:"job"`
	// Head is the head of the run's branch.
	Head Point `json:"head"`
	// Base is set if the branch has come to hold a newer commit of the base branch than the run began with.
	Base Point `json:"base,omitzero"`
	// Unpushed says that the run's branch has commits that the remote one lacks.
	Unpushed bool `json:"unpushed,omitempty"`
	// Join is the merge with the base branch, if MergeBase asked for it and it has conflicts.
	Join *Join `json:"join,omitempty"`
}

// CompareJob compares a commit that is to be pushed with the remote branch. It changes nothing.
type CompareJob struct {
	Commit Commit
	// Approved is a commit whose CI files a person has approved. It may be empty.
	Approved Commit
}

// BranchRelation says how a commit compares with the remote branch.
type BranchRelation string

// The relations.
const (
	// BranchAhead means that the commit contains all of the remote branch, or that there is no such branch.
	BranchAhead BranchRelation = "ahead"
	// BranchBehind means that the remote branch has the commit, and more.
	BranchBehind BranchRelation = "behind"
	// BranchDiverged means that each side has commits that the other lacks.
	BranchDiverged BranchRelation = "diverged"
	// BranchRewritten means that one side has dropped commits that were pushed.
	BranchRewritten BranchRelation = "rewritten"
	// BranchUnrelated means that the remote branch has the same name, but is not this run's.
	BranchUnrelated BranchRelation = "unrelated"
)

// PullCompared is the result of a [CompareJob].
type PullCompared struct {
	Job      int
	Relation BranchRelation
	Remote   Commit // Remote is the head of the remote branch, if there is one.
	// CIFiles are CI's own files that the push would change, and that no person has approved.
	CIFiles []string
	// CIDiff is the diff of those files.
	CIDiff string
	// Head is the run's branch, and Join is its merge with the remote one. They are set if the two have diverged.
	Head Point
	Join *Join
}

// PublishJob pushes a commit without force, opens or updates the pull request, and posts the replies that are missing.
type PublishJob struct {
	Commit Commit // Commit is empty if the remote branch needs no push.
	Title  string // If Title is empty, an open pull request keeps its title, and a new one gets the report's.
	Draft  bool
	Issue  string // Issue is the address of the issue that the pull request closes, if there is one.
	// Replies are posted after the push, so that the commits they name are on the forge.
	Replies []PullReply
}

// PullReply is an answer to a comment.
type PullReply struct {
	To   CommentID `json:"to"`
	Text string    `json:"text"`
}

// PullPublished is the result of a [PublishJob], as it is reported and as the log records it.
type PullPublished struct {
	Job    int    `json:"job"`
	Number int    `json:"number,omitempty"`
	URL    string `json:"url"`
	// State is PullMerged or PullClosed if the pull request had already ended. Nothing was pushed or posted then.
	State PullState `json:"state"`
}

// WatchJob polls the pull request until it differs from what was last seen.
type WatchJob struct {
	// Digest is the digest of the last observation.
	Digest string
	// Replaced is the head before the last push. A forge may go on reporting it for a moment.
	Replaced Commit
	// KnownJobs are the ids of the failed CI jobs whose logs have been read.
	KnownJobs []string
}

// CIState sums up the CI jobs on a commit.
type CIState string

// The states of CI. With no job at all, it is empty.
const (
	CIPending CIState = "pending"
	CIPassed  CIState = "passed"
	CIFailed  CIState = "failed"
	// CICancelled means that all jobs have ended, none has failed, and one was cancelled.
	CICancelled CIState = "cancelled"
)

// PullFacts is what the forge says about a pull request, apart from what people and CI jobs wrote.
type PullFacts struct {
	State     PullState `json:"state"` // State is open, merged or closed.
	Head      Commit    `json:"head"`
	Base      string    `json:"base,omitempty"` // Base is the name of a branch.
	CI        CIState   `json:"ci,omitempty"`
	Conflicts []string  `json:"conflicts,omitempty"` // These files conflict with the base branch.
}

// PullObserved is the result of a [WatchJob].
type PullObserved struct {
	Job    int
	Digest string
	PullFacts
	Failed []CIJob
	// Comments leaves out muster's own replies, and threads that are resolved.
	Comments []ForgeComment
}

// PullJobFailed is the result of a [PullJob] that could not be done.
type PullJobFailed struct {
	Job   int
	Error string
	// Temporary says that the job is worth retrying. RetryAt is when a rate limit ends, if that was the cause.
	Temporary bool
	RetryAt   time.Time
}
