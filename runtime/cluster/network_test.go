package cluster_test

import (
	"bytes"
	"io"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

// broker is a NATS server that can be restarted. It is reached through links that can be cut, and that record all
// traffic.
type broker struct {
	t     testing.TB
	store string

	mu      sync.Mutex
	server  *server.Server
	traffic []*bytes.Buffer // There is a buffer for each direction of each connection.
}

func newBroker(t testing.TB) *broker {
	b := &broker{t: t, store: t.TempDir()}
	b.start()
	t.Cleanup(b.stop)
	return b
}

func startServer(t testing.TB, options *server.Options) *server.Server {
	options.Host, options.Port = "127.0.0.1", server.RANDOM_PORT
	options.JetStream = true
	options.NoLog = true
	options.NoSigs = true
	s, err := server.NewServer(options)
	must(t, err)
	s.Start()
	if !s.ReadyForConnections(time.Minute) {
		t.Fatal("the server did not start")
	}
	return s
}

func (b *broker) start() {
	s := startServer(b.t, &server.Options{StoreDir: b.store})
	b.mu.Lock()
	defer b.mu.Unlock()
	b.server = s
}

func (b *broker) stop() {
	b.mu.Lock()
	s := b.server
	b.server = nil
	b.mu.Unlock()
	s.Shutdown()
	s.WaitForShutdown()
}

// allTraffic returns all the bytes that have crossed any link.
func (b *broker) allTraffic() (all []byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, one := range b.traffic {
		all = append(all, one.Bytes()...)
	}
	return all
}

// link is one machine's connection to the server. While it is cut, no bytes pass, and neither end gets an error.
type link struct {
	url string
	cut sync.RWMutex // A test locks this to cut the link, and unlocks it to restore the link.
}

func (b *broker) link() *link {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(b.t, err)
	b.t.Cleanup(func() { listener.Close() })
	l := &link{url: "nats://" + listener.Addr().String()}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go b.proxy(l, client)
		}
	}()
	return l
}

// proxy connects a client of a link to the server, if that is running.
func (b *broker) proxy(l *link, client net.Conn) {
	defer client.Close()
	b.mu.Lock()
	s := b.server
	b.mu.Unlock()
	if s == nil {
		return
	}
	serverConn, err := s.InProcessConn()
	if err != nil {
		return
	}
	go b.forward(l, client, serverConn)
	b.forward(l, serverConn, client)
}

// forward copies and records one direction of a connection. It blocks while the link is cut.
func (b *broker) forward(l *link, to io.WriteCloser, from io.Reader) {
	defer to.Close()
	recorded, buf := &bytes.Buffer{}, make([]byte, 32<<10)
	b.mu.Lock()
	b.traffic = append(b.traffic, recorded)
	b.mu.Unlock()
	for {
		n, readErr := from.Read(buf)
		l.cut.RLock()
		b.mu.Lock()
		recorded.Write(buf[:n])
		b.mu.Unlock()
		l.cut.RUnlock()
		if _, err := to.Write(buf[:n]); err != nil || readErr != nil {
			return
		}
	}
}
