package pane

import (
	"context"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/transcript"
	"github.com/muster/muster/tui/draw"
	"github.com/muster/muster/tui/feed"
	"github.com/muster/muster/tui/ui"
	"github.com/muster/muster/tui/watch"
)

// stop ends all reading. The next layout starts it again.
func (p *Pane) stop() {
	p.terminal.close()
	if p.ctx != nil {
		p.cancel()
	}
	p.ctx = nil
	p.readBlocked = false
}

// load starts whatever reading the pane needs next.
func (p *Pane) load() {
	if !p.run.Reachable() {
		return
	}
	// After a new connection to the daemon, everything is read again.
	if repo := p.run.Repo; repo != nil && repo.Connections != p.connection {
		p.stop()
		p.connection, p.loaded = repo.Connections, false
	}
	if p.ctx == nil {
		p.start()
	}
	player := p.run.Player
	replayMoved := player != nil && !p.loadedAt.Equal(player.Now)
	wantsOlder := p.retryAfterLoad != nil || (p.feed.NearStart() && !p.Following())
	switch {
	case p.readBlocked:
	case p.source.Artifact != nil: // An artifact is read only once, by start.
	case !p.loaded || replayMoved:
		p.loadTail()
	case wantsOlder && p.feed.Start() > 0 && p.feed.Size() < feed.MaxWindow:
		p.loadOlder()
	case p.retryAfterLoad != nil:
		p.retryAfterLoad = nil
		p.host.ShowNotice("That is as far back as this pane goes; `muster transcript` has everything.")
	}
}

// start begins reading for a pane that has come into view. A pane that was scrolled back keeps its position.
func (p *Pane) start() {
	p.ctx, p.cancel = context.WithCancel(p.run.Context)
	switch {
	case p.source.Artifact != nil && !p.loaded:
		p.loadArtifact()
	case p.source.Artifact != nil: // An artifact never changes.
	case p.Following():
		p.loaded = false // The method load then reads the end again, and skips the output before it.
	case p.loaded && p.run.Live():
		p.follow()
	}
}

// read loads a part of the transcript in the background, and calls done with it if that succeeds.
func (p *Pane) read(req api.OutputRequest, done func(api.Part)) {
	ctx, archive := p.ctx, p.run.Archive
	req.Stream = p.source.Stream
	p.readBlocked = true
	ui.Fetch(ctx, p.host, func() (api.Part, error) { return archive.Output(ctx, req) }, func(part api.Part, err error) {
		// After a failure, the pane stays as it is until it next comes into view.
		p.host.Fail(err)
		if err == nil {
			p.readBlocked = false
			done(part)
		}
	})
}

// loadTail loads the end of the transcript, and follows it in a live run. In a replay, it ends at the moment in view.
func (p *Pane) loadTail() {
	req := api.OutputRequest{Max: feed.Tail}
	if player := p.run.Player; player != nil {
		p.loadedAt = player.Now
		if !player.AtEnd() {
			req.At = player.Now
		}
	}
	p.read(req, func(part api.Part) {
		if !p.loaded || part.End != p.feed.End() {
			p.feed.Reset(part)
			p.terminal.close()
		}
		p.loaded = true
		if p.run.Live() {
			p.follow()
		}
	})
}

// follow appends new output to the feed until the pane goes out of view.
func (p *Pane) follow() {
	ctx, client := p.ctx, p.run.Repo.Client
	req := api.FollowRequest{Run: string(p.run.Trace), Stream: p.source.Stream, From: p.feed.End()}
	p.host.Go(func() {
		for part, err := range api.Follow.Each(ctx, client, req) {
			p.host.Post(ctx, func() {
				p.host.Fail(err)
				if err == nil {
					p.feed.Append(part)
				}
			})
		}
	})
}

// loadOlder loads the output before the window. It doubles the window, so that reading a long way back takes linear
// time.
func (p *Pane) loadOlder() {
	before := p.feed.Start()
	p.read(api.OutputRequest{Before: &before, Max: max(p.feed.Size(), feed.Tail)}, func(part api.Part) {
		if part.Start >= before {
			p.readBlocked = true // There is no more to be had, so the pane must not ask again.
			return
		}
		if p.feed.Start() == before {
			p.feed.Prepend(part)
		}
		if p.retryAfterLoad != nil {
			p.withOlderPages(p.retryAfterLoad)
		}
	})
}

func (p *Pane) loadArtifact() {
	ctx, archive := p.ctx, p.run.Archive
	artifact := *p.source.Artifact
	isLog := p.run.IsCheckLog(artifact.ID)
	read := func() (*feed.Feed, error) {
		var part api.Part
		for _, entry := range readArtifact(ctx, archive, artifact, isLog) {
			part.Data = transcript.Append(part.Data, entry)
		}
		loaded := feed.New(isLog)
		loaded.Reset(part)
		if !isLog { // A log opens at its end, and any other artifact at its start.
			loaded.Rewind()
		}
		return loaded, nil
	}
	p.readBlocked = true
	ui.Fetch(ctx, p.host, read, func(loaded *feed.Feed, _ error) {
		p.feed = loaded
		p.readBlocked = false
		p.loaded = true
	})
}

// readArtifact returns an artifact in the form of a transcript. A check's log is shown as it was printed, and any other
// artifact as Markdown or code.
func readArtifact(ctx context.Context, archive watch.Archive, artifact core.Artifact, isLog bool) []transcript.Entry {
	notice := func(text string) transcript.Entry { return transcript.Entry{Kind: transcript.Notice, Text: text} }
	content, cut, err := watch.ReadStart(func(w io.Writer) error { return archive.Artifact(ctx, artifact.ID, w) })
	if err != nil {
		return []transcript.Entry{notice(err.Error())}
	}
	entry := transcript.Entry{Kind: transcript.Say, Text: content}
	switch extension := strings.TrimPrefix(path.Ext(artifact.Name), "."); {
	case isLog:
		entry.Kind = transcript.Terminal
	case strings.Contains(content, "\x00"):
		entry = notice(fmt.Sprintf("This is not text. `muster artifact %s > FILE` saves it.", artifact.ID.Short()))
	case extension != "" && extension != "md":
		// The content becomes a code block. The fence is long, so that the content is unlikely to close it.
		entry.Text = strings.Repeat("~", 64) + draw.Line(extension) + "\n" + content
	}
	if cut {
		return []transcript.Entry{entry, notice(fmt.Sprintf("This is the first %d MiB.", watch.MaxRead>>20))}
	}
	return []transcript.Entry{entry}
}
