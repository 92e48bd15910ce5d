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
	unregister := context.AfterFunc(a.lifetime, cancel) // The turn is also cancelled when the agent stops.
	defer unregister()
	a.mu.Lock()
	t := &turn{session: a.session, agent: a}
	a.cancel = cancel
	a.mu.Unlock()
	if t.session == nil {
		return sdk.PromptResponse{}, errors.New("no session is open")
	}
	t.setVars(p.Prompt)
	err := t.runMatchingRule(ctx)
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
	varMatches := func(name, want string) bool { return want == "" || want == t.vars[name] }
	attemptMatches := r.Attempt == 0 || varMatches("attempt", strconv.Itoa(r.Attempt))
	return varMatches("role", r.Role) &&
		varMatches("task", r.Task) &&
		varMatches("reason", r.Reason) &&
		attemptMatches &&
		strings.Contains(t.vars["prompt"], r.Contains)
}

func (t *turn) runMatchingRule(ctx context.Context) error {
	i := slices.IndexFunc(t.agent.script.Rules, t.matches)
	if i < 0 {
		return nil
	}
	for _, step := range t.agent.script.Rules[i].Steps {
		step, err := t.expandPlaceholders(step)
		if err != nil {
			return err
		}
		if err := t.runStep(ctx, step); err != nil {
			return err
		}
	}
	return nil
}

// expandPlaceholders replaces the placeholders in every text of a step, by editing the step's JSON. An unknown
// placeholder is left as it is, because it may be a variable in a shell command.
func (t *turn) expandPlaceholders(step Step) (filled Step, err error) {
	text, err := json.Marshal(step)
	if err != nil {
		return filled, err
	}
	expanded := placeholder.ReplaceAllFunc(text, func(p []byte) []byte {
		name := p[len("${") : len(p)-len("}")]
		value, ok := t.vars[string(name)]
		if !ok {
			return p
		}
		quoted, _ := json.Marshal(value) // Encoding a string cannot fail.
		return quoted[1 : len(quoted)-1] // The placeholder is inside a JSON string already.
	})
	err = json.Unmarshal(expanded, &filled)
	return filled, err
}

// send sends an update to the client. A write fails only if the client has gone, and Serve then returns, so the error
// is ignored.
func (t *turn) send(update sdk.SessionUpdate) {
	_ = t.agent.rpc.SendNotification(
		context.Background(),
		sdk.ClientMethodSessionUpdate,
		sdk.SessionNotification{SessionId: t.id, Update: update},
	)
}
