package daemon

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"slices"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/transcript"
	"github.com/muster/muster/storage"
)

// transcriptHandlers print transcripts as plain text.
type transcriptHandlers struct{ *daemon }

func (h transcriptHandlers) register(mux *http.ServeMux) {
	api.Transcript.Serve(mux, h.transcript)
}

// transcript writes the output of each of a run's agents and jobs under a heading. If the request names a task, it
// writes only that task's.
func (h transcriptHandlers) transcript(_ context.Context, _ api.Caller, req api.TaskRequest, w *bufio.Writer) error {
	trace, err := h.resolveTask(req.Run, req.Task)
	if err != nil {
		return err
	}
	streams, err := h.store.Streams(string(trace))
	if err != nil {
		return err
	}
	authors, err := h.authors(trace)
	if err != nil {
		return err
	}
	for _, stream := range streams {
		who, known := authors[stream.Name]
		if req.Task != "" && who.task != req.Task {
			continue
		}
		if !known {
			who.label = stream.Name
		}
		heading := who.label
		if who.task != "" {
			heading = string(who.task) + " · " + heading
		}
		fmt.Fprintf(w, "=== %s\n", heading)
		if err := h.printTranscript(w, trace, stream.Name); err != nil {
			return err
		}
		fmt.Fprintln(w)
	}
	return nil
}

// author is the agent or the job that wrote a stream.
type author struct {
	task  core.TaskID
	label string
}

// authors reads from a run's log who wrote each of its streams. The map's keys are the streams' names.
func (h transcriptHandlers) authors(trace core.TraceID) (map[string]author, error) {
	authors := map[string]author{}
	for e, err := range h.eventsOf(trace, "agent.hired", "job.started") {
		if err != nil {
			return nil, err
		}
		switch fact := e.Data.(type) {
		case core.AgentCreated: // Its stored name is "agent.hired".
			authors[string(e.Agent)] = author{task: e.Task, label: string(e.Agent) + ": " + e.Describe()}
		case core.JobStarted:
			authors[string(fact.ID)] = author{task: e.Task, label: e.Describe()}
		}
	}
	return authors, nil
}

// eventsOf yields a run's events of the given types without decoding all the others. It filters by substring, so the
// caller may also get an event of another type.
func (d *daemon) eventsOf(trace core.TraceID, types ...core.EventType) iter.Seq2[core.Event, error] {
	return func(yield func(core.Event, error) bool) {
		for stored, err := range d.store.Events(string(trace), 0) {
			var e core.Event
			if err == nil {
				isMentioned := func(t core.EventType) bool { return bytes.Contains(stored.Data, []byte(t)) }
				if !slices.ContainsFunc(types, isMentioned) {
					continue
				}
				err = e.UnmarshalJSON(stored.Data)
			}
			if !yield(e, err) {
				return
			}
		}
	}
}

// printTranscript writes a transcript as plain text, up to where it ends now.
func (d *daemon) printTranscript(w io.Writer, trace core.TraceID, stream string) error {
	return d.printTranscriptFrom(w, trace, stream, 0)
}

// printTranscriptFrom is like printTranscript, but starts at an offset in the stored stream.
func (d *daemon) printTranscriptFrom(w io.Writer, trace core.TraceID, stream string, offset int64) error {
	last, err := d.store.ReadBackward(string(trace), stream, storage.End, 1) // Only the offset of the end is needed.
	printer := transcript.NewPrinter(w)
	for err == nil && offset < last.End {
		part, readErr := d.store.Read(string(trace), stream, offset, readSize)
		_, writeErr := printer.Write(part.Data)
		offset = part.End
		err = errors.Join(readErr, writeErr)
	}
	return errors.Join(err, printer.Close())
}
