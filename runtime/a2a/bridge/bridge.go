// Package bridge is an ACP agent whose work is done by a remote A2A agent.
//
// muster starts the bridge as it does any provider, in the sandbox and in a task's workspace. The remote agent's work
// therefore goes through the same scope test, checks and review as any other. The bridge uses muster's tool
// `remember` to store what it must know after a restart.
package bridge

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"sync"

	acp "github.com/coder/acp-go-sdk"

	"github.com/muster/muster/runtime/workspace"
)

// TokenVar names the environment variable that holds the bearer token for the remote agent.
const TokenVar = "A2A_TOKEN"

// Serve acts as an agent on in and out, for the remote agent at url, until in or ctx ends.
func Serve(ctx context.Context, url, token string, in io.Reader, out io.Writer) error {
	a := &agent{url: url, token: token}
	a.mu.Lock() // A request may arrive before rpc is set. The lock makes its handler wait.
	a.rpc = acp.NewConnection(a.handle, out, in)
	a.rpc.SetLogger(slog.New(slog.DiscardHandler))
	a.mu.Unlock()
	select {
	case <-a.rpc.Done():
	case <-ctx.Done():
	}
	return nil
}

// agent is the bridge's side of the ACP connection with muster.
type agent struct {
	url, token string
	rpc        *acp.Connection

	mu      sync.Mutex
	session *session
	// cancel cancels the turn in progress.
	cancel context.CancelFunc
}

// session is the one ACP session that is open.
type session struct {
	id    acp.SessionId
	repo  *workspace.Repo
	tools toolset
}

func (a *agent) handle(ctx context.Context, method string, params json.RawMessage) (any, *acp.RequestError) {
	switch method {
	case acp.AgentMethodInitialize:
		return acp.InitializeResponse{
			ProtocolVersion:   acp.ProtocolVersionNumber,
			AgentInfo:         &acp.Implementation{Name: "a2a", Version: "1.0"},
			AgentCapabilities: acp.AgentCapabilities{McpCapabilities: acp.McpCapabilities{Http: true}},
		}, nil
	case acp.AgentMethodSessionNew:
		return callWithParams(ctx, params, a.newSession)
	case acp.AgentMethodSessionPrompt:
		return callWithParams(ctx, params, a.prompt)
	case acp.AgentMethodSessionCancel:
		a.mu.Lock()
		defer a.mu.Unlock()
		if a.cancel != nil {
			a.cancel()
		}
		return nil, nil
	}
	return nil, acp.NewMethodNotFound(method)
}

// callWithParams decodes the parameters of a method and calls it.
func callWithParams[P, R any](
	ctx context.Context,
	params json.RawMessage,
	method func(context.Context, P) (R, error),
) (any, *acp.RequestError) {
	var p P
	if err := json.Unmarshal(params, &p); err != nil {
		return nil, acp.NewInvalidParams(err.Error())
	}
	result, err := method(ctx, p)
	if err != nil {
		return nil, acp.NewInternalError(err.Error())
	}
	return result, nil
}

// newSession opens a session. A new session after a restart loses nothing, because the remote agent keeps the
// conversation in an A2A context, whose id each turn loads.
func (a *agent) newSession(ctx context.Context, p acp.NewSessionRequest) (acp.NewSessionResponse, error) {
	repo, err := workspace.Open(ctx, p.Cwd)
	if err != nil {
		return acp.NewSessionResponse{}, err
	}
	tools, err := connectTools(context.WithoutCancel(ctx), p.McpServers)
	if err != nil {
		return acp.NewSessionResponse{}, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.session != nil {
		a.session.tools.Close()
	}
	a.session = &session{id: acp.SessionId(rand.Text()), repo: repo, tools: tools}
	return acp.NewSessionResponse{SessionId: a.session.id}, nil
}

// prompt performs a turn. It ignores the prompt's text, because the turn fetches its [brief] with a tool.
func (a *agent) prompt(ctx context.Context, _ acp.PromptRequest) (acp.PromptResponse, error) {
	// Only session/cancel ends the remote agent's task. If muster crashes, the task goes on and is resumed later.
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	a.mu.Lock()
	t := &turn{agent: a, session: a.session}
	a.cancel = cancel
	a.mu.Unlock()
	if t.session == nil {
		return acp.PromptResponse{}, errors.New("no session is open")
	}
	err := t.run(ctx)
	if ctx.Err() != nil {
		return acp.PromptResponse{StopReason: acp.StopReasonCancelled}, nil
	}
	return acp.PromptResponse{StopReason: acp.StopReasonEndTurn}, err
}

// update sends a session update. It ignores a failure to write, which means that muster has gone and Serve is about to
// return.
func (t *turn) update(u acp.SessionUpdate) {
	_ = t.agent.rpc.SendNotification(
		context.Background(),
		acp.ClientMethodSessionUpdate,
		acp.SessionNotification{SessionId: t.id, Update: u},
	)
}

func (t *turn) say(line string) { t.update(acp.UpdateAgentMessageText(line + "\n\n")) }

// asToolCall shows work as a tool call in progress, so that muster does not take the bridge's silence for a stall.
func (t *turn) asToolCall(title string, work func() error) error {
	id := acp.ToolCallId(rand.Text())
	t.update(acp.StartToolCall(id, title, acp.WithStartStatus(acp.ToolCallStatusInProgress)))
	err := work()
	status := acp.ToolCallStatusCompleted
	if err != nil {
		status = acp.ToolCallStatusFailed
	}
	t.update(acp.UpdateToolCall(id, acp.WithUpdateStatus(status)))
	return err
}
