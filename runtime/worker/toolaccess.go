package worker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/muster/muster/prompts"
	"github.com/muster/muster/runtime/tools"
)

// These say how long an agent has to list muster's tools. A session opens even when the MCP server cannot be reached,
// so only the listing shows that the agent has them.
const (
	presetListingTimeout = 30 * time.Second
	otherListingTimeout  = 2 * time.Second
)

// provideTools makes sure that the agent can call muster's tools. A preset that ignores MCP gets them as a command.
// For any other agent, provideTools waits until it has listed them over MCP.
//
// If a preset does not list them in time, that is an error. An agent without a preset may ignore MCP servers, or may
// list tools only when it is prompted. If such an agent is local and lists none, it gets them as a command as well.
func (s *session) provideTools(ctx context.Context, p *process) error {
	preset := s.preset()
	if preset.IgnoresMCP {
		return s.provideToolCommand(p)
	}
	hasPreset := preset.Name != ""
	timeout := otherListingTimeout
	if hasPreset {
		timeout = presetListingTimeout
	}
	select {
	case <-p.toolAccess.Listed:
		return nil
	case <-p.conn.Done():
		return p.conn.Err()
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(timeout):
	}
	switch {
	case hasPreset:
		return errors.New("it did not reach muster's tools; `muster doctor` may say why")
	case s.spec.Provider.A2A != "": // The process is muster's bridge to a remote agent, and calls the tools itself.
		return nil
	}
	p.notices = append(p.notices, "it did not list muster's tools over MCP, so it is given them as a command")
	return s.provideToolCommand(p)
}

// provideToolCommand writes a script that calls muster's tools as this agent, and has the first prompt explain it.
func (s *session) provideToolCommand(p *process) error {
	const name = "muster-tools"
	script := tools.CommandScript(p.musterPath, p.toolAccess.URL, p.toolAccess.Token)
	if err := writeScript(p.scratch, name, script); err != nil {
		return machineFailure("give it muster's tools", fmt.Errorf("write %s: %w", name, err))
	}
	path := filepath.Join(p.scratch, name)
	p.conn.UseToolCommand(path, prompts.ToolCommand(path))
	return nil
}

// writeScript writes an executable file in place of whatever has its name. It follows no link out of dir, because the
// agent is running already and can make links there.
func writeScript(dir, name, script string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return errors.Join(root.RemoveAll(name), root.WriteFile(name, []byte(script), 0o700))
}
