package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/internal/wait"
)

// rosterTime is how long a worker stays listed after it was last seen.
const rosterTime = time.Hour

// Member is a worker, as it last described itself. The list is for people: no work is routed by it.
type Member struct {
	Name      string    `json:"name"`
	Providers []string  `json:"providers"`
	Slots     int       `json:"slots"`
	Used      int       `json:"used"`
	LastSeen  time.Time `json:"last_seen,omitzero"`
}

// Members lists the pool, by name.
func Members(ctx context.Context, of core.Cluster) ([]Member, error) {
	c, err := connect(of, "")
	if err != nil {
		return nil, err
	}
	defer c.Close()
	ctx, cancel := context.WithTimeout(ctx, beat())
	defer cancel()
	roster, err := c.js.KeyValue(ctx, rosterBucket)
	if errors.Is(err, jetstream.ErrBucketNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, refused(err)
	}
	entries, err := roster.WatchAll(ctx, jetstream.IgnoreDeletes())
	if err != nil {
		return nil, refused(err)
	}
	var members []Member
	for entry := range entries.Updates() {
		if entry == nil {
			break // there are no more
		}
		if m := (Member{LastSeen: entry.Created()}); json.Unmarshal(entry.Value(), &m) == nil {
			members = append(members, m)
		}
	}
	slices.SortFunc(members, func(a, b Member) int { return cmp.Compare(a.Name, b.Name) })
	return members, refused(ctx.Err())
}

func (w *lender) member() Member {
	return Member{Name: w.Name, Providers: append([]string{}, w.providers()...), Slots: w.Slots, Used: len(w.slots)}
}

// rosterKey is the same when a worker is started again, so that it is listed once.
func (w *lender) rosterKey() string {
	host, _ := os.Hostname() // without one, the folder must do
	return token(host, w.Dir)
}

// enrol lists the worker, and makes the list if the server has none.
func (w *lender) enrol() (err error) {
	roster, err := w.conn.js.CreateKeyValue(w.ctx, jetstream.KeyValueConfig{Bucket: rosterBucket, TTL: rosterTime})
	if errors.Is(err, jetstream.ErrBucketExists) {
		roster, err = w.conn.js.KeyValue(w.ctx, rosterBucket)
	}
	if err != nil {
		return refused(err)
	}
	w.roster = roster
	return refused(w.sign())
}

func (w *lender) sign() error {
	_, err := w.roster.Put(w.ctx, w.rosterKey(), encode(w.member()))
	return err
}

// touch has the worker's entry written soon.
func (w *lender) touch() {
	select {
	case w.changed <- struct{}{}:
	default:
	}
}

// attend keeps the worker listed until it is to leave.
func (w *lender) attend() {
	for failing := false; wait.For(w.ctx, retryPause) == nil; {
		select {
		case <-w.ctx.Done():
			continue
		case <-w.changed:
		case <-time.After(beat()):
		}
		err := w.sign()
		if err != nil {
			err = w.enrol()
		}
		switch {
		case err != nil && !failing && w.ctx.Err() == nil:
			slog.Warn("out of reach of the NATS server; still trying", "url", w.Cluster.NATS)
		case err == nil && failing:
			slog.Info("back in the pool")
		}
		failing = err != nil
	}
	_ = w.roster.Delete(context.Background(), w.rosterKey()) // or else it expires
}
