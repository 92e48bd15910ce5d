package daemon

import (
	"context"
	"fmt"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/config"
	"github.com/muster/muster/runtime/core"
)

// command gives a run a command in the caller's name.
func (d *daemon) command(trace core.TraceID, caller api.Caller, c core.Command) (core.Status, error) {
	if _, err := d.engine.Do(trace, core.Input{Actor: caller.Actor, Command: c}, caller.Env); err != nil {
		return core.Status{}, err
	}
	return read(d, string(trace), (*core.Run).Status)
}

func (d *daemon) do(ctx context.Context, caller api.Caller, req api.DoRequest) (_ core.Status, err error) {
	command := req.Input.Command
	switch c := command.(type) {
	case core.Answer:
		if req.Run = c.Item.Run(); req.Run == "" {
			return core.Status{}, unknownItem(c.Item)
		}
		command, err = complete(c, req.Plan)
	case core.Pause:
		command = core.Pause{}
	case core.Steer, core.Resume, core.Cancel, core.RetryTask, core.SkipTask, core.HandBack:
	default:
		err = core.Invalidf("%T is not a person's command", c)
	}
	if err != nil {
		return core.Status{}, err
	}
	trace, err := d.resolve(req.Run)
	if answer, ok := command.(core.Answer); ok && err != nil {
		err = unknownItem(answer.Item)
	} else if _, resumes := command.(core.Resume); resumes && err == nil {
		err = d.checkProviders(trace, caller)
	}
	if err != nil {
		return core.Status{}, err
	}
	status, err := d.command(trace, caller, command)
	if err != nil || !status.State.Ended() && status.State != core.Paused {
		return status, err
	}
	if err := d.awaitRest(ctx, trace); err != nil {
		return status, err
	}
	return read(d, string(trace), (*core.Run).Status)
}

func unknownItem(id core.ItemID) error {
	return core.Invalidf("there is no item %q; `muster inbox` lists them", id)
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
	return d.engine.Until(ctx, trace, func(r *core.Run, busy bool) bool { return !busy || !r.State.Ended() && r.Paused == "" })
}

func (d *daemon) takeOver(ctx context.Context, caller api.Caller, req api.TaskRequest) (desk api.Desk, err error) {
	trace, err := d.resolve(req.Run)
	if err == nil {
		_, err = d.command(trace, caller, core.TakeOver{Task: req.Task})
	}
	if err == nil {
		err = d.engine.Until(ctx, trace, func(r *core.Run, _ bool) bool {
			executor := r.Task(req.Task).Executor()
			return executor == nil || executor.Turn == nil
		})
	}
	var effect core.Effect
	var place core.Place
	// Either wait may outlast the take-over, and nothing would then keep what the person wrote.
	held := func(r *core.Run) error {
		t := r.Task(req.Task)
		if effect, place = r.Workspace(t); !t.TakenOver {
			return fmt.Errorf("task %s ended or was handed back while its agent was stopping; see `muster status`", t.ID)
		}
		return nil
	}
	if err == nil {
		err = d.engine.View(trace, held)
	}
	if err == nil {
		desk.Dir, desk.Env, err = d.worker.Lend(ctx, effect, place)
	}
	if err != nil {
		return desk, err
	}
	return desk, d.engine.View(trace, held)
}

func (d *daemon) tool(ctx context.Context, caller api.Caller, req api.ToolRequest) (string, error) {
	trace, err := d.resolve(req.Run)
	if err != nil {
		return "", err
	}
	return d.tools.Call(ctx, trace, caller.Actor, req.Name, req.Arguments)
}
