package core

import (
	"cmp"
	"maps"
	"slices"
)

// This file has the commands with which a person retries or skips a task, and looks up the agent that they name for
// a retry.

// RetryTask starts a task's next attempt, or brings back a task that was abandoned. [CanRetry] says when it is refused.
type RetryTask struct {
	Task        TaskID       `json:"task"`
	Text        string       `json:"text,omitempty"`
	Attachments []Attachment `json:"attachments,omitempty"`
	// Agent names another executor, or a provider, to do the task.
	Agent string `json:"agent,omitempty"`
	// Model and Effort replace those of the agent or the provider that Agent names.
	Model  string `json:"model,omitempty"`
	Effort string `json:"effort,omitempty"`
}

func (c RetryTask) decide(d *rules) error {
	t, err := d.requireTask(c.Task)
	if err != nil {
		return err
	}
	choice, err := d.run.Settings.chooseWithModel(c.Agent, c.Model, c.Effort)
	if err != nil {
		return err
	}
	if err := CanRetry(d.run, t); err != nil {
		return err
	}
	d.halts.retryTask(t, choice)
	d.amend(t.ID, "On retrying", c.Text)
	d.attachToRun(c.Attachments)
	return nil
}

// TaskRetried records that a task's limits are reset, and who is to do the task.
type TaskRetried struct {
	Agent   string   `json:"agent,omitempty"`
	Backend *Backend `json:"backend,omitempty"`
}

func (f TaskRetried) apply(r *Run, e Event) {
	t := r.Task(e.Task)
	t.resetLimits()
	if f.Agent != "" {
		t.Agent, t.Backend = f.Agent, nil
	}
	// The event has a backend even if the person named only an executor. A backend on the task overrides the
	// executor's profile, even the profile's Escalated backend, so it is stored only if it differs from the profile's.
	if f.Backend != nil {
		isProfilesOwn := f.Agent != "" && f.Backend.same(r.Settings.Profiles[f.Agent].Backend)
		if !isProfilesOwn {
			t.Backend = f.Backend
		}
	}
	if t.Stage.abandoned() {
		t.Held = false
		r.setStage(t, TaskPending)
	}
}

// SkipTask abandons a task and every task that depends on it.
type SkipTask struct {
	Task TaskID `json:"task"`
}

func (c SkipTask) decide(d *rules) error {
	t, err := d.requireTask(c.Task)
	if err != nil {
		return err
	}
	if t.Stage.abandoned() {
		return nil
	}
	if err := CanSkip(d.run, t); err != nil {
		return err
	}
	d.halts.skip(t)
	return nil
}

func (h *haltRules) skip(t *Task) { h.tasks.abandon(t, TaskSkipped, "a person skipped it") }

// retryTask resets a task's limits. A task in progress gets a new attempt at once, and any other waits to be started.
func (h *haltRules) retryTask(t *Task, choice agentChoice) {
	h.emitForTask(t, TaskRetried{Agent: choice.executor, Backend: choice.backend})
	if !t.Stage.active() {
		// The task starts anew, so any of its checks that no person has approved must be asked about again.
		h.permissions.askAboutChecks(t)
		return
	}
	h.inbox.withdraw(attemptItems(h.run, t).ofKind(HaltItem))
	if a := t.Executor(); a != nil {
		h.agents.cancelTurn(a)
		h.emitForAgent(a, AgentResumed{Backend: a.Backend})
	}
	h.attempts.rework(t)
}

// agentChoice is the executor or the backend that a person has picked to continue with. Its zero value changes nothing.
type agentChoice struct {
	executor string
	backend  *Backend
}

// chooseWithModel is like choose, but replaces the model and the effort, unless they are empty.
func (s Settings) chooseWithModel(typed, model, effort string) (agentChoice, error) {
	choice, err := s.choose(typed)
	if err != nil || (model == "" && effort == "") {
		return choice, err
	}
	if choice.backend == nil {
		return choice, Invalidf("a model or an effort belongs to a provider: also name the agent or the provider")
	}
	backend := *choice.backend
	if model != "" && model != backend.Model {
		backend = Backend{Provider: backend.Provider, Model: model} // The tier's price and effort were another model's.
	}
	backend.Effort = cmp.Or(effort, backend.Effort)
	choice.backend = &backend
	return choice, nil
}

// choose looks up the name of an agent or a provider, as a person typed it. The name may be empty.
func (s Settings) choose(typed string) (agentChoice, error) {
	name := typed
	if _, isProvider := s.Providers[name]; !isProvider {
		name = CanonicalName(name)
	}
	if profile, ok := s.Profiles[name]; ok {
		choice := agentChoice{backend: &profile.Backend}
		if profile.Role.Writes() {
			choice.executor = name
		}
		return choice, nil
	}
	if _, ok := s.Providers[name]; ok {
		return agentChoice{backend: &Backend{Provider: name}}, nil
	}
	if name == "" {
		return agentChoice{}, nil
	}
	agents := commaList(slices.Sorted(maps.Keys(s.Profiles)))
	providers := commaList(slices.Sorted(maps.Keys(s.Providers)))
	return agentChoice{}, Invalidf("%q is neither an agent (%s) nor a provider (%s)", typed, agents, providers)
}
