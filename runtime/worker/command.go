package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/proc"
	"github.com/muster/muster/runtime/text"
)

// How much of a command's output goes into its result.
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

// command is a check, setup or teardown.
type command struct {
	line    string
	timeout time.Duration
	rec     *recorder           // nil: its output is shown nowhere
	keep    func(*proc.Process) // takes what it leaves running; nil: that is ended
}

// run runs a command in the workspace. The error is for one that could not be run, not one that failed.
func (b *activeWorkspace) run(ctx context.Context, c command) (core.CheckResult, error) {
	result := core.CheckResult{Command: c.line}
	log, err := os.CreateTemp(b.slot.Scratch, "log")
	if err != nil {
		return result, err
	}
	defer log.Close()
	defer os.Remove(log.Name())

	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	defer time.AfterFunc(c.timeout, func() { stop(fmt.Errorf("%w after %s, which is limits.check", errTimedOut, c.timeout)) }).
		Stop()
	screen := text.NewScreenWriter(log)
	spec := b.shell(c.line)
	spec.Output, spec.KeepLeftovers = &bounded{screen, maxOutput, func() { stop(errEndless) }}, c.keep != nil
	if c.rec != nil {
		c.rec.notice("$ " + c.line)
		spec.Output = io.MultiWriter(c.rec.terminal(), spec.Output)
	}

	started := time.Now()
	p, err := proc.Start(spec)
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
		if err := b.full(); err != nil {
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
	return result, b.w.keepLog(&result, log)
}

func ending(exit proc.Exit, cut error) string {
	if cut != nil {
		return cut.Error()
	}
	return "it ended with " + exit.String()
}

// keepLog puts the part of a log that matters in the result, and a failure's whole log in an artifact.
func (w *Worker) keepLog(result *core.CheckResult, log *os.File) error {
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
	if err != nil || size <= failedExcerpt {
		return err
	}
	result.Log = &core.Artifact{Name: "log of " + text.Line(result.Command, 80)}
	result.Log.ID, result.Log.Size, err = w.Host.PutArtifact(io.NewSectionReader(log, 0, size))
	return err
}

// bounded passes on so many bytes, then calls over once and drops the rest.
type bounded struct {
	w    io.Writer
	room int
	over func()
}

func (b *bounded) Write(p []byte) (int, error) {
	if b.room < 0 {
		return len(p), nil
	}
	_, err := b.w.Write(p[:min(len(p), b.room)])
	b.room -= len(p)
	if b.room < 0 {
		b.over()
	}
	return len(p), err
}
