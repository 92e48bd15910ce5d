// Package cluster performs a run's effects on other machines, through NATS.
//
// The coordinator is the daemon that owns the run. It has nothing to do with the workflow of that name. A worker is a
// process that has called [Serve], and the pool is all the workers that use one NATS server.
//
// The coordinator's [Dispatcher] publishes an offer for a workspace or a check on a JetStream queue. A worker pulls the
// offer, claims it, and keeps marking it as in progress. That is the worker's lease. While the lease lasts, the two
// sides call each other over a channel of their own, and an ordinary worker.Worker on the other machine does the work.
//
// Short questions, such as a claim, use NATS's request and reply. The calls of a lease cannot, for two reasons. A plain
// request or its reply is lost when a connection drops or the server restarts, and a turn can take hours and must not
// be sent twice. Also, an agent's output must be stored before the tool call that follows it. So the channel is a
// JetStream subject in each direction, which keeps messages in order across a restart.
//
// Nothing in this package is the record of a run. If anything is lost, the coordinator offers the work again, starting
// from the commits that it has.
package cluster
