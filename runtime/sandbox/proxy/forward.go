package proxy

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"time"
)

// Forward joins each connection that a listener accepts to one that dial makes, until ctx ends.
// It then closes the listener and every connection.
func Forward(ctx context.Context, listener net.Listener, dial func() (net.Conn, error)) {
	stopWatching := context.AfterFunc(ctx, func() { listener.Close() })
	defer stopWatching()
	for {
		client, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			time.Sleep(50 * time.Millisecond) // The process may be out of descriptors for a moment.
			continue
		}
		go func() {
			defer client.Close()
			remote, err := dial()
			if err != nil {
				return
			}
			defer remote.Close()
			relay(ctx, client, remote)
		}()
	}
}

// relay copies in both directions until both have ended, or ctx has.
func relay(ctx context.Context, a, b net.Conn) {
	closeBoth := func() {
		a.Close()
		b.Close()
	}
	stopWatching := context.AfterFunc(ctx, closeBoth)
	defer stopWatching()
	copyOneWay := func(to, from net.Conn) {
		_, err := io.Copy(to, from)
		halfCloser, canHalfClose := to.(interface{ CloseWrite() error })
		if err != nil || !canHalfClose {
			closeBoth()
			return
		}
		_ = halfCloser.CloseWrite() // If it fails, the other direction fails too.
	}
	var copying sync.WaitGroup
	copying.Go(func() { copyOneWay(a, b) })
	copyOneWay(b, a)
	copying.Wait()
}
