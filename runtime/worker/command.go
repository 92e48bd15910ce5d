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

// maxOutput leaves room in an artifact for what is added to a log.
var maxOutput = core.MaxArtifact - 1<<20

var (
	errTimedOut = errors.New("it ran out of time")
	errEndless  = errors.New("it printed more than 256 MiB, and was stopped")
)

// command is a check, an install, a setup or a teardown.
type command struct {
	line     string
	script   string // If script is set, it is what runs, and line is only shown.
	kind     sandbox.Kind
	isolated bool // See [sandbox.Request.Isolated].
	timeout  time.Duration
	rec      *recorder // rec shows the output. It may be nil.
	// recent is shared by the commands of one check job. It may be nil.
	recent *recentPolicy
	// usersCode is described at [sandbox.Request.UsersCode].
	usersCode bool
	// keep takes over the processes that the command leaves running. If it is nil, they are stopped.
	keep func(*sandbox.Process)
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
	spec.Output, spec.KeepLeftovers = &limitedWriter{screen, maxOutput, func() { stop(errEndless) }}, c.keep != nil
	if c.rec != nil {
		c.rec.notice("$ " + c.line)
		spec.Output = io.MultiWriter(c.rec.terminal(), spec.Output)
	}

	started := time.Now()
	p, err := policy.Start(spec)
	if err != nil {
		return result, err
	}
	exit, cut := p.Await(running)
	if c.keep != nil {
		c.keep(p)
	}
	if err := errors.Join(ctx.Err(), screen.Close()); err != nil {
		return result, err
	}
	result.Passed, result.Exit, result.Took = cut == nil && exit.Success(), exit.Code, time.Since(started)
	if !result.Passed {
		if err := ws.checkDisk(); err != nil {
			return result, err
		}
	}
	result.TimedOut = errors.Is(cut, errTimedOut)
	if cut != nil || exit.Signal != 0 {
		fmt.Fprintf(log, "\n(%s)\n", ending(exit, cut))
	}
	if c.rec != nil {
		c.rec.notice(result.Headline())
	}
	// The failures that small faults cause are expected, and there can be hundreds of them.
	err = ws.w.keepLog(&result, log, !c.isolated)
	if !result.Passed {
		result.Refused, result.Withheld = p.Refused(c.line, result.Output), policy.Withheld
	}
	return result, err
}

// policyAge is how long the commands of one job may share a policy. Building one takes as long as a quick command does.
const policyAge = time.Second

// recentPolicy is the policy of a job's last command.
type recentPolicy struct {
	policy *sandbox.Policy
	built  time.Time
}

func (ws *activeWorkspace) policyFor(c command) (*sandbox.Policy, error) {
	if c.recent != nil && time.Since(c.recent.built) < policyAge {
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

func ending(exit proc.Exit, cut error) string {
	if cut != nil {
		return cut.Error()
	}
	return "it ended with " + exit.String()
}

// keepLog puts the part of a log that matters in the result, and a failure's whole log in an artifact.
func (w *Worker) keepLog(result *core.CheckResult, log *os.File, storeWhole bool) error {
	size, err := log.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	if result.Passed {
		tail, err := io.ReadAll(io.NewSectionReader(log, max(0, size-passedExcerpt), passedExcerpt))
		result.Output = strings.TrimSpace(text.Clean(string(tail)))
		if size > passedExcerpt {
			_, result.Output, _ = strings.Cut(result.Output, "\n")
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

// limitedWriter passes on a limited number of bytes. When more arrive, it calls over once and drops them.
type limitedWriter struct {
	w    io.Writer
	room int
	over func()
}

func (w *limitedWriter) Write(p []byte) (int, error) {
	if w.room < 0 {
		return len(p), nil
	}
	_, err := w.w.Write(p[:min(len(p), w.room)])
	w.room -= len(p)
	if w.room < 0 {
		w.over()
	}
	return len(p), err
}
