package main

import (
	"bufio"
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/term"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
)

// app holds what every command needs: the standard streams, and the flags that all commands share.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	// out buffers stdout and keeps its first error, which execute reports.
	out *bufio.Writer

	dir    string // dir is set by -C.
	config string // config is set by --config.
	json   bool   // json is set by --json.

	// otherRepo is the checkout that an id on the command line belongs to, if that is not the current one.
	otherRepo string
}

func newApp(stdin io.Reader, stdout, stderr io.Writer) *app {
	return &app{stdin: stdin, stdout: stdout, stderr: stderr, out: bufio.NewWriter(stdout)}
}

// absPath makes a path from the command line absolute. As in git, a relative path starts at the folder given with -C.
func (a *app) absPath(name string) (string, error) {
	if filepath.IsAbs(name) {
		return name, nil
	}
	return filepath.Abs(filepath.Join(a.dir, name))
}

// client returns a client for this repository's daemon. It does not start the daemon.
func (a *app) client() (*api.Client, error) {
	dir, err := a.repository()
	if err != nil {
		return nil, err
	}
	paths, err := api.Locate(dir)
	if err != nil {
		return nil, err
	}
	config := a.config
	if config != "" {
		config, err = a.absPath(config)
	}
	c := api.NewClient(paths, config)
	c.Folder = a.subfolder(paths.Repo)
	return c, err
}

// connect returns a client for this repository's daemon, and starts the daemon if it is not running.
func (a *app) connect(ctx context.Context) (*api.Client, error) {
	c, err := a.client()
	if err != nil {
		return nil, err
	}
	return c, c.Connect(ctx)
}

// call connects to the daemon and makes one call.
func call[Req, Reply any](
	ctx context.Context,
	a *app,
	endpoint api.Call[Req, Reply],
	req Req,
) (reply Reply, err error) {
	c, err := a.connect(ctx)
	if err != nil {
		return reply, err
	}
	return endpoint.Do(ctx, c, req)
}

// interactive reports whether to open the UI. That needs a terminal that can draw it, and no --json.
func (a *app) interactive() bool {
	return !a.json && isTerminal(a.stdin) && isTerminal(a.stdout) && os.Getenv("TERM") != "dumb"
}

// isTerminal reports whether a reader or a writer is a terminal.
func isTerminal[Stream any](stream Stream) bool {
	file, ok := any(stream).(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// runArg returns a command's optional RUN argument. Without one, the request means the newest run.
func runArg(args []string) api.RunRequest {
	if len(args) == 0 {
		return api.RunRequest{}
	}
	return api.RunRequest{Run: args[0]}
}

// findRun connects and looks up a run. A command that makes several calls then uses the run's full id, so that a
// newer run cannot take its place in between.
func (a *app) findRun(ctx context.Context, run api.RunRequest) (c *api.Client, status core.Status, err error) {
	c, err = a.connect(ctx)
	if err != nil {
		return nil, status, err
	}
	status, err = api.Status.Query(ctx, c, run)
	return c, status, err
}

// subfolder returns the current folder relative to the top of a checkout. It is empty at the top or outside.
func (a *app) subfolder(checkout string) string {
	dir, err := a.absPath(".")
	if err != nil {
		return ""
	}
	dir, err = filepath.EvalSymlinks(dir)
	if err != nil {
		return ""
	}
	if folder, inside := strings.CutPrefix(dir, checkout+"/"); inside {
		return folder
	}
	return ""
}
