package cluster

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/muster/muster/runtime/internal/wait"
)

const (
	maxOutbox = 512 << 10 // Senders block while more than this many bytes wait to be sent.
	// The receiver asks JetStream for pullPackets packets at a time. If that request expires just as a packet arrives,
	// the channel can stall. With these values, heartbeats use up each request long before it expires.
	pullPackets = 32
	pullExpiry  = 10 * time.Minute
)

// These are the reasons why a channel ends.
var (
	errTimedOut    = errors.New("nothing was heard for too long")
	errGap         = errors.New("the NATS server lost messages")
	errEndedByPeer = errors.New("the other side ended it")
	errClosed      = errors.New("the lease is over")
)

// channel carries frames in both directions for one lease. It delivers each frame once and in order, or else it ends.
// JetStream stores the frames, so a lost connection or a restart of the server only delays them.
type channel struct {
	conn *conn
	// in and out are the NATS subjects on which the channel receives and sends.
	in, out string
	ctx     context.Context
	end     context.CancelCauseFunc
	calls

	// missedHeartbeats counts the heartbeat intervals since the last packet arrived.
	missedHeartbeats atomic.Int32
	// lastReceived is the number of the last packet that arrived.
	lastReceived int
	// wake tells sendLoop to send a packet, even if the outbox is empty.
	wake chan struct{}

	mu          sync.Mutex
	hasRoom     *sync.Cond // hasRoom is signalled when the outbox is emptied, and when the channel ends.
	outbox      []frame
	outboxBytes int
}

// packet holds the frames that were waiting when it was sent. A packet that has only its number is a heartbeat.
type packet struct {
	N      int     `json:"n"` // N numbers the packets of one direction, from 1.
	Frames []frame `json:"frames,omitempty"`
	// Bulk refers to the whole packet in the object store, if the packet is too large for a NATS message.
	Bulk *blob `json:"bulk,omitempty"`
	End  bool  `json:"hang_up,omitempty"` // End says that the sender has ended the channel.
}

// newChannel returns a channel that accepts frames at once. It starts to send and receive them when run is called.
func newChannel(c *conn, in, out string) *channel {
	ch := &channel{conn: c, in: in, out: out, calls: newCalls(), wake: make(chan struct{}, 1)}
	ch.ctx, ch.end = context.WithCancelCause(context.Background())
	ch.hasRoom = sync.NewCond(&ch.mu)
	return ch
}

// err returns why the channel has ended, or nil while it is open.
func (ch *channel) err() error { return context.Cause(ch.ctx) }

// run sends and receives until the channel ends, and calls onHeartbeat at each heartbeat. It returns once all its
// handlers have returned.
func (ch *channel) run(onHeartbeat func()) {
	go ch.sendLoop()
	go ch.startReceiving()
	for wait.For(ch.ctx, heartbeat()) == nil {
		if ch.missedHeartbeats.Add(1) > heartbeatsPerLease {
			ch.end(errTimedOut)
			break
		}
		onHeartbeat()
		ch.wakeSender()
	}
	ch.mu.Lock()
	ch.hasRoom.Broadcast() // Blocked senders must see that the channel has ended.
	ch.mu.Unlock()
	if !errors.Is(ch.err(), errEndedByPeer) {
		_ = ch.conn.Publish(ch.out, encode(packet{End: true})) // If this is lost, the other side times out.
	}
	ch.awaitHandlers()
}

// send queues a frame. It blocks while the outbox is full, and drops the frame if the channel has ended.
func (ch *channel) send(f frame) {
	ch.mu.Lock()
	defer ch.mu.Unlock()
	for ch.outboxBytes > maxOutbox && ch.err() == nil {
		ch.hasRoom.Wait()
	}
	if ch.err() == nil {
		ch.outbox = append(ch.outbox, f)
		ch.outboxBytes += len(f.Body)
		ch.wakeSender()
	}
}

func (ch *channel) wakeSender() {
	select {
	case ch.wake <- struct{}{}:
	default:
	}
}

func (ch *channel) sendLoop() {
	for n := 1; ; n++ {
		select {
		case <-ch.ctx.Done():
			return
		case <-ch.wake:
		}
		ch.mu.Lock()
		frames := ch.outbox
		ch.outbox, ch.outboxBytes = nil, 0
		ch.hasRoom.Broadcast()
		ch.mu.Unlock()
		if err := ch.publish(packet{N: n, Frames: frames}); err != nil {
			ch.end(err)
		}
	}
}

// publish sends a packet, and retries until the server has stored it or the channel ends. The server may store it
// twice, so the receiver drops duplicates.
func (ch *channel) publish(p packet) error {
	data := encode(p)
	if size := int64(len(data)); size > ch.conn.MaxPayload() {
		bulk, err := ch.conn.putObject(ch.ctx, bytes.NewReader(data), size)
		if err != nil {
			return err
		}
		data = encode(packet{N: p.N, Bulk: &bulk})
	}
	for {
		if _, err := ch.conn.js.Publish(ch.ctx, ch.out, data); err == nil {
			return ch.err()
		}
		if wait.For(ch.ctx, retryPause) != nil {
			return ch.err()
		}
	}
}

// startReceiving subscribes to the other side's packets. It retries until that succeeds or the channel ends.
func (ch *channel) startReceiving() {
	for {
		consuming, err := ch.consume()
		if err == nil {
			context.AfterFunc(ch.ctx, consuming.Stop)
			return
		}
		if wait.For(ch.ctx, retryPause) != nil {
			return
		}
	}
}

// consume has JetStream pass each packet from the other side to receive.
func (ch *channel) consume() (jetstream.ConsumeContext, error) {
	consumer, err := ch.conn.js.OrderedConsumer(ch.ctx, channelStream,
		jetstream.OrderedConsumerConfig{FilterSubjects: []string{ch.in}, InactiveThreshold: leaseTime})
	if err != nil {
		return nil, err
	}
	handle := func(msg jetstream.Msg) {
		if err := ch.receive(msg.Data()); err != nil {
			ch.end(err)
		}
	}
	return consumer.Consume(handle, jetstream.PullMaxMessages(pullPackets), jetstream.PullExpiry(pullExpiry),
		jetstream.PullHeartbeat(max(heartbeat()/2, time.Second)))
}

// receive handles one packet. An error ends the channel.
func (ch *channel) receive(data []byte) error {
	var p packet
	err := json.Unmarshal(data, &p)
	switch {
	case err != nil:
		return err
	case p.End:
		return errEndedByPeer
	case p.N <= ch.lastReceived: // The packet is a duplicate.
		return nil
	case p.N > ch.lastReceived+1:
		return errGap
	}
	ch.lastReceived++
	ch.missedHeartbeats.Store(0)
	if p.Bulk != nil {
		decode := func(r io.Reader) error { return json.NewDecoder(r).Decode(&p) }
		if err := ch.conn.readBlob(ch.ctx, *p.Bulk, decode); err != nil {
			return err
		}
	}
	for _, f := range p.Frames {
		if err := ch.handleFrame(f); err != nil {
			return err
		}
	}
	return nil
}
