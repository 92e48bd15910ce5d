package tui

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/tui/draw"
)

// recipient is whom a message would go to from here, if anyone.
func (m *model) recipient() string {
	if !m.moving() || m.screen != onOverview {
		return ""
	}
	s, _ := m.sourceOf(m.stream())
	switch t := m.task(); {
	case s.agent != nil && s.live && !s.agent.Role.Writes():
		return string(s.agent.ID)
	case t != nil && !t.Stage.Ended():
		return string(t.ID)
	case t == nil && slices.ContainsFunc(m.run.LiveAgents(), func(a *core.Agent) bool { return a.Role == core.Planner }):
		return string(core.Planner)
	}
	return ""
}

func (m *model) message(now bool) {
	to := m.recipient()
	if to == "" {
		m.inform(
			"Nobody here can take a message",
			"Move to an agent or a task that has not finished. An ended run takes a revision: press "+m.keys.label("revise")+".",
		)
		return
	}
	d := m.ask("Message to "+to, "What should it know, or do differently?", "send", nil)
	d.choices = []string{"when its turn ends", "now, cutting its turn short"}
	if now {
		d.choice = 1
	}
	d.submit = func(text string, choice int) {
		m.command(core.Steer{To: to, Text: text, Now: choice == 1}, "Sent to "+to+".")
	}
}

// providers are the run's, less the presets that are not installed.
func (m *model) providers() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(m.run.Settings.Providers)), func(name string) bool {
		return slices.ContainsFunc(m.ready.Providers, func(p api.Provider) bool { return p.Name == name && !p.Installed })
	})
}

// agentOn names a configured agent and what it runs on.
func (m *model) agentOn(name string) string {
	on := m.run.Settings.Profiles[name].Backend
	return draw.Line(draw.Join(" on ", name, draw.Join(" ", on.Provider, on.Model)))
}

// askRetry asks what to say with another try, and who is to make it.
func (m *model) askRetry(title string, role core.Role, submit func(text, agent string)) {
	names, choices := []string{""}, []string{"as before"}
	profiles := m.run.Settings.Profiles
	peers := slices.DeleteFunc(
		slices.Sorted(maps.Keys(profiles)),
		func(name string) bool { return profiles[name].Role != role },
	)
	if len(peers) > 1 { // a role's only agent is the one that has just tried
		for _, name := range peers {
			names, choices = append(names, name), append(choices, m.agentOn(name))
		}
	}
	for _, name := range m.providers() {
		names, choices = append(names, name), append(choices, "on "+name)
	}
	m.dialog = &dialog{
		title:   title,
		verb:    "retry",
		input:   newInput("Advice for this try (optional)", ""),
		choices: choices,
		submit:  func(text string, choice int) { submit(text, names[choice]) },
	}
}

func (m *model) retryTask() {
	id := m.task().ID
	m.askRetry("Retry or reassign "+string(id), core.Executor, func(text, agent string) {
		m.command(core.RetryTask{Task: id, Text: text, Agent: agent}, "Retrying "+string(id)+".")
	})
}

const skipping = "The tasks that depend on it are skipped too. Its work is kept."

func (m *model) skipTask() {
	id := m.task().ID
	m.confirm("Skip "+string(id)+"?", skipping, func() { m.command(core.SkipTask{Task: id}, "Skipped "+string(id)+".") })
}

func (m *model) pauseOrResume() {
	if m.run.Paused != "" {
		m.command(core.Resume{}, "Resumed.")
		return
	}
	m.confirm(
		"Pause the run?",
		"Turns in progress are cut short, and their work is kept.",
		func() { m.command(core.Pause{}, "Paused.") },
	)
}

func (m *model) cancelRun() {
	m.confirm(
		"Cancel the run?",
		"It ends here. What is merged stays on "+m.run.Branch+".",
		func() { m.command(core.Cancel{}, "Cancelled.") },
	)
}

func (m *model) askRevision() {
	d := m.ask("Revise the result", "Almost right, but change this…", "revise", nil)
	d.choices = []string{"plan the change", "merge my branch into the run, with this as advice"}
	d.submit = func(text string, choice int) { m.revise(api.ReviseRequest{Text: text, Merge: choice == 1}, func() {}) }
}

func (m *model) revise(req api.ReviseRequest, then func()) {
	req.Run = string(m.run.Trace)
	call(m, api.Revise, req, func(core.Status) {
		then()
		m.goTo(onOverview)
		m.focus = inPanes
		m.tell("The run goes on.")
	})
}

func (m *model) apply() {
	about := fmt.Sprintf("This merges %s into the branch that you have checked out: %s.", m.run.Branch, m.progress())
	if flags := m.digest.flags; len(flags) > 0 {
		about += " The run is flagged " + joined(flags) + "."
	}
	m.confirm("Apply the result?", about, func() {
		call(m, api.Apply, api.RunRequest{Run: string(m.run.Trace)}, func(a api.Applied) {
			said := fmt.Sprintf("Applied %d of %s; your branch is at %.10s.", a.Merged, draw.Count(a.Tasks, "task"), a.Head)
			if a.Already {
				said = "Your branch already has it."
			} else if len(a.Uncommitted) > 0 {
				said += " These are changed on disk only, since you have uncommitted edits in them: " + joined(a.Uncommitted) + "."
			}
			m.warn(said)
		})
	})
	m.dialog.refused = m.offerToFit
}

// offerToFit follows an apply that did not fit with the revision that mends it.
func (m *model) offerToFit(err error) {
	if _, misfit := errors.AsType[api.ApplyConflictError](err); !misfit || !m.run.State.Ended() {
		return
	}
	m.askRevision()
	d := m.dialog
	d.title, d.problem = "Revise the result so that it fits, then apply again", err.Error()
	if !m.run.Base.Dirty {
		d.choice = 1
		d.input.SetValue("Keep both changes.")
	}
}
