package daemon

import (
	"bufio"
	"context"
	"io"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/storage"
)

const readSize = 256 << 10

func (d *daemon) output(_ context.Context, _ api.Caller, req api.OutputRequest) (api.Part, error) {
	trace, err := d.resolve(req.Run)
	var part storage.Part
	switch {
	case err != nil:
	case req.Before != nil:
		part, err = d.store.Tail(string(trace), req.Stream, *req.Before, req.Max)
	case !req.At.IsZero():
		part, err = d.store.TailAt(string(trace), req.Stream, req.At, req.Max)
	default:
		part, err = d.store.Tail(string(trace), req.Stream, storage.End, req.Max)
	}
	return api.Part(part), err
}

func (d *daemon) follow(ctx context.Context, _ api.Caller, req api.FollowRequest, send func(api.Part) error) error {
	trace, err := d.resolve(req.Run)
	if err != nil {
		return err
	}
	defer d.store.Watch(string(trace), req.Stream)()
	for part := (storage.Part{End: req.From}); err == nil; {
		err = d.store.Wait(ctx, string(trace), req.Stream, part.End)
		if err == nil {
			part, err = d.store.Read(string(trace), req.Stream, part.End, readSize)
		}
		if err == nil {
			err = send(api.Part(part))
		}
	}
	return err
}

func (d *daemon) artifact(_ context.Context, _ api.Caller, id core.ArtifactID, w *bufio.Writer) error {
	f, err := host{d}.OpenArtifact(id)
	if err != nil {
		return core.InvalidError(err.Error())
	}
	defer f.Close()
	_, err = io.Copy(w, f)
	return err
}
