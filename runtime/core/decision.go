package core

import (
	"cmp"
	"fmt"
	"time"
)

// Decide carries out a command and everything that follows from it.
//
// The events are already applied when it returns. They must be stored even if there is also an error, because a
// refusal can be worth recording. If they cannot be stored, the run must be rebuilt from its log.
func (r *Run) Decide(in Input) ([]Event, Reply, error) {
	actor := cmp.Or(in.Actor, Actor(in.Agent), Muster)
	caller := r.Agent(in.Agent)
	if in.Agent != "" && caller == nil {
		return nil, Reply{}, fmt.Errorf("%s has no assignment in this run: end your turn", in.Agent)
	}
	d := idleRules.Get().(*rules)
	d.run, d.now, d.actor, d.caller = r, in.Time, actor, caller
	err := in.Command.decide(d)
	if len(d.events) > 0 {
		d.advance()
	}
	events, reply := d.finish()
	idleRules.Put(d)
	return events, reply, err
}

// finish returns what has been decided, and empties the decision for the next command. It keeps the room for events.
func (d *decision) finish() ([]Event, Reply) {
	events := append([]Event(nil), d.events...)
	reply := d.reply
	clear(d.events)
	*d = decision{events: d.events[:0], afterEmit: d.afterEmit}
	return events, reply
}

// decision is one call of Decide. It says who gave the command, and collects the events that the rules emit. It is
// not related to [Decision], which is something that a person has said.
type decision struct {
	// run is for reading. A rule changes it only by emitting an event.
	run *Run
	now time.Time
	// actor is who gave the command. A rule sets it to Muster if the command only asks, and muster decides.
	actor Actor
	// caller is the agent that gave the command, or that a worker's result is about. It is nil for any other command,
	// such as a person's or the result of a job.
	caller *Agent

	events []Event
	reply  Reply
	// afterEmit is called with each event once it has been applied.
	afterEmit func(Event)
}

// emit records an event and applies it at once, so the next rule sees its effect.
//
// The actor of the first event, and of every answer, is whoever gave the command. The actor of the others is muster.
func (d *decision) emit(task TaskID, agent AgentID, fact Fact) {
	e := Event{
		Seq:   d.run.Seq + 1,
		Time:  d.now,
		Trace: d.run.Trace,
		Type:  facts.name(fact),
		Actor: Muster,
		Task:  task,
		Agent: agent,
		Data:  fact,
	}
	if _, isAnswer := fact.(ItemAnswered); isAnswer || len(d.events) == 0 {
		e.Actor = d.actor
	}
	d.run.apply(e)
	d.events = append(d.events, e)
	d.afterEmit(e)
}

// emitForRun emits an event about the run as a whole.
func (d *decision) emitForRun(fact Fact) { d.emit("", "", fact) }

// emitForTask emits an event about a task.
func (d *decision) emitForTask(t *Task, fact Fact) { d.emit(t.ID, "", fact) }

// emitForTaskID emits an event about the task with this id, or about the run as a whole if the id is empty.
func (d *decision) emitForTaskID(id TaskID, fact Fact) { d.emit(id, "", fact) }

// emitForAgent emits an event about an agent.
func (d *decision) emitForAgent(a *Agent, fact Fact) { d.emit(a.Task, a.ID, fact) }

// emitForCaller emits an event about the calling agent, or about the run if there is no calling agent.
func (d *decision) emitForCaller(fact Fact) {
	if d.caller == nil {
		d.emitForRun(fact)
		return
	}
	d.emitForAgent(d.caller, fact)
}

// amend records what a person said as an amendment to a task, or to the whole run if task is empty. It records nothing
// if they said nothing. The text in about names the occasion, such as "On retrying".
func (d *decision) amend(task TaskID, about, said string) {
	if said != "" {
		d.emitForTaskID(task, DecisionRecorded{Task: task, About: about, Text: said})
	}
}

// amendRun is like amend, for the whole run.
func (d *decision) amendRun(about, said string) { d.amend("", about, said) }

// requireLive returns an error if the run or the calling agent has ended.
func (d *decision) requireLive() error {
	if d.caller != nil && !d.caller.Live() {
		return fmt.Errorf("the work of %s is over: end your turn", d.caller.ID)
	}
	return requireNotEnded(d.run)
}

// requireAgent returns the calling agent. It is an error if there is none, or if requireLive fails.
func (d *decision) requireAgent() (*Agent, error) {
	if d.caller == nil {
		return nil, Invalidf("only an agent can do this")
	}
	return d.caller, d.requireLive()
}

// requireTask returns the task with this id. It is an error if there is none, or if requireLive fails.
func (d *decision) requireTask(id TaskID) (*Task, error) {
	t, err := d.run.NamedTask(id)
	if err != nil {
		return nil, err
	}
	return t, d.requireLive()
}
