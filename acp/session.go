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
	Notices []string // Notices tell a person what the session lacks, such as an MCP server that cannot be started.
}

var errBusy = errors.New("the agent is still busy with a prompt or with opening a session")

// Open opens a session in place of any earlier one, with the mode, model and effort that the launch asked for.
// It returns an error if the agent refuses one of them. If the agent offers no choice of model or effort, that is only
// a notice.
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
	// If the session has cost nothing so far, the agent's total is zero, and there is no need to ask for it.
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
	if setup.Previous != "" && c.agent.LoadsSessions {
		c.reader.beginSession(setup, paths, loadedSession)
		reply, err := c.rpc.call(ctx, sdk.AgentMethodSessionLoad, sdk.LoadSessionRequest{
			SessionId: sdk.SessionId(setup.Previous), Cwd: cwd, McpServers: servers, Meta: c.launch.meta,
		})
		// A new session is created only if the agent refuses to load the old one for a reason that is not temporary. A
		// failure of a known class, such as a usage limit, is temporary. It is returned, so that the caller can try again.
		refusal, refused := errors.AsType[*failure.Error](err)
		cannotBeLoaded := refused && refusal.Class == nil
		if !cannotBeLoaded {
			return Session{ID: setup.Previous, Loaded: true, Notices: notices}, reply, err
		}
		notices = append(notices, "the earlier conversation could not be loaded: "+err.Error())
	}
	c.reader.beginSession(setup, paths, newSession)
	request := sdk.NewSessionRequest{Cwd: cwd, McpServers: servers, Meta: c.launch.meta}
	reply, err := c.rpc.call(ctx, sdk.AgentMethodSessionNew, request)
	session := Session{ID: reply.Get("sessionId").Str, Notices: notices}
	if session.ID == "" && err == nil {
		err = errors.New("the agent opened a session and gave it no id")
	}
	return session, reply, err
}

// sessionOrigin says whether a session is created or loaded.
type sessionOrigin int

const (
	newSession sessionOrigin = iota
	loadedSession
)

// beginSession resets the reader for a session that is about to be opened. It takes the reader's lock.
func (r *reader) beginSession(setup Setup, paths pathMap, origin sessionOrigin) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.paths = paths
	r.replaying = origin == loadedSession // An agent sends the whole history of a session that it loads.
	r.servers = nil
	for _, server := range setup.Servers {
		r.servers = append(r.servers, server.Name)
	}
	r.usage = usageTotals{}
	if origin == loadedSession {
		r.usage.cost = setup.PreviousCost
	}
}

// probeCost makes the agent report a loaded session's total cost, so that later costs are counted from that total. It
// does nothing for an agent that has no prompt for this purpose.
//
// A refusal by the agent is not an error. [reader.readCost] still notices that a total has restarted from zero, as long
// as the new total is below the old one.
func (c *Conn) probeCost(ctx context.Context, sessionID string) error {
	if c.launch.quirks.costProbe == "" {
		return nil
	}
	prompt := c.contentBlocks(c.launch.quirks.costProbe, nil)
	request := sdk.PromptRequest{SessionId: sdk.SessionId(sessionID), Prompt: prompt}
	_, err := c.rpc.call(ctx, sdk.AgentMethodSessionPrompt, request)
	if _, refused := errors.AsType[*failure.Error](err); refused {
		return nil
	}
	return err
}
