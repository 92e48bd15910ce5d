package core

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// maxAutomaticRounds bounds the revisions that one pull request gets with no person asked.
const maxAutomaticRounds = 3

// feedbackRules decide what becomes of a failed CI job, a comment or a conflict: an inbox item, or a revision.
type feedbackRules struct {
	*decision
	inbox    *inboxRules
	budget   *budgetRules
	planning *planningRules
}

// decide records how the pull request differs from what was seen before. pullRules.advance then acts on any feedback.
func (c PullObserved) decide(d *rules) error {
	if !d.pull.isCurrent(c.Job, StepWatch) {
		return nil
	}
	pr := d.run.PR
	seen := PullSeen{PullFacts: c.PullFacts, Digest: c.Digest}
	newlyCancelled := c.CI == CICancelled && pr.Seen.CI != CICancelled
	seen.News = c.shownState() != pr.Seen.shownState() || newlyCancelled
	for _, old := range pr.FailedJobs {
		if !slices.ContainsFunc(c.Failed, func(job CIJob) bool { return job.ID == old.ID }) {
			seen.Gone = append(seen.Gone, old.ID)
		}
	}
	for _, old := range pr.Comments {
		if !slices.ContainsFunc(c.Comments, func(comment ForgeComment) bool { return comment.ID == old.ID }) {
			seen.Gone = append(seen.Gone, string(old.ID))
		}
	}
	d.emitForRun(seen)
	for _, job := range c.Failed {
		if !slices.ContainsFunc(pr.FailedJobs, func(old CIJob) bool { return old.ID == job.ID }) {
			d.emitForRun(CIJobFailed(job))
		}
	}
	newOrEdited := except(c.Comments, pr.Comments)
	for _, comment := range newOrEdited {
		d.emitForRun(PullCommented(comment))
	}
	if pr.ended() {
		d.pull.stop()
	}
	return nil
}

// handleOpen starts a round for the feedback that a person wants fixed, and for that which may be fixed unasked. It
// asks about the remaining feedback, with one inbox item for each kind.
func (f *feedbackRules) handleOpen() {
	round := FixRound{Automatic: true, TasksBefore: len(f.run.Tasks)}
	for _, kind := range []FeedbackKind{ConflictFeedback, CIFeedback, CommentFeedback} {
		open := f.run.PR.open(kind)
		accepted, advice := f.accepted(open)
		chosen := union(accepted, f.automatic(kind, open))
		f.ask(kind, except(open, chosen))
		// A conflict has a round to itself, since its task starts from the merge. The rest waits for the next round.
		if len(chosen) > 0 && !round.has(ConflictFeedback) {
			round.Keys = append(round.Keys, chosen...)
			round.Advice = strings.TrimSpace(round.Advice + "\n\n" + advice)
			round.Automatic = round.Automatic && len(accepted) == 0
		}
	}
	if len(round.Keys) > 0 {
		f.emitForRun(FixRoundStarted(round))
		f.emitForRun(PullStepped{Step: StepUpdate})
	}
}

// accepted returns those keys that a person has answered with fix, and what they said with it.
func (f *feedbackRules) accepted(open []FeedbackKey) (keys []FeedbackKey, advice string) {
	for _, answer := range f.run.PR.Accepted {
		stillOpen := filter(answer.Keys, func(key FeedbackKey) bool { return slices.Contains(open, key) })
		if len(stillOpen) > 0 {
			keys, advice = append(keys, stillOpen...), advice+"\n\n"+answer.Advice
		}
	}
	return keys, strings.TrimSpace(advice)
}

// automatic returns those keys that may be dealt with unasked. Nothing is tried twice without asking.
func (f *feedbackRules) automatic(kind FeedbackKind, open []FeedbackKey) []FeedbackKey {
	if !slices.Contains(f.run.PR.Auto, kind) || f.whyNotAutomatic() != "" {
		return nil
	}
	return except(open, f.run.PR.Tried)
}

// whyNotAutomatic says why no round may start unasked now. It is empty if one may. Commits that are not pushed are one
// such reason. They are mentioned even if there is another, because the person must know of them before answering.
func (f *feedbackRules) whyNotAutomatic() string {
	var why string
	switch {
	case f.run.PR.AutomaticRounds >= maxAutomaticRounds:
		why = fmt.Sprintf("muster has already made %d rounds of fixes without asking, which is the limit.",
			maxAutomaticRounds)
	case f.budget.spent():
		why = "The run's budget is spent, so muster did not start on this without asking."
	case f.run.State != Done:
		why = "The run's last revision did not finish, so muster did not start on this without asking."
	}
	if f.run.Tip.Commit != f.run.PR.PushedTip {
		why += " The run's branch has commits that are not pushed. A fix would push them too."
	}
	return strings.TrimSpace(why)
}

// ask makes the inbox hold one item for these keys, or none if there are no keys. It replaces any other item about
// this kind of feedback.
func (f *feedbackRules) ask(kind FeedbackKind, keys []FeedbackKey) {
	pr := f.run.PR
	isAboutKind := func(item *Item) bool { return item.Pull.Subject == PullSubject(kind) }
	existing := filter(f.run.Inbox.ofKind(PullItem), isAboutKind)
	if len(existing) > 0 && slices.Equal(existing[0].Pull.Feedback, keys) {
		return
	}
	f.inbox.withdraw(existing)
	if len(keys) == 0 {
		return
	}
	// The item says why no round started unasked, if the person has set this kind to be fixed unasked or the
	// branch has commits that are not pushed.
	why := ""
	if slices.Contains(pr.Auto, kind) || f.run.Tip.Commit != pr.PushedTip {
		why = f.whyNotAutomatic()
	}
	allTried := len(except(keys, pr.Tried)) == 0
	if why == "" && allTried {
		why = "muster has tried to deal with this already, and it is still there."
	}
	title, detail := describeFeedback(pr, kind, keys)
	f.inbox.open(Item{
		Kind:    PullItem,
		Pull:    &PullQuestion{Subject: PullSubject(kind), URL: pr.URL, Feedback: keys},
		Title:   title,
		Detail:  strings.TrimSpace(why + "\n\n" + detail),
		Options: []Option{Fix, Skip},
	})
}

// decide starts the revision of the round in progress, now that the run's branch is up to date.
func (c PullBranchUpdated) decide(d *rules) error {
	if !d.pull.isCurrent(c.Job, StepUpdate) {
		return nil
	}
	d.emitForRun(c)
	pr := d.run.PR
	round := pr.Round
	wouldPushUnasked := round.Automatic && c.Unpushed
	conflictIsGone := round.has(ConflictFeedback) && c.Join == nil
	switch {
	case wouldPushUnasked, conflictIsGone && !c.Unpushed:
		d.pull.giveUpStep()
	case conflictIsGone: // The person has resolved it on the run's branch, which only needs a push.
		d.emitForRun(FixRoundEnded{})
		d.emitForRun(PullStepped{Step: StepCompare, Commit: c.Head.Commit})
	case c.Join != nil:
		intro := fmt.Sprintf("The branch %s has new commits, and the pull request conflicts with them.", pr.Target.Base)
		d.feedback.reviseWithMerge("Merge "+pr.Target.Base, intro, *c.Join, round.Advice)
	default:
		d.feedback.reviseWithFix(round)
	}
	return nil
}

// reopen reopens the run for a revision. It starts no planner, so the caller must add the revision's task.
func (f *feedbackRules) reopen(title, advice string) {
	f.emitForRun(PullStepped{Step: StepAwaitRun})
	f.emitForRun(RunRevised{Text: title})
	f.amendRun("Advice on the pull request's feedback", advice)
}

// reviseWithFix reopens the run with one task, which deals with a round's failed CI jobs and comments.
func (f *feedbackRules) reviseWithFix(round *FixRound) {
	title, objective := describeFixTask(f.run.PR, round)
	f.reopen(title, round.Advice)
	spec := f.planning.taskFromText("feedback", title)
	spec.Objective, spec.Verification = objective, f.run.FinalChecks()
	spec.Criteria = []string{"Each failure and comment that the objective quotes is dealt with at its cause"}
	var approved PlanApproved
	if t := f.taskToRevise(round); t != nil {
		spec.Agent, spec.Kind = t.Agent, t.Kind
		approved.Revises, approved.Continues = cmp.Or(t.Revises, t.ID), t.Attempt().Agent
	}
	approved.Plan.Tasks = []TaskSpec{spec}
	f.emitForRun(approved)
}

// taskToRevise picks the merged task that a round's fix counts as a revision of. That is the last task which changed a
// file with a comment, or else the last task. It returns nil if no task is merged.
//
// The fix is proven together with the task that is picked, and its executor continues that task's session.
func (f *feedbackRules) taskToRevise(round *FixRound) *Task {
	merged := filter(f.run.Tasks, func(t *Task) bool { return t.Merged != nil && t.Join == nil })
	slices.Reverse(merged)
	comments := f.run.PR.commentsAmong(round.Keys)
	commented := find(merged, func(t *Task) bool {
		return slices.ContainsFunc(comments, func(c ForgeComment) bool { return changesFile(t, c.Path) })
	})
	if commented == nil && len(merged) > 0 {
		return merged[0]
	}
	return commented
}

func changesFile(t *Task, path string) bool {
	return slices.ContainsFunc(t.Attempt().Work.Changes, func(c Change) bool { return c.Path == path })
}

// isFixingFeedback reports whether the run's tasks in progress answer a pull request's feedback. Such a task may
// rightly change nothing, as when a CI job was only flaky.
func isFixingFeedback(r *Run) bool { return r.PR != nil && r.PR.Round != nil }

// reviseWithMerge reopens the run with one task, which does a join. The task's objective starts with intro.
func (f *feedbackRules) reviseWithMerge(title, intro string, join Join, advice string) {
	f.reopen(title, advice)
	f.planning.addJoinTask(title, intro, join)
}

// mergeOthersCommits merges what someone else has pushed to the branch, with checks and a review like any other change.
func (f *feedbackRules) mergeOthersCommits(head Point, join Join) {
	if head != f.run.Tip {
		f.emitForRun(BranchMoved{Point: head})
	}
	join.SameBranch = true
	intro := "Someone else has pushed commits to the pull request's branch."
	const noAdvice = ""
	f.reviseWithMerge("Merge the commits that were pushed to the branch", intro, join, noAdvice)
}

// finishRound ends the round whose revision is done. If one of the round's tasks is done, the round's comments count as
// answered, and the replies to them are prepared.
func (f *feedbackRules) finishRound() {
	pr := f.run.PR
	if pr.Round == nil {
		return
	}
	var ended FixRoundEnded
	done := filter(f.run.Tasks[pr.Round.TasksBefore:], func(t *Task) bool { return t.Stage == TaskDone })
	if len(done) > 0 {
		for _, comment := range pr.commentsAmong(pr.Round.Keys) {
			ended.Answered = append(ended.Answered, comment.key())
			if reply := replyTo(comment, done); reply != "" {
				ended.Replies = append(ended.Replies, PullReply{To: comment.ID, Text: reply})
			}
		}
	}
	f.emitForRun(ended)
}

// replyTo names the commit that dealt with a comment. It uses no words of an agent's, since it is posted in the
// person's name. It is empty for a remark in the conversation that led to no change.
func replyTo(comment ForgeComment, tasks []*Task) string {
	merged := filter(tasks, func(t *Task) bool { return t.Merged != nil })
	for _, t := range slices.Backward(merged) {
		if comment.Path == "" || changesFile(t, comment.Path) {
			return fmt.Sprintf("Addressed by muster in %s.", t.Merged.To)
		}
	}
	switch {
	case len(merged) > 0:
		return fmt.Sprintf("muster worked on this in %s, which does not change this file.", merged[len(merged)-1].Merged.To)
	case comment.Kind == ConversationComment:
		return ""
	}
	return "muster looked into this, and made no change."
}
