package core

import (
	"cmp"
	"fmt"
	"time"

	"github.com/muster/muster/runtime/text"
)

// This file takes a run's pull request through the steps that [PullStep] lists.

const (
	// A temporary failure is tried again after a pause that doubles from the first of these to the second.
	firstPullRetry   = time.Second
	longestPullRetry = 10 * time.Minute
	// If a push has failed more often than this, or has to wait longer, it continues in the background. Nobody waits for
	// it then.
	maxForegroundTries    = 2
	longestForegroundWait = 10 * time.Second
	// maxPullRetryDoublings keeps the doubled pause from overflowing.
	maxPullRetryDoublings = 20
	// maxMergesPerPush bounds the merges for one push, when someone else keeps pushing to the branch.
	maxMergesPerPush = 3
)

// RequestPull asks for the run's branch to be pushed, and for its pull request to be opened or updated.
type RequestPull PullRequested

func (c RequestPull) decide(d *rules) error {
	if err := CanRequestPull(d.run); err != nil {
		return err
	}
	if c.Commit == "" {
		return Invalidf("say which commit to push")
	}
	d.emitForRun(PullRequested(c))
	d.pull.abandonStep()
	d.emitForRun(PullStepped{Step: StepCompare, Commit: c.Commit})
	return nil
}

// CanRequestPull says why a person cannot ask for a run's pull request now. It is nil if they can.
func CanRequestPull(r *Run) error {
	id := r.Trace.Short()
	switch {
	case r.Base.Dirty:
		return Invalidf("run %s began with your uncommitted work, which a push would publish; "+
			"`muster apply` brings its changes into your checkout", id)
	case !r.Settled():
		return fmt.Errorf("run %s has not ended, so its result cannot be pushed yet; see `muster status`", id)
	case r.PR != nil && r.PR.Seen.State == PullMerged:
		return fmt.Errorf("pull request #%d is merged; start a new run for more changes", r.PR.Number)
	case r.Tip.Commit == r.Base.Commit:
		return fmt.Errorf("run %s has changed nothing, so there is nothing to push", id)
	}
	return nil
}

// StopFollowing makes muster leave a run's pull request alone, until a person asks for it again.
type StopFollowing struct{}

func (StopFollowing) decide(d *rules) error {
	if d.run.PR == nil {
		return fmt.Errorf("run %s has no pull request", d.run.Trace.Short())
	}
	if d.run.PR.Step != StepStopped {
		d.pull.stop()
	}
	return nil
}

// pullRules push a run's branch, and keep the pull request's steps going.
type pullRules struct {
	*decision
	inbox    *inboxRules
	feedback *feedbackRules
}

// isCurrent reports whether a result is that of the job that is wanted now.
func (p *pullRules) isCurrent(job int, step PullStep) bool {
	pr := p.run.PR
	return pr != nil && pr.JobID == job && pr.Step == step
}

// advance does what needs no result from the forge. It runs after every command that changed something.
func (p *pullRules) advance() {
	pr := p.run.PR
	if pr == nil {
		return
	}
	// A held step is repeated once its item has left the inbox. The item was then answered with retry or approve, or was
	// withdrawn when a revision ended.
	if pr.Held && len(p.holdingItems()) == 0 {
		p.emitForRun(PullStepped{Step: pr.stepToRepeat()})
	}
	if !p.run.State.Ended() {
		p.yieldToRevision()
	}
	if !p.run.Settled() {
		return
	}
	if pr.Step == StepAwaitRun {
		p.runEnded()
	}
	if pr.Step == StepWatch && !pr.Held {
		p.feedback.handleOpen()
	}
}

// yieldToRevision stops work on the branch while the run is changing it. A push is made once the revision is done.
func (p *pullRules) yieldToRevision() {
	switch p.run.PR.Step {
	case StepUpdate:
		p.abandonStep()
		p.emitForRun(PullStepped{Step: StepWatch})
	case StepCompare, StepPublish:
		p.inbox.withdraw(p.holdingItems())
		p.emitForRun(PullStepped{Step: StepAwaitRun})
	}
}

// runEnded pushes the result of a run that is done. A run that failed or was cancelled is never pushed unattended.
func (p *pullRules) runEnded() {
	switch {
	case p.run.State == Done && p.run.Tip.Commit != p.run.Base.Commit:
		p.feedback.finishRound()
		p.emitForRun(PullStepped{Step: StepCompare, Commit: p.run.Tip.Commit})
	case p.run.PR.Number != 0:
		p.giveUpStep()
	}
}

// abandonStep withdraws the inbox item that the step waits for, and ends any round without answering its comments. The
// caller sets the next step.
func (p *pullRules) abandonStep() {
	p.inbox.withdraw(p.holdingItems())
	if p.run.PR.Round != nil {
		p.emitForRun(FixRoundEnded{})
	}
}

// giveUpStep drops the round or the push in progress, and goes back to watching. If it is the watch that is given up,
// or there is nothing to watch, muster stops following the pull request.
func (p *pullRules) giveUpStep() {
	pr := p.run.PR
	if pr.Step == StepWatch || !pr.canWatch() {
		p.stop()
		return
	}
	p.abandonStep()
	p.emitForRun(PullStepped{Step: StepWatch})
}

// canWatch reports whether the pull request is open on a forge that muster can poll. It does not poll GitLab.
func (p *PullRequest) canWatch() bool {
	return p.Number != 0 && !p.ended() && p.Target.Repo.Kind != GitLab
}

// stop stops following the pull request, and withdraws every item about it.
func (p *pullRules) stop() {
	p.emitForRun(PullStepped{Step: StepStopped})
	p.abandonStep()
	p.inbox.withdraw(p.run.Inbox.ofKind(PullItem))
}

// PullSubject is what an inbox item about a pull request asks. It is a [FeedbackKind], or one of the constants below.
type PullSubject string

// The subjects of items that hold the pull request's step until they are answered.
const (
	PullFailed      PullSubject = "failed"   // muster cannot go on.
	PullChangesToCI PullSubject = "ci_files" // A push would change CI's own files.
)

// PullQuestion is the part of an inbox item that is about a pull request.
type PullQuestion struct {
	Subject  PullSubject   `json:"subject"`
	URL      string        `json:"url,omitempty"`
	Feedback []FeedbackKey `json:"feedback,omitempty"`
}

// holdingItems returns the inbox items that the step waits for. An item about feedback is not one of them.
func (p *pullRules) holdingItems() Inbox {
	return filter(p.run.Inbox.ofKind(PullItem), func(item *Item) bool { return len(item.Pull.Feedback) == 0 })
}

// hold stops the step, and asks a person.
func (p *pullRules) hold(subject PullSubject, title, detail string, options ...Option) {
	p.emitForRun(PullHeld{})
	question := &PullQuestion{Subject: subject, URL: p.run.PR.URL}
	p.inbox.open(Item{Kind: PullItem, Pull: question, Title: title, Detail: detail, Options: options})
}

// holdForFailure stops the step because of a problem that needs a person, and asks them whether to retry.
func (p *pullRules) holdForFailure(problem string) {
	title := "The branch was not pushed"
	switch p.run.PR.Step {
	case StepUpdate:
		title = "The run's branch could not be brought up to date"
	case StepPublish:
		title = "The pull request could not be published"
	case StepWatch:
		title = "The pull request cannot be followed"
	}
	// A problem that fits on one line goes in the title, and needs no detail.
	detail := problem
	if text.Line(problem, maxCauseInTitle) == problem {
		title += ": " + problem
		detail = ""
	}
	p.hold(PullFailed, title, detail, Retry, Skip)
}

// answer needs no case for retry, because advance repeats the step once its item has left the inbox.
func (p *pullRules) answer(item *Item, ans Answer) (func(), error) {
	return func() {
		switch {
		case ans.Option == Fix:
			p.emitForRun(FeedbackAccepted{Keys: item.Pull.Feedback, Advice: ans.Text})
		case len(item.Pull.Feedback) > 0:
			p.emitForRun(FeedbackSkipped{Keys: item.Pull.Feedback})
		case ans.Option == Approve:
			p.emitForRun(PushApproved{Commit: p.run.PR.Push.Commit})
		case ans.Option == Skip:
			p.giveUpStep()
		}
	}, nil
}

func (c PullJobFailed) decide(d *rules) error {
	pr := d.run.PR
	if pr == nil || pr.JobID != c.Job {
		return nil
	}
	if !c.Temporary {
		d.pull.holdForFailure(c.Error)
		return nil
	}
	doublings := min(pr.Failures, maxPullRetryDoublings)
	pause := min(firstPullRetry<<doublings, longestPullRetry)
	retryAt := d.now.Add(pause)
	if c.RetryAt.After(retryAt) {
		retryAt = c.RetryAt.UTC()
	}
	d.emitForRun(PullRetrying{Error: c.Error, At: retryAt})
	return nil
}

func (c PullCompared) decide(d *rules) error {
	if !d.pull.isCurrent(c.Job, StepCompare) {
		return nil
	}
	pr := d.run.PR
	remoteName := cmp.Or(pr.Head, d.run.Branch)
	branch := fmt.Sprintf("%s on %s", remoteName, pr.Target.Remote)
	wouldPushToBase := remoteName == pr.Target.Base
	switch {
	case c.Relation == BranchUnrelated || wouldPushToBase:
		d.pull.holdForFailure(fmt.Sprintf(
			"There is already a branch %s, and it is not this run's. Rename the run's branch, and retry.", branch))
	case c.Relation == BranchRewritten:
		d.pull.holdForFailure(fmt.Sprintf("The history of %s, or of your own copy of it, has been rewritten. "+
			"muster never forces a push, and does not bring back commits that were removed. "+
			"Rebase %s onto the remote branch, and run `muster pr` again.", branch, d.run.Branch))
	case c.Relation == BranchDiverged && pr.Push.Merges >= maxMergesPerPush:
		d.pull.holdForFailure(fmt.Sprintf("Someone else keeps pushing to %s. Their commits have been merged in %d times, "+
			"and there are more. Run `muster pr` again when they have finished.", branch, maxMergesPerPush))
	case c.Relation == BranchDiverged:
		d.emitForRun(PullMerging{Theirs: c.Remote})
		d.feedback.mergeOthersCommits(c.Head, *c.Join)
	case len(c.CIFiles) > 0:
		title := "Approve a change to CI's own files: " + text.Line(shortList(c.CIFiles), maxCauseInTitle)
		detail := "Nothing was pushed. CI would run these files with the repository's secrets, and no person has " +
			"approved them. `muster revise` can have them changed first.\n\n" + text.Fence(c.CIDiff)
		d.pull.hold(PullChangesToCI, title, detail, Approve, Skip)
	default:
		onRemote := c.Relation == BranchBehind || c.Remote == pr.Push.Commit
		d.emitForRun(PullStepped{Step: StepPublish, Remote: c.Remote, OnRemote: onRemote})
	}
	return nil
}

func (c PullPublished) decide(d *rules) error {
	if !d.pull.isCurrent(c.Job, StepPublish) {
		return nil
	}
	d.emitForRun(c)
	if d.run.PR.canWatch() {
		d.emitForRun(PullStepped{Step: StepWatch})
	} else {
		d.pull.stop()
	}
	return nil
}
