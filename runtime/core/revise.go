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
	// If Join is set, the revision only merges those commits. Text is then advice on how to do that.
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
	if !c.Chat { // In a conversation, the attachments go with the message instead.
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
	d.amendRun("Asked for a revision", c.Text)
	switch {
	case c.Join != nil:
		const intro = "The person has made commits of their own since the run began."
		d.planning.addJoinTask("Merge the latest commits", intro, *c.Join)
	case c.Task != "":
		d.planning.addRevisionTask(d.run.Task(c.Task), c.Text)
	default:
		d.planning.startAfter(d.planning.lastPlanner(), PlanningRound{Cause: ForRevision, Text: c.Text})
	}
	return nil
}

func (c Revise) check(r *Run) error {
	if err := firstError(CanRevise(r), checkText("the revision", c.Text)); err != nil {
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

// CanReopenChat says whether the person can send a conversation another message. They can while it is still open, and
// once its work is merged and the run has ended.
func CanReopenChat(r *Run) error {
	workIsMerged := r.Chat != nil && r.Chat.Phase == Submitted && r.Task(r.Chat.Task).Stage == TaskDone
	if !workIsMerged {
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
	if !p.run.Settings.Profiles[spec.Agent].Role.Writes() {
		spec.Agent = "" // The configuration has no such executor, so the default one is used.
	}
	approved := PlanApproved{Plan: Plan{Tasks: []TaskSpec{spec}}, Revises: first}
	if last := t.Attempt(); last != nil {
		approved.Continues = last.Agent
	}
	p.emitForRun(approved)
	if t.Backend != nil {
		// The revision keeps the backend that a person chose. This event is what stores a backend on a task.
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
	allowsNewCommands := len(except(plan.Commands, p.run.Commands)) > 0
	if plan.changesChecks() || allowsNewCommands {
		return false
	}
	if policy.MentionsRemovingTests(spec.text()) || len(plan.RetiredChecks) > 0 || spec.escapesProof(p.run.Checks) {
		return false
	}
	return !slices.ContainsFunc(spec.Verification, p.permissions.isNewCommand)
}
