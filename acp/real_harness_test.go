//go:build realagents

package acp

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/muster/muster/acp/scriptedmodel"
)

// harness holds what a real agent needs in a test: a scratch home, a workspace, the scripted model and an MCP server.
type harness struct {
	t         *testing.T
	preset    Preset
	home, dir string
	env       []string
	model     *scriptedmodel.Model
	servers   []Server
	pings     atomic.Int64
}

func newHarness(t *testing.T, preset Preset) *harness {
	must(t, scriptedmodel.CheckOffline())
	h := &harness{t: t, preset: preset, home: t.TempDir(), dir: t.TempDir(), model: &scriptedmodel.Model{}}
	model := httptest.NewServer(h.model)
	t.Cleanup(model.Close)
	env, err := scriptedmodel.ConfigureAgent(preset.Name, h.home, model.URL)
	must(t, err)
	h.env = slices.Concat(env, []string{"HOME=" + h.home, "PATH=" + os.Getenv("PATH"), "TMPDIR=" + t.TempDir()})

	tools := mcp.NewServer(&mcp.Implementation{Name: Muster, Version: "1"}, nil)
	mcp.AddTool(tools, &mcp.Tool{Name: "ping", Description: "Answers.", Meta: mcp.Meta{"anthropic/alwaysLoad": true}},
		func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
			h.pings.Add(1)
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "pong"}}}, nil, nil
		})
	server := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(req *http.Request) *mcp.Server {
		if req.Header.Get("Authorization") != "Bearer token" {
			return nil
		}
		return tools
	}, &mcp.StreamableHTTPOptions{Stateless: true}))
	t.Cleanup(server.Close)
	for _, name := range []string{Muster, "other"} {
		h.servers = append(
			h.servers,
			Server{Name: name, URL: server.URL, Headers: map[string]string{"Authorization": "Bearer token"}},
		)
	}
	return h
}

// on makes the scripted model take the steps whenever a prompt matches the regular expression.
func (h *harness) on(pattern string, steps ...scriptedmodel.Step) {
	h.model.Rules = append(h.model.Rules, scriptedmodel.Rule{Match: regexp.MustCompile(pattern), Steps: steps})
}

// lastRequest returns the latest request to the model that a rule of the script matched.
func (h *harness) lastRequest() scriptedmodel.Request {
	for _, e := range slices.Backward(h.model.Exchanges()) {
		if e.Reply.Scripted {
			return e.Request
		}
	}
	h.t.Fatal("the model was asked nothing")
	return scriptedmodel.Request{}
}

// realAgent is a running agent. Each of its requests is allowed, unless the command contains "denied".
type realAgent struct {
	*Conn
	recorder
	session Session
	exited  chan struct{}
	stop    func()
}

// logReader passes an agent's standard error to its connection, once there is one.
type logReader struct{ conn atomic.Pointer[Conn] }

func (l *logReader) Write(output []byte) (int, error) {
	if conn := l.conn.Load(); conn != nil {
		conn.ReadLog(output)
	}
	return len(output), nil
}

// start starts the agent's process, connects to it and opens a session. The agent's output is saved as a test artifact.
func (h *harness) start(t *testing.T, options LaunchOptions, setup Setup) *realAgent {
	options.Scratch = h.t.TempDir()
	options.Env = h.env
	launch, err := h.preset.Launch(options)
	must(t, err)
	argv := launch.Command(h.preset.Command)
	cmd := exec.Command(argv[0], argv[1:]...)
	stdin, toAgent := pipeEnds(t)
	fromAgent, stdout := pipeEnds(t)
	outputFile, err := os.Create(filepath.Join(t.ArtifactDir(), "wire-"+time.Now().Format("150405.000")))
	must(t, err)
	log := &logReader{}
	cmd.Dir = h.dir
	cmd.Env = launch.Env
	cmd.Stdin = stdin
	cmd.Stdout = io.MultiWriter(outputFile, stdout)
	cmd.Stderr = io.MultiWriter(t.Output(), log)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.WaitDelay = time.Second
	must(t, cmd.Start())
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // The test kills the agent, so an error is expected.
		stdout.Close()
		outputFile.Close()
		close(exited)
	}()
	a := &realAgent{exited: exited, stop: func() {
		select {
		case <-exited:
		default:
			_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // The agent may have exited just now.
			<-exited
		}
	}}
	t.Cleanup(a.stop)
	a.decide = func(_ context.Context, q Request) bool { return !strings.Contains(q.Command, "denied") }

	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	a.Conn, err = Connect(ctx, launch, toAgent, fromAgent, &a.recorder)
	must(t, err)
	t.Cleanup(a.Close)
	log.conn.Store(a.Conn)
	setup.Dir = h.dir
	setup.Servers = h.servers
	a.session, err = a.Open(ctx, setup)
	must(t, err)
	return a
}

// try sends a prompt, waits up to a minute for the turn to end, and returns the turn's error.
func (a *realAgent) try(t *testing.T, prompt string) error {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	_, err := a.Prompt(ctx, prompt)
	return err
}

// play sends a prompt, waits for the turn to end, and returns the permission requests that were made in it.
func (a *realAgent) play(t *testing.T, prompt string) []Request {
	t.Helper()
	err := a.try(t, prompt)
	must(t, err)
	if a.Activity().Working {
		t.Error("a tool call outlived its turn")
	}
	return a.takeRequests()
}
