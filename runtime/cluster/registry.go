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

// registryTTL is how long a worker stays listed after it was last seen.
const registryTTL = time.Hour

// Member is a worker, as it last described itself. The list of members is only shown to people, and is not used to
// route work.
type Member struct {
	Name      string    `json:"name"`
	Providers []string  `json:"providers"`
	Slots     int       `json:"slots"`
	Used      int       `json:"used"` // Used is how many of the slots are in use.
	DiskFull  bool      `json:"disk_full,omitempty"`
	LastSeen  time.Time `json:"last_seen,omitzero"`
}

// Members lists the workers of the pool, sorted by name.
func Members(ctx context.Context, cluster core.Cluster) ([]Member, error) {
	c, err := connect(cluster, "") // No blob is transferred, so no temporary folder is needed.
	if err != nil {
		return nil, err
	}
	defer c.Close()
	ctx, cancel := context.WithTimeout(ctx, heartbeat())
	defer cancel()
	registry, err := c.js.KeyValue(ctx, registryBucket)
	if errors.Is(err, jetstream.ErrBucketNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, jetStreamError(err)
	}
	entries, err := registry.WatchAll(ctx, jetstream.IgnoreDeletes())
	if err != nil {
		return nil, jetStreamError(err)
	}
	var members []Member
	for entry := range entries.Updates() {
		if entry == nil {
			break // A nil entry marks the end of the list.
		}
		m := Member{LastSeen: entry.Created()}
		if json.Unmarshal(entry.Value(), &m) == nil {
			members = append(members, m)
		}
	}
	slices.SortFunc(members, func(a, b Member) int { return cmp.Compare(a.Name, b.Name) })
	return members, jetStreamError(ctx.Err())
}

func (w *workerNode) member() Member {
	return Member{
		Name:      w.Name,
		Providers: append([]string{}, w.providers()...), // JSON would write a nil slice as null.
		Slots:     w.Slots,
		Used:      len(w.slots),
		DiskFull:  w.diskFull.Load(),
	}
}

// registryKey stays the same when a worker is restarted, so that the worker is listed only once.
func (w *workerNode) registryKey() string {
	host, _ := os.Hostname() // If there is no host name, the folder alone is used.
	return hashName(host, w.Dir)
}

// register lists the worker. It creates the registry if the server has none.
func (w *workerNode) register() (err error) {
	registry, err := w.conn.js.CreateKeyValue(w.ctx, jetstream.KeyValueConfig{Bucket: registryBucket, TTL: registryTTL})
	if errors.Is(err, jetstream.ErrBucketExists) {
		registry, err = w.conn.js.KeyValue(w.ctx, registryBucket)
	}
	if err != nil {
		return jetStreamError(err)
	}
	w.registry = registry
	return jetStreamError(w.writeEntry())
}

func (w *workerNode) writeEntry() error {
	_, err := w.registry.Put(w.ctx, w.registryKey(), encode(w.member()))
	return err
}

// markChanged asks for the worker's entry in the registry to be written again soon.
func (w *workerNode) markChanged() {
	select {
	case w.changed <- struct{}{}:
	default:
	}
}

// stayRegistered keeps the worker listed until it shuts down. While the disk is full, it also checks whether there is
// room again.
func (w *workerNode) stayRegistered() {
	failing := false
	// The pause limits how often the entry is written when it changes quickly.
	for wait.For(w.ctx, retryPause) == nil {
		select {
		case <-w.ctx.Done():
			continue // The loop's condition now ends the loop.
		case <-w.changed:
		case <-time.After(heartbeat()):
		}
		if w.diskFull.Load() {
			w.checkDisk()
		}
		err := w.writeEntry()
		if err != nil {
			err = w.register() // A server that was restarted may have lost the registry.
		}
		switch {
		case err != nil && !failing && w.ctx.Err() == nil:
			slog.Warn("out of reach of the NATS server; still trying", "url", w.Cluster.NATS)
		case err == nil && failing:
			slog.Info("back in the pool")
		}
		failing = err != nil
	}
	_ = w.registry.Delete(context.Background(), w.registryKey()) // If this fails, the entry expires later.
}
