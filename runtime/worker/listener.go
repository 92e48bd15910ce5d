package worker

import (
	"github.com/muster/muster/acp"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/transcript"
)

// These estimate how full the context window is, for a provider that does not report it.
const (
	bytesPerToken = 4
	assumedWindow = 200_000
)

// listener receives an agent's output and its requests.
type listener struct {
	*session
	// entries is a buffer that is reused for each batch of updates.
	entries []transcript.Entry
}

// Updates writes output to the transcript. The run is told only about usage, the provider's quota, its slash commands,
// and the first sign of activity.
func (l *listener) Updates(updates []acp.Update) {
	t := l.currentTurn.Load()
	if t == nil {
		t = &turn{} // Output between turns is recorded, but counts towards no turn.
	}
	t.estimate.observe(updates)
	var spent core.AgentSpent
	showsActivity := false
	for _, update := range updates {
		if _, isNoise := update.(acp.Noise); !isNoise {
			showsActivity = true
		}
		switch u := update.(type) {
		case acp.Quota:
			l.reportQuota(u)
		case acp.SlashCommands:
			l.setCommands(u)
		default:
			if entry, isShown := entryOf(update); isShown {
				t.count(entry)
				l.entries = append(l.entries, entry)
			} else {
				addUsage(&spent, update)
			}
		}
	}
	l.rec.add(l.entries...)
	clear(l.entries)
	l.entries = l.entries[:0]
	if showsActivity {
		runWantsToKnow := t.reportActivity.Swap(false)
		if runWantsToKnow {
			l.report(core.AgentActive{})
		}
	}
	if spent.Context.Size > 0 {
		l.reportedWindow.Store(&spent.Context)
	}
	if spent != (core.AgentSpent{}) {
		l.report(spent)
	}
}

func (l *listener) reportQuota(quota acp.Quota) {
	report := core.QuotaReported{Provider: l.spec.Backend.Provider}
	for _, window := range quota {
		report.Windows = append(report.Windows, core.QuotaWindow(window))
	}
	l.report(report)
}

// entryOf turns an update into an entry of the transcript. It reports false for an update that is not shown there.
func entryOf(update acp.Update) (e transcript.Entry, ok bool) {
	switch u := update.(type) {
	case acp.Message:
		e.Kind, e.Text = transcript.Say, string(u)
	case acp.Thought:
		e.Kind, e.Text = transcript.Thought, string(u)
	case acp.Notice:
		e.Kind, e.Text = transcript.Notice, string(u)
	case acp.Noise:
		e.Kind, e.Text = transcript.Terminal, string(u)
	case acp.Plan:
		e.Kind = transcript.Plan
		for _, step := range u {
			e.Plan = append(e.Plan, transcript.PlanStep{Text: step.Text, Status: string(step.Status)})
		}
	case acp.ToolCall:
		e.Kind = transcript.Tool
		e.Tool = &transcript.ToolCall{
			ID:      u.ID,
			Title:   u.Title,
			Kind:    string(u.Kind),
			Status:  string(u.Status),
			Command: u.Command,
			Paths:   u.Paths,
			Output:  u.Output,
		}
		for _, diff := range u.Diffs {
			e.Tool.Diffs = append(e.Tool.Diffs, transcript.Diff(diff))
		}
	}
	return e, e.Kind != 0
}

// addUsage adds to spent what an update says about usage. It ignores any other update.
func addUsage(spent *core.AgentSpent, update acp.Update) {
	switch u := update.(type) {
	case acp.Context:
		spent.Context = core.Window{Used: u.Used, Size: u.Size}
	case acp.Cost:
		spent.USD += u.USD
		spent.Priced = true
	case acp.Tokens:
		spent.Input += u.Input
		spent.Cached += u.Cached
		spent.Output += u.Output
		spent.Counted = true
	}
}

// count adds the size of a message or a finished tool call to the turn's, which is used to estimate how full the
// context window is. It also keeps the end of what the agent says.
func (t *turn) count(e transcript.Entry) {
	isFinishedCall := e.Tool != nil && (e.Tool.Status == string(acp.Completed) || e.Tool.Status == string(acp.Failed))
	switch {
	case e.Kind == transcript.Say:
		t.lastWords.add(e.Text)
		t.addedBytes.Add(int64(len(e.Text)))
	case isFinishedCall:
		size := len(e.Tool.Command) + len(e.Tool.Output)
		for _, diff := range e.Tool.Diffs {
			size += len(diff.New)
		}
		t.addedBytes.Add(int64(size))
	}
}

// windowAfter returns how full the agent's context window is after a turn. If the provider does not report that, it
// adds the turn's size to the session's and makes an estimate, so call it only once for each turn.
func (s *session) windowAfter(t *turn) core.Window {
	if reported := s.reportedWindow.Load(); reported != nil {
		return *reported
	}
	s.conversationBytes += t.addedBytes.Load()
	return core.Window{Used: s.conversationBytes / bytesPerToken, Size: assumedWindow, Estimated: true}
}
