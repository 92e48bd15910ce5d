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
	maxOutbox = 512 << 10 // bytes that may wait to be sent before their writers do
	// Heartbeats use a pull up long before it expires. One that expires just as a letter arrives can stall the line.
	pullLetters = 32
	pullExpiry  = 10 * time.Minute
)

// Why a line ends.
var (
	errSilent = errors.New("nothing was heard for too long")
	errGap    = errors.New("the NATS server lost messages")
	errHungUp = errors.New("it was given up")
	errClosed = errors.New("the lease is over")
)

// line carries frames both ways for one lease, in order and once each, or else
// ends. JetStream stores them, so a lost connection or a restart only delays them.
type line struct {
	conn    *conn
	in, out string // subjects
	ctx     context.Context
	end     context.CancelCauseFunc
	calls

	silence  atomic.Int32 // in beats
	received int          // letters
	wake     chan struct{}

	mu     sync.Mutex
	room   *sync.Cond
	outbox []frame
	weight int
}

// letter is the frames that had gathered when it was sent. One with none is a heartbeat.
type letter struct {
	N      int     `json:"n"`
	Frames []frame `json:"frames,omitempty"`
	Bulk   *parcel `json:"bulk,omitempty"` // the whole letter, if it is too large for a message
	HangUp bool    `json:"hang_up,omitempty"`
}

// newLine returns a line that takes frames at once, and moves them when it is run.
func newLine(c *conn, in, out string) *line {
	l := &line{conn: c, in: in, out: out, calls: newCalls(), wake: make(chan struct{}, 1)}
	l.ctx, l.end = context.WithCancelCause(context.Background())
	l.room = sync.NewCond(&l.mu)
	return l
}

// lost says why the line has ended, if it has.
func (l *line) lost() error { return context.Cause(l.ctx) }

// run calls onBeat until the line ends, and returns once the calls that it was serving have.
func (l *line) run(onBeat func()) {
	go l.transmit()
	go l.listen()
	for wait.For(l.ctx, beat()) == nil {
		if l.silence.Add(1) > beatsPerLease {
			l.end(errSilent)
			break
		}
		onBeat()
		l.nudge()
	}
	l.room.L.Lock()
	l.room.Broadcast()
	l.room.L.Unlock()
	if !errors.Is(l.lost(), errHungUp) {
		_ = l.conn.Publish(l.out, encode(letter{HangUp: true})) // silence says the same, later
	}
	l.awaitServed()
}

func (l *line) send(f frame) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.weight > maxOutbox && l.lost() == nil {
		l.room.Wait()
	}
	if l.lost() == nil {
		l.outbox, l.weight = append(l.outbox, f), l.weight+len(f.Body)
		l.nudge()
	}
}

func (l *line) nudge() {
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

func (l *line) transmit() {
	for n := 1; ; n++ {
		select {
		case <-l.ctx.Done():
			return
		case <-l.wake:
		}
		l.mu.Lock()
		frames := l.outbox
		l.outbox, l.weight = nil, 0
		l.room.Broadcast()
		l.mu.Unlock()
		if err := l.post(letter{N: n, Frames: frames}); err != nil {
			l.end(err)
		}
	}
}

// post returns once the server has a letter. It may then have it twice.
func (l *line) post(next letter) error {
	data := encode(next)
	if size := int64(len(data)); size > l.conn.MaxPayload() {
		bulk, err := l.conn.store(l.ctx, bytes.NewReader(data), size)
		if err != nil {
			return err
		}
		data = encode(letter{N: next.N, Bulk: &bulk})
	}
	for {
		if _, err := l.conn.js.Publish(l.ctx, l.out, data); err == nil || wait.For(l.ctx, retryPause) != nil {
			return l.lost()
		}
	}
}

func (l *line) listen() {
	for {
		consumer, err := l.conn.js.OrderedConsumer(l.ctx, lineStream,
			jetstream.OrderedConsumerConfig{FilterSubjects: []string{l.in}, InactiveThreshold: leaseTime})
		var consuming jetstream.ConsumeContext
		if err == nil {
			consuming, err = consumer.Consume(func(msg jetstream.Msg) {
				if err := l.receive(msg.Data()); err != nil {
					l.end(err)
				}
			}, jetstream.PullMaxMessages(pullLetters), jetstream.PullExpiry(pullExpiry), jetstream.PullHeartbeat(max(beat()/2, time.Second)))
		}
		if err == nil {
			context.AfterFunc(l.ctx, consuming.Stop)
			return
		}
		if wait.For(l.ctx, retryPause) != nil {
			return
		}
	}
}

func (l *line) receive(data []byte) error {
	var next letter
	switch err := json.Unmarshal(data, &next); {
	case err != nil:
		return err
	case next.HangUp:
		return errHungUp
	case next.N <= l.received:
		return nil
	case next.N > l.received+1:
		return errGap
	}
	l.received++
	l.silence.Store(0)
	if next.Bulk != nil {
		if err := l.conn.unpack(
			l.ctx,
			*next.Bulk,
			func(r io.Reader) error { return json.NewDecoder(r).Decode(&next) },
		); err != nil {
			return err
		}
	}
	for _, f := range next.Frames {
		if err := l.take(f); err != nil {
			return err
		}
	}
	return nil
}
