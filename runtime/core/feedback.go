package core

import (
	"cmp"
	"slices"
	"strings"
)

// This file has the state and the events of a pull request's feedback. feedbackrules.go has the rules.

// Feedback is the failed CI jobs, the comments and the conflicts of a pull request, and what has been done about them.
// muster fixes them in rounds, and each [FixRound] is one revision of the run.
type Feedback struct {
	// Seen is what the forge last said about the pull request.
	Seen PullFacts `json:"seen,omitzero"`
	// Digest is a hash of the last observation. A [WatchJob] reports only an observation with another digest, so clearing
	// Digest makes it report the next one in any case.
	Digest     string         `json:"digest,omitempty"`
	FailedJobs []CIJob        `json:"failed_jobs,omitempty"`
	Comments   []ForgeComment `json:"comments,omitempty"`

	// Accepted is feedback that a person wants fixed. It waits for the next round, with their advice.
	Accepted []FeedbackAccepted `json:"accepted,omitempty"`
	// Tried is feedback that a round has been started for. If it is still there afterwards, a person is asked.
	Tried []FeedbackKey `json:"tried,omitempty"`
	// Closed is feedback that has been answered or skipped.
	Closed []FeedbackKey `json:"closed,omitempty"`

	Round *FixRound `json:"round,omitempty"`
	// AutomaticRounds counts the revisions that were started with no person asked.
	AutomaticRounds int `json:"automatic_rounds,omitempty"`
}

// FeedbackKey names one piece of feedback: a comment, or CI's failure or the conflict at one commit.
type FeedbackKey string

func feedbackKey(kind FeedbackKind, id string) FeedbackKey {
	return FeedbackKey(string(kind) + " " + id)
}

func (k FeedbackKey) kind() FeedbackKind {
	kind, _, _ := strings.Cut(string(k), " ")
	return FeedbackKind(kind)
}

func (c ForgeComment) key() FeedbackKey { return feedbackKey(CommentFeedback, string(c.ID)) }

// open lists the feedback of one kind that has been neither answered nor skipped. A comment from someone without write
// access is never feedback.
func (f *Feedback) open(kind FeedbackKind) []FeedbackKey {
	var keys []FeedbackKey
	switch {
	case kind == CommentFeedback:
		for _, comment := range f.Comments {
			if comment.CanWrite {
				keys = append(keys, comment.key())
			}
		}
	case kind == CIFeedback && len(f.FailedJobs) > 0, kind == ConflictFeedback && len(f.Seen.Conflicts) > 0:
		// All the failed jobs of one commit are one piece of feedback, and so are all of its conflicts.
		keys = append(keys, feedbackKey(kind, string(f.Seen.Head)))
	}
	return except(keys, f.Closed)
}

func (f *Feedback) commentsAmong(keys []FeedbackKey) []ForgeComment {
	return filter(f.Comments, func(c ForgeComment) bool { return slices.Contains(keys, c.key()) })
}

// PullSeen records that the pull request has changed on the forge. New jobs and comments follow as events of their own.
type PullSeen struct {
	PullFacts
	Digest string `json:"digest"`
	// Gone holds the ids of the failed jobs and the comments that the forge no longer has.
	Gone []string `json:"gone,omitempty"`
	// News says that the change is worth telling a person: the state that people are shown has changed, or a CI job has
	// been cancelled.
	News bool `json:"news,omitempty"`
}

func (f PullSeen) apply(r *Run, _ Event) {
	pr := r.PR
	pr.Seen, pr.Digest, pr.Replaced = f.PullFacts, f.Digest, ""
	pr.Target.Base = cmp.Or(f.Base, pr.Target.Base)
	pr.FailedJobs = filter(pr.FailedJobs, func(job CIJob) bool { return !slices.Contains(f.Gone, job.ID) })
	pr.Comments = filter(pr.Comments, func(c ForgeComment) bool { return !slices.Contains(f.Gone, string(c.ID)) })
	pr.Failures, pr.Problem = 0, ""
	pr.JobID++
}

// CIJobFailed records a CI job that has failed on the pull request's head.
type CIJobFailed CIJob

func (f CIJobFailed) apply(r *Run, _ Event) { r.PR.FailedJobs = append(r.PR.FailedJobs, CIJob(f)) }

// PullCommented records a comment that is new, or that has been edited.
type PullCommented ForgeComment

func (f PullCommented) apply(r *Run, _ Event) {
	pr := r.PR
	if i := slices.IndexFunc(pr.Comments, func(c ForgeComment) bool { return c.ID == f.ID }); i >= 0 {
		pr.Comments[i] = ForgeComment(f)
		return
	}
	pr.Comments = append(pr.Comments, ForgeComment(f))
}

// FeedbackAccepted records that a person wants some feedback fixed.
type FeedbackAccepted struct {
	Keys   []FeedbackKey `json:"keys"`
	Advice string        `json:"advice,omitempty"`
}

func (f FeedbackAccepted) apply(r *Run, _ Event) { r.PR.Accepted = append(r.PR.Accepted, f) }

// FeedbackSkipped records that a person wants nothing done about some feedback.
type FeedbackSkipped struct {
	Keys []FeedbackKey `json:"keys"`
}

func (f FeedbackSkipped) apply(r *Run, _ Event) { r.PR.Closed = union(r.PR.Closed, f.Keys) }

// FixRound is one revision that deals with feedback.
type FixRound struct {
	Keys []FeedbackKey `json:"keys"`
	// Automatic says that no person has asked for any of it.
	Automatic bool   `json:"automatic,omitempty"`
	Advice    string `json:"advice,omitempty"`
	// TasksBefore is how many tasks the run had before the round.
	TasksBefore int `json:"tasks_before"`
}

func (r *FixRound) has(kind FeedbackKind) bool {
	return slices.ContainsFunc(r.Keys, func(key FeedbackKey) bool { return key.kind() == kind })
}

// FixRoundStarted records the start of a [FixRound].
type FixRoundStarted FixRound

func (f FixRoundStarted) apply(r *Run, _ Event) {
	pr := r.PR
	pr.Round, pr.Tried = (*FixRound)(&f), union(pr.Tried, f.Keys)
	// An answer is used up once a round has started for any of its feedback.
	inRound := func(key FeedbackKey) bool { return slices.Contains(f.Keys, key) }
	pr.Accepted = filter(pr.Accepted, func(a FeedbackAccepted) bool { return !slices.ContainsFunc(a.Keys, inRound) })
	if f.Automatic {
		pr.AutomaticRounds++
	}
}

// FixRoundEnded records the end of a round. The replies are posted with the next push.
type FixRoundEnded struct {
	// Answered are the comments that need nothing more.
	Answered []FeedbackKey `json:"answered,omitempty"`
	Replies  []PullReply   `json:"replies,omitempty"`
}

func (f FixRoundEnded) apply(r *Run, _ Event) {
	pr := r.PR
	if pr.Round.Automatic && len(r.Tasks) == pr.Round.TasksBefore {
		pr.AutomaticRounds-- // The round added no task, so it does not count.
	}
	pr.Round, pr.Closed = nil, union(pr.Closed, f.Answered)
	pr.Push.Replies = append(pr.Push.Replies, f.Replies...)
}
