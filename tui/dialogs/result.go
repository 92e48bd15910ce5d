package dialogs

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/tui/draw"
	"github.com/muster/muster/tui/textbox"
	"github.com/muster/muster/tui/ui"
	"github.com/muster/muster/tui/watch"
)

// If `muster try` fails sooner than this, it is assumed not to have shown its shell.
const shortestTry = 2 * time.Second

// Try gives the terminal to `muster try`, on one task's work. If task is "", it tries the run's result, and
// afterwards offers to commit any edits that the person has made there.
func Try(host *ui.Host, run *watch.Run, task core.TaskID) {
	self, err := os.Executable()
	if err != nil {
		host.Fail(err)
		return
	}
	args := []string{"-C", run.Repo.Client.Paths.Repo, "try", string(run.Trace)}
	if task != "" {
		args = append(args, "--task="+string(task))
	}
	began := time.Now()
	host.Exec(exec.Command(self, args...), func(err error) {
		// Once the shell has been shown, a failure is only the exit code of the person's last command.
		if err != nil && time.Since(began) < shortestTry {
			host.Fail(fmt.Errorf("the result could not be tried; `muster try %s` says why", run.Trace.Short()))
		} else if task == "" {
			offerToHandIn(host, run)
		}
	})
}

// EditResult opens a file of the run's result in the person's editor, and then offers to commit their edits.
func EditResult(host *ui.Host, run *watch.Run, path string, line int) {
	req := api.RunRequest{Run: string(run.Trace)}
	ui.Call(host, run.Repo.Client, api.OpenResult, req, func(result api.OpenedWorkspace) {
		file, err := fileWithin(result.Dir, path)
		if err != nil {
			host.Fail(err)
			return
		}
		host.Exec(ui.EditorCommand(file, line), func(err error) {
			host.Fail(err)
			offerToHandIn(host, run)
		})
	})
}

// fileWithin returns the full path of a file in a folder. It refuses a symbolic link that leads out of the folder. An
// agent could have made one, and the editor, which is outside the sandbox, would follow it.
func fileWithin(dir, path string) (string, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", err
	}
	defer root.Close()
	_, err = root.Stat(path)
	if errors.Is(err, os.ErrNotExist) {
		return "", fmt.Errorf("the run's result has no file %s", path)
	}
	return filepath.Join(dir, path), err
}

// offerToHandIn asks what is to happen to the person's edits of the result, if there are any.
func offerToHandIn(host *ui.Host, run *watch.Run) {
	client, req := run.Repo.Client, api.RunRequest{Run: string(run.Trace)}
	ui.Call(host, client, api.ResultEdits, req, func(changes []core.Change) {
		if len(changes) == 0 {
			return
		}
		var paths []string
		for _, change := range changes {
			paths = append(paths, change.Path)
		}
		edited := draw.Line(draw.List(paths))
		dialog := &ui.Dialog{
			Title: "Your edits",
			About: "You have edited " + edited + ". The edits are kept until you commit or discard them.",
			Verb:  "do it",
			Input: textbox.New("The message for your commit"),
			Draft: run.Trace.Short() + " commit",
		}
		what := dialog.AddChoice("run the checks, and commit them on "+run.Branch, "discard them")
		const discard = 1 // This is an index in the choices.
		dialog.Submit = func(message string) {
			if what.Chosen == discard {
				ui.Call(host, client, api.DiscardEdits, req, func(api.None) { host.ShowNotice("Your edits are discarded.") })
				return
			}
			ui.Call(host, client, api.HandIn, api.HandInRequest{Run: req.Run, Message: message}, func(made api.HandedIn) {
				notice := fmt.Sprintf("Your edits passed the checks, and are commit %.12s on %s.", made.Commit, made.Branch)
				host.ShowNoticeUntilKey(notice)
			})
		}
		host.Open(dialog)
	})
}

// Rename asks for a new name for the run's branch.
func Rename(host *ui.Host, run *watch.Run) {
	host.Ask("Rename the branch "+run.Branch, "The new name", "rename", func(name string) {
		req := api.RenameRequest{Run: string(run.Trace), Name: name}
		ui.Call(host, run.Repo.Client, api.Rename, req, func(status core.Status) {
			host.ShowNotice("The branch is now " + status.Branch + ".")
		})
	})
}
