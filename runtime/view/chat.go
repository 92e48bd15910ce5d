package view

import (
	"slices"
	"unicode/utf8"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/text"
)

// A list of turns shows this many characters of what the person said.
const turnLabelLength = 200

// Chat is the conversation that a run started as.
type Chat struct {
	Task core.TaskID `json:"task"`
	// Agent is whom the person is talking to. It is empty once the work has been submitted or handed to the planner.
	Agent core.AgentID `json:"agent,omitempty"`
	// Unread says that the person has not seen the agent's latest reply.
	Unread bool `json:"unread,omitempty"`
	// Turns holds every turn, including those that the person has gone back from. Current is the number of the turn that
	// the next one will follow.
	Turns   []ChatTurn `json:"turns,omitempty"`
	Current int        `json:"current,omitempty"`
	// Changed lists the files that the conversation has changed up to the current turn.
	Changed []string     `json:"changed,omitempty"`
	Allowed ChatActions  `json:"allowed"`
	Refused ChatRefusals `json:"refused,omitzero"`
}

// ChatTurn is one finished turn. Its Diff holds all that had been changed by its end.
type ChatTurn struct {
	N    int       `json:"n"`              // N counts the turns from 1.
	Said string    `json:"said,omitempty"` // Said is the start of the person's message, as one line.
	Diff core.Span `json:"diff"`
	// Own is what this turn changed. It is empty if that is not known.
	Own core.Span `json:"own,omitzero"`
}

// ChatActions says what a person may do in a conversation.
type ChatActions struct {
	// Talk is also true for a conversation that a message would reopen.
	Talk      bool `json:"talk,omitempty"`
	Interrupt bool `json:"interrupt,omitempty"`
}

// ChatRefusals holds the reason against each of a person's commands. A field is empty if its command is allowed.
type ChatRefusals struct {
	GoBack string `json:"go_back,omitempty"`
	Submit string `json:"submit,omitempty"`
	Plan   string `json:"plan,omitempty"`
}

// reasonOf returns the text of a refusal. It is empty if there is no refusal.
func reasonOf(refusal error) string {
	if refusal == nil {
		return ""
	}
	return refusal.Error()
}

// Talking reports whether the run is a conversation in which the person and the agent take turns now.
func (r *Run) Talking() bool { return r.Chat != nil && r.Chat.Agent != "" }

// chatOf returns nil for a run that did not start as a conversation.
func chatOf(r *core.Run) *Chat {
	if r.Chat == nil {
		return nil
	}
	chat := &Chat{Task: r.Chat.Task, Unread: r.Chat.Unread, Current: r.Chat.Current}
	chat.Allowed.Talk = core.CanReopenChat(r) == nil
	chat.Refused = ChatRefusals{
		GoBack: reasonOf(core.CanGoBack(r)),
		Submit: reasonOf(core.CanSubmitChat(r)),
		Plan:   reasonOf(core.CanPlanChat(r)),
	}
	if agent := core.ChatAgent(r); agent != nil {
		chat.Agent = agent.ID
		chat.Allowed.Interrupt = agent.Turn != nil && !agent.Turn.Cancelled
	}
	for _, turn := range r.Chat.Turns {
		start := text.Head(turn.Said, utf8.UTFMax*turnLabelLength) // This saves cleaning all of a long message.
		shown := ChatTurn{
			N:    turn.N,
			Said: text.Line(start, turnLabelLength),
			Diff: core.Span{From: turn.Base, To: turn.Files},
		}
		// A turn's parent is the turn that it followed, and is 0 if it followed none. If the two have different bases, the
		// difference between their files is not only this turn's work, so Own stays empty.
		if turn.Parent == 0 {
			shown.Own = shown.Diff
		} else if parent := r.Chat.Turns[turn.Parent-1]; parent.Base == turn.Base {
			shown.Own = core.Span{From: parent.Files, To: turn.Files}
		}
		chat.Turns = append(chat.Turns, shown)
		if turn.N == chat.Current {
			chat.Changed = slices.Clone(turn.Changed)
		}
	}
	return chat
}
