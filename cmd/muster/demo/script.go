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

// How fast the agents go for someone who is watching.
const (
	wordPace  = scripted.Duration(70 * time.Millisecond)
	stepPause = scripted.Duration(600 * time.Millisecond)
)

func script(watched bool) (scripted.Script, error) {
	s, err := scripted.Parse(scriptText)
	if err != nil || !watched {
		return s, err
	}
	for _, rule := range s.Rules {
		for i := range rule.Steps {
			rule.Steps[i].Pace, rule.Steps[i].Pause = wordPace, stepPause
		}
	}
	return s, nil
}

// Answer is what the demo says to one of its own items when nobody is watching.
func Answer(item core.Item) (core.Answer, error) {
	answer := core.Answer{Item: item.ID}
	switch {
	case item.Kind == core.QuestionItem && len(item.Options) > 1:
		answer.Option = item.Options[1] // the first that the agent offered
	case item.Kind == core.PlanItem:
		answer.Option = core.Approve
	case item.Kind == core.PermissionItem:
		answer.Option = core.Allow
	case item.Cause == core.HaltRejected && item.Task == "docs":
		answer.Option, answer.Text = core.Retry, "Work the total out from the basket."
	default:
		return answer, fmt.Errorf("the demo met a %s that is not in its script: %s\n%s", item.Kind, item.Title, item.Detail)
	}
	return answer, nil
}
