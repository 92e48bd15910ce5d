package demo

import (
	_ "embed"
	"fmt"
	"time"

	"github.com/muster/muster/acp/scripted"
	"github.com/muster/muster/runtime/core"
)

// Goal is what the demo's run sets out to do.
const Goal = "Add discount codes and sales tax to the till"

//go:embed script.yaml
var scriptText []byte

// These slow the agents down in an interactive demo.
const (
	wordPace  = scripted.Duration(70 * time.Millisecond)
	stepPause = scripted.Duration(600 * time.Millisecond)
)

// script returns what the demo's agents say and do.
func script(interactive bool) (scripted.Script, error) {
	s, err := scripted.Parse(scriptText)
	if err != nil || !interactive {
		return s, err
	}
	for _, rule := range s.Rules {
		for i := range rule.Steps {
			rule.Steps[i].Pace, rule.Steps[i].Pause = wordPace, stepPause
		}
	}
	return s, nil
}

// Answer returns the answer to one of the demo's inbox items, for a demo without a terminal.
func Answer(item core.Item) (core.Answer, error) {
	answer := core.Answer{Item: item.ID}
	switch {
	case item.Kind == core.QuestionItem && len(item.Options) > 1:
		answer.Option = item.Options[1] // Option 0 is "reply", so this is the first that the agent offered.
	case item.Kind == core.PlanItem:
		answer.Option = core.Approve
	case item.Kind == core.PermissionItem:
		answer.Option = core.Allow
	case item.Cause == core.HaltRejected && item.Task == "docs": // The script has the reviewer reject this task.
		answer.Option, answer.Text = core.Retry, "Work the total out from the basket."
	default:
		return answer, fmt.Errorf("the demo met a %s that is not in its script: %s\n%s", item.Kind, item.Title, item.Detail)
	}
	return answer, nil
}
