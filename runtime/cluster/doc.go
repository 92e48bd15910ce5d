// Package cluster has a run's effects performed on other machines, through NATS.
//
// The coordinator's [Dispatcher] offers a workspace or a check on a JetStream
// queue. A machine that [Lend] has added to the pool pulls the offer, claims it,
// and keeps it in progress: that is its lease. While the lease lasts, the two
// talk over a line of their own, and the ordinary worker does the work.
//
// Nothing here is the truth about a run. Whatever is lost, the coordinator
// offers the work again from the commits that it has.
package cluster
