package a2a

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/muster/muster/runtime/a2a/internal/wire"
	"github.com/muster/muster/runtime/core"
)

// actorPrefix, followed by the context's id, is a caller's name in the log.
const actorPrefix = "a2a:"

// finalTaskStates gives the task's state for each way in which a run can end.
var finalTaskStates = map[core.RunState]sdk.TaskState{
	core.Done:      sdk.TaskStateCompleted,
	core.Failed:    sdk.TaskStateFailed,
	core.Cancelled: sdk.TaskStateCanceled,
}

// record is a run as a caller sees it. To A2A, the whole run is one task. applyEvents stops at the run's first end,
// because an A2A task that has ended never changes, even if the person revises the run.
type record struct {
	run       *core.Run
	contextID string // contextID identifies the task's A2A context.
	status    sdk.TaskStatus
	history   []*sdk.Message
	asking    wire.Ask // asking is set while the task needs input.
}

// TaskInfo implements [sdk.TaskInfoProvider].
func (r *record) TaskInfo() sdk.TaskInfo {
	return sdk.TaskInfo{TaskID: sdk.TaskID(r.run.Trace), ContextID: r.contextID}
}

func (r *record) ended() bool { return r.status.State.Terminal() }

// apply applies the next event, and reports whether the status has changed. For a run that no caller started, it
// returns [sdk.ErrTaskNotFound].
func (r *record) apply(e core.Event) (changed bool, err error) {
	if e.Seq == 1 {
		var startedByCaller bool
		r.contextID, startedByCaller = strings.CutPrefix(string(e.Actor), actorPrefix)
		if !startedByCaller {
			return false, sdk.ErrTaskNotFound
		}
	}
	if err := r.run.Apply(e); err != nil {
		return false, err
	}
	if said := callerSaid(e); said != "" {
		r.history = append(r.history, r.message(e, sdk.MessageRoleUser, sdk.NewTextPart(said)))
	}
	ask, explanation := r.waitsFor()
	earlierAsk := r.asking
	r.asking = ask
	isWaiting, wasWaiting := ask.Kind != "", earlierAsk.Kind != ""
	switch {
	case r.run.State.Ended():
		summary := cmp.Or(r.run.Summary, e.Describe())
		r.setState(e, finalTaskStates[r.run.State], sdk.NewTextPart(summary))
	case isWaiting && (ask.Kind != earlierAsk.Kind || ask.Item != earlierAsk.Item):
		r.setState(e, sdk.TaskStateInputRequired, sdk.NewTextPart(explanation), sdk.NewDataPart(ask))
	case !isWaiting && (wasWaiting || e.Notable()):
		r.setState(e, sdk.TaskStateWorking, sdk.NewTextPart(progress(e)))
	default:
		return false, nil
	}
	return true, nil
}

// setState sets the task's status. Its message joins the history, unless it only reports progress.
func (r *record) setState(e core.Event, state sdk.TaskState, parts ...*sdk.Part) {
	r.status = sdk.TaskStatus{State: state, Message: r.message(e, sdk.MessageRoleAgent, parts...), Timestamp: &e.Time}
	if state != sdk.TaskStateWorking {
		r.history = append(r.history, r.status.Message)
	}
}

// message makes a message from an event. Its id is the same each time the log is read.
func (r *record) message(e core.Event, role sdk.MessageRole, parts ...*sdk.Part) *sdk.Message {
	m := sdk.NewMessageForTask(role, r, parts...)
	roleName := strings.ToLower(strings.TrimPrefix(string(role), "ROLE_"))
	m.ID = fmt.Sprintf("%s-%d-%s", e.Trace, e.Seq, roleName)
	return m
}

// callerSaid returns the caller's goal or answer that an event records, or "" for any other event.
func callerSaid(e core.Event) string {
	switch f := e.Data.(type) {
	case core.RunStarted:
		return f.Goal
	case core.ItemAnswered:
		if !strings.HasPrefix(string(e.Actor), actorPrefix) {
			return ""
		}
		if f.Option == core.Rework {
			return f.Text
		}
		return core.Answer(f).Said()
	}
	return ""
}

func progress(e core.Event) string {
	if e.Task == "" {
		return e.Describe()
	}
	return string(e.Task) + ": " + e.Describe()
}

// callerMayAnswer reports whether a caller may answer an item. Only the person may answer the other items.
func callerMayAnswer(item *core.Item) bool {
	return item.Kind == core.PlanItem || item.Kind == core.QuestionItem
}

// waitsFor returns what the run is waiting for, as data and as text. Both are empty if it waits for nothing. An item
// that the caller may answer comes first. Among several it picks the oldest, so that the choice stays the same until
// that item is answered.
func (r *record) waitsFor() (ask wire.Ask, explanation string) {
	const notYours = "Only the person who runs this muster can settle that. The task goes on once they have."
	inbox := r.run.Inbox
	if i := slices.IndexFunc(inbox, callerMayAnswer); i >= 0 {
		return askCaller(inbox[i])
	}
	switch {
	case len(inbox) > 0:
		item := inbox[0]
		ask = wire.Ask{Item: string(item.ID), Kind: string(item.Kind), For: wire.Owner}
		return ask, fmt.Sprintf("Waiting on a %s (%s): %s\n\n%s", item.Kind, item.ID, item.Title, notYours)
	case r.run.Paused != "" && r.run.Paused != core.ByCrash: // After a crash, the server resumes the run by itself.
		return wire.Ask{Kind: "pause", For: wire.Owner}, "The run is paused. " + notYours
	}
	return wire.Ask{}, ""
}

func askCaller(item *core.Item) (ask wire.Ask, explanation string) {
	ask = wire.Ask{Item: string(item.ID), Kind: string(item.Kind), For: wire.Caller}
	for _, option := range item.Options {
		// Respond stands for an answer in free text, so it is not a choice to list.
		if option != core.Respond {
			ask.Options = append(ask.Options, string(option))
		}
	}
	switch {
	case item.Kind == core.PlanItem:
		return ask, fmt.Sprintf(
			"%s (%s):\n\n%s\n\nAnswer `approve` or `abort`, or say what to change.",
			item.Title,
			item.ID,
			item.Detail,
		)
	case len(ask.Options) > 0:
		return ask, item.Detail + "\n\nLikely answers: " + strings.Join(ask.Options, "; ")
	}
	return ask, item.Detail
}

// task describes the run without its artifacts. It includes the latest historyLength messages, or all if that is nil.
func (r *record) task(historyLength *int) *sdk.Task {
	history := r.history
	if historyLength != nil {
		history = history[max(0, len(history)-*historyLength):]
	}
	return &sdk.Task{
		ID:        sdk.TaskID(r.run.Trace),
		ContextID: r.contextID,
		Status:    r.status,
		History:   slices.Clone(history),
		Metadata:  map[string]any{"branch": r.run.Branch, "flags": r.run.Flags()},
	}
}
