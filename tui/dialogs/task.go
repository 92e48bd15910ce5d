// Package dialogs has the dialogs that start a run or give it a command. Many of them are opened by more than one
// screen.
package dialogs

import (
	"cmp"
	"slices"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/view"
	"github.com/muster/muster/tui/label"
	"github.com/muster/muster/tui/ui"
	"github.com/muster/muster/tui/watch"
)

// Delivery says when a message reaches an agent. Its values are the indexes of the choices in the dialog [Message].
type Delivery int

// The times of delivery.
const (
	Queued       Delivery = iota // The agent gets the message as soon as that is possible without stopping its turn.
	Interrupting                 // The agent's turn is cut short.
)

// Message asks for a message to an agent, a task or the planner. The delivery is the choice that is picked at first. If
// the recipient's plan is waiting for approval and the delivery is Queued, it opens the dialog of askAboutPlan instead.
func Message(host *ui.Host, run *watch.Run, to string, delivery Delivery) {
	name := run.History.FullName(core.AgentID(to))
	agent := run.Agent(core.AgentID(to))
	if task := run.Task(core.TaskID(to)); task != nil {
		agent = run.Agent(task.Executor)
	}
	if item := planOf(run, agent); item != nil && delivery == Queued {
		askAboutPlan(host, run, item)
		return
	}
	dialog := Compose(host, run, "Message to "+name, "What should it know, or do differently?", "send")
	dialog.Required = true
	when := dialog.AddChoice("when its turn ends", "now, cutting its turn short")
	if agent != nil {
		dialog.TakeCommandsOf(agent.ID)
		if agent.Steers {
			when.Choices[Queued] = "into its turn"
		}
	}
	when.Chosen = int(delivery)
	dialog.Submit = func(text string) {
		req := api.SayRequest{To: to, Text: text, Now: Delivery(when.Chosen) == Interrupting}
		dialog.sender("Sent to "+name+".").say(host, run, req)
	}
	dialog.Show()
}

// planOf returns the inbox item in which an agent's plan waits for approval, if the agent can be asked about it.
// Otherwise it returns nil. The agent may be nil.
func planOf(run *watch.Run, agent *view.Agent) *view.Item {
	if agent == nil {
		return nil
	}
	for i, item := range run.Inbox {
		if item.Kind == core.PlanItem && item.CanAsk && item.AgentToAsk == agent.ID {
			return &run.Inbox[i]
		}
	}
	return nil
}

// askAboutPlan is the message box for a planner whose plan waits. The text is a question unless the person says
// otherwise, so that it does not amend the goal by accident.
func askAboutPlan(host *ui.Host, run *watch.Run, item *view.Item) {
	dialog := Compose(host, run, "Message about the plan", "What do you want to know?", "send")
	dialog.Required = true
	dialog.TakeCommandsOf(item.AgentToAsk)
	what := dialog.AddChoice("ask, and change nothing", "add this to the goal")
	const addToGoal = 1 // This is an index in the choices.
	id, agent := item.ID, item.AgentToAsk
	dialog.Submit = func(text string) {
		if what.Chosen == addToGoal {
			dialog.sender("Sent to the planner.").say(host, run, api.SayRequest{To: string(agent), Text: text})
			return
		}
		dialog.sender("Asked. The plan still waits for you.").Do(host, run, core.AskAgent{Item: id, Text: text})
	}
	dialog.Show()
}

// installedProviders are the run's providers, without those that are known not to be installed.
func installedProviders(run *watch.Run) []string {
	return slices.DeleteFunc(slices.Clone(run.Providers), func(name string) bool {
		missing := func(provider api.Provider) bool { return provider.Name == name && !provider.Installed }
		return slices.ContainsFunc(run.Repo.Ready.Providers, missing)
	})
}

// Retry describes the dialog that asks how to make another attempt.
type Retry struct {
	Title string
	// The dialog offers the configured agents that have this Role, if there is more than one. Last is the agent that
	// made the last attempt. Either may be empty.
	Role core.Role
	Last core.AgentID
	// SameAgent says that no other agent, provider or model can be chosen.
	SameAgent bool
	// Submit is required. It is given a command with the advice and the choices, but with no task, and the paths of the
	// files to attach.
	Submit func(retry core.RetryTask, paths []string)
}

// Ask opens the dialog.
func (r Retry) Ask(host *ui.Host, run *watch.Run) {
	dialog := Compose(host, run, r.Title, "Advice for the next attempt (optional)", "retry")
	// Each choice of the provider setting stands for the candidate at the same index. The first changes nothing.
	type candidate struct {
		name     string // name is that of a configured agent or of a provider.
		provider string
	}
	candidates := []candidate{{provider: mainProvider(run)}}
	if last := run.Agent(r.Last); last != nil {
		candidates[0].provider = last.Backend.Provider
	}
	var labels []string
	peers := slices.DeleteFunc(slices.Clone(run.Profiles), func(p view.Profile) bool { return p.Role != r.Role })
	if len(peers) > 1 { // A role's only agent is the one that has just tried.
		for _, peer := range peers {
			candidates = append(candidates, candidate{name: peer.Name, provider: peer.Backend.Provider})
			labels = append(labels, label.Profile(run.Run, peer.Name))
		}
	}
	for _, name := range installedProviders(run) {
		candidates = append(candidates, candidate{name: name, provider: name})
		labels = append(labels, name)
	}
	// The labels are not names of providers, so the picker's chosenProvider is replaced, and it needs no default
	// provider.
	models := newModelPicker(host, run.Repo, labels, nil, "as before")
	models.provider.Name = "agent or provider"
	models.chosenProvider = func() string { return candidates[models.provider.Chosen].provider }
	if !r.SameAgent {
		dialog.Settings = models.settings()
	}
	dialog.Submit = func(text string) {
		chosen := candidates[models.provider.Chosen]
		retry := core.RetryTask{Text: text, Agent: chosen.name, Model: models.model.Value(), Effort: models.effort.Value()}
		if retry.Model != "" || retry.Effort != "" { // The core applies these to what retry.Agent names.
			retry.Agent = cmp.Or(chosen.name, chosen.provider)
		}
		r.Submit(retry, dialog.Attached())
	}
	dialog.Show()
}

// RetryTask asks how to start a task's next attempt.
func RetryTask(host *ui.Host, run *watch.Run, task *view.Task) {
	dialog := Retry{Title: "Retry or reassign " + string(task.ID), Role: core.Executor, Last: task.Executor}
	dialog.Submit = func(retry core.RetryTask, paths []string) {
		retry.Task = task.ID
		done := func(core.Status) { host.ShowNotice("Retrying " + string(task.ID) + ".") }
		Sender{Paths: paths, Done: done}.Do(host, run, retry)
	}
	dialog.Ask(host, run)
}

// ConfirmSkip asks whether to skip a task.
func ConfirmSkip(host *ui.Host, task core.TaskID, yes func()) {
	host.Confirm("Skip "+string(task)+"?", "The tasks that depend on it are skipped too. Its work is kept.", yes)
}

// SkipTask skips a task, once the person has confirmed that.
func SkipTask(host *ui.Host, run *watch.Run, task core.TaskID) {
	ConfirmSkip(host, task, func() { run.Command(core.SkipTask{Task: task}, "Skipped "+string(task)+".") })
}
