package dialogs

import (
	"path/filepath"
	"strings"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/tui/attach"
	"github.com/muster/muster/tui/draw"
	"github.com/muster/muster/tui/keys"
	"github.com/muster/muster/tui/textbox"
	"github.com/muster/muster/tui/ui"
	"github.com/muster/muster/tui/watch"
)

// Composer is a dialog for a text that goes to an agent. It completes files and slash commands, attaches the files
// that the text names, and keeps a draft.
type Composer struct {
	*ui.Dialog
	// CommandNote says what happens to a text that starts with a slash command. It may be empty.
	CommandNote string

	host      *ui.Host
	repo      *watch.Repository
	completer *completer
	// shortcuts returns more keys that work in the dialog. It may be nil.
	shortcuts func() []keys.Binding
}

func newComposer(host *ui.Host, repo *watch.Repository, title, placeholder, verb string) *Composer {
	dialog := &ui.Dialog{Title: title, Verb: verb, Input: textbox.New(placeholder), Draft: title}
	c := &Composer{Dialog: dialog, host: host, repo: repo, completer: &completer{host: host, repo: repo}}
	dialog.Input.Suggest = c.completer.suggest
	dialog.Input.RewritePaste = attach.RewritePaste
	dialog.Note = c.note
	dialog.Shortcuts = c.keys
	return c
}

// Compose returns a dialog for a text that goes to an agent of a run. Its title also names its draft.
func Compose(host *ui.Host, run *watch.Run, title, placeholder, verb string) *Composer {
	c := newComposer(host, run.Repo, title, placeholder, verb)
	c.Draft = run.Trace.Short() + " " + title
	c.completer.run = run
	c.CommandNote = "The agent reads this command as part of your text, and can use it if it is a skill."
	c.completer.commands = run.AnySlashCommands
	return c
}

// TakeCommandsOf says that the text goes to one agent, which will run it if it is a slash command. The dialog then
// completes that agent's commands, and drops the note that a command is only read as text.
func (c *Composer) TakeCommandsOf(agent core.AgentID) {
	c.CommandNote = ""
	c.completer.commands = func() []core.SlashCommand { return c.completer.run.SlashCommands(agent) }
}

// HoldsCommand reports whether the text starts with one of the slash commands that the dialog completes.
func (c *Composer) HoldsCommand() bool {
	text := strings.TrimSpace(c.Input.Visible())
	return strings.HasPrefix(text, "/") && core.IsOfferedCommand(c.completer.commands(), text)
}

// Show opens the dialog.
func (c *Composer) Show() { c.host.Open(c.Dialog) }

// Attached lists the paths of the files to send with the text. A long paste is not searched, so that a path in a pasted
// log attaches nothing.
func (c *Composer) Attached() []string {
	finder := attach.Finder{Repo: c.repo.Client.Paths.Repo, Tracked: c.completer.isTracked}
	return finder.Find(c.Input.Visible())
}

// note returns the remark below the text, which names the attachments and says what a slash command will do.
func (c *Composer) note() string {
	note := describeAttachments(c.Attached())
	if c.HoldsCommand() {
		return strings.TrimSpace(c.CommandNote + "\n" + note)
	}
	return note
}

func (c *Composer) keys() []keys.Binding {
	bindings := []keys.Binding{keys.PasteImage.Does(c.pasteImage)}
	if c.shortcuts != nil {
		bindings = append(bindings, c.shortcuts()...)
	}
	return bindings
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

// pasteImage saves the clipboard's image as a file, and pastes that file's path, which attaches it.
func (c *Composer) pasteImage() {
	ctx, dir := c.host.Context, c.repo.Client.Paths.State
	save := func() (string, error) { return attach.SaveClipboardImage(ctx, dir) }
	ui.Fetch(ctx, c.host, save, func(path string, err error) {
		c.host.Fail(err)
		if err == nil {
			c.Update(ui.Paste{Text: path})
		}
	})
}
