package sandbox

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/muster/muster/runtime/proc"
	"github.com/muster/muster/runtime/sandbox/proxy"
)

// This file connects a sandboxed process to the network. Other hosts are reached through a proxy. Services on this
// machine are forwarded into the workspace's loopback, and the ports of a Try process are forwarded out of it.

var (
	loopback4 = netip.AddrFrom4([4]byte{127, 0, 0, 1})
	loopback6 = netip.IPv6Loopback()
)

// connect gives the process its proxy and its forwarded ports, and returns the variables that name the proxy.
// It is called with the sandbox's lock held.
func (p *Process) connect() (env []string, err error) {
	ctx, cancel := context.WithCancel(context.Background())
	p.stopNetwork = cancel
	policy, request := p.policy, p.policy.request
	if !policy.Support.hasProxy() {
		return nil, nil
	}
	var listener net.Listener
	if p.shared == nil {
		listener, err = net.Listen("tcp", "127.0.0.1:0")
	} else {
		for _, service := range policy.Services {
			p.shared.openService(service, policy.sandbox.hasIsolatedProcess)
		}
		if request.Kind != Agent { // Refused ports are reported only for a command that fails.
			p.refusalLog = p.shared.LogRefusals()
		}
		listener, err = p.shared.Listen(netip.AddrPortFrom(loopback4, 0))
	}
	if err != nil {
		return nil, err
	}
	address := listener.Addr().(*net.TCPAddr)
	if policy.Support.Mechanism == proc.Landlock {
		p.guard = p.newGuard(address.Port)
	}
	go proxy.Serve(ctx, listener, proxy.Config{
		Route:        p.route,
		Upstream:     upstreamProxy(parseEnvironment(request.Env)).ProxyFunc(),
		DialLoopback: p.dialLoopback,
	})
	if request.Kind == Try && p.shared != nil {
		go p.publishPorts(ctx, p.shared.ListeningPorts())
	}
	proxyHost, proxyPort := address.IP.String(), strconv.Itoa(address.Port)
	return proxyEnvironment(parseEnvironment(policy.Env), proxyHost, proxyPort), nil
}

// newGuard returns a guard that lets the process connect to the proxy and to the policy's services.
func (p *Process) newGuard(proxyPort int) *proc.Guard {
	ports := []int{proxyPort}
	for _, service := range p.policy.Services {
		_, port := splitHost(service)
		number, _ := strconv.Atoi(port)
		ports = append(ports, number)
	}
	return &proc.Guard{Ports: ports, Servers: &p.policy.sandbox.servers, Refused: p.recordRefusedPort}
}

// recordRefusedPort records a port of the loopback for [Process.Refused]. It ignores other addresses.
func (p *Process) recordRefusedPort(address netip.AddrPort) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if proxy.IsLoopback(address.Addr().String()) {
		p.addRefusedPorts(int(address.Port()))
	}
}

// addRefusedPorts records each port once. It is called with the process's lock held.
func (p *Process) addRefusedPorts(ports ...int) {
	for _, port := range ports {
		if port != dnsPort && !slices.Contains(p.refusedPorts, port) {
			p.refusedPorts = append(p.refusedPorts, port)
		}
	}
}

// dnsPort is ignored by addRefusedPorts, because any program may try it and none needs it behind a proxy.
const dnsPort = 53

// disconnect undoes connect. It is called with the sandbox's lock held.
func (p *Process) disconnect() {
	p.stopNetwork()
	if p.shared != nil {
		for _, service := range p.policy.Services {
			p.shared.closeService(service)
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.refusalLog != nil {
		p.addRefusedPorts(p.refusalLog.Drain()...)
		p.refusalLog.Close()
	}
}

// upstreamProxy returns the settings of the user's own proxy, through which muster's proxy connects.
func upstreamProxy(env environment) *httpproxy.Config {
	firstSet := func(names ...string) string {
		for _, name := range names {
			if env[name] != "" {
				return env[name]
			}
		}
		return ""
	}
	return &httpproxy.Config{
		HTTPProxy:  firstSet("http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"),
		HTTPSProxy: firstSet("https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"),
		NoProxy:    firstSet("no_proxy", "NO_PROXY"),
	}
}

// route decides about a host that the process wants to reach through the proxy.
func (p *Process) route(ctx context.Context, name, port string) proxy.Route {
	route := p.allowedRoute(ctx, name, port)
	beforeConnect := p.policy.request.Provider.BeforeConnect
	if route == proxy.Refused || beforeConnect == nil {
		return route
	}
	if err := beforeConnect(ctx, name); err != nil {
		return proxy.Refused
	}
	return route
}

// allowedRoute looks a host up in the policy. It asks about a host that is not there, unless that is one of the
// provider's QuietHosts. If the answer is no, or there is nobody to ask, the host is recorded for [Process.Refused].
// While an isolated process runs in the workspace, every host is refused.
func (p *Process) allowedRoute(ctx context.Context, name, port string) proxy.Route {
	request := p.policy.request
	pattern := findHost(p.policy.Hosts, name, port)
	switch {
	case !isHostName(name) || p.policy.sandbox.hasIsolatedProcess():
		return proxy.Refused
	case pattern == name: // Only a host that is listed by its exact name may have a local address.
		return proxy.Anywhere
	case pattern != "":
		return proxy.Public
	case findHost(request.Provider.QuietHosts, name, port) != "":
		return proxy.Refused
	}
	entry := HostEntry(name, port)
	if request.AskHost != nil {
		if isAllowed := request.AskHost(ctx, entry); isAllowed {
			return proxy.Public
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.refusedHosts) < maxRefusals && !slices.Contains(p.refusedHosts, entry) {
		p.refusedHosts = append(p.refusedHosts, entry)
	}
	return proxy.Refused
}

// dialLoopback connects to a port of the loopback that the process sees.
func (p *Process) dialLoopback(ctx context.Context, port string) (net.Conn, error) {
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil {
		return nil, err
	}
	if p.guard != nil && !p.guard.Allows(netip.AddrPortFrom(loopback4, uint16(number))) {
		return nil, syscall.ECONNREFUSED
	}
	if p.shared == nil {
		return new(net.Dialer).DialContext(ctx, "tcp", "localhost:"+port)
	}
	conn, err := p.shared.Dial(netip.AddrPortFrom(loopback4, uint16(number)))
	if err != nil {
		return p.shared.Dial(netip.AddrPortFrom(loopback6, uint16(number)))
	}
	return conn, nil
}

// A forward leads from a port of the workspace's loopback to the same port of the host's.
type forward struct {
	users int // users counts the running processes whose policy has the service.
	stop  func()
}

var errIsolated = errors.New("the host's services are closed")

// openService forwards a service's port until its last user closes it.
// If a process of the workspace already listens on that port, the port is not forwarded.
// A connection is dropped if hasIsolatedProcess returns true at that moment.
func (n *sharedNamespaces) openService(service string, hasIsolatedProcess func() bool) {
	if n.forwards[service] != nil {
		n.forwards[service].users++
		return
	}
	name, port := splitHost(service)
	number, _ := strconv.ParseUint(port, 10, 16)
	// A service such as 127.0.0.1:5432 is forwarded on that address alone. Any other is forwarded on IPv4 and IPv6.
	addresses := []netip.Addr{loopback4, loopback6}
	literal, err := netip.ParseAddr(name)
	if err != nil {
		name = "localhost"
	} else if !literal.IsUnspecified() {
		addresses = []netip.Addr{literal}
	}
	ctx, cancel := context.WithCancel(context.Background())
	var listeners []net.Listener
	for _, address := range addresses {
		listener, err := n.Listen(netip.AddrPortFrom(address, uint16(number)))
		if err != nil {
			continue
		}
		listeners = append(listeners, listener)
		go proxy.Forward(ctx, listener, func() (net.Conn, error) {
			if hasIsolatedProcess() {
				return nil, errIsolated
			}
			return new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(name, port))
		})
	}
	n.forwards[service] = &forward{users: 1, stop: func() {
		cancel()
		// The port must be free on return, because the next process may forward it again at once.
		for _, listener := range listeners {
			listener.Close()
		}
	}}
}

func (n *sharedNamespaces) closeService(service string) {
	f := n.forwards[service]
	f.users--
	if f.users == 0 {
		f.stop()
		delete(n.forwards, service)
	}
}

const publishInterval = 100 * time.Millisecond

// publishPorts makes each port that the workspace starts to listen on available on the host's loopback, until ctx
// ends. It leaves out the ports in known, which were open before the process started.
func (p *Process) publishPorts(ctx context.Context, known []int) {
	ticker := time.NewTicker(publishInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		for _, port := range p.shared.ListeningPorts() {
			if !slices.Contains(known, port) {
				known = append(known, port)
				p.publish(ctx, port)
			}
		}
	}
}

// publish makes a port of the workspace's loopback available on the host's loopback. The host's port has the same
// number if that is free.
func (p *Process) publish(ctx context.Context, port int) {
	listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port))
	if err != nil {
		listener, err = net.Listen("tcp", "127.0.0.1:0")
	}
	if err != nil {
		return
	}
	go proxy.Forward(ctx, listener, func() (net.Conn, error) { return p.dialLoopback(ctx, strconv.Itoa(port)) })
	if p.policy.request.Published != nil {
		p.policy.request.Published(port, listener.Addr().(*net.TCPAddr).Port)
	}
}
