package keys

import (
	"slices"
	"testing"
)

func TestAnEmptyReasonKeepsTheEarlierOne(t *testing.T) {
	binding := Back.Does(func() {}).Unless("it is busy").Unless("")
	if binding.Enabled || binding.WhyNot != "it is busy" {
		t.Errorf("Enabled is %t and WhyNot is %q, want false and the first reason", binding.Enabled, binding.WhyNot)
	}
}

// A screen's own binding wins over one of the run or of the whole UI. Where that is not meant, it hides an action.
func TestAGeneralKeyIsSharedOnlyWhereThatIsMeant(t *testing.T) {
	meant := map[*Action][]*Action{
		NewGoal: {Deny, NextMatch},
		NewChat: {PreviousMatch},
		Accept:  {Approve, Allow},
		Back:    {Dismiss},
		Quit:    {Dismiss},
		Apply:   {Always},
		Pull:    {PlanChat},
		Try:     {TakeOver},
		Pause:   {Replan},
		Cancel:  {Abort},
	}
	var all []*Action
	for _, section := range Sections {
		all = append(all, section.Actions...)
	}
	for _, general := range slices.Concat(anywhere.Actions, run.Actions) {
		isItsKey := func(key string) bool { return slices.Contains(general.Defaults, key) }
		for _, other := range all {
			isAllowed := other == general || slices.Contains(meant[general], other)
			if slices.ContainsFunc(other.Defaults, isItsKey) && !isAllowed {
				t.Errorf("%s and %s have the same key: give one of them another, or list them in this test",
					general.Name, other.Name)
			}
		}
	}
}
