package workspace

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"os"

	"github.com/muster/muster/runtime/core"
)

// Differ makes diffs one after another with a single git process, since starting one
// takes far longer than a small diff. It is not safe for concurrent use.
type Differ struct {
	git     git
	options []string
	// endLine marks the end of each diff. It names no commit, so git copies it from its input to its output.
	endLine []byte

	stdin  io.Writer
	stdout *bufio.Reader
	// stop ends the git process. It is nil while none is running.
	stop func()
}

// NewDiffer returns a Differ that writes as [Repo.Diff] does.
func (r *Repo) NewDiffer() *Differ { return newDiffer(r.git, unifiedOption) }

// NewEditsDiffer returns a Differ that writes as [Repo.Edits] does.
func (r *Repo) NewEditsDiffer() *Differ { return newDiffer(r.git, editsOnlyOptions...) }

func newDiffer(g git, options ...string) *Differ {
	return &Differ{git: g, options: options, endLine: []byte("#" + rand.Text() + "\n")}
}

// Write writes the diff between two commits. After a failure, the Differ can still be used. If this call
// starts the git process, the end of ctx ends that process. Otherwise ctx is not used.
func (d *Differ) Write(ctx context.Context, w io.Writer, from, to core.Commit) error {
	if d.stop == nil {
		if err := d.start(ctx); err != nil {
			return err
		}
	}
	if err := d.write(w, from, to); err != nil {
		d.Close()
		return err
	}
	return nil
}

// Close ends the git process, if one is running. A later Write starts another.
func (d *Differ) Close() {
	if d.stop != nil {
		d.stop()
		d.stop = nil
	}
}

func (d *Differ) start(ctx context.Context) error {
	stdinReader, stdin, err := os.Pipe()
	if err != nil {
		return err
	}
	stdout, stdoutWriter := io.Pipe()
	ctx, cancel := context.WithCancel(ctx)
	g := d.git
	g.stdin = stdinReader
	args := append(diffTree("--stdin", "--always"), d.options...)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		defer stdinReader.Close()
		err := g.stream(ctx, stdoutWriter, args...)
		stdoutWriter.CloseWithError(err)
	}()
	d.stdin = stdin
	d.stdout = bufio.NewReaderSize(stdout, 64<<10)
	d.stop = func() {
		cancel()
		stdin.Close()
		stdout.Close()
		<-ended
	}
	return nil
}

// write sends git three things: a commit, the commit to compare it with, and the end line. Git answers with the
// commit's id, the diff, and the end line again.
func (d *Differ) write(w io.Writer, from, to core.Commit) error {
	fmt.Fprintf(d.stdin, "%s %s\n%s", to, from, d.endLine) // If git has ended, the next read says why.
	header, err := d.stdout.ReadString('\n')
	if err != nil {
		return err
	}
	if header != string(to)+"\n" {
		return fmt.Errorf("git diff-tree: there is no commit %s", to)
	}
	return d.copyUntilEndLine(w)
}

// copyUntilEndLine copies git's output to w. It consumes the end line, but does not copy it.
func (d *Differ) copyUntilEndLine(w io.Writer) error {
	for {
		// This waits until enough bytes have arrived to hold the end line.
		if _, err := d.stdout.Peek(len(d.endLine)); err != nil {
			return err
		}
		buffered, _ := d.stdout.Peek(d.stdout.Buffered())
		diff, sawEnd := bytes.CutSuffix(buffered, d.endLine)
		consumed := len(buffered)
		if !sawEnd {
			// The last bytes could be the start of the end line, so they stay in the buffer until more arrive.
			consumed -= len(d.endLine) - 1
			diff = buffered[:consumed]
		}
		_, err := w.Write(diff)
		_, _ = d.stdout.Discard(consumed)
		if err != nil || sawEnd {
			return err
		}
	}
}
