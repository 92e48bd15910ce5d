package cluster

import "time"

// SetLeaseTime is for a process that has yet to use the package.
func SetLeaseTime(d time.Duration) { leaseTime = d }
