package tools

import (
	"strings"
	"testing"

	"github.com/muster/muster/runtime/core"
)

func TestAnAgentListsAndCallsItsToolsWithoutAnMCPClientOfItsOwn(t *testing.T) {
	h := newHarness(t, planningWorkflow, task("a"))
	agent := h.register("executor-1", core.Executor)
	var list strings.Builder
	err := PrintList(t.Context(), h.url, agent.Token, &list)
	printed := list.String()
	if err != nil || !strings.Contains(printed, "report_to_parent\n") || !strings.Contains(printed, `"summary"`) {
		t.Errorf("the list is %q, %v", printed, err)
	}
	if result, err := CallAsAgent(t.Context(), h.url, agent.Token, "get_my_task", []byte("{}")); result == "" {
		t.Errorf("a call gave no result: %v", err)
	}
	if result, err := CallAsAgent(t.Context(), h.url, agent.Token, "submit_plan", []byte("{}")); err == nil {
		t.Errorf("an executor submitted a plan: %s", result)
	}
}
