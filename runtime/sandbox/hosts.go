package sandbox

import (
	"cmp"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/sandbox/proxy"
)

// addHosts opens hosts, each given as "name", "name:port" or a URL. A name may start with "*.". A host on the loopback
// goes to the policy's Services, and any other to its Hosts.
func (b *builder) addHosts(entries ...string) {
	for _, entry := range entries {
		name, port := splitHost(entry)
		list := &b.Hosts
		if proxy.IsLoopback(name) {
			list = &b.Services
			port = cmp.Or(port, "80") // A service is forwarded by its port, so it must have one.
		}
		if port != "" {
			name = net.JoinHostPort(name, port)
		}
		if name != "" && !slices.Contains(*list, name) {
			*list = append(*list, name)
		}
	}
}

// splitHost returns the name and the port in an entry of a list of hosts. The port is empty if the entry has none,
// except that an https URL on the loopback gets 443. Both are empty if the entry cannot be parsed.
func splitHost(entry string) (name, port string) {
	if !strings.Contains(entry, "://") {
		entry = "//" + entry // url.Parse finds a host only after two slashes.
	}
	u, err := url.Parse(strings.TrimSpace(entry))
	if err != nil {
		return "", ""
	}
	name = normalHostName(u.Hostname())
	port = u.Port()
	if port == "" && u.Scheme == "https" && proxy.IsLoopback(name) {
		port = "443"
	}
	return name, port
}

// normalHostName returns a name in lower case, and without a final dot.
func normalHostName(name string) string { return strings.TrimSuffix(strings.ToLower(name), ".") }

func isWebPort(port string) bool { return port == "80" || port == "443" }

// HostEntry returns what the user would put in sandbox.hosts to allow a host and a port.
func HostEntry(name, port string) string {
	name = normalHostName(name)
	isIPv6 := strings.Contains(name, ":")
	if isWebPort(port) && !isIPv6 {
		return name
	}
	return net.JoinHostPort(name, port)
}

// Lists reports whether the process reaches a host's port without asking. Where the sandbox has a loopback of its own,
// every address on that loopback counts as listed. Elsewhere only the policy's Hosts are searched, and not its
// Services.
func (p *Policy) Lists(name, port string) bool {
	name = normalHostName(name)
	if p.Support.Network && proxy.IsLoopback(name) {
		return true
	}
	return findHost(p.Hosts, name, port) != ""
}

// isHostName reports whether a name that a process gave is a valid host name. If the user allows the host, its name
// becomes a pattern, so it must not hold a wildcard.
func isHostName(name string) bool {
	const maxLength = 253 // DNS allows no longer name.
	hasOnlyValidCharacters := strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789.-_:") == ""
	return len(name) <= maxLength && hasOnlyValidCharacters
}

// findHost finds an entry that allows a host and a port. It returns that entry's name, which may be a pattern, or "" if
// there is none. It prefers the exact name to a pattern. An entry without a port allows those of HTTP and HTTPS.
func findHost(entries []string, name, port string) string {
	found := ""
	for _, entry := range entries {
		pattern, allowedPort := splitHost(entry)
		portMatches := allowedPort == port || (allowedPort == "" && isWebPort(port))
		if portMatches && matchesHostName(pattern, name) && found != name {
			found = pattern
		}
	}
	return found
}

// matchesHostName reports whether a pattern is the name itself, or is "*." and a domain that the name is below.
func matchesHostName(pattern, name string) bool {
	domain, isWildcard := strings.CutPrefix(pattern, "*.")
	return pattern == name || (isWildcard && strings.HasSuffix(name, "."+domain))
}
