// Package label has the marks and the words for states, which are the same on every screen.
// A mark shows a state by its shape as well as its colour. Every result is safe to draw.
package label

import (
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/text"
	"github.com/muster/muster/runtime/view"
	"github.com/muster/muster/tui/draw"
)

// MaxIDWidth is the most columns that a list gives to a task's id.
const MaxIDWidth = 16

// ArtifactMark marks an artifact.
var ArtifactMark = draw.Cyan.Paint("≡")

// TaskMark marks a task's status.
func TaskMark(status core.TaskStatus) string {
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

// PassMark returns a tick or a cross.
func PassMark(passed bool) string {
	if passed {
		return TaskMark(core.TaskDone)
	}
	return TaskMark(core.TaskFailed)
}

func runStyle(state core.RunState) (mark string, style draw.Style) {
	switch state {
	case core.Blocked:
		return "▲", draw.Yellow
	case core.Waiting:
		return "◇", draw.Cyan
	case core.Paused:
		return "‖", draw.Yellow
	case core.Done:
		return "✓", draw.Green
	case core.Failed:
		return "✗", draw.Red
	case core.Cancelled:
		return "⊘", draw.Plain
	}
	return "●", draw.Blue
}

// RunMark marks a run's state.
func RunMark(state core.RunState) string {
	mark, style := runStyle(state)
	return style.Paint(mark)
}

// RunState returns a run's state in its colour.
func RunState(state core.RunState) string {
	_, style := runStyle(state)
	return style.Paint(draw.Line(state))
}

// RunBadge returns a run's state in bold capitals.
func RunBadge(state core.RunState) string {
	_, style := runStyle(state)
	capitals := strings.ToUpper(draw.Line(state))
	return draw.Bold.Paint(style.Paint(capitals))
}

// Flags lists a run's or a task's flags.
func Flags(flags []core.Flag) string { return draw.Yellow.Paint(draw.List(flags)) }

// Needs says how many inbox items are waiting.
func Needs(n int) string {
	if n == 1 {
		return "▲ 1 needs you"
	}
	return fmt.Sprintf("▲ %d need you", n)
}

// Cost formats the dollars that were spent, or else the tokens. It is empty if no provider reported either.
func Cost(spent core.Spent) string {
	switch {
	case spent.USD != nil:
		return spent.Cost()
	case spent.Tokens != nil:
		return spent.TokenCount() + " tokens"
	}
	return ""
}

// Merged says how many of a run's tasks are merged. It is empty for a run without tasks.
func Merged(run *view.Run) string {
	if run.Total == 0 {
		return ""
	}
	return fmt.Sprintf("%d of %s merged", run.Merged, text.Count(run.Total, "task"))
}

// backendName names a provider with its model and effort.
func backendName(backend core.Backend) string {
	if backend.Model == backend.Provider {
		backend.Model = ""
	}
	// Some providers name their usual model and effort "default", which tells a reader nothing.
	choices := slices.DeleteFunc([]string{backend.Model, backend.Effort}, func(s string) bool { return s == "default" })
	words := append([]string{backend.Provider}, choices...)
	return draw.Line(draw.Join(" ", words...))
}

// RunsOn says what an agent runs on. Its worker comes first, so that it is the last to be cut off.
func RunsOn(agent *view.Agent) string {
	if agent.Worker == "" {
		return backendName(agent.Backend)
	}
	return "@" + draw.Line(agent.Worker) + " " + backendName(agent.Backend)
}

// Profile names one of a run's configured agents and what it runs on.
func Profile(run *view.Run, name string) string {
	for _, profile := range run.Profiles {
		if profile.Name == name {
			return draw.Join(" on ", draw.Line(name), backendName(profile.Backend))
		}
	}
	return draw.Line(name)
}

// Pull formats a pull request's number and state.
func Pull(pull *core.PullStatus) string {
	switch {
	case pull == nil:
		return ""
	case pull.State == core.PullGreen || pull.State == core.PullMerged:
		return draw.Green.Paint(draw.Line(pull.Label()))
	case pull.CI == core.CIFailed:
		return draw.Red.Paint(draw.Line(pull.Label()))
	}
	return draw.Cyan.Paint(draw.Line(pull.Label()))
}

// TreeLines returns the lines that draw a tree, for the i-th of n children. The result own goes in front of the child's
// row, and below goes in front of the rows under that child.
func TreeLines(i, n int) (own, below string) {
	if i == n-1 {
		return "└ ", "  "
	}
	return "├ ", "│ "
}
