package scripted

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"sync"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Exit is the error that [Serve] returns when a step says to exit. The caller should exit with it as the status.
type Exit int

func (e Exit) Error() string { return fmt.Sprintf("the script exits with status %d", int(e)) }

// Serve acts as an agent that reads requests from in and writes to out. It returns when in or ctx ends, or when a step
// exits. What a step prints to the terminal goes to standard error.
func Serve(ctx context.Context, script Script, in io.Reader, out io.Writer) error {
	ctx, stop := context.WithCancelCause(ctx)
	a := &agent{script: script, lifetime: ctx, stop: stop, out: &lineWriter{w: out}}
	defer a.close()

	a.mu.Lock() // A request may arrive before rpc is set.
	a.rpc = sdk.NewConnection(a.handle, a.out, in)
	a.rpc.SetLogger(slog.New(slog.DiscardHandler))
	a.mu.Unlock()
	select {
	case <-a.rpc.Done():
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

type agent struct {
	script   Script
	lifetime context.Context
	stop     context.CancelCauseFunc
	rpc      *sdk.Connection
	out      io.Writer

	mu      sync.Mutex
	session *session
	// cancel cancels the turn in progress.
	cancel context.CancelFunc
}

// lineWriter lets one write through at a time. The SDK and the flood step both write messages, which must not mix.
type lineWriter struct {
	mu sync.Mutex
	w  io.Writer
}

func (l *lineWriter) Write(lines []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.w.Write(lines)
}

type session struct {
	id    sdk.SessionId
	dir   string
	model string
	tools *mcp.ClientSession // tools is nil if no server is named muster.
	usd   float64            // usd is the session's total cost so far.
}

func (a *agent) handle(ctx context.Context, method string, params json.RawMessage) (any, *sdk.RequestError) {
	if method == sdk.AgentMethodSessionPrompt {
		return callWithParams(ctx, params, a.prompt) // A turn must not hold the lock, or it could not be cancelled.
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	switch method {
	case sdk.AgentMethodInitialize:
		return sdk.InitializeResponse{
			ProtocolVersion: sdk.ProtocolVersionNumber,
			AgentInfo:       &sdk.Implementation{Name: "scripted", Version: "1"},
			AgentCapabilities: sdk.AgentCapabilities{
				LoadSession:     true,
				McpCapabilities: sdk.McpCapabilities{Http: !a.script.Stdio},
			},
		}, nil
	case sdk.AgentMethodSessionNew:
		return callWithParams(ctx, params, a.newSession)
	case sdk.AgentMethodSessionLoad:
		return callWithParams(ctx, params, a.loadSession)
	case sdk.AgentMethodSessionSetConfigOption:
		return callWithParams(ctx, params, a.chooseModel)
	case sdk.AgentMethodSessionCancel:
		if a.cancel != nil {
			a.cancel()
		}
		return nil, nil
	}
	return nil, sdk.NewMethodNotFound(method)
}

// callWithParams decodes the parameters of a method, and calls it.
func callWithParams[P, R any](
	ctx context.Context,
	params json.RawMessage,
	method func(context.Context, P) (R, error),
) (any, *sdk.RequestError) {
	var p P
	if err := json.Unmarshal(params, &p); err != nil {
		return nil, sdk.NewInvalidParams(err.Error())
	}
	result, err := method(ctx, p)
	if err != nil {
		return nil, rpcError(err)
	}
	return result, nil
}

func (a *agent) newSession(ctx context.Context, p sdk.NewSessionRequest) (sdk.NewSessionResponse, error) {
	id := sdk.SessionId(rand.Text())
	loaded, err := a.loadSession(ctx, sdk.LoadSessionRequest{SessionId: id, Cwd: p.Cwd, McpServers: p.McpServers})
	return sdk.NewSessionResponse{SessionId: id, ConfigOptions: loaded.ConfigOptions}, err
}

// loadSession accepts any id, since a script needs no history.
func (a *agent) loadSession(_ context.Context, p sdk.LoadSessionRequest) (sdk.LoadSessionResponse, error) {
	a.session.close()
	tools, err := connectTools(a.lifetime, p.McpServers)
	a.session = &session{id: p.SessionId, dir: p.Cwd, model: "scripted", tools: tools}
	if len(a.script.Models) > 0 {
		a.session.model = a.script.Models[0]
	}
	a.offerCommands()
	return sdk.LoadSessionResponse{ConfigOptions: a.configOptions()}, err
}

func (a *agent) offerCommands() {
	var offer sdk.SessionAvailableCommandsUpdate
	for _, name := range a.script.Commands {
		offer.AvailableCommands = append(offer.AvailableCommands, sdk.AvailableCommand{Name: name})
	}
	if len(offer.AvailableCommands) > 0 {
		sender := &turn{session: a.session, agent: a}
		sender.send(sdk.SessionUpdate{AvailableCommandsUpdate: &offer})
	}
}

func (a *agent) chooseModel(
	_ context.Context,
	p sdk.SetSessionConfigOptionValueId,
) (sdk.SetSessionConfigOptionResponse, error) {
	model := string(p.Value)
	isOffered := len(a.script.Models) == 0 || slices.Contains(a.script.Models, model)
	if a.session == nil || p.ConfigId != "model" || !isOffered {
		return sdk.SetSessionConfigOptionResponse{}, sdk.NewInvalidParams(
			fmt.Sprintf("no %s named %s is on offer", p.ConfigId, model),
		)
	}
	a.session.model = model
	return sdk.SetSessionConfigOptionResponse{ConfigOptions: a.configOptions()}, nil
}

func (a *agent) configOptions() []sdk.SessionConfigOption {
	models := a.script.Models
	if len(models) == 0 {
		models = []string{a.session.model}
	}
	var choices sdk.SessionConfigSelectOptionsUngrouped
	for _, model := range models {
		choices = append(choices, sdk.SessionConfigSelectOption{Name: model, Value: sdk.SessionConfigValueId(model)})
	}
	option := sdk.NewSessionConfigOptionSelect(
		sdk.SessionConfigValueId(a.session.model),
		sdk.SessionConfigSelectOptions{Ungrouped: &choices},
	)
	option.Select.Id = "model"
	option.Select.Name = "Model"
	return []sdk.SessionConfigOption{option}
}

func (a *agent) close() {
	a.stop(nil)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.session.close()
}

func (s *session) close() {
	if s != nil && s.tools != nil {
		s.tools.Close()
	}
}

// codeInternalError is JSON-RPC's code for an internal error.
const codeInternalError = -32603

func (f *Failure) err() error {
	return sdk.NewRequestError(cmp.Or(f.Code, codeInternalError), f.Message, nil)
}

func rpcError(err error) *sdk.RequestError {
	if e, ok := errors.AsType[*sdk.RequestError](err); ok {
		return e
	}
	return sdk.NewRequestError(codeInternalError, err.Error(), nil)
}
