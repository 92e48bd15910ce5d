package config

import (
	"net/url"
	"strings"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/internal/loopback"
)

func (r *resolver) resolveCluster() error {
	c := core.Cluster{
		NATS:            r.Cluster.NATS,
		Credentials:     r.Cluster.Credentials.resolve(r.env),
		CA:              r.Cluster.CA.resolve(r.env),
		TrustLocalUsers: orZero(r.Cluster.TrustLocalUsers),
	}
	if c.NATS == "" && c.Credentials == "" && c.CA == "" {
		return nil
	}
	if err := CheckCluster(c); err != nil {
		return r.Cluster.Errorf("cluster: %v", err)
	}
	r.config.Settings.Cluster = c
	return nil
}

// CheckCluster refuses a NATS URL that is malformed or not safe. Whoever can publish work runs code on the workers, so
// a server beyond loopback needs credentials and TLS. Its errors never repeat a URL, which may hold a secret.
func CheckCluster(c core.Cluster) error {
	for server := range strings.SplitSeq(c.NATS, ",") {
		server = strings.TrimSpace(server)
		if !strings.Contains(server, "://") {
			server = "nats://" + server
		}
		u, err := url.Parse(server)
		switch {
		case strings.ContainsAny(server, "@?#"):
			return core.Invalidf(
				"the NATS URL holds a password or token, which would be stored: remove it, and name a credentials file",
			)
		case err != nil || !isNATSURL(u):
			return core.Invalidf("expected a NATS URL, such as nats://127.0.0.1:4222 or tls://nats.example.com:4222")
		case !loopback.IsHost(u.Hostname()) && (u.Scheme != "tls" || c.Credentials == ""):
			return core.Invalidf(
				"the NATS server %q is not on loopback, so it needs a tls:// URL and a credentials file",
				u.Hostname(),
			)
		}
	}
	return nil
}

// isNATSURL reports whether a URL has one of NATS's schemes, a host and no path.
func isNATSURL(u *url.URL) bool {
	knownScheme := u.Scheme == "nats" || u.Scheme == "tls"
	return knownScheme && u.Hostname() != "" && strings.Trim(u.Path, "/") == ""
}

// CheckClusterCredentials refuses a server without credentials, unless the user trusts everyone on the machine.
// It is separate from [CheckCluster] because a worker's flags can still add that trust after the file is read.
func CheckClusterCredentials(c core.Cluster) error {
	if c.NATS == "" || c.Credentials != "" || c.TrustLocalUsers {
		return nil
	}
	return ErrOpenServer
}

// ErrOpenServer is the error for a NATS server that is used without credentials.
var ErrOpenServer = core.Invalidf("a NATS server without credentials lets every user of this machine run code as " +
	"the worker. Run `muster workers init` to set up one with keys. If you trust them all, give the worker " +
	"--trust-local-users and set cluster.trust_local_users on the coordinator")
