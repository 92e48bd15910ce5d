package core

import (
	"encoding/json"
	"time"
)

// Command asks a run for a change, or tells it the result of an effect.
type Command interface {
	// decide checks the command against the state, and emits the events that follow directly from it.
	decide(d *rules) error
}

// commands gives each command its name in JSON. A command that is not listed cannot be sent by a client or by a remote
// worker. Start, Revise and RunApplied are such commands, which the daemon builds itself.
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
	"move":      MoveProvider{},
	"ask_agent": AskAgent{},
	"hand_back": HandBack{},

	// From a person in a conversation.
	"interrupt":       Interrupt{},
	"unqueue":         Unqueue{},
	"mark_read":       MarkRead{},
	"go_back":         GoBack{},
	"switch_provider": SwitchProvider{},
	"submit_chat":     SubmitChat{},
	"plan_chat":       PlanChat{},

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
	"ask_permission":   AskPermission{},
	"stir":             AgentActive{},
	"agent_started":    AgentStarted{},
	"agent_spent":      AgentSpent{},
	"quota":            QuotaReported{},
	"turn_ended":       TurnEnded{},
	"job_ended":        JobEnded{},
	"commands_offered": CommandsOffered{},
	"steering_ended":   SteeringEnded{},
})

// Input is a command with who gave it and when. It can be sent to another process as JSON.
type Input struct {
	Time time.Time `json:"time,omitzero"`
	// Actor is who gave the command. If it is empty, that is Agent, or else muster itself.
	Actor Actor `json:"actor,omitempty"`
	// Agent is the agent that gives the command, or that a worker's result is about.
	Agent   AgentID `json:"agent,omitempty"`
	Command Command `json:"command"`
}

// plainInput is an Input without its JSON methods, which would otherwise call themselves.
type plainInput Input

// MarshalJSON adds the command's name.
func (in Input) MarshalJSON() ([]byte, error) {
	wire := struct {
		plainInput
		Type string `json:"type"`
	}{plainInput: plainInput(in), Type: commands.name(in.Command)}
	return json.Marshal(wire)
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (in *Input) UnmarshalJSON(data []byte) (err error) {
	// The field Command hides that of plainInput, so the command stays undecoded until its type is known.
	wire := struct {
		*plainInput
		Type    string          `json:"type"`
		Command json.RawMessage `json:"command"`
	}{plainInput: (*plainInput)(in)}
	err = json.Unmarshal(data, &wire)
	if err != nil {
		return err
	}
	readCommand := func(command any) error { return json.Unmarshal(wire.Command, command) }
	in.Command, err = commands.decode(wire.Type, readCommand)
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
