package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/proc"
	"github.com/muster/muster/runtime/sandbox"
	"github.com/muster/muster/runtime/text"
)

// These say how much of a command's output goes into its result.
const (
	failedExcerpt = 6000
	passedExcerpt = 400
)

// maxOutput is how many bytes a command may print before it is stopped. It leaves room in an artifact for the note that
// muster adds to a log.
var maxOutput = core.MaxArtifact - (1 << 20)

var (
	errTimedOut      = errors.New("it ran out of time")
	errTooMuchOutput = errors.New("it printed more than 256 MiB, and was stopped")
)

// command is a check, an install, a setup or a teardown.
type command struct {
	line     string
	script   string // If script is set, it is what runs, and line is only shown.
	kind     sandbox.Kind
	isolated bool // See [sandbox.Request.Isolated].
	timeout  time.Duration
	rec      *recorder // rec shows the output. It may be nil.
	// recent lets the commands of one check job share a sandbox policy. It may be nil.
	recent *recentPolicy
	// usersCode is described at [sandbox.Request.UsersCode].
	usersCode bool
	// adopt takes over the processes that the command leaves running. If it is nil, they are stopped.
	adopt func(*sandbox.Process)
}

// run runs a command in the workspace. An error means that it could not be run. A command that fails is no error.
func (ws *activeWorkspace) run(ctx context.Context, c command) (core.CheckResult, error) {
	result := core.CheckResult{Command: c.line}
	policy, err := ws.policyFor(c)
	if err != nil {
		return result, err
	}
	if c.kind == sandbox.Check && !policy.Support.Network {
		unlock, err := ws.w.ports.lock(ctx, c.rec)
		if err != nil {
			return result, err
		}
		defer unlock()
	}
	log, err := os.CreateTemp(ws.slot.Scratch, "log")
	if err != nil {
		return result, err
	}
	defer log.Close()
	defer os.Remove(log.Name())

	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	timer := time.AfterFunc(c.timeout, func() {
		if c.timeout < ws.currentRequest().Environment.Timeout {
			stop(fmt.Errorf("%w after %s", errTimedOut, c.timeout.Round(time.Second)))
			return
		}
		stop(fmt.Errorf("%w after %s, which is limits.check", errTimedOut, c.timeout))
	})
	defer timer.Stop()
	screen := text.NewScreenWriter(log)
	spec := proc.Spec{Argv: []string{"sh", "-c", "--", cmp.Or(c.script, c.line)}}
	spec.Output = &limitedWriter{w: screen, room: maxOutput, onOverflow: func() { stop(errTooMuchOutput) }}
	spec.KeepLeftovers = c.adopt != nil
	if c.rec != nil {
		c.rec.notice("$ " + c.line)
		spec.Output = io.MultiWriter(c.rec.terminal(), spec.Output)
	}

	started := time.Now()
	p, err := policy.Start(spec)
	if err != nil {
		return result, err
	}
	exit, stopCause := p.Await(running)
	if c.adopt != nil {
		c.adopt(p)
	}
	if err := errors.Join(ctx.Err(), screen.Close()); err != nil {
		return result, err
	}
	result.Passed = stopCause == nil && exit.Success()
	result.Exit, result.Took = exit.Code, time.Since(started)
	if !result.Passed {
		if err := ws.checkDisk(); err != nil {
			return result, err
		}
	}
	result.TimedOut = errors.Is(stopCause, errTimedOut)
	if stopCause != nil || exit.Signal != 0 {
		fmt.Fprintf(log, "\n(%s)\n", describeEnd(exit, stopCause))
	}
	if c.rec != nil {
		c.rec.notice(result.Headline())
	}
	// An isolated command is an experiment that puts a small fault in the code. Such failures are expected, and there can
	// be hundreds of them, so their logs are not stored.
	err = ws.w.attachLog(&result, log, !c.isolated)
	if !result.Passed {
		result.Refused, result.Withheld = p.Refused(c.line, result.Output), policy.Withheld
	}
	return result, err
}

// maxPolicyAge is how long the commands of one job may share a policy. Building one takes as long as a quick command
// does.
const maxPolicyAge = time.Second

// recentPolicy is the policy of a job's last command.
type recentPolicy struct {
	policy *sandbox.Policy
	built  time.Time
}

func (ws *activeWorkspace) policyFor(c command) (*sandbox.Policy, error) {
	if c.recent != nil && time.Since(c.recent.built) < maxPolicyAge {
		return c.recent.policy, nil
	}
	req := ws.sandboxRequest(c.kind)
	req.Isolated, req.UsersCode = c.isolated, c.usersCode
	policy, err := ws.sandbox().Policy(req)
	if err == nil && c.recent != nil {
		*c.recent = recentPolicy{policy: policy, built: time.Now()}
	}
	return policy, err
}

// describeEnd says why muster stopped a command or, if stopCause is nil, how the command ended by itself.
func describeEnd(exit proc.Exit, stopCause error) string {
	if stopCause != nil {
		return stopCause.Error()
	}
	return "it ended with " + exit.String()
}

// attachLog puts the part of a log that matters in the result. With storeWhole, it also stores a failure's whole log as
// an artifact, if the excerpt does not hold all of it.
func (w *Worker) attachLog(result *core.CheckResult, log *os.File, storeWhole bool) error {
	size, err := log.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	if result.Passed {
		tail, err := io.ReadAll(io.NewSectionReader(log, max(0, size-passedExcerpt), passedExcerpt))
		result.Output = strings.TrimSpace(text.Clean(string(tail)))
		if size > passedExcerpt {
			_, result.Output, _ = strings.Cut(result.Output, "\n") // The first line may have lost its start.
		}
		return err
	}
	excerpt, err := text.Excerpt(io.NewSectionReader(log, 0, size), failedExcerpt)
	result.Output = strings.TrimSpace(excerpt)
	if err != nil || size <= failedExcerpt || !storeWhole {
		return err
	}
	result.Log = &core.Artifact{Name: "log of " + text.Line(result.Command, 80)}
	result.Log.ID, result.Log.Size, err = w.Host.PutArtifact(io.NewSectionReader(log, 0, size))
	return err
}

// limitedWriter passes on a limited number of bytes. When more arrive, it calls onOverflow once and drops them.
type limitedWriter struct {
	w          io.Writer
	room       int // room is how many more bytes may pass. It is negative after an overflow.
	onOverflow func()
}

func (w *limitedWriter) Write(p []byte) (int, error) {
	if w.room < 0 {
		return len(p), nil
	}
	_, err := w.w.Write(p[:min(len(p), w.room)])
	w.room -= len(p)
	if w.room < 0 {
		w.onOverflow()
	}
	return len(p), err
}
