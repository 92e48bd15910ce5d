package view

import (
	"fmt"
	"slices"

	"github.com/muster/muster/runtime/core"
)

// History holds a run's events. It indexes what a [Run] no longer shows, such as the checks that have ended. In a
// replay it includes events after the moment in view, so some of its methods take that moment's seq.
type History struct {
	Events []core.Event

	checks map[core.JobID]*PastCheck
	// tasks holds the history of each task. The empty id stands for the run itself.
	tasks     map[core.TaskID]*taskHistory
	agents    map[core.AgentID]*agentHistory
	checkLogs map[core.ArtifactID]bool // These artifacts are the output of checks.
	answers   map[core.ItemID]core.Seq // This is the event that answered each item.
	waiting   bool                     // It is the person's turn in a conversation.
	stopped   bool                     // The run is paused or has ended.
}

type taskHistory struct {
	notable     []core.Seq // These are the task's main events.
	checks      []*PastCheck
	artifacts   []core.ArtifactID
	activity    activityLog
	executor    core.AgentID // executor is the task's newest executor.
	earlyAsides []Aside      // These messages were sent before the task had an executor.
}

type agentHistory struct {
	label, fullName string // See [Agent.Label] and [History.FullName].
	dir             string // dir is the folder in which the agent worked.
	asides          []Aside
	inTurn          bool
	// queued are the messages of a conversation that came during a turn, and that the agent has not been sent yet.
	queued []string
}

// CheckOutcome is how a check ended.
type CheckOutcome int

// These are the outcomes of a check. CheckDropped means that the log has no result for the check, either because it
// is still running or because it was given up.
const (
	CheckDropped CheckOutcome = iota
	CheckPassed
	CheckFailed
)

// PastCheck is a check that has started.
type PastCheck struct {
	Check
	Started core.Seq
	Outcome CheckOutcome
}

// NewHistory returns a history with no events.
func NewHistory() *History {
	return &History{
		checks:    map[core.JobID]*PastCheck{},
		tasks:     map[core.TaskID]*taskHistory{},
		agents:    map[core.AgentID]*agentHistory{},
		checkLogs: map[core.ArtifactID]bool{},
		answers:   map[core.ItemID]core.Seq{},
	}
}

// entry returns a map's entry, and adds an empty one if there is none.
func entry[K comparable, V any](entries map[K]*V, key K) *V {
	if entries[key] == nil {
		entries[key] = new(V)
	}
	return entries[key]
}

// Last is the seq of the newest event.
func (h *History) Last() core.Seq { return core.Seq(len(h.Events)) }

// Stopped reports whether the events leave the run paused, ended or waiting for the person's next message.
func (h *History) Stopped() bool { return h.stopped || h.waiting }

// Until returns the events up to and including seq.
func (h *History) Until(seq core.Seq) []core.Event { return h.Events[:min(seq, h.Last())] }

// Add appends the next event.
func (h *History) Add(e core.Event) {
	h.Events = append(h.Events, e)
	task := entry(h.tasks, e.Task)
	if e.Notable() {
		task.notable = append(task.notable, h.Last())
	}
	task.activity.add(e)
	h.addAsides(e)
	switch fact := e.Data.(type) {
	case core.RunPaused, core.RunEnded:
		h.stopped = true
	case core.RunResumed, core.RunRevised:
		h.stopped = false
	case core.StateChanged:
		h.waiting = fact.State == core.Waiting
	case core.AgentStarted:
		entry(h.agents, e.Agent).dir = fact.Dir
	case core.ArtifactStored:
		task.artifacts = append(task.artifacts, fact.ID)
	case core.ItemAnswered:
		h.answers[fact.Item] = h.Last()
	case core.JobStarted:
		if job := core.Job(fact); job.RunsCommands() {
			h.checks[fact.ID] = &PastCheck{Check: checkOf(job), Started: e.Seq}
			task.checks = append(task.checks, h.checks[fact.ID])
		}
	case core.JobEnded:
		h.endCheck(fact)
	}
}

func (h *History) endCheck(end core.JobEnded) {
	check := h.checks[end.Job]
	if check == nil { // The job was not a check.
		return
	}
	check.Outcome = CheckPassed
	if end.Error != "" {
		check.Outcome = CheckFailed
	}
	for _, result := range end.Checks {
		if !result.Passed {
			check.Outcome = CheckFailed
		}
		if result.Log != nil {
			h.checkLogs[result.Log.ID] = true
		}
	}
}

// Check returns the check with this id, or nil.
func (h *History) Check(id core.JobID) *PastCheck { return h.checks[id] }

// Checks returns a task's checks that had started by a moment.
func (h *History) Checks(task core.TaskID, until core.Seq) []*PastCheck {
	checks := entry(h.tasks, task).checks
	firstLater := slices.IndexFunc(checks, func(c *PastCheck) bool { return c.Started > until })
	if firstLater >= 0 {
		return checks[:firstLater]
	}
	return checks
}

// Notable returns the main events of a task, up to and including the event until.
func (h *History) Notable(task core.TaskID, until core.Seq) []core.Event {
	var events []core.Event
	for _, seq := range entry(h.tasks, task).notable {
		if seq <= until {
			events = append(events, h.Events[seq-1])
		}
	}
	return events
}

// Artifacts are those that a task's agents have stored.
func (h *History) Artifacts(task core.TaskID) []core.ArtifactID {
	return entry(h.tasks, task).artifacts
}

// IsCheckLog reports whether an artifact is what a check printed.
func (h *History) IsCheckLog(id core.ArtifactID) bool { return h.checkLogs[id] }

// Dir is the folder in which an agent worked.
func (h *History) Dir(agent core.AgentID) string { return entry(h.agents, agent).dir }

// Outcome says what became of an inbox item that is no longer open.
func (h *History) Outcome(item core.ItemID) string {
	seq, answered := h.answers[item]
	if !answered {
		return "no longer needed"
	}
	e := h.Events[seq-1]
	return fmt.Sprintf("%s, by %s", e.Data.(core.ItemAnswered).Option, e.Actor.Name())
}

// ForkedFrom names the moment that the run was forked from. It is empty for a run that is not a fork.
func (h *History) ForkedFrom() string {
	if len(h.Events) == 0 {
		return ""
	}
	if started, _ := h.Events[0].Data.(core.RunStarted); started.Fork != nil {
		return started.Fork.Origin()
	}
	return ""
}

// Describe is like [core.Event.Describe], but names the agent that starts an attempt by its label.
func (h *History) Describe(e core.Event) string {
	if fact, ok := e.Data.(core.AttemptStarted); ok {
		return fmt.Sprintf("attempt %d, by %s", fact.Attempt, h.ActorName(core.Actor(e.Agent)))
	}
	return e.Describe()
}

// ActorName returns a person's name, an agent's label, or "muster".
func (h *History) ActorName(actor core.Actor) string {
	if agent := h.agents[core.AgentID(actor)]; agent != nil && agent.label != "" {
		return agent.label
	}
	return actor.Name()
}

// IsDecision reports whether an event is a decision by a person, a reviewer or the rules.
func IsDecision(e core.Event) bool {
	switch e.Data.(type) {
	case core.ItemOpened, core.ItemAnswered, core.PlanApproved, core.ReviewSubmitted, core.TaskRejected,
		core.TaskMerged, core.FinalFailed, core.RunEnded:
		return true
	}
	return false
}
