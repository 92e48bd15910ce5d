package scripted

import (
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	sdk "github.com/coder/acp-go-sdk"
)

var (
	// lastLine matches the line with which muster ends a prompt. Its groups become placeholders of the same names.
	lastLine = regexp.MustCompile(
		`(?:\A|\n)muster: role=(?P<role>\S+) task=(?P<task>\S+) attempt=(?P<attempt>\d+) reason=(?P<reason>\S+)\s*\z`,
	)
	placeholder = regexp.MustCompile(`\$\{\w+\}`)
)

// turn is the answer to one prompt.
type turn struct {
	*session
	agent *agent
	vars  map[string]string // vars holds the values of the placeholders.
	usage *sdk.Usage
}

func (a *agent) prompt(ctx context.Context, p sdk.PromptRequest) (sdk.PromptResponse, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(a.lifetime, cancel)()
	a.mu.Lock()
	t := &turn{session: a.session, agent: a}
	a.cancel = cancel
	a.mu.Unlock()
	if t.session == nil {
		return sdk.PromptResponse{}, errors.New("no session is open")
	}
	t.setVars(p.Prompt)
	err := t.play(ctx)
	if exit, ok := errors.AsType[Exit](err); ok {
		a.stop(exit)
		<-a.rpc.Done() // An agent that crashes sends no reply.
	}
	if ctx.Err() != nil {
		return sdk.PromptResponse{StopReason: sdk.StopReasonCancelled, Usage: t.usage}, nil
	}
	return sdk.PromptResponse{StopReason: sdk.StopReasonEndTurn, Usage: t.usage}, err
}

// setVars sets the values of the placeholders from a prompt.
func (t *turn) setVars(prompt []sdk.ContentBlock) {
	var texts []string
	for _, block := range prompt {
		if block.Text != nil {
			texts = append(texts, block.Text.Text)
		}
	}
	t.vars = map[string]string{"prompt": strings.Join(texts, "\n"), "model": t.model, "dir": t.dir}
	for i, value := range lastLine.FindStringSubmatch(t.vars["prompt"]) {
		t.vars[lastLine.SubexpNames()[i]] = value
	}
}

func (t *turn) matches(r Rule) bool {
	is := func(name, want string) bool { return want == "" || want == t.vars[name] }
	return is("role", r.Role) && is("task", r.Task) && is("reason", r.Reason) &&
		(r.Attempt == 0 || is("attempt", strconv.Itoa(r.Attempt))) && strings.Contains(t.vars["prompt"], r.Contains)
}

func (t *turn) play(ctx context.Context) error {
	i := slices.IndexFunc(t.agent.script.Rules, t.matches)
	if i < 0 {
		return nil
	}
	for _, step := range t.agent.script.Rules[i].Steps {
		step, err := t.fill(step)
		if err != nil {
			return err
		}
		if err := t.do(ctx, step); err != nil {
			return err
		}
	}
	return nil
}

// fill replaces the placeholders in every text of a step, by editing the step's JSON. An unknown placeholder is left
// for the shell.
func (t *turn) fill(step Step) (filled Step, err error) {
	text, err := json.Marshal(step)
	if err != nil {
		return filled, err
	}
	err = json.Unmarshal(placeholder.ReplaceAllFunc(text, func(p []byte) []byte {
		name := p[len("${") : len(p)-len("}")]
		value, ok := t.vars[string(name)]
		if !ok {
			return p
		}
		quoted, _ := json.Marshal(value) // Encoding a string cannot fail.
		return quoted[1 : len(quoted)-1] // The placeholder is inside a JSON string already.
	}), &filled)
	return filled, err
}

// send ignores a failure to write: the client has gone, and Serve is about to return.
func (t *turn) send(update sdk.SessionUpdate) {
	_ = t.agent.rpc.SendNotification(
		context.Background(),
		sdk.ClientMethodSessionUpdate,
		sdk.SessionNotification{SessionId: t.id, Update: update},
	)
}
