package acp

import (
	"context"
	"errors"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/muster/muster/acp/failure"
	"github.com/tidwall/gjson"
)

// Setup describes the session to open.
type Setup struct {
	Dir string // Dir is the absolute path of the workspace.
	// Paths translates the paths that the agent is sent, and those in its tool calls and requests. It may be nil.
	Paths        PathTranslator
	Servers      []Server
	Previous     string  // Previous is the ID of a session to load, if the agent can load one.
	PreviousCost float64 // PreviousCost is the Total of that session's last [Cost].
}

// Session is an open session.
type Session struct {
	ID      string
	Loaded  bool // The agent has the conversation of Setup.Previous. Otherwise the conversation is empty.
	Model   Option
	Effort  Option
	Notices []string // Notices say what was asked for and could not be given.
}

var errBusy = errors.New("the agent is still busy with a prompt or with opening a session")

// Open opens a session in place of any earlier one, with the mode, model and effort that the launch asked for.
// It returns an error if the agent refuses one of them.
func (c *Conn) Open(ctx context.Context, setup Setup) (Session, error) {
	if !c.busy.TryLock() {
		return Session{}, errBusy
	}
	defer c.busy.Unlock()
	c.session = ""
	session, reply, err := c.loadOrCreate(ctx, setup)
	if err != nil {
		return Session{}, err
	}
	if err := c.configure(ctx, &session, reply); err != nil {
		return Session{}, err
	}
	if session.Loaded && setup.PreviousCost > 0 {
		if err := c.probeCost(ctx, session.ID); err != nil {
			return Session{}, err
		}
	}
	c.session = sdk.SessionId(session.ID)
	return session, nil
}

// loadOrCreate loads the previous session if it can, and otherwise creates one. It also returns the agent's reply,
// which lists the session's modes and options.
func (c *Conn) loadOrCreate(ctx context.Context, setup Setup) (Session, gjson.Result, error) {
	paths := pathMap{dir: setup.Dir, translator: setup.Paths}
	cwd := paths.toAgent(setup.Dir)
	servers, notices := c.mcpServers(setup.Servers, paths)
	if setup.Previous != "" && c.agent.Loads {
		c.reader.beginSession(setup, paths, true)
		reply, err := c.rpc.call(ctx, sdk.AgentMethodSessionLoad, sdk.LoadSessionRequest{
			SessionId: sdk.SessionId(setup.Previous), Cwd: cwd, McpServers: servers, Meta: c.launch.meta,
		})
		// The conversation is given up only if the agent refuses it for a reason that is not temporary. A failure of a
		// known class, such as a usage limit, is temporary.
		refusal, refused := errors.AsType[*failure.Error](err)
		cannotBeLoaded := refused && refusal.Class == nil
		if !cannotBeLoaded {
			return Session{ID: setup.Previous, Loaded: true, Notices: notices}, reply, err
		}
		notices = append(notices, "the earlier conversation could not be loaded: "+err.Error())
	}
	c.reader.beginSession(setup, paths, false)
	request := sdk.NewSessionRequest{Cwd: cwd, McpServers: servers, Meta: c.launch.meta}
	reply, err := c.rpc.call(ctx, sdk.AgentMethodSessionNew, request)
	session := Session{ID: reply.Get("sessionId").Str, Notices: notices}
	if session.ID == "" && err == nil {
		err = errors.New("the agent opened a session and gave it no id")
	}
	return session, reply, err
}

func (r *reader) beginSession(setup Setup, paths pathMap, loading bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.paths = paths
	r.replaying = loading
	r.servers = nil
	for _, server := range setup.Servers {
		r.servers = append(r.servers, server.Name)
	}
	r.meter = meter{}
	if loading {
		r.meter.cost = setup.PreviousCost
	}
}

// probeCost makes the agent report a loaded session's running total of cost. If the agent refuses, the meter
// still notices a total that has restarted from zero, as long as it is below the old total.
func (c *Conn) probeCost(ctx context.Context, id string) error {
	if c.launch.quirks.costProbe == "" {
		return nil
	}
	request := sdk.PromptRequest{SessionId: sdk.SessionId(id), Prompt: c.contentBlocks(c.launch.quirks.costProbe, nil)}
	_, err := c.rpc.call(ctx, sdk.AgentMethodSessionPrompt, request)
	if _, refused := errors.AsType[*failure.Error](err); refused {
		return nil
	}
	return err
}
