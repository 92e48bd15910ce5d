package tui

import (
	"slices"
	"strings"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/tui/draw"
)

// taskMark shows a status by its shape as well as its colour.
func taskMark(status core.TaskStatus) string {
	switch status {
	case core.TaskRunning:
		return draw.Blue.Paint("●")
	case core.TaskChecking:
		return draw.Cyan.Paint("◐")
	case core.TaskReviewing:
		return draw.Magenta.Paint("◎")
	case core.TaskMerging:
		return draw.Green.Paint("◕")
	case core.TaskBlocked:
		return draw.Attention.Paint("▲")
	case core.TaskDone:
		return draw.Green.Paint("✓")
	case core.TaskFailed:
		return draw.Red.Paint("✗")
	case core.TaskSkipped, core.TaskCancelled:
		return draw.Faint.Paint("⊘")
	}
	return draw.Faint.Paint("○")
}

var artifactMark = draw.Cyan.Paint("≡")

func passMark(passed bool) string {
	if passed {
		return taskMark(core.TaskDone)
	}
	return taskMark(core.TaskFailed)
}

// sourceState is a mark for how an agent or check stands, and a word for it unless it is at work.
func (m *model) sourceState(stream string, s source) (mark, state string) {
	if s.artifact != nil {
		return artifactMark, draw.Faint.Paint(draw.Size(s.artifact.Size))
	}
	if s.agent == nil {
		return m.checkState(stream, s)
	}
	a := s.agent
	asks := slices.ContainsFunc(m.run.Inbox, func(item *core.Item) bool { return item.Agent == a.ID })
	switch t := m.run.Task(a.Task); {
	case !a.Live() && rejectedBy(t, a):
		return passMark(false), draw.Red.Paint("rejected it")
	case !a.Live():
		return draw.Faint.Paint("✓"), draw.Faint.Paint("finished")
	case t != nil && t.TakenOver:
		return taskMark(core.TaskBlocked), draw.Yellow.Paint("taken over")
	case asks || a.Halted():
		return taskMark(core.TaskBlocked), draw.Yellow.Paint("needs you")
	case m.run.Paused != "":
		return draw.Yellow.Paint("‖"), draw.Faint.Paint("paused")
	case a.Backoffs > 0:
		return taskMark(core.TaskPending), draw.Yellow.Paint("rate-limited")
	case a.Turn != nil:
		return taskMark(core.TaskRunning), ""
	case a.Closed:
		return taskMark(core.TaskPending), draw.Faint.Paint("handed in")
	}
	return taskMark(core.TaskPending), draw.Faint.Paint("waiting")
}

func rejectedBy(t *core.Task, reviewer *core.Agent) bool {
	return t != nil && slices.ContainsFunc(t.Attempts, func(a *core.Attempt) bool {
		return slices.ContainsFunc(
			a.Reviews,
			func(v core.StepReview) bool { return v.Agent == reviewer.ID && v.Verdict == core.Rejected },
		)
	})
}

func (m *model) checkState(stream string, s source) (mark, state string) {
	c := m.log.checks[stream]
	switch {
	case s.live:
		return taskMark(core.TaskChecking), ""
	case c == nil || c.result == nil:
		return taskMark(core.TaskCancelled), draw.Faint.Paint("dropped")
	case c.result.Error != "" || slices.ContainsFunc(c.result.Checks, func(r core.CheckResult) bool { return !r.Passed }):
		return passMark(false), draw.Red.Paint("failed")
	}
	return passMark(true), draw.Faint.Paint("passed")
}

// name says what an agent or check is, beside its task.
func (s source) name() string {
	switch {
	case s.agent != nil && s.agent.Name == "exec_code": // the default, whose role says more
		return draw.Line(s.agent.Role)
	case s.agent != nil:
		return draw.Line(s.agent.Name)
	case s.artifact != nil:
		return draw.Line(s.artifact.Name)
	case s.job == nil:
		return ""
	}
	what := "check"
	if purpose := s.job.Check.Purpose; purpose != core.OnAttempt {
		what = draw.Line(purpose) + " check"
	}
	return draw.Join(dot, what, draw.Faint.Paint(draw.Line(strings.Join(s.job.Check.Commands, "; "))))
}

// backend says what an agent runs on. Its worker comes first, so that it is the last to be cut off.
func backend(a *core.Agent) string {
	what := draw.Join(" ", a.Backend.Provider, a.Backend.Model)
	if a.Host != "" {
		what = "@" + a.Host + " " + what
	}
	return draw.Line(what)
}

func flagList(flags []core.Flag) string { return draw.Yellow.Paint(joined(flags)) }

func joined[S ~string](list []S) string {
	parts := make([]string, len(list))
	for i, s := range list {
		parts[i] = draw.Line(s)
	}
	return strings.Join(parts, ", ")
}
