package worker

import (
	"fmt"
	"slices"
	"testing"
)

// BenchmarkCheck measures the time that muster adds to a check job, in a recycled workspace and in the sandbox.
func BenchmarkCheck(b *testing.B) {
	for _, commands := range []int{1, 20} {
		b.Run(fmt.Sprint(commands, " commands"), func(b *testing.B) {
			h := newHarness(b)
			h.environment.Unconfined = false
			h.passes("true") // This makes the workspace that the loop reuses.
			for b.Loop() {
				h.passes(slices.Repeat([]string{"true"}, commands)...)
			}
		})
	}
}
