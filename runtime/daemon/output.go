package daemon

import (
	"bufio"
	"context"
	"io"
	"net/http"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/storage"
)

// outputHandlers read what agents and checks printed, and their artifacts. The output of one agent or one check is
// called a stream.
type outputHandlers struct{ *daemon }

func (h outputHandlers) register(mux *http.ServeMux) {
	api.Output.Serve(mux, h.output)
	api.Follow.Serve(mux, h.follow)
	api.Artifact.Serve(mux, h.artifact)
}

// readSize is how many bytes of a stream are read from the store at a time.
const readSize = 256 << 10

// output returns the last part of a stream, or the last part before a given offset or time.
func (h outputHandlers) output(_ context.Context, _ api.Caller, req api.OutputRequest) (api.Part, error) {
	trace, err := h.resolve(req.Run)
	if err != nil {
		return api.Part{}, err
	}
	var part storage.Part
	switch {
	case req.Before != nil:
		part, err = h.store.ReadBackward(string(trace), req.Stream, *req.Before, req.Max)
	case !req.At.IsZero():
		part, err = h.store.TailAt(string(trace), req.Stream, req.At, req.Max)
	default:
		part, err = h.store.ReadBackward(string(trace), req.Stream, storage.End, req.Max)
	}
	return api.Part(part), err
}

// follow sends a stream from an offset on, and then whatever is added to it, until the request ends.
func (h outputHandlers) follow(
	ctx context.Context,
	_ api.Caller,
	req api.FollowRequest,
	send func(api.Part) error,
) error {
	trace, err := h.resolve(req.Run)
	if err != nil {
		return err
	}
	// The worker reads an agent's output at once while its stream is watched, and otherwise in batches.
	stopWatching := h.store.Watch(string(trace), req.Stream)
	defer stopWatching()
	offset := req.From
	for {
		if err := h.store.Wait(ctx, string(trace), req.Stream, offset); err != nil {
			return err
		}
		part, err := h.store.Read(string(trace), req.Stream, offset, readSize)
		if err != nil {
			return err
		}
		if err := send(api.Part(part)); err != nil {
			return err
		}
		offset = part.End
	}
}

func (h outputHandlers) artifact(_ context.Context, _ api.Caller, id core.ArtifactID, w *bufio.Writer) error {
	content, err := host{h.daemon}.OpenArtifact(id)
	if err != nil {
		return core.InvalidError(err.Error())
	}
	defer content.Close()
	_, err = io.Copy(w, content)
	return err
}
