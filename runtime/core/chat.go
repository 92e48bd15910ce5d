package core

import (
	"cmp"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/text"
)

// This file has the state and the events of a conversation. chatrules.go has its commands and rules.

// ChatPhase is how far a conversation has come.
type ChatPhase string

// The phases of a conversation.
const (
	// Talking means that the person and the agent take turns.
	Talking ChatPhase = "talking"
	// Reporting means that the person has submitted the work, and the agent is asked once to describe it.
	Reporting ChatPhase = "reporting"
	// Submitted means that the work is judged, reworked and merged like that of any task.
	Submitted ChatPhase = "submitted"
	// HandedOver means that the planner has taken over.
	HandedOver ChatPhase = "handed_over"
	// Abandoned means that the conversation's task was skipped or cancelled before its work was submitted.
	Abandoned ChatPhase = "abandoned"
)

// Chat is a conversation between a person and one agent. The agent works on one task, whose attempt stays open until
// the person submits it.
type Chat struct {
	Task  TaskID    `json:"task"`
	Phase ChatPhase `json:"phase"`
	// Turns holds every turn, including those that the person has gone back from. Turn number n is Turns[n-1].
	Turns []ChatTurn `json:"turns,omitempty"`
	// Current is the number of the turn that the next one follows. It is 0 before the first turn.
	Current int `json:"current,omitempty"`
	// Merged is the number of the last turn whose work is merged. The person cannot go back beyond it.
	Merged int `json:"merged,omitempty"`
	// Unread says that a turn has finished since the person last looked.
	Unread bool `json:"unread,omitempty"`
	// KnownTo is the id of the provider's session that has been told the agent's role and every turn up to Current.
	KnownTo string `json:"known_to,omitempty"`
	// Draft is the work that the conversation had done when it was handed over or forked. It is cleared once a task
	// starts from it.
	Draft *Draft `json:"draft,omitempty"`
}

// ChatTurn is one finished turn of a conversation.
type ChatTurn struct {
	N int `json:"n"`
	// Parent is the number of the turn that this one followed, or 0.
	Parent int `json:"parent,omitempty"`
	// Said is what the person said. It is empty if the turn only continued an interrupted one, or if the turn was added
	// by a [ChatFilesKept].
	Said        string       `json:"said,omitempty"`
	Attachments []Attachment `json:"attachments,omitempty"`
	// Command says that Said is a slash command.
	Command bool `json:"command,omitempty"`
	// Edited says that the turn changed a file.
	Edited bool `json:"edited,omitempty"`
	// Reply is the end of what the agent said. Its transcript has all of it.
	Reply string `json:"reply,omitempty"`
	// Files is a commit of the workspace as the turn left it, and Changed lists the files that differ from Base.
	Files   Commit   `json:"files"`
	Base    Commit   `json:"base"`
	Changed []string `json:"changed,omitempty"`
	// Tree is the tree of Files, if that is known.
	Tree Tree `json:"tree,omitempty"`
}

// isPartOfGoal reports whether what the person said in a turn belongs to the goal. A slash command does so only if it
// changed a file, as a skill may.
func (t ChatTurn) isPartOfGoal() bool { return t.Said != "" && (!t.Command || t.Edited) }

// Draft is work that is not merged and has not been judged.
type Draft struct {
	Span
	Changed []string `json:"changed,omitempty"`
}

// ChatAgent returns the agent that the person is talking to, or nil if the run is not such a conversation now.
func ChatAgent(r *Run) *Agent {
	if r.Chat == nil || r.Chat.Phase != Talking {
		return nil
	}
	return r.Task(r.Chat.Task).Executor()
}

// chatPhaseOf returns the phase of the conversation whose executor is a. It returns "" for any other agent.
func chatPhaseOf(r *Run, a *Agent) ChatPhase {
	if !a.Role.Writes() {
		return ""
	}
	return chatPhaseOfTask(r, a.Task)
}

// chatPhaseOfTask returns the phase of the conversation that works on a task. It returns "" for any other task.
func chatPhaseOfTask(r *Run, id TaskID) ChatPhase {
	if r.Chat == nil || r.Chat.Task != id {
		return ""
	}
	return r.Chat.Phase
}

// IsHandedOver reports whether a task is that of a conversation which the planner has taken over. The plan's tasks
// stand in its place, so it is not one of the run's results.
func IsHandedOver(r *Run, t *Task) bool {
	return chatPhaseOfTask(r, t.ID) == HandedOver && t.Stage.abandoned()
}

// isPersonsTurn reports whether the run is a conversation in which nothing happens until the person says something.
func isPersonsTurn(r *Run) bool {
	a := ChatAgent(r)
	if a == nil {
		return false
	}
	isOnlyAgent := len(r.live) == 1
	return isOnlyAgent && r.hasNothingToDo(a) && len(r.Inbox) == 0
}

// history returns the turns that lead to the current one, oldest first.
func (c *Chat) history() (turns []ChatTurn) {
	for n := c.Current; n > 0; n = c.Turns[n-1].Parent {
		turns = append(turns, c.Turns[n-1])
	}
	slices.Reverse(turns)
	return turns
}

// goal returns what the person has said and attached in the turns that lead to the current one. It leaves out slash
// commands that changed no file, and shortens the text to MaxText.
func (c *Chat) goal() (goal string, attachments []Attachment) {
	var said []string
	for _, turn := range c.history() {
		if turn.isPartOfGoal() {
			said = append(said, turn.Said)
		}
		attachments = append(attachments, turn.Attachments...)
	}
	return text.Shorten(strings.Join(said, "\n\n"), MaxText), attachments
}

// draft returns the work of the current turn, or nil if it changes nothing that is not merged.
func (c *Chat) draft() *Draft {
	if c.Current == c.Merged || len(c.Turns[c.Current-1].Changed) == 0 {
		return nil
	}
	turn := c.Turns[c.Current-1]
	return &Draft{Span: Span{From: turn.Base, To: turn.Files}, Changed: turn.Changed}
}

// differsFrom reports whether a snapshot's files differ from those that the current turn left. If no turn has been
// taken since the start or the last merge, the snapshot is compared with its base.
func (c *Chat) differsFrom(s *Snapshot) bool {
	if c.Current > c.Merged {
		return s.Tree != c.Turns[c.Current-1].Tree
	}
	return len(s.Changes) > 0
}

// addTurn completes a turn with its number and the workspace's files, and makes it the current one.
func (c *Chat) addTurn(turn ChatTurn, workspace *Workspace) {
	turn.N, turn.Parent = len(c.Turns)+1, c.Current
	turn.Files, turn.Base = workspace.Files, workspace.Base
	if workspace.Snapshot != nil {
		for _, change := range workspace.Snapshot.Changes {
			turn.Changed = append(turn.Changed, change.Path)
		}
		turn.Tree, turn.Edited = workspace.Snapshot.Tree, c.differsFrom(workspace.Snapshot)
	} else if c.Current > c.Merged {
		turn.Changed = c.Turns[c.Current-1].Changed // The commit failed, so Files is still that of the turn before.
	}
	c.Turns, c.Current = append(c.Turns, turn), turn.N
}

// recordTurn adds a turn whose prompt the agent has read. The workspace already has the turn's snapshot.
func (c *Chat) recordTurn(a *Agent, prompt []Mail, end TurnEnded, workspace *Workspace) {
	turn := ChatTurn{Reply: end.Message}
	var said []string
	for _, m := range prompt {
		if m.Said != "" {
			said = append(said, m.Said)
		}
		turn.Attachments = append(turn.Attachments, m.Attachments...)
		turn.Command = turn.Command || m.Command
	}
	turn.Said = strings.Join(said, "\n\n")
	c.addTurn(turn, workspace)
	c.Unread = end.Outcome != Interrupted
	if !turn.Command { // A slash command is sent alone, so its prompt does not tell the session the role or the history.
		c.KnownTo = a.SessionID
	}
}

// ChatOpened records that a conversation starts, or continues after its earlier work was merged.
type ChatOpened struct {
	Spec TaskSpec `json:"task"`
	// Revises is the task that holds the earlier work.
	Revises TaskID `json:"revises,omitempty"`
}

func (f ChatOpened) apply(r *Run, _ Event) {
	if r.Chat == nil {
		r.Chat = &Chat{}
	}
	if f.Revises != "" {
		r.Chat.Merged = r.Chat.Current
	}
	r.Chat.Task, r.Chat.Phase = f.Spec.ID, Talking
	t := r.putTask(f.Spec)
	t.Approved, t.Revises = true, cmp.Or(f.Revises, t.Revises)
	r.linkAll()
}

// ChatMessageSent records what the person says in a conversation.
type ChatMessageSent Mail

func (f ChatMessageSent) apply(r *Run, e Event) {
	MailPosted(f).apply(r, e)
	r.Goal, r.Chat.Unread = cmp.Or(r.Goal, f.Said), false
	// The limits on turns, time and restarts are there to stop an agent that nobody is watching. They start again with
	// each message.
	a := r.Agent(e.Agent)
	r.Task(a.Task).Turns, a.AssignmentTime, a.Restarts = 0, 0, 0
}

// ChatInterrupted records that the turn in progress is to stop, and that its prompt is not to be sent again. The agent
// then counts as having made its closing call without a report, so that it is not asked to continue.
type ChatInterrupted struct{}

func (ChatInterrupted) apply(r *Run, e Event) {
	a := r.Agent(e.Agent)
	a.MadeClosingCall, a.Report, a.Due = true, nil, ""
}

// ChatFilesKept adds a turn with no message, so that the conversation's history has changes that belong to no other
// turn. Such changes are left behind when a turn crashes and the person then withdraws its message.
type ChatFilesKept struct{}

func (ChatFilesKept) apply(r *Run, e Event) { r.Chat.addTurn(ChatTurn{}, r.Task(e.Task).Workspace()) }

// ChatRead records a [MarkRead].
type ChatRead struct{}

func (ChatRead) apply(r *Run, _ Event) { r.Chat.Unread = false }

// ChatRewound records a [GoBack].
type ChatRewound GoBack

func (f ChatRewound) apply(r *Run, e Event) {
	chat, workspace := r.Chat, r.Task(e.Task).Workspace()
	base, files := workspace.Base, workspace.Base
	if f.Turn > chat.Merged {
		// The turn's own base is restored too. In a fork it may be older than the workspace's base, and the turn's files
		// would then seem to undo the commits in between.
		base, files = chat.Turns[f.Turn-1].Base, chat.Turns[f.Turn-1].Files
	}
	workspace.refill(base, files, nil)
	chat.Current, chat.KnownTo, chat.Unread = f.Turn, "", false
	a := r.Agent(e.Agent)
	a.Report = nil
	a.Forget()
}

// ChatMoved records a [SwitchProvider].
type ChatMoved struct {
	Backend Backend `json:"backend"`
}

func (f ChatMoved) apply(r *Run, e Event) {
	a := r.Agent(e.Agent)
	if a.Backend.Provider != f.Backend.Provider {
		a.Forget()
		delete(r.SlashCommands, a.Name)
	}
	a.Backend, r.Task(a.Task).Backend = f.Backend, &f.Backend
}

// ChatClosed records that the person has submitted the work, or has handed it to the planner.
type ChatClosed struct {
	Phase ChatPhase `json:"phase"`
	// Goal and Attachments are what the person said and attached in the conversation.
	Goal        string       `json:"goal"`
	Attachments []Attachment `json:"attachments,omitempty"`
	Draft       *Draft       `json:"draft,omitempty"`
}

func (f ChatClosed) apply(r *Run, e Event) {
	r.Chat.Phase, r.Chat.Draft, r.Chat.Unread = f.Phase, f.Draft, false
	r.Goal, r.Attachments = f.Goal, union(r.Attachments, f.Attachments)
	a := r.Agent(e.Agent)
	if a.SessionID == r.Chat.KnownTo {
		a.SeenAttachments = len(r.Attachments)
	}
	r.Task(a.Task).Turns, a.AssignmentTime = 0, 0
}
