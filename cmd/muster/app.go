package main

import (
	"bufio"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/term"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/workspace"
)

// app is what every command works with: the streams and the common flags.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	// out buffers stdout and keeps its first error, which execute reports.
	out *bufio.Writer

	dir    string // -C
	config string // --config
	json   bool   // --json
}

func newApp(stdin io.Reader, stdout, stderr io.Writer) *app {
	return &app{stdin: stdin, stdout: stdout, stderr: stderr, out: bufio.NewWriter(stdout)}
}

// path makes absolute a name from the command line. As in git, it counts from the folder of -C.
func (a *app) path(name string) (string, error) {
	if filepath.IsAbs(name) {
		return name, nil
	}
	return filepath.Abs(filepath.Join(a.dir, name))
}

// client is for this repository's daemon, and does not start it.
func (a *app) client() (*api.Client, error) {
	dir, err := a.path(".")
	if err == nil {
		dir, err = workspace.Root(dir)
	}
	if errors.Is(err, fs.ErrNotExist) && a.dir != "" {
		return nil, core.Invalidf("-C: there is no folder %s", a.dir)
	} else if err != nil {
		return nil, core.InvalidError(err.Error())
	}
	paths, err := api.Locate(dir)
	if err != nil {
		return nil, err
	}
	config := a.config
	if config != "" {
		config, err = a.path(config)
	}
	return api.NewClient(paths, config), err
}

// connect returns a client whose daemon is serving.
func (a *app) connect(ctx context.Context) (*api.Client, error) {
	c, err := a.client()
	if err != nil {
		return nil, err
	}
	return c, c.Connect(ctx)
}

// call makes one call of the daemon.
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

// interactive reports whether the UI can be shown, and is wanted.
func (a *app) interactive() bool {
	return !a.json && isTerminal(a.stdin) && isTerminal(a.stdout) && os.Getenv("TERM") != "dumb"
}

func isTerminal[Stream any](stream Stream) bool {
	file, ok := any(stream).(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// runArg is the optional RUN of a command; empty means the newest.
func runArg(args []string) api.RunRequest {
	if len(args) == 0 {
		return api.RunRequest{}
	}
	return api.RunRequest{Run: args[0]}
}

// find settles which run is meant, so that a newer one cannot take its place between two calls.
func (a *app) find(ctx context.Context, run api.RunRequest) (c *api.Client, status core.Status, err error) {
	c, err = a.connect(ctx)
	if err != nil {
		return nil, status, err
	}
	status, err = api.Status.Query(ctx, c, run)
	return c, status, err
}
