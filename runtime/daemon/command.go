package daemon

import (
	"context"
	"net/http"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/config"
	"github.com/muster/muster/runtime/core"
)

// commandHandlers pass a person's commands and tool calls to a run.
type commandHandlers struct{ *daemon }

func (h commandHandlers) register(mux *http.ServeMux) {
	api.Command.Serve(mux, h.do)
	api.Tool.Serve(mux, h.tool)
}

// command gives a run a command in the caller's name, and returns the run's status after it.
func (d *daemon) command(trace core.TraceID, caller api.Caller, c core.Command) (core.Status, error) {
	if _, err := d.engine.Do(trace, core.Input{Actor: caller.Actor, Command: c}, caller.Env); err != nil {
		return core.Status{}, err
	}
	return d.statusOf(string(trace))
}

func (h commandHandlers) do(ctx context.Context, caller api.Caller, req api.CommandRequest) (core.Status, error) {
	trace, command, err := h.parseCommand(caller, req)
	if err != nil {
		return core.Status{}, err
	}
	attachments, err := storeAttachments(h.daemon, req.Attachments)
	if err != nil {
		return core.Status{}, err
	}
	command, err = core.WithAttachments(command, attachments)
	if err != nil {
		return core.Status{}, err
	}
	status, err := h.command(trace, caller, command)
	stopped := status.State.Ended() || status.State == core.Paused
	if err != nil || !stopped {
		return status, err
	}
	// The reply waits until the run's agents have stopped, so that their work is committed by then.
	if err := h.awaitStopped(ctx, trace); err != nil {
		return status, err
	}
	return h.statusOf(string(trace))
}

// parseCommand finds the run that a request is for and returns the command to give to that run. It refuses the
// commands of agents and of the engine, and those that have an endpoint of their own, such as TakeOver and Revise.
func (h commandHandlers) parseCommand(caller api.Caller, req api.CommandRequest) (core.TraceID, core.Command, error) {
	// A command about an inbox item ignores this result, because the item's id names its run.
	trace, err := h.resolve(req.Run)
	switch c := req.Input.Command.(type) {
	case core.Answer:
		trace, err = h.runOfItem(c.Item)
		if err != nil {
			return "", nil, err
		}
		c, err = parseAnswer(c, req.Plan)
		return trace, c, err
	case core.AskAgent:
		trace, err = h.runOfItem(c.Item)
		return trace, c, err
	case core.Interrupt, core.Unqueue, core.MarkRead, core.GoBack, core.SwitchProvider, core.SubmitChat, core.PlanChat,
		core.Steer, core.Cancel, core.RetryTask, core.MoveProvider, core.SkipTask, core.HandBack:
		return trace, c, err
	case core.Pause:
		return trace, core.Pause{}, err // A client may not choose the cause of a pause.
	case core.Resume:
		if err == nil {
			err = h.checkProviders(trace, caller)
		}
		return trace, c, err
	default:
		return "", nil, core.Invalidf("%T is not a person's command", c)
	}
}

// runOfItem finds the run that an inbox item belongs to.
func (h commandHandlers) runOfItem(id core.ItemID) (core.TraceID, error) {
	trace, err := h.resolve(id.Run())
	if err != nil || id.Run() == "" { // For an empty prefix, resolve has returned the newest run.
		return "", id.Unknown()
	}
	return trace, nil
}

// parseAnswer parses the parts of an answer that are given as YAML. plan is a plan file that came with the answer, or
// nil.
func parseAnswer(answer core.Answer, plan *api.File) (_ core.Answer, err error) {
	if plan != nil {
		answer.Plan, err = parsePlan(plan)
	} else if answer.Option == core.Edit && answer.Edit == nil && answer.Text != "" {
		answer.Edit = new(core.Amendment)
		*answer.Edit, err = config.ParseAmendment(answer.Text)
	}
	return answer, err
}

// awaitStopped returns once a paused or ended run has stopped its agents and committed their work. For any other run,
// it returns at once.
func (d *daemon) awaitStopped(ctx context.Context, trace core.TraceID) error {
	return d.engine.Until(ctx, trace, func(r *core.Run, busy bool) bool { return !busy || !r.Stopped() })
}

func (h commandHandlers) tool(ctx context.Context, caller api.Caller, req api.ToolRequest) (string, error) {
	trace, err := h.resolve(req.Run)
	if err != nil {
		return "", err
	}
	return h.tools.Call(ctx, trace, caller.Actor, req.Name, req.Arguments)
}
