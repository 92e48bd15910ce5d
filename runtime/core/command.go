package core

import (
	"cmp"
	"encoding/json"
	"fmt"
	"time"
)

// Command asks a run for a change, or tells it the result of an effect.
type Command interface {
	decide(d *decision) error
}

var commands = newRegistry(map[string]Command{
	// From a person.
	"answer":    Answer{},
	"steer":     Steer{},
	"pause":     Pause{},
	"resume":    Resume{},
	"cancel":    Cancel{},
	"retry":     RetryTask{},
	"skip":      SkipTask{},
	"take_over": TakeOver{},
	"hand_back": HandBack{},

	// From an agent's tools.
	"ask_human":      AskHuman{},
	"submit_plan":    SubmitPlan{},
	"create_task":    CreateTask{},
	"update_task":    UpdateTask{},
	"cancel_task":    CancelTask{},
	"delegate":       Delegate{},
	"subscribe":      Subscribe{},
	"unsubscribe":    Unsubscribe{},
	"report":         Report{},
	"request_scope":  RequestScope{},
	"review":         Review{},
	"send_message":   SendMessage{},
	"write_note":     WriteNote{},
	"remember":       Remember{},
	"store_artifact": ArtifactStored{},

	// From a worker.
	"ask_permission": AskPermission{},
	"stir":           AgentActive{},
	"agent_started":  AgentStarted{},
	"agent_spent":    AgentSpent{},
	"turn_ended":     TurnEnded{},
	"job_ended":      JobEnded{},
})

// Input is a command with who gave it and when. It can cross a wire as JSON.
type Input struct {
	Time  time.Time `json:"time,omitzero"`
	Actor Actor     `json:"actor,omitempty"` // empty: the agent, or else muster
	// Agent is the agent that gives the command, or that a worker's result is about.
	Agent   AgentID `json:"agent,omitempty"`
	Command Command `json:"command"`
}

type plainInput Input

// MarshalJSON adds the command's name.
func (in Input) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		plainInput
		Type string `json:"type"`
	}{plainInput(in), commands.name(in.Command)})
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (in *Input) UnmarshalJSON(data []byte) (err error) {
	wire := struct {
		*plainInput
		Type    string          `json:"type"`
		Command json.RawMessage `json:"command"`
	}{plainInput: (*plainInput)(in)}
	if err := json.Unmarshal(data, &wire); err != nil {
		return err
	}
	in.Command, err = commands.decode(wire.Type, wire.Command)
	return err
}

// Reply is what a command gives back at once.
type Reply struct {
	// ID names what the command made: a message or a subscription.
	ID string `json:"id,omitempty"`
	// Item is the inbox item that the command now waits on.
	Item ItemID `json:"item,omitempty"`
	// Granted says that a permission was given with no person asked.
	Granted bool `json:"granted,omitempty"`
}

// Decide carries out a command and all that follows from it. The events are
// already applied when it returns, and must be stored even beside an error: a
// refusal can be worth recording. If they cannot be stored, the run must be
// folded again from the log.
func (r *Run) Decide(in Input) ([]Event, Reply, error) {
	d := &decision{Run: r, now: in.Time, actor: cmp.Or(in.Actor, Actor(in.Agent), Muster), caller: r.Agent(in.Agent)}
	if in.Agent != "" && d.caller == nil {
		return nil, Reply{}, fmt.Errorf("%s has no assignment in this run: end your turn", in.Agent)
	}
	err := in.Command.decide(d)
	if len(d.events) > 0 {
		d.advance()
	}
	return d.events, d.reply, err
}

// decision is one call of Decide in progress.
type decision struct {
	*Run
	now    time.Time
	actor  Actor
	caller *Agent // nil for a person
	events []Event
	reply  Reply
}

// emit records a fact and applies it. The first event is the caller's act, as is
// every answer; the rest follow from the rules.
func (d *decision) emit(t TaskID, a AgentID, f Fact) {
	e := Event{Seq: d.Seq + 1, Time: d.now, Trace: d.Trace, Type: facts.name(f), Actor: Muster, Task: t, Agent: a, Data: f}
	if _, answers := f.(ItemAnswered); answers || len(d.events) == 0 {
		e.Actor = d.actor
	}
	d.apply(e)
	d.events = append(d.events, e)
	d.publish(e)
}

func (d *decision) onRun(f Fact)             { d.emit("", "", f) }
func (d *decision) onTask(t *Task, f Fact)   { d.emit(t.ID, "", f) }
func (d *decision) onAgent(a *Agent, f Fact) { d.emit(a.Task, a.ID, f) }

// onCaller records a fact about whoever gave the command.
func (d *decision) onCaller(f Fact) {
	if d.caller == nil {
		d.onRun(f)
		return
	}
	d.onAgent(d.caller, f)
}

// open refuses a command that needs the run, and the calling agent, to be live.
func (d *decision) open() error {
	switch {
	case d.caller != nil && !d.caller.Live():
		return fmt.Errorf("the work of %s is over: end your turn", d.caller.ID)
	case d.State.Ended():
		return fmt.Errorf("run %s is %s; `muster revise` reopens it", d.Trace.Short(), d.State)
	}
	return nil
}

// agent returns the calling agent, for commands that make no sense from a person.
func (d *decision) agent() (*Agent, error) {
	if d.caller == nil {
		return nil, Invalidf("only an agent can do this")
	}
	return d.caller, d.open()
}

// task finds a task of a live run.
func (d *decision) task(id TaskID) (*Task, error) {
	t, err := d.NamedTask(id)
	if err != nil {
		return nil, err
	}
	return t, d.open()
}
