package cluster

import "time"

// SetLeaseTime changes the length of a lease. Call it before the process uses the package.
func SetLeaseTime(d time.Duration) { leaseTime = d }
