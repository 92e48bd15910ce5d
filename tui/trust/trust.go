// Package trust is the screen on which the person reads and accepts a repository's settings.
package trust

import (
	"strings"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/text"
	"github.com/muster/muster/tui/draw"
	"github.com/muster/muster/tui/keys"
	"github.com/muster/muster/tui/ui"
	"github.com/muster/muster/tui/watch"
)

// Screen shows settings as they were when it opened. It never shows newer ones in their place,
// where a second press of the key would accept them unread.
type Screen struct {
	host  *ui.Host
	repo  *watch.Repository
	shown api.UntrustedConfig
	leave func(accepted bool)
	pager ui.Pager
}

// New returns the screen for a repository's untrusted settings. There must be some. The screen calls leave when the
// person has accepted them or has gone back, or when the request to accept them has failed.
func New(host *ui.Host, repo *watch.Repository, leave func(accepted bool)) *Screen {
	return &Screen{host: host, repo: repo, shown: *repo.Ready.Untrusted, leave: leave}
}

// Keys implements [ui.Screen].
func (s *Screen) Keys() []keys.Binding {
	return []keys.Binding{keys.Accept.Does(s.accept).Answers(), keys.Back.Does(func() { s.leave(false) })}
}

// Update implements [ui.Screen].
func (s *Screen) Update(msg ui.Message) {
	if layout, ok := msg.(ui.Layout); ok {
		s.pager.Layout(ui.Document{Name: s.shown.Digest, Write: s.write}, layout.Area)
	}
	s.pager.Update(msg)
}

func (s *Screen) write(page *draw.Page) {
	page.Text("", draw.Plain,
		"These settings may have come with a clone. Once you accept them, muster runs the commands in them as you.")
	page.Gap()
	for line := range strings.Lines(text.Decode([]byte(s.shown.Text))) {
		safeLine := draw.ShowInvisible(strings.TrimSuffix(line, "\n"))
		page.Code("", draw.Language("yaml").Paint(safeLine))
	}
}

// Draw implements [ui.Screen].
func (s *Screen) Draw(*ui.Frame) []string {
	return s.pager.Draw(draw.Box{
		Title:   draw.Bold.Paint("Accept these settings?"),
		Note:    draw.Faint.Paint(draw.Line(s.shown.Path)),
		Focused: true,
		Alert:   true,
	})
}

// accept has the daemon trust the settings. If the person has not seen all of them yet, it only scrolls on.
func (s *Screen) accept() {
	if !s.pager.HasShown(s.shown.Digest, s.pager.Len()) {
		s.pager.ShowUnseen()
		s.host.ShowNotice(ui.ReadOnNotice)
		return
	}
	ctx, client := s.host.Context, s.repo.Client
	req := api.UntrustedConfig{Path: s.shown.Path, Digest: s.shown.Digest}
	accepted := func(api.None) {
		s.repo.Ready.Untrusted = nil
		s.host.ShowNotice("Accepted.")
		s.leave(true)
		s.repo.RefreshReadiness(func() {})
	}
	ui.Request(s.host, func() (api.None, error) { return api.Trust.Do(ctx, client, req) }, accepted, s.refused)
}

// refused leaves the screen after the request to accept the settings has failed, and says so if they have changed.
func (s *Screen) refused() {
	s.leave(false)
	s.repo.RefreshReadiness(func() {
		if now := s.repo.Ready.Untrusted; now != nil && now.Digest != s.shown.Digest {
			s.host.ShowNoticeUntilKey(
				"The settings changed while you read them. Press " + s.host.Keys.First(keys.Trust) + " to read them again.",
			)
		}
	})
}
