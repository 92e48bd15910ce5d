package tools

import (
	"slices"
	"testing"

	"github.com/muster/muster/runtime/core"
)

func shownTo(c Caller) (names []string) {
	for _, t := range callableBy(c.toolRole()) {
		if c.isShown(t.name) {
			names = append(names, t.name)
		}
	}
	return names
}

func TestAnAgentIsShownOnlyTheToolsThatItsWorkflowNeeds(t *testing.T) {
	for _, c := range []struct {
		caller        Caller
		shown, hidden string
	}{
		{caller: Caller{Role: core.Planner}, shown: "submit_plan", hidden: "create_task"},
		{caller: Caller{Role: core.Planner, Alone: true}, shown: "submit_plan", hidden: "list_tasks"},
		{caller: Caller{Role: core.Planner, Delegates: true}, shown: "create_task", hidden: "submit_review"},
		{caller: Caller{Role: core.Planner, OwnPrompt: true}, shown: "subscribe_to_events", hidden: "submit_review"},
		{caller: Caller{Role: core.Executor}, shown: "send_message_to_agent", hidden: "submit_plan"},
		{caller: Caller{Role: core.Executor, Alone: true}, shown: "report_to_parent", hidden: "send_message_to_agent"},
		{caller: Caller{Role: core.Developer, Talking: true}, shown: "get_artifact", hidden: "report_to_parent"},
	} {
		names := shownTo(c.caller)
		if !slices.Contains(names, c.shown) || slices.Contains(names, c.hidden) {
			t.Errorf("%+v is shown %q, want %s and not %s", c.caller, names, c.shown, c.hidden)
		}
	}
	for role, names := range listedFor {
		if shown := shownTo(Caller{Role: role}); len(shown) != len(names) {
			t.Errorf("the list for the %s names tools that it may not call: it is shown only %q", role, shown)
		}
	}
}
