package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/muster/muster/runtime/core"
)

// maxWaitLeaseTimes is how long a turn waits while the pool has no worker that could take it, in units of leaseTime.
const maxWaitLeaseTimes = 4

var (
	errNoWorkspace = errors.New("no worker has the workspace")
	errRedelivered = errors.New("it was not renewed in time")
)

// workerSearch is the state of one effect that is waiting for a worker.
type workerSearch struct {
	*Dispatcher
	effect     core.Effect
	openOffer  *openOffer // This offer is on a queue now.
	lastNotice string     // This notice was the last one written to the pane.
}

// findWorker waits until a worker has claimed an effect. If the suitable workers are only busy, it waits without limit,
// because their work will end. If the pool has no suitable worker, a job gives up at once, and a turn after a while.
func (d *Dispatcher) findWorker(ctx context.Context, e core.Effect) (*lease, error) {
	s := &workerSearch{Dispatcher: d, effect: e}
	defer s.withdraw()
	workerLastSeen := time.Now() // This is when the pool last had a worker that could take the effect.
	for ctx.Err() == nil {
		nextTry := time.After(heartbeat())
		err := s.advertise(ctx)
		var claimed <-chan *lease // This stays nil while no offer is open.
		if s.openOffer != nil {
			claimed = s.openOffer.claimed
		}
		switch {
		case err == nil || len(claimed) > 0:
			workerLastSeen = time.Now()
		case e.Job != nil || ctx.Err() != nil:
			return nil, err
		case time.Since(workerLastSeen) > maxWaitLeaseTimes*leaseTime:
			return nil, err
		default:
			s.notify("Waiting for a worker: " + err.Error() + ".")
		}
		select {
		case l := <-claimed:
			s.openOffer = nil // The deferred withdraw would otherwise end the lease.
			return l, nil
		case <-ctx.Done():
		case <-nextTry:
			if err == nil {
				s.notify("Waiting for a free slot in the pool.")
			}
		}
	}
	return nil, ctx.Err()
}

// notify writes a notice in the effect's pane, unless it repeats the last one.
func (s *workerSearch) notify(message string) {
	if message != s.lastNotice {
		s.lastNotice = message
		s.local.Notice(s.effect, message)
	}
}

// advertise makes sure that the effect is offered on the right queue. It fails if no worker could take the effect.
func (s *workerSearch) advertise(ctx context.Context) error {
	c, err := s.connect(s.effect.Environment.Cluster)
	if err != nil {
		return err
	}
	r := requirementsOf(s.effect)
	if spec := workspaceOf(s.effect); spec.BelongsToTask {
		// If no worker has the workspace, r.Worker stays empty, and any worker may take a turn.
		r.Worker, _ = request[string](ctx, c, workspacePrefix+workspaceKey(spec), r)
		if r.Worker == "" && s.effect.Job != nil {
			return errNoWorkspace
		}
	}
	if s.openOffer == nil || s.openOffer.isOutdated(c, r) {
		s.withdraw()
		s.openOffer, err = s.publish(ctx, c, r)
		if err != nil {
			return err
		}
	}
	if _, err := request[none](ctx, c, requirementsSubject, r); err != nil {
		return fmt.Errorf(
			"no worker has the provider %s and room on its disk. "+
				"Run `muster worker --nats %s`, of this version, on a machine that has %s; "+
				"`muster workers` lists the pool",
			r.Provider,
			s.effect.Environment.Cluster.NATS,
			r.Program,
		)
	}
	return nil
}

// openOffer is an offer that is on a queue. The first worker to claim it gets the lease.
type openOffer struct {
	queue         string
	reconnectedAt *time.Time // reconnectedAt is copied from the connection when the offer is published.
	claims        *nats.Subscription
	claimed       chan *lease // claimed gets the lease once a worker has claimed the offer.

	mu     sync.Mutex
	closed bool
	lease  *lease // lease is nil until a worker has claimed the offer.
}

// isOutdated reports whether an offer must be published again. That is so if it is unclaimed, and either it is on the
// wrong queue or the connection was lost meanwhile. A server that was restarted may have lost the offer.
func (o *openOffer) isOutdated(c *conn, r requirements) bool {
	unclaimed := len(o.claimed) == 0
	hasReconnected := o.reconnectedAt != c.reconnectedAt.Load()
	return unclaimed && (o.queue != r.queue() || hasReconnected)
}

// publish puts an offer on the queue for r, and listens for claims on it.
func (s *workerSearch) publish(ctx context.Context, c *conn, r requirements) (_ *openOffer, err error) {
	open := &openOffer{queue: r.queue(), reconnectedAt: c.reconnectedAt.Load(), claimed: make(chan *lease, 1)}
	if err := c.ensureQueue(ctx, open.queue); err != nil {
		return nil, err
	}
	e := s.effect
	o := offer{
		ID:             rand.Text(),
		Repo:           s.repoID(),
		ObjectFormat:   s.local.Repo.ObjectFormat(),
		Trace:          e.Trace,
		WorkspaceOwner: workspaceOf(e).Owner,
	}
	open.claims, err = respond(c, claimPrefix+o.ID, func(claimant claim) (granted, shouldReply bool) {
		newLease := func() *lease { return s.newLease(c, o, requirementsOf(e), claimant) }
		granted = open.grant(newLease, &s.leases)
		return granted, true
	})
	if err != nil {
		return nil, err
	}
	if _, err := c.js.Publish(ctx, workPrefix+open.queue, encode(o)); err != nil {
		open.close()
		return nil, jetStreamError(err)
	}
	return open, nil
}

// grant reports whether a claim gets the lease. For the first claim it creates the lease, and runs it in a goroutine
// that leases counts. A second claim means that JetStream has delivered the offer again, which it does when the lease
// has expired. So a second claim ends the lease, and is refused.
func (o *openOffer) grant(newLease func() *lease, leases *sync.WaitGroup) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.lease != nil {
		o.lease.end(errRedelivered)
	}
	if o.closed || o.lease != nil {
		return false
	}
	o.lease = newLease()
	leases.Go(func() {
		o.lease.run()
		o.close()
	})
	o.claimed <- o.lease
	return true
}

// close ends the offer's lease, if it has one, and refuses all later claims. A worker that pulls the offer later
// removes it from the queue.
func (o *openOffer) close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closed = true
	if o.lease != nil {
		o.lease.end(errClosed)
	}
	_ = o.claims.Unsubscribe() // It may be unsubscribed already.
}

func (s *workerSearch) withdraw() {
	if s.openOffer != nil {
		s.openOffer.close()
		s.openOffer = nil
	}
}
