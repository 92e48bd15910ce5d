package api

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"iter"
	"net"
	"net/http"
	"os"
	"sync/atomic"

	"github.com/muster/muster/runtime/core"
)

// Client talks to one repository's daemon. It is safe for concurrent use, and
// reaches whichever daemon is there at each request.
type Client struct {
	// Folder is the subfolder of the checkout in which the user is, if they are in one.
	Folder string
	Paths  Paths
	Caller Caller
	http   *http.Client
	// firstRelease is set while the daemon is from muster's first release, which silently drops unknown fields.
	firstRelease *atomic.Bool
}

// NewClient returns a client that acts as this process's user, with its environment. It starts nothing. configPath is
// the absolute path given with --config, or empty.
func NewClient(paths Paths, configPath string) *Client {
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) { return paths.Dial(ctx) }
	actor := core.Person(cmp.Or(os.Getenv("USER"), os.Getenv("LOGNAME"), "user"))
	transport := &http.Transport{DialContext: dial, DisableKeepAlives: true, DisableCompression: true}
	return &Client{
		Paths:        paths,
		Caller:       Caller{Actor: actor, Env: os.Environ(), Config: configPath},
		http:         &http.Client{Transport: transport},
		firstRelease: new(atomic.Bool),
	}
}

// post sends a request to an endpoint, and returns the body of the reply. The URL's host is ignored, because every
// connection goes to the daemon's socket.
func (c *Client) post(ctx context.Context, endpoint string, body []byte) (io.ReadCloser, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://muster/"+endpoint, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return nil, connectionError(ctx, err)
	}
	if resp.StatusCode == http.StatusOK {
		return responseBody{ctx: ctx, Response: resp}, nil
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	if err != nil {
		return nil, connectionError(ctx, err)
	}
	return nil, decodeError(data)
}

// Events yields a run's events. If there is an error, it comes last.
func (c *Client) Events(ctx context.Context, req LogRequest) iter.Seq2[core.Event, error] {
	return Stream[LogRequest, core.Event](Log).Each(ctx, c, req)
}

// Command gives a run a person's command. See [Command].
func (c *Client) Command(ctx context.Context, run string, command core.Command) (core.Status, error) {
	return Command.Do(ctx, c, CommandRequest{Run: run, Input: core.Input{Command: command}})
}

// Reattach is for a client that got [ErrGone] while it followed a run. It starts a daemon if there is none, and resumes
// the run if a crash paused it.
func (c *Client) Reattach(ctx context.Context, run core.TraceID) error {
	if err := c.Connect(ctx); err != nil {
		return err
	}
	status, err := Status.Do(ctx, c, RunRequest{Run: string(run)})
	if err == nil && status.Paused == core.ByCrash {
		_, err = c.Command(ctx, string(run), core.Resume{})
	}
	return err
}
