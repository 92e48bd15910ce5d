package core

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// This file has the state and the events of a run's pull request. pullrules.go has the rules.

// PullStep is what muster is doing about a run's pull request.
//
// A push goes through StepCompare and StepPublish, and ends in StepWatch. Feedback starts a round: StepUpdate, then a
// revision during StepAwaitRun, and then another push.
type PullStep string

// These are the steps. StepUpdate, StepCompare, StepPublish and StepWatch are each performed by a [PullJob].
const (
	StepAwaitRun PullStep = "await_run" // The run has to finish before anything is pushed.
	StepUpdate   PullStep = "update"
	StepCompare  PullStep = "compare"
	StepPublish  PullStep = "publish"
	StepWatch    PullStep = "watch"
	StepStopped  PullStep = "stopped" // muster no longer follows the pull request.
)

// PullRequest is a run's pull request, from the moment that a person asks for it.
type PullRequest struct {
	PullOptions
	// Head is the branch's name on the remote. It is fixed by the first push, since a forge cannot change it.
	Head   string `json:"head,omitempty"`
	Number int    `json:"number,omitempty"`
	URL    string `json:"url,omitempty"`

	Step PullStep `json:"step"`
	// Held says that the step waits for the answer to an inbox item.
	Held bool `json:"held,omitempty"`
	// JobID grows whenever the step's job is replaced, so that the result of an earlier job is ignored.
	JobID int `json:"job_id"`
	// Failures counts the temporary failures in a row. Problem is the last of them, and RetryAt is the next try.
	Failures int       `json:"failures,omitempty"`
	Problem  string    `json:"problem,omitempty"`
	RetryAt  time.Time `json:"retry_at,omitzero"`

	Push PendingPush `json:"push,omitzero"`
	// Pushed is the newest commit that is known to be both on the run's branch and on the remote one.
	Pushed Commit `json:"pushed,omitempty"`
	// PushedTip is the run's tip when Pushed was chosen. It is older than Pushed if the person had added commits.
	PushedTip Commit `json:"pushed_tip,omitempty"`
	// Replaced is the remote branch's head before the last push. It is cleared once the forge reports a newer state.
	Replaced Commit `json:"replaced,omitempty"`

	Feedback
}

// PullOptions is what the person and the configuration say about a pull request.
type PullOptions struct {
	Target PullTarget `json:"target"`
	Title  string     `json:"title,omitempty"` // If Title is empty, the report's title is used.
	Draft  bool       `json:"draft,omitempty"`
	// Auto lists the kinds of feedback that are fixed with no person asked.
	Auto []FeedbackKind `json:"auto,omitempty"`
}

// PendingPush is the push that muster is working towards.
type PendingPush struct {
	Commit Commit `json:"commit,omitempty"`
	// Tip is the run's tip when Commit was chosen.
	Tip Commit `json:"tip,omitempty"`
	// Approved is a commit whose CI files a person has approved.
	Approved Commit `json:"approved,omitempty"`
	// Remote is the remote branch's head, as the comparison found it. OnRemote says that it has Commit already.
	Remote   Commit `json:"remote,omitempty"`
	OnRemote bool   `json:"on_remote,omitempty"`
	// Merges counts the times that someone else's commits have been merged in for this push.
	Merges  int         `json:"merges,omitempty"`
	Replies []PullReply `json:"replies,omitempty"`
}

// Active reports whether muster is working on the pull request, following it, or asking a person about it.
// A nil pull request is not active.
func (p *PullRequest) Active() bool {
	return p != nil && p.Step != StepAwaitRun && p.Step != StepStopped
}

// ended reports whether the pull request was merged or closed.
func (p *PullRequest) ended() bool { return p.Seen.State == PullMerged || p.Seen.State == PullClosed }

// PullRequested records that a person has asked for a pull request, or for it to be updated.
type PullRequested struct {
	PullOptions
	// Commit is what the person was shown. It is empty if the result is to be pushed unattended when the run is done.
	Commit Commit `json:"commit,omitempty"`
}

func (f PullRequested) apply(r *Run, _ Event) {
	if r.PR == nil {
		r.PR = &PullRequest{}
	}
	pr := r.PR
	if pr.ended() {
		// The next push finds the pull request again if it was reopened, and opens another if not.
		pr.Number, pr.URL, pr.Seen = 0, "", PullFacts{}
	}
	pr.PullOptions = f.PullOptions
	// The person was shown the commit, so its CI files count as approved.
	pr.Push = PendingPush{Approved: f.Commit, Replies: pr.Push.Replies}
}

// PullStepped records that the pull request goes on to a step.
type PullStepped struct {
	Step PullStep `json:"step"`
	// Commit is set for StepCompare, unless the step is being repeated. Remote and OnRemote are set for StepPublish.
	// See [PendingPush].
	Commit   Commit `json:"commit,omitempty"`
	Remote   Commit `json:"remote,omitempty"`
	OnRemote bool   `json:"on_remote,omitempty"`
}

func (f PullStepped) apply(r *Run, _ Event) {
	pr := r.PR
	pr.Step, pr.Held, pr.RetryAt = f.Step, false, time.Time{}
	pr.JobID++
	if f.Commit != "" {
		pr.Push.Commit, pr.Push.Tip = f.Commit, r.Tip.Commit
	}
	if f.Step == StepPublish {
		// Failures is not reset here. Each retry of a failed publish starts with a comparison, and resetting it after
		// that would keep the pause between the retries from growing.
		pr.Push.Remote, pr.Push.OnRemote = f.Remote, f.OnRemote
		pr.Head = cmp.Or(pr.Head, r.Branch)
		return
	}
	pr.Failures, pr.Problem = 0, ""
}

// PullRetrying records a temporary failure, and when the step is tried again.
type PullRetrying struct {
	Error string    `json:"error"`
	At    time.Time `json:"at"`
}

func (f PullRetrying) apply(r *Run, _ Event) {
	pr := r.PR
	pr.Step = pr.stepToRepeat()
	pr.JobID++
	pr.Failures++
	pr.Problem, pr.RetryAt = f.Error, f.At
	pr.Digest = "" // The first poll that succeeds is then reported, which clears the problem.
}

// stepToRepeat returns where to start again after a failure. The remote branch may have moved in the meantime, so a
// push always starts with a new comparison.
func (p *PullRequest) stepToRepeat() PullStep {
	if p.Step == StepPublish {
		return StepCompare
	}
	return p.Step
}

// PullHeld records that the pull request's step waits for a person.
type PullHeld struct{}

func (PullHeld) apply(r *Run, _ Event) {
	// Clearing Digest makes the next poll report what it finds, even if nothing has changed.
	r.PR.Held, r.PR.Digest = true, ""
	r.PR.JobID++
	if r.PR.Pushed == "" {
		r.PR.Head = "" // The remote may have refused the name, and the person can still change it.
	}
}

// PushApproved records that a person has approved the CI files in a commit.
type PushApproved struct {
	Commit Commit `json:"commit"`
}

func (f PushApproved) apply(r *Run, _ Event) { r.PR.Push.Approved = f.Commit }

// PullMerging records that someone else's commits on the remote branch are merged in before the push.
type PullMerging struct {
	Theirs Commit `json:"theirs"`
}

func (PullMerging) apply(r *Run, _ Event) { r.PR.Push.Merges++ }

func (f PullPublished) apply(r *Run, _ Event) {
	pr := r.PR
	push := pr.Push
	pr.Number, pr.URL, pr.Seen.State = f.Number, cmp.Or(f.URL, pr.URL), f.State
	// The title is sent only once, so that a later push keeps a title that was edited on the forge.
	pr.Push, pr.Title, pr.Digest = PendingPush{}, "", ""
	if pr.ended() {
		return
	}
	pr.Pushed, pr.PushedTip = push.Commit, push.Tip
	if !push.OnRemote {
		pr.Replaced = push.Remote
	}
	seenIsCurrent := pr.Seen.Head == push.Commit || (push.OnRemote && pr.Seen.Head == push.Remote)
	if !seenIsCurrent {
		// The CI results and the conflicts that are known so far belong to an earlier commit.
		pr.Seen, pr.FailedJobs = PullFacts{State: f.State, Head: push.Commit}, nil
	}
}

func (f PullBranchUpdated) apply(r *Run, _ Event) {
	r.Tip = f.Head
	if f.Base.Commit != "" {
		r.Base.Point = f.Base
	}
	if !f.Unpushed {
		r.PR.Pushed, r.PR.PushedTip = f.Head.Commit, f.Head.Commit
	}
	if r.PR.Round.has(ConflictFeedback) && f.Join == nil {
		r.PR.Seen.Conflicts, r.PR.Digest = nil, "" // The conflict has gone since it was seen.
	}
}

// pullEffect returns the effect of the pull request's step, if it has one.
func pullEffect(r *Run) (DesiredEffect, bool) {
	pr := r.PR
	if !pr.Active() || pr.Held {
		return DesiredEffect{}, false
	}
	// A person who waits for the run also waits for its push, unless the forge is out of reach for a while.
	forgeIsOutOfReach := pr.RetryAt.Sub(r.Updated) > longestForegroundWait || pr.Failures > maxForegroundTries
	return DesiredEffect{
		Key:        fmt.Sprintf("pull request %d", pr.JobID),
		Background: pr.Step == StepWatch || forgeIsOutOfReach,
		Effect:     func() Effect { return Effect{Trace: r.Trace, Pull: pullJob(r)} },
	}, true
}

// pullJob returns the job for the current step of a pull request that is active.
func pullJob(r *Run) *PullJob {
	pr := r.PR
	job := &PullJob{
		ID:        pr.JobID,
		NotBefore: pr.RetryAt,
		Target:    pr.Target,
		Number:    pr.Number,
		Branch:    r.Branch,
		Head:      cmp.Or(pr.Head, r.Branch),
		Tip:       r.Tip.Commit,
		Base:      r.Base.Commit,
		Pushed:    pr.Pushed,
	}
	switch pr.Step {
	case StepUpdate:
		job.Update = &UpdateBranchJob{MergeBase: pr.Round.has(ConflictFeedback)}
	case StepCompare:
		job.Compare = &CompareJob{Commit: pr.Push.Commit, Approved: pr.Push.Approved}
	case StepPublish:
		job.Publish = &PublishJob{
			Title:   pr.Title,
			Draft:   pr.Draft,
			Issue:   r.Options.Issue,
			Replies: slices.Clone(pr.Push.Replies),
		}
		if !pr.Push.OnRemote {
			job.Publish.Commit = pr.Push.Commit
		}
	default: // The only step left is StepWatch.
		job.Watch = &WatchJob{Digest: pr.Digest, Replaced: pr.Replaced}
		for _, failed := range pr.FailedJobs {
			job.Watch.KnownJobs = append(job.Watch.KnownJobs, failed.ID)
		}
	}
	return job
}
