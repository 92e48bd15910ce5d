package daemon

import (
	"context"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/config"
	"github.com/muster/muster/runtime/core"
)

// command gives a run a command in the caller's name.
func (d *daemon) command(trace core.TraceID, caller api.Caller, c core.Command) (core.Status, error) {
	if _, err := d.engine.Do(trace, core.Input{Actor: caller.Actor, Command: c}, caller.Env); err != nil {
		return core.Status{}, err
	}
	return d.statusOf(string(trace))
}

func (d *daemon) do(ctx context.Context, caller api.Caller, req api.DoRequest) (core.Status, error) {
	trace, command, err := d.admit(caller, req)
	if err != nil {
		return core.Status{}, err
	}
	status, err := d.command(trace, caller, command)
	if err != nil || (!status.State.Ended() && status.State != core.Paused) {
		return status, err
	}
	if err := d.awaitRest(ctx, trace); err != nil {
		return status, err
	}
	return d.statusOf(string(trace))
}

// admit refuses a command that is not a person's to give, and finds the run that any other is for.
func (d *daemon) admit(caller api.Caller, req api.DoRequest) (core.TraceID, core.Command, error) {
	trace, err := d.resolve(req.Run)
	switch c := req.Input.Command.(type) {
	case core.Answer:
		trace, err = d.resolve(c.Item.Run())
		if err != nil || c.Item.Run() == "" {
			return "", nil, c.Item.Unknown()
		}
		c, err = complete(c, req.Plan)
		return trace, c, err
	case core.Pause:
		return trace, core.Pause{}, err // whatever cause it names
	case core.Resume:
		if err == nil {
			err = d.checkProviders(trace, caller)
		}
		return trace, c, err
	case core.Steer, core.Cancel, core.RetryTask, core.SkipTask, core.HandBack:
		return trace, c, err
	default:
		return "", nil, core.Invalidf("%T is not a person's command", c)
	}
}

// complete reads what an answer gives as YAML.
func complete(answer core.Answer, plan *api.File) (_ core.Answer, err error) {
	if plan != nil {
		answer.Plan, err = parsePlan(plan)
	} else if answer.Option == core.Edit && answer.Edit == nil && answer.Text != "" {
		answer.Edit = new(core.Amendment)
		*answer.Edit, err = config.ParseAmendment(answer.Text)
	}
	return answer, err
}

// awaitRest returns once a run that is paused or has ended has stopped its agents and committed their work.
func (d *daemon) awaitRest(ctx context.Context, trace core.TraceID) error {
	return d.engine.Until(ctx, trace, func(r *core.Run, busy bool) bool { return !busy || !r.Stopped() })
}

func (d *daemon) tool(ctx context.Context, caller api.Caller, req api.ToolRequest) (string, error) {
	trace, err := d.resolve(req.Run)
	if err != nil {
		return "", err
	}
	return d.tools.Call(ctx, trace, caller.Actor, req.Name, req.Arguments)
}
