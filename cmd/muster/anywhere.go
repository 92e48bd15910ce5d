package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/catalog"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/workspace"
)

// This file finds the repository that a command acts on. That is usually the current one, but the id of a run or of an
// inbox item works from any folder.

// noRepositoryError says that a command which needs a repository was given outside any.
type noRepositoryError struct{ core.InvalidError }

func (e noRepositoryError) Unwrap() error { return e.InvalidError }

func outsideRepository(err error) bool { return errors.As(err, new(noRepositoryError)) }

// runIDPattern matches a run's id, its branch (muster/ID) or one of its inbox items (ID-N), and captures the id. It
// needs the eight digits that muster prints, so that a mistyped short prefix cannot act on another repository's run.
var runIDPattern = regexp.MustCompile(`^(?:muster/)?([0-9a-f]{8,32})(?:-\d+)?$`)

// switchToRepositoryOfID sets otherRepo if the command names a run or an inbox item of another repository.
func (a *app) switchToRepositoryOfID(cmd *cobra.Command, args []string) error {
	id := strings.ToLower(namedID(cmd, args))
	match := runIDPattern.FindStringSubmatch(id)
	if match == nil {
		return nil
	}
	prefix := match[1]
	here, err := a.client()
	if err != nil && !outsideRepository(err) {
		return nil // The command meets the same error, and reports it.
	}
	inRepository := err == nil
	if inRepository && catalog.FolderOf(here.Paths).Has(prefix) {
		return nil
	}
	home, err := api.StateHome()
	if err != nil {
		return err
	}
	switch found := catalog.Find(home, prefix); len(found) {
	case 0:
		if !inRepository { // Inside a repository, the command itself reports the unknown id.
			return core.Invalidf("no repository has a run %q; `muster runs --all` lists them", prefix)
		}
	case 1:
		a.otherRepo = found[0].Repo
	default:
		return core.Invalidf("both %s and %s have a run %q: give more of its id, or use -C",
			found[0].Repo, found[1].Repo, prefix)
	}
	return nil
}

// namedID returns the value of --run, or else the first argument if the command's usage calls it RUN, ID or ITEM. It
// returns "" if the command line names no id.
func namedID(cmd *cobra.Command, args []string) string {
	if flag := cmd.Flags().Lookup("run"); flag != nil && flag.Changed {
		return flag.Value.String()
	}
	if cmd.ArgsLenAtDash() == 0 && strings.Contains(cmd.Use, "-- COMMAND") {
		return "" // Every argument belongs to the command after the dashes.
	}
	usage := strings.Fields(cmd.Use) // The first word is the command's name, as in "diff [RUN]".
	if len(args) == 0 || len(usage) < 2 {
		return ""
	}
	argName := usage[1]
	if argName == "ID" || argName == "ITEM" || strings.Contains(argName, "RUN") {
		return args[0]
	}
	return ""
}

// repository returns the top folder of the checkout that the command acts on.
func (a *app) repository() (string, error) {
	if a.otherRepo != "" {
		return a.otherRepo, nil
	}
	dir, err := a.absPath(".")
	if err == nil {
		dir, err = workspace.Root(dir)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist) && a.dir != "":
		return "", core.Invalidf("-C: there is no folder %s", a.dir)
	case errors.Is(err, workspace.ErrNotRepository):
		return "", noRepositoryError{core.InvalidError(err.Error())}
	case err != nil:
		return "", core.InvalidError(err.Error())
	}
	return dir, nil
}

// suggestAll adds a hint about --all to the error of a command that was given outside a repository.
func suggestAll(err error, command string) error {
	if outsideRepository(err) {
		return fmt.Errorf("%w; `muster %s --all` covers every repository", err, command)
	}
	return err
}

// shortPath returns a path as one safe line, with ~ for the user's home.
func shortPath(path string) string {
	home, err := os.UserHomeDir()
	if relative, inside := strings.CutPrefix(path, home+"/"); inside && err == nil {
		path = "~/" + relative
	}
	return cleanLine(path)
}
