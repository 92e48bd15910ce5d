package worker

import (
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/text"
	"github.com/muster/muster/runtime/transcript"
)

const (
	maxAppend     = 128 << 10 // An open recorder stores its buffer as soon as it holds more bytes than this.
	maxTerminal   = 16 << 20  // A transcript keeps at most this much of one process's terminal.
	maxTail       = 2000      // A [tail] renders at most this many bytes.
	maxIdleBuffer = 8 << 10   // A recorder does not keep a larger buffer for its next entries.
)

// recorder writes one transcript. Until it is opened, it only keeps the first entries in memory. An agent that is
// never prompted therefore leaves no transcript.
type recorder struct {
	host   Host
	trace  core.TraceID
	stream string

	mu     sync.Mutex
	opened bool
	buf    []byte // buf holds the encoded entries that have not been stored yet.
	failed bool   // failed says that the last append failed, so the next failure is not logged again.
}

func (w *Worker) newRecorder(trace core.TraceID, stream string) *recorder {
	return &recorder{host: w.Host, trace: trace, stream: stream}
}

// open stores the entries that were kept in memory. Later entries are stored as they are added.
func (r *recorder) open() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.opened = true
	r.flush()
}

// add gives entries the current time, and appends them to the transcript.
func (r *recorder) add(entries ...transcript.Entry) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	for _, e := range entries {
		if !r.opened && len(r.buf) > maxAppend {
			return // The buffer of a recorder that is not open is full, so the entries are dropped.
		}
		e.Time = now
		// A reader always gets a whole append, so a long text is split into several. That works only for the kinds of
		// entry whose pieces a reader joins again.
		canSplit := e.Continues(e.Kind)
		for canSplit && len(e.Text) > maxAppend {
			piece := e
			piece.Text = text.Head(e.Text, maxAppend)
			r.buf = transcript.Append(r.buf, piece)
			e.Text = e.Text[len(piece.Text):]
			r.flush()
		}
		r.buf = transcript.Append(r.buf, e)
		if len(r.buf) > maxAppend {
			r.flush()
		}
	}
	r.flush()
}

// flush hands the buffer to the host, if the recorder is open. The caller holds r.mu.
func (r *recorder) flush() {
	if !r.opened || len(r.buf) == 0 {
		return
	}
	err := r.host.Append(r.trace, r.stream, r.buf)
	if err != nil && !r.failed {
		slog.Error("output is being lost", "run", r.trace, "stream", r.stream, "err", err)
	}
	r.failed = err != nil
	r.buf = r.buf[:0]
	if cap(r.buf) > maxIdleBuffer {
		r.buf = nil
	}
}

func (r *recorder) notice(s string) { r.add(transcript.Entry{Kind: transcript.Notice, Text: s}) }

// terminal returns a writer for the output of one process's terminal.
func (r *recorder) terminal() io.Writer {
	write := writerFunc(func(p []byte) { r.add(transcript.Entry{Kind: transcript.Terminal, Text: string(p)}) })
	onOverflow := func() { r.notice("Terminal output past 16 MiB is left out here.") }
	return &limitedWriter{w: write, room: maxTerminal, onOverflow: onOverflow}
}

type writerFunc func([]byte)

func (f writerFunc) Write(p []byte) (int, error) {
	f(p)
	return len(p), nil
}

// tail keeps the end of a text.
type tail struct {
	mu  sync.Mutex
	end []byte
}

func (t *tail) add(s string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.end = append(t.end, s[max(0, len(s)-maxTail):]...)
	if len(t.end) > 2*maxTail { // Trimming only now and then saves copying at every call.
		t.end = append(t.end[:0], t.end[len(t.end)-maxTail:]...)
	}
}

// take returns the end as plain text, and forgets it.
func (t *tail) take() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	end := t.end[max(0, len(t.end)-maxTail):]
	t.end = nil
	return text.RenderTerminal(end)
}
