package worker

import (
	"fmt"
	"slices"
	"testing"
)

// BenchmarkCheck is what muster adds to a check job in a recycled workspace, in the sandbox.
func BenchmarkCheck(b *testing.B) {
	for _, commands := range []int{1, 20} {
		b.Run(fmt.Sprint(commands, " commands"), func(b *testing.B) {
			r := newHarness(b)
			r.environment.Unconfined = false
			r.passes("true")
			for b.Loop() {
				r.passes(slices.Repeat([]string{"true"}, commands)...)
			}
		})
	}
}
