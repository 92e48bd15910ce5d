package engine_test

import (
	"fmt"
	"slices"

	"github.com/muster/muster/runtime/core"
)

// simPerson plays the person who runs muster. In the commands, "one" and "two" are providers, "doc" is a profile, and
// "own1" is a check.
type simPerson struct{ *sim }

// ada is the name under which the simulated person acts.
var ada = core.Person("ada")

func (s *simPerson) command(c core.Command) error { return s.do(core.Input{Actor: ada, Command: c}) }

// respond does one thing that the run is waiting for a person to do.
func (s *simPerson) respond() {
	// This is the index of a task that the person has taken over, or -1.
	takenOver := slices.IndexFunc(s.run.Tasks, func(t *core.Task) bool { return t.TakenOver })
	switch {
	case s.run.Paused != "" && (len(s.run.Inbox) == 0 || s.chance(0.7)):
		_ = s.command(core.Resume{})
	case s.run.State == core.Waiting:
		s.converse()
	case len(s.run.Inbox) > 0 && s.faultRate > 0 && s.chance(0.1):
		_ = s.command(core.AskAgent{Item: pick(s.seedState, s.run.Inbox...).ID, Text: "why?"})
	case len(s.run.Inbox) > 0 && (takenOver < 0 || s.chance(0.7)):
		s.answer(pick(s.seedState, s.run.Inbox...))
	case takenOver >= 0:
		t := s.run.Tasks[takenOver]
		if t.Executor().Turn == nil {
			_, spec := s.run.Workspace(t)
			s.agents.edit(spec, t)
		}
		_ = s.command(core.HandBack{Task: t.ID, Submit: s.chance(0.5)})
	}
}

// answer gives any answer while faults are injected. After that it gives the first option, which lets the run go on. If
// an approval is refused, it sends the plan back.
func (s *simPerson) answer(item *core.Item) {
	answer := core.Answer{Item: item.ID, Option: item.Options[0], Text: "because"}
	if s.run.Seq%5 == 0 { // About a fifth of the answers have an attachment.
		answer.Attachments = []core.Attachment{{ID: string(item.ID), Name: "shot.png"}}
	}
	if s.faultRate > 0 && s.chance(0.6) {
		option := pick(s.seedState, item.Options...)
		if option != core.Abort || s.chance(0.15) { // An abort ends the run, so it is kept rare.
			answer.Option = option
		}
	}
	switch answer.Option {
	case core.Always:
		answer.Text = "" // Without text, the suggested pattern is allowed.
	case core.Raise:
		const moreTokens, moreDollars = 300, 3
		answer.Text = fmt.Sprint(s.run.Usage.Tokens() + s.run.Estimated.Tokens + moreTokens)
		if item.InDollars {
			answer.Text = fmt.Sprint(s.run.Usage.USD + s.run.Estimated.USD + moreDollars)
		}
	case core.Retry:
		answer.Agent = pick(s.seedState, "", "", "", "two", "doc")
	case core.Edit:
		answer.Edit = &core.Amendment{Checks: pick(s.seedState, nil, &[]string{"edited"})}
		if item.Kind == core.BaselineItem {
			answer.Edit.Install = pick(s.seedState, nil, new(""))
			answer.Edit.Setup = pick(s.seedState, nil, new(""))
		} else {
			answer.Edit.Scope = pick(s.seedState, nil, &[]string{})
		}
	}
	err := s.command(answer)
	if err != nil && answer.Option == core.Approve {
		_ = s.command(core.Answer{Item: item.ID, Option: core.Rework, Text: "it is out of date"})
	}
}

// intervene does something that the run has not asked for.
func (s *simPerson) intervene() {
	if s.chance(0.05) {
		s.commitByHand()
		return
	}
	if s.chance(0.03) {
		_ = s.command(core.Cancel{})
		return
	}
	_ = s.command(pick[core.Command](s.seedState,
		core.Steer{To: s.anyone(), Text: "mind the gap", Now: s.chance(0.4)},
		core.Steer{To: string(s.anyTask()), Text: "mind the gap", Now: s.chance(0.4)},
		core.RetryTask{Task: s.anyTask(), Agent: pick(s.seedState, "", "", "two", "doc")},
		core.SkipTask{Task: s.anyTask()},
		core.TakeOver{Task: s.anyTask()},
		core.CreateTask(s.spec(s.run.Tasks, "own1")),
		core.MoveProvider{From: pick(s.seedState, "one", "two"), To: pick(s.seedState, "", "one", "two")},
		core.Pause{},
	))
}

// commitByHand adds a commit of the person's own to the run's branch.
func (s *simPerson) commitByHand() {
	newFiles := s.git.commits[s.git.branch].files // The files are an array, so this copies them.
	newFiles[s.rng.IntN(len(newFiles))] = s.uniqueName("mine")
	s.git.branch = s.git.commit(commit{parent: s.git.branch, files: newFiles}).Commit
}

// revise asks for a revision of a run that has ended, and reports whether the run accepted it.
func (s *simPerson) revise() bool {
	if s.chance(0.3) {
		s.commitByHand()
	}
	revise := core.Revise{Text: "and this", Head: s.git.point(s.git.branch)}
	if s.run.Chat != nil && s.chance(0.6) {
		revise.Chat = true
	} else if s.chance(0.4) {
		revise.Task = s.anyTask()
	}
	return s.command(revise) == nil
}

// converse takes the person's turn in a conversation. Once the faults have stopped, the person ends the conversation.
func (s *simPerson) converse() {
	say := core.Steer{Text: s.uniqueName("please ")}
	if s.faultRate == 0 {
		finish := pick[core.Command](s.seedState, core.SubmitChat{}, core.SubmitChat{}, core.PlanChat{})
		if err := s.command(finish); err != nil {
			_ = s.command(say)
		}
		return
	}
	_ = s.command(pick[core.Command](s.seedState,
		say, say, say, say,
		core.Steer{Text: "/compact"},
		core.MarkRead{},
		core.GoBack{Turn: s.rng.IntN(len(s.run.Chat.Turns) + 1)},
		core.SwitchProvider{Provider: pick(s.seedState, "one", "two")},
		pick[core.Command](s.seedState, core.SubmitChat{}, core.PlanChat{Text: "and more"}, say),
	))
}

// interject does something in a conversation, whether or not it is the person's turn.
func (s *simPerson) interject() {
	_ = s.command(pick[core.Command](s.seedState,
		core.Steer{Text: s.uniqueName("also "), Now: s.chance(0.3)},
		core.Steer{Text: "/review"},
		core.Interrupt{},
		core.Unqueue{},
		core.GoBack{Turn: 1},
		core.SwitchProvider{Provider: "two"},
		core.SubmitChat{},
	))
}
