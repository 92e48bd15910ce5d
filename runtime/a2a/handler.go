package a2a

import (
	"context"
	"iter"
	"sync"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/muster/muster/runtime/a2a/internal/wire"
	"github.com/muster/muster/runtime/core"
)

// handler implements the protocol's operations, which the SDK declares in a2asrv.RequestHandler.
type handler struct {
	Server
	starting sync.Mutex // starting is held to start a task, so that MaxTasks is never exceeded.

	recordsMu sync.Mutex
	// records caches the record of every run. The value is nil for a run that no caller started.
	records map[core.TraceID]*record
}

func (h *handler) GetTask(ctx context.Context, req *sdk.GetTaskRequest) (*sdk.Task, error) {
	if err := checkHistoryLength(req.HistoryLength); err != nil {
		return nil, err
	}
	r, err := h.readAndResume(ctx, req.ID)
	if err != nil {
		return nil, err
	}
	return h.taskWithArtifacts(ctx, r, req.HistoryLength)
}

func checkHistoryLength(length *int) error {
	if length != nil && *length < 0 {
		return refusal(sdk.ErrInvalidParams, "historyLength is below 0")
	}
	return nil
}

func (h *handler) CancelTask(ctx context.Context, req *sdk.CancelTaskRequest) (*sdk.Task, error) {
	r, err := h.readRecord(ctx, req.ID)
	if err != nil {
		return nil, err
	}
	// The run may end by itself meanwhile, so a failure to cancel counts only if the run goes on.
	var cancelErr error
	if !r.ended() {
		cancelErr = h.command(ctx, r, core.Cancel{})
	}
	err = h.catchUp(ctx, r)
	switch {
	case err != nil:
		return nil, err
	case !r.ended():
		return nil, cancelErr
	case r.status.State != sdk.TaskStateCanceled:
		return nil, refusal(sdk.ErrTaskNotCancelable, "the task has already ended: its run is %s", r.run.State)
	}
	return h.taskWithArtifacts(ctx, r, nil)
}

func (h *handler) SendMessage(ctx context.Context, req *sdk.SendMessageRequest) (sdk.SendMessageResult, error) {
	r, config, err := h.acceptMessage(ctx, req)
	if err != nil {
		return nil, err
	}
	isWorking := func() bool { return !wire.IsEndedOrWaiting(r.status.State) }
	if !config.ReturnImmediately && isWorking() {
		if err := h.watch(ctx, r, isWorking); err != nil {
			return nil, err
		}
	}
	return h.taskWithArtifacts(ctx, r, config.HistoryLength)
}

// SendStreamingMessage streams a task's changes until the task ends or needs input.
func (h *handler) SendStreamingMessage(ctx context.Context, req *sdk.SendMessageRequest) iter.Seq2[sdk.Event, error] {
	return eventSequence(func(send func(sdk.Event) bool) error {
		r, config, err := h.acceptMessage(ctx, req)
		if err != nil {
			return err
		}
		return h.stream(ctx, r, config.HistoryLength, wire.IsEndedOrWaiting, send)
	})
}

// SubscribeToTask streams a task's changes until the task ends. It goes on while the task needs input.
func (h *handler) SubscribeToTask(ctx context.Context, req *sdk.SubscribeToTaskRequest) iter.Seq2[sdk.Event, error] {
	return eventSequence(func(send func(sdk.Event) bool) error {
		r, err := h.readAndResume(ctx, req.ID)
		if err != nil {
			return err
		}
		if r.ended() {
			return refusal(sdk.ErrUnsupportedOperation, "the task has ended, so nothing will follow: GetTask has its result")
		}
		return h.stream(ctx, r, nil, sdk.TaskState.Terminal, send)
	})
}

// eventSequence yields what produce sends, followed by its error if it has one. Once send has returned false, produce
// must return nil.
func eventSequence(produce func(send func(sdk.Event) bool) error) iter.Seq2[sdk.Event, error] {
	return func(yield func(sdk.Event, error) bool) {
		if err := produce(func(e sdk.Event) bool { return yield(e, nil) }); err != nil {
			yield(nil, err)
		}
	}
}

// stream sends the task's current state, and then each change, until the task ends or isLast is true of its state. The
// artifacts come just before the end. send returns false once the caller wants no more.
func (h *handler) stream(
	ctx context.Context,
	r *record,
	historyLength *int,
	isLast func(sdk.TaskState) bool,
	send func(sdk.Event) bool,
) error {
	task, err := h.taskWithArtifacts(ctx, r, historyLength)
	if err != nil {
		return err
	}
	if wantsMore := send(task); !wantsMore || isLast(r.status.State) {
		return nil
	}
	sendStatus := func() bool {
		return send(&sdk.TaskStatusUpdateEvent{TaskID: task.ID, ContextID: task.ContextID, Status: r.status})
	}
	err = h.watch(ctx, r, func() bool {
		if r.ended() {
			return true // watch stops by itself. The final status is sent below, after the artifacts.
		}
		wantsMore := sendStatus()
		return wantsMore && !isLast(r.status.State)
	})
	if err != nil || !r.ended() {
		return err
	}
	task, err = h.taskWithArtifacts(ctx, r, historyLength)
	if err != nil {
		return err
	}
	for _, a := range task.Artifacts {
		update := &sdk.TaskArtifactUpdateEvent{TaskID: task.ID, ContextID: task.ContextID, Artifact: a, LastChunk: true}
		if wantsMore := send(update); !wantsMore {
			return nil
		}
	}
	sendStatus()
	return nil
}

// The card offers neither push notifications nor an extended card.

func (*handler) GetTaskPushConfig(context.Context, *sdk.GetTaskPushConfigRequest) (*sdk.PushConfig, error) {
	return nil, sdk.ErrPushNotificationNotSupported
}

func (*handler) ListTaskPushConfigs(
	context.Context,
	*sdk.ListTaskPushConfigRequest,
) (*sdk.ListTaskPushConfigResponse, error) {
	return nil, sdk.ErrPushNotificationNotSupported
}

func (*handler) CreateTaskPushConfig(context.Context, *sdk.PushConfig) (*sdk.PushConfig, error) {
	return nil, sdk.ErrPushNotificationNotSupported
}

func (*handler) DeleteTaskPushConfig(context.Context, *sdk.DeleteTaskPushConfigRequest) error {
	return sdk.ErrPushNotificationNotSupported
}

func (*handler) GetExtendedAgentCard(context.Context, *sdk.GetExtendedAgentCardRequest) (*sdk.AgentCard, error) {
	return nil, sdk.ErrUnsupportedOperation
}
