package proxy

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"time"

	socks "golang.org/x/net/proxy"
)

const dialTimeout = 30 * time.Second

// A dialFunc makes the first hop of a connection: to the host itself, or to the user's proxy.
type dialFunc func(ctx context.Context, address string) (net.Conn, error)

// IsLoopback reports whether a host name or address means the machine itself.
func IsLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	if err != nil {
		return host == "localhost" || strings.HasSuffix(host, ".localhost")
	}
	return address.Unmap().IsLoopback() || address.Unmap().IsUnspecified()
}

func hostOf(u *url.URL) string { return strings.TrimSuffix(strings.ToLower(u.Hostname()), ".") }

// portOf returns a URL's port, or the default for its scheme. A scheme other than HTTP's is taken for SOCKS.
func portOf(u *url.URL) string {
	const socksPort = "1080"
	webPorts := map[string]string{"http": "80", "https": "443"}
	return cmp.Or(u.Port(), webPorts[u.Scheme], socksPort)
}

func addressOf(u *url.URL) string { return net.JoinHostPort(u.Hostname(), portOf(u)) }

// upstreamFor returns the user's proxy for a target, or nil for a direct connection.
func (c Config) upstreamFor(target *url.URL) (*url.URL, error) {
	if IsLoopback(hostOf(target)) {
		return nil, nil
	}
	return c.Upstream(target)
}

// dialerFor returns what makes the first hop to a target. It asks c.Route whether the target may be reached, unless the
// target is on the loopback. That is left to c.DialLoopback.
func (c Config) dialerFor(ctx context.Context, target *url.URL) (dialFunc, error) {
	if IsLoopback(hostOf(target)) {
		return func(ctx context.Context, _ string) (net.Conn, error) { return c.DialLoopback(ctx, portOf(target)) }, nil
	}
	route := c.Route(ctx, hostOf(target), portOf(target))
	if route == Refused {
		return nil, errRefused
	}
	upstream, err := c.upstreamFor(target)
	if err != nil {
		return nil, err
	}
	dialer := &net.Dialer{Timeout: dialTimeout}
	if route == Public && upstream == nil {
		dialer.Control = refuseLocalAddresses
	}
	return func(ctx context.Context, address string) (net.Conn, error) {
		return dialer.DialContext(ctx, "tcp", address)
	}, nil
}

// refuseLocalAddresses is a [net.Dialer.Control] function that refuses this machine's addresses and link-local ones.
// It checks the resolved address and not the name, because the owner of a name can point it at any address.
func refuseLocalAddresses(_, resolved string, _ syscall.RawConn) error {
	address, err := netip.ParseAddrPort(resolved)
	if err != nil {
		return err
	}
	ip := address.Addr().Unmap()
	if ip.IsLoopback() || ip.IsUnspecified() || ip.IsLinkLocalUnicast() || isOwnAddress(ip) {
		return fmt.Errorf("%w, because its address is the local %s", errRefused, ip)
	}
	return nil
}

// isOwnAddress reports whether one of this machine's network interfaces has an address. A server that listens on all
// interfaces can be reached there as well as on the loopback.
func isOwnAddress(ip netip.Addr) bool {
	own, _ := net.InterfaceAddrs() // If they cannot be listed, none is known.
	return slices.ContainsFunc(own, func(address net.Addr) bool {
		prefix, err := netip.ParsePrefix(address.String())
		return err == nil && prefix.Addr() == ip
	})
}

// connect opens a stream to a target, through the user's proxy if there is one. It does not use dial to reach a SOCKS
// proxy.
func (c Config) connect(ctx context.Context, target *url.URL, dial dialFunc) (net.Conn, error) {
	upstream, err := c.upstreamFor(target)
	switch {
	case err != nil:
		return nil, err
	case upstream == nil:
		return dial(ctx, addressOf(target))
	case strings.HasPrefix(upstream.Scheme, "socks5"):
		dialer, err := socks.FromURL(upstream, &net.Dialer{Timeout: dialTimeout})
		if err != nil {
			return nil, err
		}
		return dialer.(socks.ContextDialer).DialContext(ctx, "tcp", addressOf(target))
	}
	conn, err := dial(ctx, addressOf(upstream))
	if err != nil {
		return nil, fmt.Errorf("reach your proxy: %w", err)
	}
	if upstream.Scheme == "https" {
		conn = tls.Client(conn, &tls.Config{ServerName: upstream.Hostname()})
	}
	// The end of ctx interrupts the request for the tunnel, but does not close a tunnel that has been returned.
	stopWatching := context.AfterFunc(ctx, func() { conn.Close() })
	defer stopWatching()
	if err := requestTunnel(conn, addressOf(target), upstream.User); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

// requestTunnel sends a CONNECT request to the user's proxy, and reads the answer. user is nil if the proxy needs no
// log-in.
func requestTunnel(upstream net.Conn, address string, user *url.Userinfo) error {
	request := &http.Request{
		Method: http.MethodConnect,
		URL:    &url.URL{Opaque: address},
		Host:   address,
		Header: http.Header{},
	}
	if user != nil {
		password, _ := user.Password()
		credentials := base64.StdEncoding.EncodeToString([]byte(user.Username() + ":" + password))
		request.Header.Set("Proxy-Authorization", "Basic "+credentials)
	}
	if err := request.Write(upstream); err != nil {
		return err
	}
	//nolint:bodyclose // The body is the tunnel.
	response, err := http.ReadResponse(bufio.NewReader(byteReader{upstream}), request)
	if err != nil {
		return fmt.Errorf("read your proxy's answer: %w", err)
	}
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("your proxy answered %s", response.Status)
	}
	return nil
}

// A byteReader reads one byte at a time, so that a buffer on top of it takes nothing that belongs to the tunnel.
type byteReader struct{ io.Reader }

func (r byteReader) Read(p []byte) (int, error) { return r.Reader.Read(p[:min(1, len(p))]) }
