package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/muster/muster/acp/failure"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/internal/panics"
	"github.com/muster/muster/runtime/internal/wait"
	"github.com/muster/muster/runtime/transcript"
)

var (
	errStalled       = errors.New("it went silent")
	errOverAllowance = errors.New("it has used its share of the budget")
)

// turn is a prompt in progress.
type turn struct {
	workspace core.WorkspaceSpec
	// reportActivity says that the run wants to hear of the agent's first update, and has not heard of it yet.
	reportActivity atomic.Bool
	lastWords      tail         // lastWords holds the end of what the agent has said.
	addedBytes     atomic.Int64 // addedBytes is how much the turn has added to the conversation.
	clock          workClock
	estimate       usageEstimate
}

// turn prompts the agent, and returns how the turn ended. If the agent's files are needed, it commits the workspace,
// even after a turn that failed or was cancelled. It commits nothing if the prompt was never sent.
func (s *session) turn(ctx context.Context, e request) core.TurnEnded {
	end := core.TurnEnded{Turn: e.Prompt.Turn, Unsent: true}
	err := s.lock(ctx)
	if err == nil {
		defer s.unlock()
		err = s.runTurn(ctx, e, &end)
		if outcomeOf(err) == core.Crashed && s.workspace != nil {
			err = cmp.Or(s.workspace.checkDisk(), err) // Few programs say that a full disk is why they ended.
		}
	}
	end.Outcome = outcomeOf(err)
	if refusal, ok := errors.AsType[*failure.Error](err); ok {
		end.RetryAt = refusal.RetryAt.UTC()
	}
	if ctx.Err() != nil {
		end.Outcome = core.Interrupted
	} else if err != nil {
		switch end.Outcome {
		case core.MachineFailed, core.Throttled, core.UsageLimited:
			end.Message = "" // The agent is not at fault, so what it last said is beside the point.
		}
		end.Message = strings.TrimSpace(err.Error() + "\n" + end.Message)
		s.rec.notice(err.Error())
	}
	// The files are needed if they can be merged, or if muster will run a tester's or a reviewer's commands on them.
	filesAreNeeded := s.spec.Role.Writes() || s.spec.Role.HasTrial()
	if filesAreNeeded && !end.Unsent {
		name := string(s.spec.Agent) + "." + strconv.Itoa(end.Turn)
		takeSnapshot := s.workspace.snapshot
		if s.spec.Role.HasTrial() {
			takeSnapshot = s.workspace.trialSnapshot
		}
		end.Snapshot, err = takeSnapshot(context.WithoutCancel(ctx), e.Process.Workspace, name)
		if err != nil {
			slog.Error("committing a turn", "agent", s.spec.Agent, "err", err) // The core asks for a snapshot again.
		}
	}
	return end
}

// outcomeOf classifies the error with which a turn has ended. An error that it does not know counts as a crash.
func outcomeOf(err error) core.Outcome {
	switch {
	case err == nil:
		return core.Finished
	case errors.As(err, new(machineError)):
		return core.MachineFailed
	case errors.Is(err, errTimedOut):
		return core.TimedOut
	case errors.Is(err, errStalled):
		return core.Stalled
	case errors.Is(err, failure.ErrBusy):
		return core.Throttled
	case errors.Is(err, failure.ErrUsageLimit):
		return core.UsageLimited
	case errors.Is(err, errOverAllowance), errors.Is(err, failure.ErrBudget):
		return core.OverAllowance
	case errors.Is(err, failure.ErrLoggedOut), errors.Is(err, failure.ErrOutOfCredit), errors.As(err, new(providerError)):
		return core.Unavailable
	}
	return core.Crashed
}

// runTurn starts the agent if need be, sends the prompt, and fills in what end says about the turn's progress. The
// caller holds the session's lock.
func (s *session) runTurn(ctx context.Context, e request, end *core.TurnEnded) error {
	s.rec.open()
	if e.Prompt.Delay > 0 {
		s.rec.notice("The next prompt follows in " + e.Prompt.Delay.String() + ".")
	}
	if err := wait.For(ctx, e.Prompt.Delay); err != nil {
		return err
	}
	const runSetup = true
	if err := s.prepare(ctx, e, runSetup); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	p := s.process
	if p.ended() {
		p.stop()
		return p.withCrashDetails(p.conn.Err())
	}
	prompt, err := s.compose(ctx, e)
	if err != nil {
		return err
	}
	var announcing sync.WaitGroup
	defer announcing.Wait()
	// A later prompt is announced only if it has messages to acknowledge. The run starts their timeouts at that moment.
	if !s.prompted || e.Prompt.ReportActivity {
		announcing.Go(panics.Logged(func() { s.announce(p) }))
	}
	s.rec.add(transcript.Entry{Kind: transcript.Prompt, Text: prompt.text})
	t := &turn{workspace: e.Process.Workspace}
	t.reportActivity.Store(e.Prompt.ReportActivity)
	t.addedBytes.Store(int64(len(prompt.text)))
	s.prompted = true
	end.Unsent = false
	err = s.sendPrompt(ctx, t, prompt, e.Prompt)
	end.Estimate = t.estimate.unreported()
	end.Worked = t.clock.worked()
	end.Message = strings.TrimSpace(t.lastWords.take())
	end.Context = s.windowAfter(t)
	return err
}

// announce tells the run which process and conversation the prompt goes to.
func (s *session) announce(p *process) {
	if err := p.home.KeepConversation(p.opened.ID); err != nil {
		p.notices = append(p.notices, "its conversation cannot be kept: "+err.Error())
	}
	for _, notice := range p.notices {
		s.rec.notice(notice)
	}
	s.report(core.AgentStarted{
		Launch:  s.spec.Launch,
		Session: p.opened.ID,
		Dir:     s.workspace.slot.Dir,
		Host:    s.w.Name,
		Model:   p.opened.Model.Current,
		Effort:  p.opened.Effort.Current,
		Steers:  s.agentInfo.Steers,
		Notices: p.notices,
	})
	p.notices = nil
	s.announceCommands()
}

// report sends the run a command about this agent. The run may ignore it.
func (s *session) report(c core.Command) {
	_, _ = s.w.Host.Do(context.Background(), s.trace, core.Input{Agent: s.spec.Agent, Command: c})
}

// sendPrompt sends the prompt and waits for the turn's end, or for its time to run out.
func (s *session) sendPrompt(ctx context.Context, t *turn, prompt message, limits *core.Prompt) error {
	p := s.process
	s.w.turns.Add(1)
	defer s.w.turns.Add(-1)
	t.clock.start()
	s.currentTurn.Store(t)
	defer s.currentTurn.Store(nil)

	ctx, cancel := context.WithCancelCause(ctx)
	t.estimate.begin(limits.Allowance, s.contextTokens(t), func() { cancel(errOverAllowance) })
	var watching sync.WaitGroup
	watching.Go(func() {
		defer cancel(nil) // After a panic, the turn must not go on without its time limits.
		watch := panics.Logged(func() { t.watch(ctx, cancel, p, limits) })
		watch()
	})
	stopSteering := s.steering.open(limits.Turn, p.conn)
	_, err := p.conn.Prompt(ctx, prompt.text, prompt.attachments...)
	stopSteering()
	cause := context.Cause(ctx)
	cancel(nil)
	watching.Wait()

	if outcomeOf(err) == core.Crashed {
		p.stop() // Then its files no longer change, and its last output has arrived.
		err = p.withCrashDetails(err)
	}
	reachedLimit := errors.Is(cause, errTimedOut) || errors.Is(cause, errStalled) || errors.Is(cause, errOverAllowance)
	if reachedLimit {
		return cause
	}
	return err
}

// watch cancels a turn that has worked too long or has gone silent. It sleeps until the earliest moment at which
// either can be true.
func (t *turn) watch(ctx context.Context, cancel context.CancelCauseFunc, p *process, limits *core.Prompt) {
	for {
		activity := p.conn.Activity()
		untilTimeout := limits.Timeout - t.clock.worked()
		untilStall := limits.Stall
		// An agent may be silent during a tool call, and while it waits for an answer.
		if !activity.Working && !activity.Asking {
			silentFor := min(time.Since(activity.LastTraffic), t.clock.sinceCall())
			untilStall -= silentFor
		}
		switch {
		case untilTimeout <= 0:
			cancel(fmt.Errorf("%w, past the agent's timeout", errTimedOut))
		case untilStall <= 0:
			cancel(fmt.Errorf("%w for %s, which is limits.stall", errStalled, limits.Stall))
			p.stop()
		case activity.Asking:
			// The clock is paused while the agent waits for an answer, so a short time left would make this loop spin.
			untilTimeout = max(untilTimeout, time.Second)
		}
		if err := wait.For(ctx, min(untilTimeout, untilStall)); err != nil {
			return
		}
	}
}
