package export

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/muster/muster/runtime/core"
)

// tracer turns a run's events into spans. Each map holds the latest span of its sort.
type tracer struct {
	run      *core.Run
	all      []*span // the first is the run's
	tasks    map[core.TaskID]*span
	attempts map[core.TaskID]*span
	turns    map[core.AgentID]*span
	jobs     map[core.JobID]*span
	items    map[core.ItemID]*span
	spent    map[*span]core.Usage
}

func (x *exporter) otlp(ctx context.Context, w io.Writer) error {
	t := &tracer{
		run: x.run, tasks: map[core.TaskID]*span{}, attempts: map[core.TaskID]*span{}, turns: map[core.AgentID]*span{},
		jobs: map[core.JobID]*span{}, items: map[core.ItemID]*span{}, spent: map[*span]core.Usage{},
	}
	if err := x.fold(ctx, t.note); err != nil {
		return err
	}
	t.finish()
	return writeSpans(w, x.Version, t.all)
}

func (t *tracer) note(e core.Event) error {
	switch f := e.Data.(type) {
	case core.RunStarted:
		name := f.Settings.Workflow.Name
		t.begin(
			e,
			&span{},
			"invoke_workflow "+name,
			word("gen_ai.operation.name", "invoke_workflow"),
			word("gen_ai.workflow.name", name),
			word("muster.goal", f.Goal),
			word("muster.project", f.Settings.Project),
			word("vcs.ref.head.name", f.Branch),
		)
	case core.TaskStarted:
		t.task(e)
	case core.AttemptStarted:
		t.attempts[e.Task].end(e.Time)
		t.attempts[e.Task] = t.begin(e, t.task(e), "attempt", number("muster.attempt", f.Attempt))
	case core.TaskRejected:
		if s := t.attempts[e.Task]; s.open() {
			s.fail("rejected_by_"+string(f.By), f.Summary)
			s.end(e.Time)
		}
	case core.TaskEnded:
		t.endTask(e, f)
	case core.ItemOpened:
		t.items[f.ID] = t.begin(
			e,
			t.parent(e),
			"wait "+string(f.Kind),
			word("muster.item.id", f.ID),
			word("muster.item.title", f.Title),
		)
	case core.ItemAnswered:
		t.items[f.Item].end(e.Time, word("muster.item.answer", f.Option), word("muster.item.answered_by", e.Actor))
	case core.ItemWithdrawn:
		t.items[f.Item].end(e.Time)
	default:
		t.noteTurn(e)
		t.noteJob(e)
	}
	return nil
}

func (t *tracer) begin(e core.Event, parent *span, name string, more ...attribute) *span {
	s := &span{
		Trace:  e.Trace,
		ID:     spanID(e, name),
		Parent: parent.ID,
		Name:   name,
		Kind:   internalKind,
		Start:  e.Time.UnixNano(),
	}
	s.set(append(more, word("muster.task.id", e.Task))...)
	t.all = append(t.all, s)
	return s
}

// task is the open span of an event's task. One that is tried again after it ended gets another.
func (t *tracer) task(e core.Event) *span {
	if !t.tasks[e.Task].open() {
		t.tasks[e.Task] = t.begin(e, t.all[0], "task", word("muster.task.title", t.run.Task(e.Task).Title))
	}
	return t.tasks[e.Task]
}

// parent is the innermost of an event's attempt, task and run that is under way.
func (t *tracer) parent(e core.Event) *span {
	if task := t.run.Task(e.Task); task == nil || task.Stage.Ended() {
		return t.all[0]
	} else if t.attempts[e.Task].open() {
		return t.attempts[e.Task]
	}
	return t.task(e)
}

func (t *tracer) endTask(e core.Event, f core.TaskEnded) {
	t.attempts[e.Task].end(e.Time)
	s := t.task(e)
	s.end(e.Time, word("muster.task.status", f.Status), flags(t.run.Task(e.Task).Flags))
	if f.Status == core.TaskFailed {
		s.fail("failed", f.Why)
	}
}

func flags(list []core.Flag) attribute {
	printed := fmt.Sprint(list)
	return word("muster.flags", printed[1:len(printed)-1])
}

func (t *tracer) noteTurn(e core.Event) {
	a, turn := t.run.Agent(e.Agent), t.turns[e.Agent]
	switch f := e.Data.(type) {
	case core.TurnStarted:
		turn = t.begin(
			e,
			t.parent(e),
			"invoke_agent "+a.Name,
			word("gen_ai.operation.name", "invoke_agent"),
			word("gen_ai.agent.name", a.Name),
			word("gen_ai.provider.name", vendorOf(t.run, a.Backend).otel),
			word(
				"gen_ai.request.model",
				a.Backend.Model,
			),
			word("muster.agent.id", a.ID),
			word("muster.provider", a.Backend.Provider),
			word("muster.role", a.Role),
			number("muster.turn", f.Turn),
			word("muster.turn.reason", f.Reason),
		)
		turn.Kind, t.turns[e.Agent] = clientKind, turn
	case core.AgentSpent:
		sum := t.spent[turn]
		t.spent[turn] = core.Usage{USD: sum.USD + f.USD, Priced: sum.Priced || f.Priced, Counted: sum.Counted || f.Counted,
			Input: sum.Input + f.Input, Cached: sum.Cached + f.Cached, Output: sum.Output + f.Output}
	case core.ReviewSubmitted:
		if turn != nil {
			turn.Events = append(turn.Events, spanEvent{e.Time.UnixNano(), "muster.review",
				attributes{}.with(word("muster.review.verdict", f.Verdict), word("muster.review.summary", f.Summary))})
		}
	case core.TurnEnded:
		turn.end(e.Time, word("muster.turn.outcome", f.Outcome), word("gen_ai.conversation.id", a.Session))
		if f.Outcome != core.Finished && f.Outcome != core.Interrupted {
			turn.fail(string(f.Outcome), f.Message)
		}
	}
}

func (t *tracer) noteJob(e core.Event) {
	switch f := e.Data.(type) {
	case core.JobStarted:
		t.beginJob(e, (*core.Job)(&f))
	case core.JobRetried:
		for _, job := range t.run.Jobs {
			if job.ID == f.Job {
				t.beginJob(e, job)
			}
		}
	case core.JobDropped:
		t.jobs[f.Job].end(e.Time, truth("muster.dropped", true))
	case core.JobEnded:
		if s := t.jobs[f.Job]; s.open() {
			endJob(s, e, f)
		}
	}
}

func (t *tracer) beginJob(e core.Event, job *core.Job) {
	e.Task = job.Task
	switch {
	case job.Check != nil:
		t.jobs[job.ID] = t.begin(
			e,
			t.parent(e),
			"check "+string(job.Check.Purpose),
			word("vcs.ref.head.revision", job.Check.At.Commit),
		)
	case job.Merge != nil:
		t.jobs[job.ID] = t.begin(
			e,
			t.parent(e),
			"merge",
			word("vcs.ref.base.revision", job.Merge.Onto),
			word("vcs.ref.head.revision", job.Merge.Work),
		)
	}
}

func endJob(s *span, e core.Event, f core.JobEnded) {
	s.end(e.Time)
	var failed string
	for _, c := range f.Checks {
		s.Events = append(
			s.Events,
			spanEvent{s.End, "muster.check", attributes{}.with(word("muster.check.command", c.Command),
				truth("muster.check.passed", c.Passed), truth("muster.check.flaky", c.Flaky), number("process.exit.code", c.Exit),
				number("muster.check.milliseconds", c.Took.Milliseconds()))},
		)
		if !c.Passed {
			failed = cmp.Or(failed, c.Headline())
		}
	}
	switch {
	case f.Error != "":
		s.fail("job_failed", f.Error)
	case failed != "":
		s.fail("check_failed", failed)
	case len(f.Conflicts) > 0:
		s.fail("conflict", counted(len(f.Conflicts), "file")+" in conflict")
	}
}

// finish ends what is still under way at the latest event. Tokens go on turns alone, so that a sum counts them once.
func (t *tracer) finish() {
	r, root := t.run, t.all[0]
	root.set(
		word("muster.run.state", r.State),
		flags(r.Flags()),
		word("vcs.ref.base.revision", r.Base.Commit),
		word("vcs.ref.head.revision", r.Tip.Commit),
	)
	if r.State == core.Failed {
		root.fail("failed", r.Summary)
	}
	if r.State.Ended() {
		root.end(r.Ended)
	}
	for _, s := range t.all {
		s.end(r.Updated, truth("muster.open", true))
		root.End = max(root.End, s.End) // agents stop just after the run has ended
		u := t.spent[s]
		if u.Counted {
			s.set(
				number("gen_ai.usage.input_tokens", u.Input+u.Cached),
				number("gen_ai.usage.cache_read.input_tokens", u.Cached),
				number("gen_ai.usage.output_tokens", u.Output),
			)
		}
		if u.Priced {
			s.set(dollars(u.USD))
		}
	}
}

// vendor is who makes a provider's models, as OpenTelemetry and as models.dev name them.
type vendor struct{ otel, models string }

var vendors = map[string]vendor{
	"claude": {"anthropic", "anthropic"},
	"codex":  {"openai", "openai"},
	"gemini": {"gcp.gen_ai", "google"},
}

func vendorOf(r *core.Run, b core.Backend) vendor {
	return cmp.Or(vendors[r.Settings.Providers[b.Provider].Preset], vendor{b.Provider, b.Provider})
}
