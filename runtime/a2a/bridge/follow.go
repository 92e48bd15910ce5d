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
	firstWord   = 10 * time.Minute // an agent that makes no task may do all its work before it answers
	quiet       = time.Minute      // after this, a stream may be a dead connection, so the task is asked for
	patience    = time.Minute      // with an agent that has our task and cannot be reached
	firstPause  = 50 * time.Millisecond
	longestPoll = 5 * time.Second
	cancelGrace = 2 * time.Second // twice this is within what muster allows a cancelled turn
)

var errSilent = errors.New("it did not answer in time")

// send gives the remote a message, and listens for as long as it streams. With
// an agent that cannot stream, the client makes it one call, in which a new
// task is not waited for: its id is needed to cancel it.
func (t *turn) send(ctx context.Context, m *a2a.Message) error {
	req := &a2a.SendMessageRequest{Message: m, Config: &a2a.SendMessageConfig{ReturnImmediately: m.TaskID == ""}}
	return t.listen(
		ctx,
		func(ctx context.Context) iter.Seq2[a2a.Event, error] { return t.remote.SendStreamingMessage(ctx, req) },
	)
}

// listen takes events until the task waits or the stream ends.
func (t *turn) listen(turn context.Context, open func(context.Context) iter.Seq2[a2a.Event, error]) error {
	ctx, cut := context.WithCancelCause(context.WithoutCancel(turn))
	defer cut(nil)
	var grace atomic.Int64 // a task that was just sent can be cancelled only once its id has come
	defer context.AfterFunc(turn, func() { time.AfterFunc(time.Duration(grace.Load()), func() { cut(turn.Err()) }) })()
	silence := time.AfterFunc(firstWord, func() { cut(errSilent) })
	defer silence.Stop()
	stale := ""
	if t.task != nil {
		silence.Reset(quiet)
		stale = t.reference()
	} else {
		grace.Store(int64(cancelGrace))
	}
	for event, err := range open(ctx) {
		grace.Store(0)
		if err == nil {
			err = t.take(turn, event)
		}
		err = cmp.Or(context.Cause(ctx), err, turn.Err())
		if err != nil {
			return err
		}
		// The stream of an answer may open with the task as it was when it asked.
		if _, update := event.(*a2a.TaskStatusUpdateEvent); wire.Waits(t.task.Status.State) &&
			(update || t.reference() != stale) {
			break
		}
		silence.Reset(quiet)
	}
	return nil
}

// take folds an event into the task, and shows what is new.
func (t *turn) take(ctx context.Context, event a2a.Event) (err error) {
	task := t.task
	switch e := event.(type) {
	case *a2a.Task:
		task = e
	case *a2a.Message:
		if task != nil {
			t.show(e)
			return nil
		}
		task = &a2a.Task{
			ContextID: e.ContextID,
			Status:    a2a.TaskStatus{State: a2a.TaskStateCompleted},
			Artifacts: []*a2a.Artifact{{Parts: e.Parts}},
		}
	default:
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
	task.History, task.Artifacts = nil, slices.DeleteFunc(task.Artifacts, func(a *a2a.Artifact) bool { return a == nil })
	t.task = task
	t.show(task.Status.Message)
	return t.keep(ctx, memo{Context: task.ContextID, Task: string(task.ID), Open: task.ID != ""})
}

func (t *turn) show(m *a2a.Message) {
	if said := wire.Text(m); said != "" && said != t.shown {
		t.shown = said
		t.say(said)
	}
}

// follow returns when the task has ended or waits. It streams where it can, and polls otherwise.
func (t *turn) follow(ctx context.Context) error {
	for pause := firstPause; !wire.Waits(t.task.Status.State); pause = min(2*pause, longestPoll) {
		if t.remote.card.Capabilities.Streaming {
			// Whatever ends the stream early, asking for the task says whether it matters.
			_ = t.listen(ctx, func(ctx context.Context) iter.Seq2[a2a.Event, error] {
				return t.remote.SubscribeToTask(ctx, &a2a.SubscribeToTaskRequest{ID: t.task.ID})
			})
			if wire.Waits(t.task.Status.State) {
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

// refresh asks for the task, and bears with an agent that is restarting.
func (t *turn) refresh(ctx context.Context) error {
	deadline := time.Now().Add(patience)
	for pause := firstPause; ; pause = min(2*pause, longestPoll) {
		task, err := t.get(ctx)
		switch {
		case err == nil:
			return t.take(ctx, task)
		case errors.Is(err, a2a.ErrTaskNotFound),
			errors.Is(err, errRefused),
			errors.Is(err, errTooLarge),
			time.Now().After(deadline),
			ctx.Err() != nil:
			return fmt.Errorf("asking for its task: %w", err)
		case pause == firstPause:
			t.say("The agent is out of reach. Trying again for " + patience.String() + ".")
		}
		if err := wait.For(ctx, pause); err != nil {
			return err
		}
	}
}

func (t *turn) get(ctx context.Context) (*a2a.Task, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return t.remote.GetTask(ctx, &a2a.GetTaskRequest{ID: a2a.TaskID(t.memo.Task), HistoryLength: new(0)})
}

// abandon cancels the remote task, even once the turn has been cancelled.
func (t *turn) abandon(ctx context.Context) {
	if t.remote == nil || !t.memo.Open || (t.task != nil && t.task.Status.State.Terminal()) {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cancelGrace)
	defer cancel()
	if _, err := t.remote.CancelTask(ctx, &a2a.CancelTaskRequest{ID: a2a.TaskID(t.memo.Task)}); err != nil {
		t.say(fmt.Sprintf("Its task %s may still be running: cancelling it failed: %v", t.memo.Task, err))
	}
}
