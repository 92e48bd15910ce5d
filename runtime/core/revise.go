package core

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/muster/muster/runtime/policy"
)

// Revise reopens an ended run with more to do.
type Revise struct {
	Text        string
	Attachments []Attachment
	// Head is the run's branch as it is now, with any commits that the person has added.
	Head Point
	// Join, if it is set, is the only thing to do. Text is then advice on how to do it.
	Join *Join
	// Task, if it is set, is a merged task whose executor is to make the revision. No planner is asked.
	Task TaskID
	// Chat says that Text is the next message of a conversation whose work has been merged.
	Chat bool
}

func (c Revise) decide(d *rules) error {
	if err := c.check(d.run); err != nil {
		return err
	}
	revised := RunRevised{Text: c.Text}
	if !c.Chat {
		revised.Attachments = c.Attachments
	}
	d.emitForRun(revised)
	if c.Head != d.run.Tip {
		d.emitForRun(BranchMoved{Point: c.Head})
	}
	if c.Chat {
		a := d.chat.open(d.run.Task(d.run.Chat.Task))
		d.chat.say(a, c.Text, c.Attachments)
		return nil
	}
	d.amend("", "Asked for a revision", c.Text)
	switch {
	case c.Join != nil:
		d.planning.addJoinTask(
			"Merge the latest commits", "The person has made commits of their own since the run began.", *c.Join)
	case c.Task != "":
		d.planning.addRevisionTask(d.run.Task(c.Task), c.Text)
	default:
		d.planning.startAfter(d.planning.lastPlanner(), PlanningRound{Cause: ForRevision, Text: c.Text})
	}
	return nil
}

func (c Revise) check(r *Run) error {
	if err := cmp.Or(CanRevise(r), checkText("the revision", c.Text)); err != nil {
		return err
	}
	if c.Chat {
		return CanReopenChat(r)
	}
	if c.Task == "" {
		return nil
	}
	if c.Join != nil {
		return Invalidf("a revision either merges your branch or goes to one task, and cannot do both")
	}
	t, err := r.NamedTask(c.Task)
	if err != nil {
		return err
	}
	return CanReviseTask(r, t)
}

// CanReviseTask says whether a revision can go straight to a task's executor.
func CanReviseTask(r *Run, t *Task) error {
	if err := CanRevise(r); err != nil {
		return err
	}
	if t.Stage != TaskDone {
		return fmt.Errorf("task %s is %s, so none of its work is merged: revise the run without naming it", t.ID, t.Stage)
	}
	return nil
}

// CanReopenChat says whether a conversation that has ended can be continued.
func CanReopenChat(r *Run) error {
	if r.Chat == nil || r.Chat.Phase != Submitted || r.Task(r.Chat.Task).Stage != TaskDone {
		return CanTalk(r)
	}
	return CanRevise(r)
}

// RunRevised records a [Revise].
type RunRevised struct {
	Text        string       `json:"text"`
	Attachments []Attachment `json:"attachments,omitempty"`
}

func (f RunRevised) apply(r *Run, _ Event) {
	r.State, r.Summary, r.Ended = Planning, "", time.Time{}
	r.Final, r.FinalFailures = nil, 0
	r.Attachments = union(r.Attachments, f.Attachments)
	r.storeAttachments(f.Attachments)
}

// lastPlanner returns the planner that was created last, or nil.
func (p *planningRules) lastPlanner() *Agent {
	for _, a := range slices.Backward(p.run.Agents) {
		if a.Role.plans() {
			return a
		}
	}
	return nil
}

// addRevisionTask adds a task that changes the merged work of another. It has that task's executor, scope, criteria and
// checks, and the person's request as its objective.
func (p *planningRules) addRevisionTask(t *Task, request string) {
	first := cmp.Or(t.Revises, t.ID)
	// If the task has been revised before, the new revision builds on the latest one that is done.
	for _, later := range p.run.Tasks {
		if later.Revises == first && later.Stage == TaskDone {
			t = later
		}
	}
	spec := t.TaskSpec
	spec.ID, spec.DependsOn = p.run.unusedID(first), []TaskID{t.ID}
	spec.Title, spec.Verification = titleFromText(request), t.ownChecks()
	spec.Objective = fmt.Sprintf("The work of task %s is merged. The person has seen it, and asks for the change below. "+
		"Where that contradicts a criterion, the request counts.\n\n%s", t.ID, request)
	approved := PlanApproved{Plan: Plan{Tasks: []TaskSpec{spec}}, Revises: first}
	if !p.run.Settings.Profiles[spec.Agent].Role.Writes() {
		approved.Plan.Tasks[0].Agent = ""
	}
	if last := t.Attempt(); last != nil {
		approved.Continues = last.Agent
	}
	p.emitForRun(approved)
	if t.Backend != nil {
		p.emitForTask(p.run.Task(spec.ID), TaskRetried{Backend: t.Backend})
	}
}

// isSmallRevision reports whether a plan needs no approval. That is so if the person has just asked for a revision,
// and the plan is one ordinary task that gets no right which the run does not have already.
func (p *planningRules) isSmallRevision(plan Plan) bool {
	if p.run.Round.Cause != ForRevision || len(plan.Tasks) != 1 || p.run.Settings.Workflow.Delegates {
		return false
	}
	spec := plan.Tasks[0]
	if plan.changesChecks() || len(except(plan.Commands, p.run.Commands)) > 0 {
		return false
	}
	if policy.MentionsRemovingTests(spec.text()) || len(plan.RetiredChecks) > 0 || spec.escapesProof(p.run.Checks) {
		return false
	}
	return !slices.ContainsFunc(spec.Verification, p.permissions.isNewCommand)
}

// Join is the merge of other commits into a run's branch: the person's own branch, so that the run can be applied, or
// commits that its pull request needs.
type Join struct {
	// Theirs is the newest of the other commits.
	Theirs Point `json:"theirs"`
	// Marked is the merge of the two branches, with conflict markers. The task starts from it, so that only the
	// resolution is judged. This commit never becomes part of the run's branch.
	Marked    Commit   `json:"marked"`
	Conflicts []string `json:"conflicts,omitempty"`
	// SameBranch says that Theirs is on the run's own branch, as it is on the remote. It then does not become the run's
	// base.
	SameBranch bool `json:"same_branch,omitempty"`
}

// TaskJoins records that a task's work is a [Join].
type TaskJoins Join

func (f TaskJoins) apply(r *Run, e Event) { r.Task(e.Task).Join = (*Join)(&f) }

// addJoinTask adds the task that does a join. What it must do is known, so no planner is asked.
func (p *planningRules) addJoinTask(title, intro string, j Join) {
	spec := p.taskFromText("merge", title)
	spec.Objective = intro + " Those commits are merged into your checkout. Make the checks pass on the whole."
	if len(j.Conflicts) > 0 {
		spec.Objective += " First resolve the conflicts, which are marked, in " + shortList(j.Conflicts) +
			". A lockfile is not marked: regenerate it."
	}
	spec.Criteria = []string{"What the run did and what the merged commits do both still work, and neither is undone"}
	spec.Verification = p.run.FinalChecks()
	p.emitForRun(PlanApproved{Plan: Plan{Tasks: []TaskSpec{spec}}})
	p.emitForTask(p.run.Task(spec.ID), TaskJoins(j))
}
