package core_test

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/muster/muster/runtime/core"
)

// print adds indented lines to the scenario's output. It leaves out empty lines.
func (s *scenario) print(format string, args ...any) {
	for line := range strings.Lines(fmt.Sprintf(format, args...)) {
		line = strings.TrimRight(line, " \n")
		if line != "" {
			s.out.WriteString("  " + line + "\n")
		}
	}
}

// printEvent prints the events that show a rule at work, and leaves out the routine ones.
func (s *scenario) printEvent(e core.Event) {
	s.printProofEvent(e)
	switch f := e.Data.(type) {
	case core.TurnStarted:
		s.printPrompt(s.run.Agent(e.Agent), f)
	case core.JobStarted:
		if f.Check != nil {
			s.print("check %s %s at %s: %v %s", f.Check.Purpose, e.Task, f.Check.At.Commit, f.Check.Commands, f.Setup)
		} else if f.Merge != nil {
			s.print("merge %s onto %s", e.Task, f.Merge.Onto)
		}
	case core.CheckRepeated:
		s.print("check again: %s", f.Reason)
	case core.ItemOpened:
		s.print("inbox %s %s %v: %s", strings.TrimPrefix(string(f.ID), "r-"), f.Kind, f.Options, f.Title)
	case core.ItemWithdrawn:
		s.print("inbox %s withdrawn", strings.TrimPrefix(string(f.Item), "r-"))
	case core.TaskStarted:
		s.print("%s starts from %s", e.Task, f.Base)
	case core.TaskRebased:
		s.print("%s is brought up to %s %v", e.Task, f.Base, f.Conflicts)
	case core.AgentCreated:
		if f.Continues != "" {
			s.print("%s continues the session of %s", e.Agent, f.Continues)
		}
	case core.TurnCancelled:
		s.print("cancel %s", e.Agent)
	case core.ProviderWait:
		s.print("wait %s for %s: %s", f.Until.Sub(e.Time), f.Provider, f.Reason())
	case core.AgentMoved:
		s.print("move %s to %s", e.Agent, f.To.Provider)
	case core.AgentStopped:
		s.print("stop %s: %s", e.Agent, f.Why)
	case core.StateChanged, core.RunEnded:
		s.print("run %s", e.Describe())
	case core.TaskEnded:
		if s.run.Task(e.Task).Merged == nil {
			s.print("%s %s", e.Task, e.Describe())
		}
	case core.TaskDropped,
		core.TaskRejected,
		core.TaskMerged,
		core.TaskOverridden,
		core.FinalFailed,
		core.PermissionDecided:
		s.print("%s %s", cmp.Or(e.Task, "run"), e.Describe())
	case core.MessageAcknowledged, core.MessageResent, core.BranchMoved, core.AgentCompacted,
		core.ChatRewound, core.ChatFilesKept, core.ChatClosed:
		s.print("%s", e.Describe())
	}
}

// printPrompt prints who is prompted and why, and the mail that the prompt has.
func (s *scenario) printPrompt(a *core.Agent, f core.TurnStarted) {
	b := s.run.Brief(a)
	const usualProvider = "one" // coretest.Settings gives this provider to every agent.
	extra := ""
	if a.Backend.Provider != usualProvider {
		extra = " on " + a.Backend.Provider
	}
	for _, desired := range s.run.DesiredEffects() {
		e := desired.Effect()
		if e.Prompt != nil && e.Process.Agent == a.ID && e.Prompt.Delay > 0 {
			extra += " after " + e.Prompt.Delay.String()
		}
	}
	s.print("prompt %s attempt=%d reason=%s%s", a.ID, b.Attempt, f.Reason, extra)
	for _, mail := range b.Mail {
		if m := mail.Message; m != nil {
			mail.Text = fmt.Sprintf("%s %s from %s", m.ID, m.Type, m.From)
		}
		s.print("| %s", strings.Join(strings.Fields(cmp.Or(mail.Text, mail.Said)), " "))
	}
}

// show runs the command "show". which is the number of an item or the id of an agent, for the subjects that need one.
func (s *scenario) show(what, which string) {
	switch what {
	case "status":
		status := s.run.Status()
		s.print("%s flags=%v waived=%v denied=%v", status.State, status.Flags, status.Waived, status.Denied)
		for _, t := range status.Tasks {
			s.print("%s %s attempts=%d flags=%v %s", t.ID, t.Status, t.Attempts, t.Flags, t.Work)
		}
	case "evidence":
		s.showEvidence()
	case "inbox":
		for _, entry := range s.run.InboxEntries() {
			s.print("%s blocks=%d %s", entry.ID, entry.Blocks, entry.Title)
		}
	case "item":
		s.print("%s", s.run.Item(itemID(which)).Detail)
		for _, exchange := range s.run.Item(itemID(which)).Discussion {
			s.print("asked %s: %s -> %s", exchange.Agent, exchange.Question, exchange.Answer)
		}
	case "goal":
		s.print("%s", s.run.Goal)
	case "brief":
		s.showBrief(s.run.Brief(s.run.Agent(core.AgentID(which))))
	}
}

func (s *scenario) showBrief(b core.Brief) {
	s.print("checks: %v", b.Checks)
	for _, d := range b.Decisions {
		s.print("decision: %s: %s", d.About, d.Text)
	}
	for _, other := range b.OtherTasks {
		s.print("task %s is %s: %s", other.ID, other.Status, cmp.Or(other.Report, &core.Report{}).Summary)
	}
	if b.Round != nil {
		s.print("round %s: %s", b.Round.Cause, b.Round.Text)
	}
	if b.Rejection != nil {
		s.print("rejection: %s", b.Rejection.Describe())
	}
	if b.Diff != nil {
		s.print("diff: %s..%s", b.Diff.From, b.Diff.To)
	}
	if b.Summary != "" || len(b.Memory) > 0 {
		s.print("summary: %s; memory: %v", b.Summary, b.Memory)
	}
}
