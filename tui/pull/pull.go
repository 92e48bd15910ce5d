// Package pull is the screen that shows a pull request before it is pushed and opened.
package pull

import (
	"fmt"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/tui/draw"
	"github.com/muster/muster/tui/keys"
	"github.com/muster/muster/tui/ui"
	"github.com/muster/muster/tui/watch"
)

// Routes are the functions that the screen calls to come into view and to leave it.
type Routes struct {
	Show  func(*Screen)
	Leave func()
}

// Screen shows what would be pushed and posted.
type Screen struct {
	host    *ui.Host
	run     *watch.Run
	preview api.PullPreview
	leave   func()
	pager   ui.Pager
	sent    bool // The request to push has been sent, and has not been refused.
}

// Preview asks the daemon what a pull request for the run would be, and then shows that.
func Preview(host *ui.Host, run *watch.Run, routes Routes) {
	host.RequestInDialog("Pull request", "Nothing is pushed until you have read it.", func() {
		req := api.OpenPullParams{Run: string(run.Trace)}
		ui.Call(host, run.Repo.Client, api.PreviewPull, req, func(preview api.PullPreview) {
			if run.Context.Err() == nil { // The run is still open.
				routes.Show(&Screen{host: host, run: run, preview: preview, leave: routes.Leave})
			}
		})
	})
}

// Keys implements [ui.Screen].
func (s *Screen) Keys() []keys.Binding {
	return []keys.Binding{
		keys.Accept.Does(s.push).If(!s.sent).WithHint("push it").Answers(),
		keys.Back.Does(s.leave),
	}
}

// push has the daemon push exactly the commit that was previewed, and open or update the pull request.
func (s *Screen) push() {
	ctx, client := s.host.Context, s.run.Repo.Client
	req := api.OpenPullParams{Run: string(s.run.Trace), Commit: s.preview.Commit}
	s.sent = true
	open := func() (core.Status, error) { return api.OpenPull.Do(ctx, client, req) }
	opened := func(core.Status) {
		s.leave()
		s.host.ShowNotice("The branch is being pushed. The status bar shows the pull request.")
	}
	refused := func() { s.sent = false }
	ui.Request(s.host, open, opened, refused)
}

// Update implements [ui.Screen].
func (s *Screen) Update(msg ui.Message) {
	if layout, ok := msg.(ui.Layout); ok {
		s.pager.Layout(ui.Document{Name: "preview", Write: s.write}, layout.Area)
	}
	s.pager.Update(msg)
}

func (s *Screen) write(page *draw.Page) {
	page.Text("", draw.Cyan, s.preview.Action)
	page.Text(draw.Yellow.Paint("▲ "), draw.Plain, s.preview.Notes...)
	page.Gap()
	page.Text("", draw.Bold, s.preview.Title)
	page.Gap()
	page.Prose("", s.preview.Report)
}

// Draw implements [ui.Screen].
func (s *Screen) Draw(*ui.Frame) []string {
	title := "Open this pull request?"
	if s.preview.Number > 0 {
		title = fmt.Sprintf("Update pull request #%d?", s.preview.Number)
	}
	return s.pager.Draw(draw.Box{Title: draw.Bold.Paint(title), Focused: true, Alert: true})
}
