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
	// end marks the end of each diff. It is a line that names no commit, which git therefore echoes.
	end []byte

	stdin  io.Writer
	stdout *bufio.Reader
	// stop ends the git process. It is nil while none is running.
	stop func()
}

// ManyDiffs returns a Differ that writes as [Repo.Diff] does.
func (r *Repo) ManyDiffs() *Differ { return newDiffer(r.git, unifiedOption) }

// ManyEdits returns a Differ that writes as [Repo.Edits] does.
func (r *Repo) ManyEdits() *Differ { return newDiffer(r.git, editsOnlyOptions...) }

func newDiffer(g git, options ...string) *Differ {
	return &Differ{git: g, options: options, end: []byte("#" + rand.Text() + "\n")}
}

// Write writes the diff between two commits. After a failure, the Differ can still be used.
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

// Close ends git.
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
	g, ended := d.git, make(chan struct{})
	g.stdin = stdinReader
	go func() {
		defer close(ended)
		defer stdinReader.Close()
		stdoutWriter.CloseWithError(g.stream(ctx, stdoutWriter, append(diffTree("--stdin", "--always"), d.options...)...))
	}()
	d.stdin, d.stdout = stdin, bufio.NewReaderSize(stdout, 64<<10)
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
	fmt.Fprintf(d.stdin, "%s %s\n%s", to, from, d.end) // If git has ended, the next read says why.
	switch header, err := d.stdout.ReadString('\n'); {
	case err != nil:
		return err
	case header != string(to)+"\n":
		return fmt.Errorf("git diff-tree: there is no commit %s", to)
	}
	for {
		if _, err := d.stdout.Peek(len(d.end)); err != nil {
			return err
		}
		// The end line is the last thing that git writes. Until all of it has arrived, the bytes that could be its
		// start are left unread.
		read, _ := d.stdout.Peek(d.stdout.Buffered())
		diff, sawEnd := bytes.CutSuffix(read, d.end)
		if !sawEnd {
			read = read[:len(read)-len(d.end)+1]
			diff = read
		}
		_, err := w.Write(diff)
		_, _ = d.stdout.Discard(len(read))
		if err != nil || sawEnd {
			return err
		}
	}
}
