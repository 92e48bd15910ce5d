package machine

import (
	"cmp"
	"runtime"
	"sync"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/proc"
)

var defaultLimits = sync.OnceValue(func() core.MachineLimits { return limitsFor(proc.TotalMemory(), runtime.NumCPU()) })

// limitsFor returns the limits that suit a machine. An agent takes about half a GiB and mostly waits for its model. A
// check is a build or a test suite, which uses several cores by itself. The limits allow each agent one GiB and a
// quarter of a core, and each check two GiB and two cores. A small machine still gets four agents and two checks.
func limitsFor(memory uint64, cores int) core.MachineLimits {
	const gibibyte = 1 << 30
	gibibytes := int((memory + gibibyte/2) / gibibyte) // This rounds to the nearest.
	return core.MachineLimits{
		Agents: max(4, min(gibibytes, 4*cores)),
		Checks: max(2, min(gibibytes/2, cores/2)),
	}
}

// withDefaults fills in the limits that the user has not set.
func withDefaults(limits core.MachineLimits) core.MachineLimits {
	return core.MachineLimits{
		Agents: cmp.Or(limits.Agents, defaultLimits().Agents),
		Checks: cmp.Or(limits.Checks, defaultLimits().Checks),
	}
}
