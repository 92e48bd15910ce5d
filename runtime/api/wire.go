package api

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"

	"github.com/muster/muster/runtime/core"
)

// Download is an endpoint that answers with bytes. Call and Stream are built on it.
type Download[Req any] string

// Call is an endpoint that answers with one value.
type Call[Req, Reply any] string

// Stream is an endpoint that answers with values as they come.
type Stream[Req, Item any] string

// ErrGone says that no daemon is running, or that it exited before it had answered.
var ErrGone = errors.New("the daemon went away")

// errorTrailer carries a handler's error, which may come after some of its output.
const errorTrailer = "Muster-Fault"

// envelope is the body of every request.
type envelope[Req any] struct {
	Caller  Caller `json:"caller"`
	Request Req    `json:"request"`
}

// wireError is a handler's error as it is sent. Invalid stands for a [core.InvalidError], and Conflict for an
// [ApplyConflictError].
type wireError struct {
	Message  []byte `json:"message"` // Message is encoded as base64, because a header cannot hold every character.
	Invalid  bool   `json:"invalid,omitempty"`
	Conflict bool   `json:"misfit,omitempty"`
}

// maxTrailerMessage keeps a wireError within what an HTTP client accepts as a trailer.
const maxTrailerMessage = 2500

// Serve registers handle as the endpoint's handler. What it writes is sent when it calls Flush, when the buffer is
// full, and when it returns.
func (d Download[Req]) Serve(mux *http.ServeMux, handle func(context.Context, Caller, Req, *bufio.Writer) error) {
	mux.HandleFunc("POST /"+string(d), func(w http.ResponseWriter, r *http.Request) {
		out := &flushWriter{w: w}
		buffered := bufio.NewWriter(out)
		w.Header().Set("Trailer", errorTrailer)
		in, err := d.readRequest(r.Body)
		if err == nil {
			err = handle(r.Context(), in.Caller, in.Request, buffered)
		}
		err = errors.Join(err, buffered.Flush())
		if err == nil {
			return
		}
		if !out.written {
			Refuse(w, err)
			return
		}
		// The status has been sent with the first output, so the error has to go in the trailer.
		failure := encodeError(err)
		failure.Message = failure.Message[:min(len(failure.Message), maxTrailerMessage)]
		encoded, _ := json.Marshal(failure)
		w.Header().Set(errorTrailer, string(encoded))
	})
}

// readRequest decodes the body of a request, and refuses one that has fields which this version does not know.
func (d Download[Req]) readRequest(body io.Reader) (in envelope[Req], err error) {
	data, err := io.ReadAll(body)
	if err != nil {
		return in, err
	}
	if err := json.Unmarshal(data, &in); err != nil {
		return in, err
	}
	if string(d) == string(Hello) { // A client of any version must be able to connect.
		return in, nil
	}
	return in, checkUnderstood(data, in)
}

func encodeError(err error) wireError {
	_, invalid := errors.AsType[core.InvalidError](err)
	_, conflict := errors.AsType[ApplyConflictError](err)
	return wireError{Message: []byte(err.Error()), Invalid: invalid, Conflict: conflict}
}

// Refuse answers any request with an error.
func Refuse(w http.ResponseWriter, err error) {
	w.WriteHeader(http.StatusConflict)
	_ = json.NewEncoder(w).Encode(encodeError(err)) // This fails only when the caller has gone.
}

// flushWriter sends each write to the client at once.
type flushWriter struct {
	w       http.ResponseWriter
	written bool
}

func (f *flushWriter) Write(p []byte) (int, error) {
	f.written = true
	n, err := f.w.Write(p)
	if err != nil {
		return n, err
	}
	return n, http.NewResponseController(f.w).Flush()
}

// Serve registers handle as the endpoint's handler.
func (c Call[Req, Reply]) Serve(mux *http.ServeMux, handle func(context.Context, Caller, Req) (Reply, error)) {
	Stream[Req, Reply](c).Serve(mux, func(ctx context.Context, caller Caller, req Req, send func(Reply) error) error {
		reply, err := handle(ctx, caller, req)
		if err != nil {
			return err
		}
		return send(reply)
	})
}

// Serve registers handle as the endpoint's handler. The last argument of handle is a function that sends one value to
// the client at once.
func (s Stream[Req, Item]) Serve(
	mux *http.ServeMux,
	handle func(context.Context, Caller, Req, func(Item) error) error,
) {
	Download[Req](s).Serve(mux, func(ctx context.Context, caller Caller, req Req, w *bufio.Writer) error {
		return handle(ctx, caller, req, func(item Item) error {
			return errors.Join(json.NewEncoder(w).Encode(item), w.Flush())
		})
	})
}

// Open sends the request, and returns a reader of the reply. The handler's error, or [ErrGone], is returned either by
// Open or by the reader.
func (d Download[Req]) Open(ctx context.Context, c *Client, req Req) (io.ReadCloser, error) {
	if c.firstRelease.Load() && string(d) != string(Hello) {
		if err := checkForFirstRelease(req); err != nil {
			return nil, err
		}
	}
	body, err := json.Marshal(envelope[Req]{Caller: c.Caller, Request: req})
	if err != nil {
		return nil, err
	}
	return c.post(ctx, string(d), body)
}

// Copy sends the request, and writes the reply to w.
func (d Download[Req]) Copy(ctx context.Context, c *Client, req Req, w io.Writer) error {
	r, err := d.Open(ctx, c, req)
	if err != nil {
		return err
	}
	defer r.Close()
	_, err = io.Copy(w, r)
	return err
}

// Each sends the request, and yields the values as they come. If there is an error, it comes last.
func (s Stream[Req, Item]) Each(ctx context.Context, c *Client, req Req) iter.Seq2[Item, error] {
	return func(yield func(Item, error) bool) {
		var none Item
		r, err := Download[Req](s).Open(ctx, c, req)
		if err != nil {
			yield(none, err)
			return
		}
		defer r.Close()
		decoder := json.NewDecoder(r)
		for {
			var item Item
			err := decoder.Decode(&item)
			if errors.Is(err, io.EOF) {
				return
			}
			if !yield(item, err) || err != nil {
				return
			}
		}
	}
}

// Do sends the request, and returns the reply. If the daemon finds the request invalid, the error is a
// [core.InvalidError].
func (c Call[Req, Reply]) Do(ctx context.Context, client *Client, req Req) (reply Reply, err error) {
	// There is only one reply. The loop reads on to the end of the stream, because an error may follow the reply.
	for reply, err = range Stream[Req, Reply](c).Each(ctx, client, req) {
		if err != nil {
			break
		}
	}
	return reply, err
}

// decodeError turns an encoded wireError back into an error with the handler's message.
func decodeError(data []byte) error {
	var failure wireError
	err := json.Unmarshal(data, &failure)
	switch {
	case err != nil:
		return fmt.Errorf("the daemon is of another version and said %q: %s", data, restartAdvice)
	case failure.Invalid:
		return core.InvalidError(failure.Message)
	case failure.Conflict:
		return ApplyConflictError(failure.Message)
	}
	return errors.New(string(failure.Message))
}

// responseBody is a response body that ends with the handler's error, if it had one.
type responseBody struct {
	ctx context.Context
	*http.Response
}

func (b responseBody) Close() error { return b.Body.Close() }

func (b responseBody) Read(p []byte) (int, error) {
	n, err := b.Body.Read(p)
	if err == nil {
		return n, nil
	}
	if !errors.Is(err, io.EOF) {
		return n, connectionError(b.ctx, err)
	}
	if failure := b.Trailer.Get(errorTrailer); failure != "" {
		return n, decodeError([]byte(failure))
	}
	return n, err
}

// connectionError wraps the error of a failed connection in [ErrGone]. If ctx has ended, it returns ctx's error.
func connectionError(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return fmt.Errorf("%w: %w", ErrGone, err)
}
