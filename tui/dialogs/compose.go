package dialogs

import (
	"path/filepath"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/tui/attach"
	"github.com/muster/muster/tui/draw"
	"github.com/muster/muster/tui/keys"
	"github.com/muster/muster/tui/textbox"
	"github.com/muster/muster/tui/ui"
	"github.com/muster/muster/tui/watch"
)

// Composer is a dialog for a text that goes to an agent. It completes files after @, and keeps a draft.
type Composer struct {
	*ui.Dialog
	host      *ui.Host
	repo      *watch.Repository
	completer *completer
}

func newComposer(host *ui.Host, repo *watch.Repository, title, placeholder, verb string) Composer {
	dialog := &ui.Dialog{Title: title, Verb: verb, Input: textbox.New(placeholder), Draft: title}
	c := Composer{Dialog: dialog, host: host, repo: repo, completer: &completer{host: host, repo: repo}}
	dialog.Input.Suggest = c.completer.suggest
	return c
}

// Compose returns a dialog for a text that goes to an agent of a run. Its title also names its draft.
func Compose(host *ui.Host, run *watch.Run, title, placeholder, verb string) Composer {
	c := newComposer(host, run.Repo, title, placeholder, verb)
	c.Draft = run.Trace.Short() + " " + title
	c.completer.run = run
	return c
}

// CompleteCommands has the dialog complete the slash commands of an agent.
func (c Composer) CompleteCommands(agent core.AgentID) { c.completer.agent = agent }

// Show opens the dialog.
func (c Composer) Show() { c.host.Open(c.Dialog) }

// SendWithFiles makes the dialog attach the files that its text names, which it lists as the person types.
// On the UI's goroutine, prepare returns the request. That is then made in the background, and done is called.
func (c Composer) SendWithFiles(
	prepare func(text string) func(files []api.File) (core.Status, error),
	done func(core.Status),
) {
	finder := attach.Finder{Repo: c.repo.Client.Paths.Repo, Tracked: c.completer.isTracked}
	// A long paste is not searched, so that a path in a pasted log attaches nothing.
	attached := func() []string { return finder.Find(c.Input.Visible()) }
	c.Input.RewritePaste = attach.RewritePaste
	c.Note = func() string { return describeAttachments(attached()) }
	others := c.Shortcuts
	c.Shortcuts = func() []keys.Binding {
		bindings := []keys.Binding{keys.PasteImage.Does(c.pasteImage)}
		if others != nil {
			bindings = append(bindings, others()...)
		}
		return bindings
	}
	c.Submit = func(text string) {
		paths, request := attached(), prepare(text)
		ui.Request(c.host, func() (core.Status, error) {
			files, err := attach.Read(paths)
			if err != nil {
				return core.Status{}, err
			}
			return request(files)
		}, done, func() {})
	}
}

func describeAttachments(paths []string) string {
	if len(paths) == 0 {
		return ""
	}
	names := make([]string, len(paths))
	for i, path := range paths {
		names[i] = filepath.Base(path)
	}
	return "attached: " + draw.List(names)
}

func (c Composer) pasteImage() {
	ctx, dir := c.host.Context, c.repo.Client.Paths.State
	ui.Fetch(
		ctx,
		c.host,
		func() (string, error) { return attach.SaveClipboardImage(ctx, dir) },
		func(path string, err error) {
			c.host.Fail(err)
			if err == nil {
				c.Update(ui.Paste{Text: path})
			}
		},
	)
}
