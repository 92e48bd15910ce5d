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

// leasesUnserved is how many lease times a turn waits while no worker could take it.
const leasesUnserved = 4

var (
	errNoKeeper    = errors.New("no worker has the workspace")
	errRedelivered = errors.New("it was not renewed in time")
)

// search is the wait for a worker.
type search struct {
	*Dispatcher
	effect core.Effect
	tender *tender // on a queue now
	said   string  // in the pane
}

// find waits until a worker has claimed an effect. It waits for a slot without
// limit, since all work ends, but not for a worker that the pool lacks.
func (d *Dispatcher) find(ctx context.Context, e core.Effect) (*lease, error) {
	s := &search{Dispatcher: d, effect: e}
	defer s.withdraw()
	for served := time.Now(); ctx.Err() == nil; {
		next := time.After(beat())
		err := s.advertise(ctx)
		var claimed <-chan *lease
		if s.tender != nil {
			claimed = s.tender.claimed
		}
		switch {
		case err == nil || len(claimed) > 0:
			served = time.Now()
		case e.Job != nil || ctx.Err() != nil:
			return nil, err
		case time.Since(served) > leasesUnserved*leaseTime:
			return nil, err
		default:
			s.say("Waiting for a worker: " + err.Error() + ".")
		}
		select {
		case l := <-claimed:
			s.tender = nil
			return l, nil
		case <-ctx.Done():
		case <-next:
			if err == nil {
				s.say("Waiting for a free slot in the pool.")
			}
		}
	}
	return nil, ctx.Err()
}

func (s *search) say(words string) {
	if words != s.said {
		s.said = words
		s.notice(s.effect, words)
	}
}

// advertise sees to it that the effect is on the right queue, and that some worker serves that.
func (s *search) advertise(ctx context.Context) error {
	c, err := s.connect(s.effect.Environment.Cluster)
	if err != nil {
		return err
	}
	n := needOf(s.effect)
	if place := placeOf(s.effect); place.Kept {
		n.Worker, _ = ask[string](ctx, c, keepsPrefix+mark(place), n) // with no answer, any worker will do
		if n.Worker == "" && s.effect.Job != nil {
			return errNoKeeper
		}
	}
	// A server that was restarted may have lost the offer.
	if t := s.tender; t == nil || (len(t.claimed) == 0 && (t.queue != n.queue() || t.mended != c.mended.Load())) {
		s.withdraw()
		s.tender, err = s.publish(ctx, c, n)
		if err != nil {
			return err
		}
	}
	if _, err := ask[none](ctx, c, needSubject, n); err != nil {
		return fmt.Errorf(
			"no worker has the provider %s. Run `muster worker --nats %s`, of this version, on a machine that has %s; "+
				"`muster workers` lists the pool",
			n.Provider,
			s.effect.Environment.Cluster.NATS,
			n.Program,
		)
	}
	return nil
}

// tender is an offer that is on a queue. The first worker to claim it has the lease.
type tender struct {
	queue   string
	mended  *time.Time
	claims  *nats.Subscription
	claimed chan *lease

	mu     sync.Mutex
	closed bool
	lease  *lease
}

func (s *search) publish(ctx context.Context, c *conn, n need) (_ *tender, err error) {
	t := &tender{queue: n.queue(), mended: c.mended.Load(), claimed: make(chan *lease, 1)}
	if err := c.furnish(ctx, t.queue); err != nil {
		return nil, err
	}
	e := s.effect
	o := offer{
		ID:     rand.Text(),
		Repo:   s.repoID(),
		Format: s.local.Repo.ObjectFormat(),
		Trace:  e.Trace,
		Owner:  placeOf(e).Owner,
	}
	t.claims, err = answer(c, claimPrefix+o.ID, func(by claim) (bool, bool) {
		return t.grant(func() *lease { return s.newLease(c, o, needOf(e), by) }, &s.leases), true
	})
	if err != nil {
		return nil, err
	}
	if _, err := c.js.Publish(ctx, workPrefix+t.queue, encode(o)); err != nil {
		t.close()
		return nil, refused(err)
	}
	return t, nil
}

// grant answers a claim. A second one means that JetStream has delivered the offer again, so the lease has run out.
func (t *tender) grant(newLease func() *lease, running *sync.WaitGroup) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.lease != nil {
		t.lease.end(errRedelivered)
	}
	if t.closed || t.lease != nil {
		return false
	}
	t.lease = newLease()
	running.Go(func() {
		t.lease.run()
		t.close()
	})
	t.claimed <- t.lease
	return true
}

// close refuses all claims from now on. Whoever pulls the offer then takes it off the queue.
func (t *tender) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.closed = true
	if t.lease != nil {
		t.lease.end(errClosed)
	}
	_ = t.claims.Unsubscribe() // it may be gone already
}

func (s *search) withdraw() {
	if s.tender != nil {
		s.tender.close()
		s.tender = nil
	}
}
