package bridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/muster/muster/prompts"
	"github.com/muster/muster/runtime/a2a/internal/wire"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/text"
	"github.com/muster/muster/runtime/workspace"
)

const (
	// maxEarlierWork limits the bytes of earlier work that are quoted to the remote agent.
	maxEarlierWork = 256 << 10
	// maxQuestion and maxSummary limit the bytes of the remote agent's text that are passed on to muster.
	maxQuestion = 256 << 10
	maxSummary  = 12 << 10
	// maxOptions is how many of the answers that the remote agent suggests are offered to the person.
	maxOptions = 9
	// maxAnswerError limits the runes of the reason that is shown when an answer was not taken.
	maxAnswerError = 400
)

// turn is the bridge's work on one prompt.
type turn struct {
	*session
	agent *agent

	brief            brief
	assignmentDigest string
	savedState       savedState

	remote    *remote
	task      *a2a.Task // task is nil until the remote agent has named a task.
	lastShown string    // lastShown is the remote agent's last message that was passed on to the pane.
	answerErr error     // answerErr says why the person's answer was not delivered.
}

// run performs one turn, which ends in a question for the person or in a report, unless it is cancelled. Any failure of
// the remote agent becomes a report of failure. It returns an error only for a failure in muster.
func (t *turn) run(ctx context.Context) error {
	if err := t.loadAssignment(ctx); err != nil {
		return err
	}
	var report core.Report
	err := t.asToolCall("A2A: "+t.agent.url, func() (err error) {
		err = t.delegate(ctx)
		if err == nil && t.task.Status.State != a2a.TaskStateInputRequired {
			report, err = t.collectResult(ctx)
		}
		return err
	})
	switch {
	case ctx.Err() != nil:
		t.cancelRemote(ctx)
		return nil
	case err != nil:
		report.Success = false
		report.Summary = text.Shorten(fmt.Sprintf("The remote agent at %s: %v", t.agent.url, err), maxSummary)
	case t.task.Status.State == a2a.TaskStateInputRequired:
		_, err = callTool(ctx, t.tools, "ask_human", t.question())
		return err
	}
	if _, err := callTool(ctx, t.tools, "report_to_parent", report); err != nil {
		return err
	}
	// A task that has not ended stays open, so that a retry can resume it. That happens if the connection was lost, or
	// if the task waits for an authorization.
	if t.task == nil || !t.task.Status.State.Terminal() {
		return nil
	}
	return t.save(ctx, savedState{Context: t.savedState.Context, Task: t.savedState.Task, Open: false})
}

func (t *turn) loadAssignment(ctx context.Context) (err error) {
	t.brief, err = callToolJSON[brief](ctx, t.tools, "get_my_task", stringMap{})
	if err != nil {
		return err
	}
	t.assignmentDigest = t.brief.assignmentDigest()
	t.savedState, err = t.tools.loadState(ctx, t.agent.url)
	return err
}

// save stores the state together with the digest of the present assignment, unless nothing has changed.
func (t *turn) save(ctx context.Context, state savedState) error {
	state.Assignment = t.assignmentDigest
	if state == t.savedState {
		return nil
	}
	t.savedState = state
	return t.tools.saveState(ctx, t.agent.url, state)
}

// delegate gives the work to the remote agent. It returns when the remote task has ended or is waiting.
func (t *turn) delegate(ctx context.Context) (err error) {
	t.remote, err = dial(ctx, t.agent.url, t.agent.token)
	if err != nil {
		return err
	}
	if err := t.resume(ctx); err != nil {
		return err
	}
	if t.task == nil {
		if err := t.startTask(ctx); err != nil {
			return err
		}
	}
	return t.follow(ctx)
}

// resume continues the open task, if there is one that is still wanted, and answers what it asked. It leaves t.task nil
// if a new task is needed.
func (t *turn) resume(ctx context.Context) error {
	if !t.savedState.Open {
		return nil
	}
	// The open task was started without the new message or the changed assignment, so a new task replaces it.
	// The person's answers change the digest too, so it is compared only on a turn that delivers an assignment.
	assignmentChanged := t.brief.Reason == core.Assignment && t.savedState.Assignment != t.assignmentDigest
	if t.brief.hasMessage() || assignmentChanged {
		t.cancelRemote(ctx)
		return nil
	}
	err := t.refresh(ctx)
	switch {
	case errors.Is(err, a2a.ErrTaskNotFound):
		t.savedState = savedState{}
		return nil
	case err != nil:
		return err
	case t.task.Status.State == a2a.TaskStateCanceled:
		t.task = nil
		return nil
	}
	return t.deliverAnswer(ctx)
}

// deliverAnswer sends the person's answer to the task's present question, if there is a new one. If the remote agent
// does not take the answer, it sets t.answerErr, and the question is asked again.
func (t *turn) deliverAnswer(ctx context.Context) error {
	tag := t.questionTag()
	said := t.brief.answerTo(tag)
	if said == "" {
		return nil
	}
	m := a2a.NewMessageForTask(a2a.MessageRoleUser, t.task, a2a.NewTextPart(said))
	if item := t.remoteAsk().Item; item != "" {
		m.Parts = append(m.Parts, a2a.NewDataPart(stringMap{"item": item}))
	}
	answerErr := t.send(ctx, m)
	if answerErr == nil {
		return nil
	}
	// A call that timed out or broke off may have delivered the answer all the same.
	err := t.refresh(ctx)
	if stillAsking := t.questionTag() == tag; stillAsking {
		t.answerErr = answerErr
	}
	return err
}

// startTask sends the assignment as a new task. It uses the same A2A context as any earlier task.
func (t *turn) startTask(ctx context.Context) error {
	work, err := t.tools.work(ctx)
	if err != nil {
		return err
	}
	parts := []string{prompts.Remote(core.Brief(t.brief)), fmt.Sprintf(resultWanted, work.Base)}
	if len(work.Changed) > 0 {
		// Earlier work that is too large, or is not text, is left out.
		switch earlier, err := t.repo.Patches().SoFar(ctx, work, maxEarlierWork); {
		case err == nil && utf8.Valid(earlier):
			parts = append(parts, quoteEarlierWork(earlier))
		case err != nil && !errors.Is(err, workspace.ErrTooLarge):
			return err
		}
	}
	m := a2a.NewMessage(a2a.MessageRoleUser, a2a.NewTextPart(strings.Join(parts, "\n\n")))
	m.SetMeta(wire.BaseKey, string(work.Base))
	m.ContextID = t.savedState.Context
	if t.savedState.Task != "" {
		m.ReferenceTasks = []a2a.TaskID{a2a.TaskID(t.savedState.Task)}
	}
	// Once there is a task, an error from the stream does not matter, because the task is followed afterwards.
	err = t.send(ctx, m)
	if t.task == nil {
		return cmp.Or(err, errors.New("it answered with neither a task nor a message"))
	}
	return nil
}

// questionTag returns a tag that identifies the remote task's present question. It is put at the end of the question,
// and comes back with the answer. So an answer goes only to the question that the person saw.
func (t *turn) questionTag() string {
	return "[" + digest(string(t.task.ID), string(t.task.Status.State), wire.Text(t.task.Status.Message)) + "]"
}

// remoteAsk returns the data that the remote agent adds to its question if it is another muster. Otherwise it is empty.
func (t *turn) remoteAsk() wire.Ask {
	message := t.task.Status.Message
	if message == nil {
		return wire.Ask{}
	}
	for _, part := range message.Parts {
		var ask wire.Ask
		decoded := part != nil && wire.Decode(part, &ask)
		if decoded && (ask.For == wire.Caller || ask.For == wire.Owner) {
			return ask
		}
	}
	return wire.Ask{}
}

// question turns what the remote task is waiting for into a question for the person.
func (t *turn) question() (q core.AskHuman) {
	ask := t.remoteAsk()
	q.Question = text.Shorten(
		cmp.Or(wire.Text(t.task.Status.Message), "It needs input, and does not say what."),
		maxQuestion,
	)
	q.Options = ask.Options[:min(len(ask.Options), maxOptions)]
	if ask.For == wire.Owner {
		// Only the owner of the remote muster can answer, so the person here can only check whether they have.
		q.Options = []string{"look again"}
	}
	if t.answerErr != nil {
		q.Question += "\n\nYour answer was not taken: " + text.Line(t.answerErr.Error(), maxAnswerError)
	}
	q.Question += fmt.Sprintf("\n\nAsked by the remote agent at %s %s", t.agent.url, t.questionTag())
	return q
}
