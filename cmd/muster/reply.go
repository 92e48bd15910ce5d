package main

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/text"
	"github.com/muster/muster/runtime/transcript"
)

// replyReader prints what an agent says as it arrives. With --json it only collects it.
type replyReader struct {
	*app
	client *api.Client
	run    core.TraceID
	agent  core.AgentID
	// offset is how far the agent's transcript has been read.
	offset int64
	// events reads the run's log, which says when the reply has to wait for a provider.
	events eventReader

	mu   sync.Mutex      // The transcript and the log are read at the same time, and both print.
	text strings.Builder // This is the reply so far.
	// needsParagraph says that the agent has done something else since it last spoke, so its next words start a new
	// paragraph.
	needsParagraph bool
}

// newReplyReader returns a reader of a conversation. It reads the log after the event seen, and the agent's transcript
// from offset on.
func newReplyReader(a *app, c *api.Client, s core.Status, seen core.Seq, offset int64) *replyReader {
	r := &replyReader{app: a, client: c, run: s.Trace, agent: s.ChatAgent, offset: offset}
	r.events = eventReader{client: c, run: s.Trace, seen: seen, show: r.showEvent}
	return r
}

// endOfTranscript returns the current length of an agent's transcript. It is 0 if agent is empty.
func endOfTranscript(ctx context.Context, c *api.Client, run core.TraceID, agent core.AgentID) (int64, error) {
	if agent == "" {
		return 0, nil
	}
	// Only the offset of the end is needed, so as little as possible is read.
	last, err := api.Output.Do(ctx, c, api.OutputRequest{Run: string(run), Stream: string(agent), Max: 1})
	return last.End, err
}

// untilStopped prints the reply until the run needs a person or has ended. If the daemon crashes meanwhile, it starts
// a new one and resumes the run.
func (r *replyReader) untilStopped(ctx context.Context) (status core.Status, err error) {
	defer func() {
		if r.text.Len() > 0 && !strings.HasSuffix(r.text.String(), "\n") {
			r.write("\n")
		}
	}()
	reattach := func() error { return r.client.Reattach(ctx, r.run) }
	err = api.RetryWhileGone(reattach, func() error {
		status, err = r.follow(ctx)
		return err
	})
	return status, err
}

// follow prints the reply as it arrives, until the run needs a person or has ended. Then it prints whatever part of the
// transcript had not arrived by then.
func (r *replyReader) follow(ctx context.Context) (core.Status, error) {
	followCtx, stop := context.WithCancel(ctx)
	followEnded := make(chan struct{})
	go func() {
		defer close(followEnded)
		_ = r.read(followCtx, noEnd) // An error that persists is reported by the second read below.
	}()
	status, err := r.events.untilStopped(ctx)
	stop()
	<-followEnded
	// After `daemon stop`, there is no daemon from which to read the rest.
	if err != nil || status.Paused == core.ByStop {
		return status, err
	}
	end, err := endOfTranscript(ctx, r.client, r.run, r.agent)
	if err != nil || r.offset >= end {
		return status, err
	}
	return status, r.read(ctx, end)
}

// noEnd makes read go on until its context ends.
const noEnd = -1

// read prints the transcript up to the offset end, which may be noEnd.
func (r *replyReader) read(ctx context.Context, end int64) error {
	req := api.FollowRequest{Run: string(r.run), Stream: string(r.agent), From: r.offset}
	for part, err := range api.Follow.Each(ctx, r.client, req) {
		if err != nil {
			return err
		}
		for entry := range transcript.Entries(part.Data) {
			r.show(entry)
		}
		r.offset = part.End
		if end != noEnd && r.offset >= end {
			break
		}
	}
	return nil
}

// showEvent says when the reply has to wait for a provider, and when another provider takes over.
func (r *replyReader) showEvent(e core.Event) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch data := e.Data.(type) {
	case core.ProviderWait:
		if data.Cause != core.WaitLowQuota { // A low quota holds back only new tasks.
			r.showWait(data)
		}
	case core.AgentMoved:
		r.note("The conversation continues on %s.", cleanLine(data.To.Provider))
	}
	return nil
}

func (r *replyReader) showWait(wait core.ProviderWait) {
	r.note("The conversation is %s, because %s.", cleanLine(wait.Describe(time.Now())), wait.Reason())
}

// show prints what the agent says, and notices. It leaves the other kinds of entry out.
func (r *replyReader) show(entry transcript.Entry) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch entry.Kind {
	case transcript.Say:
		if r.needsParagraph && r.text.Len() > 0 {
			r.write("\n\n")
		}
		r.needsParagraph = false
		r.write(text.Clean(entry.Text))
	case transcript.Notice:
		r.note("%s", cleanLine(entry.Text))
	case transcript.Tool, transcript.Prompt:
		r.needsParagraph = true
	default:
	}
}

// write adds to the reply, and prints the addition at once unless --json was given.
func (r *replyReader) write(s string) {
	r.text.WriteString(s)
	if !r.json {
		_, _ = r.out.WriteString(s) // The last Flush, when the command ends, reports a failure.
		_ = r.out.Flush()
	}
}
