package engine_test

import (
	"fmt"
	"slices"

	"github.com/muster/muster/runtime/core"
)

var person = core.Person("ada")

func (s *sim) command(c core.Command) error { return s.do(core.Input{Actor: person, Command: c}) }

// respond does one thing that the run is waiting for a person to do.
func (s *sim) respond() {
	taken := slices.IndexFunc(s.run.Tasks, func(t *core.Task) bool { return t.TakenOver })
	switch {
	case s.run.Paused != "" && (len(s.run.Inbox) == 0 || s.chance(0.7)):
		_ = s.command(core.Resume{})
	case s.run.State == core.Waiting:
		s.converse()
	case len(s.run.Inbox) > 0 && s.trouble > 0 && s.chance(0.1):
		s.asked = true
		_ = s.command(core.AskAgent{Item: pick(s.world, s.run.Inbox...).ID, Text: "why?"})
	case len(s.run.Inbox) > 0 && (taken < 0 || s.chance(0.7)):
		s.answer(pick(s.world, s.run.Inbox...))
	case taken >= 0:
		t := s.run.Tasks[taken]
		if t.Executor().Turn == nil {
			_, place := s.run.Workspace(t)
			s.edit(place, t)
		}
		_ = s.command(core.HandBack{Task: t.ID, Submit: s.chance(0.5)})
	}
}

// answer gives any answer while there is trouble, and then the first, which always lets the run go on.
func (s *sim) answer(item *core.Item) {
	ans := core.Answer{Item: item.ID, Option: item.Options[0], Text: "because"}
	if s.run.Seq%5 == 0 {
		ans.Attachments = []core.Attachment{{ID: string(item.ID), Name: "shot.png"}}
	}
	if s.trouble > 0 && s.chance(0.6) {
		if option := pick(s.world, item.Options...); option != core.Abort || s.chance(0.15) {
			ans.Option = option
		}
	}
	switch ans.Option {
	case core.Always:
		ans.Text = ""
	case core.Raise:
		ans.Text = fmt.Sprint(s.run.Usage.Tokens() + s.run.Estimated.Tokens + 300)
		if item.Dollars {
			ans.Text = fmt.Sprint(s.run.Usage.USD + s.run.Estimated.USD + 3)
		}
	case core.Retry:
		ans.Agent = pick(s.world, "", "", "", "two", "doc")
	case core.Edit:
		ans.Edit = &core.Amendment{Checks: pick(s.world, nil, &[]string{"edited"})}
		if item.Kind == core.BaselineItem {
			ans.Edit.Setup = pick(s.world, nil, new(""))
		} else {
			ans.Edit.Scope = pick(s.world, nil, &[]string{})
		}
	}
	if s.command(ans) != nil && ans.Option == core.Approve {
		_ = s.command(core.Answer{Item: item.ID, Option: core.Rework, Text: "it is out of date"})
	}
}

// intervene does something that nobody asked for.
func (s *sim) intervene() {
	if s.chance(0.05) {
		s.commitByHand()
		return
	}
	if s.chance(0.03) {
		_ = s.command(core.Cancel{})
		return
	}
	_ = s.command(pick[core.Command](s.world,
		core.Steer{To: s.anyone(), Text: "mind the gap", Now: s.chance(0.4)},
		core.Steer{To: string(s.anyTask()), Text: "mind the gap", Now: s.chance(0.4)},
		core.RetryTask{Task: s.anyTask(), Agent: pick(s.world, "", "", "two", "doc")},
		core.SkipTask{Task: s.anyTask()},
		core.TakeOver{Task: s.anyTask()},
		core.CreateTask(s.spec(s.run.Tasks, "own1")),
		core.MoveProvider{From: pick(s.world, "one", "two"), To: pick(s.world, "", "one", "two")},
		core.Pause{},
	))
}

func (s *sim) commitByHand() {
	tip := s.git.commits[s.git.branch].files
	tip[s.rng.IntN(len(tip))] = s.fresh("mine")
	s.git.branch = s.git.commit(commit{parent: s.git.branch, files: tip}).Commit
}

func (s *sim) revise() bool {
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
