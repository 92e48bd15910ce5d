package worker

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/muster/muster/acp"
	"github.com/muster/muster/runtime/core"
)

// slashCommands holds a provider's list of slash commands, such as /compact, until the run knows of the agent.
// A process that was started early sends its list before that.
type slashCommands struct {
	mu        sync.Mutex
	list      []core.SlashCommand
	announced bool // announced says that the run knows of the agent, so a new list goes to it at once.
	// received is closed when the first list has come.
	received chan struct{}
}

// await returns the valid commands of the provider's list, once that has come. It returns nil if timeout passes or ctx
// ends first.
func (c *slashCommands) await(ctx context.Context, timeout time.Duration) []core.SlashCommand {
	select {
	case <-c.received:
	case <-ctx.Done():
	case <-time.After(timeout):
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return core.ValidSlashCommands(c.list)
}

// setCommands takes a new list from the provider.
func (s *session) setCommands(offered acp.SlashCommands) {
	list := make([]core.SlashCommand, len(offered))
	for i, command := range offered {
		list[i] = core.SlashCommand(command)
	}
	s.commands.mu.Lock()
	mustReport := s.commands.announced && !slices.Equal(list, s.commands.list)
	if s.commands.list == nil {
		close(s.commands.received)
	}
	s.commands.list = list
	s.commands.mu.Unlock()
	if mustReport {
		s.report(core.CommandsOffered{Commands: list})
	}
}

// announceCommands gives the run the list that the provider has sent so far, if any. Later lists go to it directly.
func (s *session) announceCommands() {
	s.commands.mu.Lock()
	defer s.commands.mu.Unlock()
	if !s.commands.announced && s.commands.list != nil {
		s.report(core.CommandsOffered{Commands: s.commands.list})
	}
	s.commands.announced = true
}
