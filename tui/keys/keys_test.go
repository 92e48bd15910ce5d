package keys

import "testing"

func TestAnEmptyReasonKeepsTheEarlierOne(t *testing.T) {
	binding := Back.Does(func() {}).Unless("it is busy").Unless("")
	if binding.Enabled || binding.WhyNot != "it is busy" {
		t.Errorf("Enabled is %t and WhyNot is %q, want false and the first reason", binding.Enabled, binding.WhyNot)
	}
}
