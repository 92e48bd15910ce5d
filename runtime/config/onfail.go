package config

import (
	"regexp"

	"github.com/muster/muster/runtime/config/internal/form"
	"github.com/muster/muster/runtime/core"
)

// gotoWord matches what may come before the step in an on_fail: "goto", "go to" or "go to step".
var gotoWord = regexp.MustCompile(`^go ?to\s*(step\s+)?`)

// resolveOnFail works out where rejected work goes from the step at index i, and sets that step's OnFail and
// ReworkStep. The steps must be in the order in which they run.
func (order stepList) resolveOnFail(i int) error {
	s := order[i]
	destination, err := order.parseOnFail(i)
	switch {
	case err != nil:
		return err
	case s.coreStep.Role == core.Planner && s.coreStep.OnFail == core.FailRun:
		return s.OnFail.Errorf("when the planner fails, muster always asks you what to do: remove on_fail")
	case s.coreStep.Role == core.Planner || s.coreStep.Role == core.Guardian:
		return nil // Only the steps of a task use ReworkStep.
	case order[destination].coreStep.Role == core.Planner:
		s.coreStep.OnFail = core.FailReplan
		destination = order.nearestWriter(i) // ReworkStep must still name a step that writes.
	}
	// ReworkStep is an index among the steps of a task, and the planner is not one of those.
	s.coreStep.ReworkStep = destination
	if order[0].coreStep.Role == core.Planner {
		s.coreStep.ReworkStep--
	}
	return nil
}

// parseOnFail reads the on_fail of the step at index i, and returns the index of the step that work goes back to. If
// on_fail names an action and not a step, it also sets that action in the step.
func (order stepList) parseOnFail(i int) (int, error) {
	s := order[i]
	switch action := core.OnFail(s.OnFail.text); action {
	case core.FailRework, core.FailAsk, core.FailRun: // FailRework is the empty text, so it is the default.
		s.coreStep.OnFail = action
		return order.nearestWriter(i), nil
	}
	stepName := gotoWord.ReplaceAllString(s.OnFail.text, "")
	destination := order.find([]ref{newRef(s.OnFail.Pos, stepName)}, i, backwards)
	switch {
	case destination < 0 && stepName == s.OnFail.text: // The text does not start with "goto".
		return 0, s.OnFail.Errorf("on_fail: expected goto N, ask or fail, found %s", form.Quote(stepName))
	case destination < 0:
		return 0, s.OnFail.Errorf("on_fail: there is no step %s", form.Quote(stepName))
	case destination > i:
		return 0, s.OnFail.Errorf(
			"on_fail: step %d comes later, and rejected work can only go back",
			order[destination].number,
		)
	case !order[destination].writes() && order[destination].coreStep.Role != core.Planner:
		return 0, s.OnFail.Errorf(
			"on_fail: step %d changes nothing, so this loop has no bound: go to a step that writes, or to the planner",
			order[destination].number,
		)
	}
	return destination, nil
}

// nearestWriter returns the index of the last step, up to and including index i, whose agents change files. It returns
// 0 if there is none.
func (order stepList) nearestWriter(i int) int {
	for i > 0 && !order[i].writes() {
		i--
	}
	return i
}
