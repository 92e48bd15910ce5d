package watch

import (
	"bytes"
	"context"
	"errors"
	"io"
	"iter"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
)

// Archive is where a run's log, transcripts, diffs and artifacts are read: a daemon or a bundle. A bundle is
// a file to which a run has been exported.
type Archive interface {
	Events(ctx context.Context) iter.Seq2[core.Event, error]
	Output(ctx context.Context, req api.OutputRequest) (api.Part, error)
	Changes(ctx context.Context, span core.Span) ([]core.Change, error)
	Diff(ctx context.Context, span core.Span, paths []string, w io.Writer) error
	Artifact(ctx context.Context, id core.ArtifactID, w io.Writer) error
}

// DaemonArchive reads a run from its daemon.
func DaemonArchive(client *api.Client, trace core.TraceID) Archive {
	return daemonArchive{client: client, run: string(trace)}
}

type daemonArchive struct {
	client *api.Client
	run    string
}

func (d daemonArchive) Events(ctx context.Context) iter.Seq2[core.Event, error] {
	return d.client.Events(ctx, api.LogRequest{Run: d.run})
}

func (d daemonArchive) Output(ctx context.Context, req api.OutputRequest) (api.Part, error) {
	req.Run = d.run
	return api.Output.Do(ctx, d.client, req)
}

func (d daemonArchive) Changes(ctx context.Context, span core.Span) ([]core.Change, error) {
	return api.Changes.Do(ctx, d.client, api.DiffRequest{Run: d.run, Span: &span})
}

func (d daemonArchive) Diff(ctx context.Context, span core.Span, paths []string, w io.Writer) error {
	return api.Diff.Copy(ctx, d.client, api.DiffRequest{Run: d.run, Span: &span, Paths: paths}, w)
}

func (d daemonArchive) Artifact(ctx context.Context, id core.ArtifactID, w io.Writer) error {
	return api.Artifact.Copy(ctx, d.client, id, w)
}

// MaxRead is how many bytes of one file's diff or of one artifact the UI shows.
const MaxRead = 16 << 20

// ReadStart collects what copyTo writes, up to MaxRead bytes. The result cut is true if there was more.
func ReadStart(copyTo func(io.Writer) error) (text string, cut bool, err error) {
	var buffer cappedBuffer
	err = copyTo(&buffer)
	if buffer.overflowed {
		err = nil // The buffer's own error only served to stop the copy.
	}
	return buffer.data.String(), buffer.overflowed, err
}

// cappedBuffer keeps the first MaxRead bytes, and fails a write that goes beyond them.
type cappedBuffer struct {
	data       bytes.Buffer
	overflowed bool
}

func (b *cappedBuffer) Write(p []byte) (int, error) {
	room := MaxRead - b.data.Len()
	n, _ := b.data.Write(p[:min(len(p), room)]) // A write to a buffer never fails.
	b.overflowed = n < len(p)
	if b.overflowed {
		return n, errors.New("it is too long")
	}
	return n, nil
}
