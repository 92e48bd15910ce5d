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
	"unicode/utf8"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/proc"
	"github.com/muster/muster/runtime/sandbox"
	"github.com/muster/muster/runtime/text"
)

// These say how many bytes of a command's output go into its result.
const (
	failedExcerpt = 6000
	passedExcerpt = 400
)

// maxOutput is how many bytes a command may print before it is stopped. It leaves room in an artifact for the note that
// muster adds to a log. It is a variable so that a test can lower it.
var maxOutput = core.MaxArtifact - (1 << 20)

var (
	errTimedOut      = errors.New("it ran out of time")
	errTooMuchOutput = errors.New("it printed more than 255 MiB, and was stopped")
)

// command is a check, an install, a setup or a teardown.
type command struct {
	// line is the shell command as the user or the plan gave it.
	line string
	// script runs in place of line if it is set, and line is then only shown.
	script  string
	kind    sandbox.Kind
	timeout time.Duration
	// isolated says that the command may reach no host and no service of this machine.
	isolated bool
	// usersCode says that the workspace holds nothing that an agent wrote.
	usersCode bool
	// rec shows the output. It may be nil.
	rec *recorder
	// sharedPolicy lets the commands of one check job share a sandbox policy. It may be nil.
	sharedPolicy *recentPolicy
	// adopt takes over the processes that the command leaves running. If it is nil, they are stopped.
	adopt func(*sandbox.Process)
}

// run runs a command in the workspace. An error means that it could not be run, that its log could not be kept, or that
// ctx has ended. A command that fails is no error, unless the disk is full.
func (ws *activeWorkspace) run(ctx context.Context, c command) (core.CheckResult, error) {
	result := core.CheckResult{Command: c.line}
	policy, err := ws.policyFor(c)
	if err != nil {
		return result, err
	}
	// Checks that share the machine's network run one at a time, because they could want the same port.
	hasOwnNetwork := policy.Support.Network
	if c.kind == sandbox.Check && !hasOwnNetwork {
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
	timer := time.AfterFunc(c.timeout, func() { stop(ws.timeoutError(c.timeout)) })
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
	result.Exit = exit.Code
	result.Took = time.Since(started)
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
	// Isolated commands belong to the experiment that puts small faults in the code. Their failures are expected, and
	// there can be hundreds of them, so their logs are not stored.
	storeWholeLog := !c.isolated
	err = ws.w.attachLog(&result, log, storeWholeLog)
	if !result.Passed {
		result.Refused = p.Refused(c.line, result.Output)
		result.Withheld = policy.Withheld
	}
	return result, err
}

// timeoutError says that a command has run out of time. It names the setting limits.check, unless the command had a
// shorter limit of its own.
func (ws *activeWorkspace) timeoutError(timeout time.Duration) error {
	if timeout < ws.currentRequest().Environment.Timeout {
		return fmt.Errorf("%w after %s", errTimedOut, timeout.Round(time.Second))
	}
	return fmt.Errorf("%w after %s, which is limits.check", errTimedOut, timeout)
}

// maxPolicyAge is how long the commands of one job may share a policy. Building one takes as long as a quick command
// does.
const maxPolicyAge = time.Second

// recentPolicy is the policy of a job's last command.
type recentPolicy struct {
	policy *sandbox.Policy
	built  time.Time
}

// policyFor returns the sandbox policy for a command. It reuses the job's last policy if that is recent enough.
func (ws *activeWorkspace) policyFor(c command) (*sandbox.Policy, error) {
	if c.sharedPolicy != nil && time.Since(c.sharedPolicy.built) < maxPolicyAge {
		return c.sharedPolicy.policy, nil
	}
	req := ws.sandboxRequest(c.kind)
	req.Isolated = c.isolated
	req.UsersCode = c.usersCode
	policy, err := ws.sandbox().Policy(req)
	if err == nil && c.sharedPolicy != nil {
		*c.sharedPolicy = recentPolicy{policy: policy, built: time.Now()}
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
		tailStart := max(0, size-passedExcerpt)
		tail, err := io.ReadAll(io.NewSectionReader(log, tailStart, passedExcerpt))
		for len(tail) > 0 && !utf8.RuneStart(tail[0]) { // The tail may start in the middle of a character.
			tail = tail[1:]
		}
		result.Output = strings.TrimSpace(text.Clean(string(tail)))
		// The first line may have lost its start, so it is dropped unless it is the only one.
		if _, laterLines, found := strings.Cut(result.Output, "\n"); found && size > passedExcerpt {
			result.Output = laterLines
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
