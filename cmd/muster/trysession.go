package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/proc"
	"github.com/muster/muster/runtime/sandbox"
	"github.com/muster/muster/runtime/text"
)

// trySession runs setup, the user's command and teardown in a workspace that the daemon has filled. They run as
// children of this process, so that the command has the terminal and shares a network with what setup left running.
type trySession struct {
	client  *api.Client
	notices io.Writer // notices gets muster's own messages.

	// The method run sets these two.
	workspace api.TryWorkspace
	sandbox   *sandbox.Sandbox
}

// run takes a workspace from the daemon's stream, and runs argv in it. It returns the edits that are left there. If the
// command fails, the error is its exit code.
func (s *trySession) run(
	ctx context.Context,
	stream iter.Seq2[api.TryWorkspace, error],
	argv []string,
) (api.TryEdits, error) {
	if isTerminal(s.notices) {
		fmt.Fprintln(s.notices, "Preparing the workspace.")
	}
	// The stream yields one workspace, which the daemon takes back when the stream is closed. So everything happens
	// inside the loop.
	for workspace, err := range stream {
		if err != nil {
			return api.TryEdits{}, err
		}
		s.workspace, s.sandbox = workspace, sandbox.New(workspace.Workspace)
		s.sandbox.SetInstalled(workspace.Installed)
		code, err := s.runAll(ctx, argv)
		s.sandbox.Close()
		edits, endErr := api.TryEnd.Do(ctx, s.client, api.TryRequest{ID: workspace.ID})
		err = errors.Join(err, endErr)
		if err != nil || code == exitOK {
			return edits, err
		}
		return edits, code
	}
	return api.TryEdits{}, api.ErrGone
}

// markedPrompt holds the variables that mark the shell's prompt. The workspace has the same path as the checkout, so
// the prompt would otherwise look the same. Bash's start-up files replace PS1, so PROMPT_COMMAND adds the mark again.
var markedPrompt = []string{
	"PS1=(muster try) $ ",
	`PROMPT_COMMAND=PS1="(muster try) ${PS1#(muster try) }"`,
}

// runAll runs setup, the command and teardown. If argv is empty, the command is the user's shell.
func (s *trySession) runAll(ctx context.Context, argv []string) (exitCode, error) {
	// A signal stops the command, and the teardown still runs.
	untilSignal, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	if failure := s.workspace.InstallFailure; failure != "" {
		fmt.Fprintln(s.notices, text.Clean(failure))
	}
	stopServices := s.runScript(untilSignal, sandbox.Setup, "setup", s.workspace.Setup)
	defer stopServices()
	defer func() {
		stopLeftovers := s.runScript(ctx, sandbox.Teardown, "teardown", s.workspace.Teardown)
		stopLeftovers()
	}()
	// This tells the daemon that setup has ended, so that setup's files do not count as the user's edits.
	if _, err := api.TrySetUp.Do(ctx, s.client, api.TryRequest{ID: s.workspace.ID}); err != nil {
		return exitFailed, err
	}
	if len(argv) == 0 {
		argv = []string{cmp.Or(os.Getenv("SHELL"), "sh")}
		s.workspace.Request.Env = append(s.workspace.Request.Env, markedPrompt...)
		fmt.Fprintln(s.notices, "This shell is in a workspace, not in your checkout. Leave it with exit.")
	}
	spec := proc.Spec{Argv: argv, Interactive: true}
	// The command starts in the same subfolder as the user is in, if the workspace has that folder.
	subfolder := filepath.Join(s.workspace.Workspace.Dir, s.client.Folder)
	if info, err := os.Stat(subfolder); err == nil && info.IsDir() {
		spec.Dir = s.client.Folder
	}
	p, err := s.start(s.workspace.Request.Kind, spec)
	if err != nil {
		return exitFailed, err
	}
	defer p.Stop()
	exit, interrupted := p.Await(untilSignal)
	if interrupted != nil {
		return exitInterrupted, nil
	}
	if !exit.Success() {
		const noOutput = "" // The command's output went to the terminal.
		s.printRefusals(p, strings.Join(argv, " "), noOutput)
	}
	if exit.Signal != 0 {
		return exitCode(128 + int(exit.Signal)), nil // This is how shells report an end by a signal.
	}
	return exitCode(exit.Code), nil
}

// printRefusals says what the sandbox refused a process that failed. output is what the process printed.
func (s *trySession) printRefusals(p *sandbox.Process, command, output string) {
	for _, refusal := range p.Refused(command, output).Lines() {
		fmt.Fprintln(s.notices, "muster: the sandbox refused", cleanLine(refusal))
	}
}

// runScript runs setup or teardown, and shows its output if it fails. name is "setup" or "teardown". The function
// that it returns stops the processes that the script left running.
func (s *trySession) runScript(ctx context.Context, kind sandbox.Kind, name, script string) (stop func()) {
	if script == "" {
		return func() {}
	}
	var output strings.Builder
	spec := proc.Spec{Argv: []string{"sh", "-c", "--", script}, Output: &output, KeepLeftovers: kind == sandbox.Setup}
	p, err := s.start(kind, spec)
	if err != nil {
		fmt.Fprintf(s.notices, "The %s command could not be started: %v\n", name, err)
		return func() {}
	}
	if exit, _ := p.Await(ctx); !exit.Success() {
		fmt.Fprintf(
			s.notices,
			"%s\nThe %s command ended with %s.\n",
			text.RenderTerminal([]byte(output.String())),
			name,
			exit,
		)
		s.printRefusals(p, script, output.String())
	}
	return p.Stop
}

// start starts a process in the sandbox. It tells the user at which address each port that the process opens is served.
func (s *trySession) start(kind sandbox.Kind, spec proc.Spec) (*sandbox.Process, error) {
	req := s.workspace.Request
	req.Kind = kind
	req.Published = func(port, hostPort int) {
		// The terminal may be in raw mode, so the line needs its own carriage return.
		fmt.Fprintf(s.notices, "muster: port %d is at http://localhost:%d\r\n", port, hostPort)
	}
	policy, err := s.sandbox.Policy(req)
	if err != nil {
		return nil, err
	}
	return policy.Start(spec)
}
