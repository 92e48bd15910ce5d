package cluster

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/muster/muster/runtime/config"
	"github.com/muster/muster/runtime/core"
)

// What muster keeps on the server. The permissions in docs/workers.md name them all.
const (
	workStream   = "MUSTER_WORK"
	lineStream   = "MUSTER_LINES"
	parcelBucket = "muster_parcels"
	rosterBucket = "muster_workers"

	workPrefix    = "muster.work."  // and a queue: an offer
	claimPrefix   = "muster.claim." // and an offer's id
	needSubject   = "muster.ask.need"
	keepsPrefix   = "muster.ask.keeps." // and a workspace's mark
	toWorker      = "muster.line.worker."
	toCoordinator = "muster.line.coordinator."
)

const (
	beatsPerLease = 6
	retryPause    = 200 * time.Millisecond
)

// leaseTime is how long a worker may go unheard before its work is given to another.
var leaseTime = 30 * time.Second

// beat is how often each side shows that it is there, and how long it waits for the server.
func beat() time.Duration { return leaseTime / beatsPerLease }

// conn is a connection to the server, which mends itself.
type conn struct {
	*nats.Conn
	js     jetstream.JetStream
	spool  string                    // a folder for parcels on their way
	mended atomic.Pointer[time.Time] // when it last came back
}

func connect(to core.Cluster, spool string) (*conn, error) {
	if err := config.CheckCluster(to); err != nil {
		return nil, err
	}
	c := &conn{spool: spool}
	options := []nats.Option{
		nats.Name("muster"), nats.IgnoreDiscoveredServers(), nats.IgnoreAuthErrorAbort(), nats.PingInterval(beat()),
		nats.MaxReconnects(-1), nats.ReconnectWait(retryPause), nats.ReconnectJitter(retryPause, retryPause),
		nats.ReconnectBufSize(-1), // what is sent without a connection fails, so that it cannot arrive late
		nats.ReconnectHandler(func(*nats.Conn) { c.mended.Store(new(time.Now())) }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { slog.Error("from NATS", "err", err) }),
	}
	if to.CA != "" {
		options = append(options, nats.RootCAs(to.CA))
	}
	identity, err := credentials(to.Credentials)
	if err != nil {
		return nil, core.Invalidf("the credentials file %s is not a NATS .creds file or user seed: %v", to.Credentials, err)
	}
	c.Conn, err = nats.Connect(to.NATS, append(options, identity)...)
	if err != nil {
		return nil, fmt.Errorf("cannot use the NATS server at %s: %w", to.NATS, err)
	}
	c.js, err = jetstream.New(c.Conn, jetstream.WithDefaultTimeout(beat()))
	return c, err
}

func credentials(path string) (nats.Option, error) {
	if path == "" {
		return nil, nil
	}
	content, err := os.ReadFile(path)
	if err != nil || bytes.Contains(content, []byte("NATS USER JWT")) {
		return nats.UserCredentials(path), err
	}
	return nats.NkeyOptionFromSeed(path)
}

// settled reports whether the connection is up, and has been for long enough that the workers' are too.
func (c *conn) settled() bool {
	mended := c.mended.Load()
	return c.IsConnected() && (mended == nil || time.Since(*mended) > beat()/2)
}

// furnish makes what a queue needs on the server, which may have lost it.
func (c *conn) furnish(ctx context.Context, queue string) error {
	if _, err := c.js.Consumer(ctx, workStream, queue); err == nil {
		return nil
	}
	_, work := c.js.CreateOrUpdateStream(
		ctx,
		jetstream.StreamConfig{Name: workStream, Subjects: []string{workPrefix + "*"},
			Retention: jetstream.WorkQueuePolicy, MaxAge: keepWorkspaces},
	)
	_, lines := c.js.CreateOrUpdateStream(
		ctx,
		jetstream.StreamConfig{Name: lineStream, Subjects: []string{toWorker + "*", toCoordinator + "*"},
			MaxAge: 10 * time.Minute},
	)
	_, parcels := c.js.CreateOrUpdateObjectStore(
		ctx,
		jetstream.ObjectStoreConfig{Bucket: parcelBucket, TTL: 6 * time.Hour},
	)
	if err := cmp.Or(work, lines, parcels); err != nil {
		return refused(err)
	}
	_, err := c.js.CreateOrUpdateConsumer(
		ctx,
		workStream,
		jetstream.ConsumerConfig{
			Durable:           queue,
			FilterSubject:     workPrefix + queue,
			AckPolicy:         jetstream.AckExplicitPolicy,
			AckWait:           leaseTime,
			MaxAckPending:     -1,
			MaxWaiting:        10_000,
			InactiveThreshold: time.Hour,
		},
	)
	return refused(err)
}

// refused says what to look at when JetStream does not do as it is asked.
func refused(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf(
		"JetStream cannot be used (%w): start nats-server with -js, and see that this account may use it",
		err,
	)
}

// ask puts a question to whoever listens on a subject, and returns the first answer.
func ask[Answer, Question any](
	ctx context.Context,
	c *conn,
	subject string,
	question Question,
) (answer Answer, err error) {
	ctx, cancel := context.WithTimeout(ctx, beat())
	defer cancel()
	msg, err := c.RequestWithContext(ctx, subject, encode(question))
	if err != nil {
		return answer, err
	}
	err = json.Unmarshal(msg.Data, &answer)
	return answer, err
}

// answer replies to the questions on a subject, and is silent where reply says false.
func answer[Question, Answer any](
	c *conn,
	subject string,
	reply func(Question) (Answer, bool),
) (*nats.Subscription, error) {
	return c.Subscribe(subject, func(msg *nats.Msg) {
		var question Question
		if json.Unmarshal(msg.Data, &question) != nil {
			return
		}
		if answer, ok := reply(question); ok {
			_ = msg.Respond(encode(answer)) // whoever asked stops waiting by itself
		}
	})
}

// encode is for this package's own types, all of which JSON can hold.
func encode[T any](value T) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		slog.Error("encoding a message", "err", err)
	}
	return data
}

// token is a name for some values that is fit for a subject, and gives none of them away.
func token(values ...string) string {
	return fmt.Sprintf("%.12x", sha256.Sum256(encode(values)))
}
