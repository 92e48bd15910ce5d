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
	maxSoFar    = 256 << 10 // of the earlier work that is quoted to the remote
	maxQuestion = 256 << 10
	maxSummary  = 12 << 10
	maxOptions  = 9
)

// turn is the answer to one prompt.
type turn struct {
	*session
	agent *agent

	brief      brief
	assignment string // its digest
	memo       memo

	remote  *remote
	task    *a2a.Task // nil until the remote has spoken of one
	shown   string    // the last status that was shown
	trouble error     // why the person's answer did not get through
}

// play ends in a question for the person or in a report. Whatever goes wrong
// with the remote is a report of failure; an error is muster's own.
func (t *turn) play(ctx context.Context) error {
	if err := t.orient(ctx); err != nil {
		return err
	}
	var report core.Report
	err := t.during("A2A: "+t.agent.url, func() (err error) {
		err = t.delegate(ctx)
		if err == nil && t.task.Status.State != a2a.TaskStateInputRequired {
			report, err = t.conclude(ctx)
		}
		return err
	})
	switch {
	case ctx.Err() != nil:
		t.abandon(ctx)
		return nil
	case err != nil:
		report.Success, report.Summary = false, text.Shorten(
			fmt.Sprintf("The remote agent at %s: %v", t.agent.url, err),
			maxSummary,
		)
	case t.task.Status.State == a2a.TaskStateInputRequired:
		_, err = call(ctx, t.tools, "ask_human", t.question())
		return err
	}
	if _, err := call(ctx, t.tools, "report_to_parent", report); err != nil {
		return err
	}
	// A task that was only lost sight of stays open, for a retry to take up.
	if t.task == nil || !t.task.Status.State.Terminal() {
		return nil
	}
	return t.keep(ctx, memo{Context: t.memo.Context, Task: t.memo.Task})
}

func (t *turn) orient(ctx context.Context) (err error) {
	t.brief, err = query[brief](ctx, t.tools, "get_my_task", named{})
	if err == nil {
		t.assignment = t.brief.assignment()
		t.memo, err = t.tools.recall(ctx, t.agent.url)
	}
	return err
}

func (t *turn) keep(ctx context.Context, m memo) error {
	m.Assignment = t.assignment
	if m == t.memo {
		return nil
	}
	t.memo = m
	return t.tools.remember(ctx, t.agent.url, m)
}

// delegate returns when the remote's task has ended or waits.
func (t *turn) delegate(ctx context.Context) (err error) {
	t.remote, err = dial(ctx, t.agent.url, t.agent.token)
	if err != nil {
		return err
	}
	err = t.resume(ctx)
	if err == nil && t.task == nil {
		err = t.begin(ctx)
	}
	if err != nil {
		return err
	}
	return t.follow(ctx)
}

// resume takes up the open task, if there is one that is still wanted, and answers what it asked.
func (t *turn) resume(ctx context.Context) error {
	if !t.memo.Open {
		return nil
	}
	if t.brief.steers() || (t.brief.Reason == core.Assignment && t.memo.Assignment != t.assignment) {
		t.abandon(ctx)
		return nil
	}
	switch err := t.refresh(ctx); {
	case errors.Is(err, a2a.ErrTaskNotFound):
		t.memo = memo{}
		return nil
	case err != nil:
		return err
	case t.task.Status.State == a2a.TaskStateCanceled:
		t.task = nil
		return nil
	}
	question := t.reference()
	said := t.brief.answerTo(question)
	if said == "" {
		return nil
	}
	m := a2a.NewMessageForTask(a2a.MessageRoleUser, t.task, a2a.NewTextPart(said))
	if item := t.asked().Item; item != "" {
		m.Parts = append(m.Parts, a2a.NewDataPart(named{"item": item}))
	}
	trouble := t.send(ctx, m)
	if trouble == nil {
		return nil
	}
	// A call that timed out or broke off may have delivered the answer all the same.
	err := t.refresh(ctx)
	if t.reference() == question {
		t.trouble = trouble
	}
	return err
}

// begin sends the assignment as a new task, in the context of any before it.
func (t *turn) begin(ctx context.Context) error {
	work, err := t.tools.work(ctx)
	if err != nil {
		return err
	}
	parts := []string{prompts.Remote(core.Brief(t.brief)), fmt.Sprintf(resultWanted, work.Base)}
	if len(work.Changed) > 0 {
		switch earlier, err := t.repo.SoFar(ctx, work, maxSoFar); {
		case err == nil && utf8.Valid(earlier):
			parts = append(parts, soFar(earlier))
		case err != nil && !errors.Is(err, workspace.ErrTooLarge):
			return err
		}
	}
	m := a2a.NewMessage(a2a.MessageRoleUser, a2a.NewTextPart(strings.Join(parts, "\n\n")))
	m.SetMeta(wire.BaseKey, string(work.Base))
	m.ContextID = t.memo.Context
	if t.memo.Task != "" {
		m.ReferenceTasks = []a2a.TaskID{a2a.TaskID(t.memo.Task)}
	}
	if err := t.send(ctx, m); t.task == nil {
		return cmp.Or(err, errors.New("it answered with neither a task nor a message"))
	}
	return nil
}

// reference ends a question and comes back with its answer, so that an answer
// never goes to another question than the one that the person saw.
func (t *turn) reference() string {
	return "[" + digest(string(t.task.ID), string(t.task.Status.State), wire.Text(t.task.Status.Message)) + "]"
}

// asked is what another muster adds to its question.
func (t *turn) asked() wire.Ask {
	for _, part := range cmp.Or(t.task.Status.Message, &a2a.Message{}).Parts {
		var ask wire.Ask
		if part != nil && wire.Decode(part, &ask) && (ask.For == wire.Caller || ask.For == wire.Owner) {
			return ask
		}
	}
	return wire.Ask{}
}

func (t *turn) question() (q core.AskHuman) {
	ask := t.asked()
	q.Question = text.Shorten(
		cmp.Or(wire.Text(t.task.Status.Message), "It needs input, and does not say what."),
		maxQuestion,
	)
	q.Options = ask.Options[:min(len(ask.Options), maxOptions)]
	if ask.For == wire.Owner {
		q.Options = []string{"look again"}
	}
	if t.trouble != nil {
		q.Question += "\n\nYour answer was not taken: " + text.Line(t.trouble.Error(), 400)
	}
	q.Question += fmt.Sprintf("\n\nAsked by the remote agent at %s %s", t.agent.url, t.reference())
	return q
}
