package acp

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/acp/failure"
)

func TestConnect(t *testing.T) {
	if got := initializeFake(
		t,
		Launch{},
		&recorder{},
		defaultInitializeResult,
	).conn.Agent(); got != (Agent{Name: "fake", Version: "7", LoadsSessions: true, SupportsHTTPServers: true}) {
		t.Errorf("got %+v, want the agent that defaultInitializeResult describes", got)
	}
	a, connected := dial(t, Launch{}, &recorder{})
	greeting := a.expect("initialize")
	if got := greeting.Get("params.clientInfo"); got.Get("name").Str != Muster || got.Get("version").Str != "(devel)" {
		t.Errorf("a build with no version introduces itself as %s", got.Raw)
	}
	a.reply(greeting, `{"protocolVersion":2}`)
	if _, err := connected(); err == nil || !strings.Contains(err.Error(), "version 2") {
		t.Errorf("another version gave %v, want an error that names the version", err)
	}
	a, connected = dial(t, Launch{}, &recorder{})
	a.send("usage: agent [flags]")
	a.out.Close()
	if _, err := connected(); !errors.Is(err, ErrEnded) ||
		!slices.Equal(updatesOfType[Noise](a.got), []Noise{"usage: agent [flags]\n"}) {
		t.Errorf("an early exit gave %v and %q, want ErrEnded and the usage line as noise",
			err, updatesOfType[Noise](a.got))
	}
}

func TestServersTakeTheFormThatTheAgentCanUse(t *testing.T) {
	servers := []Server{
		{
			Name:    Muster,
			URL:     "http://127.0.0.1:1",
			Headers: map[string]string{"Authorization": "Bearer t"},
			Command: []string{"/bin/sh"},
		},
		{Name: "web", URL: "http://127.0.0.1:2"},
	}
	for greeting, want := range map[string]string{
		defaultInitializeResult: `[{"headers":[{"name":"Authorization","value":"Bearer t"}],"name":"muster","type":"http","url":"http://127.0.0.1:1"},` +
			`{"headers":[],"name":"web","type":"http","url":"http://127.0.0.1:2"}]`,
		`{"protocolVersion":1}`: `[{"args":[],"command":"/bin/sh","env":[],"name":"muster"}]`,
	} {
		a := initializeFake(t, Launch{}, &recorder{}, greeting)
		open := a.open(Setup{Dir: "/repo", Servers: servers})
		request := a.expect("session/new")
		a.reply(request, `{"sessionId":"s"}`)
		s, err := open()
		must(t, err)
		// Each server is either sent, or left out with a notice.
		if got := request.Get("params.mcpServers"); got.Raw != want || len(got.Array())+len(s.Notices) != len(servers) {
			t.Errorf("got %s and %q, want %s", got.Raw, s.Notices, want)
		}
	}
}

func TestAServersProgramIsGivenByItsAbsolutePath(t *testing.T) {
	dir := t.TempDir()
	program := filepath.Join(dir, "serve")
	must(t, os.WriteFile(program, nil, 0o700))
	a := initializeFake(t, Launch{Env: []string{"PATH=" + dir}}, &recorder{}, defaultInitializeResult)
	open := a.open(Setup{Dir: dir, Servers: []Server{
		{Name: "on the path", Command: []string{"serve"}},
		{Name: "in the workspace", Command: []string{"./serve"}},
		{Name: "astray", Command: []string{"serve"}, Env: map[string]string{"PATH": filepath.Join(dir, "empty")}},
	}})
	request := a.expect("session/new")
	a.reply(request, `{"sessionId":"s"}`)
	s, err := open()
	must(t, err)
	got, want := request.Get("params.mcpServers.#.command").Raw, "["+quote(program)+","+quote(program)+"]"
	if got != want || len(s.Notices) != 1 || !strings.Contains(s.Notices[0], "astray") {
		t.Errorf("got %s and %q, want %s", got, s.Notices, want)
	}
}

// The session had cost $2 before it was loaded. In each case, totals are the running totals that the agent then
// reports, and want is how much of that is new.
func TestLoadDropsTheReplayAndCountsOnlyNewCost(t *testing.T) {
	for _, c := range []struct {
		name   string
		quirks quirks
		totals []float64
		want   float64
	}{
		{"a total that goes on", quirks{}, []float64{2.5, 3}, 1},
		{"a total that is seen to restart", quirks{}, []float64{0.5, 3}, 3},
		{"a total that is asked for", quirks{costProbe: "/cost"}, []float64{2.5, 3}, 3},
	} {
		a := initializeFake(t, Launch{quirks: c.quirks}, &recorder{}, defaultInitializeResult)
		open := a.open(Setup{Dir: "/repo", Previous: "s", PreviousCost: 2})
		request := a.expect("session/load")
		a.send(chunkLine("early replay"))
		a.reply(request, `null`)
		if c.quirks.costProbe != "" {
			probe := a.expect("session/prompt")
			a.send(chunkLine("Estimated cost: $0"))
			a.send(`{"method":"_claude/sdkMessage","params":{"message":{"type":"result","total_cost_usd":0}}}`)
			a.reply(probe, `{"stopReason":"end_turn"}`)
		}
		s, err := open()
		must(t, err)
		a.send(chunkLine("late replay"))
		_, err = a.turn(chunkLine("new"), costLine(c.totals[0]), costLine(c.totals[1]))
		must(t, err)
		if !s.Loaded || s.ID != "s" || a.got.said() != "new" || a.got.spent() != c.want {
			t.Errorf("%s: %+v said %q and cost %v; want the loaded session, only the new text and $%g",
				c.name, s, a.got.said(), updatesOfType[Cost](a.got), c.want)
		}
	}
}

func TestAFailedLoadStartsAfreshUnlessLoggedOut(t *testing.T) {
	a := initializeFake(t, Launch{}, &recorder{}, defaultInitializeResult)
	setup := Setup{Dir: "/repo", Previous: "old", PreviousCost: 2}
	open := a.open(setup)
	a.refuse(a.expect("session/load"), `{"code":-32000,"message":"Authentication required"}`)
	if _, err := open(); !errors.Is(err, failure.ErrLoggedOut) {
		t.Errorf("got %v, want ErrLoggedOut", err)
	}
	open = a.open(setup)
	a.refuse(a.expect("session/load"), `{"code":-32002,"message":"Not found"}`)
	a.reply(a.expect("session/new"), `{"sessionId":"new"}`)
	s, err := open()
	must(t, err)
	_, err = a.turn(costLine(3))
	must(t, err)
	if s.Loaded || s.ID != "new" || len(s.Notices) != 1 || a.got.spent() != 3 {
		t.Errorf("got %+v and a cost of %g, want a new session with one notice and a cost of 3", s, a.got.spent())
	}
}

func TestModeAndModel(t *testing.T) {
	const unknown, invalid = `{"code":-32601,"message":"No"}`, `{"code":-32602,"message":"No such model"}`
	const option = `,"configOptions":[{"id":"llm","category":"model"}]`
	const inAskMode = `,"modes":{"currentModeId":"ask"}`
	type exchange struct {
		method  string
		refusal string // refusal is the error that the agent answers with. If it is empty, the call succeeds.
	}
	for _, c := range []struct {
		offer   string // offer is added to the reply to session/new.
		calls   []exchange
		notices int
		fails   bool
	}{
		{offer: option, calls: []exchange{{"set_mode", ""}, {"set_config_option", ""}}},
		{offer: inAskMode, calls: []exchange{{"set_model", ""}}},
		{
			offer:   option,
			calls:   []exchange{{"set_mode", ""}, {"set_config_option", unknown}, {"set_model", unknown}},
			notices: 1,
		},
		{offer: option, calls: []exchange{{"set_mode", ""}, {"set_config_option", invalid}}, fails: true},
		{calls: []exchange{{"set_mode", unknown}}, fails: true},
		{
			offer: inAskMode + `,"configOptions":[{"id":"care","category":"mode","currentValue":"auto"}]`,
			calls: []exchange{{"set_config_option", ""}, {"set_model", ""}},
		},
	} {
		a := initializeFake(t, Launch{mode: "ask", model: "large"}, &recorder{}, defaultInitializeResult)
		open := a.open(Setup{Dir: "/repo"})
		a.reply(a.expect("session/new"), `{"sessionId":"s"`+c.offer+`}`)
		for _, call := range c.calls {
			request := a.expect("session/" + call.method)
			if got := firstString(request.Get("params"), "modeId", "modelId", "value"); got != "ask" && got != "large" {
				t.Errorf("sent %s, want the mode or the model of the launch", request.Raw)
			}
			if call.refusal == "" {
				a.reply(request, `{}`)
			} else {
				a.refuse(request, call.refusal)
			}
		}
		if s, err := open(); (err != nil) != c.fails || len(s.Notices) != c.notices {
			t.Errorf("%v gave %+v, %v; want %d notices, and an error: %t", c.calls, s, err, c.notices, c.fails)
		}
	}
}

func TestTheEffortIsOneOfTheChosenModel(t *testing.T) {
	const models = `{"id":"model","currentValue":"small","options":[{"group":"g","options":[{"value":"large"}]}]}`
	const efforts = `{"id":"e","category":"thought_level","options":[{"value":"low"},{"value":"high","name":"High"}]}`
	for _, effort := range []string{"high", "highest"} {
		agent := initializeFake(t, Launch{model: "large", effort: effort}, &recorder{}, defaultInitializeResult)
		open := agent.open(Setup{Dir: "/repo"})
		agent.reply(agent.expect("session/new"), `{"sessionId":"s","configOptions":[`+models+`]}`)
		// The agent lists the efforts only once the model has been set.
		agent.reply(agent.expect("session/set_config_option"), `{"configOptions":[`+models+`,`+efforts+`]}`)
		if effort == "highest" {
			if _, err := open(); err == nil || !strings.Contains(err.Error(), "low, high") {
				t.Errorf("an unknown effort gave %v, want an error that lists the efforts", err)
			}
			continue
		}
		agent.reply(agent.expect("session/set_config_option"), `{}`)
		session, err := open()
		must(t, err)
		if session.Model.Current != "large" || len(session.Model.Choices) != 1 || session.Effort.Current != "high" {
			t.Errorf("got %+v, want the one model large and the effort high", session)
		}
	}
}

func TestSlashCommandsAreReportedEvenDuringALoad(t *testing.T) {
	agent := initializeFake(t, Launch{}, &recorder{}, defaultInitializeResult)
	open := agent.open(Setup{Dir: "/repo", Previous: "s"})
	request := agent.expect("session/load")
	agent.send(updateLine(`{"sessionUpdate":"available_commands_update","availableCommands":` +
		`[{"name":"review","description":"Reviews.","input":{"hint":"branch"}}]}`))
	agent.reply(request, `{}`)
	_, err := open()
	must(t, err)
	got := updatesOfType[SlashCommands](agent.got)
	if len(got) != 1 || !slices.Equal(got[0], SlashCommands{{Name: "review", Description: "Reviews.", Hint: "branch"}}) {
		t.Errorf("got %v, want one list with the command review", got)
	}
}

func TestQwensModelsAreListedByTheNamesThatItsLaunchTakes(t *testing.T) {
	agent := initializeFake(t, Launch{quirks: qwenPreset().quirks}, &recorder{}, defaultInitializeResult)
	open := agent.open(Setup{Dir: "/repo"})
	agent.reply(agent.expect("session/new"), `{"sessionId":"s","configOptions":[{"id":"model",`+
		`"currentValue":"$runtime|openai|one(openai)","options":[{"value":"two(openai)"}]}]}`)
	session, err := open()
	must(t, err)
	if session.Model.Current != "one" || session.Model.Choices[0].Value != "two" {
		t.Errorf("got %+v, want the current model one and the choice two", session.Model)
	}
}
