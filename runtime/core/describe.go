package core

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/text"
)

// maxEventLine is the number of characters at which the description of an event is cut short.
const maxEventLine = 200

// Describe says what happened, in one line that is safe to print. It does not name the event's task or agent.
func (e Event) Describe() string {
	typeInWords := strings.ReplaceAll(string(e.Type), ".", " ")
	description := cmp.Or(e.headline(), e.detail(), pullDetail(e.Data), typeInWords)
	return text.Line(description, maxEventLine)
}

// Notable reports whether someone who follows the run would want to be told.
func (e Event) Notable() bool {
	switch f := e.Data.(type) {
	case ReviewSubmitted:
		return f.Verdict == Approved // After any other verdict, the rejection that follows is notable.
	case JobEnded:
		return len(f.Checks) > 0 && len(failures(f.Checks)) == 0 // A failure leads to a rejection or an item.
	}
	return e.headline() != ""
}

// headline describes the events that can be notable. It is empty for the others, apart from a review that does not
// approve and a job that has failed. Notable leaves those two out.
func (e Event) headline() string {
	switch f := e.Data.(type) {
	case RunStarted:
		if f.Fork != nil {
			return "started on " + f.Branch + " as a fork of " + f.Fork.Origin() + ": " + f.Goal
		}
		return "started on " + f.Branch + ": " + f.Goal
	case RunPaused:
		return "paused (" + string(f.Cause) + ")"
	case RunResumed:
		return "resumed"
	case RunRevised:
		return "revised: " + f.Text
	case RunEnded:
		return string(f.State) + ": " + f.Summary
	case RunApplied:
		return fmt.Sprintf("applied, as %.12s", f.Head)
	case ChatFilesKept:
		return "kept the changes since the last turn, as a turn of their own"
	case ChatRewound:
		return fmt.Sprintf("went back to turn %d", f.Turn)
	case ChatMoved:
		return strings.TrimSpace("continues on " + f.Backend.Provider + " " + f.Backend.Model)
	case ChatClosed:
		if f.Phase == HandedOver {
			return "handed to the planner"
		}
		return "submitted"
	case PlanningOpened:
		return "planning"
	case PlanSubmitted:
		return "proposed " + text.Count(len(f.Plan.Tasks), "task")
	case PlanRefused:
		return "plan refused: " + f.Reason
	case PlanApproved:
		return "plan approved: " + text.Count(len(f.Plan.Tasks), "task")
	case TaskCreated:
		return "created: " + f.Spec.Title
	case AttemptStarted:
		return fmt.Sprintf("attempt %d, by %s", f.Attempt, e.Agent)
	case ReportSubmitted:
		return "reported: " + f.Summary
	case ReviewSubmitted:
		return string(f.Verdict) + ": " + f.Summary
	case AttemptReturned:
		return "sent back for a better test: " + f.Reason
	case ProofJudged:
		return f.headline()
	case TestsSettled:
		return "the tester's tests are ready: " + cmp.Or(shortList(f.Commands), "none")
	case FaultReproduced:
		return "the reviewer's fault is reproduced: " + shortList(commandsOf(f.Failures))
	case TaskRejected:
		return "rejected: " + f.Summary
	case FinalFailed:
		return "not accepted: " + f.Summary
	case TaskMerged:
		return fmt.Sprintf("merged as %.12s", f.Commit)
	case TaskDropped:
		return "no longer merged: its commit was taken off the branch"
	case BranchRenamed:
		return "the branch is now named " + f.Name
	case TaskEnded:
		return textIf(f.Status != TaskDone, string(f.Status)+": "+f.Why)
	case ItemOpened:
		return fmt.Sprintf("%s %s: %s", f.Kind, f.ID, f.Title)
	case ItemAnswered:
		return strings.TrimSpace(fmt.Sprintf("%s answered %s: %s %s", e.Actor.Name(), f.Item, f.Option, f.Text))
	case SandboxOpened:
		return "the sandbox now allows " + strings.Join(Sandbox(f).Lines(), ", ")
	case PermissionDecided:
		return textIf(f.Verdict == "deny", "denied: "+f.Request)
	case AgentStarted:
		return strings.Join(f.Notices, " ")
	case TurnEnded:
		unremarkable := []Outcome{Finished, Interrupted, Evicted, Throttled, UsageLimited, OverAllowance}
		return textIf(!slices.Contains(unremarkable, f.Outcome), string(f.Outcome)+": "+f.Message)
	case ProviderWait:
		return f.Describe(e.Time.Local()) + ", because " + f.Reason() + textIf(f.Message != "", ": "+f.Message)
	case AgentMoved:
		return "moved to " + f.To.Provider
	case JobEnded:
		return f.headline()
	}
	return pullHeadline(e.Data)
}

// headline describes a job that ran checks or could not be done. It is empty for any other job.
func (f JobEnded) headline() string {
	if failed := failures(f.Checks); len(failed) > 0 {
		return failed[0].Headline()
	}
	if f.Error == "" && len(f.Checks) > 0 {
		return text.Count(len(f.Checks), "check") + " passed"
	}
	return f.Error
}

// detail describes the events that only the full log shows. It is empty if the event's type says enough.
func (e Event) detail() string {
	switch f := e.Data.(type) {
	case StateChanged:
		return string(f.State)
	case TaskEnded:
		return string(f.Status)
	case ProofJudged:
		return "no proof is needed"
	case TaskFlagged:
		return string(f.Flag)
	case TaskHalted:
		return f.Why
	case TaskJoins:
		return fmt.Sprintf("merges the commits up to %.12s", f.Theirs.Commit)
	case TaskOverridden:
		return "accepted in spite of: " + f.What
	case AgentCompacted:
		return textIf(f.Summary == "", "goes on without a summary")
	case MergeRestacked:
		return "to be merged again, since what it lay on has changed"
	case BranchMoved:
		return fmt.Sprintf("someone else moved the branch to %.12s", f.Commit)
	case AgentCreated:
		return strings.TrimSpace(fmt.Sprintf("%s on %s %s", f.Role, f.Backend.Provider, f.Backend.Model))
	case ProviderWaitEnded:
		return f.Provider + " is tried again"
	case QuotaReported:
		return ProviderQuota(f).Describe(e.Time)
	case AgentStopped:
		return f.Why
	case AgentDue:
		return string(f.Reason)
	case TurnStarted:
		return fmt.Sprintf("turn %d: %s", f.Turn, f.Reason)
	case TurnEnded:
		return fmt.Sprintf("turn %d %s", f.Turn, f.Outcome)
	case JobStarted:
		if f.Check != nil {
			return fmt.Sprintf("%s on the %s: %s", f.ID, f.Check.Purpose, shortList(f.Check.Commands))
		}
		return string(f.ID)
	case JobEnded:
		return string(f.Job) + textIf(len(f.Conflicts) > 0, ": conflicts in "+shortList(f.Conflicts))
	case PermissionDecided:
		return "allowed: " + f.Request
	case DecisionRecorded:
		return f.About + ": " + f.Text
	case ChatMessageSent:
		return f.Said
	case AgentAsked:
		return fmt.Sprintf("asked about %s: %s", f.Item, f.Text)
	case SteeringEnded:
		return textIf(!f.Taken, "the message waits for the next turn")
	case MailPosted:
		return cmp.Or(f.Text, f.Said)
	case MessageSent:
		return fmt.Sprintf("%s from %s: %s", f.Type, f.From, f.Payload)
	case SubscriptionMatched:
		return f.Notice
	case NoteWritten:
		return "note " + f.Name
	case ArtifactStored:
		return fmt.Sprintf("artifact %s: %s", f.ID, f.Name)
	}
	return ""
}
