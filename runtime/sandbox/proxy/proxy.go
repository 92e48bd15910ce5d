// Package proxy carries a sandbox's traffic to the outside: an HTTP proxy that asks about each host,
// and forwarders for single ports.
package proxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"time"
)

// A Route says how a connection to a host is made.
type Route int

// The routes.
const (
	// Refused allows no connection.
	Refused Route = iota
	// Public allows a connection unless the name resolves to this machine or to a link-local address. If the user
	// has a proxy, that proxy resolves the name, and the address is not checked.
	Public
	// Anywhere allows a connection to whatever address the name has.
	Anywhere
)

// Config says where a proxy lets connections go. All of its fields are required.
type Config struct {
	// Route decides about a host. It may block until a person answers.
	Route func(ctx context.Context, host, port string) Route
	// Upstream returns the user's own proxy for a URL, or nil for a direct connection.
	Upstream func(*url.URL) (*url.URL, error)
	// DialLoopback connects to the sandbox's own loopback, for clients that ignore NO_PROXY.
	DialLoopback func(ctx context.Context, port string) (net.Conn, error)
}

// errRefused is the failure of a connection that the sandbox does not allow.
var errRefused = errors.New("muster's sandbox does not allow this host")

// dialKey is the context key under which a plain HTTP request carries its dialFunc to the transport.
type dialKey struct{}

// Serve answers CONNECT and plain HTTP requests until ctx ends. It then closes the listener and every connection.
func Serve(ctx context.Context, listener net.Listener, c Config) {
	transport := &http.Transport{
		Proxy: func(r *http.Request) (*url.URL, error) { return c.upstreamFor(r.URL) },
		DialContext: func(ctx context.Context, _, address string) (net.Conn, error) {
			dial := ctx.Value(dialKey{}).(dialFunc)
			return dial(ctx, address)
		},
		DisableCompression:  true,
		MaxIdleConnsPerHost: 16,
		IdleConnTimeout:     time.Minute,
	}
	defer transport.CloseIdleConnections()
	silent := log.New(io.Discard, "", 0)
	plain := &httputil.ReverseProxy{
		// Clearing Host makes the Host header come from the URL, whose host is the one that was allowed.
		Rewrite:       func(r *httputil.ProxyRequest) { r.Out.Host = "" },
		Transport:     transport,
		FlushInterval: -1, // Each write is passed on at once.
		ErrorHandler:  func(w http.ResponseWriter, r *http.Request, err error) { writeError(w, r.URL.Host, err) },
		ErrorLog:      silent,
	}
	server := &http.Server{
		Handler:     handler{Config: c, plain: plain, lifetime: ctx},
		BaseContext: func(net.Listener) context.Context { return ctx },
		ErrorLog:    silent,
	}
	stopWatching := context.AfterFunc(ctx, func() { server.Close() })
	defer stopWatching()
	_ = server.Serve(listener) // It returns when the server is closed.
}

type handler struct {
	Config
	plain    *httputil.ReverseProxy // It forwards the requests other than CONNECT.
	lifetime context.Context        // Tunnels are closed when it ends.
}

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	target := *r.URL
	if r.Method == http.MethodConnect {
		target.Scheme = "https" // CONNECT names no scheme, and one is needed to choose the user's proxy.
	}
	if target.Hostname() == "" {
		http.Error(w, "This is muster's proxy. Give it a whole URL.", http.StatusBadRequest)
		return
	}
	dial, err := h.dialerFor(r.Context(), &target)
	switch {
	case err != nil:
		writeError(w, target.Host, err)
	case r.Method == http.MethodConnect:
		h.tunnel(w, r, &target, dial)
	default:
		ctx := context.WithValue(r.Context(), dialKey{}, dial)
		h.plain.ServeHTTP(w, r.WithContext(ctx))
	}
}

// tunnel answers a CONNECT request, and then relays bytes between the client and the target.
func (h handler) tunnel(w http.ResponseWriter, r *http.Request, target *url.URL, dial dialFunc) {
	remote, err := h.connect(r.Context(), target, dial)
	if err != nil {
		writeError(w, target.Host, err)
		return
	}
	defer remote.Close()
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer client.Close()
	_, err = io.WriteString(client, "HTTP/1.1 200 Connection established\r\n\r\n")
	if err != nil {
		return
	}
	// A client may start to talk before it has the answer, so what is already buffered goes first.
	_, err = io.CopyN(remote, buffered, int64(buffered.Reader.Buffered()))
	if err != nil {
		return
	}
	relay(h.lifetime, client, remote)
}

func writeError(w http.ResponseWriter, host string, err error) {
	status := http.StatusBadGateway
	if errors.Is(err, errRefused) {
		status = http.StatusForbidden
	}
	http.Error(w, fmt.Sprintf("%s: %v", host, err), status)
}
