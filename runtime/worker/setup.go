package worker

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"slices"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/sandbox"
	"github.com/muster/muster/runtime/workspace"
)

// A preparation is a request to make a filled workspace ready for commands.
type preparation struct {
	core.Environment
	// at is the commit whose files are on disk.
	at core.Commit
	// rec shows the commands' output. It may be nil only if runNothing is set.
	rec *recorder
	// runNothing says that no command may run yet. The workspace gets only what needs no command.
	runNothing bool
	// agentRunning says that an agent's process is running in the workspace.
	agentRunning bool
	// stopAgent ends that process, so that the sandbox's mounts can change. It is nil if the agent has been prompted,
	// and must not be stopped. For a workspace without an agent, it is [noAgentToStop].
	stopAgent func()
}

// noAgentToStop lets the sandbox's mounts change in a workspace that has no agent.
func noAgentToStop() {}

// prepare makes sure that install and setup have run, unless p.runNothing is set. It skips setup if install fails. A
// step has a result only if it failed or edited tracked files.
func (ws *activeWorkspace) prepare(ctx context.Context, p preparation) ([]core.CheckResult, error) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	defer ws.sandbox().Refresh()
	results, err := ws.install(ctx, p)
	if err != nil || anyFailed(results) || p.runNothing {
		return results, err
	}
	setup, err := ws.setup(ctx, p)
	return append(results, setup...), err
}

// holdsOnlyBase reports whether the workspace has the files that the run started from, and no work of an agent's.
func (ws *activeWorkspace) holdsOnlyBase(p preparation) bool {
	return p.at == p.Base && ws.slot.Pristine()
}

func anyFailed(results []core.CheckResult) bool {
	return slices.ContainsFunc(results, func(result core.CheckResult) bool { return !result.Passed })
}

// setup runs the setup command, unless it has run here for this run with the same manifests and sources.
func (ws *activeWorkspace) setup(ctx context.Context, p preparation) ([]core.CheckResult, error) {
	stamp, err := ws.setupStamp(ctx, p)
	if err != nil {
		return nil, err
	}
	last := ws.slot.Steps().Result(workspace.SetupStep)
	isDone := last.Stamp == stamp
	// The sources are compared only in a pristine workspace. An agent that has started its work keeps its setup, and
	// builds its own changes.
	if isDone && ws.slot.Pristine() {
		isDone, err = ws.slot.Steps().SetupFits(ctx, p.at)
		if err != nil {
			return nil, err
		}
	}
	if isDone {
		return passedStepResults(workspace.SetupStep, p.Setup, last.Edits), nil
	}
	// A crash or a pause may have come between an earlier setup and its teardown.
	if !ws.ranSetup {
		if err := ws.teardown(ctx); err != nil {
			return nil, err
		}
	}
	ws.ranSetup = true
	ws.stopServices()
	if ws.slot.Pristine() && !p.agentRunning {
		ws.cleanOutsideCheckout()
	}
	if err := ws.expectTeardown(p.Environment); err != nil {
		return nil, err
	}
	c := command{line: p.Setup, kind: sandbox.Setup, timeout: p.Timeout, rec: p.rec, adopt: ws.keepServices}
	c.usersCode = ws.holdsOnlyBase(p)
	return ws.runStep(ctx, workspace.SetupStep, workspace.StepResult{Stamp: stamp}, c)
}

// setupStamp returns a digest of the commands, the files and the services' nonce that a setup depends on. It does not
// cover the sources that setup has read, which [workspace.Steps.SetupFits] compares. It is empty if there is nothing to
// set up.
func (ws *activeWorkspace) setupStamp(ctx context.Context, p preparation) (string, error) {
	if p.Setup == "" && p.Teardown == "" && len(p.Copy) == 0 {
		return "", nil
	}
	ws.w.mu.Lock()
	nonce := ws.w.servicesOf(ws.request.Trace).nonce
	ws.w.mu.Unlock()
	facts := append([]string{nonce, p.Teardown}, p.Copy...)
	return ws.w.digestInputs(ctx, p.at, p.Setup, facts...)
}

// runStep runs install or setup in this workspace, and stores record as the slot's record of that step. If the command
// fails, the record loses its stamp, so that the step does not count as done.
func (ws *activeWorkspace) runStep(
	ctx context.Context,
	step workspace.Step,
	record workspace.StepResult,
	c command,
) ([]core.CheckResult, error) {
	err := ws.slot.Steps().Begin(ctx, step)
	if err != nil {
		return nil, err
	}
	result := core.CheckResult{Passed: true}
	if c.line != "" {
		ws.sandbox().Refresh()
		result, err = ws.run(ctx, c)
	}
	if err != nil || !result.Passed {
		record.Stamp = ""
	}
	// The changes of a step that was cancelled must be undone too.
	record, finishErr := ws.slot.Steps().Finish(context.WithoutCancel(ctx), step, record)
	result.Edits = record.Edits
	return stepResults(step, result), errors.Join(err, finishErr)
}

// passedStepResults is like stepResults, for a step whose command passed earlier and made the given edits.
func passedStepResults(step workspace.Step, line string, edits *core.Edits) []core.CheckResult {
	return stepResults(step, core.CheckResult{Command: line, Passed: true, Edits: edits})
}

// stepResults returns a list that holds the result of a step. The list is empty if the step passed and edited nothing.
func stepResults(step workspace.Step, result core.CheckResult) []core.CheckResult {
	if result.Passed && result.Edits == nil {
		return nil
	}
	result.Setup = true // This marks the result of either step.
	result.Install = step == workspace.InstallStep
	return []core.CheckResult{result}
}

// cleanOutsideCheckout stops the services, and removes what earlier processes left in the sandbox's home and in the
// temporary folder. No agent may be running.
func (ws *activeWorkspace) cleanOutsideCheckout() {
	ws.stopServices()
	if err := errors.Join(ws.sandbox().Reset(), ws.slot.EmptyTmp()); err != nil {
		slog.Error("clearing a workspace's temporary files", "dir", ws.slot.Dir, "err", err)
	}
}

// expectTeardown records in the slot that the run's teardown command is due, if the run has one.
func (ws *activeWorkspace) expectTeardown(environment core.Environment) error {
	if environment.Teardown == "" {
		return nil
	}
	data, err := json.Marshal(environment)
	if err != nil {
		return err
	}
	return ws.slot.ExpectTeardown(workspace.Teardown{Trace: ws.currentRequest().Trace, Environment: data})
}

// teardown runs the teardown command, if the slot records that one is due. A teardown that fails is only logged. The
// only error that it returns is ctx's.
func (ws *activeWorkspace) teardown(ctx context.Context) error {
	if _, pending := ws.slot.PendingTeardown(); !pending {
		return nil
	}
	environment := ws.currentRequest().Environment
	// A new worker has mounted nothing yet. The nil leaves a sandbox that has its mounts as it is.
	ws.mountInstalled(ws.slot.Steps().Result(workspace.InstallStep), nil)
	result, err := ws.run(ctx, command{line: environment.Teardown, kind: sandbox.Teardown, timeout: environment.Timeout})
	ws.stopServices()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	err = errors.Join(err, ws.slot.FinishTeardown())
	if err != nil || !result.Passed {
		slog.Error("teardown failed", "dir", ws.slot.Dir, "err", err, "output", result.Output)
	}
	return nil
}
