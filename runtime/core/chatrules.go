package core

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/text"
)

// This file has the commands and the rules of a conversation. chat.go has its state and its events.

// chatObjective is the objective of a conversation's task. The reviewer reads it.
const chatObjective = "Do what the person asked for in a conversation. The goal of the run is their messages, in " +
	"order. A later message overrules an earlier one, and some may be questions that needed no change."

// Interrupt stops the agent's turn in a conversation. What the agent has changed so far is kept.
type Interrupt struct{}

func (Interrupt) decide(d *rules) error {
	if err := CanTalk(d.run); err != nil {
		return err
	}
	if a := ChatAgent(d.run); a.Turn != nil && !a.Turn.Cancelled {
		d.emitForAgent(a, ChatInterrupted{})
		d.agents.cancelTurn(a)
	}
	return nil
}

// MarkRead says that the person has seen the latest turn of a conversation.
type MarkRead struct{}

func (MarkRead) decide(d *rules) error {
	if d.run.Chat != nil && d.run.Chat.Unread {
		d.emitForRun(ChatRead{})
	}
	return nil
}

// GoBack returns a conversation to the end of one of its turns, or to its start for turn 0. The workspace gets that
// turn's files, and the agent forgets the later turns. They are kept, so the person can return to them in the same way.
type GoBack struct {
	Turn int `json:"turn"`
}

func (c GoBack) decide(d *rules) error {
	if err := CanGoBack(d.run); err != nil {
		return err
	}
	chat := d.run.Chat
	switch {
	case c.Turn < 0 || c.Turn > len(chat.Turns):
		return Invalidf("there is no turn %d: the conversation has %s", c.Turn, text.Count(len(chat.Turns), "turn"))
	case !followsMergedWork(chat, c.Turn):
		return fmt.Errorf("the work up to turn %d is merged: go back to that turn or to a later one", chat.Merged)
	}
	d.emitForAgent(ChatAgent(d.run), ChatRewound(c))
	return nil
}

// followsMergedWork reports whether a turn is the last one that is merged, or was taken after that one.
func followsMergedWork(chat *Chat, turn int) bool {
	for turn > chat.Merged {
		turn = chat.Turns[turn-1].Parent
	}
	return turn == chat.Merged
}

// SwitchProvider continues a conversation on another provider, model or effort. The files stay as they are.
type SwitchProvider struct {
	// A field that is empty keeps its current value. Another provider starts with its own model and effort.
	Provider string `json:"provider,omitempty"`
	Model    string `json:"model,omitempty"`
	Effort   string `json:"effort,omitempty"`
}

func (c SwitchProvider) decide(d *rules) error {
	if err := CanTalk(d.run); err != nil {
		return err
	}
	a := ChatAgent(d.run)
	if a.Turn != nil {
		return errStillWorking
	}
	backend := a.Backend
	if c.Provider != "" && c.Provider != backend.Provider {
		choice, err := d.run.Settings.choose(c.Provider)
		if err != nil {
			return err
		}
		backend = valueOr(choice.backend, backend)
	}
	if c.Model != "" && c.Model != backend.Model {
		// The tier and the price belong to the old model, so they are left out.
		backend = Backend{Provider: backend.Provider, Model: c.Model, Effort: backend.Effort}
	}
	backend.Effort = cmp.Or(c.Effort, backend.Effort)
	if backend == a.Backend {
		return nil
	}
	if summarizer := d.run.helperOf(a); summarizer != nil {
		d.agents.end(summarizer) // The history that it was summarizing stays with the old provider.
	}
	d.emitForAgent(a, ChatMoved{Backend: backend})
	d.agents.stop(a, AgentStopped{Why: "the person chose another provider or model"})
	if a.Halted() && !d.run.Task(a.Task).TakenOver {
		d.inbox.withdraw(a.items.ofKind(HaltItem))
		d.emitForAgent(a, AgentResumed{Backend: backend})
	}
	return nil
}

// SubmitChat sends the work of a conversation through the checks and a review. What the person said becomes the goal.
type SubmitChat struct{}

func (SubmitChat) decide(d *rules) error {
	if err := CanSubmitChat(d.run); err != nil {
		return err
	}
	a := ChatAgent(d.run)
	const noAddedText = ""
	d.chat.close(a, ChatClosed{Phase: Reporting}, noAddedText)
	reportedSuccess := a.MadeClosingCall && a.Report != nil && a.Report.Success
	if !reportedSuccess {
		d.agents.requestPrompt(a, Assignment)
	}
	return nil
}

// PlanChat hands a conversation to the planner. The plan's first task starts from the conversation's files.
type PlanChat struct {
	// Text is anything that the person adds to the goal.
	Text        string       `json:"text,omitempty"`
	Attachments []Attachment `json:"attachments,omitempty"`
}

func (c PlanChat) decide(d *rules) error {
	if err := CanPlanChat(d.run); err != nil {
		return err
	}
	if err := checkOptionalText("the text", c.Text); err != nil {
		return err
	}
	a := ChatAgent(d.run)
	t := d.run.Task(a.Task)
	d.chat.close(a, ChatClosed{Phase: HandedOver, Draft: d.run.Chat.draft()}, c.Text)
	d.attachToRun(c.Attachments)
	d.tasks.end(t, TaskCancelled, "the conversation was handed to the planner")
	d.planning.startAfter(a, PlanningRound{Cause: ForChat})
	return nil
}

var errStillWorking = errors.New("the agent is still working: wait for its reply, or interrupt it")

// CanTalk says whether the run is a conversation that the person can add to.
func CanTalk(r *Run) error {
	switch {
	case r.Chat == nil:
		return Invalidf("run %s is not a conversation; `muster chat` starts one", r.Trace.Short())
	case r.State.Ended():
		return requireNotEnded(r)
	case ChatAgent(r) == nil:
		return fmt.Errorf("the work of conversation %s has been handed in; `muster send` writes to its agents",
			r.Trace.Short())
	}
	return nil
}

// CanGoBack says whether the person can return to an earlier turn of a conversation.
func CanGoBack(r *Run) error {
	if err := requirePersonsTurn(r); err != nil {
		return err
	}
	a := ChatAgent(r)
	w := r.Task(a.Task).Workspace()
	// A missing snapshot means that the commit failed, unless the workspace has since been refilled from a commit.
	refilledSinceTurn := a.TurnEpoch != w.Epoch
	if w.Snapshot == nil && !refilledSinceTurn {
		return errors.New("the files of the last turn could not be committed, and would be lost: send a message first")
	}
	return nil
}

// CanSubmitChat says whether the work of a conversation can be submitted.
func CanSubmitChat(r *Run) error {
	if err := requirePersonsTurn(r); err != nil {
		return err
	}
	if r.Chat.draft() == nil {
		return errors.New("the conversation has changed no file, so there is nothing to submit")
	}
	return nil
}

// CanPlanChat says whether a conversation can be handed to the planner.
func CanPlanChat(r *Run) error {
	// Like going back, handing over starts from a turn's committed files.
	if err := CanGoBack(r); err != nil {
		return err
	}
	if goal, _ := r.Chat.goal(); goal == "" {
		return errors.New("nothing has been said yet, so the planner would have no goal")
	}
	return nil
}

// requirePersonsTurn returns an error unless the run is a conversation that waits for the person's next message.
func requirePersonsTurn(r *Run) error {
	switch err := CanTalk(r); {
	case err != nil:
		return err
	case len(r.Inbox) > 0:
		return fmt.Errorf("item %s waits for your answer first; `muster inbox` shows it", r.Inbox[0].ID)
	case r.Task(r.Chat.Task).TakenOver:
		return errors.New("you have taken the workspace over: hand it back first")
	case !isPersonsTurn(r) && r.Paused != "":
		return errors.New("the conversation was paused before the agent had replied: resume it first")
	case !isPersonsTurn(r):
		return errStillWorking
	}
	return nil
}

// chatWorkflow adds a planner and a review step to a workflow that lacks them. A conversation needs the planner if it
// is handed over, and the review if its work is submitted.
func chatWorkflow(w Workflow) Workflow {
	if w.Planner == "" {
		w.Planner = string(Planner)
	}
	if !slices.ContainsFunc(w.Steps, func(step Step) bool { return step.Role.reviewsAttempt() }) {
		review := Step{Name: "Review", Role: Reviewer, Agents: []string{string(Reviewer)}}
		w.Steps = append(slices.Clip(w.Steps), review)
	}
	return w
}

// chatRules run a conversation while the person and the agent take turns.
type chatRules struct {
	*decision
	agents *agentRules
}

// open creates the task and the agent of a conversation. It does not wait for the baseline check, which is left until
// the work is submitted. If the conversation continues after its work was merged, previous is the task of that work.
func (c *chatRules) open(previous *Task) *Agent {
	opened := ChatOpened{
		Spec: TaskSpec{ID: "main", Title: "Conversation", Objective: chatObjective, Agent: string(Developer)},
	}
	var predecessor *Agent
	if previous != nil {
		opened.Revises = cmp.Or(previous.Revises, previous.ID)
		opened.Spec.ID = c.run.unusedID(opened.Revises)
		predecessor = c.run.Agent(previous.Attempt().Agent)
	} else if c.run.Chat != nil {
		opened.Spec.ID = c.run.Chat.Task // This is a fork, which has copied the conversation and its task.
	}
	c.emitForTaskID(opened.Spec.ID, opened)
	t := c.run.Task(opened.Spec.ID)
	started := TaskStarted{Base: c.run.Tip.Commit}
	if draft := c.run.Chat.Draft; draft != nil {
		started = TaskStarted{Base: draft.From, Draft: draft.To}
	}
	c.emitForTask(t, started)
	backend := c.run.backendOf(t.Agent)
	if predecessor != nil {
		backend = predecessor.Backend
		c.emitForTask(t, TaskRetried{Backend: &backend}) // This event is what stores a backend on a task.
	}
	a := c.agents.create(AgentCreated{Name: t.Agent, Backend: backend}, t, predecessor)
	c.emitForAgent(a, AttemptStarted{Attempt: 1})
	return a
}

// say gives the agent a message from the person. It also resumes a conversation that is paused.
func (c *chatRules) say(a *Agent, said string, attachments []Attachment) {
	c.resume()
	command := LooksLikeCommand(said)
	c.emitForAgent(a, ChatMessageSent{
		Reason:      ForMessage,
		Said:        said,
		Attachments: attachments,
		Command:     command,
		Steers:      !command,
	})
}

func (c *chatRules) resume() {
	if c.run.Paused != "" {
		c.emitForRun(RunResumed{})
	}
}

// close ends the conversation's Talking phase. It makes the goal from what the person has said, and what they add now.
// It also gives the conversation's task its title.
func (c *chatRules) close(a *Agent, closed ChatClosed, added string) {
	c.resume()
	closed.Goal, closed.Attachments = c.run.Chat.goal()
	closed.Goal = cmp.Or(strings.TrimSpace(closed.Goal+"\n\n"+added), c.run.Goal)
	c.emitForAgent(a, closed)
	t := c.run.Task(a.Task)
	spec := t.TaskSpec
	for _, turn := range c.run.Chat.history() {
		if turn.N > c.run.Chat.Merged && len(turn.Changed) > 0 && turn.isPartOfGoal() {
			spec.Title = titleFromText(turn.Said) // This is the first message that led to a change.
			break
		}
	}
	c.emitForTask(t, TaskUpdated{Spec: spec})
}

// keepFiles adds a turn to the history if the conversation waits for the person, and the workspace has changes that the
// last turn lacks. Going back, forking and handing over all start from a turn's files, and would lose those changes.
func (c *chatRules) keepFiles() {
	if !isPersonsTurn(c.run) {
		return
	}
	a := ChatAgent(c.run)
	snapshot := c.run.Task(a.Task).Workspace().Snapshot
	if snapshot != nil && c.run.Chat.differsFrom(snapshot) {
		c.emitForAgent(a, ChatFilesKept{})
	}
}

// stopIdleProcess ends the agent's process while it is the person's turn, which may be for days. The next message
// starts a new process, which loads the same session. A process that has had no prompt yet is left running.
func (c *chatRules) stopIdleProcess() {
	a := ChatAgent(c.run)
	if a == nil {
		return
	}
	isIdle := a.Ready() && !a.needsPrompt()
	if isIdle && !a.ProcessIsNew() {
		c.agents.stop(a, AgentStopped{Why: "it is the person's turn"})
	}
}
