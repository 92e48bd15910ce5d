// Package loopback recognises the hosts to which a secret may be sent without encryption.
package loopback

import (
	"net/netip"
	"strings"
)

// IsHost reports whether a host, given without a port, is localhost or a loopback address. It looks up no name.
func IsHost(host string) bool {
	address, err := netip.ParseAddr(host)
	if err != nil {
		return strings.EqualFold(host, "localhost")
	}
	return address.IsLoopback()
}
