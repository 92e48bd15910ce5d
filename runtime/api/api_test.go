package api

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/muster/muster/runtime/core"
)

// TestMain runs the tests. When the binary is started as a daemon, it acts as one that never becomes ready. That daemon
// exits when its repository is removed, or at once if the repository is named "broken".
func TestMain(m *testing.M) {
	if os.Args[len(os.Args)-1] != "serve" {
		// A daemon that a test started may still be exiting, so the goroutine that waits for it is ignored.
		goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("os/exec.(*Cmd).Wait")) // This call exits the process.
	}
	repo := os.Args[2] // The command line is "PROGRAM -C REPO daemon serve".
	if repo == "broken" {
		panic("at start")
	}
	for {
		if _, err := os.Stat(repo); err != nil {
			return
		}
		time.Sleep(time.Millisecond)
	}
}

// startServer starts a server whose socket's path is too long to dial directly, and returns a client of it.
func startServer(t *testing.T, mux *http.ServeMux) *Client {
	paths := Paths{State: filepath.Join(t.TempDir(), strings.Repeat("long", 30))}
	must(t, os.Mkdir(paths.State, 0o700))
	socket, err := paths.Listen()
	must(t, err)
	server := &http.Server{Handler: mux}
	go server.Serve(socket) //nolint:errcheck // it ends when the server is closed
	t.Cleanup(func() { _ = server.Close() })
	return NewClient(paths, "")
}

func TestAStreamEndsWithItsError(t *testing.T) {
	const count Stream[string, int] = "count"
	endings := map[string]error{
		"none":    nil,
		"plain":   errors.New("the disk\nis full"),
		"invalid": core.Invalidf("no such café"),
		"long":    errors.New(strings.Repeat("long ", 1<<12)),
		"crash":   ErrGone,
	}
	mux := http.NewServeMux()
	count.Serve(mux, func(_ context.Context, _ Caller, ending string, send func(int) error) error {
		err := errors.Join(send(1), send(2))
		if ending == "crash" || err != nil {
			panic(http.ErrAbortHandler)
		}
		return endings[ending]
	})
	c := startServer(t, mux)
	for ending, want := range endings {
		var sum int
		var got error
		for n, err := range count.Each(t.Context(), c, ending) {
			sum += n
			got = err
		}
		if sum != 1+2 || (got == nil) != (want == nil) {
			t.Errorf("%s: got the sum %d and %.100v, want 3 and %.100v", ending, sum, got, want)
			continue
		}
		if got == nil {
			continue
		}
		_, invalid := errors.AsType[core.InvalidError](got)
		gone := errors.Is(got, ErrGone)
		if invalid != (ending == "invalid") || gone != (ending == "crash") {
			t.Errorf("%s: the error is of the wrong kind: %.100v", ending, got)
		}
		message := want.Error()
		if !strings.HasPrefix(got.Error(), message[:min(len(message), maxTrailerMessage)]) {
			t.Errorf("%s: the error has the wrong message: %.100v", ending, got)
		}
	}
}

func TestADownloadThatIsCutShortFails(t *testing.T) {
	mux := http.NewServeMux()
	Artifact.Serve(mux, func(_ context.Context, _ Caller, content core.ArtifactID, w *bufio.Writer) error {
		_, _ = w.WriteString(string(content))
		return io.EOF
	})
	c := startServer(t, mux)
	for _, part := range []string{"", "short", strings.Repeat("long", 1<<16)} {
		var got strings.Builder
		// The handler writes the artifact's id as its content, and then fails.
		err := Artifact.Copy(t.Context(), c, core.ArtifactID(part), &got)
		if err == nil || errors.Is(err, ErrGone) || got.String() != part {
			t.Errorf("got %d bytes and %v, want %d bytes and the handler's error", got.Len(), err, len(part))
		}
	}
}

func TestConnectingToADaemonThatNeverGetsReady(t *testing.T) {
	dir := t.TempDir()
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if err := NewClient(Paths{Repo: dir, State: dir}, "").Connect(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v, want the context's deadline error", err)
	}
}

func TestADaemonThatCrashesAtStartIsNotStartedAgain(t *testing.T) {
	c := NewClient(Paths{Repo: "broken", State: t.TempDir()}, "")
	err := c.Connect(t.Context())
	log, _ := os.ReadFile(c.Paths.Log())
	starts := strings.Count(string(log), "panic: at start")
	if err == nil || !strings.Contains(err.Error(), c.Paths.Log()) || starts != 1 {
		t.Errorf("want one start, and an error that names the log; got %v, and the log:\n%s", err, log)
	}
}

func TestARequestWithAFieldUnknownToTheDaemonIsRefused(t *testing.T) {
	type newerAnswer struct {
		Item      string `json:"item"`
		UnheardOf string `json:"unheard_of"` // The daemon does not know this field, and accepts it only if it is empty.
	}
	type newerInput struct {
		Type    string      `json:"type"`
		Command newerAnswer `json:"command"`
	}
	type newerRequest struct {
		Input newerInput `json:"input"`
	}
	mux := http.NewServeMux()
	Command.Serve(mux, func(context.Context, Caller, CommandRequest) (core.Status, error) { return core.Status{}, nil })
	c := startServer(t, mux)
	for _, firstRelease := range []bool{false, true} {
		c.firstRelease.Store(firstRelease)
		for _, value := range []string{"", "high"} {
			req := newerRequest{Input: newerInput{Type: "answer", Command: newerAnswer{Item: "a-1", UnheardOf: value}}}
			_, err := Call[newerRequest, core.Status](Command).Do(t.Context(), c, req)
			refused := err != nil && strings.Contains(err.Error(), restartAdvice)
			wantRefused := value != ""
			if refused != wantRefused || (err != nil && !refused) {
				t.Errorf("first release %t, value %q: got %v, want refused = %t",
					firstRelease, value, err, wantRefused)
			}
		}
	}
}
