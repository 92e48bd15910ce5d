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

// These are the streams, buckets and subjects on the server. Users name them in their servers' permissions, so they
// must not change.
const (
	workStream     = "MUSTER_WORK"
	channelStream  = "MUSTER_LINES"
	blobBucket     = "muster_parcels"
	registryBucket = "muster_workers"

	workPrefix          = "muster.work."             // A queue's name follows. These subjects carry offers.
	claimPrefix         = "muster.claim."            // An offer's id follows.
	requirementsSubject = "muster.ask.need"          // A worker answers here if it meets the requirements.
	workspacePrefix     = "muster.ask.keeps."        // A workspaceKey follows.
	toWorkerPrefix      = "muster.line.worker."      // An offer's id follows.
	toCoordinatorPrefix = "muster.line.coordinator." // An offer's id follows.
)

const (
	heartbeatsPerLease = 6
	retryPause         = 200 * time.Millisecond
)

// leaseTime is how long a worker may go unheard before its work is given to another.
var leaseTime = 30 * time.Second

// heartbeat returns how often each side shows that it is alive. It is also the time limit for a request to the server.
func heartbeat() time.Duration { return leaseTime / heartbeatsPerLease }

// conn is a connection to the server that reconnects by itself.
type conn struct {
	*nats.Conn
	js            jetstream.JetStream
	tempDir       string                    // tempDir holds the blobs that are in transit.
	reconnectedAt atomic.Pointer[time.Time] // reconnectedAt is when the connection was last restored, or nil.
}

// connect connects to the cluster's server. It refuses a server that is not safe to use.
func connect(to core.Cluster, tempDir string) (*conn, error) {
	if err := cmp.Or(config.CheckCluster(to), config.CheckClusterCredentials(to)); err != nil {
		return nil, err
	}
	c := &conn{tempDir: tempDir}
	options := []nats.Option{
		nats.Name("muster"),
		nats.IgnoreDiscoveredServers(), // Only the servers that were checked above are used.
		nats.IgnoreAuthErrorAbort(),    // It goes on reconnecting even if the server refuses its credentials.
		nats.PingInterval(heartbeat()),
		nats.MaxReconnects(-1), // It never gives up.
		nats.ReconnectWait(retryPause),
		nats.ReconnectJitter(retryPause, retryPause),
		nats.ReconnectBufSize(-1), // Sending fails while disconnected, so that no message arrives late.
		nats.ReconnectHandler(func(*nats.Conn) { c.reconnectedAt.Store(new(time.Now())) }),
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
	// A server that asks for no credentials accepts a client that has some, and is open to everyone all the same.
	if !c.AuthRequired() && !to.TrustLocalUsers {
		c.Close()
		return nil, config.ErrOpenServer
	}
	c.js, err = jetstream.New(c.Conn, jetstream.WithDefaultTimeout(heartbeat()))
	return c, err
}

// credentials returns the option that logs in with a .creds file or a user's seed. It is nil if path is empty.
func credentials(path string) (nats.Option, error) {
	if path == "" {
		return nil, nil
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if bytes.Contains(content, []byte("NATS USER JWT")) {
		return nats.UserCredentials(path), nil
	}
	return nats.NkeyOptionFromSeed(path)
}

// stable reports whether the connection has been up for long enough that the workers have had time to reconnect too.
func (c *conn) stable() bool {
	reconnectedAt := c.reconnectedAt.Load()
	return c.IsConnected() && (reconnectedAt == nil || time.Since(*reconnectedAt) > heartbeat()/2)
}

// ensureQueue creates a queue and the streams that leases use. If the queue exists, it assumes that the streams do too.
// A server that was restarted may have lost them all.
func (c *conn) ensureQueue(ctx context.Context, queue string) error {
	if _, err := c.js.Consumer(ctx, workStream, queue); err == nil {
		return nil
	}
	_, workErr := c.js.CreateOrUpdateStream(ctx, jetstream.StreamConfig{
		Name:      workStream,
		Subjects:  []string{workPrefix + "*"},
		Retention: jetstream.WorkQueuePolicy,
		MaxAge:    workspaceRetention,
	})
	_, channelErr := c.js.CreateOrUpdateStream(ctx, jetstream.StreamConfig{
		Name:     channelStream,
		Subjects: []string{toWorkerPrefix + "*", toCoordinatorPrefix + "*"},
		MaxAge:   10 * time.Minute,
	})
	_, blobErr := c.js.CreateOrUpdateObjectStore(ctx, jetstream.ObjectStoreConfig{Bucket: blobBucket, TTL: 6 * time.Hour})
	if err := cmp.Or(workErr, channelErr, blobErr); err != nil {
		return jetStreamError(err)
	}
	_, err := c.js.CreateOrUpdateConsumer(
		ctx,
		workStream,
		jetstream.ConsumerConfig{
			Durable:           queue,
			FilterSubject:     workPrefix + queue,
			AckPolicy:         jetstream.AckExplicitPolicy,
			AckWait:           leaseTime, // An offer is delivered again if its lease is not renewed in this time.
			MaxAckPending:     -1,        // Any number of leases may be in progress.
			MaxWaiting:        10_000,
			InactiveThreshold: time.Hour,
		},
	)
	return jetStreamError(err)
}

// jetStreamError adds advice to an error from JetStream. It returns nil for nil.
func jetStreamError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf(
		"JetStream cannot be used (%w): start nats-server with -js, and see that this account may use it",
		err,
	)
}

// request sends a question to a subject and returns the first answer.
func request[Answer, Question any](
	ctx context.Context,
	c *conn,
	subject string,
	question Question,
) (answer Answer, err error) {
	ctx, cancel := context.WithTimeout(ctx, heartbeat())
	defer cancel()
	msg, err := c.RequestWithContext(ctx, subject, encode(question))
	if err != nil {
		return answer, err
	}
	err = json.Unmarshal(msg.Data, &answer)
	return answer, err
}

// respond answers the questions on a subject. reply returns the answer, and whether to send it.
func respond[Question, Answer any](
	c *conn,
	subject string,
	reply func(Question) (Answer, bool),
) (*nats.Subscription, error) {
	return c.Subscribe(subject, func(msg *nats.Msg) {
		var question Question
		if json.Unmarshal(msg.Data, &question) != nil {
			return
		}
		if answer, shouldReply := reply(question); shouldReply {
			_ = msg.Respond(encode(answer)) // If this fails, the request times out.
		}
	})
}

// encode marshals one of this package's types, all of which can be written as JSON.
func encode[T any](value T) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		slog.Error("encoding a message", "err", err)
	}
	return data
}

// hashName hashes some values to a name that is valid in a subject and does not reveal them.
func hashName(values ...string) string {
	return fmt.Sprintf("%.12x", sha256.Sum256(encode(values)))
}
