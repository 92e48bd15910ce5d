package bridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync/atomic"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aevent"

	"github.com/muster/muster/runtime/a2a/internal/wire"
	"github.com/muster/muster/runtime/internal/wait"
)

const (
	// firstReplyTimeout is long, because an agent that creates no task may do all its work before it replies.
	firstReplyTimeout = 10 * time.Minute
	// A stream that is silent for streamTimeout may be dead, so the task is then polled.
	streamTimeout = time.Minute
	// unreachableTimeout is how long an agent that has the task may be unreachable.
	unreachableTimeout = time.Minute
	// The pause between polls starts at firstPause, and doubles up to longestPause.
	firstPause   = 50 * time.Millisecond
	longestPause = 5 * time.Second
)

// cancelGrace limits each of the two steps of a cancellation: waiting for a new task's id, and cancelling that task.
// muster gives a cancelled turn more than twice this long to end.
const cancelGrace = 2 * time.Second

var errSilent = errors.New("it did not answer in time")

// send gives the remote agent a message, and listens for as long as it streams. If the agent cannot stream, the client
// makes a single call. That call does not wait for a new task to finish, because the task's id is needed to cancel it.
func (t *turn) send(ctx context.Context, m *a2a.Message) error {
	startsTask := m.TaskID == ""
	req := &a2a.SendMessageRequest{Message: m, Config: &a2a.SendMessageConfig{ReturnImmediately: startsTask}}
	return t.listen(ctx, func(ctx context.Context) iter.Seq2[a2a.Event, error] {
		return t.remote.SendStreamingMessage(ctx, req)
	})
}

// listen opens a stream with open, and handles its events until the task has ended or is waiting, or the stream ends.
func (t *turn) listen(turnCtx context.Context, open func(context.Context) iter.Seq2[a2a.Event, error]) error {
	ctx, endStream := context.WithCancelCause(context.WithoutCancel(turnCtx))
	defer endStream(nil)
	// cancelDelay is a time.Duration for which the stream outlives a cancelled turn. It is zero once the task's id is
	// known. A task that was just sent can be cancelled only after its id has arrived.
	var cancelDelay atomic.Int64
	stopWatchingTurn := context.AfterFunc(turnCtx, func() {
		time.AfterFunc(time.Duration(cancelDelay.Load()), func() { endStream(turnCtx.Err()) })
	})
	defer stopWatchingTurn()
	silenceTimer := time.AfterFunc(firstReplyTimeout, func() { endStream(errSilent) })
	defer silenceTimer.Stop()
	tagBefore := "" // tagBefore identifies the task's state and message before the stream, if there is a task yet.
	if t.task != nil {
		silenceTimer.Reset(streamTimeout)
		tagBefore = t.questionTag()
	} else {
		cancelDelay.Store(int64(cancelGrace))
	}
	for event, err := range open(ctx) {
		cancelDelay.Store(0)
		if err == nil {
			err = t.applyEvent(turnCtx, event)
		}
		err = cmp.Or(context.Cause(ctx), err, turnCtx.Err())
		if err != nil {
			return err
		}
		// The stream that follows an answer may start with the task's old state, in which it was still asking.
		_, isStatusUpdate := event.(*a2a.TaskStatusUpdateEvent)
		isNewState := isStatusUpdate || t.questionTag() != tagBefore
		if isNewState && wire.IsEndedOrWaiting(t.task.Status.State) {
			break
		}
		silenceTimer.Reset(streamTimeout)
	}
	return nil
}

// applyEvent applies an event to the task, and shows what is new. It saves the task's ids, so that a restarted bridge
// can resume the task.
func (t *turn) applyEvent(ctx context.Context, event a2a.Event) (err error) {
	task := t.task
	switch e := event.(type) {
	case *a2a.Task:
		task = e
	case *a2a.Message:
		if task != nil {
			t.show(e)
			return nil
		}
		// An agent may reply with just a message. That counts as a completed task, whose result is the message.
		task = &a2a.Task{
			ContextID: e.ContextID,
			Status:    a2a.TaskStatus{State: a2a.TaskStateCompleted},
			Artifacts: []*a2a.Artifact{{Parts: e.Parts}},
		}
	default: // The event updates the task's status or one of its artifacts.
		if task == nil {
			task = &a2a.Task{ID: e.TaskInfo().TaskID, ContextID: e.TaskInfo().ContextID}
		}
		if update, ok := e.(*a2a.TaskArtifactUpdateEvent); ok && update.Artifact == nil {
			return a2a.ErrInvalidAgentResponse
		}
		task, err = a2aevent.ApplyShallowUpdate(task, e)
		if err != nil {
			return err
		}
	}
	task.History = nil // The history is never read, so it need not stay in memory.
	task.Artifacts = slices.DeleteFunc(task.Artifacts, func(a *a2a.Artifact) bool { return a == nil })
	t.task = task
	t.show(task.Status.Message)
	return t.save(ctx, savedState{Context: task.ContextID, Task: string(task.ID), Open: task.ID != ""})
}

// show passes a message's text on to the pane, unless it repeats the last one. m may be nil.
func (t *turn) show(m *a2a.Message) {
	if said := wire.Text(m); said != "" && said != t.lastShown {
		t.lastShown = said
		t.say(said)
	}
}

// follow returns when the task has ended or waits. It streams where it can, and polls otherwise.
func (t *turn) follow(ctx context.Context) error {
	for pause := firstPause; !wire.IsEndedOrWaiting(t.task.Status.State); pause = min(2*pause, longestPause) {
		if t.remote.card.Capabilities.Streaming {
			// An error here is ignored, because polling the task shows whether anything is wrong.
			_ = t.listen(ctx, func(ctx context.Context) iter.Seq2[a2a.Event, error] {
				return t.remote.SubscribeToTask(ctx, &a2a.SubscribeToTaskRequest{ID: t.task.ID})
			})
			if wire.IsEndedOrWaiting(t.task.Status.State) {
				break
			}
		}
		if err := wait.For(ctx, pause); err != nil {
			return err
		}
		if err := t.refresh(ctx); err != nil {
			return err
		}
	}
	return nil
}

// refresh polls the task. It retries for a while, in case the agent is restarting.
func (t *turn) refresh(ctx context.Context) error {
	deadline := time.Now().Add(unreachableTimeout)
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		task, err := t.getTask(ctx)
		switch {
		case err == nil:
			return t.applyEvent(ctx, task)
		case errors.Is(err, a2a.ErrTaskNotFound),
			errors.Is(err, errTokenRefused),
			errors.Is(err, errTooLarge),
			time.Now().After(deadline),
			ctx.Err() != nil:
			return fmt.Errorf("asking for its task: %w", err)
		case pause == firstPause: // This is the first failure.
			t.say("The agent is out of reach. Trying again for " + unreachableTimeout.String() + ".")
		}
		if err := wait.For(ctx, pause); err != nil {
			return err
		}
	}
}

func (t *turn) getTask(ctx context.Context) (*a2a.Task, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return t.remote.GetTask(ctx, &a2a.GetTaskRequest{ID: a2a.TaskID(t.savedState.Task), HistoryLength: new(0)})
}

// cancelRemote cancels the remote task, if it is open and is not known to have ended. It works even if the turn's
// context has ended.
func (t *turn) cancelRemote(ctx context.Context) {
	hasEnded := t.task != nil && t.task.Status.State.Terminal()
	if t.remote == nil || !t.savedState.Open || hasEnded {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cancelGrace)
	defer cancel()
	if _, err := t.remote.CancelTask(ctx, &a2a.CancelTaskRequest{ID: a2a.TaskID(t.savedState.Task)}); err != nil {
		t.say(fmt.Sprintf("Its task %s may still be running: cancelling it failed: %v", t.savedState.Task, err))
	}
}
