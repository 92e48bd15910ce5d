package acp

import (
	"context"
	"errors"
	"fmt"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/tidwall/gjson"
)

// Setup describes the session to open.
type Setup struct {
	Dir          string // absolute
	Servers      []Server
	Previous     string  // the ID of a session to load, if that can be done
	PreviousCost float64 // the Total of that session's last [Cost]
}

// Session is an open session.
type Session struct {
	ID      string
	Loaded  bool     // the agent has the conversation of Setup.Previous; otherwise it has none
	Notices []string // what was asked for and could not be given
}

var errBusy = errors.New("the agent is still busy with a prompt or with opening a session")

// Open opens a session in place of any before it, in the mode and with the
// model that the launch asked for. A model that the agent refuses is an error.
func (c *Conn) Open(ctx context.Context, setup Setup) (Session, error) {
	if !c.busy.TryLock() {
		return Session{}, errBusy
	}
	defer c.busy.Unlock()
	c.session = ""
	var s Session
	offer, err := c.loadOrCreate(ctx, setup, &s)
	if err == nil {
		err = c.setMode(ctx, s.ID, offer)
	}
	if err == nil {
		err = c.setModel(ctx, &s, offer)
	}
	if err == nil && s.Loaded && setup.PreviousCost > 0 {
		err = c.probeCost(ctx, s.ID)
	}
	if err != nil {
		return Session{}, err
	}
	c.session = sdk.SessionId(s.ID)
	return s, nil
}

// loadOrCreate returns the modes and options that the session offers.
func (c *Conn) loadOrCreate(ctx context.Context, setup Setup, s *Session) (gjson.Result, error) {
	servers, notices := c.reachable(setup)
	s.Notices = notices
	if setup.Previous != "" && c.agent.Loads {
		c.reader.beginSession(setup, true)
		offer, err := c.call(ctx, sdk.AgentMethodSessionLoad, sdk.LoadSessionRequest{
			SessionId: sdk.SessionId(setup.Previous), Cwd: setup.Dir, McpServers: servers, Meta: c.launch.meta,
		})
		// A failure that may pass is not worth the conversation.
		if refused, ok := errors.AsType[*providerError](err); !ok || refused.class != nil {
			s.ID, s.Loaded = setup.Previous, true
			return offer, err
		}
		s.Notices = append(s.Notices, "the earlier conversation could not be loaded: "+err.Error())
	}
	c.reader.beginSession(setup, false)
	offer, err := c.call(
		ctx,
		sdk.AgentMethodSessionNew,
		sdk.NewSessionRequest{Cwd: setup.Dir, McpServers: servers, Meta: c.launch.meta},
	)
	s.ID = offer.Get("sessionId").Str
	if s.ID == "" && err == nil {
		err = errors.New("the agent opened a session and gave it no id")
	}
	return offer, err
}

func (r *reader) beginSession(setup Setup, loading bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.dir, r.servers, r.replaying, r.meter = setup.Dir, nil, loading, meter{}
	for _, server := range setup.Servers {
		r.servers = append(r.servers, server.Name)
	}
	if loading {
		r.meter.cost = setup.PreviousCost
	}
}

// probeCost has the agent say where its running total stands. If it refuses, a
// total that has begun anew is still noticed while it is below the old one.
func (c *Conn) probeCost(ctx context.Context, id string) error {
	if c.launch.quirks.costProbe == "" {
		return nil
	}
	_, err := c.call(ctx, sdk.AgentMethodSessionPrompt, promptRequest(sdk.SessionId(id), c.launch.quirks.costProbe))
	if _, refused := errors.AsType[*providerError](err); refused {
		return nil
	}
	return err
}

// configure sets the session's option of a category. For an agent that has none, it calls the older method.
func (c *Conn) configure(ctx context.Context, id string, offer gjson.Result, category, value string) (err error) {
	option := firstString(offer, `configOptions.#(id=="`+category+`").id`, `configOptions.#(category=="`+category+`").id`)
	if option != "" {
		_, err = c.call(ctx, sdk.AgentMethodSessionSetConfigOption, sdk.SetSessionConfigOptionValueId{
			SessionId: sdk.SessionId(id), ConfigId: sdk.SessionConfigId(option), Value: sdk.SessionConfigValueId(value),
		})
	}
	if option == "" || unsupported(err) {
		_, err = c.call(ctx, "session/set_"+category, map[string]string{"sessionId": id, category + "Id": value})
	}
	return err
}

func (c *Conn) setMode(ctx context.Context, id string, offer gjson.Result) error {
	mode := c.launch.mode
	if mode == "" || mode == firstString(offer, `configOptions.#(category=="mode").currentValue`, "modes.currentModeId") {
		return nil
	}
	if err := c.configure(ctx, id, offer, "mode", mode); err != nil {
		return fmt.Errorf("put the agent in its %s mode: %w", mode, err)
	}
	return nil
}

func (c *Conn) setModel(ctx context.Context, s *Session, offer gjson.Result) error {
	model := c.launch.model
	if model == "" {
		return nil
	}
	switch err := c.configure(ctx, s.ID, offer, "model", model); {
	case unsupported(err):
		s.Notices = append(s.Notices, fmt.Sprintf("this provider offers no choice of model, so %s is not used", model))
	case err != nil:
		return fmt.Errorf("choose the model %s: %w", model, err)
	}
	return nil
}
