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
			list, port = &b.Services, cmp.Or(port, "80")
		}
		if port != "" {
			name = net.JoinHostPort(name, port)
		}
		if name != "" && !slices.Contains(*list, name) {
			*list = append(*list, name)
		}
	}
}

// splitHost returns the name and the port in an entry of a list of hosts. The port is empty if the entry has none.
func splitHost(entry string) (name, port string) {
	if !strings.Contains(entry, "://") {
		entry = "//" + entry
	}
	u, err := url.Parse(strings.TrimSpace(entry))
	if err != nil {
		return "", ""
	}
	name, port = strings.TrimSuffix(strings.ToLower(u.Hostname()), "."), u.Port()
	if port == "" && u.Scheme == "https" && proxy.IsLoopback(name) {
		port = "443"
	}
	return name, port
}

func isWebPort(port string) bool { return port == "80" || port == "443" }

// HostEntry returns what the user would put in sandbox.hosts to allow a host and a port.
func HostEntry(name, port string) string {
	name = strings.TrimSuffix(strings.ToLower(name), ".")
	if isWebPort(port) && !strings.Contains(name, ":") {
		return name
	}
	return net.JoinHostPort(name, port)
}

// Lists reports whether the process reaches a host without asking. The host is given as [HostEntry] returns it.
// Where the sandbox has a loopback of its own, every address on that loopback counts as listed.
func (p *Policy) Lists(entry string) bool {
	name, port := splitHost(entry)
	return (p.Support.Network && proxy.IsLoopback(name)) || findHost(p.Hosts, name, cmp.Or(port, "443")) != ""
}

// isHostName reports whether a name that a process gave is a valid host name. That matters because the name may be put
// in a pattern.
func isHostName(name string) bool {
	const maxLength = 253 // DNS allows no longer name.
	return len(name) <= maxLength && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789.-_:") == ""
}

// findHost finds the first entry that allows a host and a port. It returns that entry's name, which may be a pattern,
// or "" if there is none. An entry without a port allows those of HTTP and HTTPS.
func findHost(entries []string, name, port string) string {
	for _, entry := range entries {
		pattern, allowedPort := splitHost(entry)
		portMatches := allowedPort == port || (allowedPort == "" && isWebPort(port))
		if portMatches && matchesHostName(pattern, name) {
			return pattern
		}
	}
	return ""
}

func matchesHostName(pattern, name string) bool {
	suffix, isWildcard := strings.CutPrefix(pattern, "*")
	return pattern == name || (isWildcard && strings.HasSuffix(name, suffix))
}
