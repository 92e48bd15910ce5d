// Package dialogs has the dialogs that start a run or give it a command. Several screens open each of them.
package dialogs

import (
	"slices"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/tui/label"
	"github.com/muster/muster/tui/ui"
	"github.com/muster/muster/tui/watch"
)

// Message asks for a message to an agent, a task or the planner.
func Message(host *ui.Host, run *watch.Run, to string, now bool) {
	name, agent := run.History.FullName(core.AgentID(to)), run.Agent(core.AgentID(to))
	if task := run.Task(core.TaskID(to)); task != nil {
		agent = run.Agent(task.Executor)
	}
	dialog := Compose(host, run, "Message to "+name, "What should it know, or do differently?", "send")
	dialog.Required = true
	when := dialog.Offer("when its turn ends", "now, cutting its turn short")
	if agent != nil {
		dialog.CompleteCommands(agent.ID)
		if agent.Steers {
			when.Choices[0] = "into its turn"
		}
	}
	if now {
		when.Chosen = 1
	}
	dialog.SendWithFiles(func(text string) func([]api.File) (core.Status, error) {
		return sayRequest(host, run, api.SayRequest{To: to, Text: text, Now: when.Chosen == 1})
	}, func(core.Status) { host.Tell("Sent to " + name + ".") })
	dialog.Show()
}

// installedProviders are the run's providers, without those that are known not to be installed.
func installedProviders(run *watch.Run) []string {
	return slices.DeleteFunc(slices.Clone(run.Providers), func(name string) bool {
		missing := func(provider api.Provider) bool { return provider.Name == name && !provider.Installed }
		return slices.ContainsFunc(run.Repo.Ready.Providers, missing)
	})
}

// Retry asks for advice on another try. With a role, it also offers that role's other agents and the other providers.
func Retry(
	host *ui.Host,
	run *watch.Run,
	title string,
	reassign bool,
	role core.Role,
	submit func(text, agent string),
) {
	dialog := Compose(host, run, title, "Advice for the next attempt (optional)", "retry")
	names, who := []string{""}, &ui.Setting{Choices: []string{"as before"}}
	var peers []string
	for _, profile := range run.Profiles {
		if profile.Role == role {
			peers = append(peers, profile.Name)
		}
	}
	if len(peers) > 1 { // A role's only agent is the one that has just tried.
		for _, name := range peers {
			names, who.Choices = append(names, name), append(who.Choices, label.Profile(run.Run, name))
		}
	}
	for _, name := range installedProviders(run) {
		names, who.Choices = append(names, name), append(who.Choices, "on "+name)
	}
	if reassign {
		dialog.Settings = []*ui.Setting{who}
	}
	dialog.Submit = func(text string) { submit(text, names[who.Chosen]) }
	dialog.Show()
}

// RetryTask asks how to start a task's next attempt.
func RetryTask(host *ui.Host, run *watch.Run, task core.TaskID) {
	Retry(host, run, "Retry or reassign "+string(task), true, core.Executor, func(text, agent string) {
		run.Command(core.RetryTask{Task: task, Text: text, Agent: agent}, "Retrying "+string(task)+".")
	})
}

// ConfirmSkip asks whether to skip a task.
func ConfirmSkip(host *ui.Host, task core.TaskID, yes func()) {
	host.Confirm("Skip "+string(task)+"?", "The tasks that depend on it are skipped too. Its work is kept.", yes)
}

// SkipTask skips a task, once the person has confirmed that.
func SkipTask(host *ui.Host, run *watch.Run, task core.TaskID) {
	ConfirmSkip(host, task, func() { run.Command(core.SkipTask{Task: task}, "Skipped "+string(task)+".") })
}
