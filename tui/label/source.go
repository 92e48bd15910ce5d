package label

import (
	"strings"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/view"
	"github.com/muster/muster/tui/draw"
	"github.com/muster/muster/tui/watch"
)

// SourceName says what an agent, a check or an artifact is, beside its task's name.
func SourceName(source watch.Source) string {
	switch {
	case source.Agent != nil:
		return draw.Line(source.Agent.Label)
	case source.Artifact != nil:
		return draw.Line(source.Artifact.Name)
	case source.Check == nil:
		return ""
	case source.Check.Proof:
		return "proof"
	}
	what := "check"
	if source.Check.Purpose != core.OnAttempt { // The check of an attempt is the usual kind, and needs no other word.
		what = draw.Line(source.Check.Purpose) + " check"
	}
	commands := draw.Line(strings.Join(source.Check.Commands, "; "))
	return draw.Join(draw.Dot, what, draw.Faint.Paint(commands))
}

// SourceState returns a mark for a source's state. Unless the source is at work, it also returns a few words.
func SourceState(source watch.Source) (mark, words string) {
	switch {
	case source.Artifact != nil:
		return ArtifactMark, draw.Faint.Paint(draw.Size(source.Artifact.Size))
	case source.Agent != nil:
		return agentState(source.Agent.State)
	case source.Running: // This case and those below are for a check.
		return TaskMark(core.TaskChecking), ""
	case source.Outcome == view.CheckPassed && source.Check.Proof: // Only the task's page says what the proof found.
		return draw.Faint.Paint("✓"), draw.Faint.Paint("finished")
	case source.Outcome == view.CheckPassed:
		return PassMark(true), draw.Faint.Paint("passed")
	case source.Outcome == view.CheckFailed:
		return PassMark(false), draw.Red.Paint("failed")
	}
	return TaskMark(core.TaskCancelled), draw.Faint.Paint("cancelled")
}

func agentState(state view.AgentState) (mark, words string) {
	switch state {
	case view.Rejected:
		return PassMark(false), draw.Red.Paint("rejected it")
	case view.Finished:
		return draw.Faint.Paint("✓"), draw.Faint.Paint("finished")
	case view.Unfinished:
		return TaskMark(core.TaskCancelled), draw.Faint.Paint("gave no review")
	case view.TakenOver:
		return TaskMark(core.TaskBlocked), draw.Yellow.Paint("taken over")
	case view.NeedsPerson:
		return TaskMark(core.TaskBlocked), draw.Yellow.Paint("needs you")
	case view.Paused:
		return draw.Yellow.Paint("‖"), draw.Faint.Paint("paused")
	case view.BackingOff:
		return TaskMark(core.TaskPending), draw.Yellow.Paint("waits for its provider")
	case view.YourTurn:
		return RunMark(core.Waiting), draw.Cyan.Paint("your turn")
	case view.Working:
		return TaskMark(core.TaskRunning), ""
	case view.HandedIn:
		return TaskMark(core.TaskPending), draw.Faint.Paint("handed in")
	}
	return TaskMark(core.TaskPending), draw.Faint.Paint("waiting")
}
