package core

import (
	"cmp"
	"strings"
)

var spellings = map[string]Role{"coordinator": Planner, "routa": Planner, "crafter": Executor, "gate": Reviewer}

// AgentNamed is the name of an agent or a provider as a run knows it, from any way that a person may spell it.
func AgentNamed(text string) string {
	text = strings.ToLower(strings.TrimSpace(text))
	return cmp.Or(string(spellings[text]), text)
}
