package acp

import "testing"

// newFakeSessionWith returns an agent that was launched and initialized as given, with a session opened for setup.
func newFakeSessionWith(t *testing.T, launch Launch, initializeResult string, setup Setup) *fakeAgent {
	agent := initializeFake(t, launch, &recorder{}, initializeResult)
	open := agent.open(setup)
	agent.reply(agent.expect("session/new"), `{"sessionId":"s"}`)
	_, err := open()
	must(t, err)
	return agent
}

// steer has the client send a message into the turn in progress. The function that it returns waits for the result, and
// reports whether the agent took the message.
func (a *fakeAgent) steer(text string) func() (bool, error) {
	return inBackground(func() (bool, error) { return a.conn.Steer(a.t.Context(), text) })
}

func TestSteeringByRequest(t *testing.T) {
	agent := newFakeSessionWith(t, Launch{}, `{"protocolVersion":1,"_meta":{"steering":{"supported":true}}}`,
		Setup{Dir: "/repo"})
	if taken, _ := agent.steer("too early")(); taken {
		t.Error("an idle agent was steered")
	}
	prompt, turn := agent.prompt(t.Context())
	for outcome, want := range map[string]bool{"injected": true, "promptRequired": false} {
		steered := agent.steer("left")
		request := agent.expect(steeringRequest)
		agent.reply(request, `{"outcome":"`+outcome+`"}`)
		taken, err := steered()
		must(t, err)
		sent := request.Get("params.[prompt.0.text,_meta.steering.idleBehavior]").Raw
		if taken != want || sent != `["left","promptRequired"]` {
			t.Errorf("%s gave %t, want %t, after sending %s", outcome, taken, want, request.Raw)
		}
	}
	agent.reply(prompt, `{"stopReason":"end_turn"}`)
	_, err := turn()
	must(t, err)
}

func TestSteeringByPoll(t *testing.T) {
	agent := newFakeSessionWith(t, Launch{quirks: quirks{pollsForSteering: true}}, defaultInitializeResult,
		Setup{Dir: "/repo"})
	prompt, turn := agent.prompt(t.Context())
	steered := agent.steer("left")
	eventually(t, "the agent gets the message", func() bool {
		return agent.ask(qwenSteeringPoll, `{}`).Get("result.items.0.content.0.text").Str == "left"
	})
	if taken, _ := steered(); !taken {
		t.Error("a message that the agent took is reported as not taken")
	}
	steered = agent.steer("too late")
	agent.reply(prompt, `{"stopReason":"end_turn"}`)
	_, err := turn()
	must(t, err)
	taken, _ := steered()
	waiting := agent.ask(qwenSteeringPoll, `{}`).Get("result.items").Raw
	if taken || waiting != "[]" {
		t.Error("a message outlived its turn")
	}
}
