package config

import (
	"regexp"

	"github.com/muster/muster/runtime/config/internal/form"
	"github.com/muster/muster/runtime/core"
)

// gotoWord matches what may come before the step in an on_fail: "goto", "go to" or "go to step".
var gotoWord = regexp.MustCompile(`^go ?to\s*(step\s+)?`)

// resolveOnFail works out where rejected work goes from the step at index i.
func (order stepList) resolveOnFail(i int) error {
	s := order[i]
	back, err := order.parseOnFail(i)
	switch {
	case err != nil:
		return err
	case s.out.Role == core.Planner && s.out.OnFail == core.FailRun:
		return s.OnFail.Errorf("when the planner fails, muster always asks you what to do: remove on_fail")
	case s.out.Role == core.Planner || s.out.Role == core.Guardian:
		return nil
	case order[back].out.Role == core.Planner:
		s.out.OnFail, back = core.FailReplan, order.nearestWriter(i)
	}
	// Back is an index among the steps of a task, and the planner is not one of those.
	s.out.Back = back
	if order[0].out.Role == core.Planner {
		s.out.Back--
	}
	return nil
}

// parseOnFail reads the on_fail of the step at index i, and returns the index of the step that work goes back to.
func (order stepList) parseOnFail(i int) (int, error) {
	s := order[i]
	switch on := core.OnFail(s.OnFail.text); on {
	case core.FailRework, core.FailAsk, core.FailRun:
		s.out.OnFail = on
		return order.nearestWriter(i), nil
	}
	target := gotoWord.ReplaceAllString(s.OnFail.text, "")
	back := order.find([]ref{newRef(s.OnFail.Pos, target)}, i, backwards)
	switch {
	case back < 0 && target == s.OnFail.text: // The text does not start with "goto".
		return 0, s.OnFail.Errorf("on_fail: expected goto N, ask or fail, found %s", form.Quote(target))
	case back < 0:
		return 0, s.OnFail.Errorf("on_fail: there is no step %s", form.Quote(target))
	case back > i:
		return 0, s.OnFail.Errorf("on_fail: step %d comes later, and rejected work can only go back", order[back].number)
	case !order[back].writes() && order[back].out.Role != core.Planner:
		return 0, s.OnFail.Errorf(
			"on_fail: step %d changes nothing, so this loop has no bound: go to a step that writes, or to the planner",
			order[back].number,
		)
	}
	return back, nil
}

// nearestWriter returns the index of the last step, up to index i, whose agents change files.
func (order stepList) nearestWriter(i int) int {
	for i > 0 && !order[i].writes() {
		i--
	}
	return i
}
