package core

import (
	"slices"
	"strings"

	"github.com/muster/muster/runtime/lazy"
	"github.com/muster/muster/runtime/text"
)

// This file has the slash commands that providers offer, such as /compact, and recognises one in a person's message.

const (
	// maxSlashCommands and maxCommandText limit what is stored of a provider's list of commands.
	maxSlashCommands = 300
	maxCommandText   = 120
)

// SlashCommand is one of a provider's own commands or skills.
type SlashCommand struct {
	// Name has no slash.
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	// Hint says what to type after the name.
	Hint string `json:"hint,omitempty"`
}

// CommandsOffered is the list of an agent's slash commands. It is both a command and an event.
type CommandsOffered struct {
	Commands []SlashCommand `json:"commands"`
}

func (f CommandsOffered) apply(r *Run, e Event) {
	put(&r.SlashCommands, r.Agent(e.Agent).Name, f.Commands)
}

// decide records the list only if it differs from that of the last agent with the same profile.
func (f CommandsOffered) decide(d *rules) error {
	if d.caller == nil {
		return Invalidf("only an agent can do this")
	}
	kept := ValidSlashCommands(f.Commands)
	if !slices.Equal(kept, d.run.SlashCommands[d.caller.Name]) {
		d.emitForAgent(d.caller, CommandsOffered{Commands: kept})
	}
	return nil
}

// ValidSlashCommands returns those of a provider's commands that can be typed, with their texts shortened.
func ValidSlashCommands(offered []SlashCommand) (kept []SlashCommand) {
	for _, c := range offered[:min(len(offered), maxSlashCommands)] {
		// A name can be typed if it is read back whole from a message that starts with it.
		canBeTyped := c.Name != "" && commandName("/"+c.Name) == c.Name
		if canBeTyped && len(c.Name) <= maxCommandText {
			kept = append(kept, SlashCommand{Name: c.Name, Description: shortLine(c.Description), Hint: shortLine(c.Hint)})
		}
	}
	return kept
}

func shortLine(s string) string { return text.Line(s, maxCommandText) }

// commandPattern matches the start of a slash command. A path with a second slash, such as /etc/hosts, is not one.
var commandPattern = lazy.Regexp(`^/[\p{L}\p{N}_$:.-]+(\s|$)`)

// commandName returns the name of the slash command that a text starts with, or "".
func commandName(said string) string {
	return strings.TrimPrefix(strings.TrimSpace(commandPattern().FindString(said)), "/")
}

// LooksLikeCommand reports whether a text starts as a slash command does.
func LooksLikeCommand(said string) bool { return commandName(said) != "" }

// IsOfferedCommand reports whether a text starts with one of a provider's slash commands.
func IsOfferedCommand(offered []SlashCommand, said string) bool {
	name := commandName(said)
	return slices.ContainsFunc(offered, func(c SlashCommand) bool { return c.Name == name })
}
