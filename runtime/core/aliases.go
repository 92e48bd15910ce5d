package core

import (
	"github.com/muster/muster/runtime/core/mail"
	"github.com/muster/muster/runtime/core/session"
)

// These types of the packages session and mail appear in events, commands and effects. They are repeated here so that
// a caller of the core needs only one import.
type (
	// Reason is why an agent is prompted.
	Reason = session.Reason
	// Outcome is how a turn ended.
	Outcome = session.Outcome
	// Window is how much of a model's context is in use.
	Window = session.Window
	// Mail is one thing that an agent is told in its next prompt.
	Mail = mail.Mail
	// Attachment is a file that a person has sent.
	Attachment = mail.Attachment
	// Message is what one agent sends to another.
	Message = mail.Message
	// MessageID names a message between agents.
	MessageID = mail.MessageID
)

// These are the reasons for a prompt. Package session explains them.
const (
	Assignment = session.Assignment
	Resumption = session.Resumption
	Reminder   = session.Reminder
	ForAnswer  = session.ForAnswer
	ForMessage = session.ForMessage
	ForEvent   = session.ForEvent
)

// These are the outcomes of a turn. Package session explains them.
const (
	Finished      = session.Finished
	Interrupted   = session.Interrupted
	TimedOut      = session.TimedOut
	Stalled       = session.Stalled
	Crashed       = session.Crashed
	Throttled     = session.Throttled
	UsageLimited  = session.UsageLimited
	OverAllowance = session.OverAllowance
	Unavailable   = session.Unavailable
	MachineFailed = session.MachineFailed
	Evicted       = session.Evicted
	WorkerLost    = session.WorkerLost
)
