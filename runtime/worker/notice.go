package worker

import (
	"time"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/transcript"
)

// Notice writes a line in the pane of an effect's agent or check.
func (w *Worker) Notice(e core.Effect, message string) {
	// The error is ignored, because a failing store is reported at its next commit.
	_ = w.Host.Append(e.Trace, StreamOf(e), NoticeEntry(message))
}

// NoticeEntry encodes a message from muster as an entry of a transcript.
func NoticeEntry(message string) []byte {
	return transcript.Append(nil, transcript.Entry{Kind: transcript.Notice, Time: time.Now(), Text: message})
}

// StreamOf returns the name of the transcript that an effect writes.
func StreamOf(e core.Effect) string {
	if e.Process != nil {
		return string(e.Process.Agent)
	}
	return string(e.Job.ID)
}
