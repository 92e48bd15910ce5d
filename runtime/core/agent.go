package core

import (
	"slices"
	"strconv"
	"time"
)

// Agent is one conversation with a model, in one role, on at most one task.
// It may outlive several processes.
type Agent struct {
	ID      AgentID `json:"id"`
	BaseID  string  `json:"seat"` // its name and its task's number; a successor has the same
	Name    string  `json:"name"` // of its Profile
	Role    Role    `json:"role"`
	Task    TaskID  `json:"task,omitempty"`
	Parent  AgentID `json:"parent,omitempty"` // who delegated to it; for a summarizer, whom it condenses
	Backend Backend `json:"backend"`

	Created time.Time `json:"hired"`
	Ended   time.Time `json:"ended,omitzero"`

	Launch  int    `json:"launch,omitempty"`  // counts its processes
	Parked  bool   `json:"parked,omitempty"`  // it has no process until a person acts
	Lost    bool   `json:"lost,omitempty"`    // its process is new, so its next prompt is whole
	Session string `json:"session,omitempty"` // the provider's id for the conversation
	Host    string `json:"host,omitempty"`    // the worker that it runs on; empty for this machine

	Turn   *Turn    `json:"turn,omitempty"`
	Due    Reason   `json:"due,omitempty"` // a prompt that it is owed, whatever its mail
	Mail   []Mail   `json:"mail,omitempty"`
	Closed bool     `json:"closed,omitempty"` // it has made its closing call
	Report *Report  `json:"report,omitempty"`
	Passes []string `json:"passes,omitempty"` // requests allowed while it was not there to hear
	// LastMessage are how its latest turn ended: its last text, or the error.
	LastMessage string `json:"last_words,omitempty"`

	Turns          int           `json:"turns,omitempty"`
	Allowance      int           `json:"allowance,omitempty"` // turns used of limits.turns, for one with no task
	Reminders      int           `json:"reminders,omitempty"`
	Restarts       int           `json:"restarts,omitempty"`
	Backoffs       int           `json:"backoffs,omitempty"`
	Refusals       int           `json:"refusals,omitempty"`
	AssignmentTime time.Duration `json:"spell,omitempty"` // worked on the present assignment
	Worked         time.Duration `json:"worked,omitempty"`
	Waited         time.Duration `json:"waited,omitempty"` // for a person

	Usage       Usage   `json:"usage,omitzero"`
	SessionCost float64 `json:"session_cost,omitempty"` // as the provider has reported it
	Context     Window  `json:"context,omitzero"`
	Summary     string  `json:"summary,omitempty"` // of its earlier conversations

	items []*Item
}

// Live reports whether the agent still has a part in the run.
func (a *Agent) Live() bool { return a.Ended.IsZero() }

// Working reports whether the agent is in a turn that does not wait for a person.
func (a *Agent) Working() bool {
	return a.Turn != nil && (a.Turn.Cancelled || !slices.ContainsFunc(a.items, a.hears))
}

// hears reports whether the agent's present turn is held until the item is answered.
func (a *Agent) hears(item *Item) bool { return a.Turn != nil && item.Turn == a.Turn.N }

// LiveAgents are those with a part in the run, or a turn still ending, in the order hired.
func (r *Run) LiveAgents() []*Agent { return slices.Clone(r.live) }

func (b Backend) same(other Backend) bool {
	return b.Provider == other.Provider && b.Model == other.Model
}

// seat names the place of an agent on task number n, or with 0 on the run.
func seat(name string, n int) string {
	if n == 0 {
		return name
	}
	return name + "-" + strconv.Itoa(n)
}

// nextAgent is the agent that would be hired next for a seat. Its id can be
// known beforehand, which is what lets its process start early.
func (r *Run) nextAgent(name string, number int, backend Backend) *Agent {
	a := &Agent{BaseID: seat(name, number), Name: name, Role: r.Settings.Profiles[name].Role, Backend: backend}
	a.ID = AgentID(a.BaseID)
	if n := r.seats[a.BaseID]; n > 0 {
		a.ID += AgentID("+" + strconv.Itoa(n))
	}
	return a
}

// AgentCreated records a new agent.
type AgentCreated struct {
	BaseID  string  `json:"seat"`
	Name    string  `json:"name"`
	Role    Role    `json:"role"`
	Parent  AgentID `json:"parent,omitempty"`
	Backend Backend `json:"backend"`
}

func (f AgentCreated) apply(r *Run, e Event) {
	a := &Agent{
		ID:      e.Agent,
		BaseID:  f.BaseID,
		Name:    f.Name,
		Role:    f.Role,
		Task:    e.Task,
		Parent:  f.Parent,
		Backend: f.Backend,
		Created: e.Time,
	}
	r.Agents = append(r.Agents, a)
	r.indexAgent(a)
	if t := r.Task(e.Task); a.Role.Writes() {
		a.Mail, t.Mail = t.Mail, nil
	}
}

func (d *decision) startAgent(name string, t *Task, parent AgentID) *Agent {
	return d.startAgentOn(d.moved(d.Settings.Profiles[name].Backend), name, t, parent)
}

func (d *decision) startAgentOn(backend Backend, name string, t *Task, parent AgentID) *Agent {
	if t == nil {
		t = &Task{}
	}
	a := d.nextAgent(name, t.Number, backend)
	d.emit(t.ID, a.ID, AgentCreated{a.BaseID, name, a.Role, parent, backend})
	return d.Agent(a.ID)
}

// AgentStarted says that a prompt is going out to an agent's process. A worker gives it
// for a process's first prompt, which the log records, and for any prompt with a
// message to acknowledge, whose time starts then.
type AgentStarted struct {
	Launch  int    `json:"launch"`
	Session string `json:"session"`
	Dir     string `json:"dir"`
	Host    string `json:"host,omitempty"`
	// Notices name the settings that its provider could not take.
	Notices []string `json:"notices,omitempty"`
}

func (f AgentStarted) apply(r *Run, e Event) {
	a := r.Agent(e.Agent)
	if a.Session != f.Session {
		a.SessionCost = 0
	}
	a.Session, a.Host = f.Session, f.Host
	if a.Role.Writes() {
		r.Task(a.Task).Dir = f.Dir
	}
}

func (f AgentStarted) decide(d *decision) error {
	a := d.caller
	if a == nil || a.Turn == nil || a.Turn.Launch != f.Launch {
		return nil
	}
	if a.Turn.Fresh || a.Session != f.Session || a.Host != f.Host {
		d.onAgent(a, f)
	}
	d.awaitAcks(a)
	return nil
}

// AgentStopped records that an agent's process is to end. Unless it is parked, another takes its place.
type AgentStopped struct {
	Why     string `json:"why"`
	Park    bool   `json:"park,omitempty"`
	Restart bool   `json:"restart,omitempty"` // it counts toward the bound on restarts
}

func (f AgentStopped) apply(r *Run, e Event) {
	a := r.Agent(e.Agent)
	a.Launch++
	a.Parked, a.Lost = a.Parked || f.Park, a.Turns > 0
	a.Restarts += count(f.Restart)
}

func (d *decision) stop(a *Agent, f AgentStopped) {
	d.cancelTurn(a)
	d.onAgent(a, f)
}

// AgentResumed records that a parked agent goes on, with its full allowance.
type AgentResumed struct {
	Backend Backend `json:"backend"`
}

func (f AgentResumed) apply(r *Run, e Event) {
	a := r.Agent(e.Agent)
	if a.Backend.Provider != f.Backend.Provider {
		a.Session = ""
	}
	a.Backend, a.Parked = f.Backend, false
	a.Allowance, a.Reminders, a.Restarts, a.Backoffs, a.Refusals, a.AssignmentTime = 0, 0, 0, 0, 0, 0
}

// AgentEnded records that an agent's part is over.
type AgentEnded struct{}

func (AgentEnded) apply(r *Run, e Event) {
	a := r.Agent(e.Agent)
	if t := r.Task(a.Task); a.Role.Writes() {
		t.Mail = append(t.Mail, a.Mail...)
	}
	a.Ended, a.Mail, a.Due = e.Time, nil, ""
	r.Subscriptions = filter(r.Subscriptions, func(s *Subscription) bool { return s.Agent != a.ID })
	r.retire(a)
}

// endAgent ends an agent, and all that waits on it.
func (d *decision) endAgent(a *Agent) {
	if !a.Live() {
		return
	}
	d.cancelTurn(a)
	d.onAgent(a, AgentEnded{})
	d.withdraw(a.items)
	d.closeMessages(a, true)
	if helper := d.summarizerOf(a); helper != nil {
		d.endAgent(helper)
	}
}
