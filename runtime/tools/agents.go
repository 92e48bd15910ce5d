package tools

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"

	"github.com/muster/muster/runtime/core"
)

func listAgents(c *call, request pageRequest) (string, error) {
	return c.pageOfLines("agents", request.Offset, func(r *core.Run) (lines []string) {
		for _, a := range r.Agents {
			lines = append(lines, fmt.Sprintf("%s (%s): role=%s task=%s parent=%s provider=%s turns=%d",
				a.ID, stateOf(a), a.Role, cmp.Or(a.Task, "-"), cmp.Or(a.Parent, "-"), a.Backend.Provider, a.Turns))
		}
		return lines
	})
}

// stateOf returns the word for an agent's state in the result of list_agents.
func stateOf(a *core.Agent) string {
	switch {
	case !a.Live():
		return "ended"
	case a.Halted():
		return "halted"
	case a.Working():
		return "working"
	}
	return "waiting"
}

type conversationRequest struct {
	Agent core.AgentID `json:"agent_id"`
	pageRequest
}

func readConversation(c *call, request conversationRequest) (string, error) {
	err := c.view(func(r *core.Run) error {
		if r.Agent(request.Agent) == nil {
			return core.Invalidf("run %s has no agent %q: list_agents gives the ids", r.Trace.Short(), request.Agent)
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	return c.pages.page("conversation "+string(request.Agent), request.Offset, func(w io.Writer) error {
		return c.backend.Conversation(w, c.Trace, request.Agent)
	})
}

// message is a [core.SendMessage] with descriptions of its fields for a model.
type message struct {
	To          string          `json:"to" jsonschema:"An agent's or task's id, or planner."`
	Type        string          `json:"type" jsonschema:"Any word."`
	Payload     json.RawMessage `json:"payload"`
	RequiresAck bool            `json:"requires_ack,omitempty"`
}

func sendMessage(c *call, m message) (string, error) {
	reply, err := c.do(core.SendMessage(m))
	if err != nil {
		return "", err
	}
	next := "Go on; nothing waits for it."
	if m.RequiresAck {
		next = "Go on, or end your turn to wait for a reply."
	}
	return c.withAdvice(fmt.Sprintf("Message %s is sent.", reply.ID), next), nil
}
