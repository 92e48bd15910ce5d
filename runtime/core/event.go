package core

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/tidwall/gjson"
)

// EventType names a kind of [Fact] in the log.
type EventType string

// Event is one entry in a run's log.
type Event struct {
	Seq   Seq       `json:"seq"`
	Time  time.Time `json:"time"`
	Trace TraceID   `json:"trace_id"`
	Type  EventType `json:"type"`
	Actor Actor     `json:"actor"`
	Task  TaskID    `json:"task_id,omitempty"`
	Agent AgentID   `json:"agent_id,omitempty"`
	Data  Fact      `json:"data"`
}

// Fact is what an event says happened.
type Fact interface {
	// apply changes the state to match the fact. It must not decide anything. If the state will later change a slice
	// or a map that comes from the fact, apply must copy it.
	apply(r *Run, e Event)
}

// facts gives each kind of event its name in the log.
var facts = newRegistry(map[EventType]Fact{
	"run.started": RunStarted{},
	"run.state":   StateChanged{},
	"run.paused":  RunPaused{},
	"run.resumed": RunResumed{},
	"run.ended":   RunEnded{},
	"run.revised": RunRevised{},
	"run.applied": RunApplied{},

	"chat.opened":      ChatOpened{},
	"chat.said":        ChatMessageSent{},
	"chat.interrupted": ChatInterrupted{},
	"chat.files_kept":  ChatFilesKept{},
	"chat.read":        ChatRead{},
	"chat.rewound":     ChatRewound{},
	"chat.moved":       ChatMoved{},
	"chat.closed":      ChatClosed{},

	"planning.opened": PlanningOpened{},
	"planning.closed": PlanningClosed{},
	"plan.submitted":  PlanSubmitted{},
	"plan.refused":    PlanRefused{},
	"plan.returned":   PlanReturned{},
	"plan.approved":   PlanApproved{},

	"checks.set":       ChecksSet{},
	"checks.excused":   ChecksExcused{},
	"check.repeated":   CheckRepeated{},
	"edits.expected":   EditsExpected{},
	"baseline.settled": BaselineSettled{},

	"task.created":     TaskCreated{},
	"task.joins":       TaskJoins{},
	"task.updated":     TaskUpdated{},
	"task.delegated":   TaskDelegated{},
	"task.started":     TaskStarted{},
	"task.stepped":     TaskStepped{},
	"task.rejected":    TaskRejected{},
	"task.rebased":     TaskRebased{},
	"task.halted":      TaskHalted{},
	"task.retried":     TaskRetried{},
	"task.overridden":  TaskOverridden{},
	"task.taken_over":  TaskTakenOver{},
	"task.handed_back": TaskHandedBack{},
	"task.merged":      TaskMerged{},
	"task.dropped":     TaskDropped{},
	"task.flagged":     TaskFlagged{},
	"task.ended":       TaskEnded{},

	"attempt.started":   AttemptStarted{},
	"attempt.submitted": AttemptSubmitted{},
	"report.submitted":  ReportSubmitted{},
	"review.submitted":  ReviewSubmitted{},

	"attempt.returned": AttemptReturned{},
	"proof.judged":     ProofJudged{},
	"tests.requested":  TestsRequested{},
	"tests.settled":    TestsSettled{},
	"trial.answered":   TrialCommandAnswered{},
	"trial.reported":   TrialReported{},
	"fault.reproduced": FaultReproduced{},

	"merge.queued":    MergeQueued{},
	"merge.restacked": MergeRestacked{},
	"merge.withdrawn": MergeWithdrawn{},
	"branch.renamed":  BranchRenamed{},
	"branch.moved":    BranchMoved{},

	"final.started":    FinalStarted{},
	"final.stepped":    FinalStepped{},
	"final.failed":     FinalFailed{},
	"final.overridden": FinalOverridden{},

	"agent.hired":      AgentCreated{},
	"agent.started":    AgentStarted{},
	"agent.due":        AgentDue{},
	"agent.stopped":    AgentStopped{},
	"agent.revived":    AgentResumed{},
	"agent.compacted":  AgentCompacted{},
	"agent.spent":      AgentSpent{},
	"agent.ended":      AgentEnded{},
	"provider.moved":   ProviderMoved{},
	"agent.moved":      AgentMoved{},
	"provider.waiting": ProviderWait{},
	"provider.ready":   ProviderWaitEnded{},
	"provider.quota":   QuotaReported{},
	"turn.started":     TurnStarted{},
	"turn.cancelled":   TurnCancelled{},
	"turn.ended":       TurnEnded{},
	"agent.commands":   CommandsOffered{},
	"agent.asked":      AgentAsked{},

	"job.started": JobStarted{},
	"job.ended":   JobEnded{},
	"job.retried": JobRetried{},
	"job.dropped": JobDropped{},

	"item.opened":        ItemOpened{},
	"item.answered":      ItemAnswered{},
	"item.withdrawn":     ItemWithdrawn{},
	"decision.recorded":  DecisionRecorded{},
	"files.attached":     FilesAttached{},
	"permission.decided": PermissionDecided{},
	"permission.granted": PermissionGranted{},
	"sandbox.opened":     SandboxOpened{},
	"host.awaited":       HostAwaited{},
	"budget.raised":      BudgetRaised{},

	"mail.posted":          MailPosted{},
	"mail.steered":         SteeringEnded{},
	"mail.withdrawn":       MailWithdrawn{},
	"message.sent":         MessageSent{},
	"message.resent":       MessageResent{},
	"message.acknowledged": MessageAcknowledged{},
	"message.closed":       MessageClosed{},

	"subscription.opened":   SubscriptionOpened{},
	"subscription.extended": SubscriptionExtended{},
	"subscription.matched":  SubscriptionMatched{},
	"subscription.closed":   SubscriptionClosed{},

	"pr.requested":      PullRequested{},
	"pr.stepped":        PullStepped{},
	"pr.retrying":       PullRetrying{},
	"pr.held":           PullHeld{},
	"pr.approved":       PushApproved{},
	"pr.merging":        PullMerging{},
	"pr.published":      PullPublished{},
	"pr.seen":           PullSeen{},
	"pr.job_failed":     CIJobFailed{},
	"pr.commented":      PullCommented{},
	"pr.accepted":       FeedbackAccepted{},
	"pr.skipped":        FeedbackSkipped{},
	"pr.round_started":  FixRoundStarted{},
	"pr.branch_updated": PullBranchUpdated{},
	"pr.round_ended":    FixRoundEnded{},

	"note.written":    NoteWritten{},
	"memory.written":  MemoryWritten{},
	"artifact.stored": ArtifactStored{},
})

// UnmarshalJSON reads an event, with Data of the type that Type names.
func (e *Event) UnmarshalJSON(data []byte) error {
	// Finding the type first lets the whole event be decoded in one pass.
	name := EventType(gjson.GetBytes(data, "type").Str)
	if name == "" {
		return errors.New("this is not an event, because it has no type")
	}
	fact, err := facts.decode(name, func(fact any) error {
		type plain Event // This type has no UnmarshalJSON method, so decoding into it does not call this one again.
		// The field Data hides that of plain, so the event's data is decoded into fact.
		wire := struct {
			*plain
			Data any `json:"data"`
		}{plain: (*plain)(e), Data: fact}
		return json.Unmarshal(data, &wire)
	})
	e.Type, e.Data = name, fact
	return err
}

// Apply applies the next event to the run. After an error the run is unusable.
func (r *Run) Apply(e Event) (err error) {
	if e.Seq != r.Seq+1 {
		return fmt.Errorf("event %d follows event %d: the log is damaged", e.Seq, r.Seq)
	}
	// A log can be imported from any file, so an event may name a task or an agent that does not exist. The apply methods
	// do not check for that, and panic.
	defer func() {
		if recover() != nil {
			err = fmt.Errorf("event %d (%s) does not fit the events before it: the log is damaged", e.Seq, e.Type)
		}
	}()
	r.apply(e)
	return nil
}

func (r *Run) apply(e Event) {
	e.Data.apply(r, e)
	r.Seq, r.Updated = e.Seq, e.Time
}
