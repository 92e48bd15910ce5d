package export

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/text"
)

// A tracer turns a run's events into OpenTelemetry spans. Its maps hold the latest span of each task, agent, job and
// inbox item.
type tracer struct {
	run      *core.Run
	all      []*span // The first span is the run's own.
	tasks    map[core.TaskID]*span
	attempts map[core.TaskID]*span
	turns    map[core.AgentID]*span
	jobs     map[core.JobID]*span
	items    map[core.ItemID]*span
	spent    map[*span]core.Usage // spent holds the usage of each turn.
}

func (ex *exporter) otlp(ctx context.Context, w io.Writer) error {
	t := &tracer{
		run:      ex.run,
		tasks:    map[core.TaskID]*span{},
		attempts: map[core.TaskID]*span{},
		turns:    map[core.AgentID]*span{},
		jobs:     map[core.JobID]*span{},
		items:    map[core.ItemID]*span{},
		spent:    map[*span]core.Usage{},
	}
	if err := ex.replayLog(ctx, t.note); err != nil {
		return err
	}
	t.finish()
	return writeSpans(w, ex.Version, t.all)
}

// note begins, ends or adds to the spans that an event is about.
func (t *tracer) note(e core.Event) error {
	switch f := e.Data.(type) {
	case core.RunStarted:
		name := f.Settings.Workflow.Name
		t.begin(
			e,
			&span{}, // The run's span has no parent.
			"invoke_workflow "+name,
			stringAttribute("gen_ai.operation.name", "invoke_workflow"),
			stringAttribute("gen_ai.workflow.name", name),
			stringAttribute("muster.goal", f.Goal),
			stringAttribute("muster.project", f.Settings.Project),
			stringAttribute("vcs.ref.head.name", f.Branch),
		)
	case core.TaskStarted:
		t.ensureTaskSpan(e)
	case core.AttemptStarted:
		t.attempts[e.Task].end(e.Time)
		t.attempts[e.Task] = t.begin(e, t.ensureTaskSpan(e), "attempt", intAttribute("muster.attempt", f.Attempt))
	case core.TaskRejected:
		if s := t.attempts[e.Task]; s.isOpen() {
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
			stringAttribute("muster.item.id", f.ID),
			stringAttribute("muster.item.title", f.Title),
		)
	case core.ItemAnswered:
		t.items[f.Item].end(
			e.Time,
			stringAttribute("muster.item.answer", f.Option),
			stringAttribute("muster.item.answered_by", e.Actor),
		)
	case core.ItemWithdrawn:
		t.items[f.Item].end(e.Time)
	default:
		t.noteTurn(e)
		t.noteJob(e)
	}
	return nil
}

// root returns the run's own span.
func (t *tracer) root() *span { return t.all[0] }

// begin starts a span at the time of an event.
func (t *tracer) begin(e core.Event, parent *span, name string, more ...attribute) *span {
	s := &span{
		Trace:  e.Trace,
		ID:     spanID(e, name),
		Parent: parent.ID,
		Name:   name,
		Kind:   internalKind,
		Start:  e.Time.UnixNano(),
	}
	s.set(append(more, stringAttribute("muster.task.id", e.Task))...)
	t.all = append(t.all, s)
	return s
}

// ensureTaskSpan returns the open span of an event's task, and begins one if there is none. So a task that is tried
// again after it ended gets a new span.
func (t *tracer) ensureTaskSpan(e core.Event) *span {
	if !t.tasks[e.Task].isOpen() {
		title := stringAttribute("muster.task.title", t.run.Task(e.Task).Title)
		t.tasks[e.Task] = t.begin(e, t.root(), "task", title)
	}
	return t.tasks[e.Task]
}

// parent returns the span of an event's attempt if that is open, or else of its task. If the event has no task, or its
// task has ended, it returns the run's span.
func (t *tracer) parent(e core.Event) *span {
	if task := t.run.Task(e.Task); task == nil || task.Stage.Ended() {
		return t.root()
	} else if t.attempts[e.Task].isOpen() {
		return t.attempts[e.Task]
	}
	return t.ensureTaskSpan(e)
}

func (t *tracer) endTask(e core.Event, f core.TaskEnded) {
	t.attempts[e.Task].end(e.Time)
	s := t.ensureTaskSpan(e)
	s.end(e.Time, stringAttribute("muster.task.status", f.Status), flagsAttribute(t.run.Task(e.Task).Flags))
	if f.Status == core.TaskFailed {
		s.fail("failed", f.Why)
	}
}

func flagsAttribute(list []core.Flag) attribute {
	printed := fmt.Sprint(list)
	return stringAttribute("muster.flags", printed[1:len(printed)-1]) // This drops the brackets.
}

func (t *tracer) noteTurn(e core.Event) {
	a, turn := t.run.Agent(e.Agent), t.turns[e.Agent]
	switch f := e.Data.(type) {
	case core.TurnStarted:
		turn = t.begin(
			e,
			t.parent(e),
			"invoke_agent "+a.Name,
			stringAttribute("gen_ai.operation.name", "invoke_agent"),
			stringAttribute("gen_ai.agent.name", a.Name),
			stringAttribute("gen_ai.provider.name", vendorOf(t.run, a.Backend).otel),
			stringAttribute("gen_ai.request.model", a.Backend.Model),
			stringAttribute("muster.agent.id", a.ID),
			stringAttribute("muster.provider", a.Backend.Provider),
			stringAttribute("muster.role", a.Role),
			intAttribute("muster.turn", f.Turn),
			stringAttribute("muster.turn.reason", f.Reason),
		)
		turn.Kind = clientKind
		t.turns[e.Agent] = turn
	case core.AgentSpent:
		sum := t.spent[turn]
		t.spent[turn] = core.Usage{
			USD:     sum.USD + f.USD,
			Priced:  sum.Priced || f.Priced,
			Counted: sum.Counted || f.Counted,
			Input:   sum.Input + f.Input,
			Cached:  sum.Cached + f.Cached,
			Output:  sum.Output + f.Output,
		}
	case core.ReviewSubmitted:
		if turn != nil {
			turn.Events = append(turn.Events, spanEvent{
				Time: e.Time.UnixNano(),
				Name: "muster.review",
				Attributes: attributes{}.with(
					stringAttribute("muster.review.verdict", f.Verdict),
					stringAttribute("muster.review.summary", f.Summary),
				),
			})
		}
	case core.TurnEnded:
		turn.end(
			e.Time,
			stringAttribute("muster.turn.outcome", f.Outcome),
			stringAttribute("gen_ai.conversation.id", a.SessionID),
		)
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
		t.jobs[f.Job].end(e.Time, boolAttribute("muster.dropped", true))
	case core.JobEnded:
		if s := t.jobs[f.Job]; s.isOpen() {
			endJob(s, e, f)
		}
	}
}

// beginJob starts a span for a check, a proof or a merge. Other jobs get no span.
func (t *tracer) beginJob(e core.Event, job *core.Job) {
	e.Task = job.Task // The span belongs to the job's task, whichever task the event names.
	switch {
	case job.Check != nil:
		t.jobs[job.ID] = t.begin(
			e,
			t.parent(e),
			"check "+string(job.Check.Purpose),
			stringAttribute("vcs.ref.head.revision", job.Check.At.Commit),
		)
	case job.Proof != nil:
		t.jobs[job.ID] = t.begin(e, t.parent(e), "proof", stringAttribute("vcs.ref.head.revision", job.Proof.At.Commit))
	case job.Merge != nil:
		t.jobs[job.ID] = t.begin(
			e,
			t.parent(e),
			"merge",
			stringAttribute("vcs.ref.base.revision", job.Merge.Onto),
			stringAttribute("vcs.ref.head.revision", job.Merge.Work),
		)
	}
}

func endJob(s *span, e core.Event, f core.JobEnded) {
	s.end(e.Time)
	var firstFailure string
	for _, c := range f.Checks {
		s.Events = append(s.Events, spanEvent{
			Time: s.End,
			Name: "muster.check",
			Attributes: attributes{}.with(
				stringAttribute("muster.check.command", c.Command),
				boolAttribute("muster.check.passed", c.Passed),
				boolAttribute("muster.check.flaky", c.Flaky),
				intAttribute("process.exit.code", c.Exit),
				intAttribute("muster.check.milliseconds", c.Took.Milliseconds()),
			),
		})
		if !c.Passed {
			firstFailure = cmp.Or(firstFailure, c.Headline())
		}
	}
	switch {
	case f.Error != "":
		s.fail("job_failed", f.Error)
	case firstFailure != "":
		s.fail("check_failed", firstFailure)
	case len(f.Conflicts) > 0:
		s.fail("conflict", text.Count(len(f.Conflicts), "file")+" in conflict")
	}
}

// finish ends the spans that are still open, and adds the usage. Only turns carry token counts, so that a sum
// counts each token once.
func (t *tracer) finish() {
	r, root := t.run, t.root()
	root.set(
		stringAttribute("muster.run.state", r.State),
		flagsAttribute(r.Flags()),
		stringAttribute("vcs.ref.base.revision", r.Base.Commit),
		stringAttribute("vcs.ref.head.revision", r.Tip.Commit),
	)
	if r.State == core.Failed {
		root.fail("failed", r.Summary)
	}
	if r.State.Ended() {
		root.end(r.Ended)
	}
	for _, s := range t.all {
		s.end(r.Updated, boolAttribute("muster.open", true))
		root.End = max(root.End, s.End) // Agents stop just after the run has ended.
		u := t.spent[s]
		if u.Counted {
			s.set(
				intAttribute("gen_ai.usage.input_tokens", u.Input+u.Cached),
				intAttribute("gen_ai.usage.cache_read.input_tokens", u.Cached),
				intAttribute("gen_ai.usage.output_tokens", u.Output),
			)
		}
		if u.Priced {
			s.set(costAttribute(u.USD))
		}
	}
}

// A vendor is the maker of a provider's models, under the names that OpenTelemetry and models.dev use.
type vendor struct{ otel, modelsDev string }

var vendors = map[string]vendor{
	"claude": {otel: "anthropic", modelsDev: "anthropic"},
	"codex":  {otel: "openai", modelsDev: "openai"},
	"gemini": {otel: "gcp.gen_ai", modelsDev: "google"},
}

// vendorOf returns the maker of a backend's model. For a preset that is not listed, it uses the provider's name.
func vendorOf(r *core.Run, b core.Backend) vendor {
	preset := r.Settings.Providers[b.Provider].Preset
	return cmp.Or(vendors[preset], vendor{otel: b.Provider, modelsDev: b.Provider})
}
